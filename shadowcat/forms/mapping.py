"""The test map: every item of every form, with its parameters and attributes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.forms.inputs import ItemList, named_items
from shadowcat.irt.items import Items
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool

BOOKKEEPING = ("ID", "INDEX", "STID", "STINDEX")  # columns that every pool has, or that the map has anyway


def map_forms(
    pool: Pool, forms: pd.DataFrame, attributes: Iterable[str] | str | None = None, anchors: ItemList = ()
) -> pd.DataFrame:
    """The test map of `forms`, which is a result's table of that name, with items from the `pool`.

    To each row it adds whether the item is one of the `anchors`, its maximum score, its parameters, and the
    `attributes`. These are columns of the items or of their passages; by default, all those of the items.

    Example: `map_forms(pool, result.forms, ["AREA", "KEY"], anchors=["I001"])`.
    """
    rows = pool.index(forms["item_id"])
    table = forms.reset_index(drop=True)
    if len(pool.passages) and "passage_id" not in table:
        table = table.assign(passage_id=np.append(pool.passages.ids, "")[pool.passage_of[rows]])
    facts: dict[str, Any] = {"anchor": pool.mask(named_items(pool, anchors))[rows]}
    if not pool.is_classical:
        items = pool.items.subset(rows)
        facts |= {"max_score": items.max_score, **parameter_columns(items), "scaling": items.scaling}
    chosen = attribute_columns(pool, attributes).iloc[rows].reset_index(drop=True)
    return pd.concat([table, pd.DataFrame(facts), chosen], axis=1)


def attribute_columns(pool: Pool, names: Iterable[str] | str | None) -> pd.DataFrame:
    """These attributes of every item in the pool. An item has those of its passage too."""
    if names is None:
        return pool.attributes.frame.drop(columns=list(BOOKKEEPING), errors="ignore")
    columns = {}
    for name in [names] if isinstance(names, str) else names:
        if pool.passages.has(name) and not pool.attributes.has(name):
            columns[column_name(name)] = pool.passages.column(name).reindex(pool.passage_of).to_numpy()
        else:
            columns[column_name(name)] = pool.attributes.column(name).to_numpy()
    return pd.DataFrame(columns, index=range(len(pool)))


def parameter_columns(items: Items) -> dict[str, Any]:
    """model, a, b, c and d. Polytomous items bring b1, b2, ..., and a1, a2, ... where slopes vary by step."""
    steps = range(items.max_score.max())
    slopes = np.where(np.isnan(items.b), np.nan, items.a)
    by_step = (np.nanmax(slopes, axis=1) > np.nanmin(slopes, axis=1)).any()
    columns: dict[str, Any] = {"model": items.model}
    columns |= {f"a{k + 1}": slopes[:, k] for k in steps} if by_step else {"a": slopes[:, 0]}
    columns |= {f"b{k + 1}" if len(steps) > 1 else "b": items.b[:, k] for k in steps}
    return columns | ({"c": items.c, "d": items.d} if (items.max_score == 1).any() else {})
