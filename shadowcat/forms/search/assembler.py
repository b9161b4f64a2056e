"""Takes a layout to valid forms, or to the reason why there are none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import Limits
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.first_forms import choose_union, first_forms, least_reuse, one_by_one
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.max_scores import with_equal_max_scores
from shadowcat.forms.search.repair import Repair
from shadowcat.forms.search.search import is_small, search
from shadowcat.forms.search.shortage import Shortage
from shadowcat.forms.search.state import PROVED, Progress, SearchState
from shadowcat.mip.conflicts.explanations import count
from shadowcat.mip.conflicts.feasibility import explain
from shadowcat.mip.model.merged import is_feasible

TIME_LIMIT = 60.0
GAP = 1e-4  # for several forms, where a proof of optimality is mostly out of reach


class SearchOutcome(NamedTuple):
    status: str
    objective: float
    bound: float
    gap: float


@dataclass(eq=False)
class FormAssembler:
    """Sets the caps on reuse, runs the search or the repair, and says how it ended."""

    layout: Layout
    limits: Limits
    repair: Repair | None = None
    time_limit: float | None = None
    gap: float | None = None
    solver: str | None = None
    export: str | Path | None = None
    equal_max_scores: bool = False

    @property
    def _sign(self) -> int:
        return -1 if self.layout.minimises else 1

    @property
    def _reuse_is_open(self) -> bool:
        """Whether it is left to us how much the forms share."""
        return self.limits.max_overlap is None and self.limits.max_uses is None and self.layout.placed is None

    def solve(self, progress: Progress | None = None, cancelled: Callable[[], bool] | None = None) -> Floats:
        layout = self.layout
        self.problem = self.limits.imposed_on(
            layout.problem(), layout.anchors, layout.required, layout.excluded
        )
        if self.solver is not None:
            from shadowcat.mip.other_solvers import find_solver

            self.solver = find_solver(self.solver)
        exact = self.problem.n_forms == 1 or is_small(self.problem)
        self.state = state = SearchState(
            self.time_limit or TIME_LIMIT,
            (0.0 if exact else GAP) if self.gap is None else self.gap,
            progress and (lambda value, bound: progress(self._sign * value, self._sign * bound)),
            self.solver,
            cancelled,
            self.problem.reachable,
        )
        if is_feasible(layout.system.model, state.time_limit) is False:
            self._export(self.problem)
            raise self._conflict_within_one()
        with state.interruptible():
            exists = self._search_with_equal_scores()
        if not exists and self.repair is not None:
            self.repair.refuse_decisions()
        if not exists and (self.problem.n_forms > 1 or self.problem.least_uses.any()):
            raise Shortage(layout, self.limits).conflict().error()
        if not exists:
            raise self._conflict_within_one()
        if state.best is None:
            late = f"the time limit of {state.time_limit:g} s came"
            cause = "the search was interrupted" if state.interrupted else late
            raise ShadowcatError(
                f"{cause} before any valid forms were found. They may exist: allow more time"
            )
        if not self.problem.within_limits(self.problem.uses(state.best)):
            raise ShadowcatError("the solver's forms share more than is allowed, so none is given")
        return state.best

    def _conflict_within_one(self) -> ShadowcatError:
        conflict = explain(self.layout.system)
        if self.layout.noun != "form":
            conflict = replace(conflict, headline=f"no {self.layout.noun} from this pool meets the rules")
        return conflict.error()

    def _search_with_equal_scores(self) -> bool:
        """Forms get unequal maximum scores only where none of the likely equal ones can be had."""
        free, state, layout = self.problem, self.state, self.layout
        caps = self._caps(free)
        if self.equal_max_scores:
            points = layout.system.pool.points * ~layout.system.scopes[0].blueprint.unscored(
                layout.system.pool
            )
            old = None if self.repair is None else self.repair.old
            for problem in with_equal_max_scores(free, points, caps, state, old):
                self.problem = problem
                if self._search(caps):
                    return True
                state.bound = np.inf
        self.problem = free
        return self._search(caps)

    def _caps(self, problem: Problem) -> Ints:
        """The most uses of each item and passage: the user's, or else as few as can be."""
        caps, required = problem.most_uses, self.layout.required
        if not self._reuse_is_open:
            return caps
        if self.repair is not None:
            return np.maximum(problem.uses(self.repair.old).sum(axis=0), np.where(required, caps, 1))
        return np.minimum(caps, least_reuse(problem, required, self.state))

    def _search(self, caps: Ints) -> bool:
        problem, state = self.problem, self.state
        ours = self._reuse_is_open and self.repair is None and self.solver is None
        if ours and problem.copies > 1 and not is_small(problem):
            caps = self._start_within(caps)
        while True:
            capped = replace(problem, most_uses=np.minimum(caps, problem.most_uses))
            self._export(capped)
            method = search if self.repair is None else self.repair.search
            if method(capped, state, self.time_limit is not None):
                return True
            if (caps >= problem.most_uses).all():
                return False
            caps, state.bound = caps + 1, np.inf  # the caps were our own choice

    def _start_within(self, caps: Ints) -> Ints:
        """Find first forms within our own caps. If that is hard, find any and fit the caps to them."""
        problem, state = self.problem, self.state
        first = first_forms(replace(problem, most_uses=caps), state, retry=False)
        if first.x is None and (forms := one_by_one(problem, state)) is not None:
            caps = problem.uses(forms).sum(axis=0).astype(int).clip(min=1)
            first = replace(choose_union(replace(problem, most_uses=caps), state), x=forms)
        if first.x is not None:
            state.tighten(first.bound)
            state.offer(problem, first.x)
        return caps

    def _export(self, problem: Problem) -> None:
        if self.export is not None:
            from shadowcat.mip.other_solvers import export_model

            if self.repair is not None:
                export_model(self.repair.fewest_changes_model(problem), self.export)
            else:
                export_model(JointModel.whole(problem).build(), self.export)

    def outcome(self) -> SearchOutcome:
        state, goal = self.state, self.problem.goal
        assert state.best is not None
        value = self._sign * state.value + 0.0  # adding 0 turns -0.0 into 0.0
        settled = self.repair is None or self.repair.fewest_proved
        if state.within(0) and settled:
            capped = goal.reached(goal.heights(state.best)) >= goal.cap - PROVED
            status = "within tolerance" if (capped & (goal.cap < 0)).any() else "optimal"
            return SearchOutcome(status, value, value, 0.0)
        if state.within(state.gap) and settled:
            status = "within gap"
        else:
            status = "interrupted" if state.interrupted else "time limit" if state.cut_short else "stalled"
        bound = max(state.bound, state.value)
        gap = (bound - state.value) / max(abs(value), PROVED)
        return SearchOutcome(status, value, self._sign * bound + 0.0, gap)

    def settings(self) -> dict[str, Any]:
        return {"time_limit": self.time_limit, "gap": self.state.gap, "solver": self.solver or "highspy"}

    def notes(self, x: Floats) -> Iterator[str]:
        problem, noun = self.problem, self.layout.noun
        uses = problem.uses(x)
        allowed = np.maximum(np.where(self.layout.required, problem.n_forms, 1), problem.least_uses)
        if self.repair is not None:
            allowed = np.maximum(allowed, problem.uses(self.repair.old).sum(axis=0))
            if not self.repair.fewest_proved:
                yield "The search ended before it proved that no repair changes fewer items."
        if self._reuse_is_open and (extra := uses.sum(axis=0) > allowed).any():
            kinds = {"item": extra[: problem.n_items].sum(), "passage": extra[problem.n_items :].sum()}
            reused = " and ".join(count(n, kind) for kind, n in kinds.items() if n)
            yield f"The {noun}s could not be kept apart, and reuse {reused}."
        if len(np.unique(uses, axis=0)) < len(uses):
            yield f"Some {noun}s hold the very same items. An overlap cap would rule that out."
