"""Takes a layout to valid forms, or to the reason why there are none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import Limits, least_reuse
from shadowcat.forms.search.first_forms import choose_union, first_forms, in_turn
from shadowcat.forms.search.joint import Joint
from shadowcat.forms.search.problem import Problem
from shadowcat.forms.search.progress import PROVED, Progress, Run
from shadowcat.forms.search.repair import Repair
from shadowcat.forms.search.search import is_small, search
from shadowcat.forms.search.shortage import Shortage
from shadowcat.mip.conflicts.explanations import count
from shadowcat.mip.conflicts.feasibility import explain
from shadowcat.mip.model.merged import is_feasible

TIME_LIMIT = 60.0
GAP = 1e-4  # for several forms, where a proof of optimality is mostly out of reach


@dataclass(eq=False)
class Job:
    layout: Layout
    limits: Limits
    repair: Repair | None = None
    time_limit: float | None = None
    gap: float | None = None
    solver: str | None = None
    export: str | Path | None = None

    @property
    def _sign(self) -> int:
        return -1 if self.layout.minimises else 1

    @property
    def _reuse_is_open(self) -> bool:
        """Whether it is left to us how much the forms share."""
        return self.limits.max_overlap is None and self.limits.max_uses is None and self.layout.placed is None

    def solve(self, progress: Progress | None = None) -> Floats:
        layout = self.layout
        self.problem = self.limits.imposed_on(layout.problem(), layout.anchors, layout.required)
        if self.solver is not None:
            from shadowcat.mip.other_solvers import find_solver

            self.solver = find_solver(self.solver)
        exact = self.problem.copies == 1 or is_small(self.problem)
        self.run = run = Run(
            self.time_limit or TIME_LIMIT,
            (0.0 if exact else GAP) if self.gap is None else self.gap,
            progress and (lambda value, bound: progress(self._sign * value, self._sign * bound)),
            self.solver,
        )
        if is_feasible(layout.system.model, run.time_limit) is False:
            self._export(self.problem)
            raise self._conflict_within_one()
        with run.interruptible():
            exists = self._search()
        if not exists:
            raise (
                Shortage(layout, self.limits).conflict().error()
                if self.problem.copies > 1
                else self._conflict_within_one()
            )
        if run.best is None:
            cause = (
                "the search was interrupted"
                if run.interrupted
                else f"the time limit of {run.time_limit:g} s came"
            )
            raise ShadowcatError(
                f"{cause} before any valid forms were found. They may exist: allow more time"
            )
        if not self.problem.within_limits(self.problem.uses(run.best)):
            raise ShadowcatError("the solver's forms share more than is allowed, so none is given")
        return run.best

    def _conflict_within_one(self) -> ShadowcatError:
        conflict = explain(self.layout.system)
        if self.layout.noun != "form":
            conflict = replace(conflict, headline=f"no {self.layout.noun} from this pool meets the rules")
        return conflict.error()

    def _search(self) -> bool:
        problem, layout, run = self.problem, self.layout, self.run
        caps = problem.most_uses
        if self._reuse_is_open and self.repair is not None:
            caps = np.maximum(problem.uses(self.repair.old).sum(axis=0), np.where(layout.required, caps, 1))
        elif self._reuse_is_open:
            caps = np.minimum(caps, least_reuse(problem, layout.required, run))
            if problem.copies > 1 and not is_small(problem) and self.solver is None:
                caps = self._start_within(caps)
        while True:
            capped = replace(problem, most_uses=np.minimum(caps, problem.most_uses))
            self._export(capped)
            if (search if self.repair is None else self.repair.search)(
                capped, run, self.time_limit is not None
            ):
                return True
            if (caps >= problem.most_uses).all():
                return False
            caps, run.bound = caps + 1, np.inf  # the caps were our own choice

    def _start_within(self, caps: Ints) -> Ints:
        """Find first forms within our own caps. If that is hard, find any and fit the caps to them."""
        problem, run = self.problem, self.run
        first = first_forms(replace(problem, most_uses=caps), run, retry=False)
        if first.x is None and (forms := in_turn(problem, run)) is not None:
            caps = problem.uses(forms).sum(axis=0).astype(int).clip(min=1)
            first = replace(choose_union(replace(problem, most_uses=caps), run), x=forms)
        if first.x is not None:
            run.limit(first.bound)
            run.offer(problem, first.x)
        return caps

    def _export(self, problem: Problem) -> None:
        if self.export is not None:
            from shadowcat.mip.other_solvers import export_model

            if self.repair is not None:
                export_model(self.repair.fewest_changes_model(problem), self.export)
            else:
                export_model(Joint(problem, [1] * problem.copies).build(), self.export)

    def outcome(self) -> tuple[str, float, float, float]:
        """The status, objective, bound and gap."""
        run, goal = self.run, self.problem.goal
        assert run.best is not None
        settled = self.repair is None or self.repair.fewest_proved
        if run.within(0) and settled:
            capped = goal.reached(goal.heights(run.best)) >= goal.cap - PROVED
            status = "within tolerance" if (capped & (goal.cap < 0)).any() else "optimal"
            return status, self._sign * run.value + 0.0, self._sign * run.value + 0.0, 0.0
        if run.within(run.gap) and settled:
            status = "within gap"
        else:
            status = "interrupted" if run.interrupted else "time limit" if run.cut_short else "stalled"
        bound = max(run.bound, run.value)
        return (
            status,
            self._sign * run.value + 0.0,
            self._sign * bound + 0.0,
            (bound - run.value) / max(abs(run.value), PROVED),
        )

    def settings(self) -> dict[str, Any]:
        return {"time_limit": self.time_limit, "gap": self.run.gap, "solver": self.solver or "highspy"}

    def notes(self, x: Floats) -> Iterator[str]:
        problem, noun = self.problem, self.layout.noun
        uses = problem.uses(x)
        allowed = np.where(self.layout.required, problem.copies, 1)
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
