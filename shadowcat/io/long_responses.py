"""Response files in long format: one row for each examinee and item."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Ints
from shadowcat.errors import MAX_PROBLEMS_SHOWN, unknown
from shadowcat.io.tables.table import LOGICAL, NOTES, Table, key
from shadowcat.pool.pool import Pool
from shadowcat.simulation.people import EXAMINEE

ITEM = ("item_id", "item", "item_name", "question", "question_id")
SCORE = ("score", "item_score", "response", "resp", "answer", "value")
# What `responses.csv` says of each response. It is never carried, even from tests of one item.
PER_RESPONSE = ("position", "theta", "se", "scored", "ban_relaxed", "seconds")


class LongRows(NamedTuple):
    """Where each row of a long file belongs."""

    labels: pd.Index  # of the examinees, in order of first appearance
    examinee: Ints  # a place in `labels`
    item: Ints  # a place in the pool
    scored: Bools
    score_column: int
    carried: pd.DataFrame  # one row an examinee


def is_long(table: Table, pool: Pool) -> bool:
    """A wide file may carry columns with these names, but it also has items' columns."""
    has_both = table.find(*ITEM) is not None and table.find(*SCORE) is not None
    return has_both and not any(name in pool.attributes.row_of for name in table.header)


def long_rows(table: Table, pool: Pool, values: tuple[str, ...] = SCORE) -> LongRows:
    label, item, score = table.find(*EXAMINEE), table.find(*ITEM), table.find(*values)
    assert item is not None and score is not None
    if label is None:
        raise table.error(table.lacks("examinee"))
    rivals = [table.header[place] for name in SCORE if (place := table.find(name)) is not None]
    if len(rivals) > 1 and table.find("score") is None:
        raise table.error(f"either {' or '.join(rivals)} may hold the item scores; head that column score")
    examinee, labels = pd.factorize(table.labels(label, "examinee", unique=False))
    items = _items(table, item, pool)
    table.refuse()
    cell = pd.Index(examinee * len(pool) + items)
    for row in np.flatnonzero(cell.duplicated())[: MAX_PROBLEMS_SHOWN + 1]:
        pair = f"examinee {labels[examinee[row]]} and item {pool.ids[items[row]]}"
        table.fault(row, item, f"{pair} are already in row {table.rows[np.argmax(cell == cell[row])]}")
    carried = _carried(table, examinee, (label, item, score))
    return LongRows(pd.Index(labels, name="examinee"), examinee, items, _scored(table), score, carried)


def item_places(pool: Pool, names: list[str]) -> list[int | None]:
    """Each name's item. Letter case may differ, unless it tells two of the pool's IDs apart."""
    folded = pd.Series(range(len(pool)), index=[name.lower() for name in pool.ids])
    any_case = folded[~folded.index.duplicated(keep=False)].to_dict()
    return [pool.attributes.row_of.get(name, any_case.get(name.lower())) for name in names]


def _items(table: Table, column: int, pool: Pool) -> Ints:
    codes, names = pd.factorize(table.labels(column, "item", unique=False))
    places = np.array([-1 if place is None else place for place in item_places(pool, list(names))])
    for code in np.flatnonzero(places < 0)[: MAX_PROBLEMS_SHOWN + 1]:
        table.fault(np.argmax(codes == code), column, unknown("item", names[code], pool.ids))
    return places[codes]


def _scored(table: Table) -> Bools:
    """Our own files mark the responses to field-test items as not `scored`."""
    if table.find("scored") is None:
        return np.ones(len(table), dtype=bool)
    codes, texts = pd.factorize(table.text("scored"))
    meanings = LOGICAL | {"1": True, "0": False}
    table.faults(~np.isin(texts, list(meanings))[codes], "scored", "this must be true or false")
    return np.array([meanings.get(text, True) for text in texts])[codes]


def _carried(table: Table, examinee: Ints, read: tuple[int, ...]) -> pd.DataFrame:
    """The other columns that have one value for each examinee, blanks aside."""
    is_ours = {"position", "ban_relaxed"} <= set(table.header)
    columns, skipped = {}, {*map(key, (*NOTES, *(PER_RESPONSE if is_ours else ["scored"]))), ""}
    for place, name in enumerate(table.header):
        if place in read or key(name) in skipped:
            continue
        codes, source = table.cells.codes[:, place], np.empty(examinee.max() + 1, dtype=int)
        filled = np.flatnonzero(~table.missing(place))
        source[examinee] = np.arange(len(table))
        source[examinee[filled]] = filled
        differs = filled[codes[filled] != codes[source[examinee[filled]]]]
        if not len(differs):
            columns[name] = carried_column(table, place).iloc[source].reset_index(drop=True)
        elif not is_ours:
            cause = f"row {table.rows[source[examinee[differs[0]]]]} differs for the same examinee"
            warnings.warn(
                str(table.fault_at(differs[0], place, f"{cause}, so the column is not carried")), stacklevel=2
            )
    return pd.DataFrame(columns)


def carried_column(table: Table, place: int) -> pd.Series:
    """Numbers where every cell is a plain one. Otherwise the text, so that a code such as 007 stays."""
    codes, texts = pd.factorize(table.text(place))
    values = pd.Series(texts, dtype=object).mask(np.isin(texts, ["", "NA"]))
    filled = values.dropna()
    if len(filled) and filled.str.fullmatch(r"0|-?[1-9]\d{0,14}").all():
        values = pd.to_numeric(values).astype("Int64")
    elif len(filled) and filled.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all():
        values = values.astype(float)
    return values.iloc[codes].reset_index(drop=True)
