"""First valid forms: choose the union of their items, then divide it into forms one at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.forms.problem import Goal, Problem
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.model.forced import forced_columns
from shadowcat.mip.model.merged import is_feasible
from shadowcat.mip.model.program import Solution

NODES = 100
FIRST_SOLUTION: dict[str, Any] = {"mip_max_improving_sols": 1}
# For a solution that swaps will improve. HiGHS would spend most of its time on these ways to a better one.
ROUGH: dict[str, Any] = {
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


def choose_union(problem: Problem, state: SearchState) -> Solution:
    """How often each column is chosen over all forms. Its bound holds for the forms too."""
    joint = JointModel(problem, [problem.copies])
    model = joint.build()
    # Only a linear goal is quick to solve closely. For the others, swaps will do better in the time.
    if problem.goal.is_linear:
        found = state.solve(model, NODES, state.gap / 10)
    elif np.isinf(problem.goal.cap).all():
        found = state.solve(model, 1, gap=max(0.001, state.gap if problem.copies == 1 else 0))
    else:
        found = state.solve(model, 1, mip_max_improving_sols=2)
    if found.status == "stopped" and found.x is None:
        found = state.solve(model, **FIRST_SOLUTION)
    return found if found.x is None else replace(found, x=joint.forms(found.x)[0])


def divide(problem: Problem, union: Floats | None, state: SearchState) -> Floats | None:
    """Each form leaves enough for the rest. Where the union cannot be divided, the whole pool serves."""
    forms, careful = np.empty((0, len(problem.model.cost))), union is None
    for left in range(problem.copies, 0, -1):
        form = None if union is None else _from_union(problem, forms, union, left, state)
        if form is None:
            union, form = None, _from_pool(problem, forms, left, state, careful)
        if form is None:
            return None
        forms, union = np.vstack([forms, form]), None if union is None else union - form
    return problem.with_least_misses(forms)


def _from_union(
    problem: Problem, forms: Floats, union: Floats, left: int, state: SearchState
) -> Floats | None:
    """The rest is the union less this form, so the rest's rows become bounds on this form's."""
    model, rest = problem.model, left - 1
    lower, upper = model.row_lower, model.row_upper
    if rest:
        total = model.matrix @ union
        lower, upper = (
            np.maximum(lower, total - rest * upper - 1e-9),
            np.minimum(upper, total - rest * lower + 1e-9),
        )
    narrowed = replace(
        problem,
        model=replace(model, row_lower=lower, row_upper=upper),
        goal=Goal(problem.system, []),
        least_uses=problem.least_uses - rest,
    )
    joint = JointModel(narrowed, [1], forms, (union - rest * model.upper).clip(min=0), union.clip(min=0))
    if problem.max_overlap is not None and rest:
        others = (problem.usage @ union - 1).clip(min=0)[: problem.n_items] @ problem.usage[: problem.n_items]
        joint.add_rows(["overlap with the rest"], (joint.parts[0], others), ub=rest * problem.max_overlap)
        # What the rest shares with the forms already built must stay within their caps too.
        held = problem.uses(forms)[:, : problem.n_items] @ problem.usage[: problem.n_items]
        least = held @ union - rest * problem.max_overlap
        joint.add_rows(["overlap of the rest"] * len(held), (joint.parts[0], held), lb=least)
    found = state.solve(joint.build(), NODES, **FIRST_SOLUTION)
    return None if found.x is None else joint.forms(found.x)[0]


def _from_pool(
    problem: Problem, forms: Floats, left: int, state: SearchState, careful: bool
) -> Floats | None:
    """Unless `careful`, the rest may have fractions of items: quick, but it can lead to a dead end."""
    joint = JointModel(problem, [1, left - 1] if left > 1 else [1], forms)
    model = joint.build()
    if left > 1 and not careful:
        model.integer[joint.parts[1]] = False
    found = state.solve(model, NODES, gap=0.02, mip_max_improving_sols=3, **ROUGH)
    return None if found.x is None else joint.forms(found.x)[0]


def first_forms(problem: Problem, state: SearchState, retry: bool = True) -> Solution:
    """Any valid forms as `x`, with the bound of their union."""
    union = choose_union(problem, state)
    if union.x is None:
        return union
    if problem.copies == 1:  # the union is the form, and the time to divide it may be gone
        return replace(union, status="stopped", x=union.x[None])
    forms = divide(problem, union.x, state)
    if forms is None and retry:
        forms = divide(problem, None, state)
    return replace(union, status="stopped", x=forms)


def one_by_one(problem: Problem, state: SearchState) -> Floats | None:
    """Forms that each share as little as they can with those before."""
    forms = np.empty((0, len(problem.model.cost)))
    for _ in range(problem.copies):
        joint = JointModel(without_goal(problem), [1], forms)
        reuse = problem.uses(forms).sum(axis=0) @ problem.usage
        model = replace(joint.build(), cost=1e-3 * problem.model.cost - reuse)
        if (found := state.solve(model, NODES)).x is None:
            return None
        forms = np.vstack([forms, found.x])
    return problem.with_least_misses(forms)


def union_exists(problem: Problem, time_limit: float) -> bool | None:
    """False proves that the forms do not exist."""
    return is_feasible(JointModel(without_goal(problem), [problem.copies]).build(), time_limit)


def without_goal(problem: Problem) -> Problem:
    return replace(problem, goal=Goal(problem.system, []))


def least_reuse(problem: Problem, required: Bools, state: SearchState) -> Ints:
    """Caps on uses that keep forms disjoint but for what is required, or as nearly so as the pool allows."""
    disjoint = np.maximum(np.where(required, problem.n_forms, 1), problem.least_uses)
    if (
        problem.copies == 1
        or union_exists(replace(problem, most_uses=disjoint), state.time_limit) is not False
    ):
        return disjoint
    hard = replace(problem, model=replace(problem.model, cost=np.zeros_like(problem.model.cost)))
    joint = JointModel(without_goal(hard), [problem.copies])
    joint.add_shares("forms", [0], problem.system.width, price=1)
    fewest = state.solve(joint.build(), NODES)
    if fewest.x is None:
        return problem.most_uses
    shared = problem.uses(joint.forms(fewest.x))[0].round() > disjoint
    forced = forced_columns(hard.model, problem.system.width, state.time_left)
    if (
        len(problem.system.blocks) == 1 and forced[shared].all()
    ):  # every form needs them, so there is no choice
        return np.where(shared, problem.n_forms, disjoint)
    # Of the ways to share that little, take the one that serves the objective best.
    best = JointModel(problem, [problem.copies])
    best.add_rows(["overlap"], best.add_shares("forms", [0], problem.system.width), ub=0.5 - fewest.objective)
    # As for any union, only a linear goal is quick to solve closely.
    nodes = NODES if problem.goal.is_linear else 1
    found = state.solve(best.build(), nodes, 1e-3, joint.forms(fewest.x)[0])
    union = joint.forms(fewest.x) if found.x is None else best.forms(found.x)
    return np.maximum(disjoint, problem.uses(union)[0].round().astype(int))
