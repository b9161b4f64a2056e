"""Files of response times: one row an examinee, or one row a response."""

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.errors import unknown
from shadowcat.io.examinees import examinee_labels, with_empty_rows
from shadowcat.io.limits import MAX_SCORES, within
from shadowcat.io.long_responses import ITEM, item_places, long_rows
from shadowcat.io.tables.table import NOTES, Source, Table, key, read_table
from shadowcat.pool.pool import Pool
from shadowcat.simulation.people import EXAMINEE

SECONDS = ("seconds", "response_time", "time")
MAX_TIMES = MAX_SCORES // 8  # a time takes eight times the memory of a score


def read_response_times(source: Source, pool: Pool) -> pd.DataFrame:
    """Seconds, with a row for each examinee and a column for each item of `pool`. NaN is no record.

    `source` is a file or a DataFrame. Its columns are headed by item IDs, beside an optional examinee column.
    In long format, it has the columns examinee, item_id and seconds, as `responses.csv` does.

    Example:
        simulate(design, responses=answers, response_times=read_response_times("times.csv", pool))
    """
    names = [*EXAMINEE, *ITEM, *SECONDS, *(name for name in pool.ids if not name.isdecimal())]
    table = read_table(source, "response times", names)
    table.expect_rows("examinees")
    labels, seconds = _wide(table, pool) if table.find(*ITEM) is None else _long(table, pool)
    table.refuse()
    return pd.DataFrame(seconds, index=pd.Index(labels, name="examinee"), columns=pool.ids)


def _wide(table: Table, pool: Pool) -> tuple[pd.Index, Floats]:
    if (label := table.find(*EXAMINEE, "")) is None:
        table = with_empty_rows(table)  # it shares the list of faults
    for row in np.flatnonzero(table.cells.widths < len(table.header)):
        table.fault(row, None, f"the row has {table.cells.widths[row]} cells, not {len(table.header)}")
    seconds, seen = _blank(table, len(table), pool), set[int]()
    for place, item in enumerate(item_places(pool, table.header)):
        if place == label or key(table.header[place]) in ("", *NOTES):
            continue
        if item is None:
            table.fault(None, place, unknown("item", table.header[place], pool.ids))
        elif item in seen:
            table.fault(None, place, f"item {pool.ids[item]} has two columns")
        else:
            seconds[:, item] = _seconds(table, place)
            seen.add(item)
    return pd.Index(examinee_labels(table, label)), seconds


def _long(table: Table, pool: Pool) -> tuple[pd.Index, Floats]:
    if table.find(*SECONDS) is None:
        raise table.error(table.lacks("seconds"))
    rows = long_rows(table, pool, SECONDS)
    seconds = _blank(table, len(rows.labels), pool)
    seconds[rows.examinee, rows.item] = _seconds(table, rows.score_column)
    return rows.labels, seconds


def _blank(table: Table, examinees: int, pool: Pool) -> Floats:
    within(MAX_TIMES, examinees * len(pool), "examinees times items of the pool; split the file", table.name)
    return np.full((examinees, len(pool)), np.nan)


def _seconds(table: Table, place: int) -> Floats:
    seconds = table.numbers(place)
    table.faults((seconds < 0) | np.isinf(seconds), place, "a response time must be 0 seconds or more")
    return seconds
