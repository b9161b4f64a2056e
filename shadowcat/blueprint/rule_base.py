"""What every rule has: its condition, its ID and its source, and for some their bounds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Ints
from shadowcat.blueprint.conditions import select
from shadowcat.errors import Fault, InputError
from shadowcat.pool.attributes import Attributes
from shadowcat.pool.pool import Pool


class Bounds(NamedTuple):
    lb: float
    ub: float


class RuleSource(NamedTuple):
    """The row of a constraint table that a rule was read from."""

    file: str
    row: int
    headers: Mapping[str, str]  # as the file spells CONDITION, LB and the others


@dataclass(frozen=True)
class Rule:
    """What every rule has.

    `condition` is text in the condition language, or a list of IDs. `what` says whether the rule is about
    items or passages. `id` names it in messages and audits. A `weight` makes it soft. A rule that is not
    `enabled` is checked for mistakes, but not applied.
    """

    names: ClassVar[tuple[str, ...]] = ()  # its spellings in a TYPE column, in lower case
    fewest_members: ClassVar[int] = 1
    covers_field_test: ClassVar[bool] = False  # whether unscored items count towards it
    can_be_soft: ClassVar[bool] = True
    ignores_bounds: ClassVar[bool] = False  # whether a table may hold anything in its LB and UB
    verb: ClassVar[str] = "restricts"  # what it does to its members, for the explanation of a conflict

    condition: str | Sequence[str] = ""
    _: KW_ONLY
    what: Literal["item", "passage"] = "item"
    id: str = ""
    weight: float | None = None  # information given up to avoid missing the rule by one unit
    enabled: bool = True
    source: RuleSource | None = field(default=None, compare=False, repr=False)
    numbered: bool = field(default=False, compare=False, repr=False)  # its ID only stands for its place
    # The LB and UB that a table gave to a type without bounds, NaN where blank.
    stated: Bounds | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.condition, Iterable):
            raise InputError(f"a rule's condition comes first, as text or IDs, not {self.condition!r}")
        tidy = self.condition.strip() if isinstance(self.condition, str) else tuple(map(str, self.condition))
        object.__setattr__(self, "condition", tidy)
        if self.what not in ("item", "passage"):
            raise InputError(f"a rule is about 'item' or 'passage', not {self.what!r}")
        if self.weight is not None and not 0 < self.weight < np.inf:
            raise InputError(Fault(f"a rule's weight must be above 0, not {self.weight}", column="WEIGHT"))
        if self.weight is not None and not self.can_be_soft:
            raise InputError(Fault(f"{type(self).__name__} rules cannot have a weight", column="WEIGHT"))

    @property
    def text(self) -> str:
        return self.condition if isinstance(self.condition, str) else ", ".join(self.condition)

    def fault(self, cause: str, column: str | int | None = "CONDITION") -> Fault:
        """A fault of this rule, at that cell of its table if it came from one."""
        if self.source is None:
            return Fault(cause, column=column, rule=self.id)
        file, row, headers = self.source
        return Fault(cause, file, row, headers.get(str(column), column), self.id)

    def table(self, pool: Pool) -> Attributes:
        return pool.attributes if self.what == "item" else pool.passages

    @property
    def is_about_passages(self) -> bool:
        return self.what == "passage"

    def positions(self, pool: Pool) -> Ints:
        """The items or passages that the condition selects, in pool order."""
        if isinstance(self.condition, str):
            return np.flatnonzero(select(self.table(pool), self.condition))
        return np.sort(self.table(pool).index(dict.fromkeys(self.condition)))

    def members(self, pool: Pool) -> Bools:
        """The same, as a mask."""
        selected = np.zeros(len(self.table(pool)), dtype=bool)
        selected[self.positions(pool)] = True
        return selected

    def gaps(self, pool: Pool) -> Bools | None:
        """Where a rule that reads a column finds no value."""
        return None

    def doubts(self, pool: Pool) -> list[str]:
        """The texts that look misspelt. They are known once the rule has been validated."""
        return self.table(pool).doubts.get(self.text, [])

    def validate(self, pool: Pool) -> None:
        found = len(self.positions(pool))
        if found < self.fewest_members:
            raise InputError(
                f"{self.text!r} matches {found} {self.what}s; the rule needs at least {self.fewest_members}"
            )
        if self.stated is not None and not self.agrees_with(*self.stated, found):
            cause = f"{type(self).__name__} rules take no bounds, and these say something else"
            column = "UB" if self.agrees_with(self.stated.lb, np.nan, found) else "LB"
            raise InputError(Fault(f"{cause}: leave LB and UB blank, or write a Number rule", column=column))

    def agrees_with(self, lb: float, ub: float, size: int) -> bool:
        """Whether these bounds on the count of `size` members only repeat what the rule says anyway."""
        return not (lb > size or 0 < lb < size or ub < size)


@dataclass(frozen=True)
class Bounded(Rule):
    """A rule that holds a quantity from `lb` to `ub`, both inclusive."""

    needs_ub: ClassVar[bool] = True  # whether a table must give it

    lb: float = -np.inf
    ub: float = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.lb <= self.ub or self.lb == np.inf or self.ub == -np.inf:
            raise InputError(f"LB must not exceed UB, but they are {self.lb:g} and {self.ub:g}")
