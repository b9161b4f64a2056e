"""The best test with passages.

The prices rank the sets of passages by a bound, and the items are then chosen within each set that could
still hold a better test.
"""

from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inlined, inner
from shadowcat.mip.shadow.layout import Matrix, PassageLayout
from shadowcat.mip.shadow.search.basics import copy_into, flags, floats, indices, ints, smallest
from shadowcat.mip.shadow.search.flips import cheapest_flips
from shadowcat.mip.shadow.search.items import Task, best_items
from shadowcat.mip.shadow.search.passage_prices import Usable, best_offer, usable_columns

FIRST_SETS = 8  # that are tried before the prices are improved again; four times as many each time
MAX_NODES = 4_000_000  # in all sets together: about a second, after which the caller looks at the clock


@inlined
def best_passages(
    matrix: Matrix,
    passages: PassageLayout,
    limits: Any,
    task: Task,
    lower: Bools,
    upper: Bools,
    price: Floats,
    effort: Any,
    unsolved: Any,
) -> int:
    """Improve the task's test. Returns how many sets of passages may still hold a better one, and marks
    them in the rows of `unsolved`; or -1 if they are not known. The passages that every better test has, or
    lacks, are fixed in `lower` and `upper`.
    """
    usable = usable_columns(matrix, passages, limits, task.cost, lower, upper)
    if not usable.is_possible:
        return 0
    undecided, split, standing = usable.undecided, passages.first_row, task.standing[0]
    is_in, trial, left = flags(len(usable.decided)), floats(len(limits)), floats(len(usable.columns))
    seen, n_seen, n_unsolved = ints(1), 0, 0
    # The first round tries the passages of the last test, or the only set that there is.
    choices, losses = flags(len(undecided)), floats(int(standing.value > -np.inf or not len(undecided)))
    for place in range(len(undecided)):
        choices[place] = task.best[len(task.cost) - len(passages.fewest) + undecided[place]]
    wanted, cleared, bound = np.int64(0), 0.0, np.inf
    while True:
        for choice in smallest(losses, np.inf, len(losses))[0]:
            lead = bound - losses[choice] - standing.to_beat
            if lead <= 0:
                break
            key, is_seen = 0, False
            copy_into(is_in, usable.decided)
            for place in range(len(undecided)):
                is_in[undecided[place] + 1] = choices[choice * len(undecided) + place]
                key ^= is_in[undecided[place] + 1] * passages.key[undecided[place]]
            for k in range(n_seen):
                is_seen |= seen[k] == key
            if is_seen:
                continue
            if standing.nodes > MAX_NODES:
                return -1
            seen[n_seen], n_seen = key, n_seen + 1
            copy_into(trial, price)
            own = trial if len(undecided) else price
            taken, free = _columns_of(usable, is_in, left, lead, own)
            if not best_items(matrix, limits, task, taken, free, own, effort):
                if n_unsolved == len(unsolved):
                    return -1
                for passage in range(len(is_in) - 1):
                    unsolved[n_unsolved, passage] = is_in[passage + 1]
                n_unsolved += 1
        if not len(undecided) or bound - cleared <= standing.to_beat:
            return n_unsolved
        if wanted >= effort.sets:
            return -1

        bound, left, worth, level = best_offer(matrix, passages, limits, task, usable, price, effort.steps)
        wanted, gap = max(4 * wanted, FIRST_SETS), bound - standing.to_beat
        if gap <= 0:
            return n_unsolved
        for place in range(len(undecided)):
            column = len(task.cost) - len(passages.fewest) + undecided[place]
            lower[column], upper[column] = worth[place] > gap, worth[place] > -gap
        if wanted > FIRST_SETS and effort.wide < gap < np.inf:
            standing.is_wide = True
            return -1
        earlier, seen = seen, ints(n_seen + wanted)
        copy_into(seen, earlier[:n_seen])
        choices, losses, cleared = cheapest_flips(
            passages.matrix,
            limits[split:],
            undecided,
            worth,
            level[split:],
            price[split:],
            gap,
            0.0,
            wanted,
            500 * wanted,
        )
        if cleared >= gap:
            cleared = np.inf


@inner
def _columns_of(usable: Usable, is_in: Bools, left: Floats, lead: float, price: Floats) -> tuple[Ints, Ints]:
    """The columns that are taken and free with this set of groups. The others' sizes lose their prices.

    An item that stands alone is left out if it would cost the whole `lead` of the set's bound.
    """
    columns, first, held = usable.columns, usable.first, usable.held
    taken, free, n_taken, n_free = indices(len(columns) + 1), indices(len(columns) + 1), 0, 0
    for group in range(len(is_in)):
        if not is_in[group]:
            price[group - 1] = 0.0
            continue
        for place in range(first[group], first[group + 1]):
            column = taken[n_taken] = free[n_free] = columns[place]
            may_pay = group > 0 or left[place] > -lead
            n_taken, n_free = n_taken + held[column], n_free + (may_pay > held[column])
    return taken[:n_taken], free[:n_free]
