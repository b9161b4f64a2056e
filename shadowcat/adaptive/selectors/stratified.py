"""Selectors that save the best items for late in the test, when the estimate can make use of them."""

from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.checks import require_count
from shadowcat.adaptive.selectors.simple import nearness
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError, require_choice
from shadowcat.irt.items import Items
from shadowcat.irt.scales import information_peak
from shadowcat.pool.pool import Pool

# Each pool's locations and strata, kept for as long as the pool is.
_LAYOUTS: WeakKeyDictionary[Items, dict[tuple[type, int], tuple[Floats, Ints]]] = WeakKeyDictionary()


def even_groups(key: Floats, count: int) -> Ints:
    """Each item's group, of `count` near-equal ones by ascending key. Ties keep pool order."""
    group = np.empty(len(key), dtype=int)
    group[np.argsort(key, kind="stable")] = np.repeat(
        np.arange(count), np.diff(np.arange(count + 1) * len(key) // count)
    )
    return group


def blocked_groups(location: Floats, quality: Floats, count: int) -> Ints:
    """Cut the items into runs of `count` by location; the k-th weakest of each run goes to group k."""
    run, place = np.divmod(np.arange(len(location)), count)
    by_location = np.argsort(location, kind="stable")
    group = np.empty(len(location), dtype=int)
    group[by_location[np.lexsort((by_location, quality[by_location], run))]] = place
    return group


@dataclass(frozen=True)
class _Stratified(Selector):
    strata: int | None = None  # by default, one a position
    blocked: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_count("the number of strata", self.strata)

    def check(self, pool: Pool, length: int) -> None:
        if self.strata is not None and self.strata > length:
            raise InputError(f"{self.strata} strata need as many positions, but the test has {length}")

    def location_and_quality(self, items: Items) -> tuple[Floats, Floats]:
        return items.difficulty, items.a.mean(axis=1, where=~np.isnan(items.b))

    def _layout(self, state: State) -> tuple[Floats, Ints]:
        known, count = _LAYOUTS.setdefault(state.pool.items, {}), self.strata or state.length
        if (key := (type(self), count)) not in known:
            location, quality = self.location_and_quality(state.pool.items)
            stratum = (
                blocked_groups(location, quality, count) if self.blocked else even_groups(quality, count)
            )
            known[key] = location, stratum
        return known[key]

    def values(self, state: State) -> Floats:
        return nearness(self._layout(state)[0], state.theta)

    def mask(self, state: State) -> Bools:
        return self._layout(state)[1] == state.position * (self.strata or state.length) // state.length


@dataclass(frozen=True)
class AStrat(_Stratified):
    """Strata of rising slope; within each, the difficulty nearest the estimate (Chang and Ying).

    `strata` is their number; by default there is one for each position.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.AStrat(strata=4))
    """

    name: ClassVar[str] = "a-strat"


@dataclass(frozen=True)
class AStratBBlock(_Stratified):
    """Like `AStrat`, with every stratum spanning the range of difficulty (Chang, Qian and Ying).

    `strata` is their number; by default there is one for each position.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.AStratBBlock(strata=4))
    """

    name: ClassVar[str] = "a-strat-b-block"
    blocked: ClassVar[bool] = True


@dataclass(frozen=True)
class MaxInfoStrat(_Stratified):
    """Strata of rising peak information; within each, the peak nearest the estimate (Barrada and others).

    `objective="information"` takes the stratum's most informative item instead, as catsim does.

    `strata` is their number; by default there is one for each position.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.MaxInfoStrat(strata=4))
    """

    name: ClassVar[str] = "max-info-strat"
    objective: str = "peak"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("objective", self.objective, ("peak", "information"))

    def location_and_quality(self, items: Items) -> tuple[Floats, Floats]:
        theta, height = information_peak(items)
        # Items that differ only in difficulty peak equally high, and rounding error must not order them.
        return theta, height.round(10)

    def values(self, state: State) -> Floats:
        return super().values(state) if self.objective == "peak" else state.information()


@dataclass(frozen=True)
class MaxInfoBBlock(MaxInfoStrat):
    """Like `MaxInfoStrat`, with every stratum spanning the range of peaks.

    `strata` is their number; by default there is one for each position. `objective` is "peak" or
    "information".

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.MaxInfoBBlock(strata=4))
    """

    name: ClassVar[str] = "max-info-b-block"
    blocked: ClassVar[bool] = True
