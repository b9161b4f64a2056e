"""What makes one set of forms better than another. Each objective judges a set by its weakest form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.forms.theta_range import theta_points
from shadowcat.named import Named
from shadowcat.pool.pool import Pool

DEFAULT_THETA = (-1.2, 0.0, 1.2)
Numbers = float | tuple[float, ...] | Sequence[float]


@dataclass(frozen=True, eq=False)
class GoalLevel:
    """Worth `weight` times the least, over forms and rows, of slopes · items + offsets, up to `cap`."""

    name: str
    slopes: Floats  # (rows, items)
    offsets: Floats | float = 0.0
    weight: float = 1.0
    cap: float = np.inf


@dataclass(frozen=True, eq=False)
class Measure:
    """A quantity of a form that an objective looks at: the sum of `values` over its items."""

    quantity: str
    theta: float
    values: Floats
    target: float = np.nan
    tolerance: float = np.nan  # how near the target is near enough, in the quantity's own units


class Objective(Named):
    """The base class of what `assemble` optimises.

    A subclass says which quantities of a form it `measures`, and turns them into `levels` to be maximised.

    Example: `Objective.of("maximin")`.
    """

    kind = "objective"
    minimises: ClassVar[bool] = False

    def measures(self, pool: Pool, length: int | None) -> list[Measure]:
        """`length` is None where it may vary."""
        raise NotImplementedError

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        raise NotImplementedError


def _numbers(name: str, setting: Any, size: int | None = None, positive: bool = False) -> tuple[float, ...]:
    try:
        values = np.array(setting, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    allowed = np.isfinite(values) & (values > (0 if positive else -np.inf))
    if values.ndim > 1 or not len(values) or not allowed.all():
        raise InputError(f"{name} must be finite numbers{' above 0' * positive}, not {setting!r}")
    if size is not None and len(values) not in (1, size):
        raise InputError(f"{name} has {len(values)} values, where {size} or one is needed")
    return tuple(np.broadcast_to(values, size or len(values)).tolist())


def _tolerance(setting: Any) -> float:
    if (tolerance := _numbers("tolerance", setting, 1)[0]) < 0:
        raise InputError(f"the tolerance cannot be negative, but is {tolerance:g}")
    return tolerance


@dataclass(frozen=True)
class AtTheta(Objective):
    theta: Numbers = DEFAULT_THETA
    weights: Numbers = 1.0

    def __post_init__(self) -> None:
        # The default stays the very same object, which is how `objectives_of` knows it.
        theta = DEFAULT_THETA if self.theta is DEFAULT_THETA else _numbers("theta", self.theta)
        object.__setattr__(self, "theta", theta)
        object.__setattr__(self, "weights", _numbers("weights", self.weights, len(theta), positive=True))

    def measures(self, pool: Pool, length: int | None) -> list[Measure]:
        theta = np.asarray(self.theta)
        return [
            Measure("information", *pair) for pair in zip(theta, pool.items.information(theta), strict=True)
        ]

    def _weighted(self, measures: list[Measure]) -> list[tuple[Measure, float]]:
        return list(zip(measures, np.asarray(self.weights), strict=True))


class MaxInformation(AtTheta):
    """Maximise the weighted sum, over θ, of the information that every form reaches there.

    `weights` has one value for each point of `theta`, or one for all.

    Example: `sc.assemble(pool, blueprint, objective=MaxInformation(theta=[-1, 1], weights=[1, 2]))`.
    """

    name = "information"

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        return [
            GoalLevel(f"information at {m.theta:g}", m.values[None], weight=w)
            for m, w in self._weighted(measures)
        ]


class Maximin(AtTheta):
    """Maximise the least information of any form at any point of `theta`.

    `weights` are the relative heights wanted of the curve at those points.

    Example: `Maximin(theta=[-1, 0, 1], weights=[1, 2, 1])`.
    """

    name = "maximin"

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        return [GoalLevel("least information", np.array([m.values / w for m, w in self._weighted(measures)]))]


class Matched(AtTheta):
    """Minimise the weighted sum, over θ, of the range of the forms' information.

    Add it to another objective to match forms more closely. `weights` has one value for each point of
    `theta`, or one for all.

    Example: `sc.assemble(pool, blueprint, forms=2, objective=[MaxInformation(0), Matched(0)])`.
    """

    name = "matched"
    minimises = True

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        return [
            GoalLevel(f"{side} information at {m.theta:g}", sign * m.values[None], weight=w)
            for m, w in self._weighted(measures)
            for side, sign in (("lowest", 1), ("minus highest", -1))
        ]


def _deviation(name: str, weighted: list[tuple[Measure, float]], tolerance: float) -> list[GoalLevel]:
    slopes = np.array([w * m.values for m, w in weighted])
    targets = np.array([w * m.target for m, w in weighted])
    return [GoalLevel(name, np.vstack([slopes, -slopes]), np.append(-targets, targets), cap=-tolerance)]


@dataclass(frozen=True, kw_only=True)
class TargetCurve(AtTheta):
    """The largest weighted distance of any form from the target. Below `tolerance`, all are as good."""

    minimises: ClassVar[bool] = True
    quantity: ClassVar[str]

    target: Numbers
    tolerance: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "target", _numbers("target", self.target, np.size(self.theta)))
        object.__setattr__(self, "tolerance", _tolerance(self.tolerance))

    def measures(self, pool: Pool, length: int | None) -> list[Measure]:
        theta = np.asarray(self.theta)
        points = zip(theta, getattr(pool.items, self.quantity)(theta), np.asarray(self.target), strict=True)
        return [
            Measure(self.quantity, *point, self.tolerance / weight)
            for point, weight in zip(points, np.asarray(self.weights), strict=True)
        ]

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        return _deviation(f"minus {self.quantity} deviation", self._weighted(measures), self.tolerance)


class TargetInformation(TargetCurve):
    """A target for the test information function.

    `target` and `weights` have one value for each point of `theta`, or one for all. The largest weighted
    distance of any form is minimised, and one within `tolerance` meets the target.

    Example: `TargetInformation(theta=[-1, 0, 1], target=[4, 5, 4], tolerance=0.1)`.
    """

    name = "target-information"
    quantity = "information"


class TargetScore(TargetCurve):
    """A target for the test characteristic curve.

    `target` and `weights` have one value for each point of `theta`, or one for all. The largest weighted
    distance of any form is minimised, and one within `tolerance` meets the target.

    Example: `TargetScore(theta=[-1, 0, 1], target=[6, 10, 14])`.
    """

    name = "target-score"
    quantity = "expected_score"


@dataclass(frozen=True)
class TargetTotal(Objective):
    """A target on a numeric attribute. It needs no item parameters."""

    minimises: ClassVar[bool] = True
    statistic: ClassVar[str]

    attribute: str
    target: float
    weight: float = 1.0
    tolerance: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "attribute", str(self.attribute))
        object.__setattr__(self, "target", _numbers("target", self.target, 1)[0])
        object.__setattr__(self, "weight", _numbers("weight", self.weight, 1, positive=True)[0])
        if self.tolerance is not None:
            object.__setattr__(self, "tolerance", _tolerance(self.tolerance))

    def measures(self, pool: Pool, length: int | None) -> list[Measure]:
        column = pool.attributes.column(self.attribute)
        if not pd.api.types.is_numeric_dtype(column):
            raise InputError(
                f"a target {self.statistic} needs numbers, but column {column.name} is not numeric"
            )
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if self.statistic == "mean":
            if length is None:
                raise InputError("a target mean needs a fixed length; with a range, use an Average rule")
            values = values / length
        tolerance = 0.01 * column.std(ddof=0) if self.tolerance is None else self.tolerance / self.weight
        return [Measure(f"{self.statistic} of {column.name}", np.nan, values, self.target, tolerance)]

    def levels(self, measures: list[Measure]) -> list[GoalLevel]:
        (total,) = measures
        tolerance = self.weight * total.tolerance
        return _deviation(f"minus deviation of {total.quantity}", [(total, self.weight)], tolerance)


class TargetMean(TargetTotal):
    """A `target` for the mean of a numeric `attribute` over a form of fixed length.

    The largest distance of any form, times `weight`, is minimised. A weighted distance within `tolerance`
    meets the target; by default the mean must be within 0.01 of the attribute's SD.

    Example: `TargetMean("WORDS", target=40, weight=0.2)`.
    """

    name = "target-mean"
    statistic = "mean"


class TargetSum(TargetTotal):
    """A `target` for the sum of a numeric `attribute` over a form, such as its testing time.

    `weight` and `tolerance` are as for `TargetMean`.

    Example: `TargetSum("MINUTES", target=10, tolerance=0.5)`.
    """

    name = "target-sum"
    statistic = "sum"


def usual_theta(pool: Pool) -> tuple[float, ...]:
    """DEFAULT_THETA, or the like points of a pool that is on another scale."""
    return tuple(theta_points(pool.items, DEFAULT_THETA[-1], len(DEFAULT_THETA)).tolist())


def objectives_of(
    setting: Objective | str | Sequence[Objective | str] | None,
    theta: Numbers | None = None,
    pool: Pool | None = None,
) -> tuple[Objective, ...]:
    """Objects from objects or names. `theta` replaces the θ points of any that has some.

    Where no points are stated, the usual ones are moved to the scale of the `pool`.
    """
    parts = [setting or "information"] if isinstance(setting, Objective | str | None) else list(setting)
    if not parts:
        raise InputError("the list of objectives is empty")
    return tuple(_at(part, theta, pool) for part in parts)


def _at(part: Objective | str, theta: Numbers | None, pool: Pool | None) -> Objective:
    if isinstance(part, str) and issubclass(Objective.find(part), TargetCurve | TargetTotal):
        raise InputError(f"the objective {part} needs a target")
    objective = Objective.of(part)
    if not isinstance(objective, AtTheta):
        return objective
    if theta is None and objective.theta is DEFAULT_THETA and pool is not None:
        theta = usual_theta(pool)
    if theta is None:
        return objective
    uniform = len(set(np.asarray(objective.weights))) == 1
    return replace(
        objective, theta=theta, weights=np.asarray(objective.weights)[0] if uniform else objective.weights
    )
