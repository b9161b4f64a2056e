"""What a study hands back."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from shadowcat.errors import ShadowcatError
from shadowcat.named import describe


class Result:
    """The base of every study's result: tidy `tables` by name, and a `summary` of plain values.

    Each table is also an attribute. A result that works its tables and summary out from fields of its own
    overrides `tables` and `summary`; everything else here goes through those two.

    Example:
        result = simulate(design, 100, seed=1)
        result.examinees.head(), result.summary()["statistics"]["rmse"]
    """

    def __init__(self, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]) -> None:
        self._tables, self._summary = tables, json_ready(dict(summary))

    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Every table, under the name of its file without `.csv`."""
        return self._tables

    def table(self, name: str, rows: int | None = None) -> pd.DataFrame:
        """The table called `name`, or its first `rows`."""
        return self.tables()[name].iloc[:rows]

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds: the command, seed, settings, statistics and any warnings."""
        return copy.deepcopy(self._summary)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        tables = self.tables()
        if name not in tables:
            raise NoSuchTable(f"this result has no table {name!r}; it has {', '.join(tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.tables()})

    def __repr__(self) -> str:
        return f"<{self.summary().get('command')} result with tables {', '.join(self.tables())}>"


class NoSuchTable(ShadowcatError, AttributeError):
    pass


def json_ready(value: Any) -> Any:
    """Plain lists and dictionaries. JSON has no NaN or infinity, so they become null."""

    def finite(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: finite(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [finite(inner) for inner in part]
        return None if isinstance(part, float) and not math.isfinite(part) else part

    return finite(describe(value))
