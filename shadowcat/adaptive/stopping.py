"""When a variable-length test has measured enough."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.likelihood_ratios import edge_ratios, peak_ratios
from shadowcat.named import Named


class Stopper(Named, ABC):
    """Subclass it and write `met` to plug in a stopper of your own. Its `name` is the stop reason.

    Example:
        class Settled(sc.Stopper):
            def met(self, state):
                return abs(state.theta - state.evidence.previous) < 0.05
    """

    kind: ClassVar[str] = "stopper"

    @abstractmethod
    def met(self, state: State) -> Bools:
        """Who has been measured enough. Their tests end as soon as the blueprint allows."""

    def reads_estimate(self) -> bool:
        """Whether it must wait while the interim estimate is at a bound."""
        return True


@dataclass(frozen=True)
class StopAtSE(Stopper):
    """Stop once the standard error of the interim estimate is below `threshold`.

    Example:
        sc.Design(pool, length=30, min_length=10, stop=sc.StopAtSE(0.35))
    """

    name: ClassVar[str] = "se"
    threshold: float = 0.3

    def __post_init__(self) -> None:
        if not self.threshold > 0:
            raise InputError(f"the standard error to stop at must be above 0, not {self.threshold}")

    def met(self, state: State) -> Bools:
        return state.se < self.threshold


@dataclass(frozen=True)
class StopAtClassification(Stopper):
    """The confidence interval lies within one band between the cut scores. It may touch a cut.

    `cuts` are the cut scores on the θ scale, and `confidence` is the level of the two-sided interval.

    Example:
        sc.Design(pool, length=30, stop=sc.StopAtClassification((-0.5, 0.5), 0.9))
    """

    name: ClassVar[str] = "classification"
    cuts: tuple[float, ...] = (0.0,)
    confidence: float = 0.95

    def __post_init__(self) -> None:
        object.__setattr__(self, "cuts", tuple(sorted(map(float, self.cuts))))
        if not self.cuts or not np.isfinite(self.cuts).all() or not 0 < self.confidence < 1:
            raise InputError(
                "stopping on a classification needs cut scores, and a confidence between 0 and 1"
            )

    def met(self, state: State) -> Bools:
        reach = NormalDist().inv_cdf((1 + self.confidence) / 2) * state.se
        return np.abs(np.subtract.outer(self.cuts, state.theta)).min(axis=0) >= reach


@dataclass(frozen=True)
class RatioTest(Stopper):
    """A sequential test of each cut by a likelihood ratio. Its decision is the number of cuts passed."""

    cuts: tuple[float, ...] = (0.0,)
    delta: float = 0.3
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        object.__setattr__(self, "cuts", tuple(sorted(set(map(float, np.atleast_1d(self.cuts))))))
        if not self.cuts or not np.isfinite(self.cuts).all():
            raise InputError(f"{self.name} needs at least one cut score, and each must be a finite θ")
        if not 0 < self.delta < np.inf:
            raise InputError(f"delta, half the indifference region, must be above 0, not {self.delta}")
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise InputError(f"alpha and beta must be between 0 and 0.5, not {self.alpha} and {self.beta}")

    @abstractmethod
    def ratios(self, evidence: Evidence) -> Floats:
        """The log likelihood ratio for being above each cut, shaped (examinees, cuts)."""

    def reads_estimate(self) -> bool:
        return False

    def met(self, state: State) -> Bools:
        return np.asarray(self._settled(self.ratios(state.evidence)).any(axis=1))

    def decide(self, evidence: Evidence) -> Ints:
        """The band that is settled, or else the one that the signs of the ratios give; -1 without answers."""
        ratios = self.ratios(evidence)
        settled = self._settled(ratios)
        band = np.where(settled.any(axis=1), settled.argmax(axis=1), (ratios >= 0).sum(axis=1))
        return np.where(evidence.count > 0, band, -1)

    def _settled(self, ratios: Floats) -> Bools:
        """For each band: whether the examinee is above the cut under it, and below the cut over it."""
        above = ratios >= np.log((1 - self.beta) / self.alpha)
        below = ratios <= np.log(self.beta / (1 - self.alpha))
        no_cut = np.ones((len(ratios), 1), dtype=bool)
        return np.hstack([no_cut, above]) & np.hstack([below, no_cut])


class SPRT(RatioTest):
    """Wald's sequential probability ratio test of θ = cut + `delta` against θ = cut - `delta`.

    `cuts` are on the θ scale. `alpha` is the chance of passing at the lower of those two points, and `beta`
    the chance of failing at the upper.

    Example:
        sc.Design(pool, length=60, stop=sc.SPRT(cuts=[0.0], delta=0.3), selector="at-cut")
    """

    name: ClassVar[str] = "sprt"

    def ratios(self, evidence: Evidence) -> Floats:
        return edge_ratios(evidence, np.array(self.cuts), self.delta)


class GLR(RatioTest):
    """The generalized likelihood ratio test: the likeliest θ over cut + `delta` against under cut - `delta`.

    `cuts`, `alpha` and `beta` are as for `SPRT`. It stops sooner for examinees who are far from a cut.

    Example:
        sc.Design(pool, length=60, stop=sc.GLR(cuts=[-0.5, 0.5], delta=0.2))
    """

    name: ClassVar[str] = "glr"

    def ratios(self, evidence: Evidence) -> Floats:
        return peak_ratios(evidence, np.array(self.cuts), self.delta)


@dataclass(frozen=True)
class StopAtAll(Stopper):
    """Every one of several stoppers at once. A design's own list stops at any one.

    `stoppers` are the rules that must all be met.

    Example:
        sc.StopAtAll((sc.StopAtSE(0.4), sc.StopAtClassification()))
    """

    name: ClassVar[str] = "all"
    stoppers: tuple[Stopper, ...] = (StopAtSE(),)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stoppers", tuple(map(Stopper.of, self.stoppers)))
        if not self.stoppers:
            raise InputError("stopping at all of several rules needs at least one rule")

    def met(self, state: State) -> Bools:
        return np.all([stopper.met(state) for stopper in self.stoppers], axis=0)

    def reads_estimate(self) -> bool:
        return any(stopper.reads_estimate() for stopper in self.stoppers)


def _unnested(stoppers: Iterable[Stopper]) -> Iterator[Stopper]:
    for stopper in stoppers:
        yield from _unnested(stopper.stoppers) if isinstance(stopper, StopAtAll) else [stopper]


def cuts_of(stoppers: Iterable[Stopper]) -> list[float]:
    """The cut scores that these stop on, in order."""
    classifying = [s for s in _unnested(stoppers) if isinstance(s, StopAtClassification | RatioTest)]
    return sorted({cut for stopper in classifying for cut in stopper.cuts})


def ratio_test_of(stoppers: Iterable[Stopper]) -> RatioTest | None:
    """The one among these that makes the decision."""
    tests = [stopper for stopper in _unnested(stoppers) if isinstance(stopper, RatioTest)]
    if len(tests) > 1:
        raise InputError("a test has one decision, so give one sprt or glr rule, with all the cuts in it")
    return tests[0] if tests else None
