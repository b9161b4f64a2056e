"""Blueprints from constraint tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.curves import Curve
from shadowcat.blueprint.rule_base import Bounds, RuleSource
from shadowcat.blueprint.rules import PASSAGE_WORDS, Average, Bounded, Number, Rule, rule_types
from shadowcat.blueprint.shares import Share
from shadowcat.errors import InputError, refuse, unknown
from shadowcat.io.limits import MAX_RULES, within
from shadowcat.io.tables.numerals import MISSING
from shadowcat.io.tables.table import Source, Table, key, read_table

REQUIRED = ("TYPE", "WHAT", "CONDITION")
# Each column, with its other headers.
HEADERS = {
    "CONSTRAINT_ID": ("CONSTRAINT", "RULE_ID", "RULE", "ID"),
    **dict.fromkeys([*REQUIRED, "ONOFF", "WEIGHT"], ()),
    "LB": ("MIN", "MINIMUM"),
    "UB": ("MAX", "MAXIMUM"),
}
KNOWN = [header for name, others in HEADERS.items() for header in (name, *others)]
WHAT = {"item": "item"} | dict.fromkeys(PASSAGE_WORDS, "passage")


def read_blueprint(constraints: Source | Sequence[Source]) -> Blueprint:
    """The rules of the table `constraints`, in TestDesign's format with an optional WEIGHT column.

    A list of tables is joined. An ID that an earlier table has gains its file's name: `C1 (enemies.csv)`.

    Example: `read_blueprint(["content.csv", "enemies.csv"])`.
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
    table = read_table(constraints, "constraints", KNOWN, max_rows=2 * MAX_RULES)
    within(MAX_RULES, len(table), "rules", table.name)
    table.expect(REQUIRED, KNOWN)
    table.expect_rows("rules")
    headers = {name: _header(table, name) for name in HEADERS}
    types = {key(name): kind for name, kind in rule_types().items()}
    kinds = _choices(table, "TYPE", types, [kind.__name__ for kind in types.values()])
    whats = _choices(table, "WHAT", WHAT, map(str.title, WHAT))
    switches = _choices(table, "ONOFF", {"": True, "na": True, "on": True, "off": False}, ["ON", "OFF"])
    lb, ub = _bounds(table, kinds, headers["LB"], headers["UB"])
    weights = table.numbers("WEIGHT", percent=True)
    in_percent = _percentages(table, kinds, headers["LB"], headers["UB"])
    conditions = np.where(table.missing("CONDITION"), "", table.text("CONDITION"))
    at_theta = np.array([kind is not None and issubclass(kind, Curve) for kind in kinds])
    thetas = table.numbers("CONDITION", required=True, where=at_theta)
    conditions = np.where(at_theta, thetas.astype(object), conditions)
    rules, id_of = [], dict[int | None, str]()
    for row, given in enumerate(_ids(table, headers["CONSTRAINT_ID"])):
        source = RuleSource(table.name, int(table.rows[row]), headers)
        id_of[source.row] = name = given or f"C{row + 1}"
        if table.has_fault(row):
            continue
        settings = {"what": whats[row], "id": name, "numbered": not given, "enabled": switches[row]}
        bounds = Bounds(float(lb[row]), float(ub[row]))
        if issubclass(kinds[row], Bounded):
            settings |= bounds._asdict()
        elif bounds.lb > 0 or bounds.ub > 0:  # zeros only fill the cells
            settings["stated"] = bounds
        weight = None if np.isnan(weights[row]) else float(weights[row])
        try:
            for kind, own in _parts(kinds[row], settings, in_percent[row]):
                rules.append(kind(conditions[row], weight=weight, source=source, **own))
        except InputError as error:
            for fault in error.faults:
                table.fault(row, fault.column or headers["LB"], fault.cause)
    refuse(replace(fault, rule=id_of.get(fault.row, "")) for fault in table.sorted_faults())
    return rules


def _header(table: Table, column: str) -> str:
    """The column's header as written, or its usual one if the table lacks it."""
    places = [place for name in (column, *HEADERS[column]) if (place := table.find(name)) is not None]
    if len(places) > 1 and column != "CONSTRAINT_ID":
        raise table.error(f"the column appears {len(places)} times", column=max(places))
    return table.written(places[0]) if places else column


def _choices(table: Table, column: str, meanings: dict[str, Any], names: Any) -> list[Any]:
    cells, names = table.text(column), list(names)
    for row, cell in enumerate(cells):
        if key(cell) not in meanings or (cell and not key(cell)):
            table.fault(row, column, unknown(column, cell, names) if cell else f"{column} is missing")
    return [meanings.get(key(cell)) for cell in cells]


def _bounds(table: Table, kinds: list[Any], lower: str, upper: str) -> tuple[Floats, Floats]:
    """The numbers under the headers `lower` and `upper`. The types that have bounds need them."""
    bounded = np.array([kind is not None and issubclass(kind, Bounded) for kind in kinds])
    needs_ub = bounded & np.array([getattr(kind, "needs_ub", False) for kind in kinds])
    checked = np.array([kind is not None and not kind.ignores_bounds for kind in kinds])
    table.faults(bounded & table.missing(lower), lower, "the rule needs an LB; write 0, or -Inf, for none")
    table.faults(needs_ub & table.missing(upper), upper, "the rule needs a UB; write Inf for none")

    def read(header: str) -> Floats:
        # A dash or a word in the bounds of another type says nothing, but a number does.
        has_digit = np.array([bool(re.search(r"\d", cell)) for cell in table.text(header)])
        return table.numbers(header, where=bounded | (checked & has_digit), percent=True)

    lb, ub = read(lower), read(upper)
    return lb, np.where(bounded & ~needs_ub & np.isnan(ub), lb, ub)


def _percentages(table: Table, kinds: list[Any], *headers: str) -> Bools:
    """(rows, 2): whether the LB and the UB are written as percentages."""
    found = np.array([[cell.endswith("%") for cell in table.text(header)] for header in headers]).T
    allowed = np.array([kind in (None, Number, Share, Average) or kind.ignores_bounds for kind in kinds])
    for header, column in zip(headers, found.T, strict=True):
        table.faults(column & ~allowed, header, "only Number and Average rules take a percentage")
    return found


def _parts(
    kind: type[Rule], settings: dict[str, Any], in_percent: Bools
) -> list[tuple[type[Rule], dict[str, Any]]]:
    """A Number rule in percentages is a Share. With a percentage and a count, it is one of each."""
    if kind is not Number or not in_percent.any():
        return [(kind, settings)]
    if in_percent.all():
        return [(Share, settings)]
    lower, upper = settings | {"ub": np.inf}, settings | {"lb": 0.0}
    share, count = (lower, upper) if in_percent[0] else (upper, lower)
    if count["lb"] == 0 and count["ub"] == np.inf:
        return [(Share, share)]
    if 0 < count["lb"] < 1 or 0 < count["ub"] < 1:
        raise InputError("one bound is a percentage and the other a fraction: write both with %")
    return [(Share, share), (Number, count | {"id": f"{settings['id']} (count)"})]


def _ids(table: Table, column: str) -> list[str]:
    ids = ["" if name in MISSING else name for name in table.text(column)]
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        if name and first.setdefault(name, row) != row:
            table.fault(row, column, f"the ID {name} is already used in row {table.rows[first[name]]}")
    return ids
