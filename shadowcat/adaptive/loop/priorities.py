"""What each shadow test aims at: the selector's values, and the preferences that outrank them."""

from functools import cached_property

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.exposure.prices import discounts, price_costs
from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Floats, Ints, every
from shadowcat.errors import ShadowcatError
from shadowcat.loops import loop
from shadowcat.mip.shadow.objective import ShadowObjective

# Where a ban has to go, a rate 1 / this further over the maximum outweighs any gain in an item's value.
# Otherwise the most informative item would lose its ban every time, and be seen by nearly everyone.
OVERUSE_WEIGHT = 20
# The quota's bans go in the order of their turns, which shares an excess out before any count shows it.
TURN_WEIGHT = 10


class Priorities:
    def __init__(
        self, design: Plan, field_tests: FieldTests, eligibility: Eligibility | None, examinees: Examinees
    ) -> None:
        self._examinees = examinees
        self.selector, self.field_tests, self.eligibility = design.selector, field_tests, eligibility
        fewest, most = design.length_bounds
        self.length_varies = fewest < most
        self._length_tiers = self.length_varies and design.lengths is None  # or else it is solved by length
        # A clock takes every tier that counts against an item to be firmer than the time limit.
        self._mask_may_bar = not self.length_varies and design.testing_time is None
        if eligibility is not None and eligibility.prices is not None:
            self._discounts = discounts(eligibility.turns) * eligibility.state.draws_itself

    def objective(self, tests: OpenTests) -> ShadowObjective:
        """`stopper_met` examinees get the shortest test that is left, and the others the longest."""
        state, stopper_met = tests.state, tests.stopper_met
        values, penalty, avoided = self._values(tests), state.examinees.penalty, state.examinees.avoided
        tiers = []  # weakest first
        if (mask := self.selector.mask(state)) is not None:
            tiers.append(self._mask_tier(mask, values.shape))
        if self.field_tests:
            tiers.append(self._field_test_turns[tests.row])
        if self._length_tiers:
            tiers.append(-self._length(stopper_met, values).view(np.int8))
        if self.eligibility is not None:
            tier, cost = self._exposure_terms(self.eligibility, tests, values)
            tiers.append(tier)
            if penalty is not None:
                cost[:, : penalty.shape[1]] += penalty
            penalty = cost
        if avoided is not None:
            tiers.append(-avoided.view(np.int8))
        if self._length_tiers:
            tiers.append(self._length(~stopper_met, values))
        return ShadowObjective(values, penalty, tuple(tiers))

    def _mask_tier(self, mask: Bools, shape: tuple[int, ...]) -> Ints:
        """At a fixed length, to prefer most items is to bar the rest, which the search finds far easier."""
        passed = np.empty(shape, dtype=bool)
        passed[:] = mask
        tier = passed.view(np.int8)
        if self._mask_may_bar:
            tier -= (2 * passed.sum(axis=1, keepdims=True) > shape[1]).view(np.int8)
        if self.field_tests:
            tier *= ~self.field_tests.unscored
        return tier

    @cached_property
    def _field_test_turns(self) -> Bools:
        return self.field_tests.turns(self._examinees.index)

    @cached_property
    def _field_test_values(self) -> Floats:
        return self.field_tests.stand_in_values(self._examinees)

    def _exposure_terms(
        self, eligibility: Eligibility, tests: OpenTests, values: Floats
    ) -> tuple[Ints, Floats]:
        """The tier of the bans that only the blueprint outranks, and what each column costs besides."""
        control, state, n_items = eligibility.control, tests.state, values.shape[1]
        tier, cost = np.empty(tests.bans.shape, np.int8), np.empty(tests.bans.shape)
        weight = OVERUSE_WEIGHT if eligibility.prices is None and control.big_m is None else 0
        _weigh_bans(
            values,
            tests.bans,
            tests.fixed.lower,
            tests.row,
            tests.segment,
            eligibility.over_quota,
            eligibility.turns,
            eligibility.overuse,
            weight,
            control.method == "hard",
            tier,
            cost,
        )
        if eligibility.prices is not None:
            shares = control.shares(state.evidence.grid.points, state.evidence.posterior)
            cost += price_costs(eligibility.prices, shares, self._discounts[tests.row], values)
        elif control.method != "hard":
            big_m = control.big_m or 1 + np.ptp(values, axis=1, keepdims=True)
            cost[:, :n_items] += big_m * eligibility.banned_items(tests.bans & ~tests.fixed.lower)
        return tier, cost

    def _length(self, rows: Bools, values: Floats) -> Bools:
        """For these rows, the items that lengthen a test. A field-test passage comes by turn, not by size."""
        counted = np.broadcast_to(rows[:, None], values.shape)
        return counted & ~self.field_tests.in_passages if self.field_tests.has_passages else counted

    def _values(self, tests: OpenTests) -> Floats:
        state = tests.state
        values = np.asarray(self.selector.values(state), dtype=float)
        if values.shape != (shape := state.given.shape):
            if values.shape not in (shape[1:], (1, shape[1])):
                raise ShadowcatError(f"the selector's values must be shaped {shape}, not {values.shape}")
            values = np.broadcast_to(values, shape)
        if not values.flags.carray:
            values = values.copy()
        if not every(np.isfinite(values)):
            raise ShadowcatError("the selector gave an item a value that is not a finite number")
        if self.field_tests:
            values = values.copy()
            values[:, self.field_tests.unscored] = self._field_test_values[tests.row]
        return values


@loop
def _weigh_bans(
    values: Floats,
    bans: Bools,
    given: Bools,
    row: Ints,
    segment: Ints,
    over_quota: Bools,
    turns: Floats,
    overuse: Floats,
    overuse_weight: int,
    hard: bool,
    tier: Ints,
    cost: Floats,
) -> None:
    """Fills in each ban's place in the `tier`, and the `cost` that decides which are given up first."""
    for test in range(len(bans)):
        lowest = highest = values[test, 0]
        for k in range(values.shape[1]):
            value = values[test, k]
            lowest, highest = value if value < lowest else lowest, value if value > highest else highest
        spread = highest - lowest if highest > lowest else 1.0  # equal items share an excess too
        own, at = row[test], segment[test]
        for k in range(bans.shape[1]):
            banned, over = bans[test, k] > given[test, k], over_quota[own, k]
            tier[test, k] = -1 if banned & (hard | over) else 0
            charge = overuse_weight * spread * overuse[at, k] + TURN_WEIGHT * spread * turns[own, k] * over
            cost[test, k] = charge if banned else 0.0
