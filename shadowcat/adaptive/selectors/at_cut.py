"""Selection for a test that classifies."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.state import State
from shadowcat.adaptive.stopping import cuts_of
from shadowcat.arrays import Floats
from shadowcat.errors import InputError


@dataclass(frozen=True)
class AtCut(Selector):
    """Information at the cut score nearest the current estimate. `cuts` default to the stopping rule's.

    Example:
        sc.Design(pool, length=60, stop=sc.SPRT(cuts=[0.0]), selector=sc.selectors.AtCut())
    """

    name: ClassVar[str] = "at-cut"
    cuts: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "cuts", tuple(sorted(map(float, np.atleast_1d(self.cuts)))))
        if not np.isfinite(self.cuts).all():
            raise InputError("cut scores must be finite numbers")

    def points(self) -> Floats:
        return np.array(self.cuts)

    def values(self, state: State) -> Floats:
        cuts = self.points()
        nearest = np.abs(np.subtract.outer(state.theta, cuts)).argmin(axis=1)
        return state.pool.items.information(cuts)[nearest]

    def fitted(self, design: Any) -> Selector:
        if self.cuts:
            return self
        if not (cuts := cuts_of(design.stop)):
            raise InputError("the at-cut selector needs `cuts`, or a stopping rule that has some")
        return _AtStoppingCut(stopping_cuts=tuple(cuts))


@dataclass(frozen=True)
class _AtStoppingCut(AtCut):
    """Keeps the design's cuts apart from the user's, so that a design with other cuts fits it again."""

    stopping_cuts: tuple[float, ...] = field(default=(), repr=False)

    def points(self) -> Floats:
        return np.array(self.stopping_cuts)
