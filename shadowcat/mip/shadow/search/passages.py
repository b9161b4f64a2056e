"""The best test with passages.

Each passage is priced whole, with its best allowed items. That ranks the sets of passages by a bound, and the
items are then chosen within each set that could still hold a better test.
"""

from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix, Passages
from shadowcat.mip.shadow.search.basics import (
    add_column,
    allowed_price,
    copy_into,
    floats,
    ints,
    reduce_costs,
    row_income,
    smallest,
)
from shadowcat.mip.shadow.search.flips import cheapest_flips
from shadowcat.mip.shadow.search.items import Task, best_items
from shadowcat.mip.shadow.search.prices import sweep_prices


@inner
def _bound(
    matrix: Matrix,
    passages: Passages,
    limits: Any,
    cost: Floats,
    lower: Bools,
    allowed: Ints,
    ends: Ints,
    undecided: Ints,
    price: Floats,
    left: Floats,
    reduced: Floats,
    fixed: Floats,
    activity: Floats,
) -> float:
    """The bound at these prices, with the rows of passages alone priced afresh.

    Fills in what is `left` of the allowed columns' costs, the `reduced` costs of the undecided passages, what
    the others have `fixed` in the rows of passages, and the `activity` of the choice that the prices suggest.
    """
    split, n_passages = passages.first_row, len(passages.fewest)
    n_items = len(cost) - n_passages
    charge, worth = floats(len(limits)), floats(n_passages)
    copy_into(charge, price[:split])
    reduce_costs(matrix, cost, charge, allowed, left)
    for row in range(len(limits)):
        activity[row] = 0.0
    for row in range(len(fixed)):
        fixed[row] = 0.0
    bound, wanted = row_income(limits, charge, activity), ints(len(allowed))
    for place in range(ends[0]):
        if lower[allowed[place]] or left[place] > 0:
            bound += left[place]
            add_column(matrix, allowed[place], activity)
    for passage in range(n_passages):
        begin, end, count = ends[passage], ends[passage + 1] - 1, 0
        if end < begin:
            continue
        total = left[end]
        for place in range(begin, end):
            wanted[place] = lower[allowed[place]] | passages.pivot[allowed[place]] | (left[place] > 0)
            count, total = count + wanted[place], total + wanted[place] * left[place]
        while not passages.fewest[passage] <= count <= passages.most[passage]:
            side, change, gain = 1 if count < passages.fewest[passage] else -1, begin, -np.inf
            for place in range(begin, end):
                is_held = lower[allowed[place]] | passages.pivot[allowed[place]]
                if wanted[place] == (side < 0) and not is_held and side * left[place] > gain:
                    change, gain = place, side * left[place]
            wanted[change], count, total = side > 0, count + side, total + gain
        worth[passage], wanted[end] = total, 1

    own_limits, own_price, is_in = limits[split:], price[split:], ints(n_passages)
    for passage in range(n_passages):
        if lower[n_items + passage]:
            bound, is_in[passage] = bound + worth[passage], 1
            add_column(passages.matrix, passage, fixed)
    sweeps = np.int64(2)
    if not sweep_prices(passages.matrix, own_limits, worth, undecided, fixed, own_price, sweeps, -np.inf):
        return -np.inf
    bound += row_income(own_limits, own_price, fixed)
    bound += reduce_costs(passages.matrix, worth, own_price, undecided, reduced)
    for place in range(len(undecided)):
        is_in[undecided[place]] = reduced[place] > 0
    for passage in range(n_passages):
        if is_in[passage]:
            for place in range(ends[passage], ends[passage + 1]):
                if wanted[place]:
                    add_column(matrix, allowed[place], activity)
    return bound


@inner
def _step_prices(
    passages: Passages, limits: Any, activity: Floats, excess: float, price: Floats, direction: Floats
) -> None:
    """One subgradient step on the rows of items, of the size that would lower the bound by `excess`."""
    norm = 0.0
    for row in range(len(passages.fewest), passages.first_row):
        limit, level = limits[row], activity[row]
        goal = min(max(level, limit.lower), limit.upper)
        if price[row] != 0:
            goal = limit.upper if price[row] > 0 else limit.lower
        direction[row] = 0.0 if price[row] == 0 and level == goal else level - goal + 0.5 * direction[row]
        norm += direction[row] ** 2 * limit.scale
    if norm == 0:
        return
    for row in range(len(passages.fewest), passages.first_row):
        limit, new = limits[row], price[row] + excess / norm * direction[row] * limits[row].scale
        if limit.lower < limit.upper and (new * price[row] < 0 or price[row] == 0 == direction[row]):
            new = 0.0
        price[row] = allowed_price(limit, new)


@inner
def best_passages(
    matrix: Matrix,
    passages: Passages,
    limits: Any,
    task: Task,
    lower: Bools,
    upper: Bools,
    price: Floats,
    effort: Any,
    unsolved: Any,
) -> int:
    """Improve the task's test. Returns how many sets of passages may still hold a better one, and marks
    them in the rows of `unsolved`; or -1 if they are not known.
    """
    n_passages, m, split, standing = len(passages.fewest), len(limits), passages.first_row, task.standing[0]
    n_items = len(task.cost) - n_passages
    for passage in range(n_passages):
        price[passage] = 0.0  # its size is kept to exactly
    # The allowed items that stand alone, and then those of each usable passage, followed by its own column.
    allowed, ends, undecided, n_undecided, n = (
        ints(len(task.cost)),
        ints(n_passages + 1),
        ints(n_passages),
        0,
        0,
    )
    for group in range(n_passages + 1):
        begin, given, held, barred = n, 0, 0, False
        for item in passages.members[passages.first_member[group] : passages.first_member[group + 1]]:
            allowed[n] = item
            n, given = n + upper[item], given + lower[item]
            held += lower[item] | passages.pivot[item]
            barred |= passages.pivot[item] > upper[item]
        if group > 0:
            passage, column = group - 1, n_items + group - 1
            lower[column] |= given > 0
            fits = max(held, passages.fewest[passage]) <= min(n - begin, passages.most[passage])
            if upper[column] and fits and not barred:
                allowed[n], undecided[n_undecided] = column, passage
                n, n_undecided = n + 1, n_undecided + (not lower[column])
            elif lower[column]:
                return 0
            else:
                n = begin
        ends[group] = n
    allowed, undecided = allowed[:n], undecided[:n_undecided]

    reduced, fixed, activity, trial, direction = (
        floats(n_undecided),
        floats(m - split),
        floats(m),
        floats(m),
        floats(m),
    )
    taken, free, is_in, seen, n_seen, n_unsolved = (
        ints(n),
        ints(n),
        ints(n_passages),
        ints(2 * effort.sets + 9),
        0,
        0,
    )
    # The first round tries the passages of the last test, or the only set that there is.
    choices, losses, cleared, bound = ints(n_undecided), floats(1), 0.0, np.inf
    for place in range(n_undecided):
        choices[place] = task.best[n_items + undecided[place]]
    wanted, steps, pace, left = 2, effort.steps, 1.0, floats(n)
    while True:
        order = smallest(losses, np.inf, len(losses))[0]
        for choice in order:
            lead = bound - losses[choice] - standing.to_beat
            if lead <= 0:
                break
            key, is_seen = 0, False
            for passage in range(n_passages):
                is_in[passage] = lower[n_items + passage]
            for place in range(n_undecided):
                is_in[undecided[place]] = choices[choice * n_undecided + place]
                key ^= is_in[undecided[place]] * passages.key[undecided[place]]
            for k in range(n_seen):
                is_seen |= seen[k] == key
            if is_seen:
                continue
            seen[n_seen], n_seen, n_taken, n_free = key, n_seen + 1, 0, 0
            for group in range(n_passages + 1):
                if group == 0 or is_in[group - 1]:
                    for place in range(ends[group - 1] if group else 0, ends[group]):
                        column = allowed[place]
                        is_taken = lower[column] or column >= n_items
                        taken[n_taken] = free[n_free] = column
                        may_pay = group > 0 or left[place] > -lead
                        n_taken, n_free = n_taken + is_taken, n_free + (may_pay and not is_taken)
            own = trial if n_undecided else price
            copy_into(own, price)
            if not best_items(matrix, limits, task, taken[:n_taken], free[:n_free], own, effort):
                if n_unsolved == len(unsolved):
                    return -1
                for passage in range(n_passages):
                    unsolved[n_unsolved, passage] = is_in[passage]
                n_unsolved += 1
        if n_undecided == 0 or bound - cleared <= standing.to_beat:
            return n_unsolved
        if wanted >= effort.sets:
            return -1

        # The last pass returns to the best prices found.
        copy_into(trial, price)
        bound, failures = np.inf, 0
        for step in range(steps + 1):
            if step == steps:
                copy_into(trial, price)
            now = _bound(
                matrix,
                passages,
                limits,
                task.cost,
                lower,
                allowed,
                ends,
                undecided,
                trial,
                left,
                reduced,
                fixed,
                activity,
            )
            if now <= standing.to_beat:
                return n_unsolved
            failures = 0 if now < bound else failures + 1
            if now < bound or step == steps:
                bound = now
                copy_into(price, trial)
            if failures == 3:
                pace, failures = pace / 2, 0
            excess = min(bound - standing.value, 0.1 * abs(bound) if standing.value == -np.inf else np.inf)
            _step_prices(passages, limits, activity, pace * excess, trial, direction)
        wanted, steps, gap = 4 * wanted, 2 * steps, bound - standing.to_beat
        choices, losses, cleared = cheapest_flips(
            passages.matrix,
            limits[split:],
            undecided,
            reduced,
            fixed,
            price[split:],
            gap,
            0.0,
            wanted,
            500 * wanted,
        )
        if cleared >= gap:
            cleared = np.inf
