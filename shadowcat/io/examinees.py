"""Tables with one row an examinee."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.io.tables.cells import Texts
from shadowcat.io.tables.table import Source, Table, headed, header_place, key, read_cells

EXAMINEE = (
    "examinee",
    "examinee_id",
    "person",
    "person_id",
    "student",
    "student_id",
    "respondent",
    "subject",
    "id",
)
THETA = ("true_theta", "theta", "θ", "ability")
ID_LISTS = ("excluded", "avoided", "exclude", "avoid")  # item IDs, which stay text
HEADER_NAMES = (*THETA, *EXAMINEE, *ID_LISTS, "start_theta")
UNNAMED = ("x", "v1", "0")  # how R and pandas head a lone vector


def read_thetas(source: Source | Floats, required: bool = True) -> pd.DataFrame:
    """The columns `examinee` and `true_theta`, then the table's other columns under their own names.

    θ is the column called true_theta or theta, or a lone column without a header. Unless `required`, it may
    be absent, and is then NaN. Without an examinee column, the examinees are numbered from 1. For messages,
    `attrs` holds the table's name as "source" and its row numbers as "rows".
    """
    if isinstance(source, np.ndarray | list | tuple | pd.Series):
        source = pd.DataFrame({"true_theta": source if isinstance(source, pd.Series) else np.ravel(source)})
    cells, name = read_cells(source, "thetas", HEADER_NAMES)
    table = Table(name, ["theta"], cells)
    if isinstance(source, pd.DataFrame):
        table = headed(cells, name, 0)
    elif cells.codes[:, 1:].any() or not table.is_number(cells.row(0)[0]):
        table = headed(cells, name, header_place(cells, HEADER_NAMES))
    theta, label = table.find(*THETA), table.find(*EXAMINEE, "")
    if theta is None and len(table.header) == 1 + (label is not None):
        theta = table.find(*UNNAMED)
    if theta is None and required:
        found = ", ".join(header[:30] for header in table.header[:12])
        raise InputError(f"{table.name}: no column is headed true_theta or theta; the header has {found}")
    if not len(table):
        raise InputError(f"{table.name} has no examinees below its header")
    if theta is None and label is None:
        table = with_empty_rows(table)
    people = {
        "examinee": examinee_labels(table, label),
        "true_theta": np.full(len(table), np.nan) if theta is None else table.numbers(theta, required=True),
    }
    for place, header in enumerate(table.header):
        if not header or place in (label, theta):
            continue
        if header in people:
            table.fault(None, place, "the column appears twice")
        elif key(header) in ID_LISTS:
            people[header] = np.where(table.missing(place), "", table.text(place))
        else:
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
