"""Reliability of scores and subscores, and their precision on the reporting scale."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.scoring import ScoreScale
from shadowcat.simulation.statistics.columns import correlation, mean, numbers, variance


def marginal_reliability(scores: pd.DataFrame, shrinks: bool) -> float:
    """The share of the variance that is not error, from `theta` and `se` alone.

    An estimate that `shrinks` to the prior varies less than true θ by its error variance, and any other
    varies more by it. Estimates `at_bound` are left out, since where they stand sets their SE.
    """
    kept = ~scores["at_bound"].to_numpy(dtype=bool)
    theta, se = numbers(scores, "theta", "se")
    spread, error = variance(theta[kept]), mean(se[kept] ** 2)
    if not spread > 0:
        return np.nan
    return spread / (spread + error) if shrinks else 1 - error / spread


def scale_errors(examinees: pd.DataFrame, scale: ScoreScale) -> Floats:
    """The reported score less the true one, which is kept on the scale but not rounded."""
    true, scores = numbers(examinees, "true_theta", "scale_score")
    return scores - scale.linear(true).clip(*scale.ends)


def scale_statistics(examinees: pd.DataFrame, scale: ScoreScale | None) -> dict[str, Any]:
    if scale is None:
        return {}
    (scores, se), error = numbers(examinees, "scale_score", "scale_se"), scale_errors(examinees, scale)
    return {
        "scale_mean": mean(scores),
        "scale_sd": variance(scores) ** 0.5,
        "scale_bias": mean(error),
        "scale_rmse": mean(error**2) ** 0.5,
        "scale_mean_se": mean(se),
        "at_lowest_score": int((scores == scale.lowest).sum()),
        "at_highest_score": int((scores == scale.highest).sum()),
    }


def subscore_reliability(
    subscores: pd.DataFrame, examinees: pd.DataFrame, shrinks: bool, scale: ScoreScale | None
) -> pd.DataFrame:
    """One row a subscore. `subscores` has the same rows for each of `examinees` in turn."""
    count, rows = len(subscores) // len(examinees), []
    total = examinees[["theta", "true_theta"]].reset_index(drop=True)
    for place in range(count):
        part = subscores.iloc[place::count].reset_index(drop=True)
        error = part["theta"] - total["true_theta"]
        row = {
            "subscore": part["subscore"][0],
            "examinees": int((part["n_items"] > 0).sum()),
            "mean_length": part["n_items"].mean(),
            "min_length": part["n_items"].min(),
            "bias": error.mean(),
            "rmse": (error**2).mean() ** 0.5,
            "mean_se": part["se"].mean(),
            "marginal_reliability": marginal_reliability(part, shrinks),
            "correlation_with_total": correlation(*numbers(part, "theta"), *numbers(total, "theta")),
            "at_bound": int(part["at_bound"].sum()),
        }
        on_scale = scale_statistics(part.assign(true_theta=total["true_theta"]), scale)
        rows.append(row | on_scale)
    return pd.DataFrame(rows)


def full_bank_statistics(examinees: pd.DataFrame, scale: ScoreScale | None) -> dict[str, Any]:
    """How near the adaptive scores of a replay came to the scores on all of the recorded responses."""
    pairs = examinees.dropna(subset=["theta", "full_theta"])
    difference = pairs["theta"] - pairs["full_theta"]
    found = {
        "correlation": correlation(*numbers(pairs, "theta", "full_theta")),
        "mean_difference": difference.mean(),
        "rmsd": (difference**2).mean() ** 0.5,
        "mean_se": pairs["full_se"].mean(),
        "mean_length": pairs["full_n_items"].mean(),
        "items_saved": (pairs["full_n_items"] - pairs["n_scored"]).mean(),
    }
    if scale is not None:
        apart = pairs["scale_score"].astype(float) - pairs["full_scale_score"].astype(float)
        found |= {"scale_mean_difference": apart.mean(), "scale_rmsd": (apart**2).mean() ** 0.5}
        found |= {"same_level": (pairs["level"] == pairs["full_level"]).mean()} if scale.cuts else {}
    return found
