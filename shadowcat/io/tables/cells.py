"""A grid of text cells, from rows of text or from a DataFrame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shadowcat.arrays import Bools, Ints
from shadowcat.io.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, within

Texts = NDArray[Any]  # of str


@dataclass(frozen=True, eq=False)
class Cells:
    """Each distinct text is kept, trimmed and read as a number only once, which makes large tables quick."""

    texts: Texts  # the first is ""
    codes: Ints  # (rows, columns): places in `texts`
    rows: Ints  # each row's number in the file
    widths: Ints  # the cells written in each row, blank ones included
    separator: str = ""
    blank_rows: tuple[int, ...] = ()  # the numbers of the rows left out that had cells, unlike an empty line

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, row: int) -> list[str]:
        return self.texts[self.codes[row]].tolist()

    def take(self, rows: slice | Bools) -> "Cells":
        return replace(self, codes=self.codes[rows], rows=self.rows[rows], widths=self.widths[rows])


def from_rows(
    rows: Iterable[Sequence[str]], name: str, separator: str = "", max_rows: int = MAX_ROWS
) -> Cells:
    """Leaves out the rows that are empty."""
    code_of = _coder()
    widths: list[int] = []

    def measured() -> Iterator[Sequence[str]]:
        widest = 0
        for number, row in enumerate(rows, start=1):
            widths.append(len(row))
            if len(row) > widest or not number % 1000:
                widest = max(widest, len(row))
                within(MAX_COLUMNS, widest, "columns", name)
                within(MAX_CELLS, number * widest, "cells", name)
                within(max_rows, number, "rows", name)
            yield row

    flat = np.fromiter(map(code_of.__getitem__, chain.from_iterable(measured())), np.int32)
    texts, recode = _trimmed(code_of)
    written = np.array(widths, dtype=int)
    codes = np.zeros((len(written), written.max(initial=0)), dtype=np.int32)
    codes[np.arange(codes.shape[1]) < written[:, None]] = recode[flat]
    numbers, filled = np.arange(1, len(written) + 1), np.count_nonzero(codes, axis=1) > 0
    blank_rows = tuple(numbers[~filled & (written > 1)].tolist())
    return Cells(texts, codes, numbers, written, separator, blank_rows).take(filled)


def from_frame(frame: pd.DataFrame, name: str) -> Cells:
    """The header is row 0. An index that is named, or is not row numbers, becomes the first column."""
    columns = [(text_of(label), frame.iloc[:, n]) for n, label in enumerate(frame.columns)]
    index = frame.index
    if index.name not in frame.columns and (index.name or not pd.api.types.is_integer_dtype(index)):
        columns.insert(0, (text_of(index.name), pd.Series(index.to_flat_index())))
    within(MAX_CELLS, len(frame) * len(columns), "cells", name)
    code_of = _coder()
    codes = np.empty((len(frame) + 1, len(columns)), dtype=np.int32)
    for n, (label, column) in enumerate(columns):
        if column.dtype == object:  # it may hold lists, or both 1 and True
            column = column.map(text_of, na_action="ignore")
        places, values = pd.factorize(column)
        codes[0, n] = code_of[label]
        codes[1:, n] = np.array([code_of[text_of(value)] for value in [*values.tolist(), "NA"]])[places]
    texts, recode = _trimmed(code_of)
    return Cells(texts, recode[codes], np.arange(len(codes)), np.full(len(codes), len(columns)))


def text_of(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def _coder() -> dict[str, int]:
    return defaultdict(count(1).__next__, {"": 0})


def _trimmed(texts: Iterable[str]) -> tuple[Texts, Ints]:
    code_of = _coder()
    recode = np.array([code_of[normalize("NFC", text.strip())] for text in texts], dtype=np.int32)
    return np.array(list(code_of), dtype=object), recode
