"""What each shadow test aims at: the selector's values, and the preferences that outrank them."""

import numpy as np

from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.exposure.prices import discounts, price_costs
from shadowcat.adaptive.loop.field_test import FieldTests
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.mip.shadow.objective import ShadowObjective

# Where a ban has to go, a rate 1 / this further over the maximum outweighs any gain in an item's value.
# Otherwise the most informative item would lose its ban every time, and be seen by nearly everyone.
OVERUSE_WEIGHT = 20
# The quota's bans go in the order of their turns, which shares an excess out before any count shows it.
TURN_WEIGHT = 10


class Priorities:
    def __init__(self, design: Plan, field_tests: FieldTests, eligibility: Eligibility | None) -> None:
        self.selector, self.field_tests, self.eligibility = design.selector, field_tests, eligibility
        fewest, most = design.blueprint.total()
        self.length_varies = fewest < most
        self._length_tiers = self.length_varies and design.lengths is None  # or else it is solved by length
        if eligibility is not None and eligibility.prices is not None:
            self._discounts = discounts(eligibility.turns) * eligibility.state.draws_itself

    def objective(self, tests: OpenTests) -> ShadowObjective:
        """`stopper_met` examinees get the shortest test that is left, and the others the longest."""
        state, stopper_met = tests.state, tests.stopper_met
        values, penalty, avoided = self._values(state), state.examinees.penalty, state.examinees.avoided
        tiers = []  # weakest first
        if (mask := self.selector.mask(state)) is not None:
            tiers.append(np.broadcast_to(mask, values.shape))
        if self.field_tests:
            if tiers:
                tiers[0] = tiers[0] & ~self.field_tests.unscored
            tiers.append(self.field_tests.turns(state.examinees.index))
        if self._length_tiers:
            tiers.append(-self._length(stopper_met, values).view(np.int8))
        if self.eligibility is not None:
            turns, bans = self.eligibility.turns, tests.bans & ~tests.fixed.lower
            over_quota = bans & self.eligibility.over_quota[tests.row]
            tiers.append(-(bans if self.eligibility.control.method == "hard" else over_quota).view(np.int8))
            if (prices := self.eligibility.prices) is None:
                penalty = _added(_ban_costs(self.eligibility, bans, tests.segment, values), penalty)
            else:
                shares = self.eligibility.control.shares(state.evidence.grid.points, state.evidence.posterior)
                penalty = _added(price_costs(prices, shares, self._discounts[tests.row], values), penalty)
            if over_quota.any():
                penalty = _added(TURN_WEIGHT * _spread(values) * turns[tests.row] * over_quota, penalty)
        if avoided is not None:
            tiers.append(-avoided.view(np.int8))
        if self._length_tiers:
            tiers.append(self._length(~stopper_met, values))
        return ShadowObjective(values, penalty, tuple(tiers))

    def _length(self, rows: Bools, values: Floats) -> Bools:
        """For these rows, the items that lengthen a test. A field-test passage comes by turn, not by size."""
        counted = np.broadcast_to(rows[:, None], values.shape)
        return counted & ~self.field_tests.in_passages if self.field_tests.has_passages else counted

    def _values(self, state: State) -> Floats:
        values = np.asarray(self.selector.values(state), dtype=float)
        if values.shape not in (state.given.shape, state.given.shape[1:], (1, state.given.shape[1])):
            raise ShadowcatError(
                f"the selector's values must be shaped {state.given.shape}, not {values.shape}"
            )
        if not np.isfinite(values.sum()):
            raise ShadowcatError("the selector gave an item a value that is not a finite number")
        values = np.broadcast_to(values, state.given.shape)
        return self.field_tests.revalued(values, state.examinees) if self.field_tests else values


def _ban_costs(eligibility: Eligibility, bans: Bools, segment: Ints, values: Floats) -> Floats | None:
    """What giving up each ban costs, for items and passages, besides the hard form's tier."""
    control, n_items = eligibility.control, values.shape[1]
    if control.big_m is not None:
        return control.big_m * eligibility.banned_items(bans).astype(float)
    overuse = eligibility.overuse[segment] * bans
    if control.method == "hard" and not overuse.any():
        return None
    cost = OVERUSE_WEIGHT * _spread(values) * overuse
    if control.method != "hard":
        cost[:, :n_items] += (1 + np.ptp(values, axis=1, keepdims=True)) * eligibility.banned_items(bans)
    return cost


def _spread(values: Floats) -> Floats:
    spread = np.ptp(values, axis=1, keepdims=True)
    return np.where(spread > 0, spread, 1)  # equal items share an excess too


def _added(cost: Floats | None, penalty: Floats | None) -> Floats | None:
    if cost is not None and penalty is not None:
        cost[:, : penalty.shape[1]] += penalty
    return penalty if cost is None else cost
