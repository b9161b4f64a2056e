"""When the shadow test is assembled anew. The first position always is."""

from dataclasses import dataclass

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.errors import InputError, unknown

POLICIES = ("always", "none", "position", "interval", "threshold", "interval-threshold", "passage")
ALIASES = {"stimulus": "passage", "set": "passage"}


@dataclass(frozen=True)
class Refresh:
    """When the shadow test is assembled anew. It always is for the first item.

    `policy` is "always", "none", "position" (at these `positions`, from 1), "interval" (every `interval`
    items), "threshold" (when the last response moved θ by more than `threshold`), "interval-threshold"
    (when both hold) or "passage" (between passages).

    Example:
        sc.Design(pool, length=20, refresh=sc.Refresh("interval", interval=5))
    """

    policy: str = "always"
    positions: tuple[int, ...] = (1,)
    interval: int = 1
    threshold: float = 0.1  # on the move of θ that the last response caused

    def __post_init__(self) -> None:
        policy = self.policy.lower().replace("_", "-")
        object.__setattr__(self, "policy", ALIASES.get(policy, policy))
        object.__setattr__(self, "positions", tuple(self.positions))
        if self.policy not in POLICIES:
            raise InputError(unknown("refresh policy", policy, POLICIES))
        if not all(number >= 1 and number % 1 == 0 for number in (self.interval, *self.positions)):
            raise InputError("refresh positions and intervals are whole numbers from 1")
        if not self.threshold >= 0:
            raise InputError(f"the refresh threshold must be 0 or more, not {self.threshold}")
        given = {"position": self.positions != (1,), "interval": self.interval != 1}
        for setting, is_given in (given | {"threshold": self.threshold != Refresh.threshold}).items():
            if is_given and setting not in self.policy:
                raise InputError(f"the refresh policy {self.policy!r} takes no {setting}; choose {setting!r}")

    def due(self, position: int, move: Floats, between_passages: Bools) -> Bools:
        """`position` is that of the item to be chosen, from 1."""
        on_interval, moved = (position - 1) % self.interval == 0, np.abs(move) > self.threshold
        due = {
            "always": True,
            "none": False,
            "position": position in self.positions,
            "interval": on_interval,
            "threshold": moved,
            "interval-threshold": moved & on_interval,
            "passage": between_passages,
        }[self.policy]
        return np.full(len(move), position == 1) | due
