"""Solves a model with its identical columns merged: few rules tell few kinds of item apart."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import Model, Solution

TIME_LIMIT = 30.0  # seconds to decide one question of feasibility


def solve_merged(model: Model, time_limit: float = TIME_LIMIT, **settings: Any) -> Solution:
    """Takes the settings of `solve_mip`."""
    height, width = model.matrix.shape
    plain = model.integer & (model.lower == 0) & np.isfinite(model.upper)
    # Equal columns have equal random projections, so one sort finds them without comparing any pair.
    probe = np.random.default_rng(0).random((2, height + 1))
    fingerprint = (probe[0] + 1j * probe[1])[1:] @ model.matrix + probe[0, 0] * model.cost
    alone = np.where(plain, -1, np.arange(width))
    order = np.lexsort((fingerprint.real, fingerprint.imag, alone))
    opens = np.append(True, (np.diff(fingerprint[order]) != 0) | (np.diff(alone[order]) != 0))
    kind, first = np.cumsum(opens) - 1, order[opens]
    merged = Model(
        model.matrix[:, first],
        model.row_lower,
        model.row_upper,
        model.cost[first],
        model.lower[first],
        np.bincount(kind, model.upper[order]),
        model.integer[first],
    )
    found = solve_relaxed_first(merged, time_limit, **settings)
    if found.x is None:
        return found
    # A merged column's total goes to its members in turn.
    room = np.where(plain, model.upper, 0)[order]
    before = np.cumsum(room) - room
    x = np.empty(width)
    x[order] = np.where(
        plain[order], (found.x[kind] - before + before[opens][kind]).clip(0, room), found.x[kind]
    )
    return replace(found, x=x)


def solve_relaxed_first(model: Model, time_limit: float, **settings: Any) -> Solution:
    """The relaxation often settles the matter, at a fraction of the MIP solver's set-up."""
    deadline = time.monotonic() + time_limit
    relaxed = solve_mip(replace(model, integer=np.zeros_like(model.integer)), time_limit=time_limit)
    if relaxed.status == "infeasible":
        return relaxed
    if relaxed.status == "optimal" and relaxed.x is not None:
        x = np.where(model.integer, relaxed.x.round(), relaxed.x)
        if np.abs(x - relaxed.x).max() < 1e-9 and model.satisfied_by(x):
            return replace(relaxed, x=x)
    return solve_mip(model, time_limit=deadline - time.monotonic(), **settings)


def any_solution(model: Model, time_limit: float = TIME_LIMIT) -> Solution:
    """Some solution, whatever its value."""
    if model.satisfied_by(model.lower):
        return Solution("optimal", model.lower)
    # Once the columns are merged, presolve costs more than it saves.
    options = {"presolve": "off"} if len(model.row_lower) < 100 else {}
    return solve_merged(replace(model, cost=np.zeros_like(model.cost)), time_limit, options=options)


def is_feasible(model: Model, time_limit: float = TIME_LIMIT) -> bool | None:
    """None where the time ran out first."""
    found = any_solution(model, time_limit)
    if found.x is not None:
        return True
    return False if found.status == "infeasible" else None
