"""Tables as an Excel workbook."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from shadowcat.io.atomic import atomic

# What XML cannot hold, and what Excel would take for its own escape of that.
UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
WIDEST = 60


def write_workbook(tables: Mapping[str, pd.DataFrame], path: str | Path) -> None:
    """Write each of `tables` as a sheet of that name, in the workbook at `path`.

    Text stays text, even where it looks like a number or a formula.

    Example: `write_workbook(result.tables(), "run.xlsx")`.
    """
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def cell(sheet: Any, value: Any, bold: bool = False) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) or not math.isfinite(value) else value
        text = WriteOnlyCell(sheet, UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type, text.number_format = "s", "@"
        if bold:
            text.font = Font(bold=True)
        return text

    book = Workbook(write_only=True)
    for name, table in tables.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for n, (header, column) in enumerate(table.items(), start=1):
            longest = max(len(text) for text in [str(header), *column.head(200)] if isinstance(text, str))
            sheet.column_dimensions[get_column_letter(n)].width = min(max(longest + 2, 10), WIDEST)
        sheet.append([cell(sheet, str(header), bold=True) for header in table.columns])
        for row in table.itertuples(index=False):
            sheet.append([cell(sheet, value) for value in row])
    with atomic(path) as file:
        book.save(file)
