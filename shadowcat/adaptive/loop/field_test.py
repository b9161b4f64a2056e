"""Which unscored field-test items and passages each examinee gets, and where in the test."""

import numpy as np

from shadowcat.adaptive.examinees import Examinees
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
        self._members = (inside[:, None] == np.unique(inside)).astype(np.float32)  # (their items, passages)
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

    def revalued(self, values: Floats, examinees: Examinees) -> Floats:
        """Field-test parameters mean nothing yet. Where a rule bars an item's turn, chance picks another."""
        values = values.copy()
        draws = examinees.streams.fork("field test").uniform(int(self.unscored.sum()))
        values[:, self.unscored] = STAND_IN_VALUE * draws
        return values

    def due(self, position: int, count: Ints, given: Bools) -> Bools:
        """Whether a slot has come, for examinees with `count` field-test items among those `given`."""
        slots_used = count
        if self.has_passages:
            slots_used = count - given[:, self.in_passages].sum(axis=1) + self._begun(given).sum(axis=1)
        return position - count >= self.slot_after[slots_used]

    def unfinished(self, given: Bools) -> Bools:
        """The items still to come from a field-test passage that has begun."""
        items = np.zeros_like(given)
        items[:, self.in_passages] = self._begun(given) @ self._members.T > 0
        return items & ~given

    def _begun(self, given: Bools) -> Bools:
        return given[:, self.in_passages] @ self._members > 0
