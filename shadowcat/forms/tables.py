"""The tables that describe finished forms. A form is its pool positions, in the order presented."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.arrays import Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.checker import Finding, findings
from shadowcat.forms.theta_range import curve_points
from shadowcat.pool.pool import Pool

Forms = Mapping[Any, Ints]  # by label


def form_name(label: object, word: str = "Form") -> str:
    """As "Form 1". A label that was typed as "Form A" has the word already."""
    return str(label) if re.match(r"form(?![a-z])", str(label), re.IGNORECASE) else f"{word} {label}"


def forms_table(pool: Pool, blueprint: Blueprint, forms: Forms) -> pd.DataFrame:
    """form, position, item_id; passage_id and scored where the blueprint has passages or field tests."""
    items, sizes = np.concatenate(list(forms.values())), [len(form) for form in forms.values()]
    table = pd.DataFrame(
        {
            "form": pd.Series(list(forms)).repeat(sizes).to_numpy(),
            "position": np.concatenate([np.arange(1, size + 1) for size in sizes]),
            "item_id": pool.ids[items],
        }
    )
    if blueprint.uses_passages:
        table["passage_id"] = np.append(pool.passages.ids, "")[pool.passage_of[items]]
    if blueprint.field_test_slots:
        table["scored"] = ~blueprint.unscored(pool)[items]
    return table


def padded(forms: Forms) -> Ints:
    """The forms as the checker takes them."""
    items = np.full((len(forms), max(map(len, forms.values()))), -1)
    for row, form in zip(items, forms.values(), strict=True):
        row[: len(form)] = form
    return items


def rules_table(pool: Pool, blueprint: Blueprint, forms: Forms, more: Iterable[Finding] = ()) -> pd.DataFrame:
    """The checker's audit: form, rule, quantity, value, lb, ub, soft, met, miss."""
    return findings_table(forms, [*findings(pool, blueprint, padded(forms)), *more])


def findings_table(forms: Forms, audit: Iterable[Finding]) -> pd.DataFrame:
    found = [(f, f.met) for f in audit]
    rows = [
        (label, f.rule, f.quantity, float(f.value[n]), float(f.lb), float(f.ub), f.soft, bool(met[n]))
        for n, label in enumerate(forms)
        for f, met in found
        if not np.isnan(f.value[n])
    ]
    table = pd.DataFrame(rows, columns=["form", "rule", "quantity", "value", "lb", "ub", "soft", "met"])
    miss = np.maximum(table["lb"] - table["value"], table["value"] - table["ub"])
    return table.assign(miss=np.where(table["met"], 0.0, miss))


def curves_table(pool: Pool, blueprint: Blueprint, forms: Forms, theta: ArrayLike = ()) -> pd.DataFrame:
    """form, theta, information, se, expected_score of the scored items, across the pool and at `theta`."""
    if pool.is_classical:
        return pd.DataFrame(columns=["form", "theta", "information", "se", "expected_score"])
    unscored = blueprint.unscored(pool)
    points = np.union1d(curve_points(pool.items.subset(~unscored)), np.asarray(theta, dtype=float))
    used = np.unique(np.concatenate(list(forms.values())))
    counts = np.array([np.isin(used, form) & ~unscored[used] for form in forms.values()], dtype=float)
    items = pool.items.subset(used)
    information = (counts @ items.information(points).T).ravel()
    with np.errstate(divide="ignore"):
        se = information**-0.5
    return pd.DataFrame(
        {
            "form": pd.Series(list(forms)).repeat(len(points)).to_numpy(),
            "theta": np.tile(points, len(forms)),
            "information": information,
            "se": se,
            "expected_score": (counts @ items.expected_score(points).T).ravel(),
        }
    )


def overlap_table(forms: Forms) -> pd.DataFrame:
    """form, other, shared_items: one row for each pair."""
    sets = {label: set(form.tolist()) for label, form in forms.items()}
    rows = [(one, other, len(sets[one] & sets[other])) for one, other in combinations(sets, 2)]
    return pd.DataFrame(rows, columns=["form", "other", "shared_items"])
