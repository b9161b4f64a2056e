"""Ways to divide the tests that the compiled search could not decide between."""

from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.shadow.layout import Presolved

MAX_BANDS = 3


class Node(NamedTuple):
    """The tests within these bounds on the columns and rows, and prices to start from."""

    lower: Bools
    upper: Bools
    rows: Presolved
    limits: Any
    price: Floats


def by_column(node: Node, column: int, first: bool) -> list[Node]:
    """The node with this column out and in. The side to try `first` is the last of the two."""
    children = [_copied(node), _copied(node)]
    for child, side in zip(children, (not first, first), strict=True):
        child.lower[column] = child.upper[column] = side
    return children


def by_passages(node: Node, sets: Bools, passage_of: Ints) -> list[Node]:
    """A node for each of these sets of passages."""
    children = [_copied(node) for _ in sets]
    for child, passages in zip(children, sets[::-1], strict=True):
        narrow(child, passages, passages, passage_of)
    return children


def narrow(node: Node, needed: Bools, allowed: Bools, passage_of: Ints) -> None:
    """Hold the node's passages within these bounds, in place."""
    n_items = len(passage_of)
    node.lower[n_items:], node.upper[n_items:] = needed, allowed
    node.upper[:n_items] &= allowed[passage_of] | (passage_of < 0)


def by_count(node: Node, band: Bools, count: int, cost: Floats) -> list[Node]:
    """The node's tests with fewer columns of the `band` than `count`, with as many, and with more.

    If the band's `cost` is positive, they come in the opposite order, so that the better side is first.
    """
    rows, limits, row = node.rows.with_count(band, node.limits)
    wider = Node(node.lower, node.upper, rows, limits, np.insert(node.price, row, 0))
    children = [_copied(wider) for _ in range(3)]
    for child, bounds in zip(
        children, ((-np.inf, count - 1), (count, count), (count + 1, np.inf)), strict=True
    ):
        child.limits["lower"][row], child.limits["upper"][row] = bounds
    # At a fixed count, one price cancels the band's weight, which the node's own prices were all bent by.
    weight = np.median(cost[band])
    children[1].price[:], children[1].price[row] = 0, weight
    return children if weight < 0 else children[::-1]


def bands(cost: Floats, free: Bools, jump: float) -> list[Bools]:
    """Sets of free columns whose costs are beyond a `jump`, seen from zero; the widest jump first.

    Such are the columns of a priority. A relaxation gains more from part of one than from all values, and no
    branch on single columns settles that. A branch on their number does.
    """
    ladder = np.unique(np.append(cost[free], 0))
    steps = np.diff(ladder)
    widest = [k for k in np.argsort(-steps, kind="stable")[:MAX_BANDS] if steps[k] > jump]
    return [free & (cost <= ladder[k] if ladder[k] < 0 else cost > ladder[k]) for k in widest]


def _copied(node: Node) -> Node:
    return Node(node.lower.copy(), node.upper.copy(), node.rows, node.limits.copy(), node.price.copy())
