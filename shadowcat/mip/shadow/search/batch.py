"""The one call from Python into the search."""

from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.compiled import compiled
from shadowcat.mip.shadow.layout import PassageLayout, SearchLayout
from shadowcat.mip.shadow.search.basics import allowed_price, copy_into, flags, indices
from shadowcat.mip.shadow.search.items import Task, appraise, best_items
from shadowcat.mip.shadow.search.passages import best_passages


@compiled
def search_tests(
    layout: SearchLayout,
    passages: PassageLayout | None,
    limits: Any,
    cost: Floats,
    values: Floats,
    gap: float,
    lower: Bools,
    upper: Bools,
    row_lower: Floats,
    row_upper: Floats,
    chosen: Bools,
    prices: Floats,
    first: int,
    is_root: bool,
    efforts: Any,
    standing: Any,
    unsolved: Bools,
    narrowed: Bools,
) -> tuple[int, int]:
    """Replace the `chosen` tests and their `prices` by the best, from examinee `first` on.

    Stops at an examinee whose test it cannot prove, and returns their number and what `best_passages` said;
    `narrowed` then has the passages that a better test needs, and those that it may have. Below the root of a
    tree, the chosen test keeps its `standing`, even if it is outside the bounds.
    """
    n = chosen.shape[1]
    low, high, taken, free = flags(n), flags(n), indices(n + 1), indices(n + 1)
    for test in range(first, len(cost)):
        best, price = chosen[test], prices[test]
        for k, row in enumerate(layout.varying):
            limits[row].lower, limits[row].upper = row_lower[test, k], row_upper[test, k]
        for row, limit in enumerate(limits):
            limit.under = -cost[test, limit.under_column] if limit.under_column >= 0 else np.inf
            limit.over = -cost[test, limit.over_column] if limit.over_column >= 0 else np.inf
            price[row] = allowed_price(limit, price[row])
        task = Task(cost[test][:n], values[test], gap, layout.length, best, standing)
        standing[0].nodes, standing[0].is_wide = 0, False
        outside, clash, empty = False, False, True
        for column in range(n):
            low[column] = lower[test, column] | layout.forced[column]
            high[column] = upper[test, column] & layout.allowed[column]
            outside |= (low[column] > best[column]) | (best[column] > high[column])
            clash |= low[column] > high[column]
            empty &= not best[column]
        if is_root:
            appraise(layout.matrix, limits, task)
            if empty or outside:
                standing[0].value = standing[0].to_beat = -np.inf
        if clash:
            left = 0
        elif passages is None:  # Numba then compiles nothing for passages
            n_taken, n_free = 0, 0
            for column in range(n):
                taken[np.uint32(n_taken)] = free[np.uint32(n_free)] = column
                n_taken, n_free = n_taken + low[column], n_free + (high[column] > low[column])
            left = 1 - best_items(
                layout.matrix, limits, task, taken[:n_taken], free[:n_free], price, efforts[0]
            )
        else:
            left = best_passages(
                layout.matrix, passages, limits, task, low, high, price, efforts[0], unsolved
            )
        if standing[0].value == -np.inf:
            for column in range(n):
                best[column] = False
        if left:
            copy_into(narrowed[0], low[n - narrowed.shape[1] :])
            copy_into(narrowed[1], high[n - narrowed.shape[1] :])
            return test, left
    return len(cost), 0
