"""The most informative valid test at each θ, with every rule and without each one."""

import time
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.mip.model.extend import only_rows
from shadowcat.mip.model.program import Program, misses
from shadowcat.mip.shadow.objective import ShadowObjective
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import ShadowSolver

SHARE_OF_TIME = 0.1  # that relaxing one rule may take, so that a hard one leaves time for the rest


class BestTests:
    """Solves with few of the rules, and brings in another only once a solution breaks it.

    A rule that the best test never needed brought in costs nothing, so thousands of enemy rules take a few
    small solves. `kept` rules, and soft ones, are in from the start.
    """

    def __init__(self, program: Program, kept: set[str], time_limit: float) -> None:
        self.program, self.time_limit, self.deadline = program, time_limit, time.monotonic() + time_limit
        self.rule_of = np.array([row.rule for row in program.rows], dtype=object)
        self.soft = np.array([row.weight is not None for row in program.rows])
        self.needed = self.soft | np.array([row.rule in kept for row in program.rows])

    def solve(
        self, information: Floats, without: str = "", start: Bools | None = None
    ) -> tuple[Bools | None, bool]:
        """The binary columns of the best test for each row of `information`, and whether all are proven best.

        There are none once time has run out. `start` holds valid tests, which the result is no worse than.
        """
        from numba.core.event import install_timer

        model, dropped = self.program.model, self.rule_of == without
        cost = model.cost.copy()
        # A soft rule is relaxed by making its misses free.
        misses = model.matrix[np.flatnonzero(dropped)].indices
        cost[misses[misses >= self.program.n_binary]] = 0
        model = replace(model, cost=cost)
        while (time_left := self.deadline - time.monotonic()) > 0:
            rows = self.needed & (self.soft | ~dropped)
            kept = tuple(self.program.rows[n] for n in np.flatnonzero(rows))
            program = replace(self.program, model=only_rows(model, rows), rows=kept, cache={})
            allowed = min(time_left, self.time_limit * SHARE_OF_TIME) if without else time_left
            solver = ShadowSolver(program, allowed / len(information))
            blank = solver.blank(len(information))
            begin = blank if start is None else replace(blank, chosen=start)
            bounds = blank.chosen, ~blank.chosen
            with install_timer("numba:compiler_lock", self._extend):
                found = solve_by_priority(solver, ShadowObjective(information), bounds, begin)[0]
            if not found.chosen.any(axis=1).all():
                break
            broken = self._broken(found.chosen) & ~self.needed & ~dropped
            if not broken.any():
                return found.chosen, not found.timed_out.any()
            names = set(self.rule_of[broken])
            self.needed |= np.array([name in names for name in self.rule_of])
        return None, False

    def _extend(self, seconds: float) -> None:
        """Compiling the search, on its first use, would take all of the time."""
        self.deadline += seconds

    def _broken(self, chosen: Bools) -> Bools:
        model = self.program.model
        activity = (model.matrix[:, : chosen.shape[1]] @ chosen.T).T
        under, over = misses(activity, model.row_lower, model.row_upper)
        return (under | over).sum(axis=0) > 0
