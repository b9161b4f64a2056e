"""What it would take to keep columns under a cap by their costs alone."""

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.mip.model.program import Model


def cap_prices(model: Model, values: Floats, columns: Ints, cap: float, highest: float) -> Floats:
    """The multipliers of x <= `cap` on these binary columns, in the relaxation that maximises `values`.

    `values` are those of the first columns. A cap may be broken at a cost of `highest`, so the program stays
    feasible, and no multiplier is above that.
    """
    from scipy.optimize import linprog  # a quarter of a second that only exposure prices should pay

    if cap >= 1 or not len(columns):
        return np.zeros(len(columns))
    cost, upper = np.concatenate([values, model.cost[len(values) :]]), model.upper.astype(float)
    upper[columns] *= cap
    limits = np.concatenate([model.row_upper, -model.row_lower])
    rows = sparse.vstack([model.matrix, -model.matrix], format="csr")[np.isfinite(limits)]
    # A second copy of each capped column holds what is over the cap.
    result = linprog(
        -np.concatenate([cost, cost[columns] - highest]),
        sparse.hstack([rows, rows[:, columns]]),
        limits[np.isfinite(limits)],
        bounds=np.column_stack(
            [
                np.concatenate([model.lower, np.zeros(len(columns))]),
                np.concatenate([upper, model.upper[columns] - upper[columns]]),
            ]
        ),
    )
    if not result.success:
        raise ShadowcatError(f"the first exposure prices could not be found: {result.message}")
    return np.asarray(-result.upper.marginals[columns]).clip(0, highest)
