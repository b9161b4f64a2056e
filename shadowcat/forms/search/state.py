"""A search's clock, its best forms so far, and the bound that no forms can pass."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.joint import JointModel
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.merged import solve_relaxed_first
from shadowcat.mip.model.program import Model, Solution

PROVED = 1e-7  # a gap this small is the solver's rounding
Progress = Callable[[float, float], None]


@dataclass(eq=False)
class SearchState:
    """`gap` is the relative gap at which to stop. `progress` is told the best value and the bound."""

    time_limit: float
    gap: float = 0.0
    progress: Progress | None = None
    solver: str | None = None  # PuLP's name of the one that takes the whole model
    cancelled: Callable[[], bool] | None = None
    reachable: Callable[[float], float] = float  # lowers a bound to a value that forms can have

    def __post_init__(self) -> None:
        self.begun, self._ctrl_c = time.monotonic(), False
        self.best: Floats | None = None
        self.value, self.bound = -np.inf, np.inf

    @property
    def time_left(self) -> float:
        return self.time_limit - (time.monotonic() - self.begun)

    @property
    def interrupted(self) -> bool:
        return self._ctrl_c or (self.cancelled is not None and self.cancelled())

    @property
    def cut_short(self) -> bool:
        return self.interrupted or self.time_left <= 0

    def within(self, gap: float) -> bool:
        return self.best is not None and self.bound - self.value <= max(gap * abs(self.value), PROVED)

    @property
    def over(self) -> bool:
        return self.within(self.gap) or self.cut_short

    def offer(self, problem: Problem, forms: Floats, ties: bool = False) -> None:
        """Keep these valid forms if they are the best so far, or with `ties` as good."""
        forms = problem.with_least_misses(forms)
        if (value := problem.value(forms)) > self.value + (-1e-12 if ties else 1e-12):
            self.best, self.value = forms.copy(), value
            self._show(self.value, self.bound)

    def tighten(self, bound: float) -> None:
        self.bound = min(self.bound, self.reachable(bound))
        self._show(self.value, self.bound)

    def _show(self, value: float, bound: float) -> None:
        if self.progress is not None:
            self.progress(value, max(value, bound))

    def solve(
        self,
        model: Model,
        nodes: int | None = None,
        gap: float = 0.0,
        start: Floats | None = None,
        watch: Callable[[float, float], bool] | None = None,
        **options: Any,
    ) -> Solution:
        """A step on the way. Its limit is in nodes, so that the path does not depend on the machine."""
        if self.cut_short:
            return Solution("stopped")
        watch = watch or (lambda *_: self.interrupted)
        options |= {} if nodes is None else {"mip_max_nodes": nodes}
        solve: Callable[..., Solution] = solve_relaxed_first if start is None else solve_mip
        return solve(model, time_limit=self.time_left, start=start, gap=gap, watch=watch, options=options)

    def solve_exactly(self, model: Model) -> Solution:
        return self.solve(model) if self.solver is None else self._hand_over(self.solver, model, 0.0)

    def improve(self, joint: JointModel, nodes: int | None = None) -> Solution:
        """Solve a model of all the forms from the best so far, and take its forms and its bound."""

        def watch(value: float, bound: float) -> bool:
            self._show(max(value, self.value), min(bound, self.bound))
            return self.interrupted

        if self.solver is None:
            start = None if self.best is None else self.best.ravel()
            found = self.solve(joint.build(), nodes, self.gap, start, watch)
        else:
            found = self._hand_over(self.solver, joint.build(), self.gap)
        if found.x is not None:
            self.offer(joint.problem, joint.forms(found.x))
            # The solver's value may differ from ours by its tolerance on the rows.
            self.tighten(
                self.value + found.bound - found.objective if found.status == "optimal" else found.bound
            )
        return found

    def _hand_over(self, solver: str, model: Model, gap: float) -> Solution:
        from shadowcat.mip.other_solvers import solve_with

        return solve_with(solver, model, time_limit=self.time_left, gap=gap)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The first Ctrl-C ends the search and keeps its forms. A second one acts as usual."""
        usual = signal.getsignal(signal.SIGINT)
        if (
            threading.current_thread() is not threading.main_thread()
            or usual is not signal.default_int_handler
        ):
            yield
            return

        def stop(*_: object) -> None:
            self._ctrl_c = True
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)
