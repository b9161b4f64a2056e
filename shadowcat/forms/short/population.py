"""The people whom a form is for, and what each item tells about them."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.irt.items import Items

CELLS = 2_000_000  # of the θ by item table, held at one time


def normal_population(size: int = 1000) -> Floats:
    """N(0, 1) without sampling: the middle quantile of each of `size` equal shares."""
    return np.array([NormalDist().inv_cdf((k + 0.5) / size) for k in range(size)])


@dataclass(frozen=True, eq=False)
class InformationSummary:
    """The information of some items over a list of θ."""

    mean: Floats  # of each item
    peak: Floats
    peak_theta: Floats  # the first θ in the list at which the item reaches its peak
    total: Floats  # of all the items, at each θ

    @classmethod
    def of(cls, items: Items, thetas: Floats) -> "InformationSummary":
        summed, peak_theta = np.zeros((2, len(items)))
        peak, total = np.full(len(items), -1.0), []
        step = max(1, CELLS // len(items))
        for part in np.split(thetas, range(step, len(thetas), step)):
            information = items.information(part)
            highest = information.max(axis=0)
            peak_theta = np.where(highest > peak, part[information.argmax(axis=0)], peak_theta)
            peak = np.maximum(peak, highest)
            summed += information.sum(axis=0)
            total.append(information.sum(axis=1))
        return cls(summed / len(thetas), peak, peak_theta, np.concatenate(total))
