"""When a variable-length test has measured enough."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools
from shadowcat.errors import InputError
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
