"""Criteria beyond information at the estimate: Bayesian, global, fixed, targeted and progressive."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.state import State
from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.irt.items import IMPOSSIBLE
from shadowcat.irt.sampling import EB, FB, averaged, check_draws

NODES, WEIGHTS = np.polynomial.legendre.leggauss(9)


def _information_on_grid(state: State) -> Floats:
    return state.pool.items.table("information", state.evidence.grid.points)[:, 0]


@dataclass(frozen=True)
class PosteriorWeighted(Selector):
    """Information averaged over the posterior of θ (MPWI; van der Linden).

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.PosteriorWeighted())
    """

    name: ClassVar[str] = "mpwi"

    def values(self, state: State) -> Floats:
        values = state.evidence.posterior @ _information_on_grid(state).T
        if not state.evidence.grid.fixed:
            for row, (points, weights) in state.evidence.own_nodes.items():
                counts = weights > 1e-9
                values[row] = weights[counts] @ state.pool.items.information(points[counts])
        return values


@dataclass(frozen=True)
class EmpiricalBayes(Selector):
    """Information averaged over posterior draws of θ.

    `draws` is their number, for each examinee at each position.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.EmpiricalBayes(draws=200))
    """

    name: ClassVar[str] = "eb"
    sampler: ClassVar[type[EB]] = EB
    draws: int = 500

    def __post_init__(self) -> None:
        check_draws(self.draws)

    def information(self, state: State) -> Floats:
        """Shaped (items, grid)."""
        return _information_on_grid(state)

    def values(self, state: State) -> Floats:
        # Sharing each draw between its two grid points turns the average into one matrix product.
        grid, theta = state.evidence.grid, self.sampler(self.draws).sample(state.evidence)
        place = ((theta - grid.low) / grid.step).clip(0, grid.size - 1)
        below = place.astype(int).clip(0, grid.size - 2)
        cell, upper = (below + grid.size * np.arange(len(state))[:, None]).ravel(), (place - below).ravel()
        size = len(state) * grid.size
        weights = np.bincount(cell, 1 - upper, size) + np.bincount(cell + 1, upper, size)
        return weights.reshape(len(state), -1) / self.draws @ self.information(state).T


@dataclass(frozen=True)
class FullyBayesian(EmpiricalBayes):
    """Information averaged over draws of θ and of the item parameters. Without standard errors it is EB.

    `draws` is the number of draws of θ, for each examinee at each position.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.FullyBayesian(draws=200))
    """

    name: ClassVar[str] = "fb"
    sampler: ClassVar[type[EB]] = FB

    def information(self, state: State) -> Floats:
        if state.pool.item_errors is None:
            return super().information(state)
        return averaged("information", state.pool.items, state.pool.item_errors, state.evidence.grid)


@dataclass(frozen=True)
class TargetInformation(Selector):
    """Test information at the estimate as near a goal as `tolerance`, in place of the most (GFI).

    `information` is the goal for the whole test.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.TargetInformation(information=8))
    """

    name: ClassVar[str] = "gfi"
    information: float = 10.0
    tolerance: float = 0.05

    def __post_init__(self) -> None:
        if not (0 < self.information < np.inf and 0 <= self.tolerance < np.inf):
            raise InputError("gfi needs a target information above 0, and a tolerance of 0 or more")

    def values(self, state: State) -> Floats:
        return state.information()

    def target(self) -> tuple[float, float]:
        return self.information, self.tolerance


@dataclass(frozen=True)
class FixedTheta(Selector):
    """Information at one θ whatever the responses: the same for all, or one for each examinee in turn.

    `theta` is that one value, or the list of them.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.FixedTheta(theta=0.5))
    """

    name: ClassVar[str] = "fixed-theta"
    theta: float | tuple[float, ...] = 0.0

    def __post_init__(self) -> None:
        theta = np.asarray(self.theta)
        if theta.dtype.kind not in "iuf" or theta.ndim > 1 or not theta.size or not np.isfinite(theta).all():
            raise InputError("the fixed θ must be a finite number, or a list of one for each examinee")
        object.__setattr__(self, "theta", tuple(map(float, theta)) if theta.ndim else float(theta))

    def values(self, state: State) -> Floats:
        if not isinstance(self.theta, tuple):
            return state.pool.items.information(self.theta)
        if state.examinees.index.max() >= len(self.theta):
            raise InputError(
                f"there are {len(self.theta)} fixed θ values, so each examinee needs an index below that"
            )
        return state.pool.items.information([self.theta[index] for index in state.examinees.index])


@dataclass(frozen=True)
class KullbackLeibler(Selector):
    """The divergence from the estimate, integrated over θ̂ ± `reach` / √responses (Chang and Ying).

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.KullbackLeibler(reach=2))
    """

    name: ClassVar[str] = "kl"
    reach: float = 3.0

    def __post_init__(self) -> None:
        if not 0 < self.reach < np.inf:
            raise InputError(f"the reach of kl must be above 0, not {self.reach}")

    def values(self, state: State) -> Floats:
        intervals = np.column_stack([state.theta, self.reach / np.sqrt(np.maximum(state.evidence.count, 1))])
        distinct, row = np.unique(intervals, axis=0, return_inverse=True)
        values = np.empty((len(distinct), len(state.pool)))
        for members, family in state.pool.items.by_family(np.arange(len(state.pool))):
            for at, (theta, delta) in enumerate(distinct):
                p = family.derivatives(np.append(theta, theta + delta * NODES)[:, None])[0]
                log_p = np.log(p, out=np.full_like(p, IMPOSSIBLE), where=p > 0)
                by_score = p[:, 0] * (2 * log_p[:, 0] - WEIGHTS @ log_p[:, 1:])
                values[at, members] = delta * by_score.sum(axis=0)
        return values[row.ravel()]


@dataclass(frozen=True)
class Progressive(Selector):
    """Random at first, then ever more by information (Revuelta and Ponsoda); `acceleration` delays that.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.Progressive(acceleration=2))
    """

    name: ClassVar[str] = "progressive"
    acceleration: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.acceleration < np.inf:
            raise InputError(f"the acceleration of progressive must be above 0, not {self.acceleration}")

    def values(self, state: State) -> Floats:
        information, weight = state.information(), (state.position / state.length) ** self.acceleration
        largest = information.max(axis=1, keepdims=True, where=state.available, initial=0)
        chance = state.streams("progressive").uniform(len(state.pool))
        return (1 - weight) * largest * chance + weight * information
