"""The running quota that stands behind every method of exposure control.

An examinee's bans depend on the state at their start and on their start number, and on nothing else.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.streams import Streams, Words

# The most that a rate may be over the maximum, in binomial standard errors.
OVERALL_ERRORS, SEGMENT_ERRORS = 2, 4
SMALLEST_SEGMENT = 100  # a thinner one is allowed the excess of one this large, in uses
UNEVENNESS = 3  # the uses by which a run of turns can be over its share
# A test without a start number may be one of this many that start together, and its turns fall by chance.
SITTINGS = np.array([[100], [1000]])
CHANCE_ERRORS = 3.5
PRICE_TRUST = 0.25  # tests under way for each one counted; a simulation's rounds are no longer
SURCHARGE_ROOM = 0.75  # standard errors in a segment, over which a surcharge acts before any ban
MOST_AHEAD = 1_000_000  # an index further than this beyond the tests counted is no start number


class Quota:
    """What the quota allows a batch. Two-dimensional arrays are (examinees, items and then passages)."""

    def __init__(self, control: ExposureControl, state: ExposureState, examinees: Examinees) -> None:
        ahead = examinees.index - state.usage.tests if examinees.ahead is None else examinees.ahead
        numbered = (ahead >= 0) & (ahead <= MOST_AHEAD)
        self.ahead = np.where(numbered, ahead, SITTINGS.max())  # tests that may be under way
        if control.method == "price":  # prices that these counts have tried are trusted for a few more tests
            self.ahead[self.ahead <= PRICE_TRUST * state.usage.tests + 2] = 0
        self.turns = turns(examinees.index if examinees.turn is None else examinees.turn, len(state.draw_of))

        rate, tests, uses = _overall(control, state)
        share = _numbered_share(rate, tests, uses, self.ahead[:, None])
        if not numbered.all():
            share[~numbered] = _unnumbered_share(rate, tests, uses)
        if control.method != "bayesian":
            np.minimum(share, _segment_share(control, state), out=share)
        # Items in a passage are banned through it.
        self.bans: Bools = (self.turns >= share) & state.draws_itself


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


def _binomial_se(rate: ArrayLike, tests: ArrayLike) -> Floats:
    """The binomial standard error of an item's uses."""
    return np.sqrt(np.multiply(rate, tests) * np.subtract(1, rate))


def _excess(rate: ArrayLike, tests: ArrayLike, uses: Floats, smallest: float) -> Floats:
    """How far uses are over the maximum, in standard errors. One use is never too many."""
    excess = (uses - np.multiply(rate, tests)) / _binomial_se(rate, np.maximum(tests, smallest)).clip(
        min=1e-6
    )
    return np.where(uses > 1, excess, 0)


def _segment_excess(control: ExposureControl, state: ExposureState, less: Floats | float = 0) -> Floats:
    rate = np.reshape(control.max_rate, (-1, 1))
    return _excess(rate, state.ended[:, None], state.uses - less, SMALLEST_SEGMENT)


def _overall(control: ExposureControl, state: ExposureState) -> tuple[float, float, Floats]:
    """The maximum, the tests and each column's uses, over all segments."""
    rates, tests = np.atleast_1d(control.max_rate), state.ended.sum()
    rate = rates @ state.ended / tests if len(rates) > 1 and tests else rates.min()
    return float(rate), float(tests), state.uses.sum(axis=0)


def _numbered_share(rate: float, tests: float, uses: Floats, ahead: Ints) -> Floats:
    """All turns, if a column has room even should every test under way use it; else the maximum's share."""
    started = tests + ahead + 1
    room = rate * started + (OVERALL_ERRORS * _binomial_se(rate, started) - UNEVENNESS).clip(min=0)
    left = rate * (tests + 1) + OVERALL_ERRORS * _binomial_se(rate, tests + 1) - uses
    # The share falls to nothing over the last uses that the bound leaves.
    return np.where(
        uses + ahead < room, 1.0, rate * np.where(uses > rate * tests, left - 1, np.inf).clip(0, 1)
    )


def _unnumbered_share(rate: float, tests: float, uses: Floats) -> Floats:
    """The share that a whole sitting could take, with a margin for chance."""
    bound = rate * (tests + SITTINGS) + OVERALL_ERRORS * _binomial_se(rate, tests + SITTINGS)
    share = ((bound - uses - CHANCE_ERRORS * _binomial_se(rate, SITTINGS)) / SITTINGS).min(axis=0)
    return np.minimum(share, _numbered_share(rate, tests, uses, np.array(0)))


def _segment_share(control: ExposureControl, state: ExposureState) -> Floats:
    """Anyone may end in any segment, so a column that is far over in one is held back in all."""
    excess, rate = _segment_excess(control, state), np.reshape(control.max_rate, (-1, 1))
    if control.method == "price":
        excess = excess - SURCHARGE_ROOM
    share = np.where(excess > SEGMENT_ERRORS - 2, rate * (SEGMENT_ERRORS - 1 - excess), 1.0)
    return share.min(axis=0)
