"""Blueprints from constraint tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import PASSAGE_WORDS, Bounded, FieldTest, Order, Rule, rule_types
from shadowcat.errors import InputError, unknown
from shadowcat.io.limits import MAX_RULES, within
from shadowcat.io.tables.numerals import MISSING
from shadowcat.io.tables.table import Source, Table, key, read_table

ID = ("CONSTRAINT_ID", "CONSTRAINT", "RULE_ID", "RULE", "ID")
REQUIRED = ("TYPE", "WHAT", "CONDITION")
BOUNDS = (("LB", "MIN", "MINIMUM"), ("UB", "MAX", "MAXIMUM"))
OPTIONAL = (*ID, *BOUNDS[0], *BOUNDS[1], "ONOFF", "WEIGHT")
WHAT = {"item": "item"} | dict.fromkeys(PASSAGE_WORDS, "passage")


def read_blueprint(constraints: Source | Sequence[Source]) -> Blueprint:
    """The rules of a constraint table, in TestDesign's format with an optional WEIGHT column.

    A list of tables is joined. An ID that an earlier table has gains its file's name: `C1 (enemies.csv)`.
    """
    sources = constraints if isinstance(constraints, list | tuple) else [constraints]
    rules: list[Rule] = []
    for number, source in enumerate(sources, start=1):
        taken = {rule.id for rule in rules if not rule.numbered}
        label = Path(source).name if isinstance(source, str | Path) else f"table {number}"
        for rule in _read_rules(source):
            name = rule.id
            if name in taken and not rule.numbered:
                name = f"{name} ({label})" if f"{name} ({label})" not in taken else f"{name} (table {number})"
            rules.append(replace(rule, id=name))
        within(MAX_RULES, len(rules), "rules", "the constraint tables")
    return Blueprint(rules)


def _read_rules(constraints: Any) -> list[Rule]:
    table = read_table(constraints, "constraints", REQUIRED + OPTIONAL, max_rows=2 * MAX_RULES)
    within(MAX_RULES, len(table), "rules", table.name)
    for name, *others in BOUNDS:
        table = replace(table, header=[name if cell.upper() in others else cell for cell in table.header])
    table.expect(REQUIRED, OPTIONAL)
    table.expect_rows("rules")
    types = {key(name): kind for name, kind in rule_types().items()}
    kinds = _choices(table, "TYPE", types, [kind.__name__ for kind in types.values()])
    whats = _choices(table, "WHAT", WHAT, map(str.title, WHAT))
    switches = _choices(table, "ONOFF", {"": True, "na": True, "on": True, "off": False}, ["ON", "OFF"])
    lb, ub = _bounds(table, kinds)
    weights = table.numbers("WEIGHT")
    conditions = np.where(table.missing("CONDITION"), "", table.text("CONDITION"))
    rules = []
    for row, given in enumerate(_ids(table)):
        name = given or f"C{row + 1}"
        if table.has_fault(row):
            continue
        settings = {
            "what": whats[row],
            "id": name,
            "enabled": switches[row],
            "source": str(table.fault_at(row, None, "")),
        }
        settings["numbered"] = not given
        if issubclass(kinds[row], Bounded):
            settings |= {"lb": float(lb[row]), "ub": float(ub[row])}
        elif lb[row] > 0 or ub[row] > 0:  # zeros only fill the cells
            settings["stated"] = (float(lb[row]), float(ub[row]))
        weight = None if np.isnan(weights[row]) else float(weights[row])
        try:
            rules.append(kinds[row](conditions[row], weight=weight, **settings))
        except InputError as error:
            table.fault(row, "WEIGHT" if "weight" in str(error) else "LB", f"rule {name}: {error}")
    table.refuse()
    return rules


def _choices(table: Table, column: str, meanings: dict[str, Any], names: Any) -> list[Any]:
    cells, names = table.text(column), list(names)
    for row, cell in enumerate(cells):
        if key(cell) not in meanings or (cell and not key(cell)):
            table.fault(row, column, unknown(column, cell, names) if cell else f"{column} is missing")
    return [meanings.get(key(cell)) for cell in cells]


def _bounds(table: Table, kinds: list[type[Rule] | None]) -> tuple[Floats, Floats]:
    """The types that have bounds need them. Order, which counts nothing, may hold anything there."""
    bounded = np.array([kind is not None and issubclass(kind, Bounded) for kind in kinds], dtype=bool)
    # A dash or a word in the bounds of another type says nothing, but a number does.
    filled = [np.array([bool(re.search(r"\d", cell)) for cell in table.text(name)]) for name in ("LB", "UB")]
    counts = np.array([kind not in (None, Order) for kind in kinds], dtype=bool)
    slots = np.array([kind is FieldTest for kind in kinds], dtype=bool)
    table.faults(bounded & table.missing("LB"), "LB", "the rule needs an LB; write 0, or -Inf, for none")
    table.faults(bounded & ~slots & table.missing("UB"), "UB", "the rule needs a UB; write Inf for none")
    lb, ub = (
        table.numbers(name, where=bounded | (counts & cells))
        for name, cells in zip(("LB", "UB"), filled, strict=True)
    )
    return lb, np.where(slots & np.isnan(ub), lb, ub)


def _ids(table: Table) -> list[str]:
    column = table.find(*ID)
    given = table.text("ID" if column is None else column)
    ids = ["" if name in MISSING else name for name in given]
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        if name and first.setdefault(name, row) != row:
            table.fault(row, column, f"the ID {name} is already used in row {table.rows[first[name]]}")
    return ids
