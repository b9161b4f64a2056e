"""van der Linden's lognormal model of response times: log T ~ N(intensity - speed, 1 / discrimination²)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shadowcat.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class ItemTimes:
    """The time parameters of a pool's items."""

    intensity: Floats
    discrimination: Floats

    @cached_property
    def mean(self) -> Floats:
        """The expected seconds at speed 0. At another speed they are exp(-speed) times these."""
        return np.exp(self.intensity + 0.5 / self.discrimination**2)

    @cached_property
    def variance(self) -> Floats:
        """Of the seconds at speed 0."""
        return self.mean**2 * np.expm1(self.discrimination**-2.0)

    def draw(self, item: Ints, speed: Floats, normal: Floats) -> Floats:
        """The seconds of each examinee on their item, from a standard normal draw."""
        return np.exp(self.intensity[item] - speed + normal / self.discrimination[item])

    def speed(self, item: Ints, seconds: Floats, mean: float, sd: float) -> tuple[Floats, Floats]:
        """The posterior mean and variance under N(mean, sd²). Only times above 0 count, so NaN does not."""
        timed = seconds > 0
        weight = self.discrimination[item] ** 2 * timed
        lead = self.intensity[item] - np.log(np.where(timed, seconds, 1))
        variance = 1 / (sd**-2.0 + weight.sum(axis=1))
        return variance * (mean / sd**2 + (weight * lead).sum(axis=1)), variance
