"""Selectors that need no information function."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats
from shadowcat.errors import InputError, refuse
from shadowcat.pool.pool import Pool


def nearness(location: Floats, theta: Floats) -> Floats:
    """-|location - θ|, shaped (examinees, items)."""
    gap = location - theta[:, None]
    return np.negative(np.abs(gap, out=gap), out=gap)


@dataclass(frozen=True)
class Urry(Selector):
    """The item whose difficulty is nearest the estimate. A polytomous item's is the mean of its steps.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.Urry())
    """

    name: ClassVar[str] = "urry"

    def values(self, state: State) -> Floats:
        return nearness(state.pool.items.difficulty, state.theta)


@dataclass(frozen=True)
class Linear(Selector):
    """The items with these IDs, in this order; without a list, the pool in its order.

    `items` lists the IDs, at least as many as the test is long.

    Example:
        sc.Design(pool, length=3, selector=sc.selectors.Linear(("I3", "I1", "I2")))
    """

    name: ClassVar[str] = "linear"
    items: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.items is None:
            return
        if isinstance(self.items, str):
            raise InputError(f"the linear selector needs a list of item IDs, not {self.items!r}")
        object.__setattr__(self, "items", tuple(map(str, self.items)))
        refuse(f"item {item} is listed {n} times" for item, n in Counter(self.items).items() if n > 1)

    def check(self, pool: Pool, length: int) -> None:
        if self.items is not None and len(pool.index(self.items)) < length:
            raise InputError(f"the linear selector lists {len(self.items)} items, but the test has {length}")

    def values(self, state: State) -> Floats:
        if self.items is None:
            return np.linspace(1, 0, len(state.pool), endpoint=False)
        values = np.zeros(len(state.pool))
        values[state.pool.index(self.items)] = np.linspace(1, 0, len(self.items), endpoint=False)
        return values

    def mask(self, state: State) -> Bools | None:
        return None if self.items is None else self.values(state) > 0


@dataclass(frozen=True)
class Random(Selector):
    """Any unused item, each as likely as the next.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.Random())
    """

    name: ClassVar[str] = "random"

    def values(self, state: State) -> Floats:
        # One shuffle an examinee is as random as one a position, and the last shadow test stays optimal.
        return state.examinees.streams.fork("random selector").uniform(len(state.pool))
