"""Which hard rules the items given so far meet, so that a variable-length test can stop early."""

import numpy as np

from shadowcat.adaptive.lengths import Lengths
from shadowcat.arrays import Bools
from shadowcat.mip.model.program import Program, misses


class RuleProgress:
    def __init__(self, program: Program, unscored: Bools, lengths: Lengths | None) -> None:
        model = program.model
        hard = np.array([row.weight is None for row in program.rows])
        self.matrix = model.matrix[np.flatnonzero(hard)][:, : program.n_binary]
        self.lower, self.upper = model.row_lower[hard], model.row_upper[hard]
        self._shares = lengths if lengths is not None and lengths.has_shares else None
        # A share is judged by its count at the next length, and not by its row.
        self._by_row = np.flatnonzero(hard if self._shares is None else hard & self._shares.other_rows)
        self._by_row = np.searchsorted(np.flatnonzero(hard), self._by_row)
        items = self.matrix[self._by_row][:, : program.n_items]
        self.raises, self.lowers = (items > 0).astype(np.float32), (items < 0).astype(np.float32)
        # A row that every scored item helps, like the length, tells no item from another.
        self.selective = self.raises @ ~unscored < (~unscored).sum()

    def _misses(self, given: Bools) -> tuple[Bools, Bools]:
        return misses((self.matrix @ given.T.astype(float)).T, self.lower, self.upper)

    def complete(self, given: Bools) -> Bools:
        """Whether the items and passages given meet every hard rule by themselves."""
        under, over = self._misses(given)
        return (under | over).sum(axis=1) == 0

    def urgent(self, given: Bools) -> Bools:
        """The items that count towards a bound that is not yet met."""
        under, over = (missed[:, self._by_row] for missed in self._misses(given))
        helps = (under & self.selective) @ self.raises + over @ self.lowers > 0
        if self._shares is None:
            return helps
        balancing = self._shares.urgent(given)
        return np.where((helps & balancing).any(axis=1, keepdims=True), helps & balancing, helps | balancing)
