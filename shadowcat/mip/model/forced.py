"""The items and passages that are in every valid test."""

from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools
from shadowcat.mip.model.merged import TIME_LIMIT, solve_merged
from shadowcat.mip.model.program import Model


def forced_columns(model: Model, n: int, time_limit: float = TIME_LIMIT) -> Bools:
    """Among the first n. A suspect is a column that every test so far has held; each solve avoids them."""
    suspects, cost = np.ones(n, dtype=bool), np.zeros(len(model.cost))
    while suspects.any():
        found = solve_merged(replace(model, cost=cost), time_limit=time_limit)
        cleared = suspects & (False if found.x is None else found.x[:n] < 0.5)
        if not cleared.any() and (cost.any() or found.x is None):
            return suspects & (found.status == "optimal")  # out of time, nothing is proved
        suspects &= ~cleared
        cost[:n] = np.where(suspects, -1.0, 0.0)
    return suspects
