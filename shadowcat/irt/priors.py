"""Prior distributions of θ. Methods take θ shaped (examinees, points) or (1, points)."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from shadowcat.arrays import Floats, RowWise
from shadowcat.errors import InputError
from shadowcat.irt.quadrature import integrate
from shadowcat.named import Named


class PriorOnGrid(NamedTuple):
    """Arrays have one row, or one an examinee."""

    heights: Floats  # the logs of the points' weights, up to a constant
    open_low: bool  # the prior goes on past this end
    open_high: bool
    longest_tail: Floats  # the log of the most posterior weight at open ends that the grid still resolves


class Prior(RowWise, Named, ABC):
    kind: ClassVar[str] = "prior"

    @abstractmethod
    def log_density(self, theta: Floats) -> Floats:
        """Up to a constant."""

    @cached_property
    def grids(self) -> dict[Hashable, PriorOnGrid]:
        """Keeps the prior on each grid that it has met, since every position of a test needs it."""
        return {}

    def gradient(self, theta: Floats) -> Floats:
        step = 1e-4  # a central difference, which is exact for a normal prior
        return (self.log_density(theta + step) - self.log_density(theta - step)) / (2 * step)

    @property
    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    @property
    def precision(self) -> float | Floats:
        """What the prior adds to the test information."""
        return 0.0

    def knots(self) -> Floats:
        """Rising points that span one examinee's prior, with a smooth density between each two."""
        powers = 2.0 ** np.arange(-4, 21)
        return np.unique(np.concatenate([-powers, [0], powers]).clip(*self.support))

    def moments(self) -> tuple[float | Floats, float | Floats]:
        """The mean and SD."""
        mean, sd = integrate(lambda theta: self.log_density(theta[None])[0], self.knots()).moments()
        return round(mean, 12) + 0.0, sd  # a symmetric prior starts at exactly 0


@dataclass(frozen=True)
class Normal(Prior):
    """A normal prior. `mean` and `sd` are numbers, or arrays with one value an examinee.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], prior=sc.Normal(0.5, 1.2)).examinees.theta.round(2).item()
    0.67
    """

    name: ClassVar[str] = "normal"
    mean: float | Floats = 0.0
    sd: float | Floats = 1.0

    def __post_init__(self) -> None:
        for name in ("mean", "sd"):
            if np.ndim(value := getattr(self, name)):
                object.__setattr__(self, name, np.asarray(value, dtype=float))
        if not (np.isfinite(self.mean).all() and np.isfinite(self.sd).all() and np.all(self.sd > 0)):
            raise InputError("a normal prior needs a finite mean and an SD above 0")

    def log_density(self, theta: Floats) -> Floats:
        return -0.5 * ((theta - np.asarray(self.mean)[..., None]) / np.asarray(self.sd)[..., None]) ** 2

    @property
    def precision(self) -> float | Floats:
        return 1 / self.sd**2

    def knots(self) -> Floats:
        return self.mean + self.sd * np.array([-9.0, -5, -2, 0, 2, 5, 9])

    def moments(self) -> tuple[float | Floats, float | Floats]:
        return self.mean, self.sd


@dataclass(frozen=True)
class Uniform(Prior):
    """A flat prior from `low` to `high`, which also bound every estimate but that of `MLEF`.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], prior=sc.Uniform(-3, 3)).examinees.theta.round(2).item()
    0.74
    """

    name: ClassVar[str] = "uniform"
    low: float = -4.0
    high: float = 4.0

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"a uniform prior needs low below high, not {self.low} and {self.high}")

    def log_density(self, theta: Floats) -> Floats:
        return np.zeros_like(theta)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def knots(self) -> Floats:
        if not np.isfinite(self.support).all():
            raise InputError("a uniform prior needs two finite ends, unless a grid is set")
        return np.array(self.support, dtype=float)


@dataclass(frozen=True)
class Density(Prior):
    """A prior of any shape: the heights `density` at the rising points `theta`, joined by straight lines.

    The heights need not integrate to 1.

    >>> pool = sc.Pool(sc.Items.of(b=[-1, 0, 1]))
    >>> sc.score(pool, [[1, 1, 0]], prior=sc.Density([-3, 0, 3], [0, 1, 0])).examinees.theta.round(2).item()
    0.43
    """

    name: ClassVar[str] = "density"
    theta: tuple[float, ...]
    density: tuple[float, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "theta", tuple(map(float, self.theta)))
        object.__setattr__(self, "density", tuple(map(float, self.density)))
        if len(self.theta) != len(self.density) or len(self.theta) < 2 or not (np.diff(self.theta) > 0).all():
            raise InputError("a prior density needs two or more rising θ points, and one density for each")
        if not (np.isfinite(self.density).all() and min(self.density) >= 0 and max(self.density) > 0):
            raise InputError("prior densities must be 0 or more, and not all 0")

    def log_density(self, theta: Floats) -> Floats:
        return np.log(np.maximum(np.interp(theta, self.theta, self.density), 1e-300))

    @property
    def support(self) -> tuple[float, float]:
        return self.theta[0], self.theta[-1]

    def knots(self) -> Floats:
        return np.array(self.theta)
