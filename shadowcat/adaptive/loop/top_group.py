"""Finds enough items for a selector that draws among the best few.

Near the end of a test or of a passage, the shadow test has fewer free items than the group. It is then
assembled again with the items found so far worth least, which brings out the runners-up that the rules allow.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.shadow.solver import Shadows


def demoted(values: Floats, items: Bools) -> Floats:
    """The values, with these items just below the worst of their row."""
    worst, best = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    return np.where(items, worst - np.where(best > worst, best - worst, 1.0) / 100, values)


@dataclass(eq=False)
class TopGroup:
    """Arguments named `rows` are positions in the batch, and the arrays beside them hold those rows alone."""

    members: Bools  # the candidates so far
    rank: Floats
    passage_of: Ints
    open_passage: Ints
    offer: Callable[[Ints, Bools, Floats], Bools]  # (rows, shadow tests, rank): what may come next
    _sources: list[tuple[Ints, Shadows, Bools]] = field(default_factory=list)

    def add_other_passages(self, shadows: Shadows) -> None:
        """Between passages, any passage of the shadow test may open, not only its best."""
        rows = np.flatnonzero((self.open_passage < 0) & (self.passage_of >= 0).any())
        while len(rows):
            rows = rows[self._add(rows, shadows.chosen[rows]).any(axis=1)]

    def fill(self, size: int, due: Bools, assemble: Callable[[Ints, Bools], Shadows]) -> None:
        """Grow each group that is `due` a new shadow test. `assemble` takes rows and the items to demote."""
        rows = np.flatnonzero(due)
        while len(rows := rows[self.members[rows].sum(axis=1) < size]):
            shadows = assemble(rows, self.members[rows])
            new = self._add(rows, shadows.chosen)
            self._sources.append((rows, shadows, new))
            rows = rows[new.any(axis=1)]

    def adopt(self, item: Ints, shadows: Shadows) -> None:
        """Where the item drawn is a runner-up, the shadow test that offered it becomes the examinee's."""
        for rows, source, new in self._sources:
            drawn = new[np.arange(len(rows)), item[rows]]
            where = np.zeros(len(item), dtype=bool)
            where[rows[drawn]] = True
            shadows.put(where, source.take(drawn))

    def _add(self, rows: Ints, chosen: Bools) -> Bools:
        known, rank, passage = self.members[rows], self.rank[rows], self.open_passage[rows, None]
        rank[:, : known.shape[1]] -= known * (np.ptp(rank, axis=1, keepdims=True) + 1) * known.shape[1]
        new = self.offer(rows, chosen, rank) & ~known & ((passage < 0) | (passage == self.passage_of))
        self.members[rows] |= new
        return new
