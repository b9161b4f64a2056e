"""Forms as copies of one model, tied together by the objective and by limits on reuse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats, Ints
from shadowcat.forms.objectives import GoalLevel
from shadowcat.mip.model.program import Model
from shadowcat.mip.model.system import System


class Goal:
    """Levels stacked into arrays. Each is given with the block of the system whose items it measures.

    Without a block, its slopes are over the columns of all blocks, as those of a panel's routes are.
    """

    def __init__(self, system: System, levels: list[tuple[int | None, GoalLevel]]) -> None:
        self.names = [
            f"{'routes' if block is None else system.blocks[block]} {level.name}".strip()
            for block, level in levels
        ]
        self.weight = np.array([level.weight for _, level in levels])
        self.cap = np.array([level.cap for _, level in levels])
        self.level = np.repeat(np.arange(len(levels)), [len(level.slopes) for _, level in levels])
        self.slopes = np.zeros((len(self.level), system.width * len(system.blocks)))
        self.offsets = np.zeros(len(self.level))
        for n, (block, level) in enumerate(levels):
            first = 0 if block is None else block * system.width
            self.slopes[self.level == n, first : first + level.slopes.shape[1]] = level.slopes
            self.offsets[self.level == n] = level.offsets

    @property
    def is_linear(self) -> bool:
        """For one form, or for the sum of several."""
        return len(self.level) == len(self.cap) and bool(np.isinf(self.cap).all())

    @cached_property
    def step(self) -> float:
        """What every value below the cap is a multiple of, as with times in half minutes; 0 if nothing is."""
        cents = np.append(self.slopes, self.offsets) * 100
        if len(self.cap) != 1 or np.abs(cents).max() > 1e12 or np.abs(cents - cents.round()).max() > 1e-9:
            return 0.0
        return float(np.gcd.reduce(cents.round().astype(np.int64))) / 100 * float(self.weight[0])

    def heights(self, forms: Floats) -> Floats:
        """Shaped (forms, rows of slopes)."""
        return forms[:, : self.slopes.shape[1]] @ self.slopes.T + self.offsets

    def reached(self, heights: Floats) -> Floats:
        """The height of each level."""
        reached = self.cap.copy()
        np.minimum.at(reached, self.level, heights.min(axis=0, initial=np.inf))
        return reached


@dataclass(frozen=True, eq=False)
class Problem:
    """`copies` solutions of `model`, which has the columns of `system`. Arrays of forms have a row each.

    `most_uses` and `least_uses` bound the number of forms that hold each item, then each passage, in any
    of the `counted` blocks.
    """

    system: System
    model: Model
    goal: Goal
    copies: int
    counted: tuple[int, ...]
    most_uses: Ints
    least_uses: Ints
    max_overlap: int | None = None
    forms_per_copy: int = 1  # more where the forms differ, and are the `counted` blocks of one copy

    @property
    def n_forms(self) -> int:
        return self.copies * self.forms_per_copy

    @property
    def n_items(self) -> int:
        return len(self.system.pool)

    @property
    def n_binary(self) -> int:
        return self.system.width * len(self.system.blocks)

    @cached_property
    def usage(self) -> sparse.csr_array:
        """Turns a form's columns into its use of each item and passage."""
        columns = np.concatenate([self.system.columns(block) for block in self.counted])
        shape = self.system.width, len(self.model.cost)
        return sparse.csr_array((np.ones(len(columns)), (columns % shape[0], columns)), shape=shape)

    def uses(self, forms: Floats) -> Floats:
        return (self.usage @ forms.T).T

    @cached_property
    def _misses(self) -> tuple[Ints, Floats]:
        """The row of each miss column, and its sign there."""
        entries = self.model.matrix[:, self.n_binary :].tocsc()
        return entries.indices, entries.data

    def with_least_misses(self, forms: Floats) -> Floats:
        """The forms with each soft rule's miss at its least."""
        if self.n_binary == forms.shape[1]:
            return forms
        settled, (row, sign) = forms.copy(), self._misses
        settled[:, self.n_binary :] = 0
        activity = (self.model.matrix @ settled.T).T[:, row]
        short = np.where(sign > 0, self.model.row_lower[row] - activity, activity - self.model.row_upper[row])
        settled[:, self.n_binary :] = short.clip(min=0)
        return settled

    def penalty(self, forms: Floats) -> float:
        """What the misses of soft rules cost the average form."""
        return float(-(forms[:, self.n_binary :] @ self.model.cost[self.n_binary :]).mean())

    def value(self, forms: Floats) -> float:
        return float(self.goal.weight @ self.goal.reached(self.goal.heights(forms))) - self.penalty(forms)

    def reachable(self, bound: float) -> float:
        """A bound on the value, lowered to one that forms can have."""
        goal = self.goal
        if self.n_binary < len(self.model.cost) or not goal.step or not bound < goal.weight @ goal.cap - 1e-6:
            return bound
        return float(np.floor(bound / goal.step + 1e-4) * goal.step)

    def within_limits(self, uses: Floats, columns: Ints | None = None) -> bool:
        """`uses` may hold only some `columns` of the items and passages, and only those are then judged."""
        total, columns = uses.sum(axis=0), np.arange(uses.shape[1]) if columns is None else columns
        if (total > self.most_uses[columns]).any() or (total < self.least_uses[columns]).any():
            return False
        items = uses[:, columns < self.n_items]
        return (
            self.max_overlap is None
            or self.copies == 1
            or bool(np.triu(items @ items.T, 1).max() <= self.max_overlap)
        )
