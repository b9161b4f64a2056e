"""Small steps that the parts of the search share. They are loops since array expressions compile slowly."""

from typing import Any

import numpy as np
from numba import int64
from numba.core import cgutils
from numba.extending import intrinsic

from shadowcat.arrays import Floats, Ints
from shadowcat.compiled import inner
from shadowcat.mip.shadow.layout import Matrix


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return int64(int64), lambda _, builder, __, words: builder.cttz(words[0], cgutils.false_bit)


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return int64(int64), lambda _, builder, __, words: builder.ctpop(words[0])


@inner
def ints(n: int) -> Ints:
    return np.zeros(n, np.int64)


@inner
def floats(n: int) -> Floats:
    return np.zeros(n, np.float64)


@inner
def copy_into(target: Any, source: Any) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inner
def add_column(matrix: Matrix, column: int, activity: Floats) -> None:
    for k in range(matrix.start[column], matrix.start[column + 1]):
        activity[matrix.row[k]] += matrix.entry[k]


@inner
def reduce_costs(matrix: Matrix, cost: Floats, price: Floats, columns: Ints, reduced: Floats) -> float:
    """Charge each of the columns the prices of its rows. Returns the sum of what is left, where positive."""
    start, row, entry, gain = matrix.start, matrix.row, matrix.entry, 0.0
    for place in range(len(columns)):
        column = np.uint32(columns[place])  # an unsigned index needs no check for counting from the end
        left = cost[column]
        for k in range(start[column], start[column + np.uint32(1)]):
            left -= price[row[k]] * entry[k]
        reduced[place] = left
        gain += left if left > 0 else 0.0
    return gain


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
def miss_cost(limit: Any, activity: float) -> float:
    """Infinite where a hard row is broken."""
    if activity > limit.upper:
        return limit.over * (activity - limit.upper)
    if activity < limit.lower:
        return limit.under * (limit.lower - activity)
    return 0.0


@inner
def crossing(key: Floats, weight: Floats, need: float) -> tuple[float, float]:
    """The range of p over which the keys above p weigh `need`; one key, if that key takes them past it.

    A quickselect, which overwrites both arrays.
    """
    low, high, n = -np.inf, np.inf, len(key)
    while n > 0:
        pivot, above, level = key[n >> 1], 0.0, 0.0
        for k in range(n):
            above += weight[k] * (key[k] > pivot)
            level += weight[k] * (key[k] == pivot)
        if above >= need:
            low, side = pivot, 1.0
        elif above + level > need:
            return pivot, pivot
        else:
            high, side, need = pivot, -1.0, need - above - level
        kept = 0
        for k in range(n):
            own = key[k]
            key[kept], weight[kept] = own, weight[k]
            kept += (own - pivot) * side > 0
        n = kept
    return low, high


@inner
def smallest(values: Floats, below: float, most: int) -> tuple[Ints, float]:
    """The places of up to `most` values under `below`, in rising order; and the least one left out."""
    key, weight, n = floats(len(values) + 1), floats(len(values) + 1), 0
    for value in values:
        key[n], weight[n] = -value, 1.0
        n += value < below
    if n > most:
        below = -crossing(key[:n], weight, float(most))[0]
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
