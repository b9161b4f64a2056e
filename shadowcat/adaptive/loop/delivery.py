"""The order of delivery: passages stay together, Order rules hold, and field-test items are spaced out."""

from dataclasses import dataclass

import numpy as np

from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.arrays import Bools, Floats, Ints, RowWise, filled
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import Ordering
from shadowcat.loops import loop
from shadowcat.mip.model.program import Program
from shadowcat.pool.pool import Pool

_NOTHING = np.empty((0, 0), dtype=bool)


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
        upper = filled((n, self.program.n_binary), True)
        if excluded is not None:
            upper[:, : self.n_items] = ~excluded
        return Commitments(np.zeros(upper.shape, dtype=bool), upper, filled(n, -1), np.zeros(n, dtype=int))

    def close_passages(self, fixed: Commitments, shadow: Bools) -> None:
        """Finish each open passage of which the `shadow` test has no unused item."""
        if self.program.n_passages:
            _close_passages(self.passage_of, fixed.lower, fixed.upper, fixed.open_passage, shadow)

    def candidates(
        self, fixed: Commitments, shadow: Bools, rank: Floats, position: int, urgent: Bools | None
    ) -> Bools:
        """The shadow test's unused items that may come next. `urgent` ones go first, Order allowing."""
        unused = (shadow > fixed.lower)[:, : self.n_items]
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
        best, sums = np.empty(len(shadow), dtype=int), np.empty((2, self.program.n_passages))
        _find_best_passage(self.passage_of, np.ascontiguousarray(candidates), shadow, rank, sums, best)
        return best

    def commit(self, fixed: Commitments, item: Ints, shadow: Bools) -> None:
        """Fix each examinee's item, and bar what could now only come out of order."""
        passed = self.ordering.before(item) if self.ordering else _NOTHING
        _give(
            item,
            passed,
            self.passage_of,
            self.unscored,
            *fixed.bounds,
            fixed.open_passage,
            fixed.unscored_given,
        )
        self.close_passages(fixed, shadow)


@loop
def _give(
    item: Ints,
    passed: Bools,
    passage_of: Ints,
    unscored: Bools,
    lower: Bools,
    upper: Bools,
    open_passage: Ints,
    count: Ints,
) -> None:
    for test in range(len(item)):
        lower[test, item[test]] = True
        for k in range(passed.shape[1]):
            upper[test, k] &= lower[test, k] >= passed[test, k]
        count[test] += unscored[item[test]]
        open_passage[test] = passage = passage_of[item[test]]
        if passage >= 0:
            lower[test, len(passage_of) + passage] = True


@loop
def _close_passages(passage_of: Ints, lower: Bools, upper: Bools, open_passage: Ints, shadow: Bools) -> None:
    for test in range(len(lower)):
        passage, unused = open_passage[test], 0
        for k in range(len(passage_of)):
            unused += (passage_of[k] == passage) & (shadow[test, k] > lower[test, k])
        if passage >= 0 and not unused:
            open_passage[test] = -1
            for k in range(len(passage_of)):
                upper[test, k] &= lower[test, k] | (passage_of[k] != passage)


@loop
def _find_best_passage(
    passage_of: Ints, candidates: Bools, shadow: Bools, rank: Floats, sums: Floats, best: Ints
) -> None:
    n_items, total, count = len(passage_of), sums[0], sums[1]
    for test in range(len(shadow)):
        for passage in range(len(total)):
            total[passage] = count[passage] = 0
        for k in range(n_items):
            if shadow[test, k] and passage_of[k] >= 0:
                total[passage_of[k]] += rank[test, k]
                count[passage_of[k]] += 1
        top, best[test] = -np.inf, passage_of[0]
        for k in range(n_items):
            if shadow[test, k] and candidates[test, k]:
                passage, merit = passage_of[k], rank[test, k]
                if passage >= 0:
                    merit = total[passage] / count[passage] + rank[test, n_items + passage]
                if merit > top:
                    top, best[test] = merit, passage


def _prefer(candidates: Bools, wanted: Bools) -> Bools:
    """The wanted candidates, or all of a row's where it has none."""
    both = candidates & wanted
    return both | (candidates & ~both.any(axis=1, keepdims=True))
