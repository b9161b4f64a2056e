"""The columns that are priced. The others are far from any good test, and would only slow the pricing."""

from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix
from shadowcat.mip.shadow.search.basics import ONE, cut_off, filled, floats, indices

SPARE = 4  # columns that a row has on the list, beyond those that it needs
MAX_RANK = 3  # of a column within its kind, up to which the others are ruled out


@inner
def shortlist(
    matrix: Matrix, limits: Any, free: Ints, reduced: Floats, fixed: Floats, size: int, listed: Bools
) -> Ints:
    """Those of `free` that are `listed`, about `size` of the best, and more for each row that has few.

    They are all marked in `listed`.
    """
    n, columns, toll, count = 0, indices(len(free) + 1), floats(len(free)), indices(len(limits))
    for place in range(len(free)):
        toll[place] = -reduced[place]
    threshold = cut_off(toll, np.inf, size) if len(free) > 1.3 * size else np.inf
    waiting = filled(len(listed), -np.inf)  # the reduced costs of the free columns that are not listed
    for place in range(len(free)):
        column = columns[np.uint32(n)] = free[place]
        waiting[column] = reduced[place]
        n += (toll[place] < threshold) | listed[column]
    counted, row = 0, 0
    while True:
        for place in range(counted, n):
            column = columns[place]
            listed[column], waiting[column] = True, -np.inf
            for k in range(matrix.start[column], matrix.start[column + ONE]):
                count[matrix.row[k]] += 1
        if row == len(limits) or n == len(free):
            return columns[:n]
        counted, best, need = n, -np.inf, (limits[row].lower - fixed[row]) / limits[row].step
        if need > 0 and count[row] < need + SPARE:
            for k in range(matrix.row_start[row], matrix.row_start[row + 1]):
                if waiting[matrix.column[k]] > best:
                    best, columns[n] = waiting[matrix.column[k]], matrix.column[k]
        if best > -np.inf:
            n += 1
        else:
            row += 1


@inner
def rule_out_dominated(matrix: Matrix, limits: Any, free: Ints, fixed: Floats, reduced: Floats) -> None:
    """A test takes the best columns of a kind. Where only a few fit, the rest become infinitely dear."""
    kind, n_kinds = matrix.kind, len(matrix.example)
    room, least = filled(n_kinds, np.inf), filled(n_kinds, np.inf)
    for own in range(n_kinds):
        for k in range(matrix.start[matrix.example[own]], matrix.start[matrix.example[own] + ONE]):
            limit = limits[matrix.row[k]]
            if limit.least_step > 0:
                room[own] = min(room[own], (limit.upper - fixed[matrix.row[k]]) / limit.least_step + 1e-9)
    for rank in range(1, MAX_RANK + 1):
        next_best = filled(n_kinds, -np.inf)
        for place in range(len(free)):
            own = kind[free[place]]
            left = reduced[place] if reduced[place] < least[own] else -np.inf
            next_best[own] = left if left > next_best[own] else next_best[own]
        for own in range(n_kinds):
            least[own] = next_best[own] if room[own] >= rank else least[own]
    for place in range(len(free)):
        own = kind[free[place]]
        is_out = (reduced[place] < least[own]) & (room[own] < MAX_RANK + 1)
        reduced[place] = -np.inf if is_out else reduced[place]
