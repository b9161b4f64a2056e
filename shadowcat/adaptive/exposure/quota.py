"""The running quota that stands behind every method of exposure control.

An examinee's bans depend on the state at their start and on their start number, and on nothing else.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.arrays import Bools, Floats, Ints, filled, some
from shadowcat.loops import helper, loop
from shadowcat.streams import Streams, Words

# The most that a rate may be over the maximum, in binomial standard errors.
OVERALL_ERRORS, SEGMENT_ERRORS = 2, 4
SMALLEST_SEGMENT = 100  # a thinner one is allowed the excess of one this large, in uses
UNEVENNESS = 3  # the uses by which a run of turns can be over its share
# A test without a start number may be one of this many that start together, and its turns fall by chance.
SMALL_SITTING, LARGE_SITTING = 100, 1000
CHANCE_ERRORS = 3.5
PRICE_TRUST = 0.25  # tests under way for each one counted; a simulation's rounds are no longer
SURCHARGE_ROOM = 0.75  # standard errors in a segment, over which a surcharge acts before any ban
MOST_AHEAD = 1_000_000  # an index further than this beyond the tests counted is no start number


class Quota:
    """What the quota allows a batch. Two-dimensional arrays are (examinees, items and then passages)."""

    def __init__(self, control: ExposureControl, state: ExposureState, examinees: Examinees) -> None:
        ahead = examinees.index - state.usage.tests if examinees.ahead is None else examinees.ahead
        self.turns = turns(examinees.index if examinees.turn is None else examinees.turn, len(state.draw_of))
        self.ahead: Ints = np.array(ahead, dtype=int)  # tests that may be under way
        self.bans: Bools = np.empty(self.turns.shape, dtype=bool)
        # Prices that these counts have tried are trusted for a few more tests.
        trusted = PRICE_TRUST * state.usage.tests + 2 if control.method == "price" else 0.0
        most = _segment_share(control, state)
        _draw_bans(*_overall(control, state), trusted, most, self.turns, self.ahead, self.bans)
        self.bans &= state.draws_itself  # items in a passage are banned through it


@loop
def _draw_bans(
    rate: float,
    tests: float,
    uses: Floats,
    trusted: float,
    most: Floats,
    turns: Floats,
    ahead: Ints,
    bans: Bools,
) -> None:
    """Bans each turn past its column's share, which is at `most` so much. Settles who is `ahead`, too."""
    left = _bound(rate, tests + 1.0)
    small, large = _sitting_bound(rate, tests, SMALL_SITTING), _sitting_bound(rate, tests, LARGE_SITTING)
    for row in range(len(ahead)):
        numbered = 0 <= ahead[row] <= MOST_AHEAD
        count = ahead[row] if numbered else LARGE_SITTING
        ahead[row] = count = count if count > trusted else 0
        started = tests + count * numbered + 1.0
        slack = OVERALL_ERRORS * math.sqrt(rate * started * (1.0 - rate)) - UNEVENNESS
        room = rate * started + (slack if slack > 0 else 0.0)
        for k in range(len(uses)):
            # All turns, if a column has room even should every test under way use it; else the maximum's
            # share, which falls to nothing over the last uses that the bound leaves.
            share, turn = 1.0, turns[row, k]
            if uses[k] + count * numbered >= room:
                part = left - uses[k] - 1.0
                share = rate * part if uses[k] > rate * tests and part < 1 else rate
            bans[row, k] = (turn >= share) | (turn >= most[k])
            if not numbered:
                bans[row, k] |= (turn >= (small - uses[k]) / SMALL_SITTING) | (
                    turn >= (large - uses[k]) / LARGE_SITTING
                )


@helper
def _bound(rate: float, tests: float) -> float:
    """The most uses that these tests may have."""
    return rate * tests + OVERALL_ERRORS * math.sqrt(rate * tests * (1.0 - rate))


@helper
def _sitting_bound(rate: float, tests: float, sitting: int) -> float:
    """The same once a whole sitting has been added, less a margin for chance."""
    return _bound(rate, tests + sitting) - CHANCE_ERRORS * math.sqrt(rate * sitting * (1.0 - rate))


def turns(start: Ints, columns: int) -> Floats:
    """A number in [0, 1) for each start number and column. A share p of eligibility takes those below p.

    Each column steps round the unit circle by an angle of its own, so that any run of start numbers has
    that share to within a few, where random draws would miss it by a standard error.
    """
    first, step = _rotation(columns)
    position = start.astype(np.uint64)[:, None] * step + first
    return (position >> np.uint64(11)).view(np.int64) * 2.0**-53


@lru_cache(maxsize=64)
def _rotation(columns: int) -> tuple[Words, Words]:
    """Each column's first position and step, in 2⁻⁶⁴ of a circle.

    An angle whose continued fraction has only 1s and 2s never bunches.
    """
    streams, angle = Streams.of(0, np.arange(columns)), np.zeros(columns)
    for uniform in streams.uniform(40).T:
        angle = 1 / (1 + (uniform < 0.5) + angle)
    return streams.keys, (angle * 2.0**63).astype(np.uint64) << np.uint64(1)


def overshoots(
    state: ExposureState, updates: list[ExposureUpdate], growth: float = 1, smallest: float = 1
) -> bool:
    """Whether these tests take a rate past its bound, where fresher counts would have stopped them.

    A few tests are allowed the excess of the number that they will reach by `growth`, or of `smallest`.
    """
    if (control := state.control) is None or not updates:
        return False
    after, relaxed = state, np.zeros(len(state.draw_of))
    for update in updates:
        after, relaxed = after.after(update), relaxed + update.relaxed
    rate, tests, uses = _overall(control, after)
    smallest = max(smallest, min(growth * tests, SMALLEST_SEGMENT))
    before, now = _excess(*_overall(control, state), smallest), _excess(rate, tests, uses - relaxed, smallest)
    crossed = (before <= OVERALL_ERRORS) & (now > OVERALL_ERRORS)
    if control.method != "bayesian":
        before, now = _segment_excess(control, state), _segment_excess(control, after, relaxed)
        crossed |= ((before <= SEGMENT_ERRORS) & (now > SEGMENT_ERRORS)).any(axis=0)
    return bool((crossed & state.draws_itself).any())


def since(start: ExposureState, state: ExposureState) -> ExposureState:
    """`state` with a quota that counts only the tests after `start`; itself, if it counts no others."""
    if state.ended.sum() <= state.usage.tests - start.usage.tests:
        return state
    return replace(state, ended=state.ended - start.ended, uses=state.uses - start.uses)


def _excess(rate: Floats | float, tests: Floats | float, uses: Floats, smallest: float) -> Floats:
    """How far uses are over the maximum, in binomial standard errors. One use is never too many."""
    error = np.sqrt(rate * np.maximum(tests, smallest) * (1 - rate))
    return (uses - rate * tests) / np.maximum(error, 1e-6) * (uses > 1)


def _segment_excess(control: ExposureControl, state: ExposureState, less: Floats | float = 0) -> Floats:
    return _excess(control.rates[:, None], state.ended[:, None], state.uses - less, SMALLEST_SEGMENT)


def _overall(control: ExposureControl, state: ExposureState) -> tuple[float, float, Floats]:
    """The maximum, the tests and each column's uses, over all segments."""
    rate, tests = control.max_rate, sum(state.ended.tolist())
    if isinstance(rate, tuple):
        rate = control.rates @ state.ended / tests if tests else min(rate)
    return float(rate), float(tests), state.uses.sum(axis=0, dtype=float)


def _segment_share(control: ExposureControl, state: ExposureState) -> Floats:
    """Anyone may end in any segment, so a column that is far over in one is held back in all."""
    if control.method != "bayesian":
        excess = _segment_excess(control, state)
        if control.method == "price":
            excess -= SURCHARGE_ROOM
        if some(far := excess > SEGMENT_ERRORS - 2):
            return np.where(far, control.rates[:, None] * (SEGMENT_ERRORS - 1 - excess), 1.0).min(axis=0)
    return filled(len(state.draw_of), 1.0)
