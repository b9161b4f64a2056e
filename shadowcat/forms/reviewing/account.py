"""The tables and the summary of a review: what each form meets and misses."""

from collections.abc import Mapping

import pandas as pd

from shadowcat.forms.attainment import score_warnings, target_findings
from shadowcat.forms.result import changes_table, targets_table
from shadowcat.forms.reviewing.culprits import culprits
from shadowcat.forms.reviewing.specification import Specification
from shadowcat.forms.tables import Forms, curves_table, forms_table, overlap_table
from shadowcat.result import Result

LOCKED, REJECTED = "locked", "rejected"
Decisions = Mapping[tuple[str, str], str]  # by form and item


def account(
    spec: Specification, forms: Forms, original: Mapping[str, list[str]], decided: Decisions
) -> Result:
    pool, items = spec.pool, forms_table(spec.pool, spec.rules, forms)
    decisions = pd.DataFrame(
        [(*pair, word) for pair, word in decided.items()], columns=["form", "item_id", "decision"]
    )
    rules, targets = spec.sharing.audit(spec.rules, forms), targets_table(spec.layout, forms)
    if len(rejections := _rejections(items, decisions)):
        rules = pd.concat([rules, rejections], ignore_index=True)
    max_scores = {label: int(spec.points[form].sum()) for label, form in forms.items()}
    verdicts = rule_verdicts(rules)
    verdicts.insert(1, "items", [len(form) for form in forms.values()])
    verdicts.insert(2, "max_score", list(max_scores.values()))
    missed = targets.loc[~targets["met"].fillna(True), "form"].value_counts()
    tables = {
        "verdicts": verdicts.assign(targets_missed=[int(missed.get(label, 0)) for label in forms]),
        "forms": items,
        "rules": rules.assign(at_fault=culprits(spec, forms, rules)),
        "curves": curves_table(pool, spec.rules, forms, targets["theta"].dropna()),
        "targets": targets,
        "overlap": overlap_table(forms),
        "decisions": decisions,
        "changes": changes_table(original, items),
        **spec.converter.tables(pool, spec.rules.unscored(pool), forms),
    }
    found = target_findings(targets, {}, "form")
    statistics = {
        "forms": len(forms),
        "items_used": int(items["item_id"].nunique()),
        "largest_overlap": int(max(tables["overlap"]["shared_items"], default=0)),
        "broken_rules": int(rules.loc[~rules["met"] & ~rules["soft"], "rule"].nunique()),
        "soft_misses": int((~rules["met"] & rules["soft"]).sum()),
        "targets_missed": sum(not target["met"] for target in found),
    }
    sense = "minimise" if spec.layout.minimises else "maximise"
    summary = {
        "command": "review",
        "settings": {"scaling": pool.scaling, "sense": sense, **spec.assemble_arguments()}
        | spec.converter.settings(),
        "seed": None,
        "statistics": statistics,
        "max_scores": max_scores,
        "targets": found,
        "warnings": [t["text"] for t in found if not t["met"]] + score_warnings(max_scores, {}, "form"),
    }
    return Result(tables, summary)


def _rejections(items: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Rows of the audit for the rejected items that are still in their forms."""
    held = items.merge(decisions[decisions["decision"] == REJECTED], on=["form", "item_id"])
    audit = pd.DataFrame({"form": held["form"], "rule": REJECTED, "quantity": "item " + held["item_id"]})
    return audit.assign(value=1.0, lb=0.0, ub=0.0, soft=False, met=False, miss=1.0)


def rule_verdicts(audit: pd.DataFrame) -> pd.DataFrame:
    """form, the number of `rules_met`, and the IDs of the rules that are `broken` and `soft_missed`."""
    rows = []
    for form, own in audit.groupby("form", sort=False):
        missed = own[~own["met"]]
        hard, soft = (
            ", ".join(missed.loc[missed["soft"] == flag, "rule"].unique()) for flag in (False, True)
        )
        rows.append((form, own["rule"].nunique() - missed["rule"].nunique(), hard, soft))
    return pd.DataFrame(rows, columns=["form", "rules_met", "broken", "soft_missed"])
