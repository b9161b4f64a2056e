"""A count that is bounded as a share of the test, so that it holds at any length."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.arrays import Ints
from shadowcat.blueprint.rules import Bounded, Number
from shadowcat.errors import Fault, InputError
from shadowcat.pool.pool import Pool


@dataclass(frozen=True)
class Share(Bounded):
    """From `lb` to `ub` of the test's items, as fractions of 1, at whatever length the test ends.

    The `condition` is an expression, a list of IDs, or a column, of which each value is then bounded. The
    other parameters are those of `Rule`. In a table, it is a Number rule with bounds such as 15% and 21%.

    Example: `Share('AREA == "algebra"', 0.15, 0.21)`.
    """

    names: ClassVar[tuple[str, ...]] = ("share",)
    lb: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for column, bound in ("LB", self.lb), ("UB", self.ub):
            if not 0 <= bound <= 1 and bound != np.inf:
                cause = f"a share is from 0% to 100%, which is 0 to 1, not {percent(bound)}"
                raise InputError(Fault(cause, column=column))
        if self._count.counted_in_passages:
            raise InputError(Fault("a share is of the whole test, not of each passage", column="CONDITION"))
        if self._count.is_total or self._count.is_per_passage:
            cause = f"a share needs a condition that says which {self.what}s it counts"
            raise InputError(Fault(cause, column="CONDITION"))

    @property
    def _count(self) -> Number:
        return Number(self.condition, what=self.what)

    def groups(self, pool: Pool) -> dict[str, Ints]:
        """The members of each share that is bounded, as for a Number rule."""
        return self._count.groups(pool)

    def doubts(self, pool: Pool) -> list[str]:
        return self._count.doubts(pool)

    def validate(self, pool: Pool) -> None:
        self._count.validate(pool)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
