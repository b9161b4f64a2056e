"""Selectors that draw among the most informative items."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.checks import require_count
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError
from shadowcat.pool.pool import Pool


class _AmongTheBest(Selector):
    def values(self, state: State) -> Floats:
        return state.information()

    def pick(self, state: State, candidates: Bools, rank: Floats) -> Ints:
        row, item = np.nonzero(candidates)
        best_first = item[np.lexsort((-rank[row, item], row))]
        count = np.bincount(row)
        place = state.streams("top group").uniform(1)[:, 0] * np.minimum(count, self.group_size(state))
        return best_first[count.cumsum() - count + place.astype(int)]


@dataclass(frozen=True)
class Randomesque(_AmongTheBest):
    """Any of the `size` most informative items (Kingsbury and Zara).

    The default size is 5.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.Randomesque(size=3))
    """

    name: ClassVar[str] = "randomesque"
    size: int | None = None  # 5, which a smaller pool cuts short

    def __post_init__(self) -> None:
        require_count("the randomesque group size", self.size)

    def check(self, pool: Pool, length: int) -> None:
        if self.size is not None and self.size > len(pool):
            raise InputError(f"the randomesque group has {self.size} items, but the pool has {len(pool)}")

    def group_size(self, state: State) -> int:
        return self.size or 5


@dataclass(frozen=True)
class FiveFourThreeTwoOne(_AmongTheBest):
    """Any of the best five items, then of the best four, and so on down to one (McBride and Martin).

    With `whole_test` the countdown starts from the test length, as in catsim.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.FiveFourThreeTwoOne())
    """

    name: ClassVar[str] = "54321"
    whole_test: bool = False

    def group_size(self, state: State) -> int:
        return max((state.length if self.whole_test else 5) - state.position, 1)
