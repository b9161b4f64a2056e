"""What is to be built, as a system of blueprints: the link between the search and the user's forms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.ordering import presentation_order
from shadowcat.blueprint.rules import AllOrNone, Include, Rule
from shadowcat.errors import InputError
from shadowcat.forms.inputs import ANCHORS
from shadowcat.forms.objectives import Measure, Objective
from shadowcat.forms.problem import Goal, Problem
from shadowcat.mip.model.system import System


@dataclass(frozen=True, eq=False)
class Layout:
    """One copy of `system` for each label. Its first blocks are delivered, and have an objective each.

    Scope n is that of block n. `placed` marks the items and passages that some copy must hold.
    """

    system: System
    labels: tuple[Any, ...]
    objectives: tuple[tuple[Objective, ...], ...]
    noun: str = "form"
    placed: Bools | None = None

    @property
    def delivered(self) -> range:
        return range(len(self.objectives))

    def label(self, copy: int, scope: int) -> Any:
        name = self.system.scopes[scope].name
        return f"{self.labels[copy]}-{name}" if name else self.labels[copy]

    @cached_property
    def measures(self) -> list[tuple[int, Objective, list[Measure]]]:
        """What each objective looks at in each block. Field-test items count for nothing."""
        pool, found = self.system.pool, []
        for block in self.delivered:
            blueprint = self.system.scopes[block].blueprint
            (fewest, most), scored = blueprint.total(), ~blueprint.unscored(pool)
            for objective in self.objectives[block]:
                measures = objective.measures(pool, int(most) if fewest == most else None)
                measures = [replace(m, values=np.where(scored, m.values, 0.0)) for m in measures]
                for m in measures:
                    if len(blank := pool.ids[~np.isfinite(m.values)]):
                        raise InputError(f"the {m.quantity} has no value for item {', '.join(blank[:5])}")
                found.append((block, objective, measures))
        return found

    @property
    def minimises(self) -> bool:
        return all(objective.minimises for group in self.objectives for objective in group)

    def problem(self) -> Problem:
        """With no limits on reuse, beyond those of a split."""
        system, count = self.system, len(self.labels)
        levels = [
            (block, level) for block, part, measures in self.measures for level in part.levels(measures)
        ]
        most, least = np.full(system.width, count), np.zeros(system.width, dtype=int)
        if self.placed is not None:
            most = least = np.where(self.required, count, self.placed.astype(int))
        return Problem(system, system.model, Goal(system, levels), count, tuple(self.delivered), most, least)

    @cached_property
    def required(self) -> Bools:
        """The items and passages that Include rules put in every copy."""
        return held_together(self.system, list(self.system.rules.values()), self.placed is not None)

    @cached_property
    def anchors(self) -> Bools:
        rules = self.system.rules.values()
        return held_together(self.system, [r for r in rules if r.id == ANCHORS or isinstance(r, AllOrNone)])

    def forms(self, x: Floats, earlier: Mapping[Any, Ints] | None = None) -> dict[Any, Ints]:
        """The delivered forms by label, in order. Items of `earlier` forms keep their places if they can."""
        system, forms = self.system, {}
        for copy, row in enumerate(x):
            for block in self.delivered:
                label, items = self.label(copy, block), system.items(row, block)
                if earlier is not None:
                    items = _in_old_places(items, earlier[label])
                forms[label] = presentation_order(system.pool, system.scopes[block].blueprint, items)
        return forms


def held_together(system: System, rules: list[Rule], whole_passages: bool = False) -> Bools:
    """What the hard Include rules among these require, and whatever must come with it."""
    pool, held = system.pool, np.zeros(system.width, dtype=bool)
    passage = len(pool) + system.scopes[0].blueprint.passage_of(pool)
    inside = np.flatnonzero(passage >= len(pool))
    sets = []
    for rule in rules:
        if isinstance(rule, Include | AllOrNone) and rule.weight is None:
            columns = np.concatenate(
                [np.empty(0, int), *(system.rows[n].columns for n in system.rows_of.get(rule.id, []))]
            )
            if isinstance(rule, Include):
                held[columns] = True
            else:
                sets.append(columns)
    size = 0
    while size < held.sum():  # until nothing more is drawn in
        size = int(held.sum())
        held[passage[inside[held[inside]]]] = True
        if whole_passages:
            held[inside] |= held[passage[inside]]
        for columns in sets:
            held[columns] |= held[columns].any()
    return held


def _in_old_places(items: Ints, old: Ints) -> Ints:
    """New items take the places of those that left."""
    new, gaps = np.setdiff1d(items, old), np.flatnonzero(~np.isin(old, items))
    filled = old.copy()
    filled[gaps[: len(new)]] = new[: len(gaps)]
    return np.append(np.delete(filled, gaps[len(new) :]), new[len(gaps) :])
