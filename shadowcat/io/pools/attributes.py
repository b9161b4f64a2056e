"""The attribute tables of items and of passages."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.errors import InputError, first_few, refuse, unknown
from shadowcat.io.limits import MAX_ATTRIBUTES, MAX_ITEMS, within
from shadowcat.io.pools.columns import PASSAGE, PoolTable, header_names, mapped
from shadowcat.io.pools.parameters import ITEM_ID
from shadowcat.io.tables.cells import Texts
from shadowcat.io.tables.table import Source, Table, read_table
from shadowcat.pool.attributes import ColumnSource, column_name
from shadowcat.pool.pool import NO_PASSAGE, Pool

SUGGESTIONS = 5  # they are slow on a large pool


@dataclass
class AttributeTables:
    """The item and passage tables, and where each of their columns was read from."""

    items: pd.DataFrame | None = None
    passages: pd.DataFrame | None = None
    item_sources: dict[str, ColumnSource] = field(default_factory=dict)
    passage_sources: dict[str, ColumnSource] = field(default_factory=dict)


def pool_attributes(
    parameters: Table,
    ids: Texts,
    pool: object,
    attributes: Source | None,
    passages: Source | None,
    numbered: bool = False,
) -> AttributeTables:
    """The item and passage tables, with the attributes in `pool` itself. A `numbered` pool has no IDs."""
    own = parameters if isinstance(parameters, PoolTable) else None
    id_place = None if own is None else next(iter(own.having("id")), None)
    # The attribute table may head its IDs as the pool's table does.
    id_names = [*ITEM_ID, *([] if own is None or id_place is None else [own.written(id_place)])]
    known = [name for name in (*id_names, "STID") if name]
    places = [] if own is None else own.having("attribute")
    if attributes is None:
        if own is not None and places:
            return _read(_part(own, places), None, passages, ids, in_pool_order=True)
        if passages is not None:
            raise InputError("a passage table needs item attributes, with an STID column, to go with it")
        return AttributeTables()
    table = read_table(attributes, "attributes", known, max_rows=2 * MAX_ITEMS)
    same_frame = isinstance(pool, pd.DataFrame) and pool is attributes
    if own is not None and (same_frame or Path(table.name).resolve() == Path(own.name).resolve()):
        # Every column is then an attribute, so that rules can name the parameters too.
        return _read(_part(own, list(range(len(own.header)))), id_place, passages, ids, in_pool_order=True)
    tables = _read(table, table.find(*id_names), passages, ids, in_pool_order=numbered)
    if own is not None and places and tables.items is not None:
        beside = _part(own, places)
        tables.items = _joined(tables.items, beside, ids, table.name)
        tables.item_sources = _sources(beside, beside.rows) | tables.item_sources
    return tables


def classical_pool(
    source: Any, attributes: Source | None, passages: Source | None, columns: Mapping[str, str]
) -> Pool:
    """A pool without parameters. Each column of its table but the IDs is an attribute."""
    table = read_table(source, "pool", [*ITEM_ID, *header_names(columns)], max_rows=MAX_ITEMS)
    table.expect_rows("items")
    own = mapped(table, table.header, columns)
    if (id_place := own.find(*ITEM_ID)) is None:
        raise own.needs_mapping(
            "no column of item IDs; name it with --pool-columns NAME=id", range(len(own.header))
        )
    own.roles = (
        {place: "attribute" for place, name in enumerate(own.header) if name} | own.roles | {id_place: "id"}
    )
    ids = own.text(id_place)
    tables = pool_attributes(own, ids, source, attributes, passages)
    pool = Pool(None, ids, tables.items, tables.passages, origin=f"from {table.name}; {own.describe()}")
    pool.attributes.sources, pool.passages.sources = tables.item_sources, tables.passage_sources
    return pool


def _sources(table: Table, rows: Ints) -> dict[str, ColumnSource]:
    return {column_name(header): ColumnSource(table.name, header, rows) for header in table.header}


def _part(table: PoolTable, places: list[int]) -> Table:
    """Some columns, under the file's own headers, but for one that is mapped to STID."""
    cells = replace(table.cells, codes=table.cells.codes[:, places])
    header = [PASSAGE if table.header[place] == PASSAGE else table.written(place) for place in places]
    return Table(table.name, header, cells, table.header_row)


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


def _read(
    table: Table, place: int | None, passages: Source | None, ids: Texts, in_pool_order: bool
) -> AttributeTables:
    """Both tables, checked against the pool's IDs and each other. `place` is that of the IDs."""
    if place is not None:
        match_ids(table, place, ids)
    elif not in_pool_order or len(table) != len(ids):
        table.expect(["ID"])
    keys = {place: "ID", table.find("STID"): "STID"}
    if place is None and table.find("ID") is not None:
        table.fault(None, "ID", "ID is kept for the items' IDs; map this column to id or skip")
    tables = AttributeTables(_frame(table, keys, "INDEX"))
    if passages is not None:
        tables.passages, tables.passage_sources = _passages(passages, table)
    table.refuse()
    in_order = slice(None) if place is None else pd.Index(table.text(place)).get_indexer(pd.Index(ids))
    tables.item_sources = _sources(table, table.rows[in_order])
    return tables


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
        table.fault(None, None, f"no row for the pool's item {first_few(absent, 10)}")


def _frame(table: Table, keys: dict[int | None, str], reserved: str) -> pd.DataFrame:
    """The `keys` stay text; each other column has the type of its cells."""
    within(MAX_ATTRIBUTES, len(table.header), "attributes", table.name)
    columns: dict[str, pd.Series] = {}
    for place, header in enumerate(table.header):
        name = keys.get(place, column_name(header))
        if name == reserved and table.text(place).tolist() != [str(n + 1) for n in range(len(table))]:
            name = f"FILE.{reserved}"
            cause = f"{reserved} is the position in rules, so call this column {name} there"
            warnings.warn(str(table.fault_at(None, place, cause)), stacklevel=2)
        if name in columns:
            table.fault(None, place, f"an earlier column is also called {name}")
        elif name == reserved:
            cause = f"{name} is replaced by the position"
            warnings.warn(str(table.fault_at(None, place, cause)), stacklevel=2)
        elif name:
            is_key = place in keys
            columns[name] = pd.Series(table.text(place), dtype=object) if is_key else table.typed(place)
            if columns[name].dtype == float:
                _check_codes(table, place)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))


def _check_codes(table: Table, place: int) -> None:
    """Standards numbered 3.1, 3.2, ... 3.10 pass for numbers, of which the first and the last are equal."""
    texts = set(table.text(place))
    for text in sorted(filter(re.compile(r"[1-9]\d*\.[1-9]0").fullmatch, texts)):
        if text[:-1] in texts:
            cause = f"{text[:-1]} and {text} may be one number or two codes"
            table.fault(None, place, f"{cause}; write them alike, or start each code with a letter")
            return


def _passages(source: Source, items: Table) -> tuple[pd.DataFrame, dict[str, ColumnSource]]:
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
    refuse(table.sorted_faults() + items.sorted_faults())
    return frame, _sources(table, table.rows)
