"""How long tests took, and who ran out of time."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.testing_time import OUT_OF_TIME

GROUPS = 5


def timing_table(examinees: pd.DataFrame) -> pd.DataFrame:
    """By fifths of θ and then of speed: the true ones, or the estimates where those are unknown."""
    parts = []
    for name in "theta", "speed":
        value = examinees[f"true_{name}"].fillna(examinees[name])
        group = np.ceil(value.rank(method="min") * GROUPS / len(value))
        rows = examinees.assign(value=value, late=examinees["stop_reason"] == OUT_OF_TIME)
        table = rows.groupby(value if value.nunique() <= GROUPS else group).agg(
            value=("value", "mean"),
            low=("value", "min"),
            high=("value", "max"),
            examinees=("late", "size"),
            out_of_time=("late", "mean"),
            mean_seconds=("seconds", "mean"),
            mean_length=("n_items", "mean"),
            mean_se=("se", "mean"),
        )
        table.insert(0, "by", name)
        parts.append(table)
    return pd.concat(parts, ignore_index=True)


def timing_statistics(examinees: pd.DataFrame) -> dict[str, Any]:
    return {
        "mean_seconds": float(examinees["seconds"].mean()),
        "out_of_time": float((examinees["stop_reason"] == OUT_OF_TIME).mean()),
    }
