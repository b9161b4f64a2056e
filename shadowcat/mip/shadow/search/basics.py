"""Small steps that the parts of the search share. They are loops since array expressions compile slowly."""

from typing import Any

import numpy as np
from numba import int64
from numba.core import cgutils
from numba.extending import intrinsic

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.compiled import inner, vectorised
from shadowcat.mip.shadow.layout import Matrix

# Numba checks every signed index for counting from the end, and makes an unsigned one signed by adding 1.
ONE = np.uint64(1)


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return int64(int64), lambda _, builder, __, words: builder.cttz(words[0], cgutils.false_bit)


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return int64(int64), lambda _, builder, __, words: builder.ctpop(words[0])


@inner
def indices(n: int) -> Ints:
    return np.zeros(n, np.uint32)


@inner
def ints(n: int) -> Ints:
    return np.zeros(n, np.int64)


@inner
def flags(n: int) -> Bools:
    return np.zeros(n, np.bool_)


@inner
def floats(n: int) -> Floats:
    return np.zeros(n, np.float64)


@inner
def filled(n: int, value: float) -> Floats:
    values = np.empty(n, np.float64)
    for k in range(n):
        values[k] = value
    return values


@inner
def copy_into(target: Any, source: Any) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inner
def add_column(matrix: Matrix, column: int, activity: Floats) -> None:
    for k in range(matrix.start[column], matrix.start[column + ONE]):
        activity[matrix.row[k]] += matrix.entry[k]


@inner
def reduce_costs(matrix: Matrix, cost: Floats, price: Floats, columns: Ints, reduced: Floats) -> None:
    """Charge each of the columns the prices of its rows."""
    start, row, entry, kind = matrix.start, matrix.row, matrix.entry, matrix.kind
    by_kind = 2 * len(columns) > len(matrix.example)
    charges = floats(len(matrix.example))
    for place in range(len(charges) if by_kind else len(columns)):
        column = matrix.example[place] if by_kind else columns[place]
        charge = 0.0
        for k in range(start[column], start[column + ONE]):
            charge += price[row[k]] * entry[k]
        charges[kind[column]] = charge
    for place in range(len(columns)):
        reduced[place] = cost[columns[place]] - charges[kind[columns[place]]]


@vectorised
def gains(reduced: Floats) -> float:
    """What the columns that are worth more than their charges add to the bound."""
    total = 0.0
    for k in range(len(reduced)):
        total += reduced[k] if reduced[k] > 0 else 0.0
    return total


@inner
def row_income(limits: Any, price: Floats, activity: Floats) -> float:
    """The prices of all the room that is left in the rows. With the columns' gains, it bounds any test."""
    income = 0.0
    for row in range(len(price)):
        if price[row] != 0:
            income += price[row] * (
                (limits[row].upper if price[row] > 0 else limits[row].lower) - activity[row]
            )
    return income


@inner
def allowed_price(limit: Any, price: float) -> float:
    """A missing bound has no price, and a soft one none above the cost of missing it."""
    if price > 0:
        return min(price, limit.over) if limit.upper < np.inf else 0.0
    return max(price, -limit.under) if limit.lower > -np.inf else 0.0


@inner
def barring_full_rows(limits: Any, price: Floats, fixed: Floats) -> Floats:
    """The prices, but infinite in the rows that can take no more."""
    barred = floats(len(limits))
    for row in range(len(limits)):
        barred[row] = np.inf if fixed[row] + limits[row].least_step > limits[row].upper else price[row]
    return barred


@inner
def miss_cost(limit: Any, activity: float) -> float:
    """Infinite where a hard row is broken."""
    if activity > limit.upper:
        return limit.over * (activity - limit.upper)
    if activity < limit.lower:
        return limit.under * (limit.lower - activity)
    return 0.0


@inner
def cut_off(values: Floats, below: float, most: int) -> float:
    """`below`, or a lower number if more than `most` values are under it. About `most` are under that.

    Counting is so much quicker than selecting that a bisection wins. It starts at a usual reduced cost.
    """
    low, high, trial = -np.inf, below, below
    for _ in range(70):
        count = 0
        for k in range(len(values)):
            count += values[k] < trial
        if count > most:
            high = trial
        elif trial == below or 8 * count >= 7 * most:
            return trial
        else:
            low = trial
        if low == -np.inf:
            trial = 64.0 if high > 64 else min(high - 64, 4 * high)
        else:
            trial = min((low + high) / 2, 3 * abs(low) + 64)
    return low


@inner
def smallest(values: Floats, below: float, most: int) -> tuple[Ints, float]:
    """The places of up to `most` values under `below`, in rising order; and a bound on those left out."""
    below = cut_off(values, below, most)
    order, n = ints(most + 1), 0
    for place in range(len(values)):
        order[n] = place
        n += values[place] < below
    stride = n
    while stride > 1:  # Shell's sort
        stride = 1 if stride < 12 else stride // 4 | 1
        for k in range(stride, n):
            place, at = order[k], k
            while at >= stride and values[order[at - stride]] > values[place]:
                order[at] = order[at - stride]
                at -= stride
            order[at] = place
    return order[:n], below
