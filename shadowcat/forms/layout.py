"""What is to be built, as a system of blueprints: the link between the search and the user's forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.ordering import presentation_order
from shadowcat.blueprint.rules import AllOrNone, Include, Rule
from shadowcat.errors import InputError
from shadowcat.forms.inputs import ANCHORS, excluded_by
from shadowcat.forms.objectives import GoalLevel, Measure, Objective
from shadowcat.forms.problem import Goal, Problem
from shadowcat.mip.model.system import System


@dataclass(frozen=True, eq=False)
class Layout:
    """One copy of `system` for each label. Its first blocks are delivered, and have an objective each.

    Scope n is that of block n. `placed` marks the items and passages that some copy must hold.
    `route_objectives` are those of later scopes, each of several blocks, by the scope's number.
    """

    system: System
    labels: tuple[Any, ...]
    objectives: tuple[tuple[Objective, ...], ...]
    noun: str = "form"
    placed: Bools | None = None
    route_objectives: Mapping[int, tuple[Objective, ...]] = field(default_factory=dict)

    @property
    def delivered(self) -> range:
        return range(len(self.objectives))

    def label(self, copy: int, scope: int) -> Any:
        name = self.system.scopes[scope].name
        if self.noun == "form":
            return name or self.labels[copy]
        return f"{self.labels[copy]}-{name}" if name else self.labels[copy]

    @property
    def forms_per_copy(self) -> int:
        """Forms that differ are the blocks of a single copy."""
        return len(self.delivered) if self.noun == "form" else 1

    @cached_property
    def measures(self) -> list[tuple[int, Objective, list[Measure]]]:
        """What each objective looks at in each scope. Field-test items count for nothing."""
        pool, found = self.system.pool, []
        scopes = self.system.scopes
        for n, objectives in (*enumerate(self.objectives), *self.route_objectives.items()):
            fewest, most = np.sum([scopes[block].blueprint.total() for block in scopes[n].blocks], axis=0)
            scored = ~scopes[n].blueprint.unscored(pool)
            for objective in objectives:
                measures = objective.measures(pool, int(most) if fewest == most else None)
                measures = [replace(m, values=np.where(scored, m.values, 0.0)) for m in measures]
                for m in measures:
                    if len(blank := pool.ids[~np.isfinite(m.values)]):
                        raise InputError(f"the {m.quantity} has no value for item {', '.join(blank[:5])}")
                found.append((n, objective, measures))
        return found

    @property
    def minimises(self) -> bool:
        return all(objective.minimises for _, objective, _ in self.measures)

    def problem(self) -> Problem:
        """With no limits on reuse, beyond those of a split."""
        system, count = self.system, len(self.labels)
        by_scope = [(n, level) for n, part, measures in self.measures for level in part.levels(measures)]
        levels: list[tuple[int | None, GoalLevel]] = [pair for pair in by_scope if pair[0] in self.delivered]
        on_routes = [pair for pair in by_scope if pair[0] in self.route_objectives]
        levels += [(None, level) for level in _over_routes(system, on_routes)]
        most, least = np.full(system.width, count * self.forms_per_copy), np.zeros(system.width, dtype=int)
        if self.placed is not None:
            most = least = np.where(self.required, count, self.placed.astype(int))
        goal, blocks = Goal(system, levels), tuple(self.delivered)
        return Problem(system, system.model, goal, count, blocks, most, least, None, self.forms_per_copy)

    @cached_property
    def required(self) -> Bools:
        """The items and passages that Include rules put in every copy."""
        return held_together(self.system, list(self.system.rules.values()), self.placed is not None)

    @cached_property
    def anchors(self) -> Bools:
        rules = self.system.rules.values()
        return held_together(self.system, [r for r in rules if r.id == ANCHORS or isinstance(r, AllOrNone)])

    @cached_property
    def excluded(self) -> Bools:
        """The items and passages that every delivered block's Exclude rules bar."""
        pool, scopes = self.system.pool, self.system.scopes
        barred = np.all([excluded_by(pool, scopes[block].blueprint) for block in self.delivered], axis=0)
        return barred[: self.system.width]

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

    def with_routes(self, forms: Mapping[Any, Ints]) -> dict[Any, Ints]:
        """The delivered forms, and then the items of each route that has an objective."""
        return dict(forms) | {
            self.label(copy, n): np.concatenate(
                [forms[self.label(copy, b)] for b in self.system.scopes[n].blocks]
            )
            for copy in range(len(self.labels))
            for n in self.route_objectives
        }


def _over_routes(system: System, levels: list[tuple[int, GoalLevel]]) -> list[GoalLevel]:
    """Routes that share an objective are judged by the weakest of them, as forms are."""
    joined: dict[tuple[str, float, float], GoalLevel] = {}
    for scope, level in levels:
        slopes: Floats = np.zeros((len(level.slopes), len(system.blocks), system.width))
        slopes[:, system.scopes[scope].blocks, : len(system.pool)] = level.slopes[:, None]
        slopes, offsets = slopes.reshape(len(slopes), -1), np.broadcast_to(level.offsets, len(slopes))
        if (earlier := joined.get(key := (level.name, level.weight, level.cap))) is not None:
            slopes, offsets = np.vstack([earlier.slopes, slopes]), np.append(earlier.offsets, offsets)
        joined[key] = replace(level, slopes=slopes, offsets=offsets)
    return list(joined.values())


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
