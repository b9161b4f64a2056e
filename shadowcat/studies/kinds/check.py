"""Says whether a design is feasible, or audits given forms."""

from typing import Any

import pandas as pd

from shadowcat.errors import InputError, first_few
from shadowcat.forms.checking import Verdict, audit_forms, check
from shadowcat.forms.tables import form_name
from shadowcat.io.forms import read_forms
from shadowcat.studies.kind import Block, Context, Kind, Product
from shadowcat.studies.kinds.assemble import ROWS_SHOWN, audit_table
from shadowcat.studies.settings.assemble import SequenceSettings, SharingSettings
from shadowcat.studies.settings.check import CheckStudy

FORM_KEYS = (*SharingSettings.model_fields, *SequenceSettings.model_fields)  # they need given forms


def run(study: CheckStudy, context: Context) -> Product:
    """The result is the audit table if forms are given, and otherwise the verdict on the design."""
    pool = study.read_pool()
    context.monitor.running()
    if study.forms_file is not None:
        forms, rules = read_forms(study.forms_file, pool), study.read_constraints_for(pool)
        settings: dict[str, Any] = study.limits() | study.listed(pool)
        return Product(
            audit_forms(pool, rules, forms, length=study.length, sequence=study.sequence(), **settings)
        )
    typed = [f"--{name.replace('_', '-')}" for name in FORM_KEYS if context.overrides.get(name) is not None]
    if typed:
        raise InputError(f"{', '.join(typed)} would need --forms-file; to build such forms, use assemble")
    verdict = check(pool, study.read_blueprint(pool), length=study.length)
    return Product(verdict, remarks=_verdict_lines(verdict, len(pool)))


def _verdict_lines(verdict: Verdict, size: int) -> list[str]:
    if verdict.conflict is not None:
        return [f"Infeasible: {verdict.conflict}"]
    lines = ["Feasible: a test from this pool can meet every hard rule."]
    if not len(verdict.unusable):
        return [
            *lines,
            f"Each of the {size} items can be chosen." if size > 1 else "Its one item can be chosen.",
        ]
    lines.append(f"{len(verdict.unusable)} of the {size} items can never be chosen:")
    by_cause = verdict.unusable.groupby("rules", sort=False)["item_id"]
    return lines + [f"  because of {rules}: {', '.join(ids)}" for rules, ids in by_cause]


def summarize(study: CheckStudy, result: Any) -> list[Block]:
    if study.forms_file is None:
        limits = ", ".join(name for name in FORM_KEYS if name in study.model_fields_set)
        return (
            [f"This is about one test. Not checked: {limits}; assemble checks several forms."]
            if limits
            else []
        )
    return audit_lines(result)


def audit_lines(audit: pd.DataFrame) -> list[Block]:
    """Only the misses are listed, and then each form that has any."""
    missed, blocks = audit[~audit["met"]], list[Block]()
    if len(missed):
        blocks.append(audit_table(missed.sort_values("soft", kind="stable").head(ROWS_SHOWN)))
        blocks.append(f"... and {len(missed) - ROWS_SHOWN} more\n" if len(missed) > ROWS_SHOWN else "")
    for soft, verb in ((True, "misses soft rule"), (False, "breaks")):
        by_form = missed[missed["soft"] == soft].groupby("form", sort=False)["rule"]
        blocks += [f"{form_name(form)} {verb} {first_few(list(ids.unique()), 20)}." for form, ids in by_form]
    if passed(audit):
        return [*blocks, "Every form meets every hard rule."]
    sound = audit.loc[~audit["form"].isin(missed.loc[~missed["soft"], "form"]), "form"].unique()
    return [*blocks, *(f"{form_name(form)} meets every hard rule." for form in sound)]


def passed(result: Any) -> bool:
    return bool(
        (result["met"] | result["soft"]).all() if isinstance(result, pd.DataFrame) else result.feasible
    )


KIND = Kind(run, summarize, passed)
