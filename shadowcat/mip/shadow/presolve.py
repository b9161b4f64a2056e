"""Tightens a program once, before any shadow test. Every valid test stays valid."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import PASSAGE_LINK
from shadowcat.mip.model.program import Program

MAX_ENEMIES = 50  # in a row that is merged; the pairs of a row grow with its square


@dataclass(frozen=True, eq=False)
class Reductions:
    """Rows that force their columns have become bounds, and rows that cannot bind are gone."""

    matrix: sparse.csr_array
    lower: Floats
    upper: Floats
    under: Ints  # the column of a soft row's miss below `lower`, or -1
    over: Ints
    source: Ints  # each row's number in the program, or -1 for one that is derived
    is_size: Bools  # the row bounds the items of one passage; it leaves it to the solver to tie them to it
    forced: Bools  # of the columns
    allowed: Bools
    fewest: Ints  # items from each passage that is used
    most: Ints


def presolve(program: Program, varying: Ints) -> Reductions:
    """The `varying` rows are kept, and nothing is concluded from their bounds."""
    model, n = program.model, program.n_binary
    matrix, misses = model.matrix[:, :n], model.matrix[:, n:].tocoo()
    under, over = np.full((2, len(model.row_lower)), -1)
    for side, column in ((misses.data > 0, under), (misses.data < 0, over)):
        column[misses.row[side]] = n + misses.col[side]
    steady = ~np.isin(np.arange(len(under)), varying)
    whole = steady & (under < 0) & (over < 0) & (abs(matrix - matrix.rint()).sum(axis=1) == 0)
    lower = np.where(whole, np.ceil(model.row_lower - 1e-9), model.row_lower)
    upper = np.where(whole, np.floor(model.row_upper + 1e-9), model.row_upper)
    counts = whole & ((matrix == 1).sum(axis=1) == np.diff(matrix.indptr))
    matrix = merge_enemies(matrix, counts & (lower <= 0) & (upper == 1))

    fewest, most, replaced = _passage_sizes(program)
    at = np.flatnonzero(counts)
    cuts, cut_lower, cut_upper = _passage_cuts(program, matrix[at], lower[at], upper[at], (fewest, most))
    matrix = sparse.vstack([matrix, cuts, _size_rows(program, fewest)], format="csr")
    lower = np.concatenate([lower, cut_lower, np.zeros(len(most))])
    upper = np.concatenate([upper, cut_upper, (most - fewest).clip(min=0)])
    added = 0, len(cut_lower) + len(most)
    source = np.pad(np.arange(len(under)), added, constant_values=-1)
    whole, steady = (np.pad(flags, added, constant_values=True) for flags in (whole, steady))
    under, over = (np.pad(column, added, constant_values=-1) for column in (under, over))
    is_size = np.arange(len(lower)) >= len(lower) - len(most)

    positive, negative = matrix.maximum(0), matrix.minimum(0)
    forced, allowed = model.lower[:n] > 0, model.upper[:n] > 0
    while True:
        free = allowed & ~forced
        least, greatest = positive @ forced + negative @ allowed, positive @ allowed + negative @ forced
        pull = np.where(whole & ~is_size, (greatest == lower) * 1.0 - (least == upper), 0)
        to_one = free & ((pull > 0) @ positive - (pull < 0) @ negative > 0)
        to_zero = free & ((pull < 0) @ positive - (pull > 0) @ negative > 0) & ~to_one
        if not (to_one | to_zero).any():
            break
        forced, allowed = forced | to_one, allowed & ~to_zero

    needed = (least < lower) | (greatest > upper) | ~steady | is_size
    needed[replaced] = False
    at = np.flatnonzero(needed)
    rows = matrix[at], lower[at], upper[at], under[at], over[at], source[at], is_size[at]
    return Reductions(*rows, forced, allowed, fewest, most)


def _passage_sizes(program: Program) -> tuple[Ints, Ints, Ints]:
    """The fewest and most items of each passage, and the rows that say so or tie an item to its passage."""
    size = _items_in(program, np.arange(program.n_items))[1:]
    fewest, most, replaced = np.zeros_like(size), size.copy(), []
    for number, row in enumerate(program.rows):
        if (s := row.passage) < 0 or row.weight is not None:
            continue
        if len(row.columns) == size[s] + 1:
            replaced.append(number)
            if row.lb == 0:
                fewest[s] = max(fewest[s], np.ceil(-row.coefficients[-1] - 1e-9))
            else:
                most[s] = min(most[s], np.floor(-row.coefficients[-1] + 1e-9))
        elif row.rule == PASSAGE_LINK:
            replaced.append(number)
    return fewest, most, np.array(replaced, dtype=int)


def _size_rows(program: Program, fewest: Ints) -> sparse.csr_array:
    """For each passage, its items less the fewest that it needs."""
    items, passages = np.flatnonzero(program.passage_of >= 0), np.arange(program.n_passages)
    places = np.append(program.passage_of[items], passages), np.append(items, program.n_items + passages)
    entries = np.append(np.ones(len(items)), -fewest)
    return sparse.csr_array((entries, places), shape=(program.n_passages, program.n_binary))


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
        # A count of all items is stated even where it divides evenly: it keeps sets of passages to size.
        is_total = (found[1:] == size).all()
        if lb > alone and can.any() and (is_total or (lb - alone) % can.max()):
            cuts.append((np.flatnonzero(can), np.ceil((lb - alone) / can.max()), np.inf))
        if ub < np.inf and len(bound := np.flatnonzero(must > 0)) and (is_total or ub % must[bound].min()):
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
