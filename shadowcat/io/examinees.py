"""Tables with one row an examinee."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.io.results import SUMMARY, read_results
from shadowcat.io.tables.cells import Texts
from shadowcat.io.tables.table import Source, Table, headed, header_place, read_cells, read_table
from shadowcat.routing.people import people_of_year
from shadowcat.simulation.people import EXAMINEE, LISTS, NUMBERS, THETA, standard_names

# Names that tell a table's header from a title above it.
HEADER_NAMES = (*THETA, *EXAMINEE, *LISTS, "exclude", "avoid", "start_theta")
YEAR_HEADER_NAMES = ("grade", "grade_of_record", "true_theta_t1")


def read_thetas(source: Source | Floats, required: bool = True) -> pd.DataFrame:
    """A table of examinees: `examinee` and `true_theta`, then its other columns under their own names.

    `source` is a file, a DataFrame or a list. θ is the column called true_theta or theta, or a lone column
    without a header. Unless `required`, it may be absent, and is then NaN. Without an examinee column, the
    examinees are numbered from 1. For messages, `attrs` holds the table's name and row numbers.

    Example:
        simulate(design, thetas=read_thetas("people.csv"))
    """
    table = _table(source, "thetas", HEADER_NAMES)
    if required and "true_theta" not in standard_names(table.header):
        raise table.error(table.lacks("true_theta or theta"))
    return _examinees(table, never_blank=("examinee", "true_theta"))


def read_cohort(source: Source, groups: Sequence[str] = ()) -> pd.DataFrame:
    """The table of examinees in `source`, checked for `route`. Each column is optional.

    `examinee` labels them, and `grade` is the grade of record. True θ is `true_theta` for the whole year, or
    `true_theta_t1`, `true_theta_t2`, ... by test. `start_t2_p1` and the like start a module, where filled.
    Columns of your own are kept. In a table without true θ, they must be named in `groups`.

    Example:
        route(assessment, thetas=read_cohort("students.csv"))
    """
    table = _table(source, "cohort", (*HEADER_NAMES, *YEAR_HEADER_NAMES))
    frame = _examinees(table, never_blank=("examinee", "true_theta", "true_theta_t1", "grade"))
    people = people_of_year(frame, groups)
    cohort = people.table[people.given]
    cohort.attrs = frame.attrs
    return cohort


def read_seen(source: Source) -> pd.DataFrame:
    """Who has seen what: an earlier run's responses.csv, or any table with `examinee` and `item_id`."""
    if isinstance(source, Path) and source.name == "responses.csv" and source.with_name(SUMMARY).exists():
        return read_results(source.parent).table("responses")[["examinee", "item_id"]]
    items = ("item_id", "item")
    table = read_table(source, "seen", (*EXAMINEE, *items))
    person, item = table.find(*EXAMINEE), table.find(*items)
    if person is None or item is None:
        raise table.error(table.lacks("examinee" if person is None else "item_id"))
    table.expect_rows("responses")
    seen = {
        "examinee": table.labels(person, "examinee", unique=False),
        "item_id": table.labels(item, "item", unique=False),
    }
    table.refuse()
    return pd.DataFrame(seen)


def _table(source: Source | Floats, sheet: str, header_names: Sequence[str]) -> Table:
    if isinstance(source, np.ndarray | list | tuple | pd.Series):
        source = pd.DataFrame({"true_theta": source if isinstance(source, pd.Series) else np.ravel(source)})
    cells, name = read_cells(source, sheet, header_names)
    if isinstance(source, pd.DataFrame):
        return headed(cells, name, 0)
    lone = Table(name, ["theta"], cells)
    if not cells.codes[:, 1:].any() and lone.is_number(cells.row(0)[0]):
        return lone
    return headed(cells, name, header_place(cells, header_names))


def _examinees(table: Table, never_blank: Sequence[str]) -> pd.DataFrame:
    """An empty row stands for nobody where the table has one of the columns in `never_blank`."""
    table.expect_rows("examinees")
    names = standard_names(table.header)
    if {*names}.isdisjoint(never_blank):
        table = with_empty_rows(table)
    people: dict[str, Any] = {"examinee": examinee_labels(table, None), "true_theta": np.nan}
    for place, (header, name) in enumerate(zip(table.header, names, strict=True)):
        if name in names[:place]:
            table.fault(None, place, "the column appears twice")
        elif name == "examinee":
            people[name] = examinee_labels(table, place)
        elif name == "true_theta":
            people[name] = table.numbers(place, required=True)
        elif NUMBERS.fullmatch(name):
            people[header] = table.numbers(place)
        elif name in LISTS:  # item IDs stay text
            people[header] = np.where(table.missing(place), "", table.text(place))
        elif header:
            people[header] = table.typed(place)
    table.refuse()
    frame, first, last = pd.DataFrame(people), int(table.rows[0]), int(table.rows[-1])
    # pandas copies attrs at every step, and a range copies at no cost.
    rows = range(first, last + 1) if last - first + 1 == len(table) else tuple(table.rows.tolist())
    frame.attrs = {"source": table.name, "rows": rows}
    return frame


def examinee_labels(table: Table, column: int | None) -> Texts:
    """The labels as text, or the numbers from 1 where there is no such column."""
    return np.arange(1, len(table) + 1) if column is None else table.labels(column, "examinee")


def with_empty_rows(table: Table) -> Table:
    """Where only their place tells examinees apart, a row of blank cells above the last one is a person."""
    cells = table.cells
    below = np.arange((table.header_row or cells.rows[0]) + 1, cells.rows[-1] + 1)
    # In a table of one column, an empty line is a blank cell.
    rows = np.union1d(
        cells.rows, below if len(table.header) == 1 else below[np.isin(below, cells.blank_rows)]
    )
    if len(rows) == len(cells):
        return table
    places = np.searchsorted(rows, cells.rows)
    codes = np.zeros((len(rows), cells.codes.shape[1]), dtype=cells.codes.dtype)
    widths = np.full(len(rows), len(table.header))
    codes[places], widths[places] = cells.codes, cells.widths
    return replace(table, cells=replace(cells, codes=codes, rows=rows, widths=widths))
