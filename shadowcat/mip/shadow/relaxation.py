"""The linear relaxations of many shadow tests, solved together.

Each is restricted to a working set of columns and starts from its own earlier basis. HiGHS solves them as
the blocks of one program, so the cost of a call is shared. The other columns are priced from the duals, and
any that would improve a block join its working set, until none is left.
"""

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.highs import DUAL_TOLERANCE, Simplex
from shadowcat.mip.shadow.blocks import solve_blocks
from shadowcat.mip.shadow.nodes import Relaxed, SearchNodes
from shadowcat.mip.shadow.presolved import Presolved

BLOCKS_PER_CALL = 64
WORKING_COLUMNS = 24  # the fewest added to a working set at a time
WORKING_PASSAGES = 2
TOLERANCE = 2 * DUAL_TOLERANCE  # on reduced costs and bounds, in units of scaled cost


class Relaxation:
    def __init__(self, presolved: Presolved) -> None:
        self.presolved, self._simplex = presolved, Simplex()

    def solve(self, cost: Floats, nodes: SearchNodes, cutoff: Floats) -> Relaxed:
        """Updates the nodes in place. A node is given up once its bound is below its cutoff."""
        n = len(nodes.test)
        found = Relaxed(
            np.full(n, np.nan), np.zeros(n, dtype=bool), np.full(n, -1), np.zeros(nodes.point.shape)
        )
        waiting = np.arange(n)
        while len(waiting):
            calls = np.array_split(waiting, -(-len(waiting) // BLOCKS_PER_CALL))
            waiting = np.concatenate([self._step(cost, nodes, rows, cutoff, found) for rows in calls])
        return found

    def _step(self, cost: Floats, nodes: SearchNodes, rows: Ints, cutoff: Floats, found: Relaxed) -> Ints:
        """Solve and price these nodes once. Returns those that need another round."""
        together = rows[-1] - rows[0] == len(rows) - 1
        at = slice(rows[0], rows[-1] + 1) if together else rows
        part = nodes.take(at)
        own_cost = cost[at] if len(cost) == len(nodes.test) and (part.test == rows).all() else cost[part.test]
        outcome = solve_blocks(self._simplex, self.presolved, own_cost, part)
        if outcome is None:
            found.bound[at], found.solved[at], found.split[at] = np.nan, False, -1
            if len(rows) == 1:
                return rows if self.enlarge(cost, nodes, rows) else rows[:0]
            halves = np.array_split(rows, 2)
            return np.concatenate([self._step(cost, nodes, half, cutoff, found) for half in halves])
        found.bound[at], found.solved[at], found.split[at] = outcome
        margin, fractional = self.margins(own_cost, part), np.flatnonzero(~outcome[1])
        found.margin[rows[fractional]] = margin[fractional]
        wrong = (margin < -TOLERANCE) > part.working
        again = np.flatnonzero(wrong.any(axis=1))
        if len(again):
            margin = margin[again]
            found.bound[rows[again]] -= np.where(wrong[again], margin, 0).sum(axis=1)
            found.solved[rows[again]] = False
            wider = part.take(again)
            np.putmask(margin, wider.working, np.inf)
            self.widen(wider, margin)
            part.working[again] = wider.working
        if not together:
            for name in ("point", "working", "basic", "tight", "artificial", "duals"):
                getattr(nodes, name)[rows] = getattr(part, name)
        return rows[again][found.bound[rows[again]] > cutoff[rows[again]]]

    def prepare(self, cost: Floats, nodes: SearchNodes) -> None:
        """Open the working sets: guess from the last duals which columns the new costs will move."""
        if self.presolved.passages is not None:
            self.presolved.passages.shed(nodes)
        for first in range(0, len(cost), BLOCKS_PER_CALL):
            at = slice(first, first + BLOCKS_PER_CALL)
            part = nodes.take(at)
            margin = self.margins(cost[at], part)
            np.putmask(margin, part.basic, np.inf)
            self.widen(part, margin)

    def enlarge(self, cost: Floats, nodes: SearchNodes, rows: Ints) -> bool:
        """Multiply the working sets of nodes that may hold no valid test. False if they could not grow."""
        if not len(rows):
            return False
        part = nodes.take(rows)
        before = int(part.working.sum())
        margin = self.margins(cost[part.test], part)
        np.putmask(margin, part.working, np.inf)
        self.widen(part, margin, max(8, 4 * before // len(rows) // WORKING_COLUMNS))
        nodes.working[rows] = part.working
        return int(part.working.sum()) > before

    def margins(self, cost: Floats, nodes: SearchNodes) -> Floats:
        """Reduced costs, signed so that a negative one asks its column to change."""
        margin, fixed = self.presolved.losses(cost, nodes.tight, nodes.duals), nodes.upper <= nodes.lower
        if self.presolved.passages is not None:
            self.presolved.passages.price(margin, fixed, nodes)
        margin.reshape(-1)[np.flatnonzero(nodes.point)] *= -1
        np.putmask(margin, fixed, np.inf)
        return margin

    def widen(self, nodes: SearchNodes, margin: Floats, times: int = 1) -> None:
        """Add the columns most likely to change to the working sets. A passage comes with all its items."""
        if (passages := self.presolved.passages) is None:
            nodes.working |= _smallest(margin, times * WORKING_COLUMNS, 1)
            return
        items, entering = (
            slice(passages.n_items),
            _smallest(margin[:, passages.columns], times * WORKING_PASSAGES, 0),
        )
        nodes.working[:, passages.columns] |= entering
        inside = (
            passages.on_items(nodes.working[:, passages.columns])
            & nodes.upper[:, items]
            & ~nodes.lower[:, items]
        )
        nodes.working[:, items] |= inside | _smallest(margin[:, items], times * WORKING_COLUMNS, 1)

    def fix_columns(self, nodes: SearchNodes, margin: Floats, lead: Floats) -> None:
        """Fix the columns that cannot change in a test within `lead` of the bound."""
        fixed = (margin > lead[:, None] + TOLERANCE) & (margin < np.inf)
        fixed[:, self.presolved.n_binary :] = False
        if (passages := self.presolved.passages) is not None:
            # An item can also leave with its whole passage, which may cost less than leaving alone.
            items, movable = slice(passages.n_items), ~(fixed | nodes.lower)[:, passages.columns]
            fixed[:, items] &= ~(nodes.point[:, items] & passages.on_items(movable))
        nodes.lower |= fixed & nodes.point
        nodes.upper &= ~fixed | nodes.point


def _smallest(margin: Floats, count: int, growth: int) -> Bools:
    """`count` columns a row, and `growth` more for each that wants to change, as after new bans."""
    last = min(6 * count, margin.shape[1]) - 1
    lowest = np.sort(np.partition(margin, last, axis=1)[:, : last + 1], axis=1)
    place = np.minimum(count - 1 + growth * (lowest < 0).sum(axis=1), last)
    return margin <= np.minimum(lowest[np.arange(len(place)), place], np.finfo(float).max)[:, None]
