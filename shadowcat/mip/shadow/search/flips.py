"""The cheapest changes to the choice that the prices suggest.

At any prices, taking each column with a positive reduced cost gives a bound. A test falls short of the bound
by its loss: the size of the reduced cost of each column that it flips, and the price of the room that it
leaves in each row. So the best test is the set of flips with the least loss, and only cheap ones are in it.
"""

from typing import Any

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import (
    ONE,
    bit_count,
    copy_into,
    flags,
    floats,
    ints,
    lowest_bit,
    miss_cost,
    smallest,
)


@inner
def _row_loss(limit: Any, price: float, activity: float) -> float:
    unused = 0.0 if price == 0 else price * ((limit.upper if price > 0 else limit.lower) - activity)
    return unused + miss_cost(limit, activity)


@inner
def cheapest_flips(
    matrix: Matrix,
    limits: Any,
    columns: Ints,
    reduced: Floats,
    suggested: Floats,
    price: Floats,
    gap: float,
    allowance: float,
    wanted: int,
    budget: int,
) -> tuple[Bools, Floats, float]:
    """The `wanted` valid choices of `columns` with the least losses under `gap`, within `budget` nodes.

    The choice that the prices suggest has `suggested` in the rows. Returns the choices, one after another, as
    a flag for each column; their losses; and a loss that no other choice is under. Once a choice is found,
    only one that is better by the `allowance` is looked for.
    """
    m, size = len(limits), len(columns)
    activity, toll = floats(m), floats(size)
    copy_into(activity, suggested)
    for place in range(size):
        toll[place] = abs(reduced[place])
    loss, losing, slot, n_losing = floats(m), ints(m), ints(m), 0
    for row in range(m):
        loss[row] = _row_loss(limits[row], price[row], activity[row])
        if loss[row] > 0:
            losing[n_losing], slot[row] = row, n_losing
            n_losing += 1
    if n_losing == 0 and wanted == 1:
        gap = min(gap, 1e-300)  # the suggested choice loses nothing

    # The cheap columns are numbered by rising cost, and a set of them is a row of bits.
    order, horizon = smallest(toll, gap, min(size, 40 + budget // 16))
    n, words = len(order), len(order) // 64 + 1
    cost, twin, last_of = floats(n), ints(n), ints(2 * len(matrix.example) if n else 0)
    movers = ints(2 * m * words)  # for each row, the flips that lower it and those that raise it
    free = ints(words)
    for flip in range(n - 1, -1, -1):
        column, leaves = columns[order[flip]], reduced[order[flip]] > 0
        cost[flip], kind = toll[order[flip]], 2 * matrix.kind[column] + leaves
        twin[flip], last_of[kind] = last_of[kind], flip  # the next flip with the same effect; 0 for none
        free[flip >> 6] |= 1 << (flip & 63)
        for k in range(matrix.start[column], matrix.start[column + ONE]):
            raises = (matrix.entry[k] > 0) != leaves
            movers[(2 * matrix.row[k] + raises) * words + (flip >> 6)] |= 1 << (flip & 63)

    choices, losses, n_found, worst = flags(wanted * size), floats(wanted), 0, 0
    path, flipped, spent, within = (ints(n + 1), ints(n + 1), floats(n + 2), ints(n + 2))
    usable, claimed, charge, repairs = (ints(words), ints(words), floats(m), ints(m))
    # Depth first under a ceiling on the loss, which rises until it meets the best choice found.
    ceiling, cleared, nodes, last_round = max(cost[14], 1e-6) if n > 28 else horizon, 0.0, 0, 0
    while True:
        depth, is_new, began, within[0] = 0, True, nodes, n
        ceiling = min(ceiling, gap)
        if wanted > 1:
            n_found = 0
        while nodes < budget:
            nodes += 1
            total = spent[depth]
            for k in range(n_losing):
                total += loss[losing[k]]
            if is_new and total < (gap if wanted == 1 else ceiling):
                at = n_found if n_found < wanted else worst
                losses[at], n_found = total, min(n_found + 1, wanted)
                for place in range(size):
                    choices[at * size + place] = reduced[place] > 0
                for k in range(depth):
                    choices[at * size + order[path[k]]] ^= flipped[k] == 1
                if n_found == wanted:
                    for k in range(wanted):
                        worst = k if losses[k] > losses[worst] else worst
                    gap = losses[worst] - allowance
                    ceiling = min(ceiling, gap)

            room, affordable = ceiling - spent[depth], within[depth]
            while affordable > 0 and cost[affordable - 1] >= room:
                affordable -= 1
            branch, fewest, dearest, needed = -1, 1 << 30, 0, 0.0
            for word in range(words):
                bits = affordable - 64 * word
                usable[word] = free[word] & (-1 if bits >= 64 else (1 << max(bits, 0)) - 1)
                if branch < 0 and usable[word]:
                    branch = 64 * word + lowest_bit(usable[word])

            # The least that each losing row must still cost, and the row with the fewest ways to mend it.
            for k in range(n_losing):
                row = losing[k]
                limit, level = limits[row], activity[row]
                goal = (
                    limit.upper
                    if price[row] > 0 or (price[row] == 0 and level > limit.upper)
                    else limit.lower
                )
                repairs[k] = (2 * row + (level < goal)) * words
                least, paid, ways, cheapest = loss[row], 0.0, 0, -1
                for word in range(words):
                    bits = movers[repairs[k] + word] & usable[word]
                    ways += bit_count(bits)
                    while bits and level != goal and paid < least:
                        flip = 64 * word + lowest_bit(bits)
                        bits &= bits - 1
                        cheapest = flip if cheapest < 0 else cheapest
                        level = (
                            min(level + limit.step, goal) if level < goal else max(level - limit.step, goal)
                        )
                        paid += cost[flip]
                        least = min(least, paid + _row_loss(limit, price[row], level))
                charge[k] = least
                if least > needed:
                    dearest, needed = k, least
                    if needed >= room:
                        break
                ways += (loss[row] < room) << 16
                if cheapest >= 0 and ways < fewest:
                    branch, fewest = cheapest, ways
            if 0 < needed < room:
                # Rows that no one flip helps together cost the sum of their charges.
                for word in range(words):
                    claimed[word] = movers[repairs[dearest] + word] & usable[word]
                for k in range(n_losing):
                    shared = 0
                    for word in range(words):
                        shared |= movers[repairs[k] + word] & claimed[word]
                    if k != dearest and not shared:
                        needed += charge[k]
                        for word in range(words):
                            claimed[word] |= movers[repairs[k] + word] & usable[word]

            is_new = branch >= 0 and needed < room
            if is_new:
                path[depth], flipped[depth], within[depth + 1] = branch, 1, affordable
                spent[depth + 1] = spent[depth] + cost[branch]
                free[branch >> 6] ^= 1 << (branch & 63)
                depth += 1
            else:
                # Back to the latest flip, which is then ruled out, and its dearer twins with it.
                while depth > 0:
                    branch = path[depth - 1]
                    flip = twin[branch]
                    while flip:
                        free[flip >> 6] ^= 1 << (flip & 63)
                        flip = twin[flip]
                    if flipped[depth - 1]:
                        flipped[depth - 1], spent[depth] = 0, spent[depth - 1]
                        break
                    free[branch >> 6] ^= 1 << (branch & 63)
                    depth -= 1
                if depth == 0:
                    break
            column, sign = columns[order[branch]], 1.0 if (reduced[order[branch]] > 0) != is_new else -1.0
            for k in range(matrix.start[column], matrix.start[column + ONE]):
                row = matrix.row[k]
                activity[row] += sign * matrix.entry[k]
                before, loss[row] = loss[row], _row_loss(limits[row], price[row], activity[row])
                if loss[row] > 0 >= before:
                    losing[n_losing], slot[row] = row, n_losing
                    n_losing += 1
                elif before > 0 >= loss[row]:
                    n_losing -= 1
                    losing[slot[row]], slot[losing[n_losing]] = losing[n_losing], slot[row]

        if nodes >= budget:
            return choices, losses[:n_found], 0.0 if wanted > 1 else min(cleared, horizon)
        cleared = ceiling
        if ceiling >= min(gap, horizon):
            return choices, losses[:n_found], min(ceiling, horizon)
        ceiling *= 2.0 if nodes - began < max(3 * last_round, 30) else 1.3
        last_round = nodes - began
        if ceiling > 1e9:
            ceiling = horizon
