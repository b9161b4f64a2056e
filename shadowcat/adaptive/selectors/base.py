"""What every selector is: an objective, a mask and a pick."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints, best_of
from shadowcat.named import Named
from shadowcat.pool.pool import Pool


class Selector(Named, ABC):
    """Subclass it and write `values` to plug in a selector of your own. Arrays are (examinees, items).

    Example:
        class AimHigh(sc.Selector):
            def values(self, state):
                return state.pool.items.information(state.theta + 0.5)
    """

    kind: ClassVar[str] = "selector"
    assembles_once: ClassVar[bool] = False  # whether the first shadow test is the whole test, as a fixed form

    @abstractmethod
    def values(self, state: State) -> Floats:
        """The shadow test maximises the sum of these."""

    def mask(self, state: State) -> Bools | None:
        """Items that outrank all others, whatever their values. A rule outranks the mask."""
        return None

    def pick(self, state: State, candidates: Bools, rank: Floats) -> Ints:
        """One of each row's candidates, the shadow test's items that may come next.

        `rank` orders items by exposure bans, the mask and then the values.
        """
        return best_of(candidates, rank)

    def group_size(self, state: State) -> int:
        """For a selector that draws among the best few: how many candidates `pick` should get."""
        return 1

    def target(self) -> tuple[float, float] | None:
        """A sum of values to aim at in place of the largest, and how near is near enough."""
        return None

    def usage_interval(self) -> int | None:
        """For a selector that reads `state.usage`: the most examinees between its updates."""
        return None

    def check(self, pool: Pool, length: int) -> None:
        """Raise InputError if the selector cannot serve this pool and length. Runs when a design is made."""

    def fitted(self, design: Any) -> "Selector":
        """The selector to use in this `Design`, after any calibration. Runs last when a design is made."""
        return self
