"""Write the rules in a table, and see after each edit whether a test can meet them."""

import asyncio
from collections import defaultdict
from typing import Any

from shiny import reactive

from shadowcat.app.picker import picker, posted_clauses
from shadowcat.app.screen import Event, Posted, Screen, faults_of
from shadowcat.blueprint.curves import Curve
from shadowcat.blueprint.rules import PASSAGE_WORDS, Bounded, Rule, Total, rule_types
from shadowcat.errors import InputError, ShadowcatError
from shadowcat.pool.attributes import Attributes
from shadowcat.studies.workspace.clauses import condition_of
from shadowcat.studies.workspace.draft import ID, Feasibility, preview

RULE_KEYS = ("length", "enemies", "anchors", "withdrawn")  # settings that add to the table's rules
HINTS = {
    "Number": "How many a test has, as a count or as a share such as 15%. With no attribute, this is the "
    "test length. With no values ticked, the bounds hold for each value.",
    "Sum": "The total of a numeric attribute, over the whole test or over those that match.",
    "Average": "The mean of a numeric attribute.",
    "Include": "Every test has all that match.",
    "Exclude": "No test has any that match.",
    "AllOrNone": "A test has all that match, or none of them.",
    "Enemy": "A test has at most one of those that match.",
    "Pivot": "A passage is used only together with its items that match.",
    "Order": "The test is given in ascending order of the attribute.",
    "FieldTest": "So many of those that match are given unscored, beyond the test length.",
    "Information": "The test's information at one θ.",
    "Score": "The test's expected score at one θ.",
}


def _types() -> dict[str, type[Rule]]:
    kinds = {kind.__name__: kind for kind in rule_types().values()}
    del kinds["Share"]  # in a table, it is a Number with bounds in percent
    return {name: kinds[name] for name in (*HINTS, *kinds)}


class BlueprintScreen(Screen):
    name, title = "blueprint", "Blueprint"
    parts = ("rules", "verdict", "findings", "builder", "matches")

    def opened(self) -> None:
        self._draft, self._edits = self.bench.draft, 0
        self._form, self._added = Posted(), False
        self._target: dict[str, Any] | None = None  # the rule whose condition is being chosen anew
        self._feasibility = reactive.ExtendedTask(self._judged)
        self._feasibility.invoke(self._edits)

        @reactive.effect
        async def mark() -> None:
            """Marks are sent apart from the table, which would lose what is being typed if redrawn."""
            if (feasibility := self._latest()) is not None:
                await self.session.send_custom_message("marks", _marks(feasibility))

    async def _judged(self, edits: int) -> tuple[int, Feasibility]:
        if edits < self._edits:  # a later edit is waiting
            return edits, Feasibility()
        return edits, await asyncio.to_thread(self._draft.feasibility)

    def _latest(self) -> Feasibility | None:
        if self._feasibility.status() not in ("success", "error"):
            return None
        try:
            edits, feasibility = self._feasibility.result()
        except (ShadowcatError, OSError) as error:
            return Feasibility(faults=tuple(faults_of(error)))
        return feasibility if edits == self._edits else None

    def _edited(self, *parts: str) -> None:
        self._edits += 1
        self._feasibility.invoke(self._edits)
        self.redraw("verdict", *parts)

    def rules(self) -> dict[str, Any]:
        rows = self._draft.rows() if self.has_pool else None
        added, self._added = self._added, False
        return {
            "rows": rows,
            "files": self._draft.files(),
            "types": list(_types()),
            "added": added,
            "pool_reads": bool(rows) or self._pool_reads(),
        }

    def _is_begun(self) -> bool:
        """Before the first rule there is nothing to find fault with, and the screen says how to begin."""
        given = self.workspace.settings() | self.workspace.settings_for("check")
        has_rules = any(key in given for key in ("constraints", *RULE_KEYS))
        return self.has_pool and (has_rules or self._draft.can_undo)

    def verdict(self) -> dict[str, Any] | None:
        if not self._is_begun():
            return None
        return {"feasibility": self._latest(), "can_undo": self._draft.can_undo}

    def findings(self) -> dict[str, Any] | None:
        # The result is read first, since reading it is what has this part drawn again when it changes.
        if (feasibility := self._latest()) is None or not self._is_begun():
            return None
        settings = self.workspace.settings_for("check")
        return {
            "feasibility": feasibility,
            "can_repair": feasibility.conflict and self._draft.can_repair(feasibility.conflict),
            "others": {key: settings[key] for key in RULE_KEYS if key in settings},
        }

    @property
    def _type(self) -> type[Rule]:
        return _types().get(self._form.text("TYPE")) or _types()["Number"]

    @property
    def _table(self) -> Attributes:
        pool = self.workspace.pool()
        return pool.passages if self._form.text("WHAT") == "Passage" else pool.attributes

    def builder(self) -> dict[str, Any] | None:
        if not self._pool_reads():
            return None
        kind = self._type
        return {
            "form": self._form,
            "types": list(_types()),
            "kind": kind.__name__,
            "hint": HINTS.get(kind.__name__, ""),
            "target": self._target,
            "has_passages": len(self.workspace.pool().passages) > 0,
            "bounded": issubclass(kind, Bounded),
            "summed": issubclass(kind, Total),
            "chosen": None
            if issubclass(kind, Curve)
            else picker(self._table, posted_clauses(self._form, self._table)),
        }

    def _pool_reads(self) -> bool:
        try:
            return self.has_pool and bool(self.workspace.pool())
        except InputError:
            return False

    def _cells(self) -> dict[str, str]:
        kind, form = self._type, self._form
        if issubclass(kind, Curve):
            condition = form.text("theta")
        else:
            clauses = posted_clauses(form, self._table)
            condition = condition_of(self._table, clauses, summed=issubclass(kind, Total))
        if form.text("per_passage"):
            condition = ", ".join(filter(None, ["Per Passage", condition]))
        return {"TYPE": kind.__name__, "WHAT": form.text("WHAT") or "Item", "CONDITION": condition}

    def matches(self) -> dict[str, Any] | None:
        if not self._pool_reads():
            return None
        try:
            cells = self._cells()
            found = preview(cells, self.workspace.pool())
        except InputError as error:
            return {"text": error.faults[0].cause if self._form.text("column0") else "", "condition": ""}
        return {"text": f"{cells['WHAT']}s that match: {found}", "condition": cells["CONDITION"]}

    def on_choose(self, event: Event) -> None:
        self._form = event.form
        self.redraw("matches")

    def on_reshape(self, event: Event) -> None:
        self._form = event.form
        self.redraw("builder", "matches")

    def on_add(self, event: Event) -> None:
        self._form = form = event.form
        cells = self._cells()
        if self._target is not None:
            self._draft.change(self._target["place"], self._target["rule"], cells)
        else:
            if issubclass(self._type, Bounded):
                least = "-Inf" if issubclass(self._type, Total) else "0"
                cells |= {"LB": form.text("LB") or least, "UB": form.text("UB") or "Inf"}
            self._draft.add(cells | ({ID: form.text(ID)} if form.text(ID) else {}))
        self._added = self._target is None
        self.on_cancel(event)
        self._edited("rules")

    def on_cancel(self, event: Event) -> None:
        self._form, self._target = Posted(), None
        self.redraw("builder", "matches")

    def on_rechoose(self, event: Event) -> None:
        row, self._target = self._draft.rows()[event.args["place"]], event.args
        kind = rule_types().get(row["TYPE"].lower(), self._type)
        what = "Passage" if row["WHAT"].lower() in PASSAGE_WORDS else "Item"
        self._form = Posted(TYPE=[kind.__name__], WHAT=[what])
        self.redraw("builder", "matches")

    def on_cell(self, event: Event) -> None:
        column, text = event.args["column"], event.value.strip()
        if column == "ONOFF":
            text = "" if text else "OFF"
        self._draft.change(event.args["place"], event.args["rule"], {column: text})
        self._edited(*(["rules"] if column == ID else []))

    def on_remove(self, event: Event) -> None:
        self._draft.remove(event.args["place"], event.args["rule"])
        self._edited("rules")

    def on_repair(self, event: Event) -> None:
        self._draft.repair()
        self._edited("rules")

    def on_undo(self, event: Event) -> None:
        self._draft.undo()
        self._edited("rules")


def _marks(feasibility: Feasibility) -> dict[str, Any]:
    """By rule: the count of its matches, and the tone of its row."""
    marks: dict[str, Any] = defaultdict(dict)
    for rule, matches in feasibility.matches.items():
        marks[rule]["matches"] = matches
    for rule in feasibility.doubts:
        marks[rule]["tone"] = "warn"
    for rule in [
        *(fault.rule for fault in feasibility.faults),
        *(feasibility.conflict.rules if feasibility.conflict else ()),
    ]:
        marks[rule]["tone"] = "bad"
    return {"rules": list(marks.items())}
