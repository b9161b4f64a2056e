"""Which hard rules the items given so far meet, so that a variable-length test can stop early."""

import numpy as np

from shadowcat.arrays import Bools
from shadowcat.mip.model.program import Program, misses


class RuleProgress:
    def __init__(self, program: Program, unscored: Bools) -> None:
        model = program.model
        hard = np.array([row.weight is None for row in program.rows])
        self.matrix = model.matrix[np.flatnonzero(hard)][:, : program.n_binary]
        self.lower, self.upper = model.row_lower[hard], model.row_upper[hard]
        items = self.matrix[:, : program.n_items]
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
        under, over = self._misses(given)
        return (under & self.selective) @ self.raises + over @ self.lowers > 0
