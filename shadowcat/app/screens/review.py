"""Go through a run's forms item by item: swap, lock, undo and export."""

from functools import partial
from typing import Any
from urllib.parse import parse_qs

from shiny import reactive

from shadowcat.app.screen import Event, Screen, figure
from shadowcat.forms.reviewing.account import LOCKED
from shadowcat.report.plots.forms import plot_forms
from shadowcat.studies.workspace.browsing import item_table
from shadowcat.studies.workspace.reviews import RunReview, has_forms

REPLACEMENTS_SHOWN = 25


class ReviewScreen(Screen):
    name, title = "review", "Review"
    parts = ("choice", "items", "account")

    def opened(self) -> None:
        with reactive.isolate():
            asked = parse_qs(self.session.clientdata.url_search().removeprefix("?")).get("run", [])
        self._run = next(iter(asked), self.bench.kept.get("reviewed"))
        self._form = self._item = self._exported = ""

    def _review(self) -> RunReview | None:
        """That of the run chosen, or else of the newest with forms."""
        runs = [run for run in self.bench.runs.listed() if has_forms(run)]
        if not runs:
            return None
        run = next((run for run in runs if run.name == self._run), runs[0])
        self._run = self.bench.kept["reviewed"] = run.name
        reviews = self.bench.kept.setdefault("reviews", {})
        if run not in reviews:
            reviews[run] = RunReview(run)
        if self._form not in reviews[run].now.items:
            self._form = next(iter(reviews[run].now.items))
        return reviews[run]

    @property
    def _open(self) -> RunReview:
        review = self._review()
        assert review is not None, "only an open review has controls"
        return review

    def choice(self) -> dict[str, Any]:
        runs = [run.name for run in self.bench.runs.listed() if has_forms(run)]
        return {"runs": runs, "chosen": self._run if self._run in runs else next(iter(runs), None)}

    def items(self) -> dict[str, Any] | None:
        if (review := self._review()) is None:
            return None
        now, ids = review.now, review.now.items[self._form]
        return {
            "verdicts": now.verdicts.to_dict("records"),
            "form": self._form,
            "table": item_table(now.spec.pool, now.spec.pool.index(ids)),
            "item": self._item,
            "decided": {item: now.decided.get((self._form, item)) for item in ids},
            "new": set(ids) - set(now.original[self._form]),
            "can_undo": bool(review.earlier),
            "exported": self._exported,
        }

    def account(self) -> dict[str, Any] | None:
        if (review := self._review()) is None:
            return None
        now, form = review.now, self._form
        rules, targets = (table[table["form"] == form] for table in (now.rules, now.targets))
        captions = {"information": "Test information", "expected_score": "Expected score"}
        return {
            "plots": [
                figure(text, partial(plot_forms, now.tables(), quantity=q)) for q, text in captions.items()
            ],
            "rules": rules.sort_values("met", kind="stable").to_dict("records"),
            "targets": targets.astype(object).where(targets.notna(), None).to_dict("records"),
            "picked": self._picked(review) if self._item in now.items[form] else None,
        }

    def _picked(self, review: RunReview) -> dict[str, Any]:
        now, picked = review.now, {"item": self._item, "locked": True}
        if now.decided.get((self._form, self._item)) == LOCKED:
            return picked
        found = now.replacements(self._item, self._form)
        effects = {
            name: name.removesuffix("_change").replace("information", "info").replace("_", " ").capitalize()
            for name in map(str, found)
            if name.endswith("_change") and found[name].any()
        }
        best = found.head(REPLACEMENTS_SHOWN).to_dict("records")
        return picked | {"locked": False, "found": len(found), "best": best, "effects": effects}

    def on_run(self, event: Event) -> None:
        self._run, self._item, self._exported = event.value, "", ""
        self.redraw("items", "account")

    def on_form(self, event: Event) -> None:
        self._form, self._item = event.args["form"], ""
        self.redraw("items", "account")

    def on_item(self, event: Event) -> None:
        self._item = event.args["item"]
        self.redraw("items", "account")

    def _changed(self, item: str = "") -> None:
        self._item, self._exported = item, ""
        self.redraw("items", "account")

    def on_swap(self, event: Event) -> None:
        self._open.edit(self._open.now.swap(event.args["item"], event.args["new"], self._form))
        self._changed()

    def on_lock(self, event: Event) -> None:
        now = self._open.now
        self._open.edit((now.lock if event.value else now.unlock)([event.args["item"]], self._form))
        self._changed(self._item)

    def on_rebuild(self, event: Event) -> None:
        review = self._open
        rejected = review.now.reject([event.args["item"]], self._form)
        self._exported = ""
        self.solve(lambda: review.edit(rejected.rebuild("needed")))

    def on_undo(self, event: Event) -> None:
        self._open.undo()
        self._changed()

    def on_export(self, event: Event) -> None:
        self._exported = self.bench.kept["run"] = self._open.export(self.bench.runs, qti=True).name
        self.redraw("items")
