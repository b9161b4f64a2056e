"""The best test where only items are left to choose."""

from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import (
    add_column,
    barring_full_rows,
    copy_into,
    flags,
    floats,
    gains,
    indices,
    miss_cost,
    reduce_costs,
    row_income,
)
from shadowcat.mip.shadow.search.flips import cheapest_flips
from shadowcat.mip.shadow.search.prices import IMPOSSIBLE, Groups, improve_prices
from shadowcat.mip.shadow.search.shortlist import rule_out_dominated, shortlist

ROUNDING = 2e-15  # of a sum of costs, as a share of it
SHORTLIST = 16  # items that are priced, besides one and a half for each that is still to be chosen
MANY_OF_A_KIND = 6  # from here, ruling out the dominated saves more than it costs
MAX_ROUNDS = 20  # of pricing, after which flips are tried whatever was overlooked


class Task(NamedTuple):
    """One examinee's shadow test, while it is looked for."""

    cost: Floats
    values: Floats  # the part of the items' costs that `gap` is a share of
    gap: float
    length: int  # of the longest test
    best: Bools  # the best valid test so far; or, while `standing` has none, a test to start from
    standing: Any  # one record of STANDING


@inner
def appraise(matrix: Matrix, limits: Any, task: Task) -> None:
    """Work out the standing of `task.best`."""
    activity, value, size, worth = floats(len(limits)), 0.0, 0.0, 0.0
    for column in range(len(task.best)):
        if task.best[column]:
            add_column(matrix, np.uint32(column), activity)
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
    m, n, cost, standing = len(limits), len(free), task.cost, task.standing[0]
    fixed, level, best_price, value = floats(m), floats(m), floats(m), 0.0
    for column in taken:
        add_column(matrix, column, fixed)
        value += cost[column]
    reduced, listed, whole = floats(n), flags(len(cost)), indices(2)
    copy_into(listed, task.best)
    reduce_costs(matrix, cost, barring_full_rows(limits, price, fixed), free, reduced)
    if n > MANY_OF_A_KIND * len(matrix.example):
        rule_out_dominated(matrix, limits, free, fixed, reduced)

    wanted = max(task.length - len(taken), 1)
    size, nodes, steps = SHORTLIST + 3 * wanted // 2, effort.first_nodes, effort.steps
    rounds, least_bound, width = 0, np.inf, 0.0
    while True:
        bound = value + row_income(limits, price, fixed) + gains(reduced[:n])
        gap, kept, overlooked = bound - standing.to_beat, 0, 0.0
        if gap <= 0:
            return True
        for place in range(n):
            left = reduced[place]
            free[np.uint32(kept)], reduced[np.uint32(kept)] = free[place], left
            kept += left > -gap
        n = kept
        copy_into(level, fixed)
        for place in range(n):
            if reduced[place] > 0:
                add_column(matrix, free[place], level)
                overlooked += 0.0 if listed[free[place]] else reduced[place]

        # Where few columns are left, the prices that the search came with are often good enough.
        is_ready = overlooked <= width / 2 or rounds > MAX_ROUNDS if rounds else n < 3 * wanted + 8
        if is_ready or not effort.steps:
            allowance = standing.allowance if standing.value > -np.inf else task.gap * 1e3
            choice, loss, cleared = cheapest_flips(
                matrix, limits, free[:n], reduced, level, price, gap, allowance, np.int64(1), nodes
            )
            standing.nodes += nodes
            if len(loss):
                _keep(task, taken, free[:n], choice)
                appraise(matrix, limits, task)
                gap = loss[0] - standing.allowance
            if cleared >= gap or gap <= 0:
                return True
            if nodes > effort.first_nodes and effort.wide < gap < np.inf:
                standing.is_wide = True
                return False
            if nodes >= effort.nodes:
                return False
            if rounds:
                nodes, steps = min(6 * nodes, effort.nodes), steps + 1

        rounds += 1
        if width == IMPOSSIBLE or rounds % 4 == 0:
            size = min(2 * size, n)
        columns = shortlist(matrix, limits, free[:n], reduced, fixed, size, listed)
        if bound < least_bound:
            least_bound = bound
            copy_into(best_price, price)
        elif not is_ready:  # the shortlist has led the prices astray
            copy_into(price, best_price)
        whole[1], gap = len(columns), least_bound - standing.to_beat
        floor = standing.to_beat - value if len(columns) == n else -np.inf
        groups = Groups(columns, whole, listed)
        width = improve_prices(matrix, limits, cost, groups, fixed, level, price, steps, gap, floor)
        if width == IMPOSSIBLE and len(columns) == n:
            return True
        reduce_costs(matrix, cost, price, free[:n], reduced)


@inner
def _keep(task: Task, taken: Ints, free: Ints, choice: Bools) -> None:
    for column in range(len(task.best)):
        task.best[column] = False
    for column in taken:
        task.best[column] = True
    for place in range(len(free)):
        task.best[free[place]] = choice[place]
