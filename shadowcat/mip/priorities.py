"""Shadow tests that keep every priority exact, where one cost a column cannot hold them all.

Squeezed costs give the best test among those that stand as it does on each tier. So it is the optimum if no
test stands better, and if it pays none of the costs that were cut. A few fail that check, and are solved one
priority at a time.
"""

import time
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.extend import Builder
from shadowcat.mip.highs import solve_mip
from shadowcat.mip.model import ROW_TOLERANCE, Model, Solution
from shadowcat.mip.objective import VALUE_SCALE, Objective, costs, merits, tier_costs
from shadowcat.mip.shadow import Shadows, ShadowSolver

# At the default of 1e-6, a miss of a few units goes unseen in a Sum over millions.
EXACT_MIP = {"mip_feasibility_tolerance": ROW_TOLERANCE, "mip_heuristic_run_feasibility_jump": False}
LARGEST_COST = 1e12  # in the MIP solver


def solve_by_priority(
    solver: ShadowSolver, objective: Objective, bounds: tuple[Bools, Bools], start: Shadows
) -> tuple[Shadows, Floats]:
    """The best test of each examinee, and costs that rank its columns as the objective does."""
    program, (lower, upper) = solver.program, bounds
    folded = costs(program, objective)
    found = solver.solve(folded.cost, lower, upper, start)
    if not folded.squeezed.any():
        return found, folded.cost

    rows = np.flatnonzero(folded.squeezed & found.chosen.any(axis=1) & ~found.timed_out)
    part, tests, within = objective.take(rows), found.take(rows), (lower[rows], upper[rows])
    x = solver.structure.completed(tests.chosen)
    least, most = np.zeros_like(x), np.ones_like(x)
    least[:, : program.n_binary], most[:, : program.n_binary] = within
    cut = folded.cut[rows]
    pays = (((cut < 0) & (x > least + ROW_TOLERANCE)) | ((cut > 0) & (x < most))).any(axis=1)
    doubtful = pays | ~_tiers_are_best(solver, part, within, tests)
    for n, row in zip(np.flatnonzero(doubtful), rows[doubtful], strict=True):
        own = part.take(slice(n, n + 1))
        merit, size = merits(program, own)[0], np.abs(own.values).max() or 1
        model = replace(
            program.model,
            cost=merit * min(VALUE_SCALE / size, LARGEST_COST / (np.abs(merit).max() or 1)),
            lower=least[n],
            upper=most[n] * program.model.upper,
        )
        solution = solve_in_turn(model, [tier[0] for tier in own.tiers], solver.time_limit, x[n])
        found.timed_out[row] = solution.status == "stopped"
        if solution.x is not None:
            found.chosen[row] = solution.x[: program.n_binary] > 0.5
    return found, folded.cost


def _tiers_are_best(
    solver: ShadowSolver, objective: Objective, bounds: tuple[Bools, Bools], tests: Shadows
) -> Bools:
    """Whether it is proved that no valid test stands better on the tiers than each of these."""
    (lower, upper), program = bounds, solver.program
    proved = np.ones(len(lower), dtype=bool)
    for tier in objective.tiers:
        ideal = np.minimum(_count(tier > 0, upper), program.longest) - _count(tier < 0, lower)
        proved &= _count(tier, tests.chosen) >= ideal
    if proved.all():
        return proved
    rows = np.flatnonzero(~proved)
    cost, resolved = tier_costs(program, objective.take(rows))
    best = solver.solve(cost, lower[rows], upper[rows], tests.take(rows))
    proved[rows] = resolved & ~best.timed_out
    for tier in objective.tiers:
        proved[rows] &= _count(tier[rows], best.chosen) == _count(tier[rows], tests.chosen[rows])
    return proved


def _count(tier: Ints | Bools, chosen: Bools) -> Ints:
    return (tier * chosen[:, : tier.shape[1]]).sum(axis=1)


def solve_in_turn(
    model: Model, tiers: list[Ints | Bools], time_limit: float, start: Floats | None = None
) -> Solution:
    """Maximise each tier, from the last to the first, and then the model's own cost. Each keeps its best."""
    deadline = time.monotonic() + time_limit
    for tier in reversed(tiers):
        if not tier.any():
            continue
        cost = np.zeros(len(model.cost))
        cost[: len(tier)] = tier
        left = deadline - time.monotonic()
        found = solve_mip(replace(model, cost=cost), time_limit=left, start=start, options=EXACT_MIP)
        if found.status != "optimal":
            return found
        builder, start = Builder(model), found.x
        builder.add_rows([""], (np.arange(len(cost)), cost), lb=found.objective)
        model = builder.build()
    return solve_mip(model, time_limit=deadline - time.monotonic(), start=start, options=EXACT_MIP)
