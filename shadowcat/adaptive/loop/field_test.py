"""Which unscored field-test items each examinee gets, and where in the test."""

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
        self.rotations = [(np.flatnonzero(r.members(pool)), int(r.lb)) for r in blueprint.of_type(FieldTest)]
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

    def due(self, position: int, given: Ints) -> Bools:
        """Whether a slot has come, for examinees who have had `given` field-test items."""
        return position - given >= self.slot_after[given]
