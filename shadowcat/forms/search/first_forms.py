"""First valid forms: choose their union, then deal it out one form at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.forms.search.joint import Joint
from shadowcat.forms.search.problem import Goal, Problem
from shadowcat.forms.search.progress import Run
from shadowcat.mip.model.merged import is_feasible
from shadowcat.mip.model.program import Solution

NODES = 100
LOOSE: dict[str, Any] = {"mip_max_improving_sols": 1}


def choose_union(problem: Problem, run: Run) -> Solution:
    """How often each column is chosen over all forms. Its bound holds for the forms too."""
    joint = Joint(problem, [problem.copies])
    model = joint.build()
    # Only a linear goal is quick to solve closely. For the others, swaps will do better in the time.
    if problem.goal.is_linear:
        found = run.solve(model, NODES, run.gap / 10)
    elif np.isinf(problem.goal.cap).all():
        found = run.solve(model, 1, gap=0.001)
    else:
        found = run.solve(model, 1, mip_max_improving_sols=2)
    if found.status == "stopped" and found.x is None:
        found = run.solve(model, **LOOSE)
    return found if found.x is None else replace(found, x=joint.forms(found.x)[0])


def deal(problem: Problem, union: Floats | None, run: Run) -> Floats | None:
    """Each form leaves enough for the rest. Where the union cannot be dealt out, the whole pool serves."""
    forms, careful = np.empty((0, len(problem.model.cost))), union is None
    for left in range(problem.copies, 0, -1):
        form = None if union is None else _from_union(problem, forms, union, left, run)
        if form is None:
            union, form = None, _from_pool(problem, forms, left, run, careful)
        if form is None:
            return None
        forms, union = np.vstack([forms, form]), None if union is None else union - form
    return problem.settled(forms)


def _from_union(problem: Problem, forms: Floats, union: Floats, left: int, run: Run) -> Floats | None:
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
    joint = Joint(narrowed, [1], forms, (union - rest * model.upper).clip(min=0), union.clip(min=0))
    if problem.max_overlap is not None and rest:
        others = (problem.usage @ union - 1).clip(min=0)[: problem.n_items] @ problem.usage[: problem.n_items]
        joint.add_rows(["overlap with the rest"], (joint.parts[0], others), ub=rest * problem.max_overlap)
        # What the rest shares with the forms already dealt must stay within their caps too.
        held = problem.uses(forms)[:, : problem.n_items] @ problem.usage[: problem.n_items]
        least = held @ union - rest * problem.max_overlap
        joint.add_rows(["overlap of the rest"] * len(held), (joint.parts[0], held), lb=least)
    found = run.solve(joint.build(), NODES, **LOOSE)
    return None if found.x is None else joint.forms(found.x)[0]


def _from_pool(problem: Problem, forms: Floats, left: int, run: Run, careful: bool) -> Floats | None:
    """Unless `careful`, the rest may have fractions of items: quick, but it can lead to a dead end."""
    joint = Joint(problem, [1, left - 1] if left > 1 else [1], forms)
    model = joint.build()
    if left > 1 and not careful:
        model.integer[joint.parts[1]] = False
    found = run.solve(model, NODES, gap=0.02, mip_max_improving_sols=3)
    return None if found.x is None else joint.forms(found.x)[0]


def first_forms(problem: Problem, run: Run, retry: bool = True) -> Solution:
    """Any valid forms as `x`, with the bound of their union."""
    union = choose_union(problem, run)
    if union.x is None:
        return union
    forms = deal(problem, union.x, run)
    if forms is None and retry:
        forms = deal(problem, None, run)
    return replace(union, status="stopped", x=forms)


def in_turn(problem: Problem, run: Run) -> Floats | None:
    """Forms that each share as little as they can with those before."""
    forms = np.empty((0, len(problem.model.cost)))
    for _ in range(problem.copies):
        joint = Joint(without_goal(problem), [1], forms)
        reuse = problem.uses(forms).sum(axis=0) @ problem.usage
        model = replace(joint.build(), cost=1e-3 * problem.model.cost - reuse)
        if (found := run.solve(model, NODES)).x is None:
            return None
        forms = np.vstack([forms, found.x])
    return problem.settled(forms)


def union_exists(problem: Problem, time_limit: float) -> bool | None:
    """False proves that the forms do not exist."""
    return is_feasible(Joint(without_goal(problem), [problem.copies]).build(), time_limit)


def without_goal(problem: Problem) -> Problem:
    return replace(problem, goal=Goal(problem.system, []))
