"""Tables as an Excel workbook."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.io.atomic import atomic

WIDEST = 60
SHEET_ROWS = 1_048_575  # the most that Excel holds under a header


def write_workbook(tables: Mapping[str, pd.DataFrame], path: str | Path) -> None:
    """Write each of `tables` as a sheet of that name, in the workbook at `path`.

    Text stays text, even where it looks like a number or a formula. A table that is too long for a sheet
    goes on in further ones, such as `rules 2`.

    Example: `write_workbook(result.tables(), "run.xlsx")`.
    """
    from xlsxwriter import Workbook

    with atomic(path) as file, Workbook(file, {"in_memory": True}) as book:
        for name, table in tables.items():
            for part, first in enumerate(range(0, len(table) or 1, SHEET_ROWS), start=1):
                _add_sheet(book, name if part == 1 else f"{name} {part}", table[first : first + SHEET_ROWS])


def _add_sheet(book: Any, name: str, table: pd.DataFrame) -> None:
    sheet = book.add_worksheet(name)
    text, bold = book.add_format({"num_format": "@"}), book.add_format({"num_format": "@", "bold": True})
    sheet.freeze_panes(1, 0)
    for place, (header, column) in enumerate(table.items()):
        longest = max(len(cell) for cell in [str(header), *column.head(200)] if isinstance(cell, str))
        sheet.set_column(place, place, min(max(longest + 2, 10), WIDEST))
        sheet.write_string(0, place, str(header), bold)
        filled = np.flatnonzero(column.notna())
        for row, cell in zip((filled + 1).tolist(), column.iloc[filled].tolist(), strict=True):
            if isinstance(cell, str):
                sheet.write_string(row, place, cell, text)
            elif isinstance(cell, bool | np.bool_):
                sheet.write_boolean(row, place, cell)
            elif math.isfinite(cell):
                sheet.write_number(row, place, cell)
