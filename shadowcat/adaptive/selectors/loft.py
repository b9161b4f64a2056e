"""Linear on the fly: a fixed form of its own for each examinee."""

from dataclasses import dataclass
from typing import Any, ClassVar

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.simple import Random
from shadowcat.errors import InputError


@dataclass(frozen=True)
class Loft(Random):
    """A random valid form, assembled once before the first item. The responses do not change it.

    `Information` and `Score` rules in the blueprint make the forms parallel.

    Example:
        sc.Design(pool, [sc.Length(20), sc.Score(0, 10.5, 11.5)], selector=sc.selectors.Loft())
    """

    name: ClassVar[str] = "loft"
    assembles_once: ClassVar[bool] = True

    def fitted(self, design: Any) -> Selector:
        if design.stop:
            raise InputError("an on-the-fly form is given whole, so the loft selector takes no stopping rule")
        if design.refresh.policy not in ("always", "none"):
            raise InputError("an on-the-fly form is assembled once, so the loft selector takes no refresh")
        return self
