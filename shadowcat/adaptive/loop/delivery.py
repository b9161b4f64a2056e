"""The order of delivery: passages stay together, Order rules hold, and field-test items are spaced out."""

from dataclasses import dataclass

import numpy as np

from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import Ordering
from shadowcat.mip.model.program import Program
from shadowcat.pool.pool import Pool


@dataclass(eq=False)
class Commitments(RowWise):
    """What the items given so far fix in every later shadow test. Masks are (examinees, binary columns)."""

    lower: Bools  # given already
    upper: Bools  # given already, or still allowed
    open_passage: Ints  # -1 between passages
    unscored_given: Ints

    @property
    def bounds(self) -> tuple[Bools, Bools]:
        return self.lower, self.upper


class Delivery:
    def __init__(self, pool: Pool, blueprint: Blueprint, program: Program) -> None:
        self.program, self.n_items, self.passage_of = program, program.n_items, program.passage_of
        self.field_tests = FieldTests(pool, blueprint)
        self.unscored = self.field_tests.unscored
        self.ordering = Ordering(pool, blueprint)

    def begin(self, n: int, excluded: Bools | None) -> Commitments:
        upper = np.ones((n, self.program.n_binary), dtype=bool)
        if excluded is not None:
            upper[:, : self.n_items] = ~excluded
        return Commitments(np.zeros_like(upper), upper, np.full(n, -1), np.zeros(n, dtype=int))

    def close_passages(self, fixed: Commitments, unused: Bools) -> None:
        """Finish each open passage of which the shadow test has no unused item."""
        if not self.program.n_passages:
            return
        inside = (self.passage_of == fixed.open_passage[:, None]) & (fixed.open_passage >= 0)[:, None]
        done = ~(inside & unused).any(axis=1)
        fixed.upper[:, : self.n_items] &= fixed.lower[:, : self.n_items] | ~(inside & done[:, None])
        fixed.open_passage[done] = -1

    def candidates(
        self, fixed: Commitments, shadow: Bools, rank: Floats, position: int, urgent: Bools | None
    ) -> Bools:
        """The shadow test's unused items that may come next. `urgent` ones go first, Order allowing."""
        unused = shadow[:, : self.n_items] & ~fixed.lower[:, : self.n_items]
        ready = self.ordering.open_to(unused) if self.ordering else unused
        candidates = ready & ~self.unscored if self.field_tests else ready
        if self.program.n_passages:
            is_open = (fixed.open_passage >= 0)[:, None]
            candidates = _prefer(candidates, is_open & (self.passage_of == fixed.open_passage[:, None]))
            candidates &= self.passage_of == self._best_passage(candidates, shadow, rank, urgent)[:, None]
            if self.ordering.divides_passages:
                candidates = self.ordering.inner.earliest(candidates)
        if urgent is not None:
            candidates = _prefer(candidates, urgent)
        if self.field_tests:
            candidates = self._or_field_test(candidates, ready & self.unscored, fixed, position)
        return candidates

    def _or_field_test(self, scored: Bools, waiting: Bools, fixed: Commitments, position: int) -> Bools:
        """The `waiting` field-test items where a slot is due or nothing else can come; elsewhere `scored`."""
        field_tests, given = self.field_tests, fixed.lower[:, : self.n_items]
        due = field_tests.due(position, fixed.unscored_given, given) & (fixed.open_passage < 0)
        if field_tests.has_passages:
            unfinished = field_tests.unfinished(given)
            due |= unfinished.any(axis=1)
            waiting = _prefer(waiting, unfinished)
            waiting &= field_tests.passage_of == field_tests.passage_of[waiting.argmax(axis=1)][:, None]
            if self.ordering.divides_passages:
                waiting = np.where(
                    field_tests.in_passages, self.ordering.in_passage.earliest(waiting), waiting
                )
        now = (due | ~scored.any(axis=1)) & waiting.any(axis=1)
        return np.where(now[:, None], waiting, scored)

    def _best_passage(self, candidates: Bools, shadow: Bools, rank: Floats, urgent: Bools | None) -> Ints:
        """The passage with the highest mean over its shadow-test items; -1 if a standalone item beats it."""
        if urgent is not None:
            candidates = _prefer(candidates, urgent)
        row, item = np.nonzero(shadow[:, : self.n_items])
        passage, value = self.passage_of[item], rank[row, item]
        group = row * (self.program.n_passages + 1) + passage + 1
        mean = (
            np.bincount(group, value)[group] / np.bincount(group)[group] + rank[row, self.n_items + passage]
        )
        merit = np.full(candidates.shape, -np.inf)
        merit[row, item] = np.where(candidates[row, item], np.where(passage >= 0, mean, value), -np.inf)
        return self.passage_of[merit.argmax(axis=1)]

    def commit(self, fixed: Commitments, item: Ints, shadow: Bools) -> None:
        """Fix each examinee's item, and bar what could now only come out of order."""
        rows, passage, scored = np.arange(len(item)), self.passage_of[item], ~self.unscored[item]
        fixed.lower[rows, item] = True
        fixed.unscored_given += ~scored
        given = fixed.lower[:, : self.n_items]
        if self.ordering:
            fixed.upper[:, : self.n_items] &= given | ~self.ordering.before(item)
        fixed.lower[rows[passage >= 0], self.n_items + passage[passage >= 0]] = True
        fixed.open_passage[:] = passage
        self.close_passages(fixed, shadow[:, : self.n_items] & ~given)


def _prefer(candidates: Bools, wanted: Bools) -> Bools:
    """The wanted candidates, or all of a row's where it has none."""
    both = candidates & wanted
    return both | (candidates & ~both.any(axis=1, keepdims=True))
