"""Shadow tests that keep every priority exact, where one cost a column cannot hold them all.

Squeezed costs give the best test among those that stand as it does on each tier. So it is the optimum if no
test stands better, and if it pays none of the costs that were cut. One that does pay is solved again at full
cost. The few that are still in doubt are solved one priority at a time.
"""

import time
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, some
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import ROW_TOLERANCE, Model, Solution
from shadowcat.mip.shadow.objective import TIE_BREAK, VALUE_SCALE, ShadowObjective, costs, merits, tier_costs
from shadowcat.mip.shadow.solver import Shadows, ShadowSolver

# At the default of 1e-6, a miss of a few units goes unseen in a Sum over millions.
EXACT_MIP = {"mip_feasibility_tolerance": ROW_TOLERANCE, "mip_heuristic_run_feasibility_jump": False}
TOLERANCE = 1e-8  # the least difference in scaled cost that every solve can tell
LARGEST_COST = 1e12  # in the MIP solver


def solve_by_priority(
    solver: ShadowSolver, objective: ShadowObjective, bounds: tuple[Bools, Bools], start: Shadows
) -> tuple[Shadows, Floats]:
    """The best test of each examinee, and costs that rank its columns as the objective does."""
    program, (lower, upper) = solver.program, bounds
    folded = costs(program, objective)
    values = objective.values * folded.unit[:, None] if solver.gap else None
    found = solver.solve(folded.cost, lower, upper, start, values)
    if not (solver.gap or some(folded.squeezed)):
        return found, folded.cost

    # A gap may cost value but no priority, so the tiers are checked then too.
    solved = found.chosen.any(axis=1) & ~found.timed_out
    rows, doubtful = np.flatnonzero(folded.squeezed & solved), np.zeros(len(lower), dtype=bool)
    if len(rows) and len(
        paying := rows[_pays(solver, folded.cut[rows], (lower[rows], upper[rows]), found.take(rows))]
    ):
        within = lower[paying], upper[paying]
        found.chosen[paying], doubtful[paying] = _at_full_cost(
            solver, objective.take(paying), within, found.take(paying)
        )
    rows = np.flatnonzero(solved) if solver.gap else rows
    doubtful[rows] |= ~_tiers_are_best(
        solver, objective.take(rows), (lower[rows], upper[rows]), found.take(rows)
    )
    for row in np.flatnonzero(doubtful):
        own, within = objective.take(slice(row, row + 1)), (lower[row], upper[row])
        solution = _solve_alone(solver, own, within, found.take(slice(row, row + 1)))
        found.timed_out[row] = solution.status == "stopped"
        if solution.x is not None:
            found.chosen[row] = solution.x[: program.n_binary] > 0.5
    return found, folded.cost


def _pays(solver: ShadowSolver, cut: Floats, bounds: tuple[Bools, Bools], tests: Shadows) -> Bools:
    """Whether each test gains by a cost that was cut, in a column that it was free to change."""
    n, (lower, upper) = solver.program.n_binary, bounds
    chosen, missed = tests.chosen, solver.completed(tests)[:, n:] > 0
    gains = np.where(cut[:, :n] < 0, chosen & ~lower, upper & ~chosen)
    return np.asarray((np.hstack([gains, missed]) & (cut != 0)).any(axis=1))


def _at_full_cost(
    solver: ShadowSolver, objective: ShadowObjective, bounds: tuple[Bools, Bools], tests: Shadows
) -> tuple[Bools, Bools]:
    """The best tests with no cost cut, and which are in doubt. What they pay is often so large that coarse
    values are enough; where it is the same, the given tests have the finer values and are kept."""
    program, whole = solver.program, costs(solver.program, objective, may_cut=False)
    found, merit = solver.solve(whole.cost, *bounds, tests), merits(program, objective)
    old, new = ((solver.completed(t) * merit).sum(axis=1) for t in (tests, found))
    kept = old >= new
    for tier in objective.tiers:
        kept &= _count(tier, tests.chosen) == _count(tier, found.chosen)
    too_coarse = TOLERANCE * program.longest / whole.unit > TIE_BREAK * np.abs(new)
    return np.where(kept[:, None], tests.chosen, found.chosen), too_coarse | found.timed_out


def _solve_alone(
    solver: ShadowSolver, own: ShadowObjective, bounds: tuple[Bools, Bools], start: Shadows
) -> Solution:
    merit, size = merits(solver.program, own)[0], np.abs(own.values).max() or 1
    cost = merit * min(VALUE_SCALE / size, LARGEST_COST / (np.abs(merit).max() or 1))
    model, first = solver.model_for(cost, *bounds, start), solver.completed(start)[0]
    return solve_in_turn(model, [tier[0] for tier in own.tiers], solver.time_limit, first)


def _tiers_are_best(
    solver: ShadowSolver, objective: ShadowObjective, bounds: tuple[Bools, Bools], tests: Shadows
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
