"""Take a test as an examinee would, and watch the estimate and the shadow test move."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from shadowcat.adaptive.session import Session
from shadowcat.app.screen import Event, Screen, figure
from shadowcat.errors import InputError
from shadowcat.report.plots.simulations import plot_progress
from shadowcat.studies.workspace.browsing import item_table


@dataclass
class Trial:
    test: Session
    state: object  # of the study, when the test began
    earlier_shadow: list[str] = field(default_factory=list)  # as it was before the last answer


class TrialScreen(Screen):
    name, title = "trial", "Try a test"
    parts = ("question", "estimate", "shadow")

    def opened(self) -> None:
        """A test from before a change of the pool, the rules or the settings would mislead."""
        trial = self.bench.kept.pop("trial", None)
        with suppress(InputError):
            if trial is not None and trial.state == self.workspace.state("simulate"):
                self.bench.kept["trial"] = trial

    @property
    def _trial(self) -> Trial | None:
        return self.bench.kept.get("trial")

    def question(self) -> dict[str, Any]:
        if self._trial is None:
            return {"has_pool": self.has_pool, "test": None, "item": None, "max_score": 0}
        test, item, most = self._trial.test, None, 0
        if not test.finished:
            pool = test.design.pool
            place = pool.index([test.next_item()])
            item, most = item_table(pool, place), int(pool.items.max_score[place[0]])
        return {"has_pool": True, "test": test, "item": item, "max_score": most}

    def estimate(self) -> dict[str, Any] | None:
        if self._trial is None:
            return None
        test = self._trial.test

        def draw(ax: Any) -> None:
            plot_progress(test.responses.assign(examinee=1), 1, ax, pool=test.design.pool)
            ax.set(xlabel="Items given", xlim=(0.5, len(test.shadow_test) + 0.5))

        return {
            "test": test,
            "plot": figure("The estimate after each item", draw, (5.6, 3.3)) if test.items else None,
        }

    def shadow(self) -> dict[str, Any] | None:
        if self._trial is None:
            return None
        test, earlier = self._trial.test, self._trial.earlier_shadow
        waiting = [] if test.finished else [test.next_item()]
        ids = list(dict.fromkeys([*test.items, *waiting, *test.shadow_test]))
        return {
            "table": item_table(test.design.pool, test.design.pool.index(ids)),
            "scores": test.scores,
            "max_scores": test.design.pool.items.max_score[test.design.pool.index(ids)],
            "new": set(ids) - set(earlier) if earlier else set(),
        }

    def on_start(self, event: Event) -> None:
        study, state = self.workspace.study("simulate"), self.workspace.state("simulate")
        earlier = self._trial

        def start() -> None:
            # A large pool takes seconds to read, and so does a warm-up of prices.
            design = earlier.test.design if earlier and earlier.state == state else study.read_design()
            test = Session(design, seed=study.seed)  # `design.start` would add it to the exposure counts
            self._go_on(Trial(test, state))

        self.solve(start)

    def on_answer(self, event: Event) -> None:
        trial = self.bench.kept["trial"]

        def answer() -> None:
            before = trial.test.shadow_test
            trial.test.record(event.args["score"], event.args["item"])
            trial.earlier_shadow = before
            self._go_on(trial)

        self.solve(answer)

    def on_back(self, event: Event) -> None:
        trial = self.bench.kept["trial"]

        def retrace() -> None:
            test = trial.test
            again = test.design.start(seed=test.seed)
            again.retrace(zip(test.items[:-1], test.scores[:-1], strict=True))
            self._go_on(Trial(again, trial.state))

        self.solve(retrace)

    def _go_on(self, trial: Trial) -> None:
        """The next item is chosen here, so that drawing the page has nothing left to solve."""
        if not trial.test.finished:
            trial.test.next_item()
        self.bench.kept["trial"] = trial
