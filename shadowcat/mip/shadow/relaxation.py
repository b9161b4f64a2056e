"""Exact row prices, from the linear relaxation as the simplex of HiGHS solves it."""

from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats
from shadowcat.mip.model.highs import Simplex
from shadowcat.mip.shadow.branching import Node

WORKING_COLUMNS = 48  # given to the simplex at first, besides two for each priced row
RESOLUTION = 1e-10  # a smaller lead, or one within rounding, is a tie; branching would not end on exact ties
TOLERANCE = 1e-7  # of a reduced cost that the simplex calls zero


def relax_items(simplex: Simplex, cost: Floats, node: Node, to_beat: float) -> Floats | None:
    """Give a node whose passages are decided the prices of its linear relaxation, and fix the columns that
    no better test can change. Returns the relaxation's solution, or None if the node holds no better test.
    """
    size = WORKING_COLUMNS + 2 * int(np.count_nonzero(node.price))
    return _relax(simplex, node.rows.columns, cost, node, to_beat, size)


def relax_passages(simplex: Simplex, cost: Floats, node: Node, to_beat: float) -> Floats | None:
    """The same for any node. The simplex needs the rows that tie items to passages; the search does not."""
    columns = node.rows.with_ties(node.upper)
    ties = np.zeros(columns.shape[0] - len(node.limits), node.limits.dtype)
    ties["lower"], ties["under"], ties["over"] = -np.inf, np.inf, np.inf
    wider = node._replace(
        limits=np.append(node.limits, ties), price=np.append(node.price, np.zeros(len(ties)))
    )
    x = _relax(simplex, columns, cost, wider, to_beat, len(cost))
    node.price[:] = wider.price[: len(node.limits)]
    return x


def _relax(
    simplex: Simplex, columns: sparse.csc_array, cost: Floats, node: Node, to_beat: float, size: int
) -> Floats | None:
    """The simplex sees the `size` columns most likely to change, and then any others that its prices move."""
    (lower, upper, _, limits, price), rows, working, x = (
        node,
        columns.T,
        np.zeros(len(cost), dtype=bool),
        None,
    )
    while True:
        reduced, free = cost - rows @ price, upper & ~lower
        point, toll = lower | (free & (reduced > 0)), np.abs(reduced)
        priced = price.nonzero()[0]
        income = price[priced] @ np.where(price > 0, limits["upper"], limits["lower"])[priced]
        gap = reduced @ point + income - to_beat
        if gap < RESOLUTION + 4e-15 * abs(to_beat) < np.inf:
            return None
        decided = free & (toll > gap + TOLERANCE)
        lower |= decided & point
        upper &= point | ~decided
        free &= ~decided
        if x is not None and not (free & ~working & (point != x) & (toll > TOLERANCE)).any():
            return x
        if x is not None:
            working |= point != x
        candidates = (free & ~working).nonzero()[0]
        if len(candidates) > size:
            candidates = candidates[toll[candidates].argpartition(size)[:size]]
        working[candidates] = True
        working &= free
        x, inside = (point & ~working) * 1.0, working.nonzero()[0]
        found = _solve(simplex, columns, limits, inside, reduced, price, columns @ x)
        if found is not None:
            x[inside] = found
        elif len(inside) == np.count_nonzero(free):
            return None
        else:
            x, size = None, 4 * size


def _solve(
    simplex: Simplex,
    columns: sparse.csc_array,
    limits: Any,
    inside: Any,
    reduced: Floats,
    price: Floats,
    fixed: Floats,
) -> Floats | None:
    """Solve for the columns `inside`, and correct the prices.

    Each row is stated as an equation with a column for its activity, which earns the row's price. The simplex
    then starts from these prices, and needs only a few pivots.
    """
    m = len(price)
    first, count = columns.indptr[inside], columns.indptr[inside + 1] - columns.indptr[inside]
    ends = count.cumsum()
    at = np.arange(count.sum()) + (first - ends + count).repeat(count)
    under, over = (limits["under"] < np.inf).nonzero()[0], (limits["over"] < np.inf).nonzero()[0]
    extra, n_misses = np.concatenate([np.arange(m), over, under]), len(under) + len(over)
    found = simplex.solve(
        np.concatenate(
            [
                reduced[inside],
                price,
                price[over] - limits["over"][over],
                -price[under] - limits["under"][under],
            ]
        ),
        np.concatenate([np.zeros(len(inside)), limits["lower"], np.zeros(n_misses)]),
        np.concatenate([np.ones(len(inside)), limits["upper"], np.full(n_misses, np.inf)]),
        -fixed,
        (
            np.concatenate([[0], ends, len(at) + 1 + np.arange(len(extra))]),
            np.concatenate([columns.indices[at], extra]),
            np.concatenate([columns.data[at], np.full(m + len(over), -1.0), np.ones(len(under))]),
        ),
    )
    if found is None:
        return None
    price += found.duals
    price[np.abs(price) < 1e-11] = 0
    lowest = np.where(limits["lower"] > -np.inf, -limits["under"], 0)
    price.clip(lowest, np.where(limits["upper"] < np.inf, limits["over"], 0), out=price)
    return found.x[: len(inside)]
