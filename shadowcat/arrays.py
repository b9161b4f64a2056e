"""Array types, and row selection for records that hold one row an examinee."""

from dataclasses import fields
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shadowcat.loops import loop

# NumPy's stubs lose the dtype in most arithmetic, so these names document it rather than enforce it.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]


class RowWise:
    """A dataclass whose array fields, and nested `RowWise` fields, all have one row an examinee."""

    def take(self, rows: Ints | Bools | slice) -> Self:
        kind: Any = type(self)
        part = object.__new__(kind)  # rows of a valid record are valid, so the constructor is skipped
        fill = object.__setattr__  # as a frozen dataclass's own constructor does
        for name in _field_names(kind):
            value = getattr(self, name)
            # Most fields are arrays, and the test loop takes rows at every position: this saves a call each.
            fill(part, name, value[rows] if type(value) is np.ndarray else _rows_of(value, rows))
        return part


@cache
def _field_names(record: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record))


def _rows_of(value: Any, rows: Ints | Bools | slice) -> Any:
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, tuple):
        return tuple(_rows_of(part, rows) for part in value)
    return value.take(rows) if isinstance(value, RowWise) else value


def places(mask: Bools) -> tuple[Ints, Ints]:
    """As np.nonzero, which is several times slower in two dimensions."""
    return np.divmod(mask.ravel().nonzero()[0], mask.shape[1])


def some(mask: Bools) -> bool:
    """As `mask.any()`, which takes ten times as long on the small arrays of a live test."""
    return 1 in mask.tobytes()


def every(mask: Bools) -> bool:
    """As `mask.all()`, for the same reason."""
    return 0 not in mask.tobytes()


def filled(shape: int | tuple[int, ...], value: Any, dtype: Any = None) -> NDArray[Any]:
    """As np.full, in a third of the time. A served test makes dozens of these for each response."""
    array = np.empty(shape, dtype or type(value))
    array.fill(value)
    return array


def best_of(mask: Bools, rank: Floats) -> Ints:
    """The first of each row's highest-ranked marked columns."""
    best = np.zeros(len(mask), dtype=int)
    _find_best(np.ascontiguousarray(mask), rank, best)
    return best


@loop
def first_spent(mask: Bools, used: Bools, width: int) -> int:
    """The first row that marks nothing but `used` columns among its first `width`, or -1."""
    for row in range(len(mask)):
        k = 0
        while k < width and mask[row, k] <= used[row, k]:
            k += 1
        if k == width:
            return row
    return -1


@loop
def _find_best(mask: Bools, rank: Floats, best: Ints) -> None:
    for row in range(len(mask)):
        found, top = False, 0.0
        for column in range(mask.shape[1]):
            if mask[row, column] and (not found or rank[row, column] > top):
                found, top, best[row] = True, rank[row, column], column
