"""Optimal shadow tests for a batch of examinees.

The compiled search proves nearly all of them, if need be for each count of a priority's columns. For the
rest, HiGHS's simplex gives exact prices and the search runs again. Where that is not enough, a column is
tried both in and out; and after many such branches, HiGHS's MIP solver takes over. No examinee's solve
depends on another's, so a test is the same in any batch.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.mip.model.highs import Simplex, SimplexError, solve_mip
from shadowcat.mip.model.program import Model, Program, row_scales
from shadowcat.mip.shadow.branching import Node, bands, by_column, by_count, by_passages, narrow
from shadowcat.mip.shadow.layout import Presolved
from shadowcat.mip.shadow.relaxation import relax_items, relax_passages

WIDE = 2_000.0  # twice the largest value. A bound this far above a good test has taken part of a priority
# Steps of the prices at a time; nodes of the first search for items, and of the last; sets of passages; and
# the lead of the bound at which the search soon gives up.
EFFORT = np.dtype([*((name, int) for name in ("steps", "first_nodes", "nodes", "sets")), ("wide", float)])
FIRST_EFFORT = np.array([(3, 150, 30_000, 8_192, WIDE)], EFFORT)
FULL_EFFORT = np.array([(3, 150, 30_000, 8_192, np.inf)], EFFORT)
BRANCH_EFFORT = np.array([(0, 30_000, 30_000, 2_048, np.inf)], EFFORT)
MAX_BRANCHES = 400
PASSAGE_BRANCH = 40  # a branch on a passage takes as long as this many on items
FEW_TESTS = 16  # among fewer, equal programs are not looked for
MAX_UNSOLVED = 64  # sets of passages that wait for the simplex

# The value of the best test so far, the lead over it that may be forgone, and the bound that ends a search;
# the nodes that the latest search was granted, and whether it gave up on a wide bound.
STANDING = np.dtype(
    [("value", float), ("allowance", float), ("to_beat", float), ("nodes", int), ("is_wide", bool)],
    align=True,
)

MIP_COST = 1e6  # the MIP solver's tolerances are coarser, so its costs are larger to break ties alike
# With a good test to start from, these only cost time.
STARTED_MIP = {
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
    """The latest shadow test of each examinee, and the prices that the next solve starts from."""

    chosen: Bools  # (examinees, binary columns); all false where none exists
    timed_out: Bools
    prices: Floats
    row_lower: Floats  # (examinees, the solver's varying rows), in the rows' own units; callers set them
    row_upper: Floats

    def put(self, rows: Any, new: "Shadows") -> None:
        for name, value in vars(new).items():
            getattr(self, name)[rows] = value


class _Costs(NamedTuple):
    """One row an examinee."""

    cost: Floats
    values: Floats


class ShadowSolver:
    """A test may fall short of the best by the share `gap` of its value; if infinite, any test will do.

    `varying` lists the program's rows whose bounds differ by examinee, and are read from their `Shadows`.
    """

    def __init__(
        self, program: Program, time_limit: float, gap: float = 0.0, varying: Sequence[int] = ()
    ) -> None:
        self.program, self.time_limit, self.gap = program, time_limit, float(gap)
        self.varying, key = np.array(varying, dtype=int), f"presolved {list(varying)}"
        if key not in program.cache:
            program.cache[key] = Presolved(program, self.varying)
        self.presolved: Presolved = program.cache[key]
        self._limits, self._standing = self.presolved.limits.copy(), np.zeros(1, STANDING)
        self._unsolved = np.zeros((MAX_UNSOLVED, program.n_passages), dtype=bool)
        self._narrowed = np.zeros((2, program.n_passages), dtype=bool)

    def blank(self, n: int) -> Shadows:
        lower, upper = np.empty((2, n, len(self.varying)))
        for k, row in enumerate(self.varying):
            lower[:, k], upper[:, k] = self.program.rows[row].lb, self.program.rows[row].ub
        return Shadows(
            np.zeros((n, self.program.n_binary), dtype=bool),
            np.zeros(n, dtype=bool),
            np.zeros((n, len(self._limits))),
            lower,
            upper,
        )

    def solve(
        self, cost: Floats, lower: Bools, upper: Bools, start: Shadows, values: Floats | None = None
    ) -> Shadows:
        """Maximise each row of `cost`, with the binary columns held within `lower` and `upper`.

        A finite gap is a share of `values`, the part of the items' costs that is no priority or penalty.
        Without them the best test is found.
        """
        if len(cost) >= FEW_TESTS and not len(self.varying):
            first, kind = _distinct(cost, lower, upper, start.chosen, start.prices)
            if len(first) < len(cost):
                values = None if values is None else values[first]
                return self.solve(cost[first], lower[first], upper[first], start.take(first), values).take(
                    kind
                )
        n, bounds = len(cost), (start.row_lower.copy(), start.row_upper.copy())
        found = Shadows(start.chosen.copy(), np.zeros(n, dtype=bool), start.prices.copy(), *bounds)
        costs, test = _Costs(_plain(cost), np.empty((n, 0)) if values is None else _plain(values)), 0
        batch = Node(_plain(lower), _plain(upper), self.presolved, self._limits, found.prices)
        while test < n:
            test, left = self._search(costs, batch, found, test, FIRST_EFFORT, is_root=True)
            if left:
                one = slice(test, test + 1)
                root = batch._replace(lower=lower[test], upper=upper[test], price=found.prices[test])
                own = _Costs(costs.cost[one], costs.values[one])
                found.timed_out[test] = not self._finish(own, root, found.take(one), left)
                test += 1
        return found

    def model_for(self, cost: Floats, lower: Bools, upper: Bools, test: Shadows) -> Model:
        """The whole program of the one examinee in `test`."""
        model, n = self.program.model, self.program.n_binary
        row_lower, row_upper = model.row_lower.copy(), model.row_upper.copy()
        scale = row_scales(tuple(self.program.rows[row] for row in self.varying))
        row_lower[self.varying], row_upper[self.varying] = (
            test.row_lower[0] * scale,
            test.row_upper[0] * scale,
        )
        lower, upper = np.append(lower, model.lower[n:]), np.append(upper, model.upper[n:])
        return replace(model, cost=cost, lower=lower, upper=upper, row_lower=row_lower, row_upper=row_upper)

    def completed(self, tests: Shadows) -> Floats:
        """The tests with the misses of their soft rows appended."""
        model, n = self.program.model, self.program.n_binary
        x = np.zeros((len(tests.chosen), len(model.cost)))
        x[:, :n] = tests.chosen
        if len(model.cost) > n:
            misses, activity = model.matrix[:, n:].tocoo(), (model.matrix @ x.T).T
            short, over = model.row_lower - activity, activity - model.row_upper
            x[:, n + misses.col] = np.where(misses.data > 0, short[:, misses.row], over[:, misses.row]).clip(
                min=0
            )
        return x

    @cached_property
    def _simplex(self) -> Simplex:
        return Simplex()

    def _search(
        self, costs: _Costs, node: Node, tests: Shadows, first: int, effort: Any, is_root: bool
    ) -> tuple[int, int]:
        """The `node` has the bounds and prices of all the tests, one row each."""
        return _compiled_search()(
            node.rows.layout,
            node.rows.passages,
            node.limits,
            *costs,
            self.gap,
            node.lower,
            node.upper,
            *self.presolved.varying_bounds(tests.row_lower, tests.row_upper),
            tests.chosen,
            node.price,
            first,
            is_root,
            effort,
            self._standing,
            self._unsolved,
            self._narrowed,
        )

    def _search_node(self, costs: _Costs, node: Node, test: Shadows, effort: Any) -> int:
        batch = node._replace(lower=node.lower[None], upper=node.upper[None], price=node.price[None])
        return self._search(costs, batch, test, 0, effort, is_root=False)[1]

    def _finish(self, costs: _Costs, root: Node, test: Shadows, left: int) -> bool:
        """Improve one examinee's test in place. Returns whether it was proved the best in time."""
        deadline, layout, n_items = time.monotonic() + self.time_limit, root.rows.layout, self.program.n_items
        cost, spent = costs.cost[0, : self.program.n_binary], 0
        whole = root._replace(lower=root.lower | layout.forced, upper=root.upper & layout.allowed)
        nodes = self._open_nodes(
            costs, whole, test, left, bands(cost, whole.upper > whole.lower, WIDE), deadline
        )
        while spent < MAX_BRANCHES:
            if not nodes or time.monotonic() > deadline:
                return not nodes
            node, to_beat = nodes.pop(), self._standing["to_beat"][0]
            has_passages = (node.upper > node.lower)[n_items:].any()
            spent += PASSAGE_BRANCH if has_passages else 1
            try:
                x = (relax_passages if has_passages else relax_items)(self._simplex, cost, node, to_beat)
            except SimplexError:
                return self._hand_over(costs.cost[0], whole, test, deadline - time.monotonic())
            if x is None:
                continue
            left, undecided = self._search_node(costs, node, test, BRANCH_EFFORT), node.upper > node.lower
            if left > 0 and undecided[n_items:].any():
                nodes += by_passages(node, self._unsolved[:left], self.program.passage_of)
            elif left:
                undecided[:n_items] &= not undecided[n_items:].any()
                column = int(np.where(undecided, np.minimum(x, 1 - x), -1).argmax())
                nodes += by_column(node, column, x[column] > 0.5)
        return not nodes or self._hand_over(costs.cost[0], whole, test, deadline - time.monotonic())

    def _open_nodes(
        self, costs: _Costs, node: Node, test: Shadows, left: int, untried: list[Bools], deadline: float
    ) -> list[Node]:
        """What is left for the simplex of a node that has just been searched.

        One whose bound is wide of the best test is divided by its count of the first `untried` band.
        """
        is_wide = left and self._standing["is_wide"][0] and time.monotonic() < deadline
        if is_wide and untried:
            band, nodes = untried[0], []
            count = int(np.count_nonzero(band & test.chosen[0]))
            sides = by_count(node, band, count, costs.cost[0, : len(band)])
            for side in sides:
                before = np.count_nonzero(band & test.chosen[0])
                left = self._search_node(costs, side, test, FIRST_EFFORT)
                has_moved = np.count_nonzero(band & test.chosen[0]) != before
                rest = untried[1:] if side is sides[1] else untried if has_moved else []
                nodes += self._open_nodes(costs, side, test, left, rest, deadline)
            return nodes
        if is_wide:
            left = self._search_node(costs, node, test, FULL_EFFORT)
        if left > 0 and self.program.n_passages:
            return by_passages(node, self._unsolved[:left], self.program.passage_of)
        if left and self.program.n_passages:
            narrow(node, self._narrowed[0], self._narrowed[1], self.program.passage_of)
        return [node] if left else []

    def _hand_over(self, cost: Floats, root: Node, test: Shadows, seconds: float) -> bool:
        """Finish one test with HiGHS's MIP solver."""
        scale, known = MIP_COST / (np.abs(cost).max() or 1), test.chosen.any()
        options = {**(STARTED_MIP if known else {}), "mip_abs_gap": scale * self._standing["allowance"][0]}
        solution = solve_mip(
            self.model_for(cost * scale, root.lower, root.upper, test),
            time_limit=seconds,
            start=self.completed(test)[0] if known else None,
            options=options,
        )
        if solution.x is not None and cost @ solution.x > self._standing["value"][0]:
            test.chosen[0] = solution.x[: self.program.n_binary] > 0.5
        return solution.status != "stopped"


@cache
def _compiled_search() -> Any:
    from shadowcat.mip.shadow.search.batch import search_tests  # loads Numba

    return search_tests


def _distinct(cost: Floats, *others: Any) -> tuple[Ints, Ints]:
    """Like histories pose the same problem. Returns one row of each kind, and each row's kind."""
    _, first, kind = np.unique(cost.sum(axis=1), return_index=True, return_inverse=True)
    twin = first[kind]
    copies = np.flatnonzero(twin != np.arange(len(cost)))
    for part in (cost, *others):
        differ = copies[(part[copies] != part[twin[copies]]).any(axis=1)]
        twin[differ] = differ
    return np.unique(twin, return_inverse=True)


def _plain(array: Any) -> Any:
    """Numba would compile the search again for an array that is strided or read-only."""
    return array if array.flags.carray else array.copy()
