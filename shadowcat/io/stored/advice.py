"""Pool advice, saved beside the results that it is about as advice_*.csv."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from shadowcat.errors import Fault, InputError
from shadowcat.forms.advice.advise import COLUMNS
from shadowcat.io.tables import typed_csv
from shadowcat.io.tables.typed_csv import write_csv

KINDS = dict.fromkeys(["module", "rule", "description", "content", "item_id", "reason"], "text")
KINDS |= {"needed": "integer", "available": "integer", "thin": "boolean", "exact": "boolean"}


def write_advice(tables: Mapping[str, pd.DataFrame], folder: str | Path) -> None:
    for name, table in tables.items():
        write_csv(table, Path(folder) / f"{name}.csv")


def read_advice(folder: str | Path) -> dict[str, pd.DataFrame]:
    """By file stem; empty where the folder has no advice. A routed run's tables begin with `module`."""
    paths = {name: Path(folder) / f"advice_{name}.csv" for name in COLUMNS}
    if not any(path.exists() for path in paths.values()):
        return {}
    tables = {}
    for name, path in paths.items():
        try:
            header = list(pd.read_csv(path, nrows=0))
            if header not in (COLUMNS[name], ["module", *COLUMNS[name]]):
                raise ValueError(f"its columns should be {', '.join(COLUMNS[name])}")
            kinds = {column: KINDS.get(column, "number") for column in header}
            tables[path.stem] = typed_csv.parse(path, kinds)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(Fault(f"not the advice that was saved: {error}", str(path))) from None
    return tables
