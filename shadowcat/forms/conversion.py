"""Each form's table from raw score to θ and reported score, and the raw score that each cut needs."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Floats
from shadowcat.errors import require_choice
from shadowcat.forms.tables import Forms
from shadowcat.forms.theta_range import centre_and_unit, theta_points
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Normal, Prior
from shadowcat.pool.pool import Pool
from shadowcat.scoring import ScoreScale, conversion_table

Method = Literal["eap", "tcc", "none"]
TABLES = ("conversion", "raw_cuts")
FAR = 4.0  # a pool centred further than this from 0 is not on the scale of N(0, 1)


@dataclass(frozen=True)
class Converter:
    """How raw scores are converted. The fields are the arguments of `assemble` with these names."""

    conversion: Method = "eap"
    scale: ScoreScale | None = None
    prior: Prior | None = None
    grid: Grid | None = None

    def __post_init__(self) -> None:
        require_choice("conversion", self.conversion, get_args(Method))

    def for_pool(self, pool: Pool) -> "Converter":
        """With the default prior: N(0, 1), or one on the pool's own scale where that is plainly another."""
        if pool.is_classical and self.scale is None and self.conversion != "tcc":
            return replace(self, conversion="none")
        if self.prior is not None or self.conversion == "none":
            return self
        centre, unit = centre_and_unit(pool.items)
        return replace(self, prior=Normal(centre, unit) if abs(centre) > FAR else Normal())

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def tables(self, pool: Pool, unscored: Bools, forms: Forms) -> dict[str, pd.DataFrame]:
        """`conversion` and `raw_cuts`, from the scored items of each form."""
        scored = {label: form[~unscored[form]] for label, form in forms.items() if not unscored[form].all()}
        if self.conversion == "none" or not scored:
            return {}
        prior, has_cuts = self.prior or Normal(), self.scale is not None and bool(self.scale.cuts)
        # Without cuts, three points of θ stand in for them, to show how far the forms would differ.
        points = self.scale.theta_cuts if self.scale and has_cuts else theta_points(pool.items, 1, 3)
        tables, cuts = [], []
        for label, form in scored.items():
            items = pool.items.subset(form)
            table = conversion_table(items, self.conversion, prior=prior, grid=self.grid, scale=self.scale)
            table.insert(0, "form", label)
            tables.append(table)
            reached = self._reached(table["theta"].to_numpy(), points)
            own: dict[str, Any] = {"form": label}
            if self.scale and has_cuts:
                own |= {"cut": self.scale.cuts, "level": self.scale.level_names[1:]}
            own["theta"] = points
            own["raw_score"] = pd.arrays.IntegerArray(reached.argmax(axis=0), ~reached.any(axis=0))
            cuts.append(pd.DataFrame(own | {"expected_score": items.expected_score(points).sum(axis=1)}))
        return {
            "conversion": pd.concat(tables, ignore_index=True),
            "raw_cuts": pd.concat(cuts, ignore_index=True),
        }

    def _reached(self, theta: Floats, points: Floats) -> Bools:
        """Shaped (raw scores, cuts). A scale's cuts are judged on the reported score, as levels are."""
        if self.scale is not None and self.scale.cuts:
            return self.scale.level_number(theta)[:, None] > np.arange(len(points))
        return theta.round(9)[:, None] >= points


def cut_ranges(raw_cuts: pd.DataFrame) -> list[str]:
    """For each cut, the raw scores that the forms need, as in "2450 (at) needs a raw score of 12 to 13"."""
    lines = []
    for _, rows in raw_cuts.groupby(raw_cuts.groupby("form", sort=False).cumcount()):
        first, raw = rows.iloc[0], rows["raw_score"].dropna()
        name = f"the cut {first['cut']:g}" if "cut" in rows else f"θ = {first['theta']:g}"
        ends = " to ".join(dict.fromkeys(str(int(end)) for end in (raw.min(), raw.max()))) if len(raw) else ""
        parts = [f"needs a raw score of {ends}"] if len(raw) else []
        parts += [f"cannot be reached on {len(rows) - len(raw)} of {len(rows)} forms"] * (
            len(raw) < len(rows)
        )
        lines.append(f"{name} {', and '.join(parts)}")
    return lines
