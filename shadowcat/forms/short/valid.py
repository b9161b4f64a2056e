"""The tests that a blueprint allows, as a greedy procedure needs to know them."""

import time
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.merged import solve_merged
from shadowcat.mip.model.program import Model, Program

# So many of the best items are told apart by their costs. The rest merge by kind, which keeps solves small.
FAVOURED = 200


def _at_least(model: Model, columns: Ints, coefficients: Floats | float, least: float) -> Model:
    builder = Builder(model)
    builder.add_rows([""], (columns, coefficients), lb=least)
    return builder.build()


class ValidTests:
    """The valid tests that hold every item taken so far. `known` is always one of them.

    Soft rules are missed as little as they can be. Once time runs out, items come from the known test alone.
    """

    def __init__(self, program: Program, scored: Bools, lengths: tuple[int, int], time_limit: float) -> None:
        self.program, self.scored, self.lengths = program, scored, lengths
        self.deadline = time.monotonic() + time_limit
        self.timed_out = False
        self.taken = np.zeros(program.n_items, dtype=bool)
        self.open = scored.copy()  # neither taken nor known to be impossible
        self.model, self.penalty = program.model, 0.0
        # With no rule but the length, any items will do and no solver is needed.
        self.is_free = len(program.rows) == 1
        self.known = np.ones(program.n_items) if self.is_free else self._first_test()

    @property
    def time_left(self) -> float:
        return self.deadline - time.monotonic()

    def _first_test(self) -> Floats:
        model = self.model
        found = solve_merged(model, time_limit=self.time_left)
        if found.x is None:
            raise ShadowcatError("no valid form was found within the time limit; give it longer")
        self.timed_out, self.penalty = found.status != "optimal", -found.objective
        if model.cost.any():
            misses = np.flatnonzero(model.cost)
            self.model = _at_least(model, misses, model.cost[misses], found.objective - 1e-7)
        return found.x

    def _find(self, model: Model) -> bool:
        """Whether the model has a test with the items taken, which then is the known test."""
        lower = model.lower.copy()
        lower[np.flatnonzero(self.taken)] = 1
        found = solve_merged(replace(model, lower=lower), time_limit=self.time_left, gap=np.inf)
        if found.x is None:
            self.timed_out |= found.status == "stopped"
            return False
        self.known = found.x
        return True

    def first_possible(self, ranking: Ints) -> int | None:
        """The first of these items that leaves a valid test, if any does."""
        if self.taken.sum() >= self.lengths[1]:
            return None
        ranking = ranking[self.open[ranking]]
        while True:
            held = np.append(self.known[ranking] > 0.5, True).argmax()
            # One solve asks about all the items that rank above the known test's best, not one solve each.
            if not held or not self._find(self._with_one_of(ranking[:held])):
                self.open[ranking[:held]] = False
                return int(ranking[held]) if held < len(ranking) else None

    def _with_one_of(self, items: Ints) -> Model:
        cost = np.zeros(len(self.model.cost))
        cost[items[:FAVOURED]] = 1 / np.arange(1, len(items[:FAVOURED]) + 1)
        return _at_least(replace(self.model, cost=cost), items, 1, 1)

    def take(self, item: int) -> None:
        self.taken[item], self.open[item] = True, False

    def can_end(self) -> bool:
        """Whether the items taken are a valid test's scored items, all of them."""
        if self.is_free or self.taken.sum() < self.lengths[0]:
            return bool(self.taken.sum() >= self.lengths[0])
        upper = self.model.upper.copy()
        upper[np.flatnonzero(self.scored & ~self.taken)] = 0
        return not (self.known > upper).any() or self._find(replace(self.model, upper=upper))

    @property
    def form(self) -> Floats:
        """The finished test, as values of the program's columns."""
        return self.taken.astype(float) if self.is_free else self.known
