"""Any valid test, from the shadow-test search. With many passages it is far quicker than a MIP solver."""

import numpy as np

from shadowcat.arrays import Bools
from shadowcat.mip.model.program import Program
from shadowcat.mip.shadow.objective import VALUE_SCALE
from shadowcat.mip.shadow.solver import ShadowSolver

MANY_PASSAGES = 50  # with fewer, HiGHS has its answer before Numba is loaded
SECONDS = 2.0


def quick_test(program: Program, wanted: Bools | None = None) -> Bools | None:
    """The binary columns of a valid test that holds some of the `wanted` items. None proves nothing."""
    if program.n_passages < MANY_PASSAGES:
        return None
    solver, cost = ShadowSolver(program, SECONDS, gap=np.inf), np.zeros((1, len(program.model.cost)))
    wanted = np.zeros(program.n_items, dtype=bool) if wanted is None else wanted
    start, rng = solver.blank(1), np.random.default_rng(int(wanted.sum()))
    # The costs are unequal, since prices cannot tell equal ones apart.
    cost[0, : program.n_items] = VALUE_SCALE * (wanted + rng.random(len(wanted)))
    lower = start.chosen.copy()
    lower[0, rng.permutation(np.flatnonzero(wanted))[:1]] = True
    chosen = solver.solve(cost, lower, ~start.chosen, start).chosen[0]
    return chosen if chosen.any() else None
