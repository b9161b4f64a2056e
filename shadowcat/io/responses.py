"""Response files: one row an examinee, or one row a response."""

import re
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import MAX_PROBLEMS_SHOWN, Fault, InputError, unknown
from shadowcat.io.examinees import examinee_labels, with_empty_rows
from shadowcat.io.limits import MAX_SCORES, within
from shadowcat.io.long_responses import ITEM, SCORE, carried_column, is_long, item_places, long_rows
from shadowcat.io.tables.cells import Cells
from shadowcat.io.tables.table import NOTES, Source, Table, headed, header_place, key, read_cells
from shadowcat.io.tables.text import SAMPLE_ROWS
from shadowcat.irt.coding import CHECKED, too_few_zeros
from shadowcat.pool.pool import Pool
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.carried import OWN, doubtful_columns
from shadowcat.simulation.people import EXAMINEE

SHIFT_HINT = "if the answers are coded from 1, set lowest_code (--lowest-code) to 1"
CARRY_HINT = "if the column describes the examinees, name it in carried (--carried)"


def read_responses(
    source: Source | Ints, pool: Pool, *, lowest_code: int | None = None, carried: str | Iterable[str] = ()
) -> pd.DataFrame:
    """Scores, with a row for each examinee and a column for each item of the pool. NA is no response.

    `source` is a file, a DataFrame or an array. Its columns are headed by item IDs, in any order, beside an
    optional examinee column. Without a header, it has exactly one column an item, in the order of `pool`.
    In long format, it has the columns examinee, item_id and score. Any other column that describes the
    examinees, such as their age, follows the items' columns in the result. One that may be a mistyped item,
    by its name and its values, is refused unless `carried` names it.

    `lowest_code` is what the file writes for an item's lowest score: `read_responses("answers.csv", pool,
    lowest_code=1)` reads answers coded 1 to 5 as scores 0 to 4. Without it, scores count from 0, and a file
    with no 0 is refused where the pool's model makes that implausible.

    Example:
        score(pool, read_responses("answers.csv", pool))
    """
    if lowest_code is not None and (isinstance(lowest_code, bool) or not isinstance(lowest_code, Integral)):
        raise InputError(f"lowest_code must be a whole number, not {lowest_code!r}")
    table = _table(source, pool)
    table.expect_rows("examinees")
    if is_long(table, pool):
        index, scores, own = _read_long(table, pool, lowest_code)
    else:
        index, scores, own = _read_wide(table, pool, lowest_code, one_or_more(carried))
    table.refuse()
    if lowest_code is None and not (scores == 0).any() and too_few_zeros(pool.items, scores.T):
        raise table.error(
            "no response is 0, which is implausible for these examinees and items; "
            f"{SHIFT_HINT}, and if they do count from 0, set it to 0"
        )
    columns = {name: pd.arrays.IntegerArray(s, s < 0) for name, s in zip(pool.ids, scores, strict=True)}
    frame = pd.DataFrame(columns | {name: own[name].array for name in own}, index=index, copy=False)
    frame.attrs |= {CHECKED: True, OWN: tuple(own)}
    return frame


class _Read(NamedTuple):
    labels: pd.Index
    scores: Ints  # (items, examinees), with -1 for no response
    carried: pd.DataFrame


def _read_wide(table: Table, pool: Pool, lowest_code: int | None, carried: list[str]) -> _Read:
    if _label_place(table.header, pool) is None:
        table = with_empty_rows(table)  # it shares the list of faults
    scores = _no_scores(table, pool, len(table))
    label, items, own = _columns(table, pool, lowest_code, carried)
    for row in np.flatnonzero(table.cells.widths < len(table.header)):
        table.fault(row, None, f"the row has {table.cells.widths[row]} cells, not {len(table.header)}")
    if label is None:
        _check_gaps(table)
    labels = pd.Index(examinee_labels(table, label), name="examinee")
    codes = _Codes(table, pool, list(items), lowest_code)
    for place, item in items.items():
        scores[item] = codes.scores(place, np.broadcast_to(item, len(table)))
    return _Read(labels, scores, own)


def _read_long(table: Table, pool: Pool, lowest_code: int | None) -> _Read:
    rows = long_rows(table, pool)
    scores = _no_scores(table, pool, len(rows.labels))
    found = _Codes(table, pool, [rows.score_column], lowest_code).scores(rows.score_column, rows.item)
    scores[rows.item, rows.examinee] = np.where(rows.scored, found, -1)
    return _Read(rows.labels, scores, rows.carried)


def _no_scores(table: Table, pool: Pool, examinees: int) -> Ints:
    within(MAX_SCORES, examinees * len(pool), "examinees times items of the pool; split the file", table.name)
    return np.full((len(pool), examinees), -1, dtype=np.int8)


class _Codes:
    """Turns the cells of the columns at `places` into scores, and notes each that its item cannot have."""

    def __init__(self, table: Table, pool: Pool, places: list[int], lowest_code: int | None) -> None:
        self._table, self._pool, self._lowest = table, pool, lowest_code or 0
        self._values = _values(table, places, self._lowest)
        self._may_be_shifted = lowest_code is None and not (self._values == 0).any()

    def scores(self, place: int, item: Ints) -> Ints:
        """`item` has each row's item."""
        cells, lowest = self._table.cells, self._lowest
        column, top = self._values[cells.codes[:, place]], self._pool.items.max_score[item]
        for row in np.flatnonzero(column > top)[: MAX_PROBLEMS_SHOWN + 1]:
            name, found = self._pool.ids[item[row]], cells.texts[cells.codes[row, place]][:60]
            cause = f"item {name} is scored {lowest} to {lowest + top[row]}, blank or NA, not {found!r}"
            hint = f"; {SHIFT_HINT}" if self._may_be_shifted and column[row] == top[row] + 1 else ""
            self._table.fault(row, place, cause + hint)
        return np.minimum(column, top)


def _table(source: Source | Ints, pool: Pool) -> Table:
    if isinstance(source, np.ndarray | pd.DataFrame):
        return headed(*read_cells(_labelled(source, pool), "responses"), 0)
    words = [*EXAMINEE, *ITEM, *SCORE, *(name for name in pool.ids if not name.isdecimal())]
    cells, name = read_cells(source, "responses", words)
    place = header_place(cells, words)
    if _has_words(cells.row(place), pool, words):
        return headed(cells, name, place)
    # The first row with a number is a header of numeric IDs, or the first examinee. Above it are titles.
    start = next((n for n in range(min(len(cells), SAMPLE_ROWS)) if any(map(_is_score, cells.row(n)))), 0)
    cells = cells.take(slice(start, None))
    if _has_numeric_ids(cells, name, pool):
        return headed(cells, name, 0)
    last = np.flatnonzero(cells.codes.any(axis=0))[-1]
    if last >= len(pool):
        _check_width(last + 1, pool, name, int(cells.rows[np.argmax(cells.codes[:, last] > 0)]))
    _check_width(min(cells.codes.shape[1], len(pool)), pool, name, int(cells.rows[0]))
    return Table(name, list(pool.ids), replace(cells, codes=cells.codes[:, : len(pool)]))


def _labelled(source: pd.DataFrame | Ints, pool: Pool) -> pd.DataFrame:
    """Columns that are only numbered are in pool order, and an index of labels is kept."""
    if source.ndim > 2:
        raise InputError(f"the responses need one row an examinee, not {source.ndim} dimensions")
    frame = pd.DataFrame(np.atleast_2d(source)) if isinstance(source, np.ndarray) else source
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if numbered and (isinstance(source, np.ndarray) or "0" not in pool.attributes.row_of):
        _check_width(frame.shape[1], pool, "the responses")
        frame = frame.set_axis(pool.ids, axis=1)
    has_column = _label_place([str(name) for name in frame.columns], pool) is not None
    if has_column or (not frame.index.name and frame.index.equals(pd.RangeIndex(len(frame)))):
        return frame.reset_index(drop=True)
    return frame.rename_axis("examinee") if frame.index.nlevels == 1 else frame


def _is_score(cell: str) -> bool:
    return (
        cell in ("NA", "NaN", "nan")
        or re.fullmatch(r"[+-]?[0-9]++([.,][0-9]*+)?(e[+-]00)?", cell) is not None
    )


def _has_words(row: list[str], pool: Pool, words: list[str]) -> bool:
    """Whether the row is a header of names, and not a row of scores with a stray word in it."""
    texts = [cell for cell in row if cell and not _is_score(cell)]
    if not set(map(key, texts)).isdisjoint(map(key, words)):
        return True
    numbers = [cell for cell in row if _is_score(cell)]
    return bool(texts) and len(set(numbers)) == len(numbers) and set(numbers) <= set(pool.ids)


def _has_numeric_ids(cells: Cells, name: str, pool: Pool) -> bool:
    first, tops = [cell for cell in cells.row(0) if cell], pool.items.max_score
    if len(set(first)) < len(first) or not all(map(str.isdecimal, first)):
        return False
    if not all(cell in pool.attributes.row_of for cell in first):
        return len(first) > tops.max() + 1  # too many different values to be scores
    row = cells.row(0)[: cells.widths[0]]
    if len(row) != len(pool) or any(float(cell or 0) > top for cell, top in zip(row, tops, strict=True)):
        return True
    remedy = "add a first column headed examinee, with the item IDs beside it"
    cause = f"this may be item IDs or the first examinee's scores; {remedy}"
    raise InputError(Fault(cause, name, int(cells.rows[0])))


def _check_width(width: int, pool: Pool, file: str, row: int | None = None) -> None:
    if width != len(pool):
        cause = f"there are {width} columns and no header, but the pool has {len(pool)} items"
        remedy = "give one column an item, or head the columns with item IDs"
        raise InputError(Fault(f"{cause}; {remedy}", file, row))


def _label_place(header: list[str], pool: Pool) -> int | None:
    keys = [key(name) if name not in pool.attributes.row_of else None for name in header]
    return next((keys.index(key(name)) for name in (*EXAMINEE, "") if key(name) in keys), None)


def _columns(
    table: Table, pool: Pool, lowest_code: int | None, carried: list[str]
) -> tuple[int | None, dict[int, int], pd.DataFrame]:
    """The examinee column, the item of each item's column, and the other columns."""
    label, items, seen, others = _label_place(table.header, pool), {}, set(), {}
    for place, (name, item) in enumerate(zip(table.header, item_places(pool, table.header), strict=True)):
        if place == label or not name or (item is None and key(name) in NOTES):
            continue
        if item in seen:
            table.fault(None, place, f"item {name} has two columns")
        elif item is not None:
            items[place] = item
            seen.add(item)
        elif name in others or name == "examinee":
            table.fault(None, place, "the column appears twice")
        else:
            others[name] = place
    own = pd.DataFrame({name: carried_column(table, place) for name, place in others.items()})
    doubtful = (
        doubtful_columns(pool, own, carried, len(seen) == len(pool), lowest_code) if items else list(others)
    )
    first = table.header[0]
    is_named = key(first) in map(key, carried)
    if label is None and first in own and own[first].is_unique and not is_named and first not in doubtful:
        doubtful.insert(0, first)  # it may hold the labels, by which other tables are joined
    for name in doubtful:
        # Suggestions are slow on a large pool, so only the first few get one.
        known = [*pool.ids, "examinee"] if len(table.problems) < 5 else ()
        hint = "; head a column of examinees' labels 'examinee'" if label is None and name == first else ""
        cause = unknown("item", name, known) + hint
        table.fault(None, others[name], f"{cause} ({CARRY_HINT})" if items else cause)
    if not items:
        table.fault(None, None, "no column is headed by an item of the pool")
    return label, items, own


def _check_gaps(table: Table) -> None:
    """Examinees without labels are numbered, so skipping one would give others' scores the wrong number."""
    first = table.rows[0]
    rows = np.append(table.header_row, table.rows) if table.header_row else table.rows
    gaps = rows[:-1][np.diff(rows) > 1] + 1
    if not table.header_row and first - 1 in table.cells.blank_rows:
        doubtful = first - 1
    elif 0 < len(gaps) < len(rows) - 1 and gaps[-1] > first:  # not mere spacing, of all rows or of the header
        doubtful = gaps[gaps > first][0]
    else:
        return
    cause = "this empty row may be an examinee without responses"
    remedy = "delete it, fill it with NA, or add a column headed examinee"
    raise InputError(Fault(f"{cause}; {remedy}", table.name, int(doubtful)))


def _values(table: Table, places: list[int], lowest: int) -> Floats:
    """For each distinct text: its score, -1 for no response, or more than any item's top score."""
    invalid = np.iinfo(np.int16).max
    values = np.full(len(table.cells.texts), invalid, dtype=np.int16)
    used = np.zeros(len(values), dtype=bool)
    for place in places:
        used[table.cells.codes[:, place]] = True
    for code in np.flatnonzero(used):
        try:
            score = table.numerals.read(table.cells.texts[code]) - lowest
        except ValueError:
            continue
        values[code] = -1 if np.isnan(score) else score if 0 <= score < invalid and not score % 1 else invalid
    return values
