"""How often an SPRT's or a GLR's `decision` is wrong, and how long it takes."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.stopping import RatioTest

MOST_POINTS = 40  # a cohort with no more values of θ than this is reported at each of them


def as_decided(examinees: pd.DataFrame, test: RatioTest) -> pd.DataFrame:
    """With the lowest θ of each one's decided band in place of the estimate."""
    lowest = dict(enumerate([-np.inf, *test.cuts]))
    return examinees.assign(theta=examinees["decision"].astype(float).map(lowest))


def _outcomes(examinees: pd.DataFrame, test: RatioTest) -> pd.DataFrame:
    """A true θ on a cut is above it. Errors are NaN without true θ or a decision."""
    true, decision = examinees["true_theta"], examinees["decision"].astype(float)
    gap = (decision - np.searchsorted(test.cuts, true, side="right")).where(true.notna())
    outcomes = {
        "error_rate": gap.abs().clip(upper=1),
        "too_high": gap.clip(0, 1),
        "too_low": gap.clip(-1, 0).abs(),
        "unsettled": ~examinees["stop_reason"].isin([test.name, "all"]),
        "mean_length": examinees["n_items"],
    }
    return pd.DataFrame(outcomes)


def decision_table(examinees: pd.DataFrame, test: RatioTest) -> pd.DataFrame:
    """Along true θ, or the estimate where that is unknown. Bands are `delta` wide, from the first cut."""
    theta = examinees["true_theta"].fillna(examinees["theta"])
    band = theta
    if theta.nunique() > min(MOST_POINTS, len(theta) / 2):
        width = test.delta * max(np.ceil((theta.max() - theta.min()) / MOST_POINTS / test.delta), 1)
        band = (theta - test.cuts[0]) // width
    bands = _outcomes(examinees, test).assign(theta=theta).groupby(band.to_numpy())
    table = bands.mean().assign(examinees=bands.size()).reset_index(drop=True)
    return table[["theta", "examinees", *table.columns.drop(["theta", "examinees"])]]


def decision_statistics(examinees: pd.DataFrame, test: RatioTest) -> dict[str, Any]:
    outcomes = _outcomes(examinees, test)
    distance = np.abs(np.subtract.outer(examinees["true_theta"].to_numpy(), test.cuts)).min(axis=1)
    clear = (distance >= test.delta) | np.isclose(distance, test.delta)
    return {
        "decision_cuts": list(test.cuts),
        "decision_shares": [
            (examinees["decision"] == n).sum() / len(examinees) for n in range(len(test.cuts) + 1)
        ],
        "decision_error_rate": float(outcomes["error_rate"].mean()),
        "decision_error_rate_outside": float(outcomes["error_rate"][clear].mean()),
        "decisions_unsettled": float(outcomes["unsettled"].mean()),
    }
