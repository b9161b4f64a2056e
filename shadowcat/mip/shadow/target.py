"""Shadow tests whose values sum to a target, in place of a maximum.

The aim is the least distance from the goal, counted as at least the tolerance, plus any penalties. Three
quick cases prove a test the best: the largest sum is short of the goal; the smallest is over it; or a test
with the least penalties comes within the tolerance by swaps. HiGHS's MIP solver decides the others.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import Model
from shadowcat.mip.model.swaps import Swaps
from shadowcat.mip.shadow.objective import VALUE_SCALE, ShadowObjective, costs, merits
from shadowcat.mip.shadow.priorities import solve_by_priority, solve_in_turn
from shadowcat.mip.shadow.solver import Shadows, ShadowSolver


def solve_to_target(
    solver: ShadowSolver,
    objective: ShadowObjective,
    target: tuple[float, float],
    bounds: tuple[Bools, Bools],
    start: Shadows,
) -> Shadows:
    """Minimise d >= tolerance with |Σ values - goal| <= d, after the objective's tiers and penalties."""
    (goal, tolerance), program = target, solver.program
    if solver.gap:  # the proofs need the true extremes
        solver = ShadowSolver(program, solver.time_limit, varying=solver.varying.tolist())
    found = solve_by_priority(solver, objective, bounds, start)[0]
    folded = costs(program, objective, count_values=False)
    for row in np.flatnonzero((_total(objective, found) > goal - tolerance) & found.chosen.any(axis=1)):
        one = slice(row, row + 1)
        own, (lower, upper), cost = objective.take(one), (bounds[0][one], bounds[1][one]), folded.cost[one]
        model = solver.model_for(cost[0], lower[0], upper[0], found.take(one))
        if not folded.squeezed[row]:
            # Many tests tie here, so the start is the last test alone: a saved test keeps no prices.
            last = (start if start.chosen[row].any() else found).take(one)
            cheapest = solver.solve(cost, lower, upper, replace(last, prices=np.zeros_like(last.prices)))
            x = solver.completed(cheapest)[0]
            if not cheapest.timed_out[0] and _swap_to_target(solver, model, own.values[0], target, x):
                found.chosen[row], found.timed_out[row] = x[: program.n_binary] > 0.5, False
                continue
        least = solve_by_priority(solver, replace(own, values=-own.values), (lower, upper), found.take(one))[
            0
        ]
        if _total(own, least)[0] >= goal + tolerance:
            found.put(one, least)
            continue
        aimed = _aimed(model, own.values[0], target, folded.unit[row])
        if folded.squeezed[row]:
            aimed = replace(
                aimed, cost=VALUE_SCALE * np.append(merits(program, own, count_values=False)[0], -1)
            )
            solution = solve_in_turn(aimed, [tier[0] for tier in own.tiers], solver.time_limit)
        else:
            solution = solve_mip(aimed, time_limit=solver.time_limit)
        found.timed_out[row] = solution.status == "stopped"
        if solution.x is not None:
            found.chosen[row] = solution.x[: program.n_binary] > 0.5
    return found


def _total(objective: ShadowObjective, tests: Shadows) -> Floats:
    return (objective.values * tests.chosen[:, : objective.values.shape[1]]).sum(axis=1)


def _swap_to_target(
    solver: ShadowSolver, model: Model, values: Floats, target: tuple[float, float], x: Floats
) -> bool:
    """Change the valid test `x`, at no cost, by the swap that brings it nearest the goal, while one helps."""
    (goal, tolerance), n, cache = target, len(values), solver.program.cache
    swaps = cache.get("swaps") or Swaps(model, np.arange(n))
    if not len(solver.varying):
        cache["swaps"] = swaps
    while abs(excess := values @ x[:n] - goal) > tolerance:
        leaving = np.flatnonzero(x[:n] > model.lower[:n])
        free = (
            swaps.allowed(x, leaving) & (model.upper[:n] > 0) & (model.cost[:n] >= model.cost[leaving, None])
        )
        out, into = np.nonzero(free)
        distance = np.abs(excess + values[into] - values[leaving[out]])
        if distance.min(initial=np.inf) >= abs(excess) - 1e-12:
            return False
        best = distance.argmin()
        x[leaving[out[best]]], x[into[best]] = 0, 1
    return bool(x.any())


def _aimed(model: Model, values: Floats, target: tuple[float, float], unit: float) -> Model:
    """The model with one more column, the distance from the goal, which costs `unit`."""
    (goal, tolerance), total = target, np.append(values, np.zeros(len(model.cost) - len(values)))
    return Model(
        sparse.block_array([[model.matrix, None], [np.stack([total, total]), [[1.0], [-1.0]]]], format="csr"),
        np.append(model.row_lower, [goal, -np.inf]),
        np.append(model.row_upper, [np.inf, goal]),
        np.append(model.cost, -unit),
        np.append(model.lower, tolerance),
        np.append(model.upper, np.inf),
        np.append(model.integer, False),
    )
