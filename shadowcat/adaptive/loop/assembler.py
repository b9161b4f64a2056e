"""Assembles the shadow tests of a batch: when they are due, under which bans, and by which solver."""

from dataclasses import replace

from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.delivery import Commitments
from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.loop.priorities import Priorities
from shadowcat.adaptive.loop.top_group import demoted
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Ints
from shadowcat.errors import InfeasibleError, ShadowcatError
from shadowcat.mip.shadow.objective import costs
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import Shadows, ShadowSolver
from shadowcat.mip.shadow.target import solve_to_target


class Assembler:
    def __init__(
        self, design: Plan, field_tests: FieldTests, eligibility: Eligibility | None, log: Log
    ) -> None:
        self.design, self._eligibility, self._log = design, eligibility, log
        self.solver = ShadowSolver(design.program, design.time_limit)
        self.priorities = Priorities(design, field_tests, eligibility)

    def due(self, tests: OpenTests) -> Bools:
        state = tests.state
        if self.design.selector.assembles_once:
            return tests.stale | (state.position == 0)
        move = state.theta - state.evidence.previous
        return self.design.refresh.due(state.position + 1, move, tests.fixed.open_passage < 0) | tests.stale

    def refresh(self, tests: OpenTests, due: Bools, fixed: Commitments | None = None) -> None:
        """Give these rows new shadow tests, within `fixed` if not their own commitments."""
        if not due.any():
            return
        self._draw_bans(tests, due)
        design, part = self.design, tests if due.all() else tests.take(due)
        fixed = part.fixed if fixed is None else fixed.take(due)
        bounds, objective = fixed.bounds, self.priorities.objective(part)
        if (target := design.selector.target()) is not None:
            rank = costs(design.program, objective).cost
            found = solve_to_target(
                design.program, objective, target, bounds, part.shadows, design.time_limit
            )
        else:
            found, rank = solve_by_priority(self.solver, objective, bounds, part.shadows)
        if not (solved := found.chosen.any(axis=1)).all():
            failed = int(solved.argmin())
            who = part.state.examinees.name(failed)
            if found.timed_out[failed]:
                raise ShadowcatError(f"no test for {who} was found within {design.time_limit:g} s")
            raise InfeasibleError(f"without the items excluded for {who}, no test meets the blueprint")
        if due.all():
            tests.shadows, tests.rank = found, rank
        else:
            tests.shadows.put(due, found)
            tests.rank[due] = rank
        tests.stale[due], tests.assembled_at[due] = False, part.state.theta
        at = part.row, tests.state.position
        self._log.refreshed[at], self._log.timed_out[at] = True, found.timed_out

    def runners_up(self, tests: OpenTests, rows: Ints, passed: Bools) -> Shadows:
        """The shadow tests that these rows would have if the `passed` items were worth least."""
        part = tests.take(rows)
        objective = self.priorities.objective(part)
        objective = replace(objective, values=demoted(objective.values, passed))
        found, _ = solve_by_priority(self.solver, objective, part.fixed.bounds, part.shadows)
        return found

    def _draw_bans(self, tests: OpenTests, due: Bools) -> None:
        if self._eligibility is None:
            return
        segment = self._eligibility.control.current_segment(tests.state)
        moved = due & (segment != tests.segment)
        tests.segment[moved] = segment[moved]
        tests.bans[moved] = self._eligibility.bans(tests.row[moved], segment[moved])
