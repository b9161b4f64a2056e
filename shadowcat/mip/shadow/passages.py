"""Passages in the relaxation.

A passage has a row for each of its items, and these rows would swamp a block. So a passage that is clearly
in or out stays outside the working set, and is priced whole.
"""

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints, places
from shadowcat.mip.model.program import Program
from shadowcat.mip.shadow.nodes import SearchNodes
from shadowcat.mip.shadow.presolve import Reductions


class Passages:
    def __init__(self, program: Program, tight: Reductions) -> None:
        n, self.n_items = program.n_passages, program.n_items
        self.columns = slice(program.n_items, program.n_binary)
        self.of_item = program.passage_of
        members = [np.flatnonzero(self.of_item == s) for s in range(n)]
        self.items = np.full((n, max(1, *map(len, members))), -1)  # padded with -1
        for s, inside in enumerate(members):
            self.items[s, : len(inside)] = inside
        self.of_row, matrix = tight.passage, tight.matrix
        pairs = np.flatnonzero(
            (self.of_row >= 0)
            & (np.diff(matrix.indptr) == 2)
            & (tight.upper == 0)
            & (matrix.sum(axis=1) == 0)
        )
        self.link = np.full(matrix.shape[1], -1)  # the row x <= z of each item's column
        self.link[np.minimum(*(matrix.indices[matrix.indptr[pairs] + k] for k in (0, 1)))] = pairs
        # A passage takes its `fewest` best items at any loss, those up to `most` at a gain, and no others.
        rank = np.arange(self.items.shape[1])
        self._lowest = np.where(rank < tight.most[:, None], -np.inf, 0)
        self._highest = np.where(rank < tight.fewest[:, None], np.inf, 0)
        self._linked = np.flatnonzero(self.link >= 0)
        self._item_sum, self._row_sum = _summing(self.of_item, n), _summing(self.of_row, n)
        self._link_sum = _summing(self.of_item[self._linked], n)

    def on_items(self, flags: Bools) -> Bools:
        """One flag a passage, copied to its items."""
        return flags.take(self.of_item, axis=1) & (self.of_item >= 0)

    def price(self, loss: Floats, fixed: Bools, nodes: SearchNodes) -> None:
        """Give each passage outside the working set the loss of itself and its items together."""
        items, own = slice(self.n_items), self.columns
        outside, is_open = ~nodes.working[:, own], nodes.point[:, own]
        padded = np.full((len(loss), self.n_items + 1), np.inf)
        np.copyto(padded[:, items], loss[:, items], where=nodes.upper[:, items])
        ranked = padded.take(self.items, axis=1)
        ranked.sort(axis=2)
        best = ranked.clip(self._lowest, self._highest, out=ranked) @ np.ones(ranked.shape[2])
        block, item = places(nodes.point[:, items] & (self.of_item >= 0))
        present = np.bincount(block * len(self.items) + self.of_item[item], loss[block, item], best.size)
        loss[:, own] += np.where(outside, np.where(is_open, present.reshape(best.shape), best), 0)
        fixed[:, items] |= self.on_items(outside & ~is_open)

    def shed(self, nodes: SearchNodes) -> None:
        """Take passages out of the basis where it stays a basis; keep the others in the working set."""
        items, own, links = slice(self.n_items), self.columns, self.link[self._linked]
        tight, basic = nodes.tight[:, links], nodes.basic[:, self._linked]
        # A tight link makes its item basic, or else the passage.
        pinned = (self._link_sum @ (tight & ~basic).T).T
        loose = pinned == nodes.basic[:, own]
        dropped = tight & loose[:, self.of_item[self._linked]]
        nodes.tight[:, links], nodes.basic[:, self._linked] = tight & ~dropped, basic & ~dropped
        nodes.basic[:, own] &= ~loose

        in_basis = (self._item_sum @ nodes.basic[:, items].T).T + nodes.basic[:, own]
        idle = (in_basis == (self._row_sum @ nodes.tight.T).T) & ~nodes.point[:, own]
        nodes.basic[:, items] &= ~self.on_items(idle)
        nodes.basic[:, own] &= ~idle
        nodes.tight &= ~(idle[:, self.of_row] & (self.of_row >= 0))
        nodes.duals *= nodes.tight
        nodes.working[:, own] |= nodes.basic[:, own] | ~(idle | nodes.point[:, own])

    def tie(self, nodes: SearchNodes, block: Ints, column: Ints, wanted: Bools) -> None:
        """Start the wanted items of working passages as equal to their passage, which saves a pivot each."""
        at = np.flatnonzero(wanted & (self.link[column] >= 0))
        block, column = block[at], column[at]
        own, link = self.n_items + self.of_item[column], self.link[column]
        ready = nodes.working[block, own] & nodes.upper[block, own] & ~nodes.lower[block, own]
        ready &= ~nodes.basic[block, column] & ~nodes.tight[block, link] & ~nodes.basic[block, own]
        block, column, link = block[ready], column[ready], link[ready]
        nodes.basic[block, column] = nodes.tight[block, link] = nodes.duals[block, link] = True


def _summing(group: Ints, n: int) -> sparse.csr_array:
    at = np.flatnonzero(group >= 0)
    return sparse.csr_array((np.ones(len(at), dtype=np.int32), (group[at], at)), shape=(n, len(group)))
