"""Each examinee's posterior on a grid, and the whole-line posterior of one whom the grid does not resolve."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.errors import InputError
from shadowcat.irt.exponential import exp_within
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Density, Normal, Prior, PriorOnGrid
from shadowcat.irt.quadrature import Nodes, integrate, moments
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.loops import loop_if_long

MAX_BEND = 1.7  # second difference of the log posterior; a normal curve then has an SD of 0.77 steps
NEGLIGIBLE = 1e-5  # a weight on the grid
DEEPEST = 600.0  # a log weight further than this below the highest is taken as no weight
AGREEMENT = 0.001  # in θ, between the grid and every second point of it


class GridPosterior(NamedTuple):
    """One row an examinee."""

    weights: Floats  # they sum to 1
    mean: Floats
    sd: Floats
    edge: Floats  # the weight at the ends of the grid past which the prior goes on
    unresolved: Bools  # the grid may get it wrong


def grid_posterior(
    on_grid: Floats, responses: tuple[Responses, ...], prior: Prior, grid: Grid
) -> GridPosterior:
    """`on_grid` is the log likelihood of the `responses`."""
    if (own := prior.grids.get(grid)) is None:
        own = prior.grids[grid] = _prior_on(grid, prior)
    n, hidden = len(on_grid), np.zeros(len(on_grid))
    if own.heights.shape not in ((1, grid.size), on_grid.shape):
        raise InputError(f"the prior must give one density, or one for each of {n} examinees")
    for part in responses:
        if (rise := part.items.hidden_rise(grid.low, grid.high, grid.step)) is not None:
            hidden += np.where(part.score == MISSING, 0, rise[part.item]).sum(axis=1)
    found = GridPosterior(np.empty(on_grid.shape), np.empty(n), np.empty(n), np.empty(n), np.empty(n, bool))
    _summarise(np.ascontiguousarray(on_grid), grid.points, hidden, *own, *found)
    if grid.fixed:
        found.unresolved[:] = found.sd < 0.75 * grid.step
    elif not isinstance(prior, Normal):
        # Edges and corners of a prior slow the convergence of an even grid.
        halved = found.weights[:, ::2] / (found.weights[:, ::2].sum(axis=1, keepdims=True) + 1e-300)
        gap = np.abs(np.subtract((found.mean, found.sd), moments(grid.points[::2], halved))).max(axis=0)
        found.unresolved[gap > np.minimum(AGREEMENT, found.sd / 100)] = True
    return found


def _prior_on(grid: Grid, prior: Prior) -> PriorOnGrid:
    open_low, open_high = bool(prior.support[0] < grid.low), bool(prior.support[1] > grid.high)
    heights = np.array(prior.log_density(grid.points[None]), dtype=float, ndmin=2, order="C")
    heights[:, [0, -1]] -= np.log(2) * np.array([not open_low, not open_high])  # an edge is half a step
    longest_tail = np.full(len(heights), np.log(1e-20))
    if isinstance(prior, Normal):
        # The wider the prior, the more lies past an edge of a given height, and the further away.
        outside = (prior.mean < grid.low) | (prior.mean > grid.high)
        longest_tail[:] = np.where(outside, -np.inf, np.log(1e-4) - 3 * np.log1p(prior.sd / grid.step))
    elif isinstance(prior, Density) and (
        open_low or open_high or np.diff(prior.theta).min() < 0.999 * grid.step
    ):
        longest_tail[:] = -np.inf  # it has detail that the points never see
    return PriorOnGrid(heights, open_low, open_high, longest_tail)


@loop_if_long
def _summarise(
    on_grid: Floats,
    points: Floats,
    hidden: Floats,
    prior: Floats,
    open_low: bool,
    open_high: bool,
    longest_tail: Floats,
    weights: Floats,
    mean: Floats,
    sd: Floats,
    edge: Floats,
    unresolved: Bools,
) -> None:
    """Fills in a `GridPosterior`, from the fields of a `PriorOnGrid`."""
    size = len(points)
    for row in range(len(on_grid)):
        own, weight = row if len(prior) > 1 else 0, weights[row]
        top, total, first, second, bent = -math.inf, 0.0, 0.0, 0.0, -math.inf
        for k in range(size):
            weight[k] = on_grid[row, k] + prior[own, k]
            top = weight[k] if weight[k] > top else top
        for k in range(1, size - 1):  # the highest point at which the curve bends sharply
            if weight[k] > bent and 2 * weight[k] - weight[k - 1] - weight[k + 1] > MAX_BEND:
                bent = weight[k]
        for k in range(size):
            weight[k] = exp_within(weight[k] - top, DEEPEST) * (weight[k] - top > -DEEPEST)
        for k in range(size):
            total += weight[k]
        for k in range(size):
            weight[k] /= total
        for k in range(size):
            first += weight[k] * points[k]
        for k in range(size):
            second += weight[k] * (points[k] - first) * (points[k] - first)
        mean[row], sd[row] = first, math.sqrt(second)
        edge[row] = weight[0] * open_low + weight[size - 1] * open_high
        spills = math.log(edge[row] + 1e-300) + hidden[row] > longest_tail[own]
        unresolved[row] = spills or math.exp(bent - top) > NEGLIGIBLE * total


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
