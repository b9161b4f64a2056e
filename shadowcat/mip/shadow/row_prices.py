"""Proves shadow tests optimal from a price for each row, and gives the others a start for HiGHS.

Take every column that is worth more than it pays its rows. If that meets all rows, and fills each priced row
to its bound, no valid test is better (Lagrangian duality). The proof holds wherever the prices come from.
"""

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, places
from shadowcat.mip.shadow.count_prices import FAR, DisjointRows
from shadowcat.mip.shadow.nodes import SearchNodes
from shadowcat.mip.shadow.objective import VALUE_SCALE
from shadowcat.mip.shadow.presolved import Presolved

# Over all groups, between one attempt at the proof and the next. More prove little: sweeps stall where
# several prices must move together.
SWEEPS = 3, 6, 9
TESTS_PER_SWEEP = 4  # with fewer unproved tests than this for each sweep, HiGHS is the quicker
CANDIDATES = 32, 2.5  # columns that the sweeps see: so many, and so many more for each item to be chosen
FULL_ROW = 3 * VALUE_SCALE  # the price of a row that the items given have filled; its items drop out of sight


class RowPrices:
    def __init__(self, presolved: Presolved, longest: int) -> None:
        self.presolved, self.longest, self.groups = presolved, longest, DisjointRows(presolved)

    def settle(self, cost: Floats, nodes: SearchNodes, rows: Ints) -> Bools:
        """Try these nodes. Returns which now hold their optimum in `point`; the rest have better prices."""
        presolved, own, settled = self.presolved, self.groups.rows, np.zeros(len(cost), dtype=bool)
        if not len(own) or len(rows) < TESTS_PER_SWEEP * SWEEPS[0]:
            return settled
        tried, given = rows, presolved.activity(nodes.lower[rows])[:, own]
        fewest, most = presolved.row_lower[own] - given, presolved.row_upper[own] - given
        price = np.maximum(nodes.duals[np.ix_(rows, own)], np.where(most == 0, FULL_ROW, -np.inf))
        to_choose = max(0, self.longest - int(nodes.lower[0].sum()))
        width = min(int(CANDIDATES[0] + CANDIDATES[1] * to_choose), cost.shape[1])
        for sweeps in (*SWEEPS, None):
            nodes.duals[np.ix_(rows, own)] = price
            at = rows if len(rows) < len(cost) else slice(None)
            lower, duals = nodes.lower[at], nodes.duals[at]
            loss = presolved.losses(cost[at], duals != 0, duals)
            np.copyto(loss, FAR, where=nodes.upper[at] <= lower)
            taken = (loss < 0) | lower
            proved = self._proves(taken, duals)
            settled[rows[proved]], nodes.point[rows[proved]] = True, taken[proved]
            left = np.flatnonzero(~proved)
            if sweeps is None or len(left) < TESTS_PER_SWEEP * sweeps:
                break
            rows, fewest, most, column = rows[left], fewest[left], most[left], _least(loss, left, width)
            loss = loss[left[:, None], column]
            price = self.groups.priced(column, loss, price[left], (fewest, most), sweeps)
        nodes.basic[tried] = False
        nodes.tight[tried] = nodes.artificial[tried] = (nodes.duals != 0)[tried]
        return settled

    def out_of_reach(self, nodes: SearchNodes, whole: Bools) -> Bools:
        """The relaxations in which a row outside the groups, such as a Sum, causes a fraction or a miss."""
        priced = nodes.duals != 0
        priced[:, self.groups.rows] = False
        missed = nodes.basic[:, self.presolved.n_binary :].any(axis=1)
        return np.asarray(priced.any(axis=1) & (missed | ~whole))

    def _proves(self, taken: Bools, duals: Floats) -> Bools:
        presolved = self.presolved
        # A miss is not all or nothing; and after a jump in the costs, most of the pool may be taken.
        proved = np.asarray(~taken[:, presolved.n_binary :].any(axis=1))
        proved &= taken.view(np.uint8).sum(axis=1, dtype=np.uint32) <= self.longest
        activity = presolved.activity(taken & proved[:, None])
        test, row = places((activity != 0) | (duals != 0) | presolved.never_empty)
        held, price = activity[test, row], duals[test, row]
        lower, upper = presolved.row_lower[row], presolved.row_upper[row]
        fits = np.where(price > 0, held == upper, held <= upper)
        fits &= np.where(price < 0, held == lower, held >= lower)
        proved[test[~fits]] = False
        return proved


def _least(loss: Floats, rows: Ints, count: int) -> Ints:
    """The columns of least loss, roughly. A number's last bits carry its column: argpartition is slower."""
    rough, bits = loss.astype(np.float32)[rows], (1 << loss.shape[1].bit_length()) - 1
    key = rough.view(np.int32)
    key &= ~bits
    key |= np.arange(loss.shape[1], dtype=np.int32)
    rough.partition(count - 1, axis=1)
    return (key[:, :count] & bits).astype(np.intp)
