"""Result tables as CSV, and back with their types."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shadowcat.io.atomic import atomic

ROWS_AT_ONCE = 20_000
# What a spreadsheet would run. Leading apostrophes count too, so that taking one off always restores a cell.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Before 3.1, pandas misreads the last digit of some numbers unless it is asked not to.
EXACT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
DTYPES = {"integer": "Int64", "number": "float64", "boolean": "boolean", "text": "str"}


def _guarded(cell: Any) -> Any:
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the cell."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _field(cell: Any) -> str:
    text = str(_guarded(cell))
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text


def _cells(column: pd.Series) -> list[str]:
    """Each distinct value is formatted once, which makes this several times as fast as `to_csv`."""
    if column.dtype == object:  # where 1, 1.0 and True would count as one value
        column = column.map(lambda cell: cell if isinstance(cell, str) else str(cell), na_action="ignore")
    codes, values = pd.factorize(column)
    texts = map(str if column.dtype.kind in "fiub" else _field, values.tolist())
    return np.array([*texts, ""], dtype=object)[codes].tolist()


def header(columns: Any) -> bytes:
    return (",".join(map(_field, columns)) + "\n").encode()


def rows(table: pd.DataFrame) -> Iterator[bytes]:
    """The rows, in pieces. Numbers keep every digit, and a missing value is blank."""
    for first in range(0, len(table), ROWS_AT_ONCE):
        columns = [_cells(column) for _, column in table.iloc[first : first + ROWS_AT_ONCE].items()]
        lines = (
            map(",".join, zip(*columns, strict=True)) if len(columns) > 1 else (c or '""' for c in columns[0])
        )
        yield ("\n".join(lines) + "\n").encode()


def column_kinds(table: pd.DataFrame) -> dict[str, str]:
    kinds = {"i": "integer", "u": "integer", "f": "number", "b": "boolean"}
    return {str(name): kinds.get(dtype.kind, "text") for name, dtype in table.dtypes.items()}


class Written(NamedTuple):
    """A table as its file holds it."""

    kinds: dict[str, str]  # by column
    rows: int
    content: Iterable[bytes]  # in pieces


def written(table: pd.DataFrame) -> Written:
    content = chain([header(table.columns)], rows(table))
    return Written(column_kinds(table), len(table), content)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Save `table` at `path`. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Example: `sc.io.write_csv(result.examinees, "examinees.csv")`
    """
    with atomic(path) as file:
        file.writelines(written(table).content)


def holds_table(path: Path, table: pd.DataFrame) -> bool:
    """Whether the file is just what `write_csv` would write."""
    return path.is_file() and path.read_bytes() == b"".join(written(table).content)


def parse(source: Any, kinds: Mapping[str, str], rows: int | None = None) -> pd.DataFrame:
    """A table that this module wrote. Text stays text: only a blank is missing."""
    table = pd.read_csv(
        source,
        dtype={_guarded(name): DTYPES[kind] for name, kind in kinds.items() if kind in ("number", "text")},
        index_col=False,
        nrows=rows,
        keep_default_na=False,
        na_values=[""],
        **EXACT,
    ).rename(columns=unguarded)
    if absent := [name for name in kinds if name not in table]:
        raise ValueError(f"it has no column {absent[0]}")
    for name, kind in kinds.items():
        column = table[name]
        if kind == "text":
            guarded = {cell: unguarded(cell) for cell in column.dropna().unique() if cell[0] == "'"}
            table[name] = column.map(lambda cell, to=guarded: to.get(cell, cell)) if guarded else column
        elif kind != "number" and column.dtype.kind not in "ib":
            table[name] = column.astype(DTYPES[kind])
    return table
