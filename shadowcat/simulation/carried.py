"""The user's own columns beside the responses, such as age or site, which are carried into the results."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

import pandas as pd

from shadowcat.errors import MAX_PROBLEMS_SHOWN
from shadowcat.pool.pool import Pool


def doubtful_columns(pool: Pool, answered: Collection[str], others: pd.DataFrame) -> Iterator[str]:
    """Those of the `others` that may be items under a wrong ID, whose responses would be lost if carried.

    `answered` are the items that do have a column.
    """
    shapes = {_shape(name) for name in pool.ids}
    absent = [name.lower() for name in pool.ids if name not in answered]
    codes, found = range(pool.items.max_score.max() + 2), 0  # they may count from 1
    for header, column in others.items():
        name, numbers = str(header).lower(), pd.to_numeric(column, errors="coerce").dropna()
        could_be_scores = absent and column.dtype.kind != "b" and len(numbers) and numbers.isin(codes).all()
        if _shape(name) in shapes or (
            could_be_scores and (name[-1:].isdigit() or get_close_matches(name, absent))
        ):
            found += 1
            yield str(header)
        if found > MAX_PROBLEMS_SHOWN:
            return


def _shape(name: str) -> str:
    """`SC-0012` and `sc7` are both `sc#`."""
    return re.sub(r"\d+", "#", re.sub(r"[\W_]", "", name.lower()))


def with_carried(table: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Joined row by row. A column whose name the table already has becomes `input_NAME`."""
    names = list(table)
    for name in own:
        while name in names:
            name = f"input_{name}"
        names.append(name)
    return pd.concat([table, own.set_axis(table.index)], axis=1).set_axis(names, axis=1)
