"""The cells of one sheet of an Excel workbook."""

import datetime
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

from shadowcat.errors import Fault, InputError, unknown
from shadowcat.io.limits import MAX_ROWS, MAX_SHEET_COLUMNS, MAX_WORKBOOK_CELLS, within
from shadowcat.io.tables.cells import Cells, from_rows, text_of
from shadowcat.io.tables.text import SAMPLE_ROWS
from shadowcat.io.tables.workbook_limits import AS_CSV, Sheet, Survey

WORKBOOK = re.compile(r"(.*?\.xls[xm])(?:#(.*))?", flags=re.I | re.S)
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def workbook_cells(
    path: Path, sheet: str | None, what: str, is_known: Callable[[str], bool], max_rows: int
) -> tuple[Cells, str]:
    """The cells, and their name for messages.

    Without `sheet`, the one called `what`, or the only one in use, or the only one with a known header.
    """
    import openpyxl

    try:
        survey = Survey(path)
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            page = _choose(book, path, sheet, what, is_known)
            name = f"{path}#{page.title}" if len(book.worksheets) > 1 else str(path)
            found = survey.sheets[page._worksheet_path]
            within(max_rows, found.rows, "rows", name)
            _check_formulas(found, survey.calculation, name)
            text = _with_percent if what == "constraints" else _text
            rows = [[text(cell) for cell in row] for row in _rows(page, name, max_rows)]
        covered = _fill_merged(rows, found.merged, name)
    except InputError:
        raise
    except OSError as error:
        raise InputError(Fault(str(error.strerror or error), str(path))) from None
    except Exception as error:  # openpyxl lets the errors of zipfile, zlib and the XML parser through
        cause = f"not an .xlsx workbook, or damaged, or password-protected ({error})"
        raise InputError(Fault(cause, str(path))) from None
    width = max(map(len, rows), default=0)

    def padded(number: int, row: list[str]) -> list[str]:
        """An empty row has blank cells, unless it only continues the merged cells above it."""
        if any(row):
            return row + [""] * (width - len(row))
        return [] if number in covered else [""] * min(width, 2)

    return from_rows(starmap(padded, enumerate(rows)), name, "", max_rows), name


def sheet_names(path: Path) -> list[str]:
    """Those that a spreadsheet program shows. A damaged workbook has none; reading its cells says why."""
    import openpyxl

    try:
        Survey(path)
        with warnings.catch_warnings(action="ignore"), closing(openpyxl.load_workbook(path, True)) as book:
            return [page.title for page in book.worksheets if page.sheet_state == "visible"]
    except Exception:  # as above
        return []


def _choose(book: Any, path: Path, sheet: str | None, what: str, is_known: Callable[[str], bool]) -> Any:
    pages = {page.title.strip().lower(): page for page in book.worksheets}
    if (wanted := (sheet or what).strip().lower()) in pages:
        return pages[wanted]
    if sheet:
        raise InputError(Fault(unknown("sheet", sheet, book.sheetnames), str(path)))
    shown = [page for page in book.worksheets if page.sheet_state == "visible"]
    used = [p for p in shown if any(c.value is not None for row in _rows(p, str(path)) for c in row)]
    if len(used) <= 1:
        return (used or book.worksheets)[0]

    def has_known_header(page: Any) -> bool:
        top = chain.from_iterable(islice(_rows(page, str(path)), SAMPLE_ROWS))
        return any(is_known(_text(cell)) for cell in top if cell.value)

    if len(fitting := list(filter(has_known_header, used))) == 1:
        return fitting[0]
    cause = f"the workbook has several sheets ({', '.join(page.title for page in used)})"
    raise InputError(
        Fault(f"{cause}: name one, as in '{path}#{used[0].title}', or call it '{what}'", str(path))
    )


def _rows(page: Any, name: str, max_rows: int = MAX_ROWS) -> Iterator[Any]:
    page.reset_dimensions()  # some programs state a wrong size
    cells = 0
    for number, row in enumerate(page.iter_rows(), start=1):
        cells += len(row)
        within(MAX_WORKBOOK_CELLS, cells, f"cells in a sheet{AS_CSV}", name)
        within(max_rows if row else MAX_ROWS, number, "rows", name)
        yield row


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # an ID shown as 007
        return str(value).zfill(len(cell.number_format))
    return text_of(value)


def _with_percent(cell: Any) -> str:
    """A bound typed as 15% is stored as 0.15, which would be a count."""
    if type(cell.value) in (int, float) and cell.number_format.endswith("%"):
        return f"{100 * cell.value:.13g}%"
    return _text(cell)


def _check_formulas(sheet: Sheet, calculation: dict[str, str], name: str) -> None:
    """A script cannot calculate: it saves no result, or a 0, and asks for recalculation."""
    yes, no = ("1", "true"), ("0", "false")
    is_manual = calculation.get("calcMode") == "manual" and calculation.get("calcOnSave") in no
    if place := sheet.formula_without_result:
        cause = "the formula has no saved result"
    elif (place := sheet.formula_with_zero) and calculation.get("fullCalcOnLoad") in yes:
        cause = "the workbook asks for recalculation, so the formula's saved result may be a placeholder"
    elif (place := sheet.formula) and (is_manual or calculation.get("calcCompleted") in no):
        cause = "the workbook was saved without recalculation, so the formula's result may be out of date"
    else:
        return
    remedy = "open the workbook in a spreadsheet program, recalculate it and save it"
    raise InputError(Fault(f"{cause}; {remedy}", name, place.row, place.column))


def _fill_merged(rows: list[list[str]], ranges: list[str], name: str) -> set[int]:
    """Gives a merged block's value to each of its cells, and returns the rows that blocks reach down into.

    Merging that is only layout adds nothing: an empty row or column stays empty, and a title stays one cell.
    """
    from openpyxl.utils import range_boundaries

    if not ranges:
        return set()
    used = {column for row in rows for column, text in enumerate(row) if text}
    covered: set[int] = set()
    filled = 0
    for left, top, right, bottom in map(range_boundaries, ranges):
        left, top, right = (left or 1) - 1, (top or 1) - 1, right or MAX_SHEET_COLUMNS
        span = rows[top:bottom]
        filled += len(span) * (right - left)
        within(MAX_WORKBOOK_CELLS, filled, f"merged cells in a sheet{AS_CSV}", name)
        covered.update(range(top + 1, top + len(span)))
        if not span or left >= len(span[0]):
            continue
        value, columns = span[0][left], [column for column in range(left, right) if column in used]
        for row in span:
            if columns and (any(islice(row, left)) or any(islice(row, right, None))):
                filled += max(columns[-1] + 1 - len(row), 0)
                within(MAX_WORKBOOK_CELLS, filled, f"merged cells in a sheet{AS_CSV}", name)
                row += [""] * (columns[-1] + 1 - len(row))
                for column in columns:
                    row[column] = value
    return covered
