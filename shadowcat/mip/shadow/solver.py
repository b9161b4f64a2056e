"""Optimal shadow tests for a batch of examinees."""

from dataclasses import dataclass, replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import Program
from shadowcat.mip.shadow.branching import Incumbents
from shadowcat.mip.shadow.nodes import Relaxed, SearchNodes
from shadowcat.mip.shadow.presolved import Presolved
from shadowcat.mip.shadow.reduced_pool import branch_shortlist_first
from shadowcat.mip.shadow.relaxation import Relaxation
from shadowcat.mip.shadow.row_prices import RowPrices

SEARCH_CELLS = 80_000  # rows and columns of the tests that branch together; bounds the open nodes' memory
MIP_COST = 1e6  # the MIP solver's tolerances are coarser, so its costs are larger to break ties alike

# After reduced-cost fixing the program is small and has an incumbent, so these only cost time.
SMALL_MIP = {
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_effort": 0.0,
    **{
        f"mip_heuristic_run_{name}": False
        for name in ("feasibility_jump", "rens", "rins", "root_reduced_cost")
    },
}


@dataclass(frozen=True, eq=False)
class Shadows(RowWise):
    """The latest shadow test of each examinee, and the basis that the next solve starts from."""

    chosen: Bools  # (examinees, binary columns); all false where none exists
    timed_out: Bools
    needs_simplex: Bools  # its relaxation is of a kind that prices alone will not settle next time either
    basic: Bools
    tight: Bools
    artificial: Bools
    duals: Floats

    def put(self, rows: Bools | Ints, new: "Shadows") -> None:
        for name, value in vars(new).items():
            getattr(self, name)[rows] = value


class ShadowSolver:
    def __init__(self, program: Program, time_limit: float) -> None:
        if "prices" not in program.cache:
            program.cache["prices"] = RowPrices(Presolved(program), program.longest)
        self._prices: RowPrices = program.cache["prices"]
        self.program, self.presolved, self.time_limit = program, self._prices.presolved, time_limit
        self._relaxation = Relaxation(self.presolved)

    def blank(self, n: int) -> Shadows:
        m, width = self.presolved.rows.shape
        shapes = (n, self.program.n_binary), n, n, (n, width), (n, m), (n, m)
        chosen, timed_out, needs_simplex, basic, tight, artificial = (
            np.zeros(shape, dtype=bool) for shape in shapes
        )
        return Shadows(chosen, timed_out, needs_simplex, basic, tight, artificial, np.zeros((n, m)))

    def solve(self, cost: Floats, lower: Bools, upper: Bools, start: Shadows) -> Shadows:
        """Maximise each row of `cost`, with the binary columns held within `lower` and `upper`."""
        presolved, n = self.presolved, self.program.n_binary
        lower, upper = lower | presolved.forced[:n], upper & presolved.allowed[:n]
        if presolved.only_length:
            return replace(start, chosen=self._top(cost, lower, upper))
        first, kind = _distinct(cost, lower, upper)
        if len(first) < len(cost):
            return self._solve(cost[first], lower[first], upper[first], start.take(first)).take(kind)
        return self._solve(cost, lower, upper, start)

    def _top(self, cost: Floats, lower: Bools, upper: Bools) -> Bools:
        """The top k items; in a range of lengths, those past the shortest only if they add something."""
        presolved, n = self.presolved, cost.shape[1]
        fewest, most = int(presolved.row_lower.max(initial=0)), int(presolved.row_upper.min(initial=n))
        loss = np.negative(cost)
        np.putmask(loss, ~upper, np.inf)
        np.putmask(loss, lower, -np.inf)
        best = np.argpartition(loss, min(most, n) - 1, axis=1)[:, :most]
        loss = np.take_along_axis(loss, best, axis=1)
        taken = loss < np.inf
        if fewest < most:
            taken &= (loss < 0) | (loss.argsort(axis=1).argsort(axis=1) < fewest)
        chosen = np.zeros_like(lower)
        np.put_along_axis(chosen, best, taken, axis=1)
        chosen[(taken.sum(axis=1) < fewest) | ~_within(chosen, lower, upper)] = False
        return chosen

    def _solve(self, cost: Floats, lower: Bools, upper: Bools, start: Shadows) -> Shadows:
        n, presolved = len(cost), self.presolved
        warm = _within(start.chosen, lower, upper)
        if n > 1 and not warm.any():
            # One examinee's first shadow test is a good start for everyone's.
            one = self._solve(cost[:1], lower[:1], upper[:1], start.take(slice(1)))
            start = one.take(np.zeros(n, dtype=int))
            warm = _within(start.chosen, lower, upper)

        def widened(mask: Bools, value: bool) -> Bools:
            extra = len(presolved.reach) - presolved.n_binary
            return np.hstack([mask, np.full((n, extra), value)]) if extra else mask

        point = widened((start.chosen & upper) | lower, False)
        basis = start.basic.copy(), start.tight.copy(), start.artificial.copy(), start.duals.copy()
        bounds = widened(lower, False), widened(upper, True)
        nodes = SearchNodes(np.arange(n), *bounds, point, np.zeros_like(point), *basis, np.full(n, -1))
        impossible = (lower & ~upper).any(axis=1)
        hopeful = np.flatnonzero(~start.needs_simplex)
        rest = np.flatnonzero(~self._prices.settle(cost, nodes, hopeful) & ~impossible)
        found = self._shadows(nodes)
        if len(rest):
            previous = start.chosen[rest] & warm[rest, None]
            found.put(rest, self._relax(cost[rest], nodes.take(rest), previous))
        found.chosen[impossible] = False
        return found

    def _shadows(self, nodes: SearchNodes) -> Shadows:
        chosen, no = nodes.point[:, : self.presolved.n_binary].copy(), np.zeros(len(nodes.test), bool)
        return Shadows(chosen, no, no.copy(), nodes.basic, nodes.tight, nodes.artificial, nodes.duals)

    def _relax(self, cost: Floats, nodes: SearchNodes, previous: Bools) -> Shadows:
        """Solve the relaxations, then search the fractional ones. `previous` holds valid tests, or none."""
        nodes.test, relaxation = np.arange(len(cost)), self._relaxation
        relaxation.prepare(cost, nodes)
        relaxation.enlarge(cost, nodes, np.flatnonzero(~previous.any(axis=1)))
        relaxed = relaxation.solve(cost, nodes, np.full(len(cost), -np.inf))
        found, rest = self._shadows(nodes), np.flatnonzero(~relaxed.solved)
        found.needs_simplex[:] = self._prices.out_of_reach(nodes, relaxed.solved)
        together = int(np.clip(SEARCH_CELLS // sum(self.presolved.rows.shape), 4, 64))
        for first in range(0, len(rest), together):
            rows = rest[first : first + together]
            found.chosen[rows], found.timed_out[rows] = self._search(
                cost[rows], nodes.take(rows), relaxed.take(rows), previous[rows]
            )
        return found

    def _search(
        self, cost: Floats, roots: SearchNodes, relaxed: Relaxed, previous: Bools
    ) -> tuple[Bools, Bools]:
        """The best tests where the relaxation is fractional, and whose time ran out."""
        n, value = len(cost), (self.presolved.completed(previous) * cost).sum(axis=1)
        value[~previous.any(axis=1)] = -np.inf
        best, timed_out = Incumbents(previous, value, np.zeros(n, dtype=bool), np.zeros(n)), np.zeros(n, bool)
        roots.test = np.arange(n)
        branch_shortlist_first(self._relaxation, cost, roots, relaxed, best, self.time_limit)
        if not best.proved.all():
            self._relaxation.fix_columns(roots, relaxed.margin, relaxed.bound - best.value)
        for test in np.flatnonzero(~best.proved).tolist():
            timed_out[test] = self._hand_over(cost[test], roots.lower[test], roots.upper[test], best, test)
        return best.chosen, timed_out

    def _hand_over(self, cost: Floats, lower: Bools, upper: Bools, best: Incumbents, test: int) -> bool:
        """Finish one test with HiGHS's MIP solver. Returns whether its time ran out."""
        model, known = self.program.model, best.value[test] > -np.inf
        scaled = cost * (MIP_COST / np.abs(cost).max())
        solution = solve_mip(
            replace(model, cost=scaled, lower=lower * 1.0, upper=upper * model.upper),
            time_limit=self.time_limit - float(best.seconds[test]),
            start=self.presolved.completed(best.chosen[[test]])[0] if known else None,
            options=SMALL_MIP if known else None,
        )
        if solution.x is not None:
            best.offer(np.array([test]), solution.x[None] > 0.5, np.array([cost @ solution.x]))
        return solution.status == "stopped"


def _within(chosen: Bools, lower: Bools, upper: Bools) -> Bools:
    """Whether each row holds a test, and one within the bounds."""
    return np.asarray(chosen.any(axis=1) & ~((lower > chosen) | (chosen > upper)).any(axis=1))


def _distinct(cost: Floats, lower: Bools, upper: Bools) -> tuple[Ints, Ints]:
    """Like histories pose the same program. Returns one row of each kind, and each row's kind."""
    rows = np.arange(len(cost))
    totals = cost.sum(axis=1)
    if len(np.unique(totals)) == len(cost):
        return rows, rows
    keys = np.hstack([totals[:, None].view(np.uint8), np.packbits(lower, axis=1), np.packbits(upper, axis=1)])
    _, first, kind = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    twin = first[kind]
    copies = np.flatnonzero(twin != rows)
    differ = copies[(cost[copies] != cost[twin[copies]]).any(axis=1)]
    twin[differ] = differ
    return np.unique(twin, return_inverse=True)
