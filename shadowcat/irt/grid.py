"""The θ points on which a batch of examinees keeps its likelihoods."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.irt.items import Items
from shadowcat.irt.priors import Normal, Prior

MAX_OPEN_SIZE = 401
WIDEST_STEP = 1.25  # in posterior SDs; an examinee whose SD is smaller needs a costly integral of their own


@dataclass(frozen=True)
class Grid:
    """A fixed θ range: `size` equally weighted points from `low` to `high`.

    It cuts the posterior and bounds every estimate, as other programs' grids do. An estimate that it cuts is
    flagged `at_bound`. Without one, θ ranges over the whole line.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 1]], "mle", grid=sc.Grid(-4, 4, 81)).examinees["theta"].round(2).item()
    4.0
    """

    fixed: ClassVar[bool] = True
    low: float = -4.0
    high: float = 4.0
    size: int = 81

    def __post_init__(self) -> None:
        if not (-np.inf < self.low < self.high < np.inf and 11 <= self.size <= 2001):
            raise InputError("the θ grid needs low below high, and 11 to 2,001 points")

    @cached_property
    def points(self) -> Floats:
        return np.linspace(self.low, self.high, self.size)

    @cached_property
    def step(self) -> float:
        return (self.high - self.low) / (self.size - 1)

    def within(self, prior: Prior) -> "Grid":
        """The part of the range that the prior allows."""
        low, high = max(self.low, prior.support[0]), min(self.high, prior.support[1])
        # Such a prior is on another scale than the grid: every estimate would sit at one end.
        if isinstance(prior, Normal) and np.any(np.abs(prior.mean - (low + high) / 2) > high - low):
            raise InputError(f"the prior's mean is far outside the θ grid, {low} to {high}: set a wider grid")
        if low >= high:
            raise InputError(f"the prior has no weight on the θ grid, {self.low} to {self.high}")
        return self if (low, high) == (self.low, self.high) else Grid(low, high, self.size)


@dataclass(frozen=True)
class OpenGrid(Grid):
    """Points that serve most examinees quickly and cut nothing: whoever they do not serve gets their own."""

    fixed: ClassVar[bool] = False

    @classmethod
    def around(cls, items: Items, prior: Prior, length: int = 0) -> "OpenGrid":
        """Over the pool and the prior, and fine enough for the most precise test of this `length`.

        Priors that differ by examinee have no say, so nor has the batch.
        """
        low, high, unit = items.span
        first, last, step = low - 3 * unit, high + 3 * unit, 0.4 * unit
        mean, sd = prior.moments()
        if np.ndim(mean) == np.ndim(sd) == 0:
            # Far from every item the likelihood has no detail, and a vague prior would waste points there.
            first = min(first, max(float(mean - 6 * sd), low - 20 * unit))
            last = max(last, min(float(mean + 6 * sd), high + 20 * unit))
            step = min(step, float(sd) / 10)
        else:
            step /= 3
        if length:
            information = items.table("information", np.linspace(low, high, 9))[:, 0]
            best = np.sort(information, axis=0)[-length:].sum(axis=0).max()
            step = min(step, WIDEST_STEP / np.sqrt(max(best, 1e-300)))
        step = max(step, (last - first) / (MAX_OPEN_SIZE - 5))
        below, above = 2 * int(np.floor(first / step / 2 + 1e-9)), 2 * int(np.ceil(last / step / 2 - 1e-9))
        return cls(round(below * step, 12), round(above * step, 12), above - below + 1)

    def within(self, prior: Prior) -> "Grid":
        low, high = max(self.low, prior.support[0]), min(self.high, prior.support[1])
        if low >= high:
            low, high = prior.knots()[[0, -1]]
        return self if (low, high) == (self.low, self.high) else OpenGrid(low, high, self.size)
