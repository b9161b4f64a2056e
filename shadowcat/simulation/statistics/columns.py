"""Statistics of a column that pass over its gaps, as pandas' do. These are quick enough for many groups."""

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats


def numbers(table: pd.DataFrame, *names: str) -> list[Floats]:
    """Those columns, with NaN for a gap."""
    return [table[name].to_numpy(dtype=float, na_value=np.nan) for name in names]


def mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def variance(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.var(ddof=1)) if len(known) > 1 else np.nan


def correlation(first: Floats, second: Floats) -> float:
    """NaN, without a warning, where either does not vary."""
    pairs = np.array([first, second])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    return float(np.corrcoef(pairs)[0, 1]) if pairs.size and np.ptp(pairs, axis=1).all() else np.nan
