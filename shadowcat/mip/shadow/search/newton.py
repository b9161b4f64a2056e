"""Newton's method on the bound, with its kinks rounded off.

A column adds max(r, 0) to the bound, where r is its reduced cost. Here it adds (r + √(r² + width²)) / 2,
whose slope is the share in which it is taken. A group of columns adds the same function of what its members
add. The width narrows from step to step. The prices need not be exact, so a few steps are enough.
"""

import math
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.compiled import vectorised
from shadowcat.mip.shadow.search.basics import ONE, floats, gains, indices

HELD = 1e9  # is added to the worth of a column or group that is always taken
NARROWING = 0.33  # of the width, and of the damping, at each step
GROUP_WIDTH = 3.0  # times that of a column, since a group's worth is the sum of several
WIDEST = 60.0  # from a greater width, more steps are taken
RUNAWAY = 100.0  # a wide step this many times too short shows that the columns cannot meet the rows


class Rounded(NamedTuple):
    """Columns in groups, and rows that are equations with a total of zero."""

    start: Ints
    row: Ints  # rising within each column
    entry: Floats
    reduced: Floats
    first: Ints  # column of each group
    lead: Floats  # what each group adds besides its members. The first group is held


@vectorised
def descend(bound: Rounded, damping: Floats, width: float, steps: int, floor: float) -> tuple[Floats, float]:
    """A change of the prices, after `steps` steps or as many more as it takes; and the last width.

    It stops early, with a width of zero, once the true bound of a single group is under `floor`.
    """
    reduced, m, n = bound.reduced, len(damping), len(bound.reduced)
    size = n + len(bound.lead)  # the groups follow the columns
    share, bend, lean, move = floats(size), floats(size), floats(size), floats(size)
    change, slope, damped = floats(m), floats(m), 1.0
    finest = min(width, WIDEST) * NARROWING ** (steps - 1.0)
    for turn in range(4 * steps):
        step, curvature = _derivatives(bound, m, width, lean, turn == 0, share, bend)
        for k in range(m):
            curvature[k * m + k] += damping[k] * damped / width
            slope[k] = step[k]
        _solve(curvature, step)
        _moves(bound, step, share, move)
        length, fall = _best_length(bound, move, width), 0.0
        for k in range(m):
            change[k] += length * step[k]
            fall += length * step[k] * slope[k] / (2 * n)
        for k in range(n):
            reduced[k] -= length * move[k]
        for k in range(size):
            lean[k] = min(max(2 * (share[k] - bend[k] * move[k]) - 1, -1.0), 1.0)
        if len(bound.lead) == 1 and bound.lead[0] - HELD + gains(reduced) < floor:
            return change, 0.0
        if (length > RUNAWAY and width > WIDEST) or (width <= 1.5 * finest and fall < width):
            break
        # While the bound still falls by more than the rounding adds to it, narrowing would only slow it.
        widest = width * length if length > 10 else width
        width, damped = min(max(width * NARROWING, fall, finest), widest), damped * NARROWING
    return change, width


@vectorised
def _rounded(reduced: float, width: float) -> tuple[float, float, float]:
    """What a column adds; its side, from -1 for out to 1 for in; and one over its distance from the kink."""
    distance = math.sqrt(reduced * reduced + width * width)
    inverse = 1 / distance
    return 0.5 * (reduced + distance), reduced * inverse, inverse


@vectorised
def _derivatives(
    bound: Rounded, m: int, width: float, lean: Floats, is_first: bool, share: Floats, bend: Floats
) -> tuple[Floats, Floats]:
    """The excess in each row, and the upper triangle of the curvature. Fills in each `share` and its slope.

    That slope is taken towards the side to which the last step made the column `lean`. Without this, the
    method stalls on every kink that a step passes.
    """
    start, row, entry, reduced, first, lead = bound
    excess, curvature, own, used = floats(m), floats(m * m), floats(m), indices(m)
    for group in range(len(lead)):
        worth, at = lead[group], len(reduced) + group
        for column in range(first[group], first[group + 1]):
            adds, side, inverse = _rounded(reduced[column], width)
            worth, share[column] = worth + adds, 0.5 + 0.5 * side
            bend[column] = 0.5 * inverse * (1 - side * (side if is_first else lean[column]))
        adds, side, inverse = _rounded(worth, GROUP_WIDTH * width)
        taken = share[at] = 0.5 + 0.5 * side
        bend[at] = 0.5 * inverse * (1 - side * (side if is_first else lean[at]))
        for column in range(first[group], first[group + 1]):
            for k in range(start[column], start[column + ONE]):
                own[row[k]] += share[column] * entry[k]
            _add_square(curvature, m, row, entry, start[column], start[column + ONE], taken * bend[column])
        n_used = np.uint32(0)
        for k in range(m):
            amount, own[k] = own[k], 0.0
            excess[k] += taken * amount
            used[n_used], own[n_used] = k, amount
            n_used = np.uint32(n_used + (amount != 0))
        if group:
            _add_square(curvature, m, used, own, np.uint32(0), n_used, bend[at])
        for k in range(m):
            own[k] = 0.0
    return excess, curvature


@vectorised
def _moves(bound: Rounded, step: Floats, share: Floats, move: Floats) -> None:
    """Fills in what the step takes from the worth of each column and group."""
    start, row, entry, reduced, first, lead = bound
    for group in range(len(lead)):
        together = 0.0
        for column in range(first[group], first[group + 1]):
            charge = 0.0
            for k in range(start[column], start[column + ONE]):
                charge += step[row[k]] * entry[k]
            move[column], together = charge, together + share[column] * charge
        move[len(reduced) + group] = together


@vectorised
def _best_length(bound: Rounded, move: Floats, width: float) -> float:
    """Roughly how far along the step the rounded bound is lowest."""
    reduced, first, lead = bound.reduced, bound.first, bound.lead
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(24):
        slope, curvature = 0.0, 1e-300
        for group in range(len(lead)):
            worth, falls, bends = lead[group], 0.0, 0.0
            for k in range(first[group], first[group + 1]):
                adds, side, inverse = _rounded(reduced[k] - length * move[k], width)
                worth, falls = worth + adds, falls + (0.5 + 0.5 * side) * move[k]
                bends += 0.5 * inverse * (1 - side * side) * move[k] * move[k]
            adds, side, inverse = _rounded(worth, GROUP_WIDTH * width)
            slope -= (0.5 + 0.5 * side) * falls
            curvature += (0.5 + 0.5 * side) * bends + 0.5 * inverse * (1 - side * side) * falls * falls
        better = length - slope / curvature
        if abs(better - length) < 0.15 * length:
            return better
        short, long = (length, long) if slope < 0 else (short, length)
        length = better if short < better < long else 0.7 * short + 0.3 * long
        if long == np.inf:
            length = min(length, 3 * short)
            if length > RUNAWAY:
                break
    return length


@vectorised
def _add_square(
    upper: Floats, m: int, place: Ints, value: Floats, begin: int, end: int, times: float
) -> None:
    """Add a multiple of a sparse vector's outer product to the upper triangle of a matrix."""
    for i in range(begin, end):
        line, factor = place[i] * np.uint64(m), times * value[i]
        for j in range(i, end):
            upper[line + place[j]] += factor * value[j]


@vectorised
def _solve(upper: Floats, x: Floats) -> None:
    """Gaussian elimination in place. It skips the zeros, which a call to LAPACK would not."""
    m, place, value = np.uint64(len(x)), indices(len(x)), floats(len(x))
    for k in range(m):
        n, line = np.uint32(0), k * m
        inverse = upper[line + k] = 1 / upper[line + k]
        multiple = x[k] * inverse
        for j in range(k + ONE, m):
            place[n], value[n] = j, upper[line + j]
            x[j] -= multiple * upper[line + j]
            n = np.uint32(n + (upper[line + j] != 0))
        _add_square(upper, len(x), place, value, np.uint32(0), n, -inverse)
    for back in range(m):
        k = m - ONE - back
        rest = x[k]
        for j in range(k + ONE, m):
            rest -= upper[k * m + j] * x[j]
        x[k] = rest * upper[k * m + k]
