"""Reported scores in a table of examinees."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from shadowcat.irt.grid import Grid

# The line from θ to scores is defined in `irt.scales`, which is its public path and cannot import this layer.
from shadowcat.irt.scales import ScoreScale


def with_scale(table: pd.DataFrame, scale: ScoreScale | None) -> pd.DataFrame:
    """Adds `scale_score`, `scale_se` and, if the scale has cuts, `level` to a table with `theta` and `se`."""
    if scale is None:
        return table
    theta, se = table["theta"].to_numpy(dtype=float), table["se"].to_numpy(dtype=float)
    table = table.assign(scale_score=scale.score(theta), scale_se=scale.score_se(se))
    if scale.decimals is not None and scale.decimals <= 0:
        table["scale_score"] = table["scale_score"].astype("Int64")
    return table.assign(level=scale.level(theta)) if scale.cuts else table


def theta_range(scale: ScoreScale | None, grid: Grid) -> tuple[float, float]:
    """Where a score without a finite θ is put: at the scale's end, or else at the grid's."""
    if scale is None:
        return grid.low, grid.high
    low, high = scale.to_theta(scale.ends).tolist()
    return grid.low if scale.lowest is None else low, grid.high if scale.highest is None else high


def scale_of(summary: Mapping[str, Any]) -> ScoreScale | None:
    """The scale that a result's summary records."""
    settings = summary.get("settings", {}).get("scale")
    return ScoreScale(**settings) if settings else None
