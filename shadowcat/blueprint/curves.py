"""Rules that hold a test's information or characteristic curve within a band at one θ."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from shadowcat.arrays import Ints
from shadowcat.blueprint.rules import Bounded
from shadowcat.errors import Fault, InputError
from shadowcat.pool.pool import Pool


@dataclass(frozen=True)
class Curve(Bounded):
    """A rule on the height of one of the test's curves, at the θ that is its `condition`."""

    quantity: ClassVar[str]

    condition: str | float = ""  # type: ignore[assignment]

    def __post_init__(self) -> None:
        try:
            theta = float(self.condition) if isinstance(self.condition, str | Real) else math.nan
        except ValueError:
            theta = math.nan
        if not math.isfinite(theta):
            cause = f"the condition of this rule is one θ, such as -0.5, not {self.condition!r}"
            raise InputError(Fault(cause, column="CONDITION"))
        object.__setattr__(self, "condition", repr(theta + 0.0).removesuffix(".0"))
        super().__post_init__()
        if self.what != "item":
            raise InputError(Fault(f"{type(self).__name__} rules are about items", column="WHAT"))

    @property
    def theta(self) -> float:
        return float(self.condition)

    def positions(self, pool: Pool) -> Ints:
        return np.arange(len(pool))


class Information(Curve):
    """The test information at the θ in `condition` is from `lb` to `ub`.

    The other parameters are those of `Rule`.

    Example: `Information(0.5, 9.5, 10.5)`.
    """

    names = ("information",)
    quantity = "information"


class Score(Curve):
    """The expected raw score at the θ in `condition` is from `lb` to `ub`.

    The other parameters are those of `Rule`.

    Example: `Score(0, 29.5, 30.5)`.
    """

    names = ("score",)
    quantity = "expected score"
