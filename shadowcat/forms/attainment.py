"""Whether forms reached their targets, in the words that the console, the summary and the report share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats

ROUNDING = 1e-6  # of the solvers, relative to the target


def is_met(value: Floats, target: Floats, tolerance: Floats | float) -> Any:
    return np.abs(value - target) <= tolerance + ROUNDING * np.abs(target).clip(min=1e-3)


def against(values: Any, target: float, tolerance: float) -> str:
    """As "0.30 against 0.60 ± 0.02", with enough decimals to show a miss."""
    finest = tolerance or np.abs(np.asarray(values) - target).max().clip(min=1e-6)
    decimals = max(2, int(np.ceil(-np.log10(finest) - 1e-9)) + int(finest < 0.01))
    ends = dict.fromkeys(f"{end:.{decimals}f}" for end in (np.min(values), np.max(values)))
    return f"{' to '.join(ends)} against {target:.{decimals}f} ± {tolerance:.3g}"


def target_findings(targets: pd.DataFrame, module_of: Mapping[Any, str], noun: str) -> list[dict[str, Any]]:
    """One record a target, over all the forms that have it. Missed ones come first."""
    aimed = targets.dropna(subset="target")
    aimed = aimed.assign(module=[module_of.get(form, "") for form in aimed["form"]])
    keys, found = ["module", "quantity", "theta", "target", "tolerance"], []
    for (module, quantity, theta, target, tolerance), rows in aimed.groupby(keys, sort=False, dropna=False):
        name = quantity if pd.isna(theta) else f"{quantity.replace('_', ' ')} at θ = {theta:g}"
        name += (
            f" on {module}"
            if module.startswith(("route ", "form "))
            else f" in module {module}"
            if module
            else ""
        )
        missed = int((~rows["met"].astype(bool)).sum())
        verdict = "missed" if missed else "met"
        verdict += f" by {missed or len(rows)} of {len(rows)} {noun}s" if len(rows) > 1 else ""
        found.append(_finding(name, not missed, verdict, rows["value"], target, tolerance))
    return sorted(found, key=lambda finding: finding["met"])


def curve_finding(curve: pd.DataFrame) -> dict[str, Any]:
    """A short form's target curve, judged at the θ where the form is furthest from it."""
    worst = curve.loc[(curve["short_form"] - curve["target"]).abs().idxmax()]
    missed = int((~curve["met"]).sum())
    verdict = f"missed at {missed} of {len(curve)} points" if missed else "met at every point"
    verdict += f", and furthest at θ = {worst['theta']:.2f}"
    reached = [worst["short_form"]], worst["target"], worst["tolerance"]
    return _finding("mean item information", not missed, verdict, *reached)


def _finding(
    name: str, met: bool, verdict: str, values: Any, target: float, tolerance: float
) -> dict[str, Any]:
    figures = {"least": np.min(values), "most": np.max(values), "target": target, "tolerance": tolerance}
    text = f"target for {name} {verdict}: {against(values, target, tolerance)}"
    return {"name": name, "met": met, **{key: float(x) for key, x in figures.items()}, "text": text}


def score_warnings(max_scores: Mapping[Any, int], module_of: Mapping[Any, str], noun: str) -> list[str]:
    """Forms, or one module's copies, whose raw scores do not run to the same maximum."""
    warnings = []
    for module in dict.fromkeys(module_of.get(form, "") for form in max_scores):
        scores = sorted({top for form, top in max_scores.items() if module_of.get(form, "") == module})
        if len(scores) > 1:
            whose = f"module {module} has" if module else f"the {noun}s have"
            warnings.append(
                f"{whose} unequal maximum scores, {scores[0]} to {scores[-1]}, so raw scores do not compare"
            )
    return warnings
