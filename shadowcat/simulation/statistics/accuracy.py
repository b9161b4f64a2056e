"""How well θ was measured. Each function takes a table with `true_theta`, `theta`, `se` and `n_items`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.scoring import ScoreScale
from shadowcat.simulation.statistics.columns import correlation, mean, numbers
from shadowcat.simulation.statistics.reliability import scale_errors

BAND = 0.5  # the width of the θ bands in `precision_table`, on a scale of logits
MOST_BANDS = 60  # past this, as on a scale of 200 to 800, they are ten times as wide


def accuracy(examinees: pd.DataFrame) -> dict[str, Any]:
    """A statistic that needs true θ is NaN without it."""
    true, theta, se, length = numbers(examinees, "true_theta", "theta", "se", "n_items")
    error, agreement = theta - true, correlation(theta, true)
    return {
        "examinees": len(examinees),
        "bias": mean(error),
        "rmse": mean(error**2) ** 0.5,
        "mean_absolute_error": mean(np.abs(error)),
        "correlation": agreement,
        "reliability": agreement**2,
        "mean_se": mean(se),
        "mean_length": mean(length),
    }


def precision_table(examinees: pd.DataFrame, scale: ScoreScale | None = None) -> pd.DataFrame:
    """Bias, RMSE, SE and length in bands of true θ, or of the estimate where true θ is unknown."""
    error = examinees["theta"] - examinees["true_theta"]
    theta, width = examinees["true_theta"].fillna(examinees["theta"]), BAND
    while theta.quantile(0.99) - theta.quantile(0.01) > MOST_BANDS * width:
        width *= 10
    centre = np.ceil(theta / width - 0.5) * width + 0.0
    parts = {"error": error, "square": error**2, "se": examinees["se"], "length": examinees["n_items"]}
    if scale is not None:
        off = scale_errors(examinees, scale)
        parts |= {"scale_error": off, "scale_square": off**2, "scale_se": examinees["scale_se"]}
    bands = pd.DataFrame(parts).groupby(centre.to_numpy())
    means = bands.mean()
    table = {
        "theta": means.index,
        "low": means.index - width / 2,
        "high": means.index + width / 2,
        "examinees": bands.size(),
        "bias": means["error"],
        "rmse": means["square"] ** 0.5,
        "mean_se": means["se"],
        "mean_length": means["length"],
    }
    if scale is not None:
        table |= {
            "scale_score": scale.linear(means.index.to_numpy()),
            "scale_bias": means["scale_error"],
            "scale_rmse": means["scale_square"] ** 0.5,
            "scale_mean_se": means["scale_se"],
        }
    return pd.DataFrame(table).reset_index(drop=True)


def classification_table(examinees: pd.DataFrame, cuts: Sequence[float]) -> pd.DataFrame:
    """Pass and fail at each cut, as shares of all examinees. A θ on the cut passes."""
    pairs = examinees[["true_theta", "theta"]].dropna()
    rows = []
    for cut in sorted(cuts):
        true, found = pairs["true_theta"] >= cut, pairs["theta"] >= cut
        rows.append((cut, (true == found).mean(), (found & ~true).mean(), (true & ~found).mean()))
    return pd.DataFrame(rows, columns=["cut", "accuracy", "false_positive", "false_negative"], dtype=float)


def classification(examinees: pd.DataFrame, cuts: Sequence[float]) -> dict[str, Any]:
    """Agreement on the band between all the cuts, and Cohen's kappa."""
    pairs = examinees[["true_theta", "theta"]].dropna()
    agreement = kappa = np.nan
    if len(pairs):
        true, found = (np.searchsorted(sorted(cuts), pairs[name], side="right") for name in pairs)
        agreement = float((true == found).mean())
        shares = [np.bincount(bands, minlength=len(cuts) + 1) / len(pairs) for bands in (true, found)]
        chance = float(shares[0] @ shares[1])
        kappa = (agreement - chance) / (1 - chance) if chance < 1 else np.nan
    by_cut = classification_table(examinees, cuts).to_dict("records")
    return {"accuracy": agreement, "kappa": kappa, "cuts": by_cut}
