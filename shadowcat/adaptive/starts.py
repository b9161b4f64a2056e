"""Where θ starts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.named import Named
from shadowcat.streams import Streams


class Start(Named, ABC):
    kind: ClassVar[str] = "start"

    @abstractmethod
    def draw(self, streams: Streams) -> Floats:
        """One θ an examinee."""


@dataclass(frozen=True)
class FixedStart(Start):
    """Every test starts at `theta`.

    Example:
        sc.Design(pool, length=20, start_theta=sc.FixedStart(-1.0))
    """

    name: ClassVar[str] = "fixed"
    theta: float = 0.0

    def __post_init__(self) -> None:
        if not np.isfinite(self.theta):
            raise InputError(f"the starting θ must be a finite number, not {self.theta}")

    def draw(self, streams: Streams) -> Floats:
        return np.full(len(streams.keys), float(self.theta))


@dataclass(frozen=True)
class UniformStart(Start):
    """Each test starts at a θ drawn evenly between `low` and `high`.

    Example:
        sc.Design(pool, length=20, start_theta=sc.UniformStart(-1, 1))
    """

    name: ClassVar[str] = "uniform"
    low: float = -5.0
    high: float = 5.0

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.high < np.inf:
            raise InputError(f"a uniform start needs low below high, not {self.low} and {self.high}")

    def draw(self, streams: Streams) -> Floats:
        return self.low + (self.high - self.low) * streams.uniform(1)[:, 0]


@dataclass(frozen=True)
class NormalStart(Start):
    """Each test starts at a θ drawn from a normal distribution with this `mean` and `sd`.

    Example:
        sc.Design(pool, length=20, start_theta=sc.NormalStart(0, 0.5))
    """

    name: ClassVar[str] = "normal"
    mean: float = 0.0
    sd: float = 1.0

    def __post_init__(self) -> None:
        if not (np.isfinite(self.mean) and 0 < self.sd < np.inf):
            raise InputError("a normal start needs a finite mean and an SD above 0")

    def draw(self, streams: Streams) -> Floats:
        return self.mean + self.sd * streams.normal(1)[:, 0]
