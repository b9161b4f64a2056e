"""The user's own columns beside the responses, such as age or site, which are carried into the results."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from shadowcat.errors import MAX_PROBLEMS_SHOWN
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool
from shadowcat.scoring.subscores import one_or_more

OWN = "own columns"  # in a table's `attrs`: the headers that are known to be no item's


def doubtful_columns(
    pool: Pool, others: pd.DataFrame, named: Collection[str], complete: bool, lowest_code: int | None = None
) -> list[str]:
    """The first of the `others` that may be items under a wrong ID, whose responses would be lost if carried.

    The user has said that the `named` ones are no items. The table is `complete` if each item has a column.
    """
    shapes, own, top = set(map(_shape, pool.ids)), set(map(column_name, named)), pool.items.max_score.max()
    # Where no code is stated, the scores may count from 0 or from 1.
    codes = range(top + 2) if lowest_code is None else range(lowest_code, lowest_code + top + 1)

    def doubtful() -> Iterator[str]:
        for header, column in others.items():
            if column_name(str(header)) in own:
                continue
            numbers = pd.to_numeric(column, errors="coerce").dropna()
            holds_scores = column.dtype.kind != "b" and len(numbers) and numbers.isin(codes).all()
            if (holds_scores and not complete) or _shape(str(header)) in shapes:
                yield str(header)

    return list(islice(doubtful(), MAX_PROBLEMS_SHOWN + 1))


def with_own(responses: Any, names: str | Iterable[str] | None) -> Any:
    """The `responses`, in which the columns of these `names` are known to be no item's."""
    if not isinstance(responses, pd.DataFrame) or not names:
        return responses
    responses = responses.copy(deep=False)
    responses.attrs[OWN] = (*responses.attrs.get(OWN, ()), *one_or_more(names))
    return responses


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
