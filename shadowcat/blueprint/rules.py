"""The rule types, and what each one refers to in a pool.

`rows` states each rule as linear rows and `checker` audits it; neither knows the other.
"""

import csv
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.conditions import select
from shadowcat.blueprint.enemy_lists import enemy_pairs
from shadowcat.blueprint.rule_base import Bounded, Rule
from shadowcat.blueprint.spelling import Spellings
from shadowcat.errors import Fault, InputError, first_few
from shadowcat.pool.attributes import Attributes, column_name
from shadowcat.pool.pool import Pool

PASSAGE_WORDS = ("passage", "stimulus", "set", "testlet")
IN_PASSAGES = re.compile(rf"per\s+(?:{'|'.join(PASSAGE_WORDS)})\s*(?:,(.+)|\[(.+)\])", flags=re.I | re.S)
FILTERED = re.compile(r"([^,\[]*)(?:,(.*)|\[(.*)\])?", flags=re.S)  # COLUMN, filter or COLUMN[filter]
MAX_VALUE = 1e12  # HiGHS refuses coefficients not far above this


@dataclass(frozen=True)
class Number(Bounded):
    """From `lb` to `ub` items or passages. The other parameters are those of `Rule`.

    The `condition` says what is counted: the whole test (blank), the items of each passage ("Per Passage"),
    those with each value of a column (its name), or those that match an expression or a list of IDs.
    A column may have a filter, as in "AREA, SECTION == 2". After "Per Passage,", any of these is counted
    within each passage that is used, as in "Per Passage, DOK == 3".

    Example: `Number("DOK >= 2", 4, 8)`.
    """

    names: ClassVar[tuple[str, ...]] = ("number", "count")
    lb: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lb < 0:
            raise InputError(f"a count cannot have a negative LB, {self.lb:g}")
        if self.is_total or self.is_per_passage:
            object.__setattr__(self, "lb", round(self.lb))
            object.__setattr__(self, "ub", round(self.ub) if self.ub < np.inf else self.ub)

    @property
    def _keywords(self) -> list[str] | None:
        return self.condition.lower().split() if isinstance(self.condition, str) else None

    @property
    def is_total(self) -> bool:
        return self._keywords in ([], ["test"], ["per", "test"])

    @property
    def is_per_passage(self) -> bool:
        return self._keywords in [["per", word] for word in PASSAGE_WORDS]

    @property
    def counted_in_passages(self) -> str:
        """What follows "Per Passage,", if the condition begins so."""
        found = IN_PASSAGES.fullmatch(self.condition) if isinstance(self.condition, str) else None
        return (found[1] or found[2]).strip() if found else ""

    @property
    def is_about_passages(self) -> bool:
        return self.what == "passage" or self.is_per_passage or bool(self.counted_in_passages)

    def groups(self, pool: Pool) -> dict[str, Ints]:
        """The members of each count that is bounded, by a label that is empty where there is one count."""
        table = self.table(pool)
        if self.is_total:
            return {"": np.arange(len(table))}
        if self.is_per_passage:
            return dict(zip(pool.passages.ids, pool.passage_items, strict=True))
        if not isinstance(self.condition, str):
            return {"": self.positions(pool)}
        name, keep = self._column_and_filter(table)
        if not name:
            return {"": np.flatnonzero(select(table, keep))}
        levels = {f"{name} == {_literal(value)}": rows for value, rows in table.levels(name).items()}
        if not keep:
            return levels
        kept = select(table, keep)
        return {f"{label}, {keep}": rows[kept[rows]] for label, rows in levels.items() if kept[rows].any()}

    def _column_and_filter(self, table: Attributes) -> tuple[str, str]:
        """The column whose values are counted, and the expression to match. Either may be empty."""
        text = self.counted_in_passages or self.text
        if _is_column(text, table):
            return column_name(text.strip("`")), ""
        parts = FILTERED.fullmatch(text)
        if parts and _is_column(name := parts[1].strip(), table):
            return column_name(name.strip("`")), (parts[2] or parts[3] or "").strip()
        return "", text

    def doubts(self, pool: Pool) -> list[str]:
        if self.is_total or not isinstance(self.condition, str):
            return []
        name, keep = self._column_and_filter(table := self.table(pool))
        doubles = Spellings(name, frozenset(map(str, table.levels(name)))).doubles() if name else ()
        return [*doubles, *table.doubts.get(keep, [])]

    def validate(self, pool: Pool) -> None:
        if (self.is_per_passage or self.counted_in_passages) and self.what != "item":
            raise InputError("only items can be counted per passage")
        if not (self.is_total or self.is_per_passage) and not any(map(len, self.groups(pool).values())):
            raise InputError(f"{self.text!r} matches no {self.what}")


def _is_column(text: str, table: Attributes) -> bool:
    return not re.search(r"[<>=!]", text) and table.has(text.strip("`"))


def _literal(value: object) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def Length(lb: int, ub: int | None = None, *, id: str = "length") -> Number:
    """A test of `lb` items, or of `lb` to `ub`. `id` names the rule.

    Example: `Length(20, 30)`.
    """
    return Number("", lb, lb if ub is None else ub, id=id)


@dataclass(frozen=True)
class Total(Bounded):
    """A rule on a numeric column: `WORDS`, or filtered, `WORDS, DOK == 1` or `WORDS[DOK == 1]`."""

    def _column_and_filter(self) -> tuple[str, str]:
        parts = FILTERED.fullmatch(self.text)
        if parts is None:
            raise InputError(f"write {self.text!r} as COLUMN, as COLUMN, filter or as COLUMN[filter]")
        return parts[1].strip(" `"), (parts[2] or parts[3] or "").strip()

    def doubts(self, pool: Pool) -> list[str]:
        _, keep = self._column_and_filter()
        return self.table(pool).doubts.get(keep, [])

    def values(self, pool: Pool) -> Floats:
        """The column, with 0 outside the filter."""
        table, (name, keep) = self.table(pool), self._column_and_filter()
        column = table.column(name)
        if not pd.api.types.is_numeric_dtype(column):
            texts = column[column.notna() & (column != "")]
            stray = texts.index[pd.to_numeric(texts.astype(str), errors="coerce").isna()]
            cause = f": {self.what} {table.ids[stray[0]]} has {column[stray[0]]!r}" if len(stray) else ""
            raise InputError(f"column {column.name} is not numeric{cause}")
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return np.where(select(table, keep), values, 0.0) if keep else values

    def gaps(self, pool: Pool) -> Bools:
        return ~np.isfinite(self.values(pool))

    def validate(self, pool: Pool) -> None:
        if (np.abs(self.values(pool)) > MAX_VALUE).any():
            raise InputError(f"{self.text!r} has values past ±{MAX_VALUE:g}, too large to sum exactly")


class Sum(Total):
    """The column in `condition` adds up to between `lb` and `ub`. The other parameters are those of `Rule`.

    Example: `Sum("SECONDS", ub=1800)`.
    """

    names = ("sum",)


class Average(Total):
    """The column in `condition` has a mean from `lb` to `ub`. The other parameters are those of `Rule`.

    A filtered average still divides by the whole count.

    Example: `Average("PVALUE", 0.5, 0.7)`.
    """

    names = ("average", "mean")


class Include(Rule):
    """Every test has all that match `condition`. The other parameters are those of `Rule`.

    Example: `Include(["I001", "I002"])`.
    """

    names = ("include",)
    verb = "requires"


class Exclude(Rule):
    """No test has any that match `condition`. The other parameters are those of `Rule`.

    Example: `Exclude("WORDS > 60")`.
    """

    names = ("exclude", "not", "not include")
    verb = "excludes"
    covers_field_test = True

    def agrees_with(self, lb: float, ub: float, size: int) -> bool:
        return not (lb > 0 or ub > 0)


class AllOrNone(Rule):
    """A test has all that match `condition`, or none. The other parameters are those of `Rule`.

    Example: `AllOrNone(["I003", "I004"])`.
    """

    names = ("allornone", "all or none", "iif")
    verb = "takes all or none of"
    fewest_members = 2


class Enemy(Rule):
    """A test has at most one that matches `condition`. The other parameters are those of `Rule`.

    If `condition` is a column that lists the enemies of each item or passage, no test has such a pair.

    Example: `Enemy(["I010", "I011"])`.
    """

    names = ("enemy", "xor", "mutuallyexclusive", "mutually exclusive")
    verb = "allows at most 1 of"
    fewest_members = 2
    covers_field_test = True

    def agrees_with(self, lb: float, ub: float, size: int) -> bool:
        return not (lb > 0 or ub < 1 or ub > 1)

    def pairs(self, pool: Pool) -> Ints | None:
        """The pairs of enemies, if the condition is a column that lists them."""
        table, name = self.table(pool), self.text.strip("`")
        if not (isinstance(self.condition, str) and _is_column(self.text, table)):
            return None
        is_expression = pd.api.types.infer_dtype(table.column(name)) == "boolean"
        return None if is_expression else enemy_pairs(table, name)

    def positions(self, pool: Pool) -> Ints:
        pairs = self.pairs(pool)
        return super().positions(pool) if pairs is None else np.unique(pairs)


class Pivot(Rule):
    """A passage is used only with all of its items that match `condition`.

    The other parameters are those of `Rule`.

    Example: `Pivot('PIVOT == "yes"')`.
    """

    names = ("pivot", "pivot item")
    verb = "requires, whenever their passage is used,"

    @property
    def is_about_passages(self) -> bool:
        return True

    def validate(self, pool: Pool) -> None:
        if self.what != "item":
            raise InputError(Fault("a Pivot rule is about items", column="WHAT"))
        super().validate(pool)
        members = self.positions(pool)
        if len(alone := pool.ids[members[pool.passage_of[members] < 0]]):
            raise InputError(f"a pivot item needs a passage, and there is none for {first_few(list(alone))}")


class Order(Rule):
    """Present the test in ascending order of the column in `condition`.

    To state the order of its values, list them after a colon: "SECTION: no calculator, calculator".
    Several such rules nest, the first outermost. A column that varies within a passage orders each passage's
    items, and the standalone ones. The other parameters are those of `Rule`, but for `weight`.

    Example: `Order("SECTION")`.
    """

    names = ("order",)
    ignores_bounds = True
    can_be_soft = False

    def ranks(self, pool: Pool) -> Ints:
        table = self.table(pool)
        name, colon, listed = self.text.partition(":")
        if not colon or table.has(self.text.strip("`")):
            return table.ranks(self.text.strip("`"))
        stated = next(csv.reader([listed.replace("\n", " ")], skipinitialspace=True), [])
        return table.stated_ranks(name.strip(" `"), [value.strip() for value in stated])

    def item_ranks(self, pool: Pool, unscored: Bools) -> Ints:
        """Under Order on passages, standalone items come last; unscored ones are free, which is -1."""
        ranks = self.ranks(pool)
        if self.what == "item":
            return ranks
        return np.where(pool.passage_of >= 0, ranks[pool.passage_of], np.where(unscored, -1, ranks.max() + 1))

    def spans_test(self, item_ranks: Ints, passage_of: Ints) -> bool:
        """Whether the items of every passage agree, so that the whole test can be put in this order."""
        inside = passage_of >= 0
        of_passage = np.zeros(passage_of.max() + 1, dtype=int)
        of_passage[passage_of[inside]] = item_ranks[inside]
        return bool((of_passage[passage_of[inside]] == item_ranks[inside]).all())

    def gaps(self, pool: Pool) -> Bools:
        return self.ranks(pool) < 0

    def validate(self, pool: Pool) -> None:
        self.ranks(pool)


@dataclass(frozen=True)
class FieldTest(Bounded):
    """Give `lb` of the items that match `condition` unscored, beyond the test length.

    With `what="passage"`, give `lb` of the matching passages, each with all its items.
    Only Enemy and Exclude rules count these items and passages. `id` and `enabled` are as for `Rule`.

    Example: `FieldTest('STATUS == "new"', 3)`.
    """

    names: ClassVar[tuple[str, ...]] = ("fieldtest", "field test")
    needs_ub: ClassVar[bool] = False
    covers_field_test: ClassVar[bool] = True
    can_be_soft: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.ub == np.inf:
            object.__setattr__(self, "ub", self.lb)
        super().__post_init__()
        if self.lb != self.ub or self.lb < 0 or self.lb % 1:
            raise InputError("a FieldTest rule has the number of slots as both LB and UB")

    def slot_fillers(self, pool: Pool, in_passages: Bools) -> Ints:
        """The items that can each take one of its slots. A passage is stood for by its first item.

        `in_passages` marks the items of field-test passages, which a rule about items leaves alone.
        """
        members = self.positions(pool)
        if self.what == "item":
            return members[~in_passages[members]]
        return np.array([items[0] for s in members if len(items := pool.passage_items[s])], dtype=int)


def rule_types(base: type[Rule] = Rule) -> dict[str, type[Rule]]:
    """Every rule type, by each of its spellings."""
    found = dict.fromkeys(base.names, base)
    for subclass in base.__subclasses__():
        found = rule_types(subclass) | found
    return found
