"""A presolved program, laid out for pricing."""

from copy import copy

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints, places
from shadowcat.mip.model.program import Program
from shadowcat.mip.shadow.passages import Passages
from shadowcat.mip.shadow.presolve import presolve

# Rows that touch more than this share of the columns are priced with a dense product.
DENSE_ROW = 0.01


class Presolved:
    def __init__(self, program: Program) -> None:
        tight = presolve(program)
        self.n_items, self.n_binary, self.reach = program.n_items, program.n_binary, program.model.upper
        self.forced, self.allowed = tight.forced, tight.allowed
        self.passages = Passages(program, tight) if program.n_passages else None
        self._lay_out(tight.matrix, tight.lower, tight.upper, tight.hard, tight.passage < 0)

    def _lay_out(
        self, rows: sparse.csr_array, lower: Floats, upper: Floats, hard: Bools, wide: Bools
    ) -> None:
        self.rows, self.columns = rows, rows.tocsc()
        self.row_lower, self.row_upper, self.hard = lower, upper, hard
        self.never_empty = (lower > 0) | (upper < 0)
        dense = wide & (np.diff(rows.indptr) > DENSE_ROW * rows.shape[1])
        self._dense, self._is_sparse = np.flatnonzero(dense), ~dense
        self._dense_rows = rows[self._dense].toarray()

    def narrowed(self, column: Ints, keep: Bools) -> tuple["Presolved", Ints]:
        """A program without passages, on these columns alone; and its rows, which include those to `keep`."""
        part, matrix = copy(self), self.columns[:, column].tocsr()
        row = np.flatnonzero(keep | self.never_empty | (np.diff(matrix.indptr) > 0))
        part.n_items = part.n_binary = int(np.searchsorted(column, self.n_binary))
        part.reach, part.forced, part.allowed = self.reach[column], self.forced[column], self.allowed[column]
        part._lay_out(
            matrix[row], self.row_lower[row], self.row_upper[row], self.hard[row], ~self._is_sparse[row]
        )
        return part, row

    @property
    def only_length(self) -> bool:
        """Whether the best test is simply the top k items."""
        plain = len(self.reach) == self.n_items and len(self.row_lower) <= 1
        return (
            plain
            and self.rows.nnz == self.n_items * len(self.row_lower)
            and bool((self.rows.data == 1).all())
        )

    def losses(self, cost: Floats, tight: Bools, duals: Floats) -> Floats:
        """Minus the reduced costs: what raising each column would lose at these duals."""
        loss = duals[:, self._dense] @ self._dense_rows
        loss -= cost
        block, row = places(tight & self._is_sparse)
        if len(block):
            owner, column, value = _entries(self.rows, row)
            np.add.at(
                loss.reshape(-1), block[owner] * loss.shape[1] + column, value * duals[block, row][owner]
            )
        return loss

    def activity(self, x: Bools) -> Floats:
        """What the marked columns add to each row."""
        block, column = places(x)
        owner, row, value = self.entries(column)
        m = len(self.row_lower)
        return np.bincount((block * m)[owner] + row, value, len(x) * m).reshape(len(x), m)

    def entries(self, column: Ints) -> tuple[Ints, Ints, Floats]:
        """The matrix entries of these columns, as (place in `column`, row, value)."""
        return _entries(self.columns, column)

    def completed(self, chosen: Bools) -> Floats:
        """Binary solutions with the misses of their soft rows appended."""
        x = np.zeros((len(chosen), len(self.reach)))
        x[:, : self.n_binary] = chosen
        miss, row, sign = self.entries(np.arange(self.n_binary, len(self.reach)))
        if len(miss):
            activity = (self.rows[row] @ x.T).T
            short = np.where(sign > 0, self.row_lower[row] - activity, activity - self.row_upper[row])
            x[:, self.n_binary + miss] = short.clip(min=0)
        return x


def _entries(matrix: sparse.csr_array | sparse.csc_array, lines: Ints) -> tuple[Ints, Ints, Floats]:
    """SciPy's own indexing costs more per call than all of this."""
    first = matrix.indptr[lines]
    count = matrix.indptr[lines + 1] - first
    owner = np.arange(len(lines)).repeat(count)
    at = np.arange(len(owner)) + (first - count.cumsum() + count)[owner]
    return owner, matrix.indices[at], matrix.data[at]
