"""Prices the rows in turn, each so that the columns worth more than their charges just meet it."""

from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import (
    allowed_price,
    copy_into,
    crossing,
    floats,
    ints,
    reduce_costs,
    row_income,
)


@inner
def sweep_prices(
    matrix: Matrix,
    limits: Any,
    cost: Floats,
    columns: Ints,
    fixed: Floats,
    price: Floats,
    sweeps: int,
    floor: float,
) -> bool:
    """Lower the bound on what `columns` can add to a test that has `fixed` in its rows already.

    Stops once the bound is down to `floor`. Returns False if the columns cannot meet some hard row.
    """
    m, n = len(limits), len(columns)
    first, least, most = ints(m + 2), floats(m), floats(m)
    for column in columns:
        for k in range(matrix.start[column], matrix.start[column + 1]):
            row, entry = matrix.row[k], matrix.entry[k]
            first[row + 2] += 1
            least[row] += entry if entry < 0 else 0.0
            most[row] += entry if entry > 0 else 0.0
    binding, n_binding, possible = ints(m), 0, True
    for row in range(m):
        limit, low, high = limits[row], fixed[row] + least[row], fixed[row] + most[row]
        if (low > limit.upper and limit.over == np.inf) or (high < limit.lower and limit.under == np.inf):
            possible = False
        if (price[row] > 0 and high <= limit.upper) or (price[row] < 0 and low >= limit.lower):
            price[row] = 0.0
        if low < limit.lower or high > limit.upper:
            binding[n_binding] = row
            n_binding += 1
        first[row + 2] += first[row + 1]
    if not possible:
        return False
    member, entries = ints(first[m + 1]), floats(first[m + 1])
    for place in range(n):
        for k in range(matrix.start[columns[place]], matrix.start[columns[place] + 1]):
            at = first[matrix.row[k] + 1]
            member[at], entries[at] = place, matrix.entry[k]
            first[matrix.row[k] + 1] = at + 1

    reduced, key, weight = floats(n), floats(n), floats(n)
    reduce_costs(matrix, cost, price, columns, reduced)
    for _ in range(sweeps):
        settled = True
        for row in binding[:n_binding]:
            limit, old, begin, size = limits[row], price[row], first[row], first[row + 1] - first[row]
            # A column's key is the price at which it stops adding to the row.
            now, at_zero, low, high = 0.0, 0.0, -np.inf, np.inf
            for k in range(size):
                at = np.uint32(begin + k)
                own, heft = old + reduced[np.uint32(member[at])] / entries[at], abs(entries[at])
                key[k], weight[k] = own, heft
                now += heft * (own > old)
                at_zero += heft * (own > 0)
                above, under = own if own > old else np.inf, -np.inf if own > old else own
                low, high = under if under > low else low, above if above < high else high
            fewest, room = limit.lower - fixed[row] - least[row], limit.upper - fixed[row] - least[row]
            if fewest < at_zero < room:
                new = 0.0
                settled &= old == 0
            else:
                need = room if at_zero >= room else fewest
                if now != need:
                    low, high = crossing(key[:size], weight, need)
                if fewest < room:
                    low, high = (max(low, 0.0), high) if at_zero >= room else (low, min(high, 0.0))
                new = allowed_price(limit, _between(low, high, old))
                settled &= now == need or new == old
            if new != old:
                price[row] = new
                for k in range(size):
                    at = np.uint32(begin + k)
                    reduced[np.uint32(member[at])] -= (new - old) * entries[at]
        bound = row_income(limits, price, fixed)
        for left in reduced:
            bound += left if left > 0 else 0.0
        if settled or bound <= floor:
            break
    return True


@inner
def _between(low: float, high: float, old: float) -> float:
    """A price well inside the range. At either end a column is tied, and ties stall the other rows."""
    if low > -np.inf and high < np.inf:
        return (low + high) / 2
    if low < old < high:
        return old
    return high - 0.05 * abs(high) - 1e-3 if high < np.inf else low + 0.05 * abs(low) + 1e-3


@inner
def ease_prices(
    matrix: Matrix, limits: Any, cost: Floats, columns: Ints, fixed: Floats, price: Floats, passes: int
) -> None:
    """Move all prices together, where crossing rows have stalled the sweeps: the method of multipliers.

    Columns may be taken in part. A row charges its price, plus `stiffness` for each unit that it is off its
    bound. Each column in turn moves towards its best share, and then the charges become the prices.
    """
    start, rows, entry, m, n = matrix.start, matrix.row, matrix.entry, len(limits), len(columns)
    share, give, moving = floats(n), floats(n), ints(n + 1)
    activity, charge, firmness = floats(m), floats(m), floats(m)
    copy_into(activity, fixed)
    reduce_costs(matrix, cost, price, columns, share)
    size, stiffest = 0.0, 1e-6
    for place in range(n):
        column, curvature = columns[place], 1e-9
        size, stiffest = size + np.log(abs(share[place]) + 1e-3), max(stiffest, abs(cost[column]))
        share[place] = share[place] > 0
        for k in range(start[column], start[column + 1]):
            activity[rows[k]] += share[place] * entry[k]
            firmness[rows[k]] = limits[rows[k]].scale
            curvature += entry[k] ** 2 * firmness[rows[k]]
        give[place] = 1 / curvature
    stiffness, n_moving, live, n_live = 0.2 * np.exp(size / max(n, 1)), 0, ints(m + 1), 0
    for row in range(m):
        live[n_live] = row
        n_live += firmness[row] > 0
    live = live[:n_live]
    for turn in range(passes):
        for row in live:
            firmness[row] = stiffness * limits[row].scale
            charge[row] = _charge(limits[row], price[row], firmness[row], activity[row])
        # Most passes skip the columns that are far from moving.
        is_full, moved, off, kept, slackness = turn % 6 == 0, 0.0, 0.0, 0, 1 / stiffness
        for at in range(n if is_full else n_moving):
            place = np.uint32(at if is_full else moving[at])
            column = np.uint32(columns[place])
            left, begin, end = cost[column], start[column], start[column + np.uint32(1)]
            for k in range(begin, end):
                left -= charge[rows[k]] * entry[k]
            change = min(max(left * give[place] * slackness, -share[place]), 1 - share[place])
            moving[kept] = place
            kept += (change != 0) | (abs(left) < 2 * stiffness) | (not is_full)
            if change != 0:
                share[place], moved = share[place] + change, moved + change**2
                for k in range(begin, end):
                    row = rows[k]
                    activity[row] += change * entry[k]
                    charge[row] = _charge(limits[row], price[row], firmness[row], activity[row])
        n_moving = kept
        for row in live:
            off += (charge[row] - price[row]) ** 2 / limits[row].scale
            price[row] = charge[row]
        off *= slackness**2
        if is_full and off + moved < 1e-3:
            break
        if off > 6 * moved:
            stiffness = min(stiffness * 1.3, stiffest)
        elif moved > 9 * off:
            stiffness /= 1.3


@inner
def _charge(limit: Any, price: float, firmness: float, activity: float) -> float:
    over, under = price + firmness * (activity - limit.upper), price + firmness * (activity - limit.lower)
    return min(max(over, 0.0), limit.over) + max(min(under, 0.0), -limit.under)
