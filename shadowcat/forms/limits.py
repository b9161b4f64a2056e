"""Limits on what forms may share."""

from dataclasses import dataclass, fields, replace
from numbers import Integral

import numpy as np

from shadowcat.arrays import Bools, Ints
from shadowcat.errors import InputError
from shadowcat.forms.search.first_forms import NODES, union_exists, without_goal
from shadowcat.forms.search.joint import Joint
from shadowcat.forms.search.problem import Problem
from shadowcat.forms.search.progress import Run


def whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class Limits:
    max_overlap: int | None = None
    max_uses: int | None = None
    max_passage_uses: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            object.__setattr__(self, name, whole(name, value, 0 if name == "max_overlap" else 1))

    @property
    def given(self) -> dict[str, int]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}

    def imposed_on(self, problem: Problem, anchors: Bools, required: Bools) -> Problem:
        """The masks cover items, then passages. Anchors are free of use caps; `required` is in every form."""
        count, n_items = problem.copies, problem.n_items
        most = np.full(problem.system.width, self.max_passage_uses or count)
        most[:n_items] = self.max_uses or count
        most[anchors] = count
        overlap = self.max_overlap if count > 1 else None
        if overlap == required[:n_items].sum():
            # No room is left for anything else to be shared, which is far easier to state.
            most[:n_items][~required[:n_items]], overlap = 1, None
        return replace(problem, most_uses=np.minimum(problem.most_uses, most), max_overlap=overlap)


def least_reuse(problem: Problem, required: Bools, run: Run) -> Ints:
    """Caps on uses that keep forms disjoint but for what is required, or as nearly so as the pool allows."""
    disjoint = np.where(required, problem.copies, 1)
    if problem.copies == 1 or union_exists(replace(problem, most_uses=disjoint), run.time_limit) is not False:
        return disjoint
    hard = replace(problem, model=replace(problem.model, cost=np.zeros_like(problem.model.cost)))
    joint = Joint(without_goal(hard), [problem.copies])
    joint.add_shares("forms", [0], problem.system.width, price=1)
    fewest = run.solve(joint.build(), NODES)
    if fewest.x is None:
        return problem.most_uses
    # Of the ways to share that little, take the one that serves the objective best.
    best = Joint(problem, [problem.copies])
    best.add_rows(["overlap"], best.add_shares("forms", [0], problem.system.width), ub=0.5 - fewest.objective)
    found = run.solve(best.build(), NODES, 1e-3, joint.forms(fewest.x)[0])
    union = joint.forms(fewest.x) if found.x is None else best.forms(found.x)
    return np.maximum(disjoint, problem.uses(union)[0].round().astype(int))
