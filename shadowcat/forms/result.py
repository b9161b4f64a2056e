"""Assembled forms with their audit, and how far from the best possible they can be."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import presentation_order
from shadowcat.errors import ShadowcatError
from shadowcat.forms.attainment import is_met, score_warnings, target_findings
from shadowcat.forms.layout import Layout
from shadowcat.forms.sharing import Sharing
from shadowcat.forms.tables import curves_table, findings_table, forms_table, overlap_table, padded
from shadowcat.result import Result

TABLES = (
    "forms",
    "rules",
    "curves",
    "targets",
    "overlap",
    "changes",
    "conversion",
    "raw_cuts",
    "test_map",
    "qti",
)


@dataclass(frozen=True, eq=False)
class Assembly(Result):
    """The result of `assemble`.

    `objective` is the value reached, `bound` a value that no forms can beat, and `gap` their relative
    distance. `status` is "optimal" only where that is proved. Otherwise it says why the search ended: "within
    tolerance", "within gap", "stalled", "time limit" or "interrupted". The best forms there are can still
    miss a target: `targets_met` says whether they did, and `warnings` how.

    The tables are the items of the `forms`, the audit of the `rules`, the forms' `curves`, their `targets`,
    their `overlap`, and a repair's `changes`. `max_scores` holds each form's highest raw score, `blueprint`
    and `settings` what was asked for, and `notes` any remarks on reuse. `conversion` takes raw scores to θ,
    and `raw_cuts` has the raw score that each cut needs. A study adds its `test_map` and `qti`.

    Example: `result = sc.assemble(pool, blueprint); result.status, result.forms`.
    """

    status: str
    objective: float
    bound: float
    gap: float
    forms: pd.DataFrame = field(repr=False)
    rules: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    targets: pd.DataFrame = field(repr=False)
    overlap: pd.DataFrame = field(repr=False)
    changes: pd.DataFrame | None = field(default=None, repr=False)
    blueprint: Blueprint | None = field(default=None, repr=False)  # of each form; None for panels and parts
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    max_scores: dict[Any, int] = field(default_factory=dict, repr=False)  # of each form's scored items
    conversion: pd.DataFrame | None = field(default=None, repr=False)
    raw_cuts: pd.DataFrame | None = field(default=None, repr=False)
    test_map: pd.DataFrame | None = field(default=None, repr=False)
    qti: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def items(self) -> dict[Any, list[str]]:
        """The item IDs of each form, in order."""
        return {label: list(ids) for label, ids in self.forms.groupby("form", sort=False)["item_id"]}

    @property
    def misses(self) -> pd.DataFrame:
        """The soft rules that some form misses."""
        return self.rules[~self.rules["met"]]

    @property
    def targets_met(self) -> bool:
        """Whether every form is within the tolerance of each of its targets. True where there are none."""
        return bool(self.targets["met"].all())

    @property
    def warnings(self) -> list[str]:
        """The targets that were missed, and unequal maximum scores."""
        missed = [target["text"] for target in self._target_findings() if not target["met"]]
        return missed + score_warnings(self.max_scores, self._module_of(), self.settings["kind"])

    def _module_of(self) -> dict[Any, str]:
        """The forms of one module are meant to be alike."""
        if self.settings.get("differing"):
            return {label: f"form {label}" for label in self.max_scores}
        """A route stands for itself, as "route A+B"."""
        modules = dict(zip(self.forms["form"], self.forms.get("module", ()), strict=False))
        return {label: label.partition("-")[2] for label in self.targets["form"] if modules} | modules

    def _target_findings(self) -> list[dict[str, Any]]:
        return target_findings(self.targets, self._module_of(), self.settings["kind"])

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: getattr(self, name) for name in TABLES if getattr(self, name) is not None}
        return {name: table for name, table in tables.items() if name != "overlap" or len(table)}

    def summary(self) -> dict[str, Any]:
        figures = {"objective": self.objective, "bound": self.bound, "gap": self.gap}
        deviations = (self.targets["value"] - self.targets["target"]).abs().dropna()
        figures |= {"largest_deviation": float(deviations.max())} if len(deviations) else {}
        targets = self._target_findings()
        statistics: dict[str, Any] = {"status": self.status}
        statistics |= {name: value if np.isfinite(value) else None for name, value in figures.items()}
        statistics |= {
            "forms": int(self.forms["form"].nunique()),
            "items_used": int(self.forms["item_id"].nunique()),
            "largest_overlap": int(max(self.overlap["shared_items"], default=0)),
            "soft_misses": len(self.misses),
            "targets_missed": sum(not target["met"] for target in targets),
        }
        if self.changes is not None:
            counts = self.changes["change"].value_counts()
            statistics |= {f"items_{change}": int(counts.get(change, 0)) for change in ("removed", "added")}
        head = {"command": "assemble", "settings": self.settings, "seed": None}
        scores = {"max_scores": {str(label): top for label, top in self.max_scores.items()}}
        remarks = {"targets": targets, "warnings": self.warnings, "notes": list(self.notes)}
        return head | {"statistics": statistics} | scores | remarks


def audited_tables(
    layout: Layout, x: Floats, forms: Mapping[Any, Ints], sharing: Sharing
) -> dict[str, pd.DataFrame]:
    """The tables of these forms. Raises unless the checker passes every one, and every route."""
    system, pool, copies = layout.system, layout.system.pool, range(len(layout.labels))
    audits, of_each = [], sharing.of_each(forms)
    for n, scope in enumerate(system.scopes):
        if shown := set(scope.blocks) <= set(layout.delivered):
            tests = [
                np.concatenate([forms[layout.label(k, block)] for block in scope.blocks]) for k in copies
            ]
        else:
            tests = [presentation_order(pool, scope.blueprint, system.items(row, *scope.blocks)) for row in x]
        own = {layout.label(k, n): tests[k] for k in copies}
        others = {k: np.concatenate([[-1], *(forms[layout.label(k, b)] for b in scope.less)]) for k in copies}
        rows = [row for row, label in enumerate(forms) if label in own]
        between = [replace(finding, value=finding.value[rows]) for finding in of_each if rows]
        audit = findings_table(own, [*scope.findings(pool, padded(own), padded(others)), *between])
        if len(broken := audit[~audit["met"] & ~audit["soft"]]):
            form, rule = broken.iloc[0][["form", "rule"]]
            raise ShadowcatError(
                f"the solver's form {form} fails the checker on rule {rule}, so none is given"
            )
        if shown:
            audits.append(audit)

    blueprint = system.scopes[0].blueprint
    table = forms_table(pool, blueprint, forms)
    held = {
        label: np.concatenate([forms[layout.label(k, b)] for b in layout.delivered])
        for k, label in enumerate(layout.labels)
    }
    if layout.noun == "panel":
        places = {
            layout.label(k, b): (layout.labels[k], system.blocks[b]) for k in copies for b in layout.delivered
        }
        table["panel"], table["module"] = zip(*map(places.get, table["form"]), strict=True)
    targets = targets_table(layout, forms)
    return {
        "forms": table,
        "rules": pd.concat(audits, ignore_index=True),
        "curves": curves_table(pool, blueprint, layout.with_routes(forms), targets["theta"].dropna()),
        "targets": targets,
        "overlap": overlap_table(forms if layout.noun == "form" else held),
    }


def whole_tests(layout: Layout, forms: Mapping[Any, Ints]) -> Mapping[Any, Ints]:
    """What an examinee takes from start to end: a form, or a route through a panel."""
    routes = {
        layout.label(k, n): np.concatenate([forms[layout.label(k, block)] for block in scope.blocks])
        for k in range(len(layout.labels))
        for n, scope in enumerate(layout.system.scopes)
        if layout.noun == "panel" and n not in layout.delivered
    }
    return routes or forms


def targets_table(layout: Layout, forms: Mapping[Any, Ints]) -> pd.DataFrame:
    """form, quantity, theta, value, target, tolerance, met: what the objectives look at in each form."""
    forms = layout.with_routes(forms)
    targets = pd.DataFrame(
        [
            (label, m.quantity, m.theta, m.values[forms[label]].sum(), m.target, m.tolerance)
            for k in range(len(layout.labels))
            for block, _, measures in layout.measures
            for label in [layout.label(k, block)]
            for m in measures
        ],
        columns=["form", "quantity", "theta", "value", "target", "tolerance"],
    ).drop_duplicates(ignore_index=True)
    met = is_met(*(targets[name].to_numpy(dtype=float) for name in ("value", "target", "tolerance")))
    return targets.assign(met=pd.arrays.BooleanArray(met, targets["target"].isna().to_numpy()))


def changes_table(old: Mapping[Any, list[str]], new: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for label, ids in new.groupby("form", sort=False)["item_id"]:
        before, after = dict.fromkeys(old[label]), dict.fromkeys(ids)
        rows += [(label, item, "removed") for item in before if item not in after]
        rows += [(label, item, "added") for item in after if item not in before]
    return pd.DataFrame(rows, columns=["form", "item_id", "change"])
