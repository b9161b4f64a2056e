"""Tightens a program once, before any shadow test. Every valid test stays valid."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.program import Program

MAX_ENEMIES = 50  # in a row that is merged; the pairs of a row grow with its square


@dataclass(frozen=True, eq=False)
class Reductions:
    """Rows that force their columns have become bounds, and rows that cannot bind are gone."""

    matrix: sparse.csr_array
    lower: Floats  # finite, like `upper`: with everything boxed, any basis can start the dual simplex
    upper: Floats
    hard: Bools
    passage: Ints  # the passage that a row concerns alone, or -1
    forced: Bools  # of the columns
    allowed: Bools
    fewest: Ints  # items from each passage that is used
    most: Ints


def presolve(program: Program) -> Reductions:
    model, matrix = program.model, program.model.matrix
    soft = abs(matrix) @ ~model.integer > 0
    whole = ~soft & (abs(matrix - matrix.rint()).sum(axis=1) == 0)
    lower = np.where(whole, np.ceil(model.row_lower - 1e-9), model.row_lower)
    upper = np.where(whole, np.floor(model.row_upper + 1e-9), model.row_upper)
    passage = np.array([-1 if row.weight else row.passage for row in program.rows], dtype=int)
    counts = whole & ((matrix == 1).sum(axis=1) == np.diff(matrix.indptr))
    matrix = merge_enemies(matrix, counts & (lower <= 0) & (upper == 1))

    fewest, most, implied = _passage_sizes(program)
    lower[implied] = -np.inf
    at = np.flatnonzero(counts)
    cuts, cut_lower, cut_upper = _passage_cuts(program, matrix[at], lower[at], upper[at], (fewest, most))
    matrix, added = sparse.vstack([matrix, cuts], format="csr"), (0, len(cut_lower))
    lower, upper = np.append(lower, cut_lower), np.append(upper, cut_upper)
    whole, soft = np.pad(whole, added, constant_values=True), np.pad(soft, added)
    passage = np.pad(passage, added, constant_values=-1)

    positive, negative = matrix.maximum(0), matrix.minimum(0)
    forced, allowed = model.lower > 0, model.upper > 0
    while True:
        top, free = allowed * model.upper, allowed & ~forced
        least, greatest = positive @ forced + negative @ top, positive @ top + negative @ forced
        pull = np.where(whole, (greatest == lower) * 1.0 - (least == upper), 0)
        to_one = free & ((pull > 0) @ positive - (pull < 0) @ negative > 0)
        to_zero = free & ((pull < 0) @ positive - (pull > 0) @ negative > 0) & ~to_one
        if not (to_one | to_zero).any():
            break
        forced, allowed = forced | to_one, allowed & ~to_zero

    kept = np.flatnonzero((least < lower) | (greatest > upper))
    boxed_lower = np.where(np.isfinite(lower), lower, np.minimum(least, upper))
    boxed_upper = np.where(np.isfinite(upper), upper, np.maximum(greatest, lower))
    return Reductions(
        matrix[kept],
        boxed_lower[kept],
        boxed_upper[kept],
        ~soft[kept],
        passage[kept],
        forced,
        allowed,
        fewest,
        most,
    )


def _passage_sizes(program: Program) -> tuple[Ints, Ints, Ints]:
    """The fewest and most items of each passage, and the rows that ask for fewer than another row does."""
    size = _items_in(program, np.arange(program.n_items))[1:]
    fewest, most, strongest, asking = np.zeros_like(size), size.copy(), np.full(len(size), -1), []
    for number, row in enumerate(program.rows):
        if (s := row.passage) < 0 or row.weight is not None or len(row.columns) != size[s] + 1:
            continue
        if row.lb == 0:
            asking.append(number)
            if -row.coefficients[-1] > fewest[s]:
                fewest[s], strongest[s] = -row.coefficients[-1], number
        else:
            most[s] = min(most[s], -row.coefficients[-1])
    return fewest, most, np.setdiff1d(np.array(asking, dtype=int), strongest)


def _passage_cuts(
    program: Program, counts: sparse.csr_array, lower: Floats, upper: Floats, sizes: tuple[Ints, Ints]
) -> tuple[sparse.csr_array, Floats, Floats]:
    """What counts of items imply for passages: 15 items of one kind, at 4 to 6 a passage, take exactly 3.

    Without these rows, the relaxation takes 2.5 passages of one kind and 3.5 of another.
    """
    (fewest, most), size = sizes, _items_in(program, np.arange(program.n_items))[1:]
    cuts: list[tuple[Ints, float, float]] = []
    for members, lb, ub in zip(np.split(counts.indices, counts.indptr[1:-1]), lower, upper, strict=False):
        if not program.n_passages or not len(members) or members.max() >= program.n_items:
            continue
        found = _items_in(program, members)
        alone, can, must = found[0], np.minimum(found[1:], most), fewest - (size - found[1:])
        if lb > alone and can.any() and (lb - alone) % can.max():
            cuts.append((np.flatnonzero(can), np.ceil((lb - alone) / can.max()), np.inf))
        if ub < np.inf and len(bound := np.flatnonzero(must > 0)) and ub % must[bound].min():
            cuts.append((bound, -np.inf, ub // must[bound].min()))
    columns = program.n_items + np.concatenate([np.empty(0, dtype=int), *(cut[0] for cut in cuts)])
    entries = np.ones(len(columns)), columns, np.cumsum([0, *(len(cut[0]) for cut in cuts)])
    matrix = sparse.csr_array(entries, shape=(len(cuts), counts.shape[1]))
    return matrix, np.array([cut[1] for cut in cuts]), np.array([cut[2] for cut in cuts])


def _items_in(program: Program, items: Ints) -> Ints:
    """How many of these items stand alone, and then how many each passage has."""
    return np.bincount(program.passage_of[items] + 1, minlength=program.n_passages + 1)


def merge_enemies(matrix: sparse.csr_array, at_most_one: Bools) -> sparse.csr_array:
    """Widen each marked row to a maximal clique, and empty those that an earlier clique covers.

    Three items that are enemies in pairs become one row, which is fewer and tighter.
    """
    rows = np.split(matrix.indices, matrix.indptr[1:-1])
    marked = {
        row: set(rows[row].tolist())
        for row in np.flatnonzero(at_most_one)
        if 1 < len(rows[row]) <= MAX_ENEMIES
    }
    if not marked:
        return matrix
    enemies: dict[int, set[int]] = defaultdict(set)
    for members in marked.values():
        for column in members:
            enemies[column] |= members - {column}
    cliques: dict[int, list[set[int]]] = defaultdict(list)
    values = np.split(matrix.data, matrix.indptr[1:-1])
    for row, members in marked.items():
        if any(members <= clique for clique in cliques[min(members)]):
            members.clear()
        else:
            common = set.intersection(*(enemies[column] for column in members))
            while common:
                members.add(joining := min(common))
                common &= enemies[joining]
            for column in members:
                cliques[column].append(members)
        rows[row], values[row] = np.array(sorted(members), dtype=int), np.ones(len(members))
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.concatenate(values), np.concatenate(rows), starts), shape=matrix.shape)
