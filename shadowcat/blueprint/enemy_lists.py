"""A column that lists the enemies of each item or passage."""

import re
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.errors import Fault, refuse, unknown
from shadowcat.pool.attributes import Attributes

SUGGESTIONS = 5  # they are slow on a large pool

_pairs: WeakKeyDictionary[Attributes, dict[str, Ints]] = WeakKeyDictionary()


def enemy_pairs(table: Attributes, column: str) -> Ints:
    """Each pair of enemies once, as two rows of the table. It is enough that one of them lists the other."""
    known = _pairs.setdefault(table, {})
    if column not in known:
        known[column] = _read_pairs(table, column)
    return known[column]


def _read_pairs(table: Attributes, column: str) -> Ints:
    cells, row_of = table.filled(column).dropna(), table.row_of
    if pd.api.types.is_numeric_dtype(cells):
        cells = _as_ids(cells, table)
    pairs, faults = set(), list[Fault]()
    for row, cell in zip(cells.index.tolist(), cells, strict=True):
        for name in _listed(cell, row_of):
            if name not in row_of:
                cause = unknown(table.kind, name, table.ids if len(faults) < SUGGESTIONS else ())
                faults.append(table.fault(row, column, f"among the enemies of {table.ids[row]}, {cause}"))
            elif row_of[name] != row:
                pairs.add((min(row, row_of[name]), max(row, row_of[name])))
    refuse(faults)
    return np.array(sorted(pairs), dtype=int).reshape(-1, 2)


def _as_ids(numbers: pd.Series, table: Attributes) -> pd.Series:
    """Where each cell lists one ID such as 007, the column was read as numbers."""
    ids: dict[float, list[str]] = {}
    for name in table.ids:
        with suppress(ValueError):
            ids.setdefault(float(name), []).append(name)
    return numbers.map(lambda number: ids[number][0] if len(ids.get(number, ())) == 1 else f"{number:.15g}")


def _listed(cell: object, known: dict[str, int]) -> list[str]:
    """An ID may hold a space, so spaces separate only the IDs of a list that has no other separator."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        return [str(name) for name in cell]
    if (text := str(cell).strip()) in known:
        return [text]
    names = [name.strip() for name in re.split(r"[,;|\n]", text) if name.strip()]
    return text.split() if len(names) == 1 and text.split()[0] in known else names
