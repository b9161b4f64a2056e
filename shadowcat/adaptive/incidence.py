"""Sparse rows over the items, for what a test of variable length asks of its rules at every position."""

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.loops import loop


class Incidence:
    """Arguments and results have one row an examinee."""

    def __init__(self, matrix: sparse.sparray | Floats) -> None:
        by_row, by_column = sparse.csr_array(matrix, dtype=float), sparse.csc_array(matrix, dtype=float)
        self._n_rows, self._n_columns = by_row.shape
        self._by_row = by_row.indptr.astype(int), by_row.indices.astype(int)
        self._by_column = by_column.indptr.astype(int), by_column.indices.astype(int), by_column.data

    def totals(self, given: Bools) -> Floats:
        """Each row's sum over the `given` columns, of which any past its own are left out."""
        totals = np.zeros((len(given), self._n_rows))
        _add_columns(np.ascontiguousarray(given), *self._by_column, totals)
        return totals

    def members(self, rows: Bools) -> Bools:
        """The columns that have an entry in any of these rows."""
        found = np.zeros((len(rows), self._n_columns), dtype=bool)
        _mark_members(np.ascontiguousarray(rows), *self._by_row, found)
        return found


@loop
def _add_columns(given: Bools, start: Ints, row: Ints, entry: Floats, totals: Floats) -> None:
    for test in range(len(given)):
        for column in range(len(start) - 1):
            if given[test, column]:
                for k in range(start[column], start[column + 1]):
                    totals[test, row[k]] += entry[k]


@loop
def _mark_members(rows: Bools, start: Ints, column: Ints, found: Bools) -> None:
    for test in range(len(rows)):
        for row in range(rows.shape[1]):
            if rows[test, row]:
                for k in range(start[row], start[row + 1]):
                    found[test, column[k]] = True
