"""All that an estimator may know about a batch of examinees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise, filled, some
from shadowcat.irt.grid import Grid, OpenGrid
from shadowcat.irt.items import Items
from shadowcat.irt.posterior import GridPosterior, grid_posterior, shared_out, whole_posterior
from shadowcat.irt.priors import Normal, Prior
from shadowcat.irt.quadrature import Nodes
from shadowcat.irt.responses import Responses
from shadowcat.streams import Streams

MAX_CUT = 0.003  # about the share of its SE by which a fixed grid may move an estimate without a flag


@dataclass(frozen=True, eq=False)
class Evidence(RowWise):
    """What an estimator or a selector may know about a batch of examinees. Arrays have one row for each.

    `responses` has one part a pool, and the test in progress comes last. `prior` is the prior of θ, and
    `on_grid` the log likelihood at the points of `grid`. `previous` and `previous_se` are the estimate before
    the newest response. `streams` gives random numbers to estimators that sample, and `item_errors` holds the
    standard errors of the last part's item parameters.

    >>> class GridMode(sc.Estimator):
    ...     def estimate(self, evidence):
    ...         theta = evidence.grid.points[evidence.posterior.argmax(axis=1)]
    ...         return sc.Estimate(theta, evidence.information(theta) ** -0.5)
    """

    responses: tuple[Responses, ...]
    prior: Prior
    grid: Grid
    on_grid: Floats  # (examinees, grid)
    previous: Floats
    previous_se: Floats
    streams: Streams
    item_errors: Items | None = None

    @classmethod
    def of(
        cls,
        *responses: Responses,
        prior: Prior | None = None,
        grid: Grid | None = None,
        streams: Streams | None = None,
        item_errors: Items | None = None,
    ) -> "Evidence":
        prior, n = prior or Normal(), len(responses[0].item)
        grid = (grid or OpenGrid.around(responses[-1].items, prior)).within(prior)
        on_grid = reduce(np.add, (part.on_grid(grid.points) for part in responses))
        mean, sd = (np.zeros(n) + value for value in prior_moments(prior, grid))
        return cls(responses, prior, grid, on_grid, mean, sd, streams or Streams.of(0, range(n)), item_errors)

    def extended(self, item: Ints, score: Ints, theta: Floats, se: Floats) -> "Evidence":
        """With one more response each, to an item of the last part. `theta` is the estimate before it."""
        *earlier, last = self.responses
        longer, on_grid = last.extended(item, score, self.grid.points, self.on_grid)
        return Evidence(
            (*earlier, longer), self.prior, self.grid, on_grid, theta, se, self.streams, self.item_errors
        )

    @cached_property
    def _grid_posterior(self) -> GridPosterior:
        return grid_posterior(self.on_grid, self.responses, self.prior, self.grid)

    @cached_property
    def own_nodes(self) -> dict[int, Nodes]:
        """By row, the posterior of each examinee for whom the grid is too short or too coarse."""
        rows = np.flatnonzero(self._grid_posterior.unresolved)
        alone = ((int(row), self.take(slice(row, row + 1))) for row in rows)
        return {row: whole_posterior(one.responses, one.prior, self.grid) for row, one in alone}

    @cached_property
    def posterior(self) -> Floats:
        """Weights on the grid that sum to 1. What lies past an end of an open grid is counted at that end."""
        if self.grid.fixed or not self.own_nodes:
            return self._grid_posterior.weights
        weights = self._grid_posterior.weights.copy()
        for row, nodes in self.own_nodes.items():
            weights[row] = shared_out(nodes, self.grid)
        return weights

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and SD of the posterior."""
        found = self._grid_posterior
        mean, sd = found.mean.copy(), found.sd.copy()
        if some(found.unresolved):
            for row, nodes in self.own_nodes.items():
                mean[row], sd[row] = nodes.moments()
        return mean, sd

    @property
    def cut(self) -> Bools:
        """Whose posterior reaches the edge of a fixed grid."""
        if not self.grid.fixed:
            return np.zeros(len(self.on_grid), dtype=bool)
        found = self._grid_posterior
        return found.edge * np.maximum(found.sd / self.grid.step, 1) > MAX_CUT

    @property
    def count(self) -> Ints:
        return reduce(np.add, (part.count for part in self.responses))

    @cached_property
    def _extremes(self) -> Bools:
        extremes = filled((2, len(self.on_grid)), True)
        for part in self.responses:
            part.rule_out(extremes)
        return extremes

    @property
    def all_lowest(self) -> Bools:
        return self._extremes[0]

    @property
    def all_highest(self) -> Bools:
        return self._extremes[1]

    def log_likelihood(self, theta: Floats) -> Floats:
        return self._total(Responses.log_likelihood, theta)

    def gradient(self, theta: Floats) -> Floats:
        return self._total(Responses.gradient, theta)

    def information(self, theta: Floats) -> Floats:
        return self._total(Responses.information, theta)

    def warm_term(self, theta: Floats) -> Floats:
        return self._total(Responses.warm_term, theta)

    def _total(self, term: Callable[[Responses, Floats], Floats], theta: Floats) -> Floats:
        total = term(self.responses[0], theta)
        for part in self.responses[1:]:
            total += term(part, theta)
        return total


def prior_moments(prior: Prior, grid: Grid) -> tuple[float | Floats, float | Floats]:
    """The mean and SD of as much of the prior as the grid allows."""
    if not grid.fixed:
        return prior.moments()
    # Priors that differ by examinee give a row each.
    rows = len(np.atleast_2d(prior.log_density(grid.points[None])))
    found = grid_posterior(np.zeros((rows, grid.size)), (), prior, grid)
    return found.mean.round(12) + 0.0, found.sd  # a symmetric prior starts at exactly 0
