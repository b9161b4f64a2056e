"""Routing policies: who should move down or up a grade, before any restriction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar, Self

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.errors import InputError
from shadowcat.named import Named
from shadowcat.pool.pool import Pool

MAAT_NAMES = {
    "pool_difficulty_percentile": "percentile",
    "pool_difficulty_percentile_exclude_administered": "percentile-unseen",
}


@dataclass(frozen=True, eq=False)
class Standing(RowWise):
    """What a policy knows of those who have just finished the module of this `test`, `phase` and `grade`.

    `pool` and `cuts` are the module's. `grade_of_record`, the routing `theta` and its `se` have one entry an
    examinee, and `seen` marks the items of the pool that each has met in the year.

    Example:
        Assessment(modules, policy=lambda standing: 1 if standing.theta > 0.5 else 0)
    """

    test: int
    phase: int
    grade: int
    pool: Pool
    cuts: tuple[float, ...]  # this grade's; empty if it has none
    grade_of_record: Ints
    theta: Floats  # the routing θ
    se: Floats
    seen: Bools  # (examinees, items): the items of `pool` met so far in the year


@dataclass(frozen=True, eq=False)
class Decision:
    """Each examinee's `move`: -1 (down), 0 (stay) or 1 (up).

    The results also show the bounds `lower` and `upper`, and the `low_cut` and `high_cut` that they met.

    Example:
        Decision(np.where(standing.theta > 1, 1, 0))
    """

    move: Ints
    lower: Floats | float = np.nan
    upper: Floats | float = np.nan
    low_cut: Floats | float = np.nan
    high_cut: Floats | float = np.nan

    @classmethod
    def between(
        cls, lower: Floats, upper: Floats, low_cut: Floats | float, high_cut: Floats | float
    ) -> "Decision":
        """Down if the whole interval lies under the low cut, up if it lies over the high one."""
        return cls((lower > high_cut).astype(int) - (upper < low_cut), lower, upper, low_cut, high_cut)


class Policy(Named, ABC):
    """Subclass it and write `decide` to plug in a policy that works on arrays.

    Example:
        class PastOne(Policy):
            def decide(self, standing):
                return Decision.between(standing.theta, standing.theta, -1, 1)
    """

    kind: ClassVar[str] = "routing policy"
    needs_cuts: ClassVar[bool] = False
    moves: ClassVar[tuple[int, ...]] = (-1, 0, 1)

    @classmethod
    def find(cls, name: str) -> type[Self]:
        return super().find(MAAT_NAMES.get(name, name))

    @abstractmethod
    def decide(self, standing: Standing) -> Decision: ...


@dataclass(frozen=True)
class ConfidenceInterval(Policy):
    """Compares the 1 - `alpha` interval around θ with the grade's first and last cut scores.

    Example: `Assessment(modules, cuts=MAAT_CUTS, policy=ConfidenceInterval(alpha=0.1))`.
    """

    name: ClassVar[str] = "ci"
    needs_cuts: ClassVar[bool] = True
    alpha: float = 0.05

    def __post_init__(self) -> None:
        if not 1e-12 <= self.alpha <= 1:
            raise InputError(f"alpha must be above 0 and at most 1, not {self.alpha}")

    def decide(self, standing: Standing) -> Decision:
        z = NormalDist().inv_cdf(1 - self.alpha / 2)
        reach = z * standing.se if z else 0.0
        theta, cuts = standing.theta, standing.cuts
        return Decision.between(theta - reach, theta + reach, cuts[0], cuts[-1])


@dataclass(frozen=True)
class Percentile(Policy):
    """Compares θ with the `lower` and `upper` quantiles of the pool's difficulties, each step counting once.

    Example: `Assessment(modules, policy=Percentile(lower=0.1, upper=0.9))`.
    """

    name: ClassVar[str] = "percentile"
    lower: float = 0.05
    upper: float = 0.95

    def __post_init__(self) -> None:
        if not 0 <= self.lower <= self.upper <= 1:
            raise InputError(f"percentiles need 0 <= lower <= upper <= 1, not {self.lower} and {self.upper}")

    def cuts(self, standing: Standing) -> Floats:
        return np.nanquantile(standing.pool.items.b, [self.lower, self.upper])

    def decide(self, standing: Standing) -> Decision:
        low, high = self.cuts(standing)
        return Decision.between(standing.theta, standing.theta, low, high)


@dataclass(frozen=True)
class UnseenPercentile(Percentile):
    """`Percentile`, with its `lower` and `upper`, over the items that the examinee has not had.

    With none left, the examinee stays.

    Example:
        Assessment(modules, policy=UnseenPercentile(lower=0.1, upper=0.9))
    """

    name: ClassVar[str] = "percentile-unseen"

    def cuts(self, standing: Standing) -> Floats:
        steps = np.where(standing.seen[:, :, None], np.nan, standing.pool.items.b)
        cuts, left = np.full((2, len(steps)), np.nan), ~standing.seen.all(axis=1)
        if left.any():
            cuts[:, left] = np.nanquantile(steps[left], [self.lower, self.upper], axis=(1, 2))
        return cuts


@dataclass(frozen=True)
class OnGrade(Policy):
    """Nobody changes grade.

    Example:
        Assessment(modules, policy=OnGrade())
    """

    name: ClassVar[str] = "on-grade"
    moves: ClassVar[tuple[int, ...]] = (0,)

    def decide(self, standing: Standing) -> Decision:
        return Decision(np.zeros(len(standing.theta), dtype=int))


@dataclass(frozen=True)
class FunctionPolicy(Policy):
    """A function of one examinee's `Standing`, whose θ, SE and grade of record are then plain numbers."""

    function: Callable[[Standing], int]

    def decide(self, standing: Standing) -> Decision:
        rows: Ints = np.arange(len(standing.theta))
        return Decision(np.array([self.function(standing.take(row)) for row in rows]))
