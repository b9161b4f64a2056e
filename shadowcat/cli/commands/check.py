"""shadowcat check"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from shadowcat.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from shadowcat.forms.checking import Verdict


def command(
    pool: options.Pool = None,
    attributes: options.Attributes = None,
    passages: options.Passages = None,
    constraints: options.Constraints = None,
    length: options.Length = None,
    forms_file: Annotated[
        Path | None, Option("--forms-file", help="Audit these forms, rule by rule.")
    ] = None,
    max_overlap: Annotated[
        int | None, Option("--max-overlap", help="In the audit, the most items that two forms may share.")
    ] = None,
    max_uses: Annotated[
        int | None, Option("--max-uses", help="In the audit, the most forms that an item may be in.")
    ] = None,
    max_passage_uses: options.MaxPassageUses = None,
    anchors: options.Anchors = None,
    withdrawn: options.Withdrawn = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
) -> None:
    """Say whether a design is feasible and, if not, which rules conflict. Or audit given forms."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.studies import read_study
    from shadowcat.cli.terminal import say
    from shadowcat.errors import InputError
    from shadowcat.forms.checking import audit_forms, check
    from shadowcat.io.forms import read_forms
    from shadowcat.studies.settings.check import CheckStudy

    study = read_study(CheckStudy, config, **given)
    items = study.read_pool()
    limits = [name for name, cap in study.limits().items() if cap is not None]
    if study.forms_file is not None:
        forms, rules = read_forms(study.forms_file, items), study.read_constraints_for(items)
        settings: dict[str, Any] = study.limits() | study.listed(items)
        passed = _show_audit(audit_forms(items, rules, forms, length=study.length, **settings))
    elif typed := [f"--{name.replace('_', '-')}" for name in limits if given[name] is not None]:
        raise InputError(f"{', '.join(typed)} would need --forms-file; to build such forms, use assemble")
    else:
        passed = _show_verdict(check(items, study.read_blueprint(items), length=study.length), len(items))
        if limits:
            say(f"This is about one test. Not checked: {', '.join(limits)}; assemble checks several forms.")
    if not passed:
        raise Exit(1)


def _show_verdict(verdict: "Verdict", size: int) -> bool:
    from shadowcat.cli.terminal import say

    if verdict.conflict is not None:
        say(f"Infeasible: {verdict.conflict}")
        return False
    say("Feasible: a test from this pool can meet every hard rule.")
    if not len(verdict.unusable):
        say(f"Each of the {size} items can be chosen.")
        return True
    say(f"{len(verdict.unusable)} of the {size} items can never be chosen:")
    for rules, ids in verdict.unusable.groupby("rules", sort=False)["item_id"]:
        say(f"  because of {rules}: {', '.join(ids)}")
    return True


def _show_audit(audit: "pd.DataFrame") -> bool:
    from shadowcat.cli.assembling import show_audit
    from shadowcat.cli.terminal import say

    show_audit(audit)
    say("")
    for soft, verb in ((True, "misses soft rule"), (False, "breaks")):
        for form, rules in audit[~audit["met"] & (audit["soft"] == soft)].groupby("form", sort=False)["rule"]:
            say(f"Form {form} {verb} {', '.join(rules.unique())}.")
    if passed := bool((audit["met"] | audit["soft"]).all()):
        say("Every form meets every hard rule.")
    return passed
