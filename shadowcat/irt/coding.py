"""Whether responses that hold no 0 can be scores counted from 0."""

import numpy as np

from shadowcat.arrays import Ints
from shadowcat.irt.items import Items
from shadowcat.irt.responses import Responses

CHECKED = "scores_from_0"  # in the `attrs` of a table whose coding is settled
IMPLAUSIBLE = 1e-3
EXAMINEES_AT_ONCE = 200
GRID_POINTS = 121
MARGIN = 8  # of θ beyond the steps, for an item of slope 1


def too_few_zeros(items: Items, scores: Ints) -> bool:
    """Whether the chance that nobody scores a 0 is below `IMPLAUSIBLE`.

    `scores` has a row an examinee, and -1 for no response. Each examinee is put at the θ that best explains
    their own scores. No population is assumed, so an able group or a perfect score is no evidence.
    """
    given = np.flatnonzero((scores >= 0).any(axis=0))
    if not len(given):
        return False
    items, scores = items.subset(given), scores[:, given]
    margin = MARGIN / np.nanmedian(np.abs(items.a))
    grid = np.linspace(np.nanmin(items.b) - margin, np.nanmax(items.b) + margin, GRID_POINTS)
    chance = 1.0
    for first in range(0, len(scores), EXAMINEES_AT_ONCE):
        part = scores[first : first + EXAMINEES_AT_ONCE]
        part = part[((part >= 0) & (part < items.max_score)).any(axis=1)]
        if not len(part):
            continue
        theta = grid[Responses.from_matrix(items, part).on_grid(grid).argmax(axis=1)]
        examinee, item = np.nonzero(part >= 0)
        for where, family in items.by_family(item):
            chance *= np.prod(-np.expm1(family.log_probabilities(theta[examinee[where]])[0]))
        if chance < IMPLAUSIBLE:
            return True
    return False
