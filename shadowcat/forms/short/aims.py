"""What each short-form procedure is after: as a greedy step, and as a mixed-integer program."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats, Ints
from shadowcat.forms.short.valid import ValidTests
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.merged import solve_merged
from shadowcat.mip.model.program import Model
from shadowcat.mip.shadow.objective import VALUE_SCALE


@dataclass(frozen=True, eq=False)
class Choice:
    """A valid form, and how well it serves an aim."""

    x: Floats  # the program's columns
    picks: Ints  # the scored items, in the procedure's order
    notes: dict[str, Any]  # columns that say why each was picked
    value: float
    bound: float | None = None  # no form can do better; known only to the exact method
    proven: bool = False


class Aim(ABC):
    @abstractmethod
    def greedy(self, tests: ValidTests) -> Choice:
        """The published procedure, in which a step may only take an item that leaves a valid test."""

    @abstractmethod
    def exact(self, tests: ValidTests, start: Choice) -> Choice:
        """The best form that can be found in the time left. It is never worse than `start`."""


def _best_first(scores: Floats) -> Ints:
    return np.argsort(-scores, kind="stable")


def _scored_items(tests: ValidTests, x: Floats) -> Ints:
    return np.flatnonzero((x[: len(tests.scored)] > 0.5) & tests.scored)


class Gain(Aim):
    """An amount of information, to be as large as it can be once the cost of missed soft rules is paid."""

    @abstractmethod
    def explain(self, items: Ints) -> tuple[Ints, dict[str, Any]]:
        """The order of these items, and their notes, among them the `information` that each one adds."""

    def choice(self, tests: ValidTests, x: Floats, picks: Ints, notes: dict[str, Any]) -> Choice:
        return Choice(x, picks, notes, float(notes["information"].sum() + tests.program.model.cost @ x))

    def maximise(self, tests: ValidTests, model: Model, start: Choice) -> Choice:
        scale = VALUE_SCALE / (model.cost.max(initial=0) or 1)  # by the information, whatever a miss costs
        found = solve_merged(replace(model, cost=model.cost * scale), tests.time_left)
        best = start
        if found.x is not None:
            form = found.x[: len(start.x)]
            solved = self.choice(tests, form, *self.explain(_scored_items(tests, form)))
            best = max(start, solved, key=lambda choice: choice.value)
        proven = found.status == "optimal"
        return replace(best, bound=best.value if proven else found.bound / scale, proven=proven)


@dataclass(frozen=True, eq=False)
class ItemTotal(Gain):
    """The sum of one value an item: its peak information (bench), or its mean over a population."""

    information: Floats
    theta: Floats | None = None  # where each item has that value

    def explain(self, items: Ints) -> tuple[Ints, dict[str, Any]]:
        picks = items[_best_first(self.information[items])]
        where = {} if self.theta is None else {"theta": self.theta[picks]}
        return picks, {"information": self.information[picks], **where}

    def greedy(self, tests: ValidTests) -> Choice:
        ranking = _best_first(self.information)
        while (item := tests.first_possible(ranking)) is not None:
            tests.take(item)
        return self.choice(tests, tests.form, *self.explain(np.flatnonzero(tests.taken)))

    def exact(self, tests: ValidTests, start: Choice) -> Choice:
        if tests.is_free:
            return replace(start, bound=start.value, proven=True)
        cost = tests.program.model.cost.copy()
        cost[: len(tests.scored)] = self.information * tests.scored
        return self.maximise(tests, replace(tests.program.model, cost=cost), start)


@dataclass(frozen=True, eq=False)
class Targets(Gain):
    """One item for each θ target: the sum of each item's information at its own target."""

    theta: Floats
    information: Floats  # (targets, items)

    def _notes(self, targets: Ints, items: Ints) -> dict[str, Any]:
        return {"information": self.information[targets, items], "theta": self.theta[targets]}

    def explain(self, items: Ints) -> tuple[Ints, dict[str, Any]]:
        from scipy.optimize import linear_sum_assignment

        targets, places = linear_sum_assignment(self.information[:, items], maximize=True)
        order = _best_first(self.information[targets, items[places]])
        picks = items[places[order]]
        return picks, self._notes(targets[order], picks)

    def greedy(self, tests: ValidTests) -> Choice:
        waiting, pairs = np.arange(len(self.theta)), []
        best = self.information.argmax(axis=0)  # each item's best target among those waiting
        while len(waiting):
            item = tests.first_possible(np.lexsort((best, -self.information[best, np.arange(len(best))])))
            assert item is not None  # the length is the number of targets, so the known test has an item left
            tests.take(item)
            pairs.append((served := best[item], item))
            if len(waiting := waiting[waiting != served]):
                stale = np.flatnonzero(best == served)
                best[stale] = waiting[self.information[np.ix_(waiting, stale)].argmax(axis=0)]
        targets, picks = np.transpose(pairs)
        return self.choice(tests, tests.form, picks, self._notes(targets, picks))

    def exact(self, tests: ValidTests, start: Choice) -> Choice:
        """An assignment: a column for each pair of item and θ says that the item serves that θ."""
        theta, first, demand = np.unique(self.theta, return_index=True, return_counts=True)
        information = self.information[first]
        usable = np.tile(tests.scored, (len(theta), 1))
        if tests.is_free:  # then a target never needs more than its n best items
            usable = information >= np.sort(information, axis=1)[:, [-len(self.theta)]]
        target, item = np.nonzero(usable)
        builder, scored = Builder(tests.program.model), np.flatnonzero(tests.scored)
        pairs = builder.add_columns([""] * len(item), information[target, item], upper=1)
        of_item = sparse.eye_array(len(tests.scored), format="csc")[:, item].tocsr()[scored]
        of_theta = sparse.eye_array(len(theta), format="csc")[:, target]
        builder.add_rows(
            [""] * len(scored), (pairs, of_item), (scored, -sparse.eye_array(len(scored))), lb=0, ub=0
        )
        builder.add_rows([""] * len(theta), (pairs, of_theta), lb=demand, ub=demand)
        return self.maximise(tests, builder.build(), start)


@dataclass(frozen=True, eq=False)
class CurveAim(Aim):
    """The distance between a target curve and the mean information of the form's items (isa)."""

    theta: Floats
    target: Floats
    excess: Floats  # (θ, items): each item's information less the target

    def distance(self, items: Ints) -> float:
        return float(np.abs(self.excess[:, items].mean(axis=1)).mean())

    def _distances_after(self, picks: list[int], items: Ints | slice = slice(None)) -> Floats:
        so_far = self.excess[:, picks].sum(axis=1, keepdims=True)
        return np.abs(so_far + self.excess[:, items]).mean(axis=0) / (len(picks) + 1)

    def _choice(self, x: Floats, picks: list[int]) -> Choice:
        steps = np.abs(self.excess[:, picks].cumsum(axis=1)).mean(axis=0) / np.arange(1, len(picks) + 1)
        return Choice(x, np.array(picks), {"distance": steps}, float(steps[-1]))

    def greedy(self, tests: ValidTests) -> Choice:
        picks: list[int] = []
        now = np.inf
        while True:
            after = self._distances_after(picks)
            item = tests.first_possible(_best_first(-after))
            if item is None or (after[item] >= now and tests.can_end()):
                return self._choice(tests.form, picks)
            tests.take(item)
            picks.append(item)
            now = after[item]

    def _in_greedy_order(self, items: Ints) -> list[int]:
        picks: list[int] = []
        while len(items):
            picks.append(items[self._distances_after(picks, items).argmin()])
            items = items[items != picks[-1]]
        return picks

    def exact(self, tests: ValidTests, start: Choice) -> Choice:
        """The distance is a ratio, Σ|excess| / length. Dinkelbach's method makes it linear:
        a form beats the distance d exactly where Σ|excess| - d · length is below 0."""
        points, n_items = self.excess.shape
        scale = VALUE_SCALE / (np.abs(self.excess).max() or 1)
        excess, builder = self.excess * tests.scored * scale, Builder(tests.model)
        over, under = (builder.add_columns([""] * points) for _ in range(2))
        terms = (
            (np.arange(n_items), excess),
            (over, -sparse.eye_array(points)),
            (under, sparse.eye_array(points)),
        )
        builder.add_rows([""] * points, *terms, lb=0, ub=0)
        model, best, (fewest, most) = builder.build(), start, tests.lengths
        while True:
            cost = np.zeros(len(model.cost))
            cost[:n_items], cost[over[0] :] = best.value * scale * tests.scored, -1 / points
            off = excess @ best.x[:n_items]
            x = np.concatenate([best.x, off.clip(min=0), (-off).clip(min=0)])
            found = solve_mip(replace(model, cost=cost), time_limit=tests.time_left, start=x)
            bound, better = max(best.value - found.bound / scale / fewest, 0.0), False
            if found.x is not None:
                items = _scored_items(tests, found.x)
                if better := self.distance(items) < best.value * (1 - 1e-9):
                    best = self._choice(found.x[: len(start.x)], self._in_greedy_order(items))
            if found.status != "optimal":
                return replace(best, bound=min(bound, best.value))
            if not better or fewest == most:
                return replace(best, bound=best.value, proven=True)
