"""Which exchanges of one chosen column for another keep a solution valid, without a solver."""

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.program import Model

DENSE_CELLS = 100_000  # a table of counts this small is kept dense, which saves scipy's overhead
SLACK = 1e-10


class Swaps:
    """Swaps among the binary `columns` of a model. Arguments and results count within `columns`."""

    def __init__(self, model: Model, columns: Ints) -> None:
        self.model, self.columns = model, columns
        matrix = model.matrix[:, columns]
        size, ups, downs = np.diff(matrix.indptr), (matrix == 1).sum(axis=1), (matrix == -1).sum(axis=1)
        self.counting = np.flatnonzero((size > 0) & (np.maximum(ups, downs) == size))
        self.negated = downs[self.counting] > 0
        members = sparse.csr_array(abs(matrix[self.counting]).T.astype(np.float32))
        self.members = members.toarray() if np.prod(members.shape) <= DENSE_CELLS else members
        # Two columns that must be equal cannot move one at a time.
        ties = (size == 2) & (ups == 1) & (downs == 1) & (model.row_lower == 0) & (model.row_upper == 0)
        self.movable = abs(matrix[np.flatnonzero(ties)]).sum(axis=0) == 0
        self.sums = np.setdiff1d(np.flatnonzero((size > 0) & ~ties), self.counting)
        self.values = matrix[self.sums].toarray()
        self.reach = np.ptp(self.values, axis=1)  # the most that one swap moves each sum

    def allowed(self, x: Floats, leaving: Ints) -> Bools:
        """Shaped (leaving, columns): whether that column may take the place of this one in the valid `x`."""
        activity = self.model.matrix @ x
        fall, rise = activity - self.model.row_lower + SLACK, self.model.row_upper - activity + SLACK
        at_least, at_most = fall[self.counting] < 1, rise[self.counting] < 1
        no_fewer = np.where(self.negated, at_most, at_least).astype(np.float32)
        no_more = np.where(self.negated, at_least, at_most).astype(np.float32)
        own = self.members[leaving]
        own = own.toarray() if sparse.issparse(own) else own
        # Counts that cannot fall must hold the newcomer too; counts that cannot rise may gain none.
        needed = own * no_fewer
        allowed = needed.sum(axis=1, keepdims=True) == (self.members @ (needed - (1 - own) * no_more).T).T
        allowed &= self.movable & (x[self.columns] < 0.5)
        allowed[~self.movable[leaving]] = False
        near = np.minimum(fall, rise)[self.sums] < self.reach
        for row, values in zip(self.sums[near], self.values[near], strict=True):
            held = values[leaving, None]
            allowed &= (values >= held - fall[row]) & (values <= held + rise[row])
        return allowed
