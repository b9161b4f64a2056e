"""The best test where only items are left to choose."""

from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import (
    add_column,
    copy_into,
    crossing,
    floats,
    ints,
    miss_cost,
    reduce_costs,
    row_income,
)
from shadowcat.mip.shadow.search.flips import cheapest_flips
from shadowcat.mip.shadow.search.prices import ease_prices, sweep_prices

ROUNDING = 2e-15  # of a sum of costs, as a share of it
SHORTLIST = 24  # columns that are priced, besides twice as many as the last test had free


class Task(NamedTuple):
    """One examinee's shadow test, while it is looked for."""

    cost: Floats
    values: Floats  # the part of the items' costs that `gap` is a share of
    gap: float
    best: Bools  # the best valid test so far; or, while `standing` has none, a test to start from
    standing: Any  # one record of STANDING


@inner
def appraise(matrix: Matrix, limits: Any, task: Task) -> None:
    """Work out the standing of `task.best`."""
    activity, value, size, worth = floats(len(limits)), 0.0, 0.0, 0.0
    for column in range(len(task.best)):
        if task.best[column]:
            add_column(matrix, column, activity)
            value, size = value + task.cost[column], size + abs(task.cost[column])
            worth += task.values[column] if column < len(task.values) else 0.0
    for row in range(len(limits)):
        value -= miss_cost(limits[row], activity[row])
    standing = task.standing[0]
    standing.value, standing.allowance = value, task.gap * abs(worth) if task.gap < np.inf else np.inf
    # A test that rounding might have put behind is found again, and compared by its loss, which is finer.
    standing.to_beat = value + standing.allowance - ROUNDING * size if value > -np.inf else value


@inner
def best_items(
    matrix: Matrix, limits: Any, task: Task, taken: Ints, free: Ints, price: Floats, effort: Any
) -> bool:
    """Improve the task's test with those that hold `taken` and some of `free`, which is overwritten.

    Returns whether it is proved that no better one is among them.
    """
    m, cost, standing = len(limits), task.cost, task.standing[0]
    fixed, charge, best_price, value = floats(m), floats(m), floats(m), 0.0
    for column in taken:
        add_column(matrix, column, fixed)
        value += cost[column]
    for row in range(m):
        is_full = fixed[row] + limits[row].least_step > limits[row].upper
        charge[row] = np.inf if is_full else price[row]
    reduced, key, weight = floats(len(free)), floats(len(free)), floats(len(free))
    reduce_costs(matrix, cost, charge, free, reduced)
    n, n_known = 0, 0
    for place in range(len(free)):
        free[n], reduced[n] = free[place], reduced[place]
        n_known += task.best[free[place]]
        n += reduced[place] > -np.inf

    listed, shortlist, nodes, rounds = ints(n), ints(n + 1), effort.first_nodes, 0
    passes, least_bound = np.int64(0), np.inf
    while True:
        rounds += 1
        threshold, size, n_listed = -np.inf, SHORTLIST + 2 * n_known, 0
        if n > 1.5 * size and n_known > 0 and rounds < 10:
            for place in range(n):
                key[place], weight[place] = reduced[place], 1.0
            threshold = crossing(key[:n], weight, float(size))[0]
        for place in range(n):
            listed[place] |= (reduced[place] >= threshold) | task.best[free[place]]
            shortlist[n_listed] = free[place]
            n_listed += listed[place]
        floor = standing.to_beat - value
        if passes:
            ease_prices(matrix, limits, cost, shortlist[:n_listed], fixed, price, passes)
        if not sweep_prices(matrix, limits, cost, shortlist[:n_listed], fixed, price, effort.sweeps, floor):
            if n_listed == n:
                return True
            n_known = 0
            continue
        bound = (
            value + row_income(limits, price, fixed) + reduce_costs(matrix, cost, price, free[:n], reduced)
        )
        gap, overlooked, kept = bound - standing.to_beat, False, 0
        if gap <= 0:
            return True
        for place in range(n):
            left = reduced[place]
            overlooked |= (left > 0) & (listed[place] == 0)
            free[kept], reduced[kept], listed[kept] = free[place], left, listed[place]
            kept += left > -gap
        if n_listed == n:  # after a cold start, the prices tell which columns matter
            n_known = 0
            for place in range(kept):
                listed[place], n_known = 0, n_known + (reduced[place] > 0) * (1 + (gap == np.inf))
        n = kept
        if bound < least_bound:
            least_bound = bound
            copy_into(best_price, price)
        elif overlooked:  # the shortlist has led the prices astray
            copy_into(price, best_price)
        if overlooked:
            continue

        allowance = standing.allowance if standing.value > -np.inf else task.gap * 1e3
        choice, loss, cleared = cheapest_flips(
            matrix, limits, free[:n], reduced, fixed, price, gap, allowance, np.int64(1), nodes
        )
        if len(loss):
            for column in range(len(task.best)):
                task.best[column] = False
            for column in taken:
                task.best[column] = True
            for place in range(n):
                task.best[free[place]] = choice[place]
            appraise(matrix, limits, task)
            gap = loss[0] - standing.allowance
        if cleared >= gap or gap <= 0:
            return True
        if nodes >= effort.nodes:
            return False
        nodes, passes = min(6 * nodes, effort.nodes), passes + effort.passes
