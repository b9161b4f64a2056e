"""The one reader of tables: CSV files, Excel workbooks and DataFrames."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import Fault, InputError, refuse, unknown
from shadowcat.io.limits import MAX_ROWS
from shadowcat.io.tables.cells import Cells, Texts, from_frame
from shadowcat.io.tables.excel import OTHER_SPREADSHEETS, WORKBOOK, workbook_cells
from shadowcat.io.tables.numerals import MISSING, Ambiguous, Numerals
from shadowcat.io.tables.text import SAMPLE_ROWS, csv_cells, read_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Row = int | np.integer
Column = str | int  # a name in any spelling that `key` equates, or a place from 0

NOTES = ("note", "notes", "comment", "comments", "remark", "remarks", "description")  # for people only
SUMMARIES = ("total", "totals", "grandtotal", "mean", "average")
CODE_LIST = re.compile(r"\d+,\d\d?")  # 1,2 may list two codes
STARTS_AS_NUMBER = re.compile(r"[-+.]?\d")
LOGICAL = {text: text[0] in "Tt" for text in ("TRUE", "True", "true", "T", "FALSE", "False", "false", "F")}


def key(name: str) -> str:
    """`Item ID`, `item_id` and `ITEM.ID` are one name."""
    return re.sub(r"[\s_.\-]", "", name.lower())


@dataclass(eq=False)
class Table:
    """Trimmed text under a header. Faults are gathered by `fault`, and raised together by `refuse`.

    A `row` argument counts the data rows from 0; messages give the row's number in the file.
    """

    name: str
    header: list[str]
    cells: Cells
    header_row: int = 0
    problems: list[Fault] = field(default_factory=list)
    _faulty: dict[Row, set[int | None]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def rows(self) -> Ints:
        return self.cells.rows

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.header):
            if key(name) or not (name or place):  # only the row names go without a header
                places.setdefault(key(name), []).append(place)
        return places

    def find(self, *names: str) -> int | None:
        """The place of the column with the first of these names that is present."""
        places = next((self._places[key(name)] for name in names if key(name) in self._places), [None])
        if len(places) > 1:
            raise self.error(f"the column appears {len(places)} times", column=places[1])
        return places[0]

    def _place(self, column: Column | None) -> int | None:
        return self.find(column) if isinstance(column, str) else column

    def text(self, column: Column) -> Texts:
        """All blank for a column that is absent."""
        place = self._place(column)
        return self.cells.texts[np.zeros(len(self), int) if place is None else self.cells.codes[:, place]]

    def missing(self, column: Column) -> Bools:
        """Where the cell is blank or NA."""
        return pd.Index(self.text(column), dtype=object).isin(MISSING)

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.cells.texts, self.cells.separator)

    def numbers(
        self, column: Column, *, required: bool = False, where: Bools | None = None, percent: bool = False
    ) -> Floats:
        """NaN for blank and NA. Any other text is a fault, and so is a gap if `required`.

        Only the rows in `where` are read. With `percent`, 15% is 0.15.
        """
        wanted = np.ones(len(self), dtype=bool) if where is None else where
        places, texts = pd.factorize(np.where(wanted, self.text(column), ""))
        values, causes = np.full(len(texts), np.nan), {}
        for n, text in enumerate(texts):
            try:
                if percent and (number := text.removesuffix("%").rstrip()) not in (text, *MISSING):
                    values[n] = round(self.numerals.read(number) / 100, 15)
                else:
                    values[n] = self.numerals.read(text)
            except ValueError as error:
                causes[n] = str(error)
            if required and not np.isfinite(values[n]):
                causes.setdefault(n, "the value is missing" if text in MISSING else f"{text} is not finite")
        for row in np.flatnonzero(np.isin(places, list(causes)) & wanted):
            self.fault(row, column, causes[places[row]])
        return values[places]

    def typed(self, column: Column) -> pd.Series:
        """Logical or numeric if every filled cell is, else text. In text, NA is missing and a blank is ""."""
        places, texts = pd.factorize(self.text(column))
        filled = set(texts).difference(MISSING)
        if filled <= set(LOGICAL) and not filled <= {"T", "F"}:
            return pd.Series(pd.array([LOGICAL.get(text) for text in texts], dtype="boolean")[places])
        if all(map(self._fits_number_column, filled)):
            if causes := self.numerals.doubts(filled):
                for row in np.flatnonzero(np.isin(texts, list(causes))[places]):
                    self.fault(row, column, causes[texts[places[row]]])
            values = self.numbers(column)
            whole = ((np.abs(values) < 2**53) & (values == np.round(values))).all()
            return pd.Series(values.astype(int) if whole else values)
        return pd.Series(np.where(texts == "NA", None, texts)[places], dtype=object)

    def is_number(self, text: str) -> bool:
        try:
            self.numerals.read(text)
        except ValueError as error:
            return isinstance(error, Ambiguous)
        return True

    def _fits_number_column(self, text: str) -> bool:
        return self.is_number(text) and (self.numerals.comma_is_usual or not CODE_LIST.fullmatch(text))

    def labels(self, column: Column, kind: str, *, unique: bool = True) -> Texts:
        """A column of IDs, kept as text. A gap is a fault, and so is a repeat if `unique`."""
        labels = self.text(column)
        index = pd.Index(labels, dtype=object)
        absent = index.isin([*MISSING, "N/A"])
        self.faults(absent, column, f"the {kind} has no ID")
        if unique and len(labels) > 1 and key(labels[-1]) in SUMMARIES:
            cause = f"this looks like a summary row; delete it, or rename the {kind}"
            self.fault(len(labels) - 1, column, cause)
        if unique and not index.is_unique:
            first = dict(zip(labels[::-1], self.rows[::-1], strict=True))
            for row in np.flatnonzero(index.duplicated() & ~absent):
                self.fault(row, column, f"{kind} {labels[row]} is already in row {first[labels[row]]}")
        return labels

    def written(self, place: int) -> str:
        """A column's header as the file has it."""
        return self.header[place]

    def fault_at(self, row: Row | None, column: Column | None, cause: str) -> Fault:
        """A fault of a cell, of a row, or of the whole table. A column without a row is its header cell."""
        place = self._place(column)
        number = self.rows[row] if row is not None else self.header_row if column is not None else 0
        label = column if place is None else self.written(place) or int(place) + 1
        return Fault(cause, self.name, int(number) or None, label)

    def error(self, cause: str, row: Row | None = None, column: Column | None = None) -> InputError:
        """For a fault after which reading cannot go on."""
        return InputError(self.fault_at(row, column, cause))

    def fault(self, row: Row | None, column: Column | None, cause: str) -> None:
        """Note a fault for `refuse`. A cell's first fault stands for any that follow from it."""
        if row is not None:
            place, faulty = self._place(column), self._faulty.setdefault(row, set())
            if place is not None and place in faulty:
                return
            faulty.add(place)
        self.problems.append(self.fault_at(row, column, cause))

    def withdraw(self, rows: Ints, is_excused: Callable[[Fault], bool]) -> None:
        """Take back some of the faults that were noted in these rows."""
        numbers = set(self.rows[rows].tolist())
        self.problems[:] = [f for f in self.problems if not (f.row in numbers and is_excused(f))]
        for row in rows:
            self._faulty.pop(row, None)

    def has_fault(self, row: Row) -> bool:
        return row in self._faulty

    def faults(self, rows: Bools, column: Column | None, cause: str) -> None:
        for row in np.flatnonzero(rows):
            self.fault(row, column, cause)

    def expect(self, required: Iterable[str], optional: Iterable[str] | None = None) -> None:
        """Refuse missing columns and, where the `optional` ones are listed, unknown ones."""
        required = list(required)
        known = {key(name): name for name in [*required, *(optional or ())]}
        for place, name in enumerate(self.header):
            if optional is not None and name and key(name) not in (*known, *NOTES):
                self.fault(None, place, unknown("column", name, known.values()))
        if absent := [name for name in required if self.find(name) is None]:
            self.fault(None, None, self.lacks(" or ".join(absent)))
            self.refuse()

    def lacks(self, names: str) -> str:
        """Say that a column is absent, and which ones are there."""
        found = ", ".join(self.written(place)[:30] for place in range(len(self.header))[:12])
        return f"no column is headed {names}; the header has {found}"

    def expect_rows(self, things: str) -> None:
        if not len(self):
            raise self.error(f"the table has no {things} below its header")

    def sorted_faults(self) -> list[Fault]:
        """Every fault so far, once: those of the table and its header, then the others by row."""
        return sorted(dict.fromkeys(self.problems), key=lambda fault: fault.row or self.header_row)

    def refuse(self) -> None:
        """Raise every fault so far."""
        refuse(self.sorted_faults())


def read_table(
    source: Source, what: str = "table", columns: Sequence[str] = (), *, max_rows: int = MAX_ROWS
) -> Table:
    """The text in `source`: a CSV file, a workbook (`book.xlsx` or `book.xlsx#Sheet`) or a DataFrame.

    `what` picks the sheet of that name from several. `columns` are names that the header may hold: they tell
    it from any title above it. A table of more than `max_rows` rows is refused.

    Example: `read_table("scores.csv", columns=["score"]).numbers("score")`.
    """
    cells, name = read_cells(source, what, columns, max_rows=max_rows)
    return headed(cells, name, 0 if isinstance(source, pd.DataFrame) else header_place(cells, columns))


def read_cells(
    source: Source,
    what: str,
    columns: Iterable[str] = (),
    *,
    max_rows: int = MAX_ROWS,
    text: str | None = None,
) -> tuple[Cells, str]:
    """Every row that is not empty, and the table's name for messages. `text`: the file, if already read."""
    known = set(map(key, columns))

    def is_known(cell: str) -> bool:
        return key(cell) in known

    if isinstance(source, pd.DataFrame):
        name = f"the {what} DataFrame"
        cells = from_frame(source, name)
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"the {what} must be a path or a DataFrame, not {type(source).__name__}")
    elif book := WORKBOOK.fullmatch(name := os.fspath(source)):
        cells, name = workbook_cells(Path(book[1]), book[2], what, is_known, max_rows)
    elif name.lower().endswith(OTHER_SPREADSHEETS):
        raise InputError(Fault("this kind of spreadsheet cannot be read; save it as .xlsx or as CSV", name))
    else:
        text = read_text(Path(name)) if text is None else text
        cells = csv_cells(text, name, is_known, max_rows)
    if not cells.codes.size:
        raise InputError(Fault("the table is empty", name))
    return cells, name


def is_text_file(source: object) -> bool:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return name is not None and not (WORKBOOK.fullmatch(name) or name.lower().endswith(OTHER_SPREADSHEETS))


def header_place(cells: Cells, columns: Iterable[str]) -> int:
    """The first row with the most known names; failing that, the first with more than one cell."""
    known, top = set(map(key, columns)), cells.codes[:SAMPLE_ROWS]
    filled, ranks = np.count_nonzero(top, axis=1), []
    for n, row in enumerate(top):
        texts = cells.texts[np.unique(row[row > 0])]
        names = len(known.intersection(map(key, texts)))
        # Among numbers and below a full row, one known name is only an item that happens to be called b.
        if names == 1 and any(map(STARTS_AS_NUMBER.match, texts)) and filled[:n].max(initial=0) >= filled[n]:
            names = 0
        ranks.append((names, filled[n] > 1))
    return ranks.index(max(ranks))


def headed(cells: Cells, name: str, place: int) -> Table:
    """The rows below row `place`, which is their header. Empty columns without a name are left out."""
    body = cells.take(slice(place + 1, None))
    named = cells.codes[place] > 0
    kept = np.flatnonzero(named | body.codes.any(axis=0))
    header = cells.texts[cells.codes[place, kept]].tolist()
    widths = np.searchsorted(kept, body.widths)
    codes = body.codes if len(kept) == len(named) else body.codes[:, kept]
    table = Table(name, header, replace(body, codes=codes, widths=widths), cells.rows[place])
    # R and pandas leave the first column, their row names, without a header.
    if len(loose := np.flatnonzero(~named[kept[1:]]) + 1):
        hint = f"; put quotes round a cell that holds {body.separator!r}" if body.separator else ""
        for row in np.flatnonzero(codes[:, loose].any(axis=1)):
            column = int(loose[np.argmax(codes[row, loose] > 0)])
            table.fault(row, column, f"the cell has no header, or the row has too many cells{hint}")
        table.refuse()
    return table
