"""The log likelihood ratios of classification tests. Each is shaped (examinees, cuts)."""

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.maximise import maximise

FAR = 10  # this many times the grid's width past its ends, the likelihood has reached its limit


def edge_ratios(evidence: Evidence, cuts: Floats, delta: float) -> Floats:
    """Wald's: the likelihood at the upper edge of each indifference region against that at its lower edge."""
    return _heights(evidence, cuts + delta) - _heights(evidence, cuts - delta)


def peak_ratios(evidence: Evidence, cuts: Floats, delta: float) -> Floats:
    """The largest likelihood at or over each indifference region against the largest at or under it."""
    grid, n = evidence.grid, len(evidence.on_grid)
    # Each side's largest is at its edge, at the overall peak, at a lesser peak on the grid, or at infinity.
    reach = 0 if grid.fixed else FAR * (grid.high - grid.low)
    others = np.concatenate([cuts + delta, cuts - delta, [grid.low - reach, grid.high + reach]])
    peak = maximise(grid.points, evidence.on_grid, evidence.gradient)
    theta = np.column_stack([np.tile(np.append(grid.points, others), (n, 1)), peak])
    heights = np.column_stack([evidence.on_grid, _heights(evidence, others), evidence.log_likelihood(peak)])

    def largest(side: Floats) -> Floats:
        return heights.max(axis=1, where=side, initial=-np.inf)

    return np.column_stack([largest(theta >= cut + delta) - largest(theta <= cut - delta) for cut in cuts])


def _heights(evidence: Evidence, points: Floats) -> Floats:
    n = len(evidence.on_grid)
    return np.column_stack([evidence.log_likelihood(np.full(n, point)) for point in points])
