"""Reporting scales, and the precision of an estimate or an item in the usual terms."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.irt.items import Items
from shadowcat.irt.models import Family, Logistic

PEAK_SCAN = 41  # points tried between each two neighbouring steps of a polytomous item


@dataclass(frozen=True)
class ScoreScale:
    """A reporting scale: the straight line that takes the two `theta` values to the two `scores`.

    Scores beyond those two are not clipped.

    >>> sc.ScoreScale(scores=(200, 800), theta=(-3, 3)).score([0, 1.5]).tolist()
    [500.0, 650.0]
    """

    scores: tuple[float, float] = (0.0, 100.0)
    theta: tuple[float, float] = (-4.0, 4.0)

    def __post_init__(self) -> None:
        for name, ends in (("scores", self.scores), ("θ values", self.theta)):
            if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
                raise InputError(f"a score scale needs two {name}, the lower first, not {ends}")

    @property
    def slope(self) -> float:
        return (self.scores[1] - self.scores[0]) / (self.theta[1] - self.theta[0])

    def score(self, theta: ArrayLike) -> Floats:
        return np.subtract(theta, self.theta[0]) * self.slope + self.scores[0]

    def score_se(self, se: ArrayLike) -> Floats:
        return np.multiply(se, self.slope)

    def to_theta(self, score: ArrayLike) -> Floats:
        return np.subtract(score, self.scores[0]) / self.slope + self.theta[0]


def standard_error(information: ArrayLike) -> Floats:
    """From test information. Without any, it is infinite."""
    with np.errstate(divide="ignore"):
        return 1 / np.sqrt(np.asarray(information, dtype=float))


def reliability(se: ArrayLike, sd: float = 1.0) -> Floats:
    """1 - SE² / `sd`², where `sd` is that of θ in the population."""
    return 1 - np.square(np.divide(se, sd))


def interval(theta: ArrayLike, se: ArrayLike, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """The ends of the two-sided normal confidence interval."""
    if not 0 < confidence < 1:
        raise InputError(f"the confidence must be between 0 and 1, not {confidence}")
    reach = np.multiply(se, NormalDist().inv_cdf((1 + confidence) / 2))
    return np.subtract(theta, reach), np.add(theta, reach)


def information_peak(items: Items) -> tuple[Floats, Floats]:
    """The θ at which each item is most informative, and its information there."""
    theta, height = np.empty(len(items)), np.empty(len(items))
    for members, family in items.by_family(np.arange(len(items))):
        theta[members] = _logistic_peak(family) if isinstance(family, Logistic) else _searched_peak(family)
        height[members] = family.information(theta[members])
    return theta, height


def _logistic_peak(family: Family) -> Floats:
    """The probability at the peak is the middle root of a cubic (Magis)."""
    c, d = family.c, family.d
    u, v = (c + d - 2 * c * d) / 2 - 0.75, (c + d - 1) / 4
    angle = np.arccos((-v / 2 * np.sqrt(-27 / u**3)).clip(-1, 1))
    p = 0.5 + 2 * np.sqrt(-u / 3) * np.cos((angle + 4 * np.pi) / 3)
    return family.b[0] + np.log((p - c) / (d - p)) / family.a[0]


def _searched_peak(family: Family) -> Floats:
    """There may be a peak near every step, so scan them all before closing in on the highest."""
    steps, margin = np.sort(family.b, axis=0), 1 / family.a.min(axis=0)
    knots = np.vstack([steps[0] - margin, steps, steps[-1] + margin])
    scans = [np.linspace(low, high, PEAK_SCAN) for low, high in pairwise(knots)]
    best, reach = _highest(family, np.vstack(scans)), np.diff(knots, axis=0).max(axis=0) / (PEAK_SCAN - 1)
    for _ in range(12):
        best, reach = _highest(family, best + np.linspace(-1, 1, 9)[:, None] * reach), reach / 4
    return best


def _highest(family: Family, points: Floats) -> Floats:
    heights = np.stack([family.information(row) for row in points])
    return points[heights.argmax(axis=0), np.arange(points.shape[1])]
