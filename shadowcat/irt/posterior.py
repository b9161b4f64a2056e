"""Whether a grid resolves each examinee's posterior, and the whole-line posterior of one that it does not."""

from functools import partial

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Density, Normal, Prior
from shadowcat.irt.quadrature import Nodes, integrate, moments
from shadowcat.irt.responses import MISSING, Responses

MAX_BEND = 1.7  # second difference of the log posterior; a normal curve then has an SD of 0.77 steps
MAX_LOGITS_A_STEP = 1.5
NEGLIGIBLE = 1e-5  # a weight on the grid
AGREEMENT = 0.001  # in θ, between the grid and every second point of it


def open_ends(grid: Grid, prior: Prior) -> list[int]:
    """The ends of the grid, 0 and -1, past which the prior goes on."""
    low, high = prior.support
    return [end for end, is_open in ((0, low < grid.low), (-1, high > grid.high)) if is_open]


def unresolved(
    responses: tuple[Responses, ...], prior: Prior, grid: Grid, heights: Floats, weights: Floats
) -> Bools:
    """Whose posterior the grid may get wrong. `heights` are its logs, and `weights` sum to 1."""
    rise = heights[:, 1:] - heights[:, :-1]
    sharp = ((rise[:, :-1] - rise[:, 1:] > MAX_BEND) & (weights[:, 1:-1] > NEGLIGIBLE)).any(axis=1)
    hidden = sum(_hidden_rise(part, grid) for part in responses)
    edge = weights[:, open_ends(grid, prior)].sum(axis=1)
    tail = np.log(edge + 1e-300) + hidden
    if isinstance(prior, Normal):
        # The wider the prior, the more lies past an edge of a given height, and the further away.
        spills = tail + 3 * np.log1p(prior.sd / grid.step) > np.log(1e-4)
        return sharp | spills | (prior.mean < grid.low) | (prior.mean > grid.high)
    if isinstance(prior, Density) and (
        open_ends(grid, prior) or np.diff(prior.theta).min() < 0.999 * grid.step
    ):
        return np.ones(len(weights), dtype=bool)  # it has detail that the points never see
    # Edges and corners of a prior slow the convergence of an even grid.
    halved = weights[:, ::2] / (weights[:, ::2].sum(axis=1, keepdims=True) + 1e-300)
    fine, coarse = moments(grid.points, weights), moments(grid.points[::2], halved)
    gap = np.abs(np.subtract(fine, coarse)).max(axis=0)
    return sharp | (tail > np.log(1e-20)) | (gap > np.minimum(AGREEMENT, fine[1] / 100))


def _hidden_rise(part: Responses, grid: Grid) -> Floats | float:
    """How far the log likelihood could climb where the grid does not look.

    Only items with asymptotes can hide anything: every other likelihood is log-concave.
    """
    items = part.items
    steep = items.a[:, 0] > MAX_LOGITS_A_STEP / (items.scaling * grid.step)
    unseen = steep | (items.b[:, 0] < grid.low) | (items.b[:, 0] > grid.high)
    if not unseen.any():
        return 0.0
    floor = np.where(items.c > 0, items.c, 1) * np.where(items.d < 1, 1 - items.d, 1)
    rise = np.where(steep & (floor < 1), np.inf, -np.log(floor) * unseen)
    return np.where(part.score == MISSING, 0, rise[part.item]).sum(axis=1)


def log_posterior(responses: tuple[Responses, ...], prior: Prior, theta: Floats) -> Floats:
    """Of a single examinee at many points, up to a constant."""
    return sum((part.curve(theta) for part in responses), prior.log_density(theta[None])[0])


def whole_posterior(responses: tuple[Responses, ...], prior: Prior, grid: Grid) -> Nodes:
    """Of a single examinee, over the whole line or as much of it as a fixed grid allows."""
    log_density = partial(log_posterior, responses, prior)
    if grid.fixed:
        knots = np.array([grid.low, grid.high])
    elif isinstance(prior, Normal):
        # No likelihood is above 1, so past this reach the posterior is far below its height at the mean.
        reach = prior.sd * np.sqrt(100 - 2 * log_density(np.ravel(prior.mean)))
        knots = np.concatenate([prior.mean - reach, prior.knots(), prior.mean + reach])
    else:
        knots = prior.knots()
    bends = np.concatenate([knots, *(part.knots() for part in responses)])
    return integrate(log_density, np.unique(bends.clip(knots.min(), knots.max())))


def shared_out(nodes: Nodes, grid: Grid) -> Floats:
    """Each weight is split between its two grid points, which keeps the mean. Past an end, it goes there."""
    place = ((nodes.points - grid.low) / grid.step).clip(0, grid.size - 1)
    below = place.astype(int).clip(max=grid.size - 2)
    upper = nodes.weights * (place - below)
    return np.bincount(below, nodes.weights - upper, grid.size) + np.bincount(below + 1, upper, grid.size)
