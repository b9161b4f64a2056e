"""Scored responses of many examinees, and their likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.irt.items import IMPOSSIBLE, Items, Quantity
from shadowcat.irt.models import Family

MISSING = -1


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
    def _answered(self) -> list[tuple[Ints, Ints, Family]]:
        """For each family: the examinee, the score and the item of every response."""
        row, column = np.nonzero(self.score != MISSING)
        score = self.score[row, column]
        return [(row[at], score[at], family) for at, family in self.items.by_family(self.item[row, column])]

    def _total(self, row: Ints, values: Floats) -> Floats:
        return np.bincount(row, values, minlength=len(self.item))

    @property
    def count(self) -> Ints:
        return (self.score != MISSING).sum(axis=1)

    @property
    def all_lowest(self) -> Bools:
        return (self.score > 0).sum(axis=1) == 0

    @property
    def all_highest(self) -> Bools:
        return ((self.score == self.items.max_score[self.item]) | (self.score == MISSING)).all(axis=1)

    def on_grid(self, grid: Floats, quantity: Quantity = "log_likelihood") -> Floats:
        """A sum over each examinee's responses, on a grid that all share."""
        table = self.items.table(quantity, grid)
        total = np.zeros((len(self.item), len(grid)))
        for item, score in zip(self.item.T, self.score.T, strict=True):
            total += table[item, score]
        return total

    def log_likelihood(self, theta: Floats) -> Floats:
        """At one θ an examinee."""
        total = np.zeros(len(self.item))
        for row, score, family in self._answered:
            log_p = family.log_probabilities(theta[row])[score, np.arange(len(row))]
            total += self._total(row, np.maximum(log_p, IMPOSSIBLE))
        return total

    def curve(self, points: Floats) -> Floats:
        """The log likelihood of all the responses at each of many points. For a single examinee."""
        total = np.zeros(len(points))
        for _, score, family in self._answered:
            log_p = family.log_probabilities(points[:, None])[score, :, np.arange(len(score))]
            total += np.maximum(log_p, IMPOSSIBLE).sum(axis=0)
        return total

    def knots(self) -> Floats:
        """Points around each step answered, closest where its curve bends. Like items share theirs."""
        item, logits = self.item[self.score != MISSING], np.array([[-24], [-6], [-2], [2], [6], [24]])
        filled = ~np.isnan(self.items.b[item])
        reach = logits / (self.items.a[item][filled] * self.items.scaling)
        spacing = 2 ** np.floor(np.log2(np.abs(reach)))
        return np.unique(np.round((self.items.b[item][filled] + reach) / spacing) * spacing)

    def gradient(self, theta: Floats) -> Floats:
        """The derivative of the log likelihood, at one θ an examinee."""
        total = np.zeros(len(self.item))
        for row, score, family in self._answered:
            total += self._total(row, family.derivatives(theta[row])[1][score, np.arange(len(row))])
        return total

    def information(self, theta: Floats) -> Floats:
        parts = (self._total(row, family.information(theta[row])) for row, _, family in self._answered)
        return sum(parts, np.zeros(len(self.item)))

    def warm_term(self, theta: Floats) -> Floats:
        parts = (self._total(row, family.warm_term(theta[row])) for row, _, family in self._answered)
        return sum(parts, np.zeros(len(self.item)))
