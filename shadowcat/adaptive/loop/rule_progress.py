"""Which hard rules the items given so far meet, so that a variable-length test can stop early."""

import numpy as np

from shadowcat.adaptive.incidence import Incidence
from shadowcat.adaptive.lengths import Lengths
from shadowcat.arrays import Bools
from shadowcat.mip.model.program import Program, misses


class RuleProgress:
    def __init__(self, program: Program, unscored: Bools, lengths: Lengths | None) -> None:
        model = program.model
        hard = np.array([row.weight is None for row in program.rows])
        matrix = model.matrix[np.flatnonzero(hard)][:, : program.n_binary]
        self._rows = Incidence(matrix)
        self.lower, self.upper = model.row_lower[hard], model.row_upper[hard]
        self._shares = lengths if lengths is not None and lengths.has_shares else None
        # A share is judged by its count at the next length, and not by its row.
        self._by_row = np.flatnonzero(hard if self._shares is None else hard & self._shares.other_rows)
        self._by_row = np.searchsorted(np.flatnonzero(hard), self._by_row)
        items = matrix[self._by_row][:, : program.n_items]
        self._raises, self._lowers = Incidence(items > 0), Incidence(items < 0)
        # A row that every scored item helps, like the length, tells no item from another.
        self.selective = self._raises.totals(~unscored[None])[0] < (~unscored).sum()

    def _misses(self, given: Bools) -> tuple[Bools, Bools]:
        return misses(self._rows.totals(given), self.lower, self.upper)

    def complete(self, given: Bools) -> Bools:
        """Whether the items and passages given meet every hard rule by themselves."""
        under, over = self._misses(given)
        return np.asarray(~(under | over).any(axis=1))

    def urgent(self, given: Bools) -> Bools:
        """The items that count towards a bound that is not yet met."""
        under, over = (missed[:, self._by_row] for missed in self._misses(given))
        helps = self._raises.members(under & self.selective) | self._lowers.members(over)
        if self._shares is None:
            return helps
        balancing = self._shares.urgent(given)
        both = helps & balancing
        return both | ((helps | balancing) > both.any(axis=1, keepdims=True))
