"""Builds fixed forms. `review`, `shorten` and `check` share parts of its summary."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from typing import Any

import pandas as pd

from shadowcat import forms
from shadowcat.forms.assemble import assemble
from shadowcat.forms.conversion import cut_ranges
from shadowcat.forms.result import TABLES
from shadowcat.forms.tables import form_name
from shadowcat.io.forms import claim_file, write_companions
from shadowcat.result import Result
from shadowcat.studies.kind import Block, Context, Kind, Product, SummaryTable, facts, figure, warning_lines
from shadowcat.studies.monitor import Progress
from shadowcat.studies.settings.assemble import AssembleStudy

ROWS_SHOWN = 40
MEASURES_SHOWN = 7


def run(study: AssembleStudy, context: Context) -> Product:
    if study.export is not None:
        claim_file(study.export, context.overwrite, study)
    pool, monitor = study.read_pool(), context.monitor
    study.check_exports(pool)
    blueprint, arguments = study.read_blueprint(pool), study.assemble_arguments(pool)

    def searching(best: float, bound: float) -> None:
        monitor.report(Progress("running", best=best, bound=bound))

    monitor.running()
    try:
        result = assemble(pool, blueprint, progress=searching, cancelled=monitor.cancelled, **arguments)
    finally:
        monitor.stop_if_cancelled()  # a cancelled search fails if it has found no forms yet
    result, rules = replace(result, **study.exports(pool, result.forms)), result.blueprint
    return Product(
        result, advice=None if rules is None or pool.is_classical else lambda used: forms.advise(pool, rules)
    )


def summarize(study: AssembleStudy, result: Result) -> list[Block]:
    tables, summary = result.tables(), result.summary()
    found, settings = summary["statistics"], summary["settings"]
    lines = {
        "status": status_line(found["status"], not found["targets_missed"]),
        "D": settings["scaling"],
        "objective": f"{figure(found['objective'])} (to {settings['sense']})",
        "bound": figure(found["bound"]),
        "gap": "unknown" if found["gap"] is None else f"{100 * found['gap']:.3g}%",
        "largest overlap": found["largest_overlap"] if len(tables.get("overlap", ())) else None,
    }
    of_forms = tables["targets"]["form"].map(str).isin(summary["max_scores"])
    header, rows = by_form(tables["forms"], tables["targets"][of_forms], summary["max_scores"])
    blocks: list[Block] = [facts(lines), "", SummaryTable(header, rows[:ROWS_SHOWN])]
    if len(rows) > ROWS_SHOWN:
        blocks.append(f"... and {len(rows) - ROWS_SHOWN} more in targets.csv")
    if len(routes := tables["targets"].loc[~of_forms, ["form", "quantity", "theta", "value"]]):
        blocks += [
            "",
            SummaryTable(["route", "quantity", "θ", "value"], routes.to_numpy().tolist()[:ROWS_SHOWN]),
        ]
    if found["soft_misses"]:
        blocks += ["\nSoft rules missed:", audit_table(tables["rules"].query("~met"))]
    if (changes := tables.get("changes")) is not None:
        blocks += change_lines(changes)
    return [
        *blocks,
        *cut_lines(tables),
        *target_lines(summary),
        *(f"note: {note}" for note in summary["notes"]),
    ]


def change_lines(changes: pd.DataFrame) -> list[str]:
    groups = changes.groupby(["form", "change"], sort=False)["item_id"]
    lines = [f"  {form_name(form, 'form')}: {change} {', '.join(ids)}" for (form, change), ids in groups]
    return ["\nChanges:", *lines] if lines else ["\nNo change was needed."]


def cut_lines(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The raw scores that the scale's cuts need, where it has any."""
    return ["", *cut_ranges(tables["raw_cuts"])] if "cut" in tables.get("raw_cuts", ()) else []


def by_form(items: pd.DataFrame, targets: pd.DataFrame, max_scores: dict[str, int]) -> SummaryTable:
    names = [
        quantity if pd.isna(theta) else f"{quantity.replace('_', ' ')} at {theta:g}"
        for quantity, theta in targets[["quantity", "theta"]].to_numpy()
    ]
    values = dict(zip(zip(targets["form"].map(str), names, strict=True), targets["value"], strict=True))
    header = list(dict.fromkeys(names))[:MEASURES_SHOWN]
    if any(max_scores.values()):  # items without parameters have no scores
        header.insert(0, "max score")
        values |= {(form, "max score"): top for form, top in max_scores.items()}
    rows = [
        [form, length, *(values.get((form, name), "") for name in header)]
        for form, length in Counter(items["form"].map(str)).items()
    ]
    return SummaryTable(["form", "items", *header], rows)


def status_line(status: str, targets_met: bool) -> str:
    return status if targets_met else f"target missed (search: {status})"


def target_lines(summary: dict[str, Any]) -> list[str]:
    """The targets that were met, and then the warnings, which hold those that were missed."""
    lines = [target["text"] for target in summary["targets"] if target["met"]] + warning_lines(summary)
    return ["", *lines] if lines else []


def audit_table(audit: pd.DataFrame) -> SummaryTable:
    def bound(value: float) -> str:
        return f"{value:.10g}" if isfinite(value) else ""

    rows = [
        (r.form, r.rule, r.quantity, bound(r.value), bound(r.lb), bound(r.ub), _verdict(r.met, r.soft))
        for r in audit.itertuples()
    ]
    header = ["form", "rule", "quantity", "value", "LB", "UB", "verdict"]
    if any(named := list(audit.get("at_fault", ()))):
        return SummaryTable([*header, "at fault"], [(*r, text) for r, text in zip(rows, named, strict=True)])
    return SummaryTable(header, rows)


def _verdict(met: bool, soft: bool) -> str:
    return "met" if met else "missed (soft)" if soft else "BROKEN"


KIND = Kind(run, summarize, tables=TABLES, companion=write_companions)
