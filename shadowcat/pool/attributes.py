"""The attribute table of a pool's items or passages."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Ints
from shadowcat.errors import Fault, InputError, refuse, unknown
from shadowcat.pool.dates import holds_dates, iso_dates

# What a spreadsheet shows, and saves, where a formula fails.
FORMULA_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")


def column_name(header: object) -> str:
    """A header as conditions spell it: `Content Area` is CONTENT.AREA, and `2nd` is X2ND."""
    name = re.sub(r"[^\w.]", ".", str(header).strip()).upper()
    return f"X{name}" if name[:1].isdigit() else name


def natural(text: str) -> list[str | tuple[int, str]]:
    """A sort key under which `Part 2` comes before `Part 10`."""
    parts = re.split(r"([0-9]+)", text)
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else part for n, part in enumerate(parts)]


class ColumnSource(NamedTuple):
    """Where a column was read from, for messages."""

    file: str
    header: str
    rows: Ints  # the row of the file that holds each item or passage


class Attributes:
    """A `frame` with one row an item or a passage, whose IDs are in the column `key`."""

    def __init__(self, frame: pd.DataFrame, key: str) -> None:
        self.frame = frame
        self.key = key
        self.kind = "item" if key == "ID" else "passage"
        self.sources: dict[str, ColumnSource] = {}
        self.ids = frame[key].to_numpy(dtype=object)
        self.matches: dict[str, Bools | Ints] = {}  # the rows that meet each condition evaluated so far
        self.doubts: dict[str, list[str]] = {}  # of those conditions, the ones with texts that look misspelt
        self.warned: set[str] = set()
        self._levels: dict[str, dict[Any, Ints]] = {}
        self._codes: dict[str, Ints] = {}
        self._ranks: dict[str, Ints] = {}

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def has(self, name: str) -> bool:
        return column_name(name) in self.frame

    def column(self, name: str) -> pd.Series:
        if not self.has(name):
            longer = [column for column in self.frame if column.startswith(f"{column_name(name)}.")]
            if len(longer) == 1:
                raise InputError(f"unknown column {name!r}; did you mean {longer[0]!r}?")
            raise InputError(unknown("column", name, self.frame.columns))
        column = self.frame[column_name(name)]
        if column.dtype.kind == "O" and (failed := column.isin(FORMULA_ERRORS).to_numpy()).any():
            raise InputError(
                f"column {column.name} holds {column[failed].iloc[0]}, the error of a spreadsheet formula, "
                f"for {self.ids[failed][0]}; correct the cell, or leave it blank"
            )
        return column

    def fault(self, row: int, name: str, cause: str) -> Fault:
        """A fault of one cell, at its place in the file if the table came from one."""
        if (source := self.sources.get(column_name(name))) is None:
            return Fault(cause)
        return Fault(cause, source.file, int(source.rows[row]), source.header)

    def filled(self, name: str) -> pd.Series:
        """A column in which a blank is missing, as it must be wherever values group or order the rows."""
        column = self.column(name)
        if column.dtype.kind != "O":
            return column
        return column.mask(np.array([isinstance(value, str) and not value.strip() for value in column], bool))

    def _grouping(self, name: str) -> pd.Series:
        """Refuses `algebra` beside `Algebra`, which would be a group of its own. IDs may differ so."""
        column = self.filled(name)
        if column.dtype.kind != "O" or column.name in ("ID", "STID"):
            return column
        commonest: dict[str, str] = {}
        for text, _ in Counter(value for value in column.tolist() if isinstance(value, str)).most_common():
            if (usual := commonest.setdefault(text.casefold(), text)) != text:
                row = int(column.isin([text]).argmax())
                cause = f"{column.name} is {text!r} for {self.kind} {self.ids[row]}, but {usual!r} elsewhere"
                remedy = "write them alike, or make them differ in more than letter case"
                raise InputError(self.fault(row, name, f"{cause}; {remedy}"))
        return column

    def levels(self, name: str) -> dict[Any, Ints]:
        """The rows that hold each value of a column, blanks and missing values aside."""
        if name not in self._levels:
            column = self._grouping(name)
            self._levels[name] = column.groupby(column, observed=True).indices
        return self._levels[name]

    def codes(self, name: str) -> Ints:
        """Each row's value, numbered from 0 in order of appearance; -1 where it has none."""
        if name not in self._codes:
            self._codes[name] = pd.factorize(self._grouping(name))[0]
        return self._codes[name]

    def ranks(self, name: str) -> Ints:
        """Each row's place among the column's values in ascending order; -1 where it has none.

        Dates are in order of time, and `Part 2` comes before `Part 10`.
        """
        if name not in self._ranks:
            column = self._grouping(name)
            codes, values = pd.factorize(column, sort=True)
            if not isinstance(column.dtype, pd.CategoricalDtype) and values.inferred_type == "string":
                codes = np.append(_text_ranks(list(values), str(column.name)), -1)[codes]
            self._ranks[name] = codes
        return self._ranks[name]

    def stated_ranks(self, name: str, order: list[str]) -> Ints:
        """Each row's place in this order of the column's values; -1 where it has none."""
        refuse(f"{value!r} is listed twice" for n, value in enumerate(order) if value in order[:n])
        place, ranks = {value: n for n, value in enumerate(order)}, np.full(len(self), -1)
        for value, rows in self.levels(name).items():
            text = f"{value:.15g}" if isinstance(value, float) else str(value)
            text = text.upper() if isinstance(value, bool | np.bool_) else text
            if text not in place:
                raise InputError(f"the order leaves out {text!r}, the value of {self.ids[rows[0]]}")
            ranks[rows] = place[text]
        return ranks

    def index(self, ids: Iterable[object]) -> Ints:
        names = [str(name) for name in ids]
        missing = [name for name in names if name not in self.row_of]
        # Suggestions are slow on a large pool, so only the first few get one.
        refuse(unknown(self.kind, name, self.ids if n < 5 else ()) for n, name in enumerate(missing))
        return np.array([self.row_of[name] for name in names], dtype=int)


class Passages(Attributes):
    """The passage table. A column that it lacks is taken from `items`, where each passage's items agree."""

    NOT_INHERITED = ("ID", "INDEX", "LB", "UB")

    def __init__(self, frame: pd.DataFrame, items: Attributes) -> None:
        super().__init__(frame, "STID")
        self._items = items

    def _inherits(self, name: str) -> bool:
        return not super().has(name) and self._items.has(name) and column_name(name) not in self.NOT_INHERITED

    def has(self, name: str) -> bool:
        return super().has(name) or self._inherits(name)

    def column(self, name: str) -> pd.Series:
        if not self._inherits(name):
            return super().column(name)
        values = self._stated(name).groupby(self._items.frame["STID"])
        if len(mixed := values.nunique().loc[lambda count: count > 1]):
            raise InputError(
                f"{column_name(name)} is a column of the items, and those of passage {mixed.index[0]} "
                "differ in it, so it does not describe passages"
            )
        return values.first().reindex(self.ids).reset_index(drop=True)

    def _stated(self, name: str) -> pd.Series:
        return self._items.filled(name).dropna()

    def fault(self, row: int, name: str, cause: str) -> Fault:
        if not self._inherits(name):
            return super().fault(row, name, cause)
        passage = self._items.frame["STID"][self._stated(name).index]
        return self._items.fault(int((passage == self.ids[row]).idxmax()), name, cause)


def _text_ranks(texts: list[str], column: str) -> Ints:
    dates = iso_dates(texts, column) if holds_dates(texts) else {}
    numbers = [text for text in texts if re.fullmatch(r"[+-]?\d*[.,]?\d+", text)]
    kind, fitting = ("dates", set(dates)) if dates else ("numbers", set(numbers))
    # Whole numbers among words, as in grades K, 1 and 2, do not show where the words belong either.
    if len(texts) > len(fitting) >= len(texts) / 2:
        stray = next(text for text in texts if text not in fitting)
        raise InputError(f"column {column} holds {kind}, among which {stray!r} has no place in the order")
    keys = [dates.get(text, text) for text in texts]
    place = {key: n for n, key in enumerate(sorted(dict.fromkeys(keys), key=natural))}
    return np.array([place[key] for key in keys], dtype=int)
