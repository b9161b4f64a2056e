"""Reviews given forms, after any swaps and a rebuild."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from shadowcat.errors import InputError
from shadowcat.forms import conversion
from shadowcat.forms.reviewing.account import LOCKED
from shadowcat.forms.reviewing.review import Review, review
from shadowcat.forms.tables import form_name
from shadowcat.io.forms import read_decisions, read_forms, write_companions
from shadowcat.result import Result
from shadowcat.studies.kind import Block, Context, Kind, Product, SummaryTable, no_rule_broken
from shadowcat.studies.kinds.assemble import ROWS_SHOWN, by_form, change_lines, cut_lines, target_lines
from shadowcat.studies.kinds.check import audit_lines
from shadowcat.studies.settings.export import EXPORTS
from shadowcat.studies.settings.reader import read_study
from shadowcat.studies.settings.review import ReviewStudy

TABLES = (
    "verdicts",
    "forms",
    "rules",
    "curves",
    "targets",
    "overlap",
    "decisions",
    "changes",
    "replacements",
    *conversion.TABLES,
    *EXPORTS,
)
REPLACEMENTS_SHOWN = 5  # of each form


def open_review(path: str | Path | None, **overrides: Any) -> Review:
    """The `Review` of the study file at `path`, with its decisions and swaps. Nothing is rebuilt or written.

    `overrides` are keys of `review`, which replace the file's. `out` is not needed.

    Example: `open_review("study.toml", forms_file="forms/forms.csv").replacements("I001")`.
    """
    return _opened(read_study("review", path, **{"out": Path()} | overrides))


def _opened(study: ReviewStudy) -> Review:
    pool = study.read_pool()
    settings: dict[str, Any] = study.limits() | study.listed(pool) | {"objective": study.objectives()}
    settings |= study.conversion_arguments() | {"sequence": study.sequence()}
    settings |= study.given("balance", "balance_within")
    study.check_exports(pool)
    forms = read_forms(study.forms_file, pool)
    opened = review(pool, study.read_constraints_for(pool), forms, length=study.length, **settings)
    if study.original_forms is not None:
        opened = _since(opened, study.original_forms)
    if study.decisions is not None:
        decisions = read_decisions(study.decisions, pool, opened.items)
        for (form, decision), ids in decisions.groupby(["form", "decision"], sort=False)["item_id"]:
            opened = (opened.lock if decision == LOCKED else opened.reject)(list(ids), form or None)
    for items in study.reject:
        opened = opened.reject(items, study.form)
    for pair in study.swap:
        old, equals, new = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"write a swap as OLD=NEW, not {pair!r}")
        opened = opened.swap(old, new, study.form)
    for items in study.lock:
        opened = opened.lock(items, study.form)
    return opened


def _since(opened: Review, path: Path) -> Review:
    """The earlier forms may hold items that have since left the pool."""
    original = {str(form): list(ids) for form, ids in read_forms(path).groupby("form", sort=False)["item_id"]}
    if original.keys() != opened.items.keys():
        raise InputError(
            f"{path} has the forms {', '.join(original)}, and the review has {', '.join(opened.items)}"
        )
    return replace(opened, original=original)


def run(study: ReviewStudy, context: Context) -> Product:
    if study.form is not None and not (study.replace or study.swap or study.lock or study.reject):
        raise InputError("--form only narrows --replace, --swap, --lock and --reject; give one of them")
    opened, monitor = _opened(study), context.monitor
    monitor.running()
    if study.rebuild is not None:
        try:
            opened = opened.rebuild(study.rebuild, time_limit=study.time_limit, cancelled=monitor.cancelled)
        finally:
            monitor.stop_if_cancelled()
    tables = {**opened.tables(), **study.exports(opened.spec.pool, opened.forms)}
    if study.replace is not None:
        tables["replacements"] = opened.replacements(study.replace, study.form)
    return Product(Result(tables, opened.summary()))


def summarize(study: ReviewStudy, result: Result) -> list[Block]:
    tables, summary = result.tables(), result.summary()
    header, rows = by_form(tables["forms"], tables["targets"], summary["max_scores"])
    blocks: list[Block] = [SummaryTable(header, rows[:ROWS_SHOWN]), "", *audit_lines(tables["rules"])]
    if len(tables["changes"]) or study.rebuild:
        blocks += change_lines(tables["changes"])
    blocks += cut_lines(tables) + target_lines(summary)
    return blocks if study.replace is None else [*blocks, *_replacement_lines(study, result)]


def _replacement_lines(study: ReviewStudy, result: Result) -> list[Block]:
    if study.replace in result.summary()["settings"]["anchors"]:
        return [
            f"\n{study.replace} must be in every form, so nothing can replace it. "
            "First take it out of the study's anchors and positions."
        ]
    holders = result.forms.loc[result.forms["item_id"] == study.replace, "form"].unique()
    locked = result.decisions[
        (result.decisions["item_id"] == study.replace) & (result.decisions["decision"] == LOCKED)
    ]
    found, blocks = result.replacements, list[Block]()
    for form in holders if study.form is None else [study.form]:
        own, where = found[found["form"] == form], form_name(form, "form")
        if form in set(locked["form"]):
            blocks.append(f"\n{study.replace} is locked in {where}.")
        elif own.empty:
            blocks.append(
                f"\nNo single item can replace {study.replace} in {where} and keep the rules. "
                "To let several items change, use --reject with --rebuild needed."
            )
        else:
            blocks.append(f"\nReplacements for {study.replace} in {where}, the best of {len(own)}:")
            best = own.drop(columns=["form", "replaces"]).head(REPLACEMENTS_SHOWN)
            shown = [name for name in best if best[name].fillna(0).astype(bool).any()][:9]
            header = [name.replace("_", " ") for name in map(str, shown)]
            blocks.append(SummaryTable(header, best[shown].to_numpy().tolist()))
    return blocks


KIND = Kind(run, summarize, no_rule_broken, TABLES, companion=write_companions)
