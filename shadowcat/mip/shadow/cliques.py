"""Merges enemy rows. Three items that are enemies in pairs become one row, which is fewer and tighter."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools

MAX_ENEMIES = 50  # in a row that is merged; the pairs of a row grow with its square


def merge_enemies(matrix: sparse.csr_array, at_most_one: Bools) -> sparse.csr_array:
    """Widen each marked row to a maximal clique, and empty those that an earlier clique covers."""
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
