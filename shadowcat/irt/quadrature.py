"""Integrals over θ: weights on a grid, and adaptive quadrature for one density that no grid resolves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Floats

TOLERANCE = 1e-5  # of the coarse rule in one panel, as a share of the whole; the fine rule is 64 times nearer
MAX_ROUNDS = 25
PLACES = np.linspace(0, 1, 9)  # of a panel's points
FINE = np.array([7, 32, 12, 32, 14, 32, 12, 32, 7]) / 180  # Boole's rule on each half of a panel
COARSE = np.array([7, 0, 32, 0, 12, 0, 32, 0, 7]) / 90  # and on the whole of it


class Nodes(NamedTuple):
    """One distribution of θ, as rising points and weights that sum to 1."""

    points: Floats
    weights: Floats

    def moments(self) -> tuple[float, float]:
        mean, sd = moments(self.points, self.weights[None])
        return float(mean[0]), float(sd[0])


def normalised(log_weights: Floats) -> Floats:
    weights = log_weights - log_weights.max(axis=1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def moments(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Mean and SD. Sums run row by row: a matrix product's last digits would depend on the batch."""
    mean = (weights * points).sum(axis=1)
    spread = points - mean[:, None]
    spread *= spread
    spread *= weights
    return mean, np.sqrt(spread.sum(axis=1))


def integrate(log_density: Callable[[Floats], Floats], knots: Floats) -> Nodes:
    """From the first knot to the last. Panels between knots are quartered until two rules agree on each."""
    points = knots[:-1, None] + np.diff(knots)[:, None] * PLACES
    heights = log_density(points.ravel()).reshape(points.shape)
    for _ in range(MAX_ROUNDS):
        mass = _mass(points, heights)
        mean, sd = Nodes(points.ravel(), (mass * FINE).ravel()).moments()
        # A far panel moves the SD more than its mass suggests.
        leverage = 1 + np.minimum(np.abs(points[:, 4] - mean) / max(sd, 1e-12), 1e4) ** 2
        rough = np.abs((mass * (FINE - COARSE)).sum(axis=1)) * leverage > TOLERANCE
        if not rough.any():
            break
        edges = points[rough, ::2]
        finer = edges[:, :-1].reshape(-1, 1) + np.diff(edges).reshape(-1, 1) * PLACES
        points = np.vstack([points[~rough], finer])
        heights = np.vstack([heights[~rough], log_density(finer.ravel()).reshape(finer.shape)])
    order = points[:, 0].argsort()
    weights = (_mass(points, heights) * FINE)[order].ravel()
    return Nodes(points[order].ravel(), weights)


def _mass(points: Floats, heights: Floats) -> Floats:
    """Density times panel width, scaled so that the fine rule sums to 1."""
    mass = np.exp(heights - heights.max()) * (points[:, -1:] - points[:, :1])
    return mass / (mass * FINE).sum()
