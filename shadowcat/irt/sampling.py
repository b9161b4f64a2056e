"""Estimates from posterior draws of θ: empirical Bayes, and fully Bayesian with uncertain item parameters.

θ has one dimension, so the draws come straight from the posterior's distribution function. Unlike those of a
Markov chain they need no burn-in or tuning.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError
from shadowcat.irt.estimators import Estimate, Estimator
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.grid import Grid
from shadowcat.irt.items import IMPOSSIBLE, Items
from shadowcat.irt.quadrature import normalised
from shadowcat.streams import Streams

MAX_DRAWS = 100_000
PARAMETER_DRAWS = 200  # of each item
CELLS = 4  # into which each step of the grid is cut

# By the standard errors, then by parameters and grid.
_averages: WeakKeyDictionary[Items, dict[tuple[Items, Grid], dict[str, Floats]]] = WeakKeyDictionary()


def check_draws(draws: int) -> None:
    if not isinstance(draws, int | np.integer) or not 10 <= draws <= MAX_DRAWS:
        raise InputError(f"the number of draws must be a whole number from 10 to {MAX_DRAWS:,}, not {draws}")


@dataclass(frozen=True)
class EB(Estimator):
    """The mean and SD of `draws` values from the posterior, with the item parameters taken as known.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], sc.EB(draws=1000)).examinees["theta"].round(2).item()
    0.32
    """

    name: ClassVar[str] = "eb"
    draws: int = 500

    def __post_init__(self) -> None:
        check_draws(self.draws)

    @property
    def shrinks(self) -> bool:
        return True

    def log_likelihood(self, evidence: Evidence) -> Floats:
        return evidence.on_grid

    def sample(self, evidence: Evidence) -> Floats:
        """Shaped (examinees, draws), new after each response, one from each equal share of the posterior."""
        uniform = evidence.streams.fork("posterior", evidence.count).uniform(self.draws)
        return _quantiles(
            evidence, self.log_likelihood(evidence), (np.arange(self.draws) + uniform) / self.draws
        )

    def estimate(self, evidence: Evidence) -> Estimate:
        theta = self.sample(evidence)
        return Estimate(theta.mean(axis=1), theta.std(axis=1), evidence.cut)


@dataclass(frozen=True)
class FB(EB):
    """The mean and SD of `draws` values from the posterior, with the item parameters integrated out.

    It reads the pool's `item_errors`, and without them it is `EB`.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], sc.FB(draws=1000)).examinees["theta"].round(2).item()
    0.32
    """

    name: ClassVar[str] = "fb"

    def log_likelihood(self, evidence: Evidence) -> Floats:
        if evidence.item_errors is None:
            return evidence.on_grid
        # Items are calibrated independently and answered once, so the integral is a product over items.
        *earlier, last = evidence.responses
        table = averaged("log_likelihood", last.items, evidence.item_errors, evidence.grid)
        total = sum((part.on_grid(evidence.grid.points) for part in earlier), np.zeros_like(evidence.on_grid))
        return last.add_rows(table, total)


def _quantiles(evidence: Evidence, on_grid: Floats, shares: Floats) -> Floats:
    """Between grid points the log likelihood is taken to be a parabola, which it all but is."""
    grid, width = evidence.grid, evidence.grid.step / CELLS
    left_edges = grid.low + width * np.arange((grid.size - 1) * CELLS)
    place = (left_edges + width / 2 - grid.low) / grid.step
    nearest = place.round().astype(int).clip(1, grid.size - 2)
    t, (below, at, above) = place - nearest, (on_grid.take(nearest + side, axis=1) for side in (-1, 0, 1))
    fine = at + t * (above - below) / 2 + t**2 * (above - 2 * at + below) / 2
    weights = normalised(fine + evidence.prior.log_density((left_edges + width / 2)[None]))
    edges = np.append(left_edges, grid.high)
    cumulative = np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
    found = [np.interp(wanted, reached, edges) for wanted, reached in zip(shares, cumulative, strict=True)]
    if not grid.fixed:
        for row, (points, own) in evidence.own_nodes.items():
            # Uncertain item parameters change the likelihood by a smooth factor, which the grid does resolve.
            change = np.interp(points, grid.points, on_grid[row] - evidence.on_grid[row])
            own = normalised((np.log(own + 1e-300) + change)[None])[0]
            found[row] = np.interp(shares[row], own.cumsum() - own / 2, points)
    return np.reshape(found, shares.shape)


def averaged(
    quantity: Literal["log_likelihood", "information"], items: Items, errors: Items, grid: Grid
) -> Floats:
    """Over parameter draws: the likelihood, shaped like `Items.table`, or information, (items, grid)."""
    known = _averages.setdefault(errors, {}).setdefault((items, grid), {})
    if quantity not in known:
        total = np.zeros((len(items), items.b.shape[1] + 2, grid.size))
        for first in range(0, len(items), 4):  # few at a time, to stay in the processor's cache
            members = np.arange(first, min(first + 4, len(items)))
            drawn = parameter_draws(items, errors, members)
            for where, family in drawn.by_family(np.arange(len(drawn))):
                owners, theta = members[where[::PARAMETER_DRAWS] // PARAMETER_DRAWS], grid.points[:, None]
                found = (
                    family.information(theta)[None]
                    if quantity == "information"
                    else family.derivatives(theta)[0]
                )
                mean = found.reshape(len(found), grid.size, len(owners), -1).mean(axis=3)
                total[owners, : len(found)] = np.moveaxis(mean, 2, 0)
        if quantity == "information":
            known[quantity] = total[:, 0].copy()
        else:
            total[:, -1] = 1  # no response
            known[quantity] = np.log(total, out=np.full_like(total, IMPOSSIBLE), where=total > 0)
    return known[quantity]


def parameter_draws(items: Items, errors: Items, members: Ints) -> Items:
    """`PARAMETER_DRAWS` versions of each item in turn, with its estimates as means and its SEs as SDs.

    Slopes are log-normal, steps normal and asymptotes logit-normal. The draws do not depend on the seed.
    """
    items, errors, steps = items.subset(members), errors.subset(members), items.b.shape[1]
    # Each draw has its mirror image and the SD is made exact, which leaves far less noise.
    z = Streams.of(0, members).normal((steps + 3) * PARAMETER_DRAWS // 2).reshape(len(members), steps + 3, -1)
    z = np.concatenate([z, -z], axis=2)
    z /= z.std(axis=2, keepdims=True)

    has_slope = ~np.isin(items.model, ["1PL", "PC"])[:, None]
    sigma = np.sqrt(np.log1p((np.nan_to_num(errors.a) * has_slope / items.a) ** 2))[..., None]
    a = items.a[..., None] * np.exp(sigma * z[:, :1] - sigma**2 / 2)
    b = items.b[..., None] + np.nan_to_num(errors.b)[..., None] * z[:, 3:]
    b[items.model == "GR"] = np.sort(b[items.model == "GR"], axis=1)
    c = _logit_normal(items.c, errors.c, z[:, 1])
    d = np.maximum(_logit_normal(items.d, np.where(errors.d < 1, errors.d, 0), z[:, 2]), c + (1 - c) / 100)
    a, b = (x.transpose(0, 2, 1).reshape(-1, steps) for x in (a, b))
    return Items(items.model.repeat(PARAMETER_DRAWS), a, b, c.ravel(), d.ravel(), items.scaling)


def _logit_normal(mean: Floats, sd: Floats, z: Floats) -> Floats:
    """Its moments have no closed form, so the location and scale are adjusted until the draws have them."""
    result = np.repeat(mean[:, None], z.shape[1], axis=1)
    if (varies := (mean > 0) & (mean < 1) & (sd > 0)).any():
        mean, sd, z = mean[varies, None], sd[varies, None], z[varies]
        location, scale = _logit(mean), sd / (mean * (1 - mean))
        for _ in range(20):
            scale = scale.clip(1e-9, 4)  # an SE can be too large for any distribution on 0 to 1
            draws = 1 / (1 + np.exp(-(location + scale * z).clip(-30, 30)))
            location = location + _logit(mean) - _logit(draws.mean(axis=1, keepdims=True))
            scale = scale * sd / np.maximum(draws.std(axis=1, keepdims=True), 1e-300)
        result[varies] = draws
    return result


def _logit(p: Floats) -> Floats:
    return np.log(p / (1 - p))
