"""Estimators of θ with their standard errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise, some
from shadowcat.errors import InputError
from shadowcat.irt.evidence import Evidence, prior_moments
from shadowcat.irt.grid import OpenGrid
from shadowcat.irt.items import Items
from shadowcat.irt.maximise import maximise, maximise_beyond
from shadowcat.irt.posterior import log_posterior
from shadowcat.irt.priors import Normal
from shadowcat.irt.responses import Responses
from shadowcat.named import Named

USUAL_FENCES = (-5.0, 5.0)


@dataclass(frozen=True, eq=False)
class Estimate(RowWise):
    """What an estimator returns: arrays with one value an examinee.

    `theta` is the estimate and `se` its standard error. `at_bound` marks those who have no finite maximum, or
    whose estimate is cut by an end of the θ range.

    >>> sc.Estimate(theta=np.array([0.4]), se=np.array([0.3])).flagged
    array([False])
    """

    theta: Floats
    se: Floats
    at_bound: Bools | None = None

    @property
    def flagged(self) -> Bools:
        return np.zeros(len(self.theta), dtype=bool) if self.at_bound is None else self.at_bound


class Estimator(Named, ABC):
    """The base of all estimators. Subclass it and write `estimate` to plug in one of your own.

    >>> class PosteriorMean(sc.Estimator):
    ...     def estimate(self, evidence):
    ...         return sc.Estimate(*evidence.moments())
    """

    kind: ClassVar[str] = "estimator"

    @property
    def shrinks(self) -> bool:
        """Whether estimates are pulled towards the prior, which decides the formula of their reliability."""
        return False

    @abstractmethod
    def estimate(self, evidence: Evidence) -> Estimate:
        """The estimate that is reported."""

    def interim(self, evidence: Evidence) -> Estimate:
        """The estimate that steers a test in progress. It must be finite."""
        return self.estimate(evidence)

    def final(self, evidence: Evidence) -> Estimate:
        """The score that is given: `estimate`, or NaN for someone who answered nothing."""
        return _where_answered(self.estimate(evidence), evidence, np.nan, np.nan)


def _where_answered(
    found: Estimate, evidence: Evidence, theta: float | Floats, se: float | Floats
) -> Estimate:
    """What was found, but `theta` and `se` for those who answered nothing."""
    answered = evidence.count > 0
    return Estimate(
        np.where(answered, found.theta, theta), np.where(answered, found.se, se), found.flagged & answered
    )


@dataclass(frozen=True)
class EAP(Estimator):
    """The posterior mean and SD (Bock and Mislevy).

    `shrinkage_correction` undoes the pull towards the prior's mean, by the prior's variance.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], sc.EAP()).examinees["theta"].round(2).item()
    0.32
    """

    name: ClassVar[str] = "eap"
    shrinkage_correction: bool = False

    @property
    def shrinks(self) -> bool:
        return not self.shrinkage_correction

    def estimate(self, evidence: Evidence) -> Estimate:
        theta, se = evidence.moments()
        if self.shrinkage_correction:
            prior = evidence.prior
            mean, sd = prior.moments() if isinstance(prior, Normal) else prior_moments(prior, evidence.grid)
            theta = mean + (theta - mean) * (1 + se**2 * (1 / sd**2))
            precision = 1 / np.maximum(se**2, 1e-300) - 1 / sd**2
            se = np.where(precision > 0, _se(precision), se)
        return Estimate(theta, se, evidence.cut)


def _se(information: Floats) -> Floats:
    return 1 / np.sqrt(np.maximum(information, 1e-300))


def _maximum(
    evidence: Evidence,
    heights: Floats,
    gradient: Callable[[Evidence, Floats], Floats],
    endless: Bools | None = None,
) -> tuple[Floats, Bools]:
    """The highest point, and whether an end of the range stands in for it. `endless` curves have none."""
    grid = evidence.grid
    theta = maximise(grid.points, heights, lambda x: gradient(evidence, x))
    # Endless curves rise to one end even where rounding makes them level from end to end.
    if endless is not None and some(endless):
        theta = np.where(endless, np.where(evidence.all_lowest, grid.low, grid.high), theta)
    at_bound = (theta <= grid.low) | (theta >= grid.high)
    if not grid.fixed and some(beyond := at_bound if endless is None else at_bound > endless):
        rows = beyond.nonzero()[0]
        part, (low, high) = evidence.take(rows), evidence.prior.support
        step = np.where(theta[rows] <= grid.low, -grid.step, grid.step)
        further = maximise_beyond(theta[rows], step, lambda x: gradient(part, x))
        theta[rows] = np.where(np.isnan(further), theta[rows], further.clip(low, high))
        at_bound[rows] = ~((further > low) & (further < high))
    return theta, at_bound


class _Likelihood(Estimator):
    """An estimator without a prior, which has nothing to report before the first response."""

    @abstractmethod
    def _maximise(self, evidence: Evidence) -> Estimate: ...

    def estimate(self, evidence: Evidence) -> Estimate:
        return _where_answered(self._maximise(evidence), evidence, np.nan, np.nan)

    def interim(self, evidence: Evidence) -> Estimate:
        found, answered = self._maximise(evidence), evidence.count > 0
        theta, se = np.where(answered, found.theta, evidence.previous), np.where(answered, found.se, np.inf)
        return Estimate(theta, se, found.flagged)


@dataclass(frozen=True)
class MLE(_Likelihood):
    """Maximum likelihood. The interim estimate of an all-lowest or all-highest pattern is the EAP.

    `max_step` is the furthest that an interim estimate may lie from the EAP.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], sc.MLE()).examinees["theta"].round(2).item()
    0.8
    """

    name: ClassVar[str] = "mle"
    max_step: float | None = None

    def __post_init__(self) -> None:
        if self.max_step is not None and not self.max_step > 0:
            raise InputError(f"max_step must be above 0, not {self.max_step}")

    def _maximise(self, evidence: Evidence) -> Estimate:
        extreme = evidence.all_lowest | evidence.all_highest
        theta, at_bound = _maximum(evidence, evidence.on_grid, Evidence.gradient, extreme)
        return Estimate(theta, _se(evidence.information(theta)), at_bound)

    def interim(self, evidence: Evidence) -> Estimate:
        extreme = evidence.all_lowest | evidence.all_highest
        theta, at_bound = _maximum(evidence, evidence.on_grid, Evidence.gradient, extreme)
        if some(extreme) or self.max_step:
            eap, reach = evidence.moments()[0], self.max_step or np.inf
            theta = np.where(extreme, eap, np.minimum(np.maximum(theta, eap - reach), eap + reach))
            at_bound = np.where(extreme, evidence.cut, at_bound)
        return Estimate(theta, _se(evidence.information(theta)), at_bound)


@dataclass(frozen=True)
class MAP(Estimator):
    """The posterior mode.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], sc.MAP()).examinees["theta"].round(2).item()
    0.3
    """

    name: ClassVar[str] = "map"

    @property
    def shrinks(self) -> bool:
        return True

    def estimate(self, evidence: Evidence) -> Estimate:
        points, prior = evidence.grid.points, evidence.prior
        heights = evidence.on_grid + prior.log_density(points[None])
        theta, at_bound = _maximum(evidence, heights, _posterior_gradient)
        if not evidence.grid.fixed and (rows := np.array(list(evidence.own_nodes), dtype=int)).size:
            modes = _modes(evidence, rows)
            inside = (modes > prior.support[0]) & (modes < prior.support[1])
            theta[rows[inside]], at_bound[rows[inside]] = modes[inside], False
        found = Estimate(theta, _se(evidence.information(theta) + prior.precision), at_bound | evidence.cut)
        if isinstance(prior, Normal) or evidence.count.all():
            return found
        # Other priors need have no mode or curvature: without responses, report their mean and SD.
        return _where_answered(found, evidence, *evidence.moments())


def _modes(evidence: Evidence, rows: Ints) -> Floats:
    """Climbs from the highest of each row's own nodes, since the grid may have missed its peak."""
    start, step = np.empty((2, len(rows)))
    for at, row in enumerate(rows):
        nodes, one = evidence.own_nodes[row], evidence.take(slice(row, row + 1))
        start[at] = nodes.points[log_posterior(one.responses, one.prior, nodes.points).argmax()]
        step[at] = nodes.moments()[1] / 1000
    gradient = partial(_posterior_gradient, evidence.take(rows))
    return maximise_beyond(start, np.copysign(step, gradient(start)), gradient)


def _posterior_gradient(evidence: Evidence, theta: Floats) -> Floats:
    return evidence.gradient(theta) + evidence.prior.gradient(theta[:, None])[:, 0]


@dataclass(frozen=True)
class MLEF(_Likelihood):
    """Maximum likelihood with two imaginary items as fences (Han), which keep every estimate finite.

    `fence_slope` is their slope, and `fence_difficulty` their two difficulties. By default they stand at ±5,
    or two logits outside a pool that reaches further. They bound the estimate, and the θ range does not.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 1]], sc.MLEF(fence_difficulty=(-3, 3))).examinees["theta"].round(2).item()
    2.45
    """

    name: ClassVar[str] = "mlef"
    fence_slope: float = 5.0
    fence_difficulty: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        low, high = self.fence_difficulty or USUAL_FENCES
        if not (self.fence_slope > 0 and low < high):
            raise InputError("MLEF needs a fence slope above 0, and the lower fence first")

    def _maximise(self, evidence: Evidence) -> Estimate:
        low, high = self.fence_difficulty or _fences(evidence.responses[-1].items)
        n = len(evidence.previous)
        fences = Items.of(a=self.fence_slope, b=[low, high])
        answers = Responses(fences, np.tile([0, 1], (n, 1)), np.tile([1, 0], (n, 1)))
        fenced = Evidence.of(answers, *evidence.responses, grid=OpenGrid(low - 2, high + 2, 141))
        return MLE()._maximise(fenced)


def _fences(items: Items) -> tuple[float, float]:
    (low, high), (easiest, hardest, unit) = USUAL_FENCES, items.span
    return low if easiest > low else easiest - 2 * unit, high if hardest < high else hardest + 2 * unit


@dataclass(frozen=True)
class WLE(_Likelihood):
    """Warm's weighted likelihood, which is less biased than ML and finite for a perfect score.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 1]], sc.WLE()).examinees["theta"].round(2).item()
    2.29
    """

    name: ClassVar[str] = "wle"

    def _maximise(self, evidence: Evidence) -> Estimate:
        points = evidence.grid.points
        rate = _warm_correction(
            np.sum([part.on_grid(points, "warm_term") for part in evidence.responses], axis=0),
            np.sum([part.on_grid(points, "information") for part in evidence.responses], axis=0),
        )
        log_weight = (rate.cumsum(axis=1) - rate / 2) * evidence.grid.step
        theta, at_bound = _maximum(evidence, evidence.on_grid + log_weight, _weighted_gradient)
        return Estimate(theta, _se(evidence.information(theta)), at_bound)


def _weighted_gradient(evidence: Evidence, theta: Floats) -> Floats:
    return evidence.gradient(theta) + _warm_correction(evidence.warm_term(theta), evidence.information(theta))


def _warm_correction(warm_term: Floats, information: Floats) -> Floats:
    return warm_term / np.maximum(2 * information, 1e-300)


@dataclass(frozen=True)
class Carryover(Estimator):
    """Keeps the previous estimate."""

    name: ClassVar[str] = "carryover"

    def estimate(self, evidence: Evidence) -> Estimate:
        return Estimate(evidence.previous, evidence.previous_se, evidence.cut)
