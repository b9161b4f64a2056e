"""Builds a model from another, with more columns and rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.program import Model


class Builder:
    """Starts empty or from a model. Bounds and costs are one number, or one for each column or row."""

    def __init__(self, model: Model | None = None) -> None:
        self.column_names: list[str] = []
        self.row_names: list[str] = []
        self._columns: list[list[Floats]] = [[np.empty(0)] * 4]
        self._rows: list[list[Floats]] = [[np.empty(0)] * 2]
        self._entries: list[tuple[Floats, Ints, Ints]] = [(np.empty(0), np.empty(0, int), np.empty(0, int))]
        if model is not None:
            height, width = model.matrix.shape
            names = model.column_names or [""] * width
            columns = self.add_columns(names, model.cost, model.lower, model.upper, model.integer)
            rows = model.row_names or [""] * height
            self.add_rows(rows, (columns, model.matrix), lb=model.row_lower, ub=model.row_upper)

    def add_columns(
        self,
        names: Sequence[str],
        cost: ArrayLike = 0.0,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = np.inf,
        integer: ArrayLike = False,
    ) -> Ints:
        """Returns the places of the new columns."""
        self._columns.append([np.broadcast_to(x, len(names)) for x in (cost, lower, upper, integer)])
        self.column_names += names
        return np.arange(len(self.column_names) - len(names), len(self.column_names))

    def add_rows(
        self, names: Sequence[str], *terms: tuple[Ints, Any], lb: ArrayLike = -np.inf, ub: ArrayLike = np.inf
    ) -> None:
        """lb <= Σ terms <= ub. A term is some columns, and their coefficients shaped (rows, those columns).

        Coefficients may be sparse, or anything that broadcasts to that shape.
        """
        for columns, values in terms:
            shape = len(names), len(columns)
            block = sparse.coo_array(values if sparse.issparse(values) else np.broadcast_to(values, shape))
            self._entries.append((block.data, block.row + len(self.row_names), columns[block.col]))
        self._rows.append([np.broadcast_to(x, len(names)) for x in (lb, ub)])
        self.row_names += names

    def build(self) -> Model:
        values, rows, columns = map(np.concatenate, zip(*self._entries, strict=True))
        matrix = sparse.csr_array(
            (values, (rows.astype(np.int32), columns.astype(np.int32))),
            shape=(len(self.row_names), len(self.column_names)),
        )
        matrix.eliminate_zeros()
        row_lower, row_upper = map(np.concatenate, zip(*self._rows, strict=True))
        cost, lower, upper, integer = map(np.concatenate, zip(*self._columns, strict=True))
        names = tuple(self.row_names), tuple(self.column_names)
        return Model(matrix, row_lower, row_upper, cost, lower, upper, integer.astype(bool), *names)


def only_rows(model: Model, keep: Bools) -> Model:
    rows = np.flatnonzero(keep)
    return replace(
        model,
        matrix=model.matrix[rows],
        row_lower=model.row_lower[rows],
        row_upper=model.row_upper[rows],
        row_names=tuple(model.row_names[row] for row in rows) if model.row_names else (),
    )
