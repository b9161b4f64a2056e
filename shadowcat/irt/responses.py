"""Scored responses of many examinees, and their likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise, places
from shadowcat.errors import InputError
from shadowcat.irt.items import IMPOSSIBLE, Items, Quantity
from shadowcat.irt.models import Family
from shadowcat.loops import loop_if_long

MISSING = -1


class _Answers(NamedTuple):
    """All responses to the items of one family: the examinee, score and item of each."""

    row: Ints
    score: Ints
    family: Family


@dataclass(frozen=True, eq=False)
class Responses(RowWise):
    """Responses to items of one pool. `item` and `score` are (examinees, n); a score of -1 is no response."""

    items: Items
    item: Ints
    score: Ints

    @classmethod
    def from_matrix(cls, items: Items, scores: Ints) -> "Responses":
        """From one column an item. Keeps only as many columns as the longest test needs."""
        missing = scores == MISSING
        item = np.argsort(missing, axis=1, kind="stable")[:, : (~missing).sum(axis=1).max(initial=0)]
        return cls(items, item, np.take_along_axis(scores, item, axis=1))

    @cached_property
    def _answered(self) -> list[_Answers]:
        row, column = places(self.score != MISSING)
        score, families = self.score[row, column], self.items.by_family(self.item[row, column])
        return [_Answers(row[at], score[at], family) for at, family in families]

    def _total(self, theta: Floats, term: Callable[[Family, Floats, Ints], Floats]) -> Floats:
        """The sum of `term(family, θ, score)` over each examinee's responses, at one θ an examinee."""
        total = np.zeros(len(self.item))
        for row, score, family in self._answered:
            total += np.bincount(row, term(family, theta[row], score), minlength=len(total))
        return total

    @property
    def count(self) -> Ints:
        return (self.score != MISSING).sum(axis=1)

    def rule_out(self, extremes: Bools) -> None:
        """Clears whose scores are not all the lowest, and not all the highest, in (2, examinees)."""
        score, top = np.ascontiguousarray(self.score, dtype=int), self.items.max_score.take(self.item)
        if score.shape != top.shape or len(score) != extremes.shape[1]:
            raise InputError("each response needs one score, and each examinee one row of them")
        _rule_out(score, top, extremes)

    def on_grid(self, grid: Floats, quantity: Quantity = "log_likelihood") -> Floats:
        """A sum over each examinee's responses, on a grid that all share."""
        return self.add_rows(self.items.table(quantity, grid), np.zeros((len(self.item), len(grid))))

    def extended(self, item: Ints, score: Ints, grid: Floats, on_grid: Floats) -> tuple["Responses", Floats]:
        """With one more response each, and the log likelihood `on_grid` with that response added."""
        (n, count), table = self.item.shape, self.items.table("log_likelihood", grid)
        items, scores = np.empty((n, count + 1), dtype=int), np.empty((n, count + 1), dtype=int)
        items[:, :count], scores[:, :count] = self.item, self.score
        items[:, count], scores[:, count] = item, score
        total = np.empty((n, len(grid)))
        if on_grid.shape != total.shape or not _add_last(
            total, np.ascontiguousarray(on_grid), items, scores, table
        ):
            raise InputError("each response needs an item of this set, and one score that the item has")
        return Responses(self.items, items, scores), total

    def add_rows(self, table: Floats, total: Floats) -> Floats:
        """Adds to `total` the row of each response in a table shaped like `Items.table`."""
        for item, score in zip(self.item.T, self.score.T, strict=True):
            total += table[item, score]
        return total

    def log_likelihood(self, theta: Floats) -> Floats:
        return self._total(theta, _log_probability)

    def gradient(self, theta: Floats) -> Floats:
        """The derivative of the log likelihood."""
        return self.items.derivatives(self.item, self.score, theta)[0]

    def information(self, theta: Floats) -> Floats:
        return self.items.derivatives(self.item, self.score, theta)[1]

    def warm_term(self, theta: Floats) -> Floats:
        return self._total(theta, lambda family, at, _: family.warm_term(at))

    def curve(self, points: Floats) -> Floats:
        """The log likelihood of all the responses at each of many points. For a single examinee."""
        total = np.zeros(len(points))
        for _, score, family in self._answered:
            total += np.ascontiguousarray(_log_probability(family, points[:, None], score).T).sum(axis=0)
        return total

    def knots(self) -> Floats:
        """Points around each step answered, closest where its curve bends. Like items share theirs."""
        item, logits = self.item[self.score != MISSING], np.array([[-24], [-6], [-2], [2], [6], [24]])
        filled = ~np.isnan(self.items.b[item])
        reach = logits / (self.items.a[item][filled] * self.items.scaling)
        spacing = 2 ** np.floor(np.log2(np.abs(reach)))
        return np.unique(np.round((self.items.b[item][filled] + reach) / spacing) * spacing)


@loop_if_long
def _rule_out(scores: Ints, top: Ints, extremes: Bools) -> None:
    for row in range(len(scores)):
        for k in range(scores.shape[1]):
            extremes[0, row] &= scores[row, k] <= 0
            extremes[1, row] &= (scores[row, k] == top[row, k]) | (scores[row, k] == MISSING)


@loop_if_long
def _add_last(total: Floats, before: Floats, items: Ints, scores: Ints, table: Floats) -> bool:
    """Adds the table's row for each examinee's last response. Returns False if it has none."""
    for row in range(len(total)):
        item, score = items[row, -1], scores[row, -1]
        if not (0 <= item < len(table) and MISSING <= score < table.shape[1]):
            return False
        for k in range(total.shape[1]):
            total[row, k] = table[item, score, k] + before[row, k]
    return True


def _log_probability(family: Family, theta: Floats, score: Ints) -> Floats:
    return np.maximum(family.log_probability(theta, score), IMPOSSIBLE)
