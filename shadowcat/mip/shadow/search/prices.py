"""Improves the prices of the rows, so that the columns worth more than their charges nearly meet them."""

from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import (
    ONE,
    allowed_price,
    cut_off,
    floats,
    indices,
    miss_cost,
    reduce_costs,
)
from shadowcat.mip.shadow.search.newton import HELD, Rounded, descend

MAX_ROWS = 500  # that are priced together; the work grows with their cube
MAX_PRICE = 1e7  # for one column's entry; rounding errors in a larger one would reach the tie-break
DAMPING = 0.02  # keeps a row with few columns from drifting far on what they alone say
IMPOSSIBLE = -1.0


class Groups(NamedTuple):
    """First the columns that are free by themselves; then each undecided passage's items and its own."""

    columns: Ints
    first: Ints  # place of each group
    held: Bools  # by column: it comes whenever its passage does


@inner
def improve_prices(
    matrix: Matrix,
    limits: Any,
    cost: Floats,
    groups: Groups,
    fixed: Floats,
    level: Floats,
    price: Floats,
    steps: int,
    gap: float,
    floor: float,
) -> float:
    """Lower the bound on what the `groups` can add to a test that has `fixed` in its rows already.

    The present prices put `level` in the rows, and their bound is `gap` above the best test. It may stop once
    the bound is under `floor`. Returns how coarse the new prices are; or IMPOSSIBLE, if the groups
    cannot meet some hard row.
    """
    low, high, group_of = _reach(matrix, limits, groups)
    rows, damping, m = indices(len(limits)), floats(len(limits)), 0
    for row in range(len(limits)):
        limit, least, most = limits[row], fixed[row] + low[row], fixed[row] + high[row]
        if not group_of[row] and miss_cost(limit, min(max(limit.lower, least), most)) == np.inf:
            return IMPOSSIBLE
        if least == most == (limit.upper if price[row] > 0 else limit.lower):
            continue  # its price costs nothing, and may be keeping other columns out
        if (price[row] > 0 and most <= limit.upper) or (price[row] < 0 and least >= limit.lower):
            price[row] = 0.0
        may_be_short = least < limit.lower and level[row] < limit.lower + limit.step / 2
        may_be_over = most > limit.upper and level[row] > limit.upper - limit.step / 2
        if (price[row] != 0 or may_be_short or may_be_over) and m < MAX_ROWS:
            rows[m], damping[m], m = row, DAMPING / limit.scale, m + 1

    bound, usual = _rounded(matrix, limits, cost, groups, fixed, price, rows[:m], low, high, group_of)
    change, width = descend(bound, damping[:m], max(min(usual / 2, gap / 10), 1e-3), steps, floor)
    for k in range(m):
        row = rows[k]
        limit, new = limits[row], price[row] + change[k]
        room = min(limit.upper - fixed[row], high[row]) - max(limit.lower - fixed[row], low[row])
        # The rounding leaves a small price on every row, even on one that has room.
        least, most = 1.5 * width if room > limit.step / 2 else 0.0, MAX_PRICE / limit.step
        price[row] = (
            allowed_price(limit, min(max(new, -most), most)) if abs(new) * limit.step >= least else 0.0
        )
    return width


@inner
def _reach(matrix: Matrix, limits: Any, groups: Groups) -> tuple[Floats, Floats, Ints]:
    """The least and most that the groups can add to each row, and the group that a passage's row is about."""
    columns, first, held = groups
    low, high, group_of = floats(len(limits)), floats(len(limits)), indices(len(limits))
    for group in range(len(first) - 1):
        for place in range(first[group], first[group + 1]):
            column = columns[place]
            for k in range(matrix.start[column], matrix.start[column + ONE]):
                row, entry, is_held = matrix.row[k], matrix.entry[k], False
                if group and limits[row].passage >= 0:
                    group_of[row], is_held = group, held[column]
                low[row] += entry if entry < 0 or is_held else 0.0
                high[row] += entry if entry > 0 or is_held else 0.0
    return low, high, group_of


@inner
def _rounded(
    matrix: Matrix,
    limits: Any,
    cost: Floats,
    groups: Groups,
    fixed: Floats,
    price: Floats,
    rows: Ints,
    low: Floats,
    high: Floats,
    group_of: Ints,
) -> tuple[Rounded, float]:
    """The bound as a function of the prices of these rows, and the usual size of a reduced cost.

    A row's lower bound, the room above it and a soft row's misses become columns too.
    """
    columns, first, held = groups
    number, left, extra = indices(len(limits)), floats(len(columns)), 4 * len(rows) + 1
    for k in range(len(rows)):
        number[rows[k]] = k + 1
    reduce_costs(matrix, cost, price, columns, left)
    size = extra
    for column in columns:
        size += np.int64(matrix.start[column + ONE] - matrix.start[column])
    start, local, entry = indices(len(columns) + extra), indices(size), floats(size)
    reduced, begin, lead = floats(len(columns) + extra), indices(len(first)), floats(len(first) - 1)
    at, n, lead[0] = np.uint64(0), 0, HELD
    for group in range(len(lead)):
        for place in range(first[group], first[group + 1]):
            column = columns[place]
            for k in range(matrix.start[column], matrix.start[column + ONE]):
                local[at], entry[at] = number[matrix.row[k]] - 1, matrix.entry[k]
                at += np.uint64(number[matrix.row[k]] > 0)
            bonus = HELD if group and held[column] else 0.0
            reduced[n], left[place] = left[place] + bonus, abs(left[place]) + bonus
            lead[group], start[n + 1], n = lead[group] - bonus, at, n + 1
        for k in range(len(rows)):
            row = rows[k]
            if group_of[row] != group:
                continue
            limit = limits[row]
            lower = min(max(limit.lower - fixed[row], low[row]), high[row])
            upper = min(max(limit.upper - fixed[row], low[row]), high[row])
            lead[group] -= HELD * (lower != 0)
            for room, worth in (
                (lower, HELD),
                (upper - lower, 0.0),
                (high[row] - upper, limit.over * (upper - high[row])),
                (low[row] - lower, limit.under * (low[row] - lower)),
            ):
                if room != 0 and worth > -np.inf:
                    local[at], entry[at], reduced[n] = k, -room, worth + price[row] * room
                    at, n = at + ONE, n + 1
                    start[n] = at
        begin[group + 1] = n
    usual = cut_off(left, HELD / 2, len(left) // 2)
    return Rounded(start, local, entry, reduced[:n], begin, lead), usual if usual < HELD / 2 else 2.0
