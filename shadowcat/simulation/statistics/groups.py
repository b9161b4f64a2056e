"""Subgroups of a cohort: those who share a value in a column of its table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.errors import InputError, unknown
from shadowcat.pool.attributes import column_name, natural
from shadowcat.scoring.subscores import one_or_more, value_name

MAX_GROUPS = 500  # values in one column
BLANK = "(blank)"


@dataclass(frozen=True, eq=False)
class Groups:
    names: list[tuple[str, str]]  # each subgroup's column and value
    member_of: Ints  # (examinees, columns): a place in `names`

    @classmethod
    def of(cls, people: pd.DataFrame, columns: str | Iterable[str] | None) -> Self | None:
        headers = {column_name(header): header for header in people}
        names: list[tuple[str, str]] = []
        member_of = []
        for column in one_or_more(columns):
            header = column if column in people else headers.get(column_name(column))
            if header is None:
                own = [name for name in people if name not in ("examinee", "true_theta")]
                remedy = "" if own else "; groups are columns of the table of examinees or of the responses"
                raise InputError(f"groups: {unknown('column', column, own)}{remedy}")
            codes, values = pd.factorize(people[header])
            if len(values) > MAX_GROUPS:
                raise InputError(f"groups: {column} has {len(values):,} values, and the most is {MAX_GROUPS}")
            texts = np.array([*map(_text, values), BLANK], dtype=object)[codes]
            order = pd.Index(sorted(set(texts), key=natural))
            member_of.append(len(names) + order.get_indexer(texts))
            names += [(header, value) for value in order]
        return cls(names, np.column_stack(member_of)) if names else None

    def given(self, rows: range, item: Ints, n_items: int) -> Ints:
        """(subgroups, items): how many were given each item. `item` holds the tests of these `rows`."""
        test, position = np.nonzero(item >= 0)
        cells = self.member_of[rows.start + test] * n_items + item[test, position, None]
        return np.bincount(cells.ravel(), minlength=len(self.names) * n_items).reshape(-1, n_items)

    def table(
        self, examinees: pd.DataFrame, measure: Callable[[pd.DataFrame], dict[str, Any]]
    ) -> pd.DataFrame:
        """One row a subgroup, with what `measure` makes of its examinees."""
        rows = [
            {"group": column, "value": value} | measure(examinees[(self.member_of == place).any(axis=1)])
            for place, (column, value) in enumerate(self.names)
        ]
        return pd.DataFrame(rows)


def _text(value: Any) -> str:
    return (";".join(map(str, value)) if isinstance(value, tuple) else value_name(value).strip()) or BLANK
