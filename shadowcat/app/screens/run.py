"""Set up a study, follow its run, and read the reports of earlier ones."""

from typing import Any

from shiny import reactive

from shadowcat.app.fields import SettingsForm
from shadowcat.app.screen import Event, Screen
from shadowcat.studies.settings.kinds import KINDS
from shadowcat.studies.settings.schema import study_schema
from shadowcat.studies.workspace.runs import Run
from shadowcat.studies.workspace.workspace import SHARED

OFFERED = ("simulate", "compare", "route", "assemble", "shorten")
# Every run has a new folder and a report, and stays on this machine.
NOT_OFFERED = ("out", "overwrite", "resume", "no_report", "scheduler")
LEADING = ("modules", "examinees", "selectors", "forms", "length", "max_exposure", "selector", "objective")
FIRST_EXAMINEES = 500
POLL = 0.3  # seconds


class RunScreen(Screen):
    name, title = "run", "Run"
    parts = ("settings", "runs", "outcome", "progress")

    def opened(self) -> None:
        self._choose(self.bench.kept.get("kind", OFFERED[0]))
        self._statuses: dict[str, str] = {}

        @reactive.effect
        def follow() -> None:
            reactive.invalidate_later(POLL)
            if "running" in self._statuses.values():
                self.redraw("progress")
                if self._statuses != {run.name: run.status for run in self.bench.runs.listed()}:
                    self.redraw("runs", "outcome")

    def _choose(self, kind: str) -> None:
        self._kind = self.bench.kept["kind"] = kind
        self._form = SettingsForm(study_schema(kind))
        self._typed: dict[str, Any] | None = None  # what the form holds, while it differs from the file

    @property
    def _shown(self) -> Run | None:
        runs = self.bench.runs.listed()
        return next(
            (run for run in runs if run.name == self.bench.kept.get("run")), runs[0] if runs else None
        )

    def settings(self) -> dict[str, Any]:
        saved, keys = self.workspace.settings_for(self._kind), self._form.keys
        values = saved if self._typed is None else self._typed
        if self._typed is None and "examinees" in keys and not {"thetas", "responses"} & set(saved):
            values = {"examinees": FIRST_EXAMINEES} | saved
        offered = [key for key in keys if key not in NOT_OFFERED and (key not in SHARED or key in saved)]
        ordered = [key for key in dict.fromkeys([*LEADING, *offered]) if key in offered]
        return {
            "kinds": OFFERED,
            "kind": self._kind,
            "about": KINDS[self._kind],
            "needs_pool": "pool" in keys and not self.has_pool,
            "fields": self._form.fields(ordered, values),
            "tables": self.workspace.folder.tables() + self.bench.runs.reusable(),
        }

    def runs(self) -> dict[str, Any]:
        runs = self.bench.runs.listed()
        self._statuses = {run.name: run.status for run in runs}
        return {"runs": runs, "statuses": self._statuses, "shown": self._shown}

    def outcome(self) -> dict[str, Any]:
        run = self._shown
        return {"run": run, "status": run and run.status, "files": list(run.files()) if run else []}

    def progress(self) -> dict[str, Any] | None:
        run = self._shown
        if run is None or (at := run.progress) is None:
            return None
        return {"at": at, "cancelled": run.cancelled}

    def on_kind(self, event: Event) -> None:
        self._choose(event.args["kind"])
        self.redraw("settings")

    def on_reshape(self, event: Event) -> None:
        self._typed = self._form.read(event.form)
        self.redraw("settings")

    def on_start(self, event: Event) -> None:
        self.workspace.change_for(self._kind, self._form.read(event.form))
        self._show(self.bench.runs.start(self._kind, self.workspace.study(self._kind)).name)

    def _show(self, name: str) -> None:
        self.bench.kept["run"] = name
        self.redraw("runs", "outcome", "progress")

    def on_show(self, event: Event) -> None:
        self._show(event.args["run"])

    def on_cancel(self, event: Event) -> None:
        self.bench.runs.named(event.args["run"]).cancel()

    def on_resume(self, event: Event) -> None:
        self.bench.runs.named(event.args["run"]).start(resume=True)
        self._show(event.args["run"])
