"""Which unscored field-test items and passages each examinee gets, and where in the test."""

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.incidence import Incidence
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import field_test_places
from shadowcat.blueprint.rules import FieldTest
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams

# The most that a field-test item is worth: enough to break ties, too little to sway the scored items.
STAND_IN_VALUE = 1e-5


class FieldTests:
    def __init__(self, pool: Pool, blueprint: Blueprint) -> None:
        self.unscored = blueprint.unscored(pool)
        self.passage_of = blueprint.unscored_passage_of(pool)
        self.in_passages = self.passage_of >= 0
        self.has_passages = bool(self.in_passages.any())
        inside = self.passage_of[self.in_passages]
        self._passages = Incidence(self.passage_of == np.unique(inside)[:, None])
        rules = blueprint.of_type(FieldTest)
        self.rotations = [(rule.slot_fillers(pool, self.in_passages), int(rule.lb)) for rule in rules]
        # Slots are spread over the shortest test, so that everyone meets them all on the way.
        slots, shortest = blueprint.field_test_slots, int(blueprint.total()[0])
        self.slot_after = np.append(field_test_places(slots, shortest), np.inf)

    def __bool__(self) -> bool:
        return bool(self.rotations)

    def turns(self, index: Ints) -> Bools:
        """The items whose turn it is: successive examinees take successive ones.

        The order is dealt anew after each full cycle, so that no two items, enemies perhaps, always meet.
        """
        turns = np.zeros((len(index), len(self.unscored)), dtype=bool)
        for members, slots in self.rotations:
            if not slots:
                continue
            cycle, place = np.divmod(index, len(members))
            order = Streams.of(0, cycle).uniform(len(members)).argsort(axis=1)
            turn = np.take_along_axis(
                order, (place[:, None] * slots + np.arange(slots)) % len(members), axis=1
            )
            np.put_along_axis(turns, members[turn], True, axis=1)
        return turns

    def stand_in_values(self, examinees: Examinees) -> Floats:
        """Field-test parameters mean nothing yet. Where a rule bars an item's turn, chance picks another."""
        return STAND_IN_VALUE * examinees.streams.fork("field test").uniform(int(self.unscored.sum()))

    def due(self, position: int, count: Ints, given: Bools) -> Bools:
        """Whether a slot has come, for examinees with `count` field-test items among those `given`."""
        slots_used = count
        if self.has_passages:
            # All the items of a passage take one slot.
            slots_used = count - np.maximum(self._passages.totals(given) - 1, 0).sum(axis=1).astype(int)
        return position - count >= self.slot_after[slots_used]

    def unfinished(self, given: Bools) -> Bools:
        """The items still to come from a field-test passage that has begun."""
        return self._passages.members(self._passages.totals(given) > 0) > given
