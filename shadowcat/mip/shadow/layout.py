"""A presolved program as the plain arrays that the compiled search reads."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.program import ROW_TOLERANCE, Program, row_scales
from shadowcat.mip.shadow.presolve import Reductions, presolve

LIMIT = np.dtype(
    [
        ("lower", float),
        ("upper", float),
        ("under", float),  # what a unit below `lower` costs; infinite in a hard row
        ("over", float),
        ("under_column", int),  # where an examinee's costs give `under`; -1 in a hard row
        ("over_column", int),
        ("passage", int),  # the one passage that the row is about, if it is idle without it; or -1
        ("step", float),  # the most that one column moves the row
        ("least_step", float),  # the least that one adds to a hard row; -inf if it may fall again, or is soft
        ("scale", float),  # one over the mean square of its entries
    ]
)
COUNT = np.array((-np.inf, np.inf, np.inf, np.inf, -1, -1, -1, 1, 1, 1), LIMIT)  # a hard row of ones


class Matrix(NamedTuple):
    """By column. Indices are unsigned, which spares Numba a check at each use."""

    start: Ints
    row: Ints
    entry: Floats
    kind: Ints  # the same number for columns that can stand in for each other
    example: Ints  # a column of each kind
    row_start: Ints
    column: Ints  # of the same entries, by row


class SearchLayout(NamedTuple):
    matrix: Matrix
    varying: Ints  # the rows whose bounds differ by examinee
    forced: Bools
    allowed: Bools
    length: int  # of the longest test


class PassageLayout(NamedTuple):
    """Rows come in three runs: the passages' sizes, rows that count items, and rows of passages alone."""

    matrix: Matrix  # the last run of rows, by passage
    first_row: int  # of that run
    members: Ints  # the items that stand alone; and then those of each passage, followed by its own column
    first_member: Ints
    fewest: Ints  # items from each passage that is used
    most: Ints
    comes_along: Bools  # the columns that a passage cannot be without: its pivot items, and its own
    key: Ints  # random bits for each passage, by which a set of them is recognised


class Presolved:
    """A soft row has no columns for its misses here: its limits say what they cost."""

    def __init__(self, program: Program, varying: Ints) -> None:
        tight, n, n_items = presolve(program, varying), program.n_binary, program.n_items
        rows, lower, upper = tight.matrix[:, :n], tight.lower, tight.upper
        on_items = np.diff(rows[:, :n_items].indptr) > 0
        run = np.where(tight.is_size, 0, np.where(on_items | (program.n_passages == 0), 1, 2))
        self._whole = abs(rows - rows.rint()).sum(axis=1) == 0
        self._soft = (tight.under >= 0) | (tight.over >= 0)
        self._varying = np.array([np.flatnonzero(tight.source == row)[0] for row in varying], dtype=int)
        self._scale = row_scales(tuple(program.rows[row] for row in varying))
        steady = ~np.isin(tight.source, varying)
        rows, self._shift = _centred(
            rows, n_items, steady & ~self._soft & (lower == upper), lower, self._whole
        )

        limits = np.zeros(len(lower), LIMIT)
        limits["lower"], limits["upper"] = self._searched(np.arange(len(lower)), lower, upper)
        limits["under"] = limits["over"] = np.inf
        limits["under_column"], limits["over_column"] = tight.under, tight.over
        passage = np.append(program.passage_of, np.arange(program.n_passages))  # of each column
        limits["passage"] = _own_passages(passage, rows, steady & ~self._soft, tight)
        for row, entries in enumerate(np.split(rows.data, rows.indptr[1:-1])[: len(lower)]):
            entries = entries if len(entries) else np.ones(1)
            rises = entries.min() > 0 and tight.over[row] < 0
            limits["step"][row], limits["scale"][row] = np.abs(entries).max(), 1 / (entries**2).mean()
            limits["least_step"][row] = entries.min() if rises else -np.inf

        # Short rows come first, which keeps the equations for their prices sparse.
        order = np.lexsort((np.diff(rows.indptr) * (run > 0), run))
        self.limits, self.columns = limits[order], sparse.csc_array(rows[order])
        split = int((run < 2).sum())
        matrix, own = _by_column(self.columns, _kinds(self.columns)), np.argsort(order)[self._varying]
        self.layout = SearchLayout(matrix, own, tight.forced, tight.allowed, int(program.longest))
        self.passages = None
        if program.n_passages:
            self._ties = _ties(program, tight.most)
            self.passages = PassageLayout(
                _by_column(self.columns[split:, n_items:], np.arange(program.n_passages)),
                split,
                np.argsort(passage, kind="stable").astype(np.uint32),
                np.append(0, np.bincount(passage + 1).cumsum()).astype(np.uint32),
                tight.fewest,
                tight.most,
                np.append(_pivots(program, varying), np.ones(program.n_passages, dtype=bool)),
                np.random.default_rng(0).integers(2**63, size=program.n_passages),
            )

    def with_ties(self, allowed: Bools) -> sparse.csc_array:
        """The columns, with the rows that tie `allowed` items to passages. Only the simplex needs those."""
        return sparse.vstack(
            [self.columns, self._ties[np.flatnonzero(self._ties.maximum(0) @ allowed)]], format="csc"
        )

    def with_count(self, counted: Bools, limits: Any) -> tuple["Presolved", Any, int]:
        """These rows and `limits` with one more, which counts some columns without bounds; and its place."""
        new, layout, passages, row = copy(self), self.layout, self.passages, len(limits)
        n_items = len(counted) - (0 if passages is None else len(passages.fewest))
        if passages is not None and counted[:n_items].any():
            row = passages.first_row
            passages = passages._replace(first_row=row + 1)
        rows = self.columns.tocsr()
        new.columns = sparse.vstack(
            [rows[:row], sparse.csr_array(counted[None] * 1.0), rows[row:]], format="csc"
        )
        kind = np.unique(2 * layout.matrix.kind + counted, return_inverse=True)[1]
        new.layout = layout._replace(
            matrix=_by_column(new.columns, kind), varying=layout.varying + (layout.varying >= row)
        )
        if passages is not None:
            own = _by_column(new.columns[passages.first_row :, n_items:], np.arange(len(passages.fewest)))
            new.passages = passages._replace(matrix=own)
        return new, np.insert(limits, row, COUNT), row

    def varying_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """The bounds of the varying rows, from their own units to those of the search."""
        if not len(self._varying):
            return lower, upper
        return self._searched(self._varying, lower * self._scale, upper * self._scale)

    def _searched(self, rows: Ints, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Whole hard rows are rounded inwards; other hard rows are widened, by less than the checker does."""

        def raised(bound: Floats) -> Floats:
            wider = bound + ROW_TOLERANCE / 2 * np.abs(bound).clip(1, 1e300)
            return np.where(self._soft[rows], bound, np.where(self._whole[rows], np.floor(wider), wider))

        return -raised(-lower) - self._shift[rows], raised(upper) - self._shift[rows]


def _centred(
    rows: sparse.csr_array, n_items: int, exact: Bools, count: Floats, whole: Bools
) -> tuple[sparse.csr_array, Floats]:
    """Take from each Sum its mean times the fixed length, and return what that takes from its bounds.

    A Sum of positive values is nearly parallel to the length, and the two could hardly be priced in turn.
    """
    shift, sizes = np.zeros(len(count)), np.diff(rows.indptr)
    counts = (rows == 1).sum(axis=1) == sizes
    for part in (slice(n_items), slice(n_items, None)):
        inside = np.diff(rows[:, part].indptr) == sizes
        if not (totals := exact & counts & inside & (sizes > 0)).any():
            continue
        total = int(np.where(totals, sizes, 0).argmax())
        mean = (rows @ rows[[total]].T).toarray()[:, 0] / sizes[total]
        mean = np.where(whole, mean.round(), mean) * (inside & ~counts & (sizes > 0.8 * sizes[total]))
        rows = sparse.csr_array(rows - sparse.csr_array(mean[:, None]) @ rows[[total]])
        shift += mean * count[total]
    rows.eliminate_zeros()
    return rows, shift


def _own_passages(passage: Ints, rows: sparse.csr_array, hard: Bools, tight: Reductions) -> Ints:
    """The passage of each row that lies within one, and is its size or has no bound but zero; or -1."""
    row = np.repeat(np.arange(len(hard)), np.diff(rows.indptr))
    least, most = np.full(len(hard), len(passage)), np.full(len(hard), -1)
    np.minimum.at(least, row, passage[rows.indices])
    np.maximum.at(most, row, passage[rows.indices])
    at_zero = hard & np.isin(tight.lower, (0, -np.inf)) & np.isin(tight.upper, (0, np.inf))
    return np.where((least == most) & (at_zero | tight.is_size), least, -1)


def _ties(program: Program, most: Ints) -> sparse.csr_array:
    """Rows that are at most 0: each item less its passage, and a passage's items less the most it gives."""
    items = np.flatnonzero(program.passage_of >= 0)
    own = sparse.eye_array(program.n_items, format="csr")[items]
    passage = sparse.eye_array(program.n_passages, format="csr")[program.passage_of[items]]
    return sparse.block_array(
        [[own, -passage], [passage.T @ own, sparse.diags_array(-1.0 * most)]], format="csr"
    )


def _pivots(program: Program, varying: Ints) -> Bools:
    """The items of hard rows x - z >= 0, where z is their own passage."""
    pivot, skipped = np.zeros(program.n_items, dtype=bool), set(varying.tolist())
    for number, row in enumerate(program.rows):
        if len(row.columns) == 2 and row.lb == 0 and row.weight is None and number not in skipped:
            item, other = row.columns
            is_own = item < program.n_items <= other == program.n_items + program.passage_of[item]
            if is_own and row.coefficients.tolist() == [1, -1]:
                pivot[item] = True
    return pivot


def _kinds(columns: sparse.csc_array) -> Ints:
    columns.sort_indices()
    known: dict[Any, int] = {}
    parts = zip(
        *(np.split(part, columns.indptr[1:-1]) for part in (columns.indices, columns.data)), strict=True
    )
    return np.array([known.setdefault((rows.tobytes(), data.tobytes()), len(known)) for rows, data in parts])


def _by_column(columns: sparse.csc_array, kind: Ints) -> Matrix:
    columns.sort_indices()
    # Kinds with as many entries stand together, so that the processor foresees where each loop ends.
    example, rows = np.unique(kind, return_index=True)[1], columns.tocsr()
    order = np.diff(columns.indptr)[example].argsort(kind="stable")
    return Matrix(
        columns.indptr.astype(np.uint64),
        columns.indices.astype(np.uint32),
        columns.data * 1.0,
        order.argsort()[kind].astype(np.uint32),
        example[order].astype(np.uint32),
        rows.indptr.astype(np.uint64),
        rows.indices.astype(np.uint32),
    )
