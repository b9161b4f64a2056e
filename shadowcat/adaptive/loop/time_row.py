"""Holds each shadow test to its examinee's time, by one more row whose upper bound is the examinee's own.

The row sums the expected seconds, at speed 0, of the whole test. Where the time left is too short, its bound
is raised to the quickest test, so the row never costs a hard exposure ban or an avoided item.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shadowcat.adaptive.lengths import Lengths
from shadowcat.adaptive.loop.clock import Clock
from shadowcat.adaptive.loop.delivery import Commitments
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.rows import Row
from shadowcat.mip.model.program import Program, row_scales
from shadowcat.mip.shadow.objective import ShadowObjective, tier_costs
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import Shadows, ShadowSolver


class Timed(NamedTuple):
    found: Shadows
    rank: Floats
    too_slow: Bools  # there is a valid test, but none that fits; `found` has the quickest


class TimeRow:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._seconds = clock, clock.items.mean
        self._key = f"timed {hash(self._seconds.tobytes())}"

    def solver(self, plain: Program, time_limit: float, gap: float) -> ShadowSolver:
        if self._key not in plain.cache:
            plain.cache[self._key] = _with_row(plain, self._seconds)
        return ShadowSolver(plain.cache[self._key], time_limit, gap, varying=[len(plain.rows)])

    def bounds(self, tests: OpenTests, longest: Ints) -> Floats:
        """(tests, lengths): the row's upper bound in a test of each of these numbers of items."""
        given = tests.state.given
        planned = tests.shadows.chosen[:, : given.shape[1]] & ~given
        to_come = longest - given.sum(axis=1, keepdims=True)
        return self._total(given)[:, None] + self._clock.allowance(tests.row, planned, to_come)

    def may_fit(self, lengths: Lengths, fixed: Commitments, bounds: Floats) -> Bools:
        """(tests, lengths): where the quickest items that are left do not rule a length out."""
        given, allowed = (part[:, : len(self._seconds)] for part in fixed.bounds)
        quickest = np.sort(np.where(allowed & ~given, self._seconds, np.inf), axis=1)
        sums = np.pad(quickest[:, : lengths.lengths[-1]].cumsum(axis=1), ((0, 0), (1, 0)))
        least = np.take_along_axis(sums, lengths.to_come(given).clip(min=0), axis=1)
        return self._total(given)[:, None] + least <= bounds

    def solve(
        self,
        solver: ShadowSolver,
        objective: ShadowObjective,
        fixed: Commitments,
        start: Shadows,
        bound: Floats,
        last_resort: Bools | bool,
    ) -> Timed:
        """The best tests within `bound`. As a `last_resort`, the best of the quickest where none fits."""
        # Hard bans and avoided items are the strongest tiers, and the only ones that count against a column.
        firm = tuple(tier for tier in objective.tiers if tier.min() < 0)
        found = start.take(np.arange(len(bound)))
        found.timed_out[:] = False
        # Knowing the quickest test spares the solver a proof that none fits, which is far harder.
        if len(rows := np.flatnonzero(~self._shows_a_fit(start.chosen, fixed, firm, bound))):
            values = np.tile(-self._seconds, (len(rows), 1))
            quick = ShadowObjective(values, tiers=tuple(tier[rows] for tier in firm))
            exact = ShadowSolver(solver.program, solver.time_limit, varying=list(solver.varying))
            cost = tier_costs(solver.program, quick)[0]
            quickest = exact.solve(cost, fixed.lower[rows], fixed.upper[rows], exact.blank(len(rows)))
            found.chosen[rows], found.timed_out[rows] = quickest.chosen, quickest.timed_out
        needed = self._total(found.chosen)
        too_slow = (needed > bound) & np.logical_not(last_resort)
        found.row_upper[:, 0] = np.maximum(bound, needed).clip(max=self._seconds.sum())
        rank = np.zeros((len(bound), len(solver.program.model.cost)))
        if len(rows := np.flatnonzero(found.chosen.any(axis=1) & ~too_slow)):
            within, late = (fixed.lower[rows], fixed.upper[rows]), found.timed_out[rows]
            best, rank[rows] = solve_by_priority(solver, objective.take(rows), within, found.take(rows))
            found.put(rows, replace(best, timed_out=best.timed_out | late))
        return Timed(found, rank, too_slow)

    def _shows_a_fit(
        self, chosen: Bools, fixed: Commitments, firm: tuple[Ints | Bools, ...], bound: Floats
    ) -> Bools:
        """Whether each of the latest tests is still valid, fits, and gives up nothing that is firm."""
        fits = chosen.any(axis=1) & ~((fixed.lower > chosen) | (chosen > fixed.upper)).any(axis=1)
        for tier in firm:
            fits &= ~((chosen & ~fixed.lower)[:, : tier.shape[1]] & (tier != 0)).any(axis=1)
        return fits & (self._total(chosen) <= bound)

    def _total(self, chosen: Bools) -> Floats:
        return (chosen[:, : len(self._seconds)] * self._seconds).sum(axis=1)


def _with_row(program: Program, seconds: Floats) -> Program:
    """The program with the time row last, at a bound that every test meets."""
    row, model = Row(np.arange(len(seconds)), seconds, -np.inf, seconds.sum(), rule="time"), program.model
    scale = row_scales((row,))[0]
    entries = sparse.csr_array(np.pad(seconds * scale, (0, len(model.cost) - len(seconds)))[None])
    model = replace(
        model,
        matrix=sparse.vstack([model.matrix, entries], format="csr"),
        row_lower=np.append(model.row_lower, row.lb),
        row_upper=np.append(model.row_upper, row.ub * scale),
        row_names=(*model.row_names, row.rule),
    )
    return replace(program, model=model, rows=(*program.rows, row), cache={})
