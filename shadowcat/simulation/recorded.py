"""Recorded responses, checked against the pool."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.arrays import Ints
from shadowcat.errors import MAX_PROBLEMS_SHOWN, InputError, refuse, unknown
from shadowcat.irt.coding import CHECKED, too_few_zeros
from shadowcat.irt.responses import MISSING
from shadowcat.pool.pool import Pool
from shadowcat.simulation.carried import OWN, doubtful_columns

FEWEST_CHECKED = 10  # fewer rows are often patterns made up to try a design, which need not fit the model


class Recorded(NamedTuple):
    labels: Any  # of the examinees
    scores: Ints  # (examinees, pool items), with -1 for no response


def score_matrix(pool: Pool, responses: ArrayLike | pd.DataFrame) -> Recorded:
    """A table's columns are item IDs, and its labels are its index or an `examinee` column.
    An array has every item in pool order. NaN or None is no response.
    """
    table = responses if isinstance(responses, pd.DataFrame) else _framed(pool, responses)
    if "examinee" in table and "examinee" not in pool.attributes.row_of:
        table = table.set_index("examinee")
    table = table.drop(columns=carried_columns(pool, table).columns)
    if table.empty:
        raise InputError("the responses need at least one examinee and one item")
    plain = table.index.equals(pd.RangeIndex(len(table))) and table.index.name is None
    labels = np.arange(1, len(table) + 1) if plain else table.index.to_numpy()
    refuse(f"examinee {name} has two rows of responses" for name in labels[table.index.duplicated()])
    refuse(f"item {name} has two columns of responses" for name in table.columns[table.columns.duplicated()])

    top = pool.items.max_score
    scores = np.full((len(table), len(pool)), MISSING, dtype=np.min_scalar_type(-int(top.max()) - 1))
    problems = []
    for item, (name, column) in zip(pool.index(table.columns), table.items(), strict=True):
        rows = np.flatnonzero(pd.notna(column.array))  # few, where the tests were adaptive
        cells = pd.Series(column.array[rows])
        value = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        good = (value >= 0) & (value <= top[item]) & (value == np.floor(value))
        scores[rows[good], item] = value[good]
        problems += [
            f"examinee {labels[row]}, item {name}: the score must be 0 to {top[item]}, not {column.iloc[row]}"
            for row in rows[~good][:MAX_PROBLEMS_SHOWN]
        ]
    refuse(problems)
    is_settled = table.attrs.get(CHECKED) or len(table) < FEWEST_CHECKED or (scores == 0).any()
    if not is_settled and too_few_zeros(pool.items, scores):
        raise InputError(
            "no response is 0, which is implausible for these examinees and items; state the code of the "
            "lowest score, 1 or 0, as in read_responses(responses, pool, lowest_code=1)"
        )
    return Recorded(labels, scores)


def carried_columns(pool: Pool, responses: ArrayLike | pd.DataFrame) -> pd.DataFrame:
    """The columns of a table that are no item's. One that may be a mistyped item is refused."""
    if not isinstance(responses, pd.DataFrame):
        return pd.DataFrame()
    is_item = np.array([str(name) in pool.attributes.row_of for name in responses], dtype=bool)
    others = responses.loc[:, ~is_item & (responses.columns != "examinee") & is_item.any()]
    if not others.empty:
        remedy = "if the column describes the examinees, name it in groups, or in carried of read_responses"
        refuse(
            f"{unknown('item', name, pool.ids)} ({remedy})"
            for name in doubtful_columns(
                pool, others, responses.attrs.get(OWN, ()), is_item.sum() == len(pool)
            )
        )
    return others.reset_index(drop=True)


def carried_setting(pool: Pool, responses: ArrayLike | pd.DataFrame | None) -> dict[str, list[str]]:
    """For a summary's settings: the columns that were carried, if any were."""
    names = [] if responses is None else list(map(str, carried_columns(pool, responses)))
    return {"carried": names} if names else {}


def _framed(pool: Pool, responses: ArrayLike) -> pd.DataFrame:
    try:
        return pd.DataFrame(np.atleast_2d(responses), columns=pool.ids)
    except ValueError:
        raise InputError(
            f"responses without item IDs need one column for each of {len(pool)} items"
        ) from None
