"""A pool's items as a table to look through."""

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.blueprint.conditions import select
from shadowcat.pool.pool import Pool


def found_items(pool: Pool, text: str = "", condition: str = "") -> Ints:
    """The places of the items that meet the `condition`, and have `text` in their ID or in an attribute."""
    found = select(pool.attributes, condition) if condition else np.ones(len(pool), dtype=bool)
    if text:
        words = pool.attributes.frame.select_dtypes(exclude="number")
        hits = [
            c.astype(str).str.contains(text, case=False, regex=False) & c.notna() for _, c in words.items()
        ]
        found &= np.any(hits, axis=0)
    return np.flatnonzero(found)


def item_table(pool: Pool, places: Ints) -> pd.DataFrame:
    """One row an item: its ID, model, main parameters and attributes. Steps are given as their mean."""
    items = pool.items.subset(places)
    slope = np.nanmean(np.where(np.isnan(items.b), np.nan, items.a), axis=1)
    parameters = {"ID": pool.ids[places], "Model": items.model, "a": slope, "b": items.difficulty}
    if pool.items.c.any():
        parameters["c"] = items.c
    blank = np.isin(places, list(pool.uncalibrated))
    known = pd.DataFrame(parameters)
    known.iloc[blank, 1:] = None
    attributes = pool.attributes.frame.iloc[places].drop(columns=["ID", "INDEX"]).reset_index(drop=True)
    return pd.concat([known, attributes], axis=1)
