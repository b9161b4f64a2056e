"""How far the information and characteristic curves of on-the-fly forms differ."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.log import Log
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Floats
from shadowcat.blueprint.curves import Curve

QUANTITIES = ("information", "expected_score")
POINTS = 33


def curve_points(design: Plan) -> Floats:
    """θ from -4 to 4, or further where the items reach further, and every θ of a rule."""
    low, high = np.quantile(design.pool.items.difficulty, [0.01, 0.99])
    even = np.linspace(min(np.floor(low), -4), max(np.ceil(high), 4), POINTS)
    return np.union1d(even, [rule.theta for rule in design.blueprint.of_type(Curve)])


def curve_tally(design: Plan, log: Log) -> dict[str, Any]:
    """Arrays are shaped (quantities, θ). An unanswered item is still part of its form."""
    if not design.selector.assembles_once:
        return {}
    theta, items = curve_points(design), design.pool.items
    of_items = np.stack([getattr(items, quantity)(theta) for quantity in QUANTITIES])
    of_items = np.where(design.blueprint.unscored(design.pool), 0, of_items)
    heights = np.stack([of_items[..., form[form >= 0]].sum(axis=-1) for form in log.item])
    return {
        "height": heights.sum(axis=0),
        "squared_height": (heights**2).sum(axis=0),
        "least_height": heights.min(axis=0),
        "most_height": heights.max(axis=0),
    }


def curve_tables(design: Plan, tally: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The table `form_curves`, where each examinee had a fixed form. `lb` and `ub` are the rules' band."""
    if "height" not in tally:
        return {}
    theta, forms = curve_points(design), tally["tests"].sum()
    mean = tally["height"] / forms
    lb, ub = np.full((2, *mean.shape), np.nan)
    for rule in design.blueprint.of_type(Curve):
        at = QUANTITIES.index(rule.quantity.replace(" ", "_")), np.searchsorted(theta, rule.theta)
        lb[at], ub[at] = np.fmax(lb[at], rule.lb), np.fmin(ub[at], rule.ub)
    figures = {
        "min": tally["least_height"],
        "mean": mean,
        "max": tally["most_height"],
        "sd": np.sqrt((tally["squared_height"] / forms - mean**2).clip(min=0)),
        "lb": lb,
        "ub": ub,
    }
    head = {"quantity": np.repeat(QUANTITIES, len(theta)), "theta": np.tile(theta, len(QUANTITIES))}
    return {"form_curves": pd.DataFrame(head | {name: values.ravel() for name, values in figures.items()})}
