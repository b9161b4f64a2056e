"""Prices for the rows that count items, found by sorting.

A row that must hold k items is rightly priced between the worth of its kth best item and the next, after
what they pay their other rows. Rows that share no item are a group, and one sort prices them all.
"""

from itertools import pairwise

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.mip.shadow.objective import MAX_COST, VALUE_SCALE
from shadowcat.mip.shadow.presolved import Presolved

MAX_ROWS, MAX_GROUPS = 128, 12  # other rows keep the prices that HiGHS last gave them
FEW_ITEMS = 10  # a smaller group, or a smaller row among hundreds, binds too seldom to be worth a sort
ROOM = 0.015 * VALUE_SCALE  # a price keeps this far from both ends of its range, where the range allows
OVERSHOOT = 0.7  # of that room, since the other groups undo part of each move
FAR = 20 * MAX_COST  # keeps the rows of a group apart in its sort


class DisjointRows:
    def __init__(self, presolved: Presolved) -> None:
        groups = _disjoint_groups(presolved) if presolved.passages is None else []
        self.rows = np.array([row for group in groups for row in group], dtype=int)
        starts = np.cumsum([0, *map(len, groups)])
        self._spans = [slice(*ends) for ends in pairwise(starts)]
        group = np.repeat(np.arange(len(groups)), np.diff(starts))
        self._group_start = starts[group]
        # Each column's row in each group, as a place in `rows`; one past the end where it has none.
        self._place = np.full((len(groups), len(presolved.reach)), len(self.rows))
        entries = presolved.rows[self.rows].tocoo()
        self._place[group[entries.row], entries.col] = entries.row

    def priced(
        self, column: Ints, loss: Floats, price: Floats, room_left: tuple[Floats, Floats], sweeps: int
    ) -> Floats:
        """Better prices for `rows`, judged by these columns of each test, which lose `loss` at `price`."""
        (n, width), m = column.shape, len(self.rows)
        every, loss = np.arange(n), loss.clip(-FAR / 4, FAR / 4)
        # From here, arrays over rows are (rows, tests), so that a group's part is contiguous.
        price, (fewest, most) = price.T.copy(), (bound.T.astype(int) for bound in room_left)
        fewest[fewest == 0] = -1  # a bound that cannot be broken needs no price
        place = self._place.take(column, axis=1)
        apart = place * FAR
        place *= n
        place += every[:, None]
        count = np.bincount(place.ravel(), minlength=(m + 1) * n).reshape(-1, n)[:m]
        first = count.cumsum(axis=0) - count
        first += every * width - first[self._group_start]

        # A price is held between the items on either side of the upper bound, and of the lower bound.
        rank = np.stack([most, most - 1, fewest, fewest - 1])
        exists = (rank >= 0) & (rank < count)
        at = np.where(exists, first + rank, -1)
        shift = np.where(exists, np.arange(m)[:, None] * FAR, np.where(rank < 0, FAR, -FAR))
        # Lower than this, columns that are not among those given would come in.
        real = np.where(loss < FAR / 4, loss, 0)
        lowest = price - (real.max(axis=1) - real.mean(axis=1) + ROOM)
        floor = np.stack([lowest.clip(min=0)] * 2 + [lowest] * 2)

        cells, move = np.zeros(n * width + 1), np.zeros((m + 1, n))
        ranked = cells[:-1].reshape(n, width)
        parts = [[part[:, rows].copy() for part in (at, shift, floor)] for rows in self._spans]
        for f in list(range(len(parts))) * sweeps:
            rows, (own_at, own_shift, own_floor) = self._spans[f], parts[f]
            np.add(loss, apart[f], out=ranked)
            ranked.sort(axis=1)
            old = price[rows]
            worth = np.maximum(own_shift - cells.take(own_at) + old, own_floor)
            new = _inside(old, *np.minimum(worth[:2], worth[2:]))
            move[rows], price[rows] = new - old, new
            loss += move.take(place[f])
        return price.T.clip(-2 * MAX_COST, 2 * MAX_COST)


def _inside(old: Floats, low: Floats, high: Floats) -> Floats:
    """A price well within its range: at an end it ties two items, and the sweeps stall. 0 where possible."""
    room = np.minimum((high - low) * 0.5, ROOM)
    new = np.minimum(np.maximum(old, low + room), high - room)
    new += OVERSHOOT * np.minimum(np.maximum(new - old, -room), room)
    new *= low * high > 0
    return new


def _disjoint_groups(presolved: Presolved) -> list[list[int]]:
    """The largest hard rows that count items, in groups that share no item."""
    matrix = presolved.rows
    size = np.diff(matrix.indptr)
    counts = np.flatnonzero(presolved.hard & ((matrix == 1).sum(axis=1) == size))
    if len(counts) > MAX_ROWS:
        counts = counts[size[counts] >= FEW_ITEMS]
    groups: list[list[int]] = [[] for _ in range(MAX_GROUPS)]
    covered = np.zeros((MAX_GROUPS, matrix.shape[1]), dtype=bool)
    for row in counts[np.argsort(-size[counts], kind="stable")][:MAX_ROWS].tolist():
        members = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
        if (fits := ~covered[:, members].any(axis=1)).any():
            group = int(fits.argmax())
            groups[group].append(row)
            covered[group, members] = True
    return [rows for rows, items in zip(groups, covered, strict=True) if items.sum() >= FEW_ITEMS]
