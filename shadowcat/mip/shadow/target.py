"""Shadow tests whose values sum to a target, in place of a maximum."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import Model, Program
from shadowcat.mip.shadow.objective import VALUE_SCALE, ShadowObjective, costs, merits
from shadowcat.mip.shadow.priorities import solve_in_turn
from shadowcat.mip.shadow.solver import Shadows


def solve_to_target(
    program: Program,
    objective: ShadowObjective,
    target: tuple[float, float],
    bounds: tuple[Bools, Bools],
    start: Shadows,
    time_limit: float,
) -> Shadows:
    """Minimise d >= tolerance with |Σ values - goal| <= d, after the objective's tiers and penalties."""
    (goal, tolerance), model, n = target, program.model, program.n_binary
    found = replace(start, chosen=np.zeros_like(start.chosen), timed_out=np.zeros_like(start.timed_out))
    folded = costs(program, objective, count_values=False)
    for row, values in enumerate(objective.values):
        total: Floats = np.append(values, np.zeros(len(model.cost) - len(values)))
        aimed = Model(
            sparse.block_array(
                [[model.matrix, None], [np.stack([total, total]), [[1.0], [-1.0]]]], format="csr"
            ),
            np.append(model.row_lower, [goal, -np.inf]),
            np.append(model.row_upper, [np.inf, goal]),
            np.append(folded.cost[row], -folded.unit[row]),
            np.concatenate([bounds[0][row], model.lower[n:], [tolerance]]),
            np.concatenate([bounds[1][row], model.upper[n:], [np.inf]]),
            np.append(model.integer, False),
        )
        if folded.squeezed[row]:
            own = objective.take(slice(row, row + 1))
            cost = VALUE_SCALE * np.append(merits(program, own, count_values=False)[0], -1)
            solution = solve_in_turn(replace(aimed, cost=cost), [tier[0] for tier in own.tiers], time_limit)
        else:
            solution = solve_mip(aimed, time_limit=time_limit)
        found.timed_out[row] = solution.status == "stopped"
        if solution.x is not None:
            found.chosen[row] = solution.x[:n] > 0.5
        elif found.timed_out[row]:
            found.chosen[row] = start.chosen[row]
    return found
