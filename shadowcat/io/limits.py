"""The most that the readers take. Each is well above real use; past it, a file is refused at once."""

from shadowcat.errors import Fault, InputError

MAX_ITEMS = 200_000
MAX_STEPS = 100  # score steps of one item
MAX_ATTRIBUTES = 2_000
MAX_RULES = 20_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = MAX_ITEMS + 1  # a response file has a column for each item
MAX_CELLS = 50_000_000
MAX_SCORES = 500_000_000  # examinees times the pool's items, given or not
MAX_TEXT_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
MAX_WORKBOOK_CELLS = 5_000_000
MAX_SHEET_COLUMNS = 16_384  # Excel's own
MAX_WORKBOOK_MARKUP = 1_000_000  # XML elements held at once: those of one row, or all those outside rows
MAX_STUDY_BYTES = 1_000_000
MAX_STUDY_NESTING = 20


def within(limit: int, count: int, things: str, file: str, row: int | None = None) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(Fault(f"more than the limit of {limit:,} {things}", file, row))
