"""A mixed-integer program that belongs to no solver, and a blueprint compiled to one."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rows import Row, state_rows
from shadowcat.pool.pool import Pool

ROW_TOLERANCE = 1e-9  # relative; as tight as the checker's
ENTRY_BITS = 10  # a row is scaled so that its largest entry is from 1 to 2 ** this


def misses(
    activity: Floats, lower: Floats, upper: Floats, tolerance: float | Floats = ROW_TOLERANCE
) -> tuple[Bools, Bools]:
    """Which row sums are under their bounds, and which over. NaN meets no bound."""
    slack = tolerance * np.maximum(1, np.abs(activity))
    return ~(activity >= lower - slack), ~(activity <= upper + slack)


@dataclass(frozen=True, eq=False)
class Model:
    """maximise cost · x  subject to  row_lower <= matrix x <= row_upper,  lower <= x <= upper"""

    matrix: sparse.csr_array
    row_lower: Floats
    row_upper: Floats
    cost: Floats
    lower: Floats
    upper: Floats
    integer: Bools
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()

    def satisfied_by(self, x: Floats, tolerance: float | Floats = ROW_TOLERANCE) -> Bools:
        """Whether each x, (columns,) or (n, columns), meets the rows."""
        under, over = misses((self.matrix @ x.T).T, self.row_lower, self.row_upper, tolerance)
        return (under | over).sum(axis=-1) == 0


@dataclass(frozen=True, eq=False)
class Solution:
    """`stopped` is a time limit or an interrupt; `x` is then the best solution found, if any."""

    status: Literal["optimal", "stopped", "infeasible"]
    x: Floats | None = None
    objective: float = -np.inf
    bound: float = np.inf


@dataclass(frozen=True, eq=False)
class Program:
    """A compiled blueprint.

    Columns: one binary an item, one binary a passage, then one continuous miss for each side of a soft row,
    which costs the rule's weight. Row n of the model is `rows[n]`, and keeps the ID of its rule. A row in
    very large or small units is scaled by a power of two, and its misses with it.
    """

    model: Model
    rows: tuple[Row, ...]
    n_items: int
    n_passages: int
    passage_of: Ints
    longest: int  # the most items in a test, unscored ones included
    cache: dict[str, Any] = field(default_factory=dict, repr=False)  # for what solvers derive from it

    @property
    def n_binary(self) -> int:
        return self.n_items + self.n_passages


def row_scales(rows: tuple[Row, ...]) -> Floats:
    """Solvers' tolerances are absolute, so they suit only entries of a moderate size."""
    bits = np.frexp([np.abs(row.coefficients).max(initial=0) or 1.0 for row in rows])[1]
    return np.ldexp(1.0, bits.clip(1, ENTRY_BITS) - bits)


def compile_blueprint(pool: Pool, blueprint: Blueprint) -> Program:
    rows = tuple(state_rows(pool, blueprint))
    names = [f"item {name}" for name in pool.ids]
    if blueprint.uses_passages:
        names += [f"passage {name}" for name in pool.passages.ids]
    n_binary = len(names)
    row_names = tuple(f"{row.rule} {row.label}".strip() for row in rows)

    scale = row_scales(rows)
    columns = [row.columns for row in rows]
    values = [row.coefficients * factor for row, factor in zip(rows, scale, strict=True)]
    weights, reaches = [], []
    for n, row in enumerate(rows):
        if row.weight is None:
            continue
        least, most = row.coefficients.clip(max=0).sum(), row.coefficients.clip(min=0).sum()
        for sign, side, reach in ((1, "under", row.lb - least), (-1, "over", most - row.ub)):
            if reach > 0:
                columns[n], values[n] = np.append(columns[n], len(names)), np.append(values[n], sign)
                names.append(f"{row_names[n]} {side}")
                weights.append(row.weight / scale[n])
                reaches.append(reach * scale[n])

    starts = np.cumsum([0, *map(len, columns)])
    entries = np.concatenate([np.empty(0), *values]), np.concatenate([np.empty(0, dtype=int), *columns])
    matrix = sparse.csr_array((*entries, starts), shape=(len(rows), len(names)))
    matrix.eliminate_zeros()
    model = Model(
        matrix,
        np.array([row.lb for row in rows]) * scale,
        np.array([row.ub for row in rows]) * scale,
        cost=np.concatenate([np.zeros(n_binary), np.negative(weights)]),
        lower=np.zeros(len(names)),
        upper=np.concatenate([np.ones(n_binary), reaches]),
        integer=np.arange(len(names)) < n_binary,
        row_names=row_names,
        column_names=tuple(names),
    )
    longest = int(min(blueprint.total()[1] + blueprint.most_unscored(pool), len(pool)))
    return Program(model, rows, len(pool), n_binary - len(pool), blueprint.passage_of(pool), longest)
