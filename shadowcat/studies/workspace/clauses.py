"""Conditions made from choices of attributes and values, for those who do not know the language."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowcat.blueprint.conditions import CONSTANTS
from shadowcat.errors import InputError
from shadowcat.pool.attributes import Attributes, natural

MAX_LEVELS = 40  # more values than this are typed, and not ticked
MAX_NUMERIC_LEVELS = 12  # more numbers than this are chosen as a range


class Choices(NamedTuple):
    """What a column offers: its few `levels` with their counts, or the `span` of its numbers."""

    levels: dict[str, int]
    span: tuple[float, float] | None = None


def choices_in(table: Attributes, name: str) -> Choices:
    column = table.filled(name).dropna()
    is_numeric = column.dtype.kind in "iuf"
    if column.nunique() <= (MAX_NUMERIC_LEVELS if is_numeric else MAX_LEVELS):
        counts = column.value_counts().items()
        ordered = sorted(counts, key=lambda pair: pair[0] if is_numeric else natural(str(pair[0])))
        return Choices({_spelled(value): int(count) for value, count in ordered})
    return Choices({}, (column.min(), column.max()) if is_numeric else None)


def _spelled(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Clause:
    """A `column` with one of `values`, or from `low` to `high`. With neither, it is the column itself."""

    column: str
    values: Sequence[str] = ()
    low: str = ""
    high: str = ""
    negated: bool = False

    @property
    def is_bare(self) -> bool:
        return not (self.values or self.low or self.high)

    def written(self, table: Attributes) -> str:
        column = table.column(self.column)
        name = str(column.name)
        name = f"`{name}`" if name in CONSTANTS or not re.match(r"[^\W\d]", name) else name
        if self.is_bare:
            return name
        if len(self.values) == 1:
            return f"{name} {'!=' if self.negated else '=='} {_literal(column, self.values[0])}"
        if self.values:
            text = f"{name} %in% c({', '.join(_literal(column, value) for value in self.values)})"
        else:
            ends = {">=": self.low, "<=": self.high}
            text = " & ".join(f"{name} {sign} {_literal(column, end)}" for sign, end in ends.items() if end)
        if not self.negated:
            return text
        # `%in%` is never missing, so its opposite would take the items without a value, as `!=` does not.
        return f"!({text}) & !is.na({name})" if self.values and column.isna().any() else f"!({text})"


def _literal(column: pd.Series, value: str) -> str:
    if column.dtype.kind == "b" and value in ("TRUE", "FALSE"):
        return value
    if column.dtype.kind not in "iuf":
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
    number = float(pd.to_numeric(value, errors="coerce"))
    if not math.isfinite(number):
        raise InputError(f"{column.name} holds numbers, and {value!r} is not one")
    return _spelled(float(value))


def condition_of(table: Attributes, clauses: Sequence[Clause], *, summed: bool = False) -> str:
    """The condition that all the clauses hold.

    A first clause without values is the column that is counted by value or, if `summed`, added up.
    """
    if clauses and (summed or clauses[0].is_bare):
        column = Clause(clauses[0].column).written(table)
        return ", ".join(filter(None, [column, _joined(table, clauses[1:])]))
    return _joined(table, clauses)


def _joined(table: Attributes, clauses: Sequence[Clause]) -> str:
    if bare := [clause.column for clause in clauses if clause.is_bare]:
        raise InputError(f"choose the values of {bare[0]}")
    return " & ".join(clause.written(table) for clause in clauses)
