"""Bring a pool, mend how it is read, and look through its items."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from shiny import reactive

from shadowcat import data
from shadowcat.app.fields import SettingsForm
from shadowcat.app.picker import picker, posted_clauses
from shadowcat.app.screen import Event, Screen, figure
from shadowcat.arrays import Ints
from shadowcat.errors import ColumnError, InputError
from shadowcat.io.pools.columns import TARGETS
from shadowcat.pool.pool import Pool
from shadowcat.report.plots.items import plot_item
from shadowcat.studies.settings.schema import study_schema
from shadowcat.studies.workspace.browsing import found_items, item_table
from shadowcat.studies.workspace.clauses import Clause, condition_of
from shadowcat.studies.workspace.workspace import SHARED

PAGE = 50
FIRST_KEYS = ("pool", "attributes", "passages", "constraints")
MEANINGS = {
    "id": "Item ID",
    "model": "Model",
    "a": "Slope a",
    "b": "Difficulty b",
    "c": "Lower asymptote c",
    "d": "Upper asymptote d",
    "intercept": "Intercept",
    "a#": "Slope of step #",
    "b#": "Step #",
    "b+step#": "Step #, added to b",
    "b-step#": "Step #, taken from b",
    "par#": "TestDesign's PAR#",
    "stid": "Passage ID",
    "attribute": "An attribute",
    "skip": "Not used",
}


class PoolScreen(Screen):
    name, title = "pool", "Pool"
    parts = ("files", "reading", "filters", "items", "curves")

    def opened(self) -> None:
        self._form = SettingsForm(study_schema("check"))
        self._start_browsing()

        @reactive.effect
        @reactive.event(self.session.input.upload)
        def upload() -> None:
            self.attempt(self._bring, self.session.input.upload())

    def _start_browsing(self) -> None:
        self._clauses: list[Clause] = []
        self._search, self._page, self._item = "", 0, ""
        self.redraw()

    def _pool(self) -> Pool | None:
        """None where `reading` has something else to say."""
        try:
            return self.workspace.pool() if self.has_pool else None
        except InputError:
            return None

    def files(self) -> dict[str, Any]:
        keys = [*FIRST_KEYS, *(key for key in SHARED if key not in FIRST_KEYS)]
        fields = self._form.fields(keys, self.workspace.settings())
        return {"fields": fields, "tables": self.workspace.folder.tables(), "examples": data.POOLS}

    def reading(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"lines": [], "faults": (), "columns": []}
        try:
            if self.has_pool:
                shown["lines"] = self.workspace.pool().describe().removeprefix("Pool: ").split("; ")
        except ColumnError as error:
            shown["columns"] = [self._column(name, error) for name in dict.fromkeys(error.header) if name]
            shown["faults"] = [fault for fault in error.faults if fault.column is None]
        except InputError as error:
            shown["faults"] = error.faults
        return shown

    def _column(self, name: str, error: ColumnError) -> dict[str, Any]:
        number, mapped = re.search(r"\d{1,9}$", name), self.workspace.settings().get("pool_columns")
        step = number[0] if number else "#"
        targets = {t.replace("#", step): MEANINGS.get(t, t).replace("#", step) for t in TARGETS}
        # The rest of a fault tells the user of the command which option to give.
        causes = [fault.cause.partition("; ")[0] for fault in error.faults if fault.column == name]
        return {
            "name": name,
            "in_doubt": name in error.columns,
            "doubt": "".join(causes[:1]),
            "targets": {target: words for target, words in targets.items() if "#" not in target},
            "chosen": mapped.get(name, "") if isinstance(mapped, dict) else "",
        }

    def filters(self) -> dict[str, Any] | None:
        if (pool := self._pool()) is None:
            return None
        return {"search": self._search, "chosen": picker(pool.attributes, self._clauses)}

    def items(self) -> dict[str, Any] | None:
        if (pool := self._pool()) is None:
            return None
        found, first = self._found(pool), self._page * PAGE
        table = item_table(pool, found[first : first + PAGE])
        return {"table": table, "first": first, "found": len(found), "item": self._shown_item(pool)}

    def _found(self, pool: Pool) -> Ints:
        condition = condition_of(pool.attributes, [clause for clause in self._clauses if not clause.is_bare])
        return found_items(pool, self._search, condition)

    def _shown_item(self, pool: Pool) -> str:
        """The one that was picked, or else the first that the filters find."""
        return self._item or next(iter(pool.ids[self._found(pool)[:1]]), pool.ids[0])

    def curves(self) -> dict[str, Any] | None:
        if (pool := self._pool()) is None:
            return None
        item = self._shown_item(pool)
        if pool.index([item])[0] in pool.uncalibrated:
            return {"plots": [f"{item} has no parameters yet."]}
        return {
            "plots": [
                figure(f"{item}: {show}", partial(plot_item, pool, item, show=show))
                for show in ("probability", "information")
            ]
        }

    def _bring(self, files: list[dict[str, Any]]) -> None:
        try:
            chosen = self.workspace.bring([(file["name"], Path(file["datapath"])) for file in files])
        finally:
            self._start_browsing()
        if not chosen:
            raise InputError("the files are now in the folder; choose under Files what each one holds")

    def on_example(self, event: Event) -> None:
        self.workspace.use_example(data.files(event.args["name"]))
        self._start_browsing()

    def on_settings(self, event: Event) -> None:
        self.workspace.change(dict.fromkeys(SHARED) | self._form.read(event.form))
        self._start_browsing()

    def on_map(self, event: Event) -> None:
        mapping = {name: event.form.text(name) for name in event.form if event.form.text(name)}
        self.workspace.change({"pool_columns": mapping or None})
        self._start_browsing()

    def on_filter(self, event: Event) -> None:
        self._clauses = posted_clauses(event.form, self.workspace.pool().attributes)
        self._search, self._page, self._item = event.form.text("search"), 0, ""
        self.redraw("items", "curves")

    def on_reshape(self, event: Event) -> None:
        self.on_filter(event)
        self.redraw("filters")

    def on_page(self, event: Event) -> None:
        self._page = max(0, self._page + event.args["step"])
        self.redraw("items")

    def on_item(self, event: Event) -> None:
        self._item = event.args["item"]
        self.redraw("items", "curves")
