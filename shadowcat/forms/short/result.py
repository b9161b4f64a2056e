"""A short form, and what it loses against the full pool."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.forms.attainment import curve_finding, is_met
from shadowcat.forms.mapping import parameter_columns
from shadowcat.forms.short.aims import Choice, CurveAim
from shadowcat.forms.short.population import InformationSummary
from shadowcat.forms.theta_range import curve_points
from shadowcat.irt.items import Items
from shadowcat.pool.pool import Pool
from shadowcat.result import Result

CURVE_TOLERANCE = 0.05  # of the target curve's peak; a form this near it at every θ has met it


@dataclass(frozen=True, eq=False, repr=False)
class ShortForm(Result):
    """The result of `shorten`.

    `forms` lists the items in the order of presentation, and `picks` in the procedure's. `rules` is the
    audit, `curves` has the form's curves, and `loss` sets them against the pool's. Only isa has a `target`.
    `blueprint` and `settings` are what was asked for, and `statistics` what was reached. `conversion`,
    `raw_cuts`, `test_map` and `qti` are as in an `Assembly`.

    Example: `form = sc.shorten(pool, length=10); form.item_ids, form.statistics["reliability"]`.
    """

    forms: pd.DataFrame
    picks: pd.DataFrame
    rules: pd.DataFrame
    curves: pd.DataFrame
    loss: pd.DataFrame
    target: pd.DataFrame | None
    blueprint: Blueprint  # with the lengths that the form could have
    settings: dict[str, Any]
    statistics: dict[str, Any]
    conversion: pd.DataFrame | None = None
    raw_cuts: pd.DataFrame | None = None
    test_map: pd.DataFrame | None = None
    qti: pd.DataFrame | None = None

    def __repr__(self) -> str:
        size, status = len(self.forms), self.statistics["status"]
        return f"ShortForm({size} items, {self.settings['method']} for {self.settings['aim']}, {status})"

    @property
    def item_ids(self) -> list[str]:
        return list(self.forms["item_id"])

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}

    def summary(self) -> dict[str, Any]:
        targets = [] if self.target is None else [curve_finding(self.target)]
        warnings = [target["text"] for target in targets if not target["met"]]
        head = {"command": "shorten", "settings": self.settings, "seed": None}
        return head | {"statistics": self.statistics, "targets": targets, "warnings": warnings}


def picks_table(pool: Pool, choice: Choice) -> pd.DataFrame:
    """pick, item_id, the procedure's reasons, then the item's parameters."""
    items = pool.items.subset(choice.picks)
    table = {"pick": np.arange(1, len(items) + 1), "item_id": pool.ids[choice.picks], **choice.notes}
    return pd.DataFrame(table | parameter_columns(items))


def loss_table(short: Items, full: Items) -> pd.DataFrame:
    """theta, information, pool_information, kept, se, pool_se"""
    theta = curve_points(full)
    own, whole = (InformationSummary.of(items, theta).total for items in (short, full))
    columns = {"information": own, "pool_information": whole, "kept": own / whole}
    return pd.DataFrame({"theta": theta, **columns, "se": own**-0.5, "pool_se": whole**-0.5})


def target_table(aim: CurveAim, picks: Ints, scored: Ints) -> pd.DataFrame:
    """theta; target, short_form, pool and tolerance, each as the mean information of an item; and met."""
    short, whole = (aim.excess[:, items].mean(axis=1) + aim.target for items in (picks, scored))
    table = pd.DataFrame({"theta": aim.theta, "target": aim.target, "short_form": short, "pool": whole})
    tolerance = CURVE_TOLERANCE * aim.target.max()
    table = table.assign(tolerance=tolerance, met=is_met(short, aim.target, tolerance))
    return table.sort_values("theta", ignore_index=True)


def loss_statistics(own: Floats, whole: Floats, variance: float) -> dict[str, float]:
    """From the test information of the form and of the pool at each θ of a population with this variance."""
    found = {"information_kept": own.sum() / whole.sum()}
    for prefix, information in (("", own), ("pool_", whole)):
        found[f"{prefix}mean_information"] = information.mean()
        found[f"{prefix}median_se"] = np.median(information**-0.5)
        found[f"{prefix}reliability"] = (information / (information + 1 / variance)).mean()
    return {name: float(value) for name, value in found.items()}
