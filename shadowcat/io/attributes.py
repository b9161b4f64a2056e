"""The attribute tables of items and of passages."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from shadowcat.errors import InputError, unknown
from shadowcat.io.cells import Texts
from shadowcat.io.columns import PoolTable
from shadowcat.io.limits import MAX_ATTRIBUTES, MAX_ITEMS, within
from shadowcat.io.parameters import ITEM_ID, Parameters
from shadowcat.io.tables import Source, Table, read_table
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import NO_PASSAGE

SUGGESTIONS = 5  # they are slow on a large pool


def pool_attributes(
    found: Parameters, ids: Texts, pool: object, attributes: Source | None, passages: Source | None
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """The item and passage tables, with the attributes that stand beside the parameters in `pool`."""
    table = None
    if attributes is not None:
        names = [*ITEM_ID[:-1], "STID"]
        if isinstance(found.table, PoolTable):
            names += [found.table.source.header[place] for place in found.table.having("id")]
        table = read_table(attributes, "attributes", list(filter(None, names)), max_rows=2 * MAX_ITEMS)
    if not isinstance(found.table, PoolTable):
        return read_attributes(table, passages, ids)
    own, places = found.table, found.table.having("attribute")
    if pool is attributes or (table is not None and Path(table.name).resolve() == Path(own.name).resolve()):
        # Rules may then name the parameters too.
        table, places = None, [place for place in range(len(own.header)) if place not in own.having("id")]
        places = [place for place in places if column_name(own.source.header[place]) != "ID"]
    cells = replace(own.cells, codes=own.cells.codes[:, places])
    beside = Table(own.name, [own.source.header[place] for place in places], cells, own.header_row)
    if table is None:
        return read_attributes(beside if places else None, passages, ids, in_pool_order=True, joined=True)
    id_names = [own.source.header[place] for place in own.having("id")]
    if table.find(*ITEM_ID) is None and id_names and (place := table.find(*id_names)) is not None:
        table = replace(table, header=["ID" if p == place else name for p, name in enumerate(table.header)])
    frame, passage_frame = read_attributes(table, passages, ids, in_pool_order=found.ids is None)
    if frame is not None and places:
        frame = _joined(frame, beside, ids, table.name)
    return frame, passage_frame


def _joined(frame: pd.DataFrame, beside: Table, ids: Texts, other: str) -> pd.DataFrame:
    """The attribute table in pool order, with the pool table's own attributes."""
    if "ID" in frame:
        frame = frame.iloc[pd.Index(frame["ID"]).get_indexer(pd.Index(ids))].reset_index(drop=True)
    own = _frame(beside, {beside.find("STID"): "STID"}, "INDEX")
    for name in own.columns.intersection(frame.columns):
        if not own[name].equals(frame[name]):
            beside.fault(None, None, f"the column {name} is in {other} too, with other values; keep one")
    beside.refuse()
    return frame.join(own.drop(columns=frame.columns, errors="ignore"))


def read_attributes(
    table: Table | None,
    passages: Source | None,
    ids: Texts,
    in_pool_order: bool = False,
    joined: bool = False,
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Both tables, checked against the pool's IDs and each other. A pool without IDs is `in_pool_order`.

    A table that is `joined` already is the pool's own, less its IDs.
    """
    if table is None:
        if passages is not None:
            raise InputError("a passage table needs item attributes, with an STID column, to go with it")
        return None, None
    place = None if joined else table.find(*ITEM_ID)
    if place is not None:
        match_ids(table, place, ids)
    elif not in_pool_order or len(table) != len(ids):
        table.expect(["ID"])
    keys = {place: "ID", table.find("STID"): "STID"}
    if joined and table.find("ID") is not None:
        table.fault(None, "ID", "another column is the items' ID; map this one to skip")
    frame = _frame(table, keys, "INDEX")
    passage_frame = None if passages is None else _passages(passages, table)
    table.refuse()
    return frame, passage_frame


def match_ids(table: Table, place: int, ids: Texts) -> None:
    """Notes each item that is in the table or the pool, but not in both."""
    listed = table.labels(place, "item")
    have, want = set(listed), set(ids)
    if len(have) > SUGGESTIONS and not have & want:
        zeros = {name.lstrip("0") for name in have} & {name.lstrip("0") for name in want}
        hint = "; they differ by leading zeros, which a spreadsheet drops unless the column is text"
        cause = f"no ID is the pool's: these are {', '.join(listed[:3])}, ... and the pool's are "
        table.fault(None, place, f"{cause}{', '.join(ids[:3])}, ...{hint if zeros else ''}")
        return
    absent = [name for name in ids if name not in have]
    for n, row in enumerate(np.flatnonzero([name not in want for name in listed])):
        cause = unknown("item", listed[row], absent if n < SUGGESTIONS else ())
        table.fault(row, place, f"the pool has no such ID: {cause}")
    if absent:
        more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
        table.fault(None, None, f"no row for the pool's item {', '.join(absent[:10])}{more}")


def _frame(table: Table, keys: dict[int | None, str], reserved: str) -> pd.DataFrame:
    """The `keys` stay text; each other column has the type of its cells."""
    within(MAX_ATTRIBUTES, len(table.header), "attributes", table.name)
    columns: dict[str, pd.Series] = {}
    for place, header in enumerate(table.header):
        name = keys.get(place, column_name(header))
        if name in columns:
            table.fault(None, place, f"an earlier column is also called {name}")
        elif name == reserved:
            warnings.warn(f"{table.where(None, place)}: {name} is replaced by the position", stacklevel=2)
        elif name:
            columns[name] = (
                pd.Series(table.text(place), dtype=object) if place in keys else table.typed(place)
            )
            if columns[name].dtype == float:
                _warn_of_codes(table, place)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))


def _warn_of_codes(table: Table, place: int) -> None:
    """Standards numbered 3.1, 3.2, ... 3.10 pass for numbers, of which the first and the last are equal."""
    texts = set(table.text(place))
    for text in sorted(filter(re.compile(r"[1-9]\d*\.[1-9]0").fullmatch, texts)):
        if text[:-1] in texts:
            cause = f"{text[:-1]} and {text} are one number; if they are two codes, start each with a letter"
            warnings.warn(f"{table.where(None, place)}: {cause}", stacklevel=2)
            return


def _passages(source: Source, items: Table) -> pd.DataFrame:
    items.expect(["STID"])
    table = read_table(source, "passages", ["STID", "LB", "UB"], max_rows=2 * MAX_ITEMS)
    table.expect(["STID"])
    listed = table.labels("STID", "passage")
    known = {*listed, *NO_PASSAGE}
    for row, name in enumerate(items.text("STID")):
        if name not in known:
            cause = unknown("passage", name, listed if len(items.problems) < SUGGESTIONS else ())
            items.fault(row, "STID", f"the passage table has no such row: {cause}")
    if table.find("LB", "UB") is not None:
        table.expect(["LB", "UB"])
        lb, ub = (table.numbers(name, required=True) for name in ("LB", "UB"))
        table.faults((lb < 0) | (lb > ub), "LB", "a passage needs 0 <= LB <= UB")
    frame = _frame(table, {table.find("STID"): "STID"}, "STINDEX")
    table.problems += [(len(table) + row, problem) for row, problem in items.problems]
    table.refuse()
    return frame
