"""A blueprint while it is being written: its cells, which may be wrong, and what they amount to."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.blueprint.blueprint import for_pool
from shadowcat.blueprint.rules import Number, Rule, Total
from shadowcat.blueprint.shares import Share, percent
from shadowcat.errors import Fault, InputError
from shadowcat.io.blueprints import HEADERS, KNOWN, REQUIRED, read_blueprint
from shadowcat.io.limits import MAX_RULES
from shadowcat.io.tables.numerals import MISSING
from shadowcat.io.tables.table import Table, read_table
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.mip.conflicts.feasibility import explain
from shadowcat.mip.conflicts.search import Conflict
from shadowcat.mip.model.merged import any_solution
from shadowcat.mip.model.program import Model
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import as_list
from shadowcat.studies.workspace.workspace import Workspace

ID = "CONSTRAINT_ID"
COLUMNS = (ID, "TYPE", "WHAT", "CONDITION", "LB", "UB", "ONOFF", "WEIGHT")
OWN_RULES = re.compile(r"workbench-rules(-\d+)?\.csv")
Row = dict[str, str]


@dataclass(frozen=True)
class Feasibility:
    """`feasible` is None if the draft has faults, or if the solver could not tell in time."""

    feasible: bool | None = None
    faults: tuple[Fault, ...] = ()
    conflict: Conflict | None = None
    matches: dict[str, str] = field(default_factory=dict)  # by rule
    doubts: dict[str, list[str]] = field(default_factory=dict)


class Edit(NamedTuple):
    """What it takes to undo one edit."""

    rows_before: list[Row]
    files_before: list[str]
    files_after: list[str]


class Draft:
    """The workspace's first table of rules. Each edit is saved at once, and never in a file of the user's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._history: list[Edit] = []
        self._last_test: Floats | None = None

    def files(self) -> list[str]:
        return [str(name) for name in as_list(self._workspace.settings().get("constraints", []))]

    def rows(self) -> list[Row]:
        if not self.files():
            return []
        path = as_list(self._workspace.study("check").constraints)[0]
        table = read_table(path, "constraints", KNOWN, max_rows=2 * MAX_RULES)
        table.expect(REQUIRED)
        places = {name: table.find(name, *HEADERS[name]) for name in COLUMNS}
        columns = {name: _cells(table, name, place) for name, place in places.items()}
        for place, name in enumerate(table.header):
            if name and place not in places.values():
                columns[name] = list(table.text(place))
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        taken = set(columns[ID])
        for number, row in enumerate(rows, start=1):
            row[ID] = row[ID] or _free_id(taken, number)
            taken.add(row[ID])
        return rows

    def add(self, cells: Mapping[str, str]) -> None:
        rows = self.rows()
        name = _free_id({row[ID] for row in rows}, len(rows) + 1)
        self._edit([*rows, dict.fromkeys(COLUMNS, "") | {ID: name} | dict(cells)], rows)

    def change(self, place: int, rule: str, cells: Mapping[str, str]) -> None:
        """Set cells of the row at `place`, from 0. The ID `rule` shows that it is still the row meant."""
        rows = self._rows_with(place, rule)
        self._edit([*rows[:place], rows[place] | dict(cells), *rows[place + 1 :]], rows)

    def remove(self, place: int, rule: str) -> None:
        rows = self._rows_with(place, rule)
        self._edit(rows[:place] + rows[place + 1 :], rows)

    def _rows_with(self, place: int, rule: str) -> list[Row]:
        rows = self.rows()
        if not 0 <= place < len(rows) or rows[place][ID] != rule:
            raise InputError("the rules were changed elsewhere, so this edit was not made; reload the page")
        return rows

    def can_repair(self, conflict: Conflict) -> bool:
        """Whether every change is to a row of this table, and not to a setting or another file."""
        own = {row[ID] for row in self.rows()}
        if self._workspace.study("check").length is not None:
            own -= {rule.id for rule in self._rules() if _is_length(rule)}
        return bool(conflict.changes) and all(change.rule in own for change in conflict.changes)

    def repair(self) -> None:
        """Make the smallest change that lets a test meet the rules."""
        conflict, rows = self.feasibility().conflict, self.rows()
        if conflict is None or not self.can_repair(conflict):
            raise InputError("these rules have no conflict that an edit of this table repairs")
        rules, edits = {rule.id: rule for rule in self._rules()}, dict[str, Row]()
        for change in conflict.changes:
            if change.lb is None or change.ub is None:
                edits[change.rule] = {"ONOFF": "OFF"}
                continue
            rule, bounds = rules[change.rule], {"LB": change.lb, "UB": change.ub}
            spell = percent if isinstance(rule, Share) else "{:.12g}".format
            edits[rule.id] = {
                k: spell(value) for k, value in bounds.items() if value != getattr(rule, k.lower())
            }
        self._edit([row | edits.get(row[ID], {}) for row in rows], rows)

    @property
    def can_undo(self) -> bool:
        return bool(self._history) and self._history[-1].files_after == self.files()

    def undo(self) -> None:
        if self.can_undo:
            edit = self._history.pop()
            self._save(edit.rows_before, edit.files_before)

    def _edit(self, rows: list[Row], before: list[Row]) -> None:
        if not self.can_undo:
            self._history.clear()
        files = self.files()
        first = (
            files[0] if _starts_with_own(files) else self._workspace.folder.unused("workbench-rules.csv").name
        )
        after = [first, *files[1:]] if rows else files[1:]
        self._save(rows, after)
        self._history.append(Edit(before, files, after))

    def _save(self, rows: list[Row], files: list[str]) -> None:
        """Make `files` the study's rules. If the first is the workbench's own, it gets the `rows`."""
        folder, earlier = self._workspace.folder, self.files()
        if rows and _starts_with_own(files):
            write_csv(pd.DataFrame(rows, dtype=object), folder.path(files[0]))
        if files != earlier:
            self._workspace.change({"constraints": files if files[1:] else next(iter(files), None)})
            if _starts_with_own(earlier) and earlier[0] not in files:
                folder.path(earlier[0]).unlink()

    def _rules(self) -> list[Rule]:
        return list(self._workspace.study("check").read_constraints() or ())

    def feasibility(self) -> Feasibility:
        """Whether a test can meet the rules, together with the study's other rules and settings."""
        matches: dict[str, str] = {}
        try:
            pool, study = self._workspace.pool(), self._workspace.study("check")
            rules = study.read_blueprint(pool)
            for rule in rules or ():
                with suppress(InputError):  # `for_pool` lists all such faults
                    matches[rule.id] = matching(rule, pool)
            rules = for_pool(pool, rules, study.length)
            system = System(pool, (Scope(rules),))
        except InputError as error:
            return Feasibility(faults=error.faults, matches=matches)
        doubts = {rule.id: found for rule in rules.active if (found := rule.doubts(pool))}
        feasible = self._is_feasible(system.model)
        return Feasibility(feasible, (), explain(system) if feasible is False else None, matches, doubts)

    def _is_feasible(self, model: Model) -> bool | None:
        """Most edits leave the last test found valid, which spares a large pool a second of solving."""
        if self._last_test is not None and _solves(self._last_test, model):
            return True
        found = any_solution(model)
        if found.x is None:
            return False if found.status == "infeasible" else None
        self._last_test = found.x
        return True


def preview(cells: Mapping[str, str], pool: Pool) -> str:
    """How many items a rule would match, whatever its bounds."""
    row = dict(cells) | {"LB": "0", "UB": "0"}
    return matching(read_blueprint(pd.DataFrame([row])).rules[0], pool)


def matching(rule: Rule, pool: Pool) -> str:
    """How many items or passages the rule is about; a range, where it counts several groups."""
    if isinstance(rule, Number | Share):
        sizes = [len(members) for members in rule.groups(pool).values()] or [0]
        if len(sizes) > 1:
            return (
                f"{min(sizes):,} each" if min(sizes) == max(sizes) else f"{min(sizes):,}–{max(sizes):,} each"
            )
        return f"{sizes[0]:,}"
    if isinstance(rule, Total):
        return f"{np.count_nonzero(np.nan_to_num(rule.values(pool))):,}"
    if (gaps := rule.gaps(pool)) is not None:
        return f"{np.count_nonzero(~gaps):,}"
    return f"{len(rule.positions(pool)):,}"


def own_rules(paths: Path | tuple[Path, ...] | None) -> Path | None:
    """The one of a study's rule files that later edits will change."""
    return next((path for path in as_list(paths or ()) if OWN_RULES.fullmatch(path.name)), None)


def _solves(x: Floats, model: Model) -> bool:
    """An edit may change the columns and their bounds, as well as the rows."""
    if len(x) != len(model.cost):
        return False
    whole = np.where(model.integer, x.round(), x)
    return bool(((model.lower <= whole) & (whole <= model.upper)).all() and model.satisfied_by(whole))


def _starts_with_own(files: list[str]) -> bool:
    return bool(files and OWN_RULES.fullmatch(files[0]))


def _is_length(rule: Rule) -> bool:
    return isinstance(rule, Number) and rule.is_total and rule.what == "item"


def _cells(table: Table, name: str, place: int | None) -> list[str]:
    cells = [""] * len(table) if place is None else ["" if c in MISSING else c for c in table.text(place)]
    if name in ("LB", "UB", "WEIGHT", "CONDITION"):
        # The copy is separated by commas, so its numbers take a point, whatever the file's own mark.
        for row, cell in enumerate(cells):
            if "," in cell:
                with suppress(ValueError):
                    number = f"{table.numerals.read(cell.removesuffix('%')):.15g}"
                    cells[row] = number + "%" * cell.endswith("%")
    return cells


def _free_id(taken: set[str], first: int) -> str:
    return next(name for number in count(first) if (name := f"C{number}") not in taken)
