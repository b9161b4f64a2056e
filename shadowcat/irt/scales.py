"""Reporting scales, and the precision of an estimate or an item in the usual terms."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError, refuse
from shadowcat.irt.items import Items
from shadowcat.irt.models import Family, Logistic

PEAK_SCAN = 41  # points tried between each two neighbouring steps of a polytomous item
MAX_DECIMALS = 6
NOISE = 9  # the decimal place from which a score holds only floating-point error, as in 2.4999999999999996


@dataclass(frozen=True)
class ScoreScale:
    """A reporting scale: `slope` · θ + `intercept`, or the line that takes two `theta` to two `scores`.

    A score is kept between `lowest` and `highest`, and then rounded to `decimals` places, half away from
    zero. `max_se` caps its standard error. `cuts` are the lowest scores of the second and later levels, and
    `levels` are the names of all levels, from the lowest. These are all in scale units, and all optional.

    >>> scale = sc.ScoreScale(slope=10, intercept=50, highest=80, decimals=0, cuts=[55], levels=["low", "up"])
    >>> scale.score([0.44, 0.46, 4]).tolist(), scale.level([0.44, 0.46]).tolist()
    ([54.0, 55.0, 80.0], ['low', 'up'])
    """

    scores: tuple[float, float] | None = None
    theta: tuple[float, float] | None = None
    _: KW_ONLY
    slope: float | None = None
    intercept: float | None = None
    lowest: float | None = None
    highest: float | None = None
    decimals: int | None = None
    max_se: float | None = None
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.slope is None and self.intercept is None:
            for name, default in (("scores", (0.0, 100.0)), ("theta", (-4.0, 4.0))):
                ends = default if getattr(self, name) is None else getattr(self, name)
                if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
                    what = "θ values" if name == "theta" else name
                    raise InputError(f"a score scale needs two {what}, the lower first, not {ends}")
                object.__setattr__(self, name, tuple(ends))
        elif self.scores is not None or self.theta is not None:
            raise InputError("a score scale takes either slope and intercept, or scores and theta")
        elif self.slope is None or self.intercept is None:
            raise InputError("a score scale needs both its slope and its intercept")
        elif not (0 < self.slope < np.inf and np.isfinite(self.intercept)):
            raise InputError("a score scale needs a slope above 0 and a finite intercept")
        object.__setattr__(self, "cuts", tuple(map(float, self.cuts)))
        object.__setattr__(self, "levels", tuple(map(str, self.levels)))
        refuse(self._faults())

    def _faults(self) -> Iterator[str]:
        low, high = self.ends
        if not low < high:
            yield f"the scale's lowest score, {low:g}, must be below its highest, {high:g}"
        if self.decimals is not None and self.decimals not in range(-MAX_DECIMALS, MAX_DECIMALS + 1):
            yield f"the scale's decimals must be a whole number from -{MAX_DECIMALS} to {MAX_DECIMALS}"
        elif any(np.isfinite(end) and self._rounded(end) != end for end in self.ends):
            yield f"rounding to {self.decimals} decimals would change the scale's lowest or highest score"
        if self.max_se is not None and not self.max_se > 0:
            yield f"the scale's max_se must be above 0, not {self.max_se}"
        if not (np.isfinite(self.cuts).all() and (np.diff(self.cuts) > 0).all()):
            yield f"the scale's cuts must be finite and rise, not {list(self.cuts)}"
        elif not all(low < cut <= high for cut in self.cuts):
            yield "the scale's cuts are scale scores, above its lowest score and at most its highest"
        if self.levels and len(self.levels) != len(self.cuts) + 1:
            yield f"a scale has one more level than cuts, not {len(self.levels)} and {len(self.cuts)}"
        if len(set(self.levels) - {""}) < len(self.levels):
            yield "each level of the scale needs a name of its own"

    @property
    def _line(self) -> tuple[float, float, float]:
        """A θ, its score, and the slope."""
        if self.scores and self.theta:
            slope = (self.scores[1] - self.scores[0]) / (self.theta[1] - self.theta[0])
            return self.theta[0], self.scores[0], slope
        assert self.slope is not None and self.intercept is not None
        return 0.0, self.intercept, self.slope

    @property
    def unit(self) -> float:
        """The scale points in one unit of θ, however the line was stated."""
        return self._line[2]

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and highest scores, which are infinite unless set."""
        return (
            -np.inf if self.lowest is None else self.lowest,
            np.inf if self.highest is None else self.highest,
        )

    @property
    def level_names(self) -> tuple[str, ...]:
        """`levels`, or else 1, 2, and so on."""
        return self.levels or tuple(str(number + 1) for number in range(len(self.cuts) + 1))

    @property
    def theta_cuts(self) -> Floats:
        """The θ at which the rounded score reaches each cut."""
        if self.decimals is None:
            return self.to_theta(self.cuts)
        steps = 10.0**self.decimals
        return self.to_theta((np.ceil(np.round(np.multiply(self.cuts, steps), NOISE)) - 0.5) / steps)

    def linear(self, theta: ArrayLike) -> Floats:
        """θ in scale units, neither clipped nor rounded."""
        origin, score, slope = self._line
        return np.subtract(theta, origin) * slope + score

    def score(self, theta: ArrayLike) -> Floats:
        """The score that is reported."""
        return self._rounded(np.clip(self.linear(theta), *self.ends))

    def _rounded(self, score: Any) -> Floats:
        if self.decimals is None:
            return score
        up, down = 10.0 ** max(self.decimals, 0), 10.0 ** max(-self.decimals, 0)
        return (
            np.copysign(np.floor(np.round(np.abs(score) * up / down, NOISE) + 0.5), score) * down / up + 0.0
        )

    def score_se(self, se: ArrayLike) -> Floats:
        """The standard error that is reported. It is capped, but not rounded."""
        return np.minimum(np.multiply(se, self.unit), self.max_se or np.inf)

    def level_number(self, theta: ArrayLike) -> Ints:
        """The level of the reported score, from 0. A score on a cut is in the level above. NaN gives -1."""
        score = np.round(np.asarray(self.score(theta), dtype=float), NOISE)
        return np.where(np.isnan(score), -1, np.searchsorted(np.round(self.cuts, NOISE), score, side="right"))

    def level(self, theta: ArrayLike) -> NDArray[np.object_]:
        """The name of that level, or None for NaN."""
        return np.array([*self.level_names, None], dtype=object)[self.level_number(theta)]

    def to_theta(self, score: ArrayLike) -> Floats:
        origin, at_origin, slope = self._line
        return np.subtract(score, at_origin) / slope + origin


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
