"""Comparisons in which R would go letter by letter, and so get dates and numbers wrong."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from shadowcat.arrays import Bools
from shadowcat.blueprint.values import Value
from shadowcat.errors import InputError
from shadowcat.pool.attributes import natural
from shadowcat.pool.dates import is_date

Test = Callable[[Any, Any], Any]

# A year, a month, a day or a time: what the condition leaves out is not compared.
PERIOD = re.compile(r"\d{4}(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d)?)?)?)?", flags=re.A)
YEAR_START = "2000-01-01 00:00:00"


def matches(value: Value, listed: Value) -> Bools:
    """Where `value` is among the constants. A date matches its year-first spelling as well as its own."""
    found = value.among(listed)
    if value.has_dates:
        periods = [
            _period(value, listed, text) for text in listed.as_text[~listed.missing] if _is_new(value, text)
        ]
        for precision in set(map(len, periods)):
            found = found | value.as_dates(precision).among(Value.joined([Value.of(p) for p in periods]))
    return found


def ordered(left: Value, right: Value, test: Test) -> Bools:
    """The result of <, <=, > or >=."""
    if not left.column and right.column:
        return ordered(right, left, lambda first, second: test(second, first))
    if left.has_dates or right.has_dates:
        return test(*_as_dates(left, right))
    result = test(*left.alike(right))
    if left.column and {left.kind, right.kind} in ({"text"}, {"text", "number"}):
        _check_letter_order(left, right, result, test)
    return result


def _is_new(column: Value, text: str) -> bool:
    """Whether the text can only be meant as a date, and not as a cell's own spelling."""
    return PERIOD.fullmatch(text) is not None or (is_date(text) and text not in column.spellings.texts)


def _period(column: Value, constant: Value, text: str) -> str:
    if constant.kind == "text" and PERIOD.fullmatch(text):
        period = text.replace("T", " ")
        with suppress(ValueError):
            datetime.fromisoformat(period + YEAR_START[len(period) :])
            return period
    raise InputError(
        f'column {column.column} holds dates; compare it with one in quotes, year first, as in "2024-01-31"'
    )


def _as_dates(left: Value, right: Value) -> tuple[Any, Any]:
    for column in (side for side in (left, right) if side.shape == "rows"):
        if strays := [text for text in column.as_text[~column.absent] if text not in column.dates]:
            raise InputError(
                f"column {column.column} is compared as dates, but holds {strays[0]!r}; "
                "make every cell a date, blank or NA"
            )
    if right.shape == "rows":
        return left.as_dates().data, right.as_dates().data
    period = YEAR_START if right.missing[0] else _period(left, right, right.as_text[0])
    return left.as_dates(len(period)).data, period


def _check_letter_order(column: Value, other: Value, as_text: Bools, test: Test) -> None:
    """As text, 10 comes before 9. That must not pass unseen."""
    filled = ~(column.absent | other.absent)
    if not filled.any():
        return
    if other.shape == "constant" and other.kind == "text" and is_date(other.data[0]):
        raise InputError(
            f"column {column.column} is compared with a date, but holds {column.as_text[filled][0]!r}; "
            "write its dates year first, as in 2024-01-31"
        )
    # A text in quotes is no column, but may spell a number all the same.
    sides = column, replace(other, column=other.column or column.column)
    first, second = (side.spelled_numbers if side.kind == "text" else side.as_numbers() for side in sides)
    if first is not None and second is not None:
        if (filled & (test(first, second) != as_text)).any():
            raise InputError(_why_text(column if column.kind == "text" else other))
    elif column.kind == other.kind:
        one, two = np.broadcast_arrays(column.data, other.data)
        for a, b in dict.fromkeys(zip(one[filled], two[filled], strict=True)):
            if test(natural(a), natural(b)) != test(a, b):
                raise InputError(
                    f"column {column.column} is text, and letter by letter {min(a, b)!r} comes before "
                    f"{max(a, b)!r}; list the values with %in%"
                )


def _why_text(text: Value) -> str:
    if not text.column or (numbers := text.spelled_numbers) is None:
        return (
            f"in quotes, {text.data[0]!r} would be compared letter by letter; write the number without them"
        )
    stray = text.data[np.isnan(numbers) & (text.data != "")]
    cause = f"because of its value {stray[0]!r}" if len(stray) else f"such as {text.data[0]!r}"
    return (
        f"column {text.column} is text, {cause}, so it would be compared letter by letter; "
        "make every cell a plain number, blank or NA, or list the values with %in%"
    )
