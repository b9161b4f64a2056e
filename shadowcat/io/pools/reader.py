"""Pools from files: recognises the format, and joins parameters, standard errors and attributes."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.errors import Fault, InputError, unknown
from shadowcat.io.limits import MAX_ITEMS, within
from shadowcat.io.pools import layouts
from shadowcat.io.pools.attributes import classical_pool, match_ids, pool_attributes
from shadowcat.io.pools.calibration import flexmirt, mirt, parscale, winsteps
from shadowcat.io.pools.columns import (
    CATEGORY_COUNTS,
    PARAMETER_NAMES,
    SPARE_NAMES,
    PoolTable,
    header_names,
    mapped,
)
from shadowcat.io.pools.parameters import ITEM_ID, MODELS, Parameters, model_named
from shadowcat.io.pools.uncalibrated import stand_in
from shadowcat.io.tables.cells import Cells, Texts, from_rows
from shadowcat.io.tables.numerals import MISSING
from shadowcat.io.tables.table import (
    Source,
    Table,
    headed,
    header_place,
    is_text_file,
    key,
    read_cells,
    read_table,
)
from shadowcat.io.tables.text import read_text
from shadowcat.irt.items import Items
from shadowcat.pool.pool import Pool

# The layouts that a table's header may fail to show. Every other format is recognised.
Layout = Literal["testdesign", "mirt", "shortirt", "catsim", "classical"]
HEADER_NAMES = layouts.HEADER_NAMES + winsteps.HEADER_NAMES + ["items.a1", "items.a", "items.b"]
UNRECOGNISED = (
    "no item parameters found. A pool has the header ID,MODEL,PAR1,... or named columns such as id,a,b,c, "
    "or is a parameter file as flexMIRT, PARSCALE, Winsteps or mirt wrote it. Name your own headers with "
    "--pool-columns, or give --pool-layout testdesign to read them by position. For a pool without "
    "parameters, give --pool-layout classical"
)
EXPOSURE_UNUSED = "not used: the fifth column, catsim's exposure rate"
log = logging.getLogger(__name__)


def read_pool(
    pool: Source | Floats,
    attributes: Source | None = None,
    passages: Source | None = None,
    *,
    errors: Source | Floats | None = None,
    scaling: float | None = None,
    layout: Layout | None = None,
    model: str | None = None,
    steps: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    attribute_names: Sequence[str] = (),
    uncalibrated: bool = False,
) -> Pool:
    """A pool from a table of parameters, a calibration program's file or catsim's matrix.

    `attributes` and `passages` are those tables. `errors` holds standard errors, laid out like the pool.
    `scaling` is D: 1 unless given, and required for PARSCALE and b-step#. `layout` names a layout that the
    header does not show, or is "classical" for a table of attributes alone.
    `model` says whether named steps are "GR" or "GPC". `steps` is Winsteps' structure
    file. `columns` maps the table's headers to ours, with # for a step's number; a `ColumnError` lists those
    that need it. `pool.describe()` says what was read, and is logged at the level INFO.
    `uncalibrated` allows items whose parameters are blank; a FieldTest rule must then cover each of them.
    Where there is no separate attribute table, any of `attribute_names` is read as an attribute.

    Example: `read_pool("bank.csv", columns={"code": "id", "d#": "b-step#"}, model="GPC", scaling=1.7)`.
    """
    if layout is not None and layout not in get_args(Layout):
        raise InputError(unknown("pool layout", str(layout), get_args(Layout)))
    if not all(isinstance(name, str) for name in columns or ()) or not isinstance(columns or {}, Mapping):
        raise InputError('columns maps each of your headers to one of ours, as in {"code": "id"}')
    if layout == "classical":
        if any(given is not None for given in (errors, scaling, model, steps)):
            raise InputError("a classical pool has no parameters: leave out their errors, model, steps and D")
        classical = classical_pool(pool, attributes, passages, columns or {})
        log.info("%s", classical.describe())
        return classical
    reader = _Reader(scaling, layout, model, None if steps is None else Path(steps), columns or {})
    if attributes is None or (isinstance(attributes, str | os.PathLike) and str(attributes) == str(pool)):
        reader = replace(reader, attribute_names=attribute_names)
    found = reader.read(pool, "pool")
    if steps is not None and found.logit_source != "Winsteps":
        raise InputError(Fault("a file of steps goes only with a Winsteps item file", str(steps)))
    if columns and not isinstance(found.table, PoolTable):
        raise found.table.error("the file has no headers to map; leave out the mapping of columns")
    blank = stand_in(found, model) if uncalibrated else {}
    items = found.items(scaling)
    _check_against_items(found, items, model)
    ids = np.arange(1, len(items) + 1).astype(str).astype(object) if found.ids is None else found.ids
    item_errors = None
    if errors is not None:
        error_reader = replace(reader, model=model or "GPC", strict=False)
        item_errors = _standard_errors(error_reader.read(errors, "errors"), found, items, ids)
    tables = pool_attributes(found.table, ids, pool, attributes, passages, numbered=found.ids is None)
    result = Pool(
        items, ids, tables.items, tables.passages, item_errors, origin=_origin(found, errors is not None)
    )
    result.attributes.sources, result.passages.sources = tables.item_sources, tables.passage_sources
    result.uncalibrated = blank
    log.info("%s", result.describe())
    return result


def is_classical_table(source: Source) -> bool:
    """Whether this is a table with a column of item IDs, and none that is named as a parameter."""
    header = [key(name) for name in read_table(source, "pool", ITEM_ID, max_rows=2 * MAX_ITEMS).header]
    parameters = {*PARAMETER_NAMES, *SPARE_NAMES, "model", "a1", "b1", "par1", "measure"}
    return not set(map(key, ITEM_ID)).isdisjoint(header) and parameters.isdisjoint(header)


def _check_against_items(found: Parameters, items: Items, model: str | None) -> None:
    """What the user or a column of counts says of the items must be so."""
    table = found.table
    if model is not None:
        graded = model_named(model) == "GR"
        for item in np.flatnonzero((items.max_score > 1) & ((items.model == "GR") != graded)):
            found.fault(item, "model", f"the file says {items.model[item]}, but the pool's model is {model}")
    if (place := table.find(*CATEGORY_COUNTS)) is not None:
        stated = table.numbers(place)
        for row in np.flatnonzero(~np.isnan(stated) & (stated != items.max_score + 1)):
            table.fault(row, place, f"the item's steps make {items.max_score[row] + 1} categories")
    table.refuse()


def _origin(found: Parameters, has_errors: bool) -> str:
    table = found.table
    in_table = isinstance(table, PoolTable)
    program = found.logit_source or ("" if in_table else "PARSCALE")
    source = f"from {table.name}" + (f", as {program} writes it" if program else "")
    columns = table.describe() if isinstance(table, PoolTable) else ""
    return "; ".join(filter(None, [source, columns, found.remark, "with standard errors" * has_errors]))


@dataclass(frozen=True)
class _Reader:
    scaling: float | None
    layout: Layout | None
    model: str | None
    steps: Path | None
    columns: Mapping[str, str]
    strict: bool = True  # each mapped column must be there
    attribute_names: Sequence[str] = ()

    def read(self, source: Source | Floats, what: str) -> Parameters:
        if isinstance(source, np.ndarray):
            if source.ndim not in (1, 2):
                raise InputError(f"the {what} array needs one row an item, not {source.ndim} dimensions")
            source = pd.DataFrame(source)
        remark = ""
        if isinstance(source, pd.DataFrame):
            if source.columns.equals(pd.RangeIndex(source.shape[1])) and self.layout in (None, "catsim"):
                header = layouts.catsim_header(source.shape[1], f"the {what} array")
                source = source.set_axis(header, axis=1).iloc[:, :4]
                remark = EXPOSURE_UNUSED if len(header) > 4 else ""
            has_ids = any(key(str(name)) in map(key, ITEM_ID) for name in source.columns)
            if not (has_ids or source.index.name or source.index.equals(pd.RangeIndex(len(source)))):
                source = source.set_axis(source.index.to_flat_index().map(str))  # its own labels are the IDs
            return self._table(headed(*read_cells(source, what), 0), remark)
        text, cells, names = None, None, HEADER_NAMES + header_names(self.columns)
        if is_text_file(source):
            name, text = os.fspath(source), read_text(Path(source))
            if parscale.recognises(text):
                return parscale.parameters(text, name, self.scaling)
            cells = winsteps.fixed_cells(text, name)
        if cells is None:
            cells, name = read_cells(source, what, names, max_rows=2 * MAX_ITEMS, text=text)
        if flexmirt.recognises(cells):
            within(MAX_ITEMS, len(cells), "items", name)
            return flexmirt.parameters(cells, name)
        if (matrix := self._headerless(cells, name)) is not None:
            return self._table(matrix, EXPOSURE_UNUSED if len(" ".join(cells.row(0)).split()) > 4 else "")
        return self._table(headed(cells, name, header_place(cells, names)))

    def _headerless(self, cells: Cells, name: str) -> Table | None:
        """catsim's matrix, if the first row is all numbers. NumPy saves it with spaces between them."""
        table = Table(name, [], cells)
        first_row = " ".join(cells.row(0)).split()
        if not all(cell not in MISSING and table.is_number(cell) for cell in first_row):
            return None
        if not cells.codes[:, 1:].any():
            cells = replace(from_rows(map(str.split, table.text(0)), name), rows=cells.rows)
        header = layouts.catsim_header(int(np.flatnonzero(cells.codes.any(axis=0))[-1]) + 1, name)[:4]
        first = cells.texts[cells.codes[:, 0]]
        counting = len(set(first)) == len(first) > 1 and all(map(str.isdecimal, first))
        if counting and len(header) > 1 and self.layout != "catsim":
            raise InputError(
                Fault("the first column may be IDs or slopes; add a header such as id,a,b", name)
            )
        return Table(name, header, replace(cells, codes=cells.codes[:, : len(header)]))

    def _table(self, source: Table, remark: str = "") -> Parameters:
        within(MAX_ITEMS, len(source), "items", source.name)
        source.expect_rows("items")
        if len(source.header) > 2 and key(source.header[1]) in MODELS and source.is_number(source.header[2]):
            raise source.error("this row is an item; put ID,MODEL,PAR1,PAR2,... above it", column=1)
        shortirt = self.layout == "shortirt"
        header = layouts.shortirt_header(source) if shortirt else mirt.tidy_header(source.header)
        named = {*map(key, self.attribute_names)} - {*map(key, self.columns)}
        columns = {name: "attribute" for name in source.header if key(name) in named} | dict(self.columns)
        table = mapped(source, header, columns, strict=self.strict)
        found = self._layout(table)
        found.remark = found.remark or remark or mirt.population_remark(table)
        return found

    def _layout(self, table: PoolTable) -> Parameters:
        if winsteps.recognises(table):
            return winsteps.parameters(table, self.steps)
        if self.layout == "mirt" or (self.layout is None and mirt.recognises(table)):
            return mirt.parameters(table)
        if self.layout == "testdesign" or (self.layout is None and layouts.is_positional(table)):
            return layouts.positional(table, stated=self.layout is not None)
        if table.find(*layouts.HEADER_NAMES) is None:
            strange = [p for p, name in enumerate(table.header) if name and p not in table.roles]
            raise table.needs_mapping(UNRECOGNISED, strange)
        mirt.refuse_rating_scale(table)
        found = layouts.named(table, self.model)
        if self.scaling is None and -1 in table.offsets().values():
            raise table.error(
                "tables whose steps are b - d, as in NAEP and TIMSS, mostly have D = 1.7, "
                "which the table does not show; give --scaling 1.7 or --scaling 1"
            )
        return found


def _standard_errors(found: Parameters, pool: Parameters, items: Items, ids: Texts) -> Items:
    """Joined on ID, with 0 for a parameter that an item's model lacks."""
    table = found.table
    relative = any(isinstance(t, PoolTable) and t.offsets() for t in (table, pool.table))
    if relative or pool.logit_source or found.logit_source or pool.table.find("intercept") is not None:
        raise table.error("standard errors need a pool that is given as slopes and difficulties")
    if found.ids is not None:
        match_ids(table, table.find(*ITEM_ID) or 0, ids)
    elif pool.ids is not None or len(table) != len(ids):
        table.expect(["ID"])
    table.refuse()
    rows = np.arange(len(ids)) if found.ids is None else pd.Index(found.ids).get_indexer(pd.Index(ids))
    item_of = np.argsort(rows)
    differs = (~np.isnan(found.b)).sum(axis=1) != items.max_score[item_of]
    if table.find("model") is not None:
        differs |= (pool.model[item_of] != "") & (found.model != pool.model[item_of])
    table.faults(differs, None, "the item's model, or its number of steps, is not the one in the pool")
    for parameter in "abcd":
        values = getattr(found, parameter).reshape(len(table), -1)
        impossible = ((values < 0) | np.isinf(values)).any(axis=1)
        found.faults(impossible, parameter, "a standard error must be finite, and 0 or more")
    table.refuse()
    b = np.full(items.b.shape, np.nan)
    a, steps = np.zeros(b.shape), min(items.b.shape[1], found.b.shape[1])
    a[:, :steps], b[:, :steps] = np.nan_to_num(found.a[rows, :steps]), found.b[rows, :steps]
    return Items(items.model, a, b, np.nan_to_num(found.c[rows]), np.nan_to_num(found.d[rows]), items.scaling)
