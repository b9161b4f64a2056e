"""Fisher information at the estimate or around it, with catsim's limit on exposure."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.polynomial.legendre import leggauss

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.checks import require_count, require_positive
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats
from shadowcat.irt.items import Items

MAX_HALF_WIDTH = 10.0
MAX_NODES = 200


@dataclass(frozen=True, kw_only=True)
class MaxInfo(Selector):
    """Information at the current estimate. With `r_max`, items over that quota come last.

    `r_max` is the share of all planned examinees who may have an item. The counts behind it are renewed
    after every `update_every` examinees. More is faster, and the quota still holds.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.MaxInfo(r_max=0.3))
    """

    name: ClassVar[str] = "max-info"
    r_max: float = 1.0
    update_every: int = 1

    def __post_init__(self) -> None:
        require_positive("r_max", self.r_max, 1)
        require_count("update_every", self.update_every)

    def values(self, state: State) -> Floats:
        return state.information()

    def usage_interval(self) -> int | None:
        return self.update_every if self.r_max < 1 else None

    def mask(self, state: State) -> Bools | None:
        if self.r_max == 1:
            return None
        usage = state.usage
        if self.update_every == 1:
            return (usage.rates < self.r_max)[None].repeat(len(state), axis=0)
        # Those ahead of an examinee who are not counted yet may all have had the item.
        ahead = np.minimum(np.maximum(state.examinees.index - usage.tests, 0), self.update_every - 1)[:, None]
        return (usage.counts + ahead) / np.maximum(usage.tests + ahead, max(usage.planned, 1)) < self.r_max


@dataclass(frozen=True)
class IntervalInfo(Selector):
    """The integral of information from θ - `half_width` to θ + `half_width` (Veerkamp and Berger).

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.IntervalInfo(half_width=1.0))
    """

    name: ClassVar[str] = "interval-info"
    half_width: float = 0.5

    def __post_init__(self) -> None:
        require_positive("the interval's half width", self.half_width, MAX_HALF_WIDTH)

    def values(self, state: State) -> Floats:
        points, row = np.unique(state.theta, return_inverse=True)
        total = np.zeros((len(points), len(state.pool)))
        for node, weight in zip(*leggauss(self._nodes(state.pool.items)), strict=True):
            total += weight * self.half_width * state.pool.items.information(points + node * self.half_width)
        return total[row]

    def _nodes(self, items: Items) -> int:
        """Enough for about seven digits: Gauss-Legendre converges by the distance to the poles, π / slope."""
        steepest = items.scaling * items.a.sum(axis=1, where=~np.isnan(items.b)).max()
        return min(int(9 / np.arcsinh(np.pi / (steepest * self.half_width))) + 1, MAX_NODES)
