"""Repairs existing forms with as few changes as possible."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InfeasibleError
from shadowcat.forms.inputs import WITHDRAWN
from shadowcat.forms.layout import Layout
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.first_forms import without_goal
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.search import is_small
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.model.program import Model

NODE_WORK = 200_000  # nodes times columns, for the choice among the repairs with the fewest changes


@dataclass(frozen=True)
class Revision:
    """Forms to repair, with the items that each must keep and those that it may not have, all by label.

    With `free`, the other items may change to improve the objective, and not only where a rule needs it.
    """

    forms: Mapping[Any, Sequence[str]]
    locked: Mapping[Any, Sequence[str]]
    rejected: Mapping[Any, Sequence[str]]
    free: bool = False


class Repair:
    """First the fewest changes, then the best objective among repairs with that few."""

    def __init__(self, layout: Layout, earlier: Mapping[Any, Ints], given: object = None) -> None:
        """In `earlier`, -1 is an item that has left the pool. It came from `given`, perhaps a Revision."""
        self.layout, system = layout, layout.system
        self.old = np.zeros((len(layout.labels), len(system.model.cost)))
        self.is_item = np.zeros(len(system.model.cost), dtype=bool)
        self.fewest_proved = False
        revision = given if isinstance(given, Revision) else Revision({}, {}, {})
        self.free = revision.free
        self.lower, self.upper = np.zeros(self.old.shape), np.full(self.old.shape, np.inf)
        for block in layout.delivered:
            columns = system.columns(block)
            passage_of = system.scopes[block].blueprint.passage_of(system.pool)
            self.is_item[columns[: len(system.pool)]] = True
            for copy, row in enumerate(self.old):
                label = layout.label(copy, block)
                items = earlier[label]
                self.lower[copy, columns[system.pool.index(revision.locked.get(label, ()))]] = 1
                self.upper[copy, columns[system.pool.index(revision.rejected.get(label, ()))]] = 0
                passages = passage_of[items[items >= 0]]
                row[columns[np.append(items[items >= 0], len(system.pool) + passages[passages >= 0])]] = 1

    @property
    def gain(self) -> Floats:
        """Less a constant, minus the number of items added or removed."""
        return (2 * self.old - 1) * self.is_item

    def refuse_decisions(self) -> None:
        """Once it is proved that no repair exists, blames the locks and rejections if there are any."""
        if self.lower.any() or not self.upper.all():
            raise InfeasibleError(
                "no forms keep every locked item and avoid every rejected one within the limits on what "
                "forms share: unlock some items, or loosen those limits"
            )

    def _whole(self, problem: Problem) -> JointModel:
        return JointModel(problem, [1] * problem.copies, None, self.lower, self.upper)

    def fewest_changes_model(self, problem: Problem) -> Model:
        model = self._whole(without_goal(problem)).build()
        return replace(model, cost=np.pad(self.gain.ravel(), (0, len(model.cost) - self.gain.size)))

    def search(self, problem: Problem, state: SearchState, persist: bool) -> bool:
        """Leaves the repaired forms in `state`. False if it is proved that there are none."""
        if not self._change_fewest(problem, state, persist):
            return False
        if self.free and state.best is not None:
            state.bound = np.inf  # it held only among the repairs with the fewest changes
            self._improve_each(problem, state)
            if persist or is_small(problem):
                state.improve(self._whole(problem), self._nodes(persist))
        return True

    def _change_fewest(self, problem: Problem, state: SearchState, persist: bool) -> bool:
        persist = persist and not self.free
        if self._replace_withdrawn(problem, state, persist):
            self.fewest_proved = True
            return True
        model = self.fewest_changes_model(problem)
        fewest = state.solve_exactly(model)
        if fewest.x is None:
            return fewest.status != "infeasible"
        self.fewest_proved = fewest.status == "optimal"
        state.offer(problem, fewest.x[: self.old.size].reshape(self.old.shape))
        joint = self._whole(problem)
        changes = np.concatenate(joint.parts), self.gain.ravel()
        joint.add_rows(["changes"], changes, lb=fewest.objective - 0.5)
        state.improve(joint, self._nodes(persist))
        return True

    def _improve_each(self, problem: Problem, state: SearchState) -> None:
        """Rebuild one form at a time, the weakest first. On large pools the whole model finds little."""
        assert state.best is not None
        for copy in np.argsort([problem.value(form[None]) for form in state.best], kind="stable"):
            forms = state.best.copy()
            joint = JointModel(problem, [1], np.delete(forms, copy, 0), self.lower[copy], self.upper[copy])
            found = state.solve(joint.build(), 1, state.gap, forms[copy], mip_allow_restart=False)
            if found.x is not None:
                forms[copy] = joint.forms(found.x)[0]
                state.offer(problem, forms, ties=True)

    def _nodes(self, persist: bool) -> int | None:
        return None if persist else NODE_WORK // self.old.size + 1

    def _replace_withdrawn(self, problem: Problem, state: SearchState, persist: bool) -> bool:
        """With a fixed length, no repair changes less than one that keeps every other item."""
        system, upper = self.layout.system, self.upper.copy()
        kept = np.minimum(self.old * self.is_item, upper)
        for block in self.layout.delivered:
            blueprint, columns = system.scopes[block].blueprint, system.columns(block)[: problem.n_items]
            fewest, most = blueprint.total()
            if fewest < most:
                return False
            if WITHDRAWN in system.rules:
                kept[:, columns[system.rules[WITHDRAWN].positions(system.pool)]] = 0
            full = kept[:, columns].sum(axis=1) == most + blueprint.most_unscored(system.pool)
            upper[np.ix_(full, columns)] = kept[np.ix_(full, columns)]
        if (self.lower > kept).any() or (problem.uses(kept).sum(axis=0) > problem.most_uses).any():
            return False
        state.improve(JointModel(problem, [1] * problem.copies, None, kept, upper), self._nodes(persist))
        return state.best is not None
