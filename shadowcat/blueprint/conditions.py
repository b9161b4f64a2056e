"""Conditions on attributes: parsed with a grammar, never run as code."""

import operator
import re
import unicodedata
from collections import defaultdict
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from lark import Token, Transformer_NonRecursive, v_args
from lark.exceptions import VisitError

from shadowcat.arrays import Bools
from shadowcat.blueprint.comparisons import matches, ordered
from shadowcat.blueprint.syntax import MAX_RANGE, QUOTED, parse, quoted, unescaped
from shadowcat.blueprint.values import Value
from shadowcat.errors import InputError, unknown
from shadowcat.pool.attributes import Attributes

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    **dict.fromkeys(("^", "**"), np.power),
    **dict.fromkeys(("%%", "%"), np.mod),
    **dict.fromkeys(("%/%", "//"), np.floor_divide),
}
CONSTANTS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NA": None, "Inf": np.inf}

DOUBTS_SHOWN = 3  # for one condition

_columns: WeakKeyDictionary[Attributes, dict[str, Value]] = WeakKeyDictionary()


def select(table: Attributes, condition: str) -> Bools:
    """The rows where the condition is true. A missing result does not match."""
    if condition not in table.matches:
        rows = np.broadcast_to(_evaluate(table, condition).is_true, len(table))
        # Most rules of a large blueprint name a few items each, whose places take far less room.
        table.matches[condition] = np.flatnonzero(rows) if 8 * np.count_nonzero(rows) < len(rows) else rows
    chosen = np.zeros(len(table), dtype=bool)
    chosen[table.matches[condition]] = True
    return chosen


def _evaluate(table: Attributes, condition: str) -> Value:
    evaluation = _Evaluation(table)
    try:
        result: Value = evaluation.transform(parse(unicodedata.normalize("NFC", condition)))
    except (InputError, VisitError) as error:
        cause = error.orig_exc if isinstance(error, VisitError) else error
        if isinstance(cause, InputError) and (hint := _column_hint(table, condition)):
            raise InputError(f"cannot read the condition {quoted(condition)}; {hint}") from None
        raise cause from None
    if result.kind != "logical" or result.shape == "list":
        raise InputError(f"the condition {quoted(condition)} must be true or false for each row")
    doubts = (doubt for column, texts in evaluation.named.items() for doubt in column.spellings.doubts(texts))
    if found := list(islice(doubts, DOUBTS_SHOWN)):
        table.doubts[condition] = found
    return result


def _column_hint(table: Attributes, condition: str) -> str:
    """For a header that was typed as the sheet has it, spaces and all."""
    code = QUOTED.sub("_", condition[:2000])
    for name in table.frame:
        typed = re.escape(name).replace(r"\.", r"[^\w.<>=&|]")
        if "." in name and (found := re.search(rf"(?<!\w){typed}(?!\w)", code, flags=re.I)):
            return f"write the column as `{found[0]}`, with the backquotes, or as {name}"
    return ""


@v_args(inline=True)
class _Evaluation(Transformer_NonRecursive):
    """One method for each production of the grammar."""

    def __init__(self, table: Attributes) -> None:
        super().__init__(visit_tokens=False)
        self.table = table
        self.columns = _columns.setdefault(table, {})
        self.range_values = 0.0
        self.named: dict[Value, list[str]] = defaultdict(list)  # the texts looked for in each column

    def number(self, token: Token) -> Value:
        return Value.of(float(token.rstrip("L")))

    def string(self, token: Token) -> Value:
        return Value.of(unescaped(token))

    def name(self, token: Token) -> Value:
        if token in CONSTANTS:
            return Value.of(CONSTANTS[token])
        if token in ("T", "F") and not self.table.has(token):
            return Value.of(token == "T")
        if (name := token.strip("`")) not in self.columns:
            if not self.table.has(name) and self._is_a_value(name):
                raise InputError(f'{name} is a value, not a column; put it in quotes: "{name}"')
            self.columns[name] = Value.of_column(self.table.column(name))
        return self.columns[name]

    def _is_a_value(self, text: str) -> bool:
        return bool(self.table.frame.select_dtypes(exclude="number").isin([text]).any(axis=None))

    def _matches(self, value: Value, listed: Value) -> Bools:
        if value.column and value.kind == listed.kind == "text" and not value.has_dates:
            self.named[value].extend(listed.data[~listed.missing])
        return matches(value, listed)

    def listing(self, *values: Value) -> Value:
        return Value.joined(values)

    def call(self, function: Token, *values: Value) -> Value:
        if function == "c":
            return Value.joined(values)
        if function != "is.na":
            raise InputError(unknown("function", str(function), ["c", "is.na"]))
        if len(values) != 1:
            raise InputError("is.na takes one value")
        return self.absent(values[0])

    def absent(self, value: Value) -> Value:
        return Value.logical(value.single().absent, False, value.shape)

    def present(self, value: Value) -> Value:
        return self.negate(self.absent(value))

    def range(self, first: Value, last: Value) -> Value:
        start, stop = first.constant(), last.constant()
        self.range_values += abs(stop - start) + 1
        if not self.range_values <= MAX_RANGE:
            raise InputError(f"the ranges of a condition hold more than the limit of {MAX_RANGE:,} values")
        steps = np.arange(int(abs(stop - start) + 1e-10) + 1)
        return Value.numbers(start + (steps if stop >= start else -steps), "list")

    def sign(self, sign: Token, value: Value) -> Value:
        return Value.numbers(-value.as_numbers() if sign == "-" else value.as_numbers(), value.shape)

    def arithmetic(self, left: Value, symbol: Token, right: Value) -> Value:
        shapes = (left.shape, right.shape)
        if "list" in shapes and "constant" not in shapes:
            raise InputError(f"{symbol} cannot join a list of values to a column or another list")
        with np.errstate(all="ignore"):
            result = ARITHMETIC[symbol](left.as_numbers(), right.as_numbers())
        return Value.numbers(result, left.shape_with(right))

    def compare(self, left: Value, symbol: Token, right: Value) -> Value:
        shape, test = left.single().shape_with(right.single()), COMPARISONS[symbol]
        if symbol not in ("==", "!="):
            return Value.logical(ordered(left, right, test), left.absent | right.absent, shape)
        if left.shape == "constant":
            left, right = right, left
        if right.shape == "constant":
            result = self._matches(left, right) == (symbol == "==")
        elif left.has_dates and right.has_dates:
            result = test(*left.as_dates().alike(right.as_dates()))
        else:
            result = test(*left.alike(right))
        return Value.logical(result, left.missing | right.missing, shape)

    def member(self, value: Value, listed: Value) -> Value:
        if listed.shape == "rows":
            raise InputError("the right of %in% or in must be a list of values, not a column")
        found = self._matches(value.single(), listed)
        return Value.logical(np.where(value.missing, listed.missing.any(), found), False, value.shape)

    def not_member(self, value: Value, listed: Value) -> Value:
        return self.negate(self.member(value, listed))

    def negate(self, value: Value) -> Value:
        return Value.logical(value.is_false, value.missing, value.shape)

    def both(self, left: Value, right: Value) -> Value:
        true = left.is_true & right.is_true
        return Value.logical(true, ~(true | left.is_false | right.is_false), left.shape_with(right))

    def either(self, left: Value, right: Value) -> Value:
        true = left.is_true | right.is_true
        return Value.logical(true, ~true & (left.missing | right.missing), left.shape_with(right))
