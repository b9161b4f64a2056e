"""flexMIRT's -prm.txt file: slopes, intercepts and the logit of guessing."""

from dataclasses import replace

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.io.limits import MAX_STEPS
from shadowcat.io.pools.parameters import Parameters, difficulties, population, trimmed
from shadowcat.io.tables.cells import Cells
from shadowcat.io.tables.table import Table

FIELDS = ["type", "label", "group", "factors", "model", "categories"]
ITEM, GROUP = ["1", "1.0"], ["0", "0.0"]
THREE_PL, GRADED, NOMINAL = 1, 2, 3
TREND = 0  # the default contrasts of the nominal model


def recognises(cells: Cells) -> bool:
    return cells.codes.shape[1] >= 8 and any(map(_is_record, map(cells.row, range(min(len(cells), 5)))))


def _is_record(row: list[str]) -> bool:
    return row[0] in ITEM and all(cell.removesuffix(".0").isdecimal() for cell in row[2:6])


def parameters(cells: Cells, name: str) -> Parameters:
    table = _item_rows(cells, name)
    factors, kind, categories = (table.numbers(column, required=True) for column in FIELDS[3:])
    table.faults(factors != 1, "factors", "only one-factor models can be read")
    table.faults(~np.isin(kind, [THREE_PL, GRADED, NOMINAL]), "model", "the model code must be 1, 2 or 3")
    table.faults(
        ~np.isin(categories, np.arange(2, MAX_STEPS + 2)) | ((kind == THREE_PL) & (categories != 2)),
        "categories",
        f"a 3PL item has 2 categories, and any other 2 to {MAX_STEPS + 1}",
    )
    table.refuse()
    steps = categories.astype(int) - 1
    count = np.select([kind == THREE_PL, kind == GRADED], [3, steps + 1], 2 * steps + 3)
    written = np.count_nonzero(table.cells.codes[:, len(FIELDS) :], axis=1)
    for row in np.flatnonzero(written != count).tolist():
        table.fault(row, None, f"the item needs {count[row]} parameters, but has {written[row]}")
    table.refuse()
    p = np.column_stack(
        [table.numbers(len(FIELDS) + n, required=True, where=count > n) for n in range(count.max())]
    )
    table.refuse()
    a, intercept = np.full((2, len(table), steps.max()), np.nan)
    guessing = np.full(len(table), np.nan)
    for row, (values, m) in enumerate(zip(p, steps, strict=True)):
        if kind[row] == THREE_PL:
            guessing[row] = np.exp(-np.logaddexp(0, -values[0]))
            intercept[row, 0], a[row, 0] = values[1:3]
        elif kind[row] == GRADED:
            intercept[row, :m], a[row, :m] = values[:m], values[m]
        elif values[0] == values[m + 2] == TREND:
            with np.errstate(all="ignore"):
                rise = np.diff(_trend(m), axis=0)
                a[row, :m] = values[m + 1] * (rise @ values[1 : m + 1])
                intercept[row, :m] = rise @ values[m + 3 : 2 * m + 3]
        else:
            table.fault(row, None, "only a nominal item with flexMIRT's default Trend contrasts can be read")
    table.refuse()
    model = np.select([kind == THREE_PL, steps == 1, kind == GRADED], ["3PL", "2PL", "GR"], "GPC")
    ids, b = table.labels("label", "item", unique=False), trimmed(difficulties(a, intercept))
    upper = np.full(len(table), np.nan)
    groups = [cells.row(n) for n in np.flatnonzero(np.isin(cells.texts[cells.codes[:, 0]], GROUP)).tolist()]
    # A normal population is a mean and a variance; an empirical histogram has many more cells.
    normal = len(groups) == 1 and not any(groups[0][7:])
    remark = population(*groups[0][5:7]) if normal else "its population does not set the prior" * bool(groups)
    return Parameters(table, ids, model.astype(object), a, b, guessing, upper, {}, "flexMIRT", remark)


def _item_rows(cells: Cells, name: str) -> Table:
    """Leaves out the population rows, and an item's repeats in further groups."""
    start = next(n for n in range(len(cells)) if _is_record(cells.row(n)))
    titles = np.count_nonzero(cells.codes, axis=1) < len(FIELDS)
    cells = cells.take(~titles | (np.arange(len(cells)) >= start))
    header = FIELDS + [""] * (cells.codes.shape[1] - len(FIELDS))
    table = Table(name, header, cells)
    kinds = table.text("type")
    table.faults(~np.isin(kinds, ITEM + GROUP), "type", "a row starts with 1 (item) or 0 (group)")
    keep, first = np.isin(kinds, ITEM), dict[str, int]()
    for row in np.flatnonzero(keep).tolist():
        label, group = cells.texts[cells.codes[row, 1:3]]
        if (earlier := first.setdefault(label, row)) != row:
            keep[row] = False
            if group == cells.texts[cells.codes[earlier, 2]]:
                table.fault(row, "label", f"item {label} is already in row {cells.rows[earlier]}")
            elif (cells.codes[row, 3:] != cells.codes[earlier, 3:]).any():
                cause = f"item {label} has other parameters in row {cells.rows[earlier]}"
                table.fault(row, "group", f"{cause}; keep the rows of one group only")
    table.refuse()
    if not keep.any():
        raise table.error("the file has no items")
    return replace(table, cells=cells.take(keep))


def _trend(steps: int) -> Floats:
    """The Fourier basis of Thissen, Cai and Bock: a straight line, then half-waves. One row a category."""
    score = np.arange(steps + 1.0)[:, None]
    return np.hstack([score, np.sin(np.pi * score * np.arange(1, steps) / steps)])
