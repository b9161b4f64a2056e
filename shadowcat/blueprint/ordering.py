"""The order of items in adaptive tests and fixed forms alike.

Order rules make nested sections, the first rule outermost. Passages stay whole, and field-test items are
spaced out. An adaptive test asks what may come next; a fixed form is sorted whole.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import Order
from shadowcat.loops import loop
from shadowcat.pool.pool import Pool


class OrderLevel(NamedTuple):
    """One Order rule. It spans the test, or else holds within each passage and among standalone items."""

    rule: Order
    ranks: Ints  # by item; -1 for a field-test item without a value
    spans_test: bool


def _kept_together(pool: Pool, blueprint: Blueprint) -> Ints:
    """Each item's passage, scored or not; -1 where it stands alone."""
    return np.maximum(blueprint.passage_of(pool), blueprint.unscored_passage_of(pool))


def levels(pool: Pool, blueprint: Blueprint) -> list[OrderLevel]:
    """From the outermost in. Passages stay whole, so the rules that divide one come last."""
    if not blueprint.orders:
        return []
    passage_of, unscored, found = _kept_together(pool, blueprint), blueprint.unscored(pool), []
    unscored_passages = np.flatnonzero(blueprint.unscored_passages(pool))
    for rule in blueprint.orders:
        ranks = rule.item_ranks(pool, unscored).copy()
        # In a field-test passage, an item without a value goes with the last that has one.
        for items in (pool.passage_items[s] for s in unscored_passages):
            ranks[items[ranks[items] < 0]] = ranks[items].max(initial=-1)
        found.append(OrderLevel(rule, ranks, rule.spans_test(ranks, passage_of)))
    return sorted(found, key=lambda level: not level.spans_test)


class Sections:
    """The innermost sections of some levels, numbered in order. Each item may be in `first` to `last`.

    The two differ only for a field-test item without a value, which is free within the enclosing section.
    """

    def __init__(self, levels: Sequence[OrderLevel], n_items: int) -> None:
        ends, free = np.zeros((2, n_items), dtype=int), np.zeros(n_items, dtype=bool)
        for level in levels:
            free |= level.ranks < 0
            top = level.ranks.max() + 2
            ends = ends * (top + 1) + np.where(free, [[0], [top]], level.ranks + 1)
            ends = np.unique(ends, return_inverse=True)[1].reshape(ends.shape)
        self.first: Ints = ends[0]
        self.last: Ints = ends[1]

    def earliest(self, items: Bools) -> Bools:
        """Of each row's items, those that need not wait for another of them."""
        ready = np.empty(items.shape, dtype=bool)
        _find_earliest(np.ascontiguousarray(items), self.first, self.last, ready)
        return ready

    def before(self, items: Ints, among: Ints | slice) -> Bools:
        """For each of these items, those `among` the pool that belong to an earlier section."""
        return self.last[among] < self.first[items][:, None]


@loop
def _find_earliest(items: Bools, first: Ints, last: Ints, ready: Bools) -> None:
    for row in range(len(items)):
        soonest = 2 * len(last)  # past every section
        for k in range(len(last)):
            if items[row, k] and last[k] < soonest:
                soonest = last[k]
        for k in range(len(last)):
            ready[row, k] = items[row, k] & (first[k] <= soonest)


class Ordering:
    """Which items must come before which. It is false where no Order rule is on."""

    def __init__(self, pool: Pool, blueprint: Blueprint) -> None:
        self.levels, self._passage_of = levels(pool, blueprint), _kept_together(pool, blueprint)
        self._unscored = blueprint.unscored(pool)
        spanning = [level for level in self.levels if level.spans_test]
        self.divides_passages = len(spanning) < len(self.levels)
        self.outer = Sections(spanning, len(pool))
        self.inner = Sections(self.levels, len(pool)) if self.divides_passages else self.outer

    @cached_property
    def in_passage(self) -> Sections:
        """The order within a passage, even a field-test passage that is free of the sections."""
        dividing = [level for level in self.levels if not level.spans_test]
        return Sections(
            [level._replace(ranks=level.ranks.clip(0)) for level in dividing], len(self._passage_of)
        )

    def __bool__(self) -> bool:
        return bool(self.levels)

    def open_to(self, remaining: Bools) -> Bools:
        """Of each row's remaining items, those that may come next, or whose passage may."""
        ready = self.outer.earliest(remaining)
        if self.divides_passages:
            alone = self._passage_of < 0
            ready &= ~alone | self.inner.earliest(remaining & alone)
        return ready

    def before(self, items: Ints, among: Ints | slice = slice(None)) -> Bools:
        """For each of these items, those of the pool, or `among` some of it, that cannot follow it."""
        earlier = self.outer.before(items, among)
        if self.divides_passages:
            together = self._passage_of[among] == self._passage_of[items][:, None]
            earlier |= self.inner.before(items, among) & together
        return earlier

    def arranged(self, items: Ints) -> Ints:
        """A whole test with passages together, Order met and field-test items spaced out.

        Whatever that leaves open stays in the order of `items`.
        """
        items = items[np.argsort(self.inner.first[items] + self.inner.last[items], kind="stable")]
        # A passage stands where its first item does. One of field-test items takes one slot, as an item does.
        scored: dict[int, list[int]] = {}
        fillers: dict[int, list[int]] = {}
        passages, unscored = self._passage_of[items].tolist(), self._unscored[items].tolist()
        for at, passage in enumerate(passages):
            blocks = fillers if unscored[at] else scored
            blocks.setdefault(passage if passage >= 0 else -1 - at, []).append(at)
        form = list(chain(*scored.values()))
        if not fillers:
            return items[form]

        before, in_passage = self.before(items, items), self.in_passage.first[items].tolist()
        openings = list(accumulate(map(len, scored.values()), initial=0))  # in scored items
        openers = [block[0] for block in scored.values()]
        for block, slot in zip(fillers.values(), field_test_places(len(fillers), len(form)), strict=True):
            opener = bisect_left(openings, slot)
            place = form.index(openers[opener]) if opener < len(openers) else len(form)
            if self:
                so_far = np.array(form, dtype=int)
                earlier, later = before[block[0], so_far].nonzero()[0], before[so_far, block[0]].nonzero()[0]
                place = max(place, earlier[-1] + 1) if len(earlier) else place
                place = min(place, later[0]) if len(later) else place
            form[place:place] = sorted(block, key=in_passage.__getitem__)
        return items[form]

    def after(self, begun: Ints, rest: Ints) -> Ints:
        """The `rest` of a test, arranged to follow the items `begun`. A passage that is open ends first."""
        unused, passage = set(rest.tolist()), self._passage_of[begun[-1]]
        whole = self.arranged(np.concatenate([begun, rest])).tolist()
        rest = np.array([item for item in whole if item in unused], dtype=int)
        return rest if passage < 0 else rest[np.argsort(self._passage_of[rest] != passage, kind="stable")]


def field_test_places(slots: int, length: int) -> Ints:
    """How many of `length` scored items come before each field-test slot: evenly spaced, and never first."""
    return np.maximum(1, np.arange(1, slots + 1) * int(length) // (slots + 1))


def presentation_order(pool: Pool, blueprint: Blueprint, items: Ints) -> Ints:
    """A fixed form's pool positions, as `Ordering.arranged` has them."""
    return Ordering(pool, blueprint).arranged(np.asarray(items, dtype=int))


class _FirstOrder(Order):
    """Order as 0.1.0 delivered it. See `Design.under_first_method`."""

    def item_ranks(self, pool: Pool, unscored: Bools) -> Ints:
        return np.where(unscored, -1, super().item_ranks(pool, unscored))

    def spans_test(self, item_ranks: Ints, passage_of: Ints) -> bool:
        return self.what == "passage" or bool((passage_of < 0).all())


def as_first_ordered(blueprint: Blueprint) -> Blueprint:
    """Only the last Order rule on items held, and the last on passages."""
    if not (last := {rule.what: rule for rule in blueprint.orders}):
        return blueprint
    others = [rule for rule in blueprint if not (isinstance(rule, Order) and rule.enabled)]
    return Blueprint([*others, *(_FirstOrder(r.condition, what=r.what, id=r.id) for r in last.values())])
