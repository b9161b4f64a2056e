"""Assembles the shadow tests of a batch: when they are due, under which bans, and by which solver."""

from dataclasses import replace

import numpy as np

from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.clock import Clock
from shadowcat.adaptive.loop.delivery import Commitments
from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.loop.priorities import Priorities
from shadowcat.adaptive.loop.time_row import solve_within_time
from shadowcat.adaptive.loop.top_group import demoted
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Floats, Ints, some
from shadowcat.errors import InfeasibleError, ShadowcatError
from shadowcat.mip.shadow.objective import ShadowObjective, costs
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import Shadows, ShadowSolver
from shadowcat.mip.shadow.target import solve_to_target

Solved = tuple[Shadows, Floats]  # the tests, and the costs that they maximise


class Assembler:
    def __init__(
        self,
        design: Plan,
        field_tests: FieldTests,
        eligibility: Eligibility | None,
        log: Log,
        clock: Clock | None,
    ) -> None:
        self.design, self._eligibility, self._log = design, eligibility, log
        self._clock = clock
        self.solver = ShadowSolver(design.program, design.time_limit, design.shadow_gap)
        self.priorities = Priorities(design, field_tests, eligibility)

    def due(self, tests: OpenTests) -> Bools:
        state = tests.state
        if self.design.selector.assembles_once:
            return tests.stale | (state.position == 0)
        if self.design.refresh.policy == "always":
            return tests.row >= 0
        move = state.theta - state.evidence.previous
        return self.design.refresh.due(state.position + 1, move, tests.fixed.open_passage < 0) | tests.stale

    def refresh(self, tests: OpenTests, due: Bools, fixed: Commitments | None = None) -> None:
        """Give these rows new shadow tests, within `fixed` if not their own commitments."""
        if not (count := np.count_nonzero(due)):
            return
        self._draw_bans(tests, due)
        design, everyone = self.design, count == len(due)
        part, rows = (tests, slice(None)) if everyone else (tests.take(due), due)
        fixed = part.fixed if fixed is None else fixed.take(due)
        if design.lengths is not None or self._clock is not None:
            # A failed solve must leave these as they were, since a live test goes on after one.
            part = replace(part, no_test_of=part.no_test_of.copy(), time_price=part.time_price.copy())
        found, rank = self._in_time(part, fixed, self.priorities.objective(part))
        if np.count_nonzero(solved := found.chosen.any(axis=1)) < count:
            failed = int(solved.argmin())
            who = part.state.examinees.name(failed)
            if found.timed_out[failed]:
                raise ShadowcatError(f"no test for {who} was found within {design.time_limit:g} s")
            raise InfeasibleError(f"without the items excluded for {who}, no test meets the blueprint")
        if everyone:
            tests.shadows, tests.rank = found, rank
        else:
            tests.shadows.put(due, found)
            tests.rank[due] = rank
        if part is not tests:
            tests.no_test_of[rows], tests.time_price[rows] = part.no_test_of, part.time_price
        tests.stale[rows], tests.assembled_at[rows] = False, part.state.theta
        at = part.place_in(self._log)
        self._log.refreshed[at], self._log.timed_out[at] = True, found.timed_out

    def runners_up(self, tests: OpenTests, rows: Ints, passed: Bools) -> Shadows:
        """The shadow tests that these rows would have if the `passed` items were worth least."""
        part = tests.take(rows)
        objective = self.priorities.objective(part)
        objective = replace(objective, values=demoted(objective.values, passed))
        return self._in_time(part, part.fixed, objective)[0]

    def _in_time(self, tests: OpenTests, fixed: Commitments, objective: ShadowObjective) -> Solved:
        """The best tests that fit in the time left, if there is a limit."""
        if (clock := self._clock) is None:
            return self._best(tests, fixed, objective)

        def solve(rows: Ints, priced: ShadowObjective) -> Solved:
            part = tests.take(rows)
            solved = self._best(part, fixed.take(rows), priced)
            tests.no_test_of[rows] = part.no_test_of
            return solved

        def allowance(rows: Ints, to_come: Bools) -> Floats:
            return clock.allowance(tests.row[rows], to_come)

        seconds, given = clock.items.mean, tests.state.given
        return solve_within_time(solve, objective, seconds, given, allowance, tests.time_price)

    def _best(self, tests: OpenTests, fixed: Commitments, objective: ShadowObjective) -> Solved:
        """Solving by length tries the longest first, or the shortest once a stopper is met."""
        if (lengths := self.design.lengths) is None:
            return self._solve(self.solver, objective, fixed, tests.shadows)
        chosen, timed_out = np.zeros_like(fixed.lower), np.zeros(len(tests.row), dtype=bool)
        rank, untried = np.zeros_like(tests.rank), lengths.within_reach(fixed.lower) & ~tests.no_test_of
        order = np.where(tests.stopper_met[:, None], -1, 1) * lengths.lengths
        while (waiting := untried.any(axis=1)).any():
            wanted = np.where(untried, order, -np.inf).argmax(axis=1)
            for at in np.unique(wanted[waiting]):
                rows = np.flatnonzero(waiting & (wanted == at))
                program = lengths.program(int(lengths.lengths[at]))
                solver = ShadowSolver(program, self.solver.time_limit, self.solver.gap)
                latest = tests.shadows.chosen[rows]
                latest &= (latest[:, : solver.program.n_items].sum(axis=1) == solver.program.longest)[:, None]
                start = replace(solver.blank(len(rows)), chosen=latest)
                found, rank[rows] = self._solve(solver, objective.take(rows), fixed.take(rows), start)
                chosen[rows], timed_out[rows] = found.chosen, found.timed_out
                ended = found.chosen.any(axis=1) | found.timed_out
                untried[rows, at], tests.no_test_of[rows, at] = False, ~ended
                untried[rows[ended]] = False
        return replace(self.solver.blank(len(chosen)), chosen=chosen, timed_out=timed_out), rank

    def _solve(
        self, solver: ShadowSolver, objective: ShadowObjective, fixed: Commitments, start: Shadows
    ) -> Solved:
        if (target := self.design.selector.target()) is None:
            return solve_by_priority(solver, objective, fixed.bounds, start)
        found = solve_to_target(solver, objective, target, fixed.bounds, start)
        return found, costs(solver.program, objective).cost

    def _draw_bans(self, tests: OpenTests, due: Bools) -> None:
        if self._eligibility is None:
            return
        segment = self._eligibility.control.current_segment(tests.state)
        if some(moved := due & (segment != tests.segment)):
            tests.segment[moved] = segment = segment[moved]
            tests.bans[moved] = self._eligibility.bans(tests.row[moved], segment)
