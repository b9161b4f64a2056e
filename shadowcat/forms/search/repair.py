"""Repairs existing forms with as few changes as possible."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.forms.inputs import WITHDRAWN
from shadowcat.forms.layout import Layout
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.first_forms import without_goal
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.model.program import Model

NODE_WORK = 200_000  # nodes times columns, for the choice among the repairs with the fewest changes


class Repair:
    """First the fewest changes, then the best objective among repairs with that few."""

    def __init__(self, layout: Layout, earlier: Mapping[Any, Ints]) -> None:
        """In `earlier`, -1 is an item that has left the pool."""
        self.layout, system = layout, layout.system
        self.old = np.zeros((len(layout.labels), len(system.model.cost)))
        self.is_item = np.zeros(len(system.model.cost), dtype=bool)
        self.fewest_proved = False
        for block in layout.delivered:
            columns = system.columns(block)
            passage_of = system.scopes[block].blueprint.passage_of(system.pool)
            self.is_item[columns[: len(system.pool)]] = True
            for copy, row in enumerate(self.old):
                items = earlier[layout.label(copy, block)]
                passages = passage_of[items[items >= 0]]
                row[columns[np.append(items[items >= 0], len(system.pool) + passages[passages >= 0])]] = 1

    @property
    def gain(self) -> Floats:
        """Less a constant, minus the number of items added or removed."""
        return (2 * self.old - 1) * self.is_item

    def fewest_changes_model(self, problem: Problem) -> Model:
        joint = JointModel.whole(without_goal(problem))
        model = joint.build()
        return replace(model, cost=np.pad(self.gain.ravel(), (0, len(model.cost) - self.gain.size)))

    def search(self, problem: Problem, state: SearchState, persist: bool) -> bool:
        """Leaves the repaired forms in `state`. False if it is proved that there are none."""
        if self._replace_withdrawn(problem, state, persist):
            self.fewest_proved = True
            return True
        model = self.fewest_changes_model(problem)
        fewest = state.solve_exactly(model)
        if fewest.x is None:
            return fewest.status != "infeasible"
        self.fewest_proved = fewest.status == "optimal"
        state.offer(problem, fewest.x[: self.old.size].reshape(self.old.shape))
        joint = JointModel.whole(problem)
        joint.add_rows(
            ["changes"], (np.concatenate(joint.parts), self.gain.ravel()), lb=fewest.objective - 0.5
        )
        state.improve(joint, self._nodes(persist))
        return True

    def _nodes(self, persist: bool) -> int | None:
        return None if persist else NODE_WORK // self.old.size + 1

    def _replace_withdrawn(self, problem: Problem, state: SearchState, persist: bool) -> bool:
        """With a fixed length, no repair changes less than one that keeps every other item."""
        system, kept = self.layout.system, self.old * self.is_item
        upper = np.full(kept.shape, np.inf)
        for block in self.layout.delivered:
            blueprint, columns = system.scopes[block].blueprint, system.columns(block)[: problem.n_items]
            fewest, most = blueprint.total()
            if fewest < most:
                return False
            if WITHDRAWN in system.rules:
                kept[:, columns[system.rules[WITHDRAWN].positions(system.pool)]] = 0
            full = kept[:, columns].sum(axis=1) == most + blueprint.field_test_slots
            upper[np.ix_(full, columns)] = kept[np.ix_(full, columns)]
        if (problem.uses(kept).sum(axis=0) > problem.most_uses).any():
            return False
        state.improve(JointModel(problem, [1] * problem.copies, None, kept, upper), self._nodes(persist))
        return state.best is not None
