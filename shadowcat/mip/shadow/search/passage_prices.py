"""The bound on tests with passages, each priced whole with its best items; and prices that lower it."""

from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inlined, inner
from shadowcat.mip.shadow.layout import Matrix, PassageLayout
from shadowcat.mip.shadow.search.basics import (
    add_column,
    barring_full_rows,
    copy_into,
    flags,
    floats,
    indices,
    reduce_costs,
    row_income,
)
from shadowcat.mip.shadow.search.items import SHORTLIST, Task
from shadowcat.mip.shadow.search.prices import Groups, improve_prices
from shadowcat.mip.shadow.search.shortlist import shortlist

FEW_PASSAGES = 8  # with no more in doubt, trying their sets is quicker than pricing them
MAX_ROUNDS = 9


class Usable(NamedTuple):
    """What a test may still hold, in groups: the items that stand alone, and then each passage."""

    columns: Ints  # a passage's own follows its items
    first: Ints  # place of each group; a passage that cannot be used is empty
    decided: Bools  # by group: it is in every test
    undecided: Ints  # the other passages that can be used
    held: Bools  # by column: it comes whenever its group does
    fixed: Floats  # what the held columns of the decided groups put in the rows
    is_possible: bool


class Offer(NamedTuple):
    """What some prices say."""

    bound: float
    left: Floats  # of the cost of each usable column, before the price of its passage's size
    worth: Floats  # of each undecided passage
    level: Floats  # of the rows, in the choice that the prices suggest


@inner
def usable_columns(
    matrix: Matrix, passages: PassageLayout, limits: Any, cost: Floats, lower: Bools, upper: Bools
) -> Usable:
    members, first_member, n_groups = passages.members, passages.first_member, len(passages.fewest) + 1
    held, decided, fixed = flags(len(cost)), flags(n_groups), floats(len(limits))
    decided[0] = True
    for group in range(n_groups):
        for k in range(first_member[group], first_member[group + 1]):
            held[members[k]] = lower[members[k]] | passages.comes_along[members[k]]
            decided[group] |= lower[members[k]]
        for k in range(first_member[group], first_member[group + 1]):
            if decided[group] and held[members[k]]:
                add_column(matrix, members[k], fixed)

    columns, first, undecided = indices(len(cost) + 1), indices(n_groups + 1), indices(n_groups)
    left, n, n_undecided, is_possible = floats(len(cost)), 0, 0, True
    reduce_costs(matrix, cost, barring_full_rows(limits, floats(len(limits)), fixed), members, left)
    for group in range(n_groups):
        begin, n_held, fits = n, 0, True
        for k in range(first_member[group], first_member[group + 1]):
            column = columns[n] = members[k]
            is_allowed = upper[column] & ((left[k] > -np.inf) | (held[column] & decided[group]))
            n, n_held, fits = n + is_allowed, n_held + held[column], fits & (is_allowed >= held[column])
        if group:  # its own column is no item
            fits &= max(n_held - 1, passages.fewest[group - 1]) <= min(
                n - begin - 1, passages.most[group - 1]
            )
        if not fits:
            n, is_possible = begin, is_possible and not decided[group]
        elif not decided[group]:
            undecided[n_undecided], n_undecided = group - 1, n_undecided + 1
        first[group + 1] = n
    return Usable(columns[:n], first, decided, undecided[:n_undecided], held, fixed, is_possible)


@inlined
def best_offer(
    matrix: Matrix,
    passages: PassageLayout,
    limits: Any,
    task: Task,
    usable: Usable,
    price: Floats,
    steps: int,
) -> Offer:
    """Improve the prices, unless the present ones leave little in doubt."""
    listed, best_price, to_beat = flags(len(task.cost)), floats(len(limits)), task.standing[0].to_beat
    copy_into(listed, task.best)
    n_items, width, rounds = len(task.cost) - len(passages.fewest), 0.0, 0
    offer = best = _offer(matrix, passages, limits, task.cost, usable, price)
    while True:
        if offer.bound <= best.bound:
            best = offer
            copy_into(best_price, price)
        gap, in_doubt, overlooked = best.bound - to_beat, 0, 0.0
        for place in range(len(usable.undecided)):
            in_doubt += abs(best.worth[place]) < gap
            overlooked += 0.0 if listed[n_items + usable.undecided[place]] else max(offer.worth[place], 0.0)
        for place in range(usable.first[1]):
            overlooked += 0.0 if listed[usable.columns[place]] else max(offer.left[place], 0.0)
        if in_doubt <= FEW_PASSAGES or not steps or rounds == MAX_ROUNDS or (rounds and overlooked <= width):
            copy_into(price, best_price)
            return best
        rounds += 1
        groups = _shortlisted(matrix, passages, limits, task, usable, offer, price, listed, 1 << rounds // 4)
        copy_into(price, best_price)
        width = improve_prices(
            matrix, limits, task.cost, groups, usable.fixed, offer.level, price, steps, gap, -np.inf
        )
        offer = _offer(matrix, passages, limits, task.cost, usable, price)


@inner
def _offer(
    matrix: Matrix, passages: PassageLayout, limits: Any, cost: Floats, usable: Usable, price: Floats
) -> Offer:
    """The size of each passage is kept to exactly, and the price of that row is set to match."""
    columns, first, decided, held = usable.columns, usable.first, usable.decided, usable.held
    left, level, wanted = floats(len(columns)), floats(len(limits)), flags(len(columns))
    worth, n_undecided = floats(len(usable.undecided)), 0
    for passage in range(len(passages.fewest)):
        price[passage] = 0.0
    reduce_costs(matrix, cost, price, columns, left)
    bound = row_income(limits, price, level)
    for group in range(len(decided)):
        count, total = -1, 0.0  # a passage's own column is no item
        for place in range(first[group], first[group + 1]):
            is_wanted = wanted[place] = held[columns[place]] | (left[place] > 0)
            count, total = count + is_wanted, total + is_wanted * left[place]
        if count < 0:
            continue
        while group and not passages.fewest[group - 1] <= count <= passages.most[group - 1]:
            side = 1 if count < passages.fewest[group - 1] else -1
            change, gain, next_gain = first[group], -np.inf, -np.inf
            for place in range(first[group], first[group + 1]):
                own = side * left[place] if (wanted[place] == (side < 0)) > held[columns[place]] else -np.inf
                next_gain = max(next_gain, min(gain, own))
                change, gain = (place, own) if own > gain else (change, gain)
            wanted[change], count, total = side > 0, count + side, total + gain
            price[group - 1] = side * (gain + max(next_gain, gain - 200)) / 2
        if not decided[group]:
            worth[n_undecided], n_undecided = total, n_undecided + 1
        if decided[group] or total > 0:
            bound += total
            for place in range(first[group], first[group + 1]):
                if wanted[place]:
                    add_column(matrix, columns[place], level)
    return Offer(bound, left, worth, level)


@inner
def _shortlisted(
    matrix: Matrix,
    passages: PassageLayout,
    limits: Any,
    task: Task,
    usable: Usable,
    offer: Offer,
    price: Floats,
    listed: Bools,
    times: int,
) -> Groups:
    """The best free items of the decided groups and the best other passages, `times` as many as usual."""
    columns, first, held, split = usable.columns, usable.first, usable.held, passages.first_row
    free, left, n, n_held = indices(len(columns) + 1), floats(len(columns) + 1), 0, 0
    for group in range(len(usable.decided)):
        if usable.decided[group]:
            for place in range(first[group], first[group + 1]):
                free[n], left[n] = columns[place], offer.left[place] - (price[group - 1] if group else 0.0)
                n, n_held = n + (not held[columns[place]]), n_held + held[columns[place]]
    wanted, n_known, n_items = max(task.length - n_held, 1), 0, len(task.cost) - len(passages.fewest)
    items = shortlist(
        matrix, limits, free[:n], left, usable.fixed, times * (SHORTLIST + 3 * wanted // 2), listed
    )
    for passage in usable.undecided:
        n_known += task.best[n_items + passage]
    size = times * (3 + 3 * (n_known if n_known else wanted // 4) // 2)
    chosen = shortlist(
        passages.matrix,
        limits[split:],
        usable.undecided,
        offer.worth,
        usable.fixed[split:],
        size,
        listed[n_items:],
    )
    copy_into(free, items)
    n, begin = len(items), indices(len(chosen) + 2)
    begin[1] = n
    for k in range(len(chosen)):
        for place in range(first[chosen[k] + 1], first[chosen[k] + 2]):
            free[n], n = columns[place], n + 1
        begin[k + 2] = n
    return Groups(free[:n], begin, held)
