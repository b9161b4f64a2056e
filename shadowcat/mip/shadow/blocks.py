"""Many small relaxations as the diagonal blocks of one linear program."""

from dataclasses import dataclass

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, places
from shadowcat.mip.model.highs import Simplex, Vertex
from shadowcat.mip.model.program import ROW_TOLERANCE
from shadowcat.mip.shadow.nodes import SearchNodes
from shadowcat.mip.shadow.objective import VALUE_SCALE
from shadowcat.mip.shadow.presolved import Presolved

WHOLE = 1e-7  # how near to 0 or 1 a binary must be
UNDO_COST = 5  # of undoing a branch, as a multiple of the block's largest cost


@dataclass(eq=False)
class _Columns:
    """The working columns of all blocks, then a twin of each branched column, which can undo the branch."""

    block: Ints
    column: Ints
    price: Floats
    lower: Floats
    upper: Floats
    status: Ints
    real: int  # how many are not twins


@dataclass(eq=False)
class _Rows:
    """The rows of all blocks, and their entries in the order of `_Columns`."""

    cell: Ints  # block × the presolved's rows + row
    held: Floats  # what the columns outside the working set add
    lower: Floats
    upper: Floats
    owner: Ints
    row: Ints
    value: Floats


def solve_blocks(
    simplex: Simplex, presolved: Presolved, cost: Floats, nodes: SearchNodes
) -> tuple[Floats, Bools, Ints] | None:
    """Solve each node over its working set, and update it. Returns each one's bound, `solved` and `split`."""
    n, m = nodes.tight.shape
    columns = _columns(presolved, cost, nodes)
    held = places(nodes.point > nodes.working)
    rows = _rows(presolved, nodes, columns, held)
    tight, duals = nodes.tight.reshape(-1), nodes.duals.reshape(-1)
    if (vertex := _vertex(simplex, nodes, columns, rows)) is None:
        return None

    block, column, real = columns.block, columns.column, columns.real
    rounded = np.where(column < presolved.n_binary, vertex.x.round(), vertex.x)
    rounded[real:] = 0
    nodes.point[block[:real], column[:real]] = rounded[:real] > 0.5
    nodes.basic[:] = False
    nodes.basic[block[vertex.basic], column[vertex.basic]] = True
    tight[rows.cell], duals[rows.cell] = vertex.tight, vertex.duals * vertex.tight

    distance = np.abs(vertex.x - rounded)
    activity = np.bincount(rows.row, rows.value * rounded[rows.owner], len(rows.cell))
    miss = np.maximum(rows.lower - activity, activity - rows.upper)
    broken = rows.cell[miss > ROW_TOLERANCE * np.maximum(1, np.abs(activity + rows.held))]
    solved = np.ones(n, dtype=bool)
    solved[block[distance > WHOLE]] = solved[broken[presolved.hard[broken % m]] // m] = False
    x = np.where(solved[block], rounded, vertex.x)
    bound = np.bincount(block, columns.price * x, n) + np.bincount(held[0], cost[held], n)
    return bound, solved, _splits(presolved, columns, distance, n)


def _vertex(simplex: Simplex, nodes: SearchNodes, columns: _Columns, rows: _Rows) -> Vertex | None:
    """An `artificial` row gets a basic column of its own, fixed at 0, to start from its price."""
    n, duals = len(columns.block), nodes.duals.take(rows.cell)
    artificial = np.flatnonzero(nodes.artificial.take(rows.cell))
    zeros, added_columns = np.zeros(len(artificial)), np.arange(n, n + len(artificial))
    own = columns.price, columns.lower, columns.upper, columns.status, rows.owner, rows.row, rows.value
    added = (
        duals[artificial],
        zeros,
        zeros,
        np.full(len(added_columns), Simplex.BASIC),
        added_columns,
        artificial,
        zeros + 1,
    )
    price, lower, upper, status, owner, row, value = map(np.concatenate, zip(own, added, strict=True))
    vertex = simplex.solve(
        price,
        (lower, upper),
        (rows.lower, rows.upper),
        (np.append(0, np.bincount(owner, minlength=len(price)).cumsum()), row, value),
        (status, np.where(nodes.tight.take(rows.cell), (duals > 0) * Simplex.UPPER, Simplex.BASIC)),
    )
    if vertex is None:
        return None
    nodes.artificial.put(rows.cell[artificial], vertex.basic[n:])
    return Vertex(vertex.x[:n], vertex.duals, vertex.basic[:n], vertex.tight)


def _columns(presolved: Presolved, cost: Floats, nodes: SearchNodes) -> _Columns:
    nodes.working |= nodes.basic
    nodes.working[:, presolved.n_binary :] = True
    cell = np.flatnonzero(nodes.working)
    block, column = np.divmod(cell, cost.shape[1])
    price, lower, upper = (
        cost.take(cell),
        nodes.lower.take(cell) * 1.0,
        nodes.upper.take(cell) * presolved.reach[column],
    )
    if presolved.passages is not None:
        owner, row, value = presolved.entries(column)
        gains = price > np.bincount(owner, value * nodes.duals[block[owner], row], len(cell))
        presolved.passages.tie(nodes, block, column, gains & (lower < upper))
    status = np.where(nodes.basic.take(cell), Simplex.BASIC, nodes.point.take(cell) * Simplex.UPPER)
    parts = [block, column, price, lower, upper, status]
    if len(undo := np.flatnonzero(nodes.branched >= 0)):
        twin = nodes.branched[undo]
        up = nodes.lower[undo, twin]
        dear = (
            UNDO_COST * np.maximum.reduceat(np.abs(price), np.searchsorted(block, np.arange(len(cost))))[undo]
        )
        twins = undo, twin, np.where(up, dear, -dear), -1.0 * up, 1.0 - up, up * Simplex.UPPER
        parts = [np.concatenate(pair) for pair in zip(parts, twins, strict=True)]
    block, column, price, lower, upper, status = parts
    return _Columns(block, column, price, lower, upper, status, len(cell))


def _rows(presolved: Presolved, nodes: SearchNodes, columns: _Columns, held: tuple[Ints, Ints]) -> _Rows:
    """A row that the working set cannot break is left out, unless the basis needs it."""
    m = nodes.tight.shape[1]
    owner, row, value = presolved.entries(columns.column)
    held_owner, held_row, held_value = presolved.entries(held[1])
    entry, held_entry = columns.block[owner] * m + row, held[0][held_owner] * m + held_row
    touched = (nodes.tight | presolved.never_empty).reshape(-1)
    touched[entry] = touched[held_entry] = True
    cell = np.flatnonzero(touched)
    place = np.empty(len(touched), dtype=np.intp)
    place[cell] = np.arange(len(cell))
    row, base = place[entry], np.bincount(place[held_entry], held_value, len(cell))
    own = cell % m
    lower, upper = presolved.row_lower[own] - base, presolved.row_upper[own] - base

    ends = value * columns.lower[owner], value * columns.upper[owner]
    least, most = (np.bincount(row, end(*ends), len(cell)) for end in (np.minimum, np.maximum))
    # A price can stay where its row is at that bound whatever happens.
    resting = nodes.artificial.take(cell) & np.where(
        nodes.duals.take(cell) > 0, least == upper, most == lower
    )
    needed = (nodes.tight.take(cell) & ~resting) | (least < lower) | (most > upper)
    kept, inside = np.flatnonzero(needed), np.flatnonzero(needed[row])
    row = (needed.cumsum(dtype=np.int32) - 1)[row[inside]]
    return _Rows(cell[kept], base[kept], lower[kept], upper[kept], owner[inside], row, value[inside])


def _splits(presolved: Presolved, columns: _Columns, distance: Floats, n: int) -> Ints:
    """The most fractional column of each block: passages first, and bans before the rest."""
    split = np.full(n, -1)
    if len(at := np.flatnonzero(distance > 1e-11)):
        urgency = distance[at] + (columns.column[at] >= presolved.n_items) * (distance[at] > WHOLE)
        urgency *= 1 + (np.abs(columns.price[at]) > 2 * VALUE_SCALE)
        order = at[np.argsort(urgency, kind="stable")]
        split[columns.block[order]] = columns.column[order]
        split[columns.block[at[at >= columns.real]]] = -1  # its branch is undone, so it has no valid children
    return split
