"""The settings of exposure control per θ segment, by item eligibility or by prices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shadowcat.adaptive.state import State
from shadowcat.arrays import Floats, Ints
from shadowcat.errors import refuse, unknown

METHODS = ("hard", "big-m", "bayesian", "price")
ALIASES = {"eligibility": "hard", "bigm": "big-m", "bigm-bayesian": "bayesian", "big-m-bayesian": "bayesian"}
BAN_SETTINGS = ("acceleration", "big_m", "first_segments", "spike_correction", "spill_correction")


@dataclass(frozen=True)
class ExposureControl:
    """The settings that hold each item's exposure rate to a maximum within every θ segment.

    `max_rate` is one maximum, or one for each segment. `cuts` are the borders of the segments; a θ on a
    cut belongs to the lower one. `fading` is the share of a segment's counts that is left after each
    examinee.

    Under the `method` "hard", an ineligible item is given only if the blueprint cannot be met without it.
    Under "big-m" and "bayesian" it costs `big_m`. Under "price", popular items carry a price, and the
    settings below do not apply.

    A higher `acceleration` holds an over-used item back harder. `first_segments` dictates the segment,
    from 1, at the first positions. `spike_correction` and `spill_correction` allow for items that are
    given before the estimate reaches its final segment.

    Example:
        sc.Design(pool, length=20, exposure=sc.ExposureControl(0.2, cuts=(-1, 1)))
    """

    max_rate: float | tuple[float, ...] = 0.25
    method: Literal["hard", "big-m", "bayesian", "price"] = "hard"
    cuts: tuple[float, ...] = (-2.5, -1.5, -0.5, 0.5, 1.5, 2.5)
    fading: float = 0.999
    acceleration: float = 5.0  # at 1, an item that was over-used early stays over the maximum
    big_m: float | None = None  # what a banned item costs; by default 1 more than the range of the values
    first_segments: tuple[int, ...] = ()  # dictates the segment, from 1, at the first positions
    spike_correction: bool = True
    spill_correction: bool = True

    def __post_init__(self) -> None:
        method, given = str(self.method).lower().replace("_", "-"), self.max_rate
        try:
            rates = tuple(map(float, np.atleast_1d(self.max_rate)))
            object.__setattr__(self, "max_rate", rates[0] if len(rates) == 1 else rates)
            object.__setattr__(self, "method", ALIASES.get(method, method))
            object.__setattr__(self, "cuts", tuple(map(float, np.atleast_1d(self.cuts))))
            object.__setattr__(self, "first_segments", tuple(self.first_segments))
            problems = self._problems(rates, given)
        except (TypeError, ValueError):
            problems = ["the settings of exposure control must be numbers, or lists of numbers"]
        refuse(problems)

    def _problems(self, rates: tuple[float, ...], given: object) -> list[str]:
        n = self.n_segments
        checks = [
            (self.method in METHODS, unknown("exposure method", self.method, METHODS)),
            (len(rates) in (1, n), f"give one maximum exposure or one for each of {n} segments"),
            (
                all(0 < rate <= 1 for rate in rates) and not isinstance(given, bool),
                f"a maximum exposure must be above 0 and at most 1, not {given}",
            ),
            (
                np.isfinite(self.cuts).all() and (np.diff(self.cuts) > 0).all(),
                f"the segment cuts must be finite and rise, not {self.cuts}",
            ),
            (0 < self.fading <= 1, f"the fading factor must be above 0 and at most 1, not {self.fading}"),
            (1 <= self.acceleration < np.inf, f"the acceleration must be 1 or more, not {self.acceleration}"),
            (self.big_m is None or 0 < self.big_m < np.inf, f"big_m must be above 0, not {self.big_m}"),
            (self.big_m is None or self.method != "hard", "big_m needs the big-m or the bayesian method"),
            (
                all(segment in range(1, n + 1) for segment in self.first_segments),
                f"first_segments are numbered 1 to {n}, not {self.first_segments}",
            ),
        ]
        if self.method == "price":
            checks += [
                (getattr(self, name) == getattr(ExposureControl, name), f"the price method takes no {name}")
                for name in BAN_SETTINGS
            ]
        return [problem for holds, problem in checks if not holds]

    @property
    def n_segments(self) -> int:
        return len(self.cuts) + 1

    @cached_property
    def _cuts(self) -> Floats:
        return np.array(self.cuts, dtype=float)

    @cached_property
    def rates(self) -> Floats:
        """The maximum of each segment."""
        return np.zeros(self.n_segments) + self.max_rate

    def segment_of(self, theta: Floats) -> Ints:
        return self._cuts.searchsorted(theta)

    def shares(self, grid: Floats, posterior: Floats) -> Floats:
        """The posterior weight in each segment. A grid point's weight is spread over its own cell."""
        edges = np.array([-np.inf, *self.cuts, np.inf])
        below = ((edges[:, None] - grid) / (grid[1] - grid[0]) + 0.5).clip(0, 1)
        return np.stack([(posterior * inside).sum(axis=1) for inside in np.diff(below, axis=0)], axis=1)

    def current_segment(self, state: State) -> Ints:
        if state.position < len(self.first_segments):
            return np.full(len(state), int(self.first_segments[state.position]) - 1)
        if self.method == "bayesian":
            return self.shares(state.evidence.grid.points, state.evidence.posterior).argmax(axis=1)
        return self.segment_of(state.theta)
