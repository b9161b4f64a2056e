"""Holds each shadow test to its examinee's time, by the multiplier of that row: a price on a second.

A test that is best at some price is the best of all that take no longer. So the search is for the lowest
price at which the best test fits, and each step is a solve of the plain blueprint.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.shadow.objective import ShadowObjective
from shadowcat.mip.shadow.solver import Shadows

# At a price of 1, the mean item's time costs as much as the best item is worth.
LOWEST, FIRST, HIGHEST = 1e-3, 0.2, 1e3
FIRST_STEP = 1.25  # from the last position's price; each step is the square of the one before
CLOSE_PRICES = 1.1
SPARE = 0.02  # a test that leaves under this share of its allowance is good enough


def solve_within_time(
    solve: Callable[[Ints, ShadowObjective], tuple[Shadows, Floats]],
    objective: ShadowObjective,
    seconds: Floats,
    given: Bools,
    allowance: Callable[[Ints, Bools], Floats],
    price: Floats,
) -> tuple[Shadows, Floats]:
    """The tests and their costs. Where none fits, the price ends at its highest, which gives the quickest.

    `solve` takes rows and their objective. `allowance` takes rows and their items to come, and gives the
    most that those items' `seconds` may add up to. `price` is where the search starts, and is updated.
    """
    n, n_items = given.shape
    worth = np.abs(objective.values).max(axis=1, keepdims=True)
    cost = np.where(worth > 0, worth, 1) * seconds / seconds.mean()
    too_low, enough, step = np.full(n, -np.inf), np.full(n, np.inf), FIRST_STEP
    rows, trial, best = np.arange(n), price.copy(), None
    while True:
        own = objective.take(rows)
        found, rank = solve(rows, replace(own, values=own.values - trial[:, None] * cost[rows]))
        to_come = found.chosen[:, :n_items] & ~given[rows]
        needed, allowed = (to_come * seconds).sum(axis=1), allowance(rows, to_come)
        fits = needed <= allowed
        kept = fits | (trial == HIGHEST)
        best = best or (found, rank)
        best[0].put(rows[kept], found.take(kept))
        best[1][rows[kept]], price[rows[kept]] = rank[kept], trial[kept]
        enough[rows[kept]], too_low[rows[~fits]] = trial[kept], trial[~fits]

        settled = (enough[rows] <= CLOSE_PRICES * np.maximum(too_low[rows], 0)) | (enough[rows] <= LOWEST)
        rows = rows[~(settled | (fits & (needed >= (1 - SPARE) * allowed)))]
        if not len(rows):
            return best
        trial, step = _next_price(too_low[rows], enough[rows], step), min(step**2, HIGHEST)


def _next_price(too_low: Floats, enough: Floats, step: float) -> Floats:
    """Step up or down until the price is bracketed, and then halve the bracket on a log scale."""
    up = np.minimum(np.where(too_low > 0, too_low * step, FIRST), HIGHEST)
    down = np.where(enough / step > LOWEST, enough / step, np.where(too_low < 0, 0, LOWEST))
    between = np.sqrt(too_low.clip(min=0) * enough.clip(max=HIGHEST))
    return np.where(enough == np.inf, up, np.where(too_low > 0, between, down))
