"""Text files, and the cells of a CSV file whichever separator it has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shadowcat.errors import Fault, InputError
from shadowcat.io.limits import MAX_ROWS, MAX_TEXT_BYTES, within
from shadowcat.io.tables.cells import Cells, from_rows
from shadowcat.io.tables.typed_csv import unguarded

# Of two separators that fit equally well, the earlier wins: commas may be decimal marks.
SEPARATORS = "\t;,|"
SAMPLE_ROWS = 60
SAMPLE_CHARACTERS = 4_000_000


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        within(limit, path.stat().st_size, "bytes", str(path))
        with path.open("rb") as file:
            data = file.read(limit + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(Fault(str(error.strerror), str(path))) from None
    within(limit, len(data), "bytes", str(path))
    advice = "save it as UTF-8 (in Excel, as 'CSV UTF-8' or as an .xlsx workbook)"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Fault(f"the file's encoding is not UTF-8; {advice}", str(path), line=line)) from None
    if "\0" in text:
        raise InputError(Fault(f"it holds NUL bytes, so it is UTF-16 or no text file; {advice}", str(path)))
    return text


def csv_cells(text: str, name: str, is_known: Callable[[str], bool], max_rows: int = MAX_ROWS) -> Cells:
    """`is_known` recognises the names that the header is expected to hold."""
    if stated := re.match(r'"?sep=([^\w\r\n"])"?(?=[\r\n])', text, flags=re.I):  # Excel's own hint
        separator, text = stated[1], text[stated.end() :]
    else:
        sample = text[:SAMPLE_CHARACTERS]
        separator = max(SEPARATORS, key=lambda candidate: _fit(sample, candidate, is_known))
        if _fit(sample, separator, is_known).known_names <= 0 and _is_spaced(sample, is_known):
            separator = " "
    # R's write.table leaves out the header's first cell, over the row names.
    if separator != "," and _lacks_corner(text[:SAMPLE_CHARACTERS], separator):
        text = f'""{separator}{text}'
    cells = from_rows(_rows(text, separator, name), name, separator, max_rows)
    if "'" not in text:
        return cells
    bare = [unguarded(cell).strip() for cell in cells.texts]
    return replace(cells, texts=np.array(bare, dtype=object))


def _reader(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _top(sample: str, separator: str) -> list[list[str]]:
    try:
        return [row for row in islice(_reader(sample, separator, strict=False), SAMPLE_ROWS) if any(row)]
    except csv.Error:
        return []


def _is_spaced(sample: str, is_known: Callable[[str], bool]) -> bool:
    """A known header on top, and rows that spaces cut to match."""
    header, *body = _top(sample, " ") or [[]]
    return any(map(is_known, header)) and {len(row) for row in body} in ({len(header)}, {len(header) + 1})


def _lacks_corner(sample: str, separator: str) -> bool:
    if not re.match(r'"[^\n]*"\r?\n"', sample):
        return False
    header, *body = _top(sample, separator) or [[]]
    return len(header) > 1 and bool(body) and all(len(row) == len(header) + 1 and row[-1] for row in body)


class _Fit(NamedTuple):
    """How well a separator cuts a file. The fields are compared in this order."""

    known_names: int
    share_alike: float  # of the rows, those that are cut as the header is
    plausible: bool


def _fit(sample: str, separator: str, is_known: Callable[[str], bool]) -> _Fit:
    rows = _top(sample, separator)
    if not rows:
        return _Fit(-1, 0, False)
    names = [sum(map(is_known, set(row))) for row in rows]
    if max(names):
        header, *body = rows[names.index(max(names)) :]
        alike = sum(len(row) <= len(header) for row in body)
        return _Fit(max(names), alike / max(len(body), 1), len(header) > 1)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return _Fit(0, widths.total() / len(rows), len(widths) == 1 or separator == "\t")  # no cell holds a tab


def _rows(text: str, separator: str, name: str) -> Iterator[list[str]]:
    end = rf"(?=[{re.escape(separator)}\r\n]|\Z)"
    # Strict reading would stop at spaces after a closing quote.
    if separator != " " and re.search(rf'" ++{end}', text):
        text = re.sub(rf'("(?:[^"]++|"")*+")(?: ++{end})?', r"\1", text)
    number = 0
    try:
        for row in _reader(text, separator, strict=True):
            number += 1
            yield row
    except csv.Error as error:
        cause = f"a quote is not closed, or a cell is too long ({error}); inside a quoted cell, write a quote"
        raise InputError(Fault(f'{cause} as ""', name, number + 1)) from None
