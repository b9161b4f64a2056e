"""Assembles the shadow tests of a batch: when they are due, under which bans, and by which solver."""

from dataclasses import replace

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.lengths import Lengths
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.clock import Clock
from shadowcat.adaptive.loop.delivery import Commitments
from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.loop.priorities import Priorities
from shadowcat.adaptive.loop.time_row import TimeRow
from shadowcat.adaptive.loop.top_group import demoted
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Floats, Ints, every, filled, first_spent, some
from shadowcat.errors import InfeasibleError, ShadowcatError
from shadowcat.mip.model.program import Program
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
        examinees: Examinees,
        log: Log,
        clock: Clock | None,
    ) -> None:
        self.design, self._eligibility, self._log = design, eligibility, log
        self._time = None if clock is None else TimeRow(clock)
        self.solver, self._by_length = self._solver_of(design.program), dict[int, ShadowSolver]()
        self.priorities = Priorities(design, field_tests, eligibility, examinees)

    def due(self, tests: OpenTests) -> Bools:
        state = tests.state
        if self.design.selector.assembles_once:
            return tests.stale | (state.position == 0)
        if self.design.refresh.policy == "always":
            return filled(len(tests.row), True)
        move = state.theta - state.evidence.previous
        return self.design.refresh.due(state.position + 1, move, tests.fixed.open_passage < 0) | tests.stale

    def refresh(self, tests: OpenTests, due: Bools, fixed: Commitments | None = None) -> None:
        """Give these rows new shadow tests, within `fixed` if not their own commitments."""
        if self._time is not None and fixed is None:  # those that might have ended have theirs already
            due = due & (tests.stale | ~self._log.refreshed[tests.place_in(self._log)])
        if not some(due):
            return
        self._draw_bans(tests, due)
        design, everyone = self.design, every(due)
        part, rows = (tests, slice(None)) if everyone else (tests.take(due), due)
        fixed = part.fixed if fixed is None else fixed.take(due)
        if design.lengths is not None:
            # A failed solve must leave these as they were, since a live test goes on after one.
            part = replace(part, no_test_of=part.no_test_of.copy())
        found, rank = self._best(part, fixed, self.priorities.objective(part))
        nothing = np.zeros(found.chosen.shape, dtype=bool)
        if (failed := first_spent(found.chosen, nothing, found.chosen.shape[1])) >= 0:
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
            tests.no_test_of[rows] = part.no_test_of
        tests.stale[rows], tests.assembled_at[rows] = False, part.state.theta
        at = part.place_in(self._log)
        self._log.refreshed[at], self._log.timed_out[at] = True, found.timed_out

    def runners_up(self, tests: OpenTests, rows: Ints, passed: Bools) -> Shadows:
        """The shadow tests that these rows would have if the `passed` items were worth least."""
        part = tests.take(rows)
        objective = self.priorities.objective(part)
        objective = replace(objective, values=demoted(objective.values, passed))
        return self._best(part, part.fixed, objective)[0]

    def _solver_of(self, program: Program) -> ShadowSolver:
        make = ShadowSolver if self._time is None else self._time.solver
        return make(program, self.design.time_limit, self.design.shadow_gap)

    def _best(self, tests: OpenTests, fixed: Commitments, objective: ShadowObjective) -> Solved:
        if self.design.lengths is not None:
            return self._best_by_length(self.design.lengths, tests, fixed, objective)
        if self._time is None:
            return self._solve(self.solver, objective, fixed, tests.shadows)
        bound = self._time.bounds(tests, np.array([self.design.program.longest]))[:, 0]
        return self._time.solve(self.solver, objective, fixed, tests.shadows, bound, True)[:2]

    def _best_by_length(
        self, lengths: Lengths, tests: OpenTests, fixed: Commitments, objective: ShadowObjective
    ) -> Solved:
        """Tries the longest first, or the shortest once a stopper is met or if no length fits in the time."""
        best, rank, time = self.solver.blank(len(tests.row)), np.zeros(tests.rank.shape), self._time
        possible = lengths.within_reach(fixed.lower) & ~tests.no_test_of
        order = np.where(tests.stopper_met[:, None], -1, 1) * lengths.lengths
        untried, last_resort = possible.copy(), np.zeros(len(tests.row), dtype=bool)
        if time is not None:
            bounds = time.bounds(tests, lengths.longest)
            untried &= time.may_fit(lengths, fixed, bounds)
        while some(possible):
            if some(stuck := np.asarray(~untried.any(axis=1) & possible.any(axis=1))):
                untried[stuck], order[stuck], last_resort[stuck] = possible[stuck], -lengths.lengths, True
            wanted, waiting = np.where(untried, order, -np.inf).argmax(axis=1), untried.any(axis=1)
            for at in sorted(set(wanted[waiting].tolist())):
                rows = (waiting & (wanted == at)).nonzero()[0]
                if at not in self._by_length:
                    self._by_length[at] = self._solver_of(lengths.program(int(lengths.lengths[at])))
                solver = self._by_length[at]
                own = (
                    (objective, fixed) if len(rows) == len(rank) else (objective.take(rows), fixed.take(rows))
                )
                start = solver.blank(len(rows))
                latest = tests.shadows.chosen[rows]
                same_length = latest[:, : solver.program.n_items].sum(axis=1) == solver.program.longest
                start.chosen[same_length] = latest[same_length]
                # Lengths have nearly the same rows, and any prices are a valid start.
                shared = slice(min(start.prices.shape[1], best.prices.shape[1]))
                start.prices[:, shared] = tests.shadows.prices[rows, shared]
                if time is None:
                    found, rank[rows] = self._solve(solver, *own, start)
                    too_slow = np.zeros(len(rows), dtype=bool)
                else:
                    found, rank[rows], too_slow = time.solve(
                        solver, *own, start, bounds[rows, at], last_resort[rows]
                    )
                best.chosen[rows], best.timed_out[rows] = found.chosen & ~too_slow[:, None], found.timed_out
                best.prices[rows, shared] = found.prices[:, shared]
                exists = found.chosen.any(axis=1) | found.timed_out
                if len(rows) == len(rank) and every(exists) and not some(too_slow):
                    return best, rank  # as at most positions
                untried[rows, at], possible[rows, at], tests.no_test_of[rows, at] = False, too_slow, ~exists
                untried[rows[exists & ~too_slow]] = possible[rows[exists & ~too_slow]] = False
        return best, rank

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
