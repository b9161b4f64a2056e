"""The exposure prices that a design starts from: a linear program's, corrected by a short simulation."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.exposure.prices import HIGHEST_PRICE, scaled, value_unit
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.refresh import Refresh
from shadowcat.adaptive.selectors.criteria import FixedTheta
from shadowcat.arrays import Floats
from shadowcat.irt.quadrature import moments
from shadowcat.mip.shadow.caps import cap_prices
from shadowcat.streams import Streams

SEED = 0  # the prices belong to the design, so they do not depend on a run's seed
SURVEY = 32  # examinees who show what each item is worth in each segment
ROUNDS, ROUND = 8, 64
# Shadow tests with passages are slow under prices, so their warm-up has half the examinees, and this many
# shadow tests for each.
ASSEMBLIES = 3
FIRST_STEP, STEP_DECAY = 0.3, 3  # the step has halved after STEP_DECAY rounds
THIN = 2  # added to the uses that a segment allows, so that a handful of examinees move a price little
WIDENING = 1.3  # of the prior's SD, so that the outer segments get examinees too
AIM = 0.95  # of the maximum: a price that starts too low costs more, in bans, than one too high


def first_prices(design: Plan, empty: ExposureState) -> Floats:
    """`empty` is the design's state with no counts and no prices."""
    control = design.exposure
    assert control is not None
    slow = design.blueprint.uses_passages
    survey, rounds = (SURVEY // 2, ROUNDS // 2) if slow else (SURVEY, ROUNDS)
    if slow and design.refresh.policy == "always":
        interval = math.ceil(design.program.longest / ASSEMBLIES)
        design = design.replace(refresh=Refresh("interval", interval=interval))
    rate = np.broadcast_to(np.reshape(control.max_rate, (-1, 1)), (control.n_segments, 1))
    rate, priced = np.where(rate < 1, AIM * rate, 1), empty.draws_itself
    mean_values = _mean_values(design, control, replace(empty, prices=np.zeros_like(empty.given)), survey)
    prices = np.zeros_like(empty.given)
    for segment, values in enumerate(mean_values):
        prices[segment, priced] = cap_prices(
            design.program.model, values, np.flatnonzero(priced), rate[segment, 0], HIGHEST_PRICE
        )
    for number in range(rounds):
        batch, theta = _begin_round(design, replace(empty, prices=prices), survey + number * ROUND, ROUND)
        while not batch.finished:
            batch.simulate_step(theta)
        counts = batch.exposure_update().added
        allowed = rate * counts.ended[:, None]
        excess = ((counts.uses - allowed) / (allowed + THIN)).clip(-1, 1.5)
        prices = scaled(prices, FIRST_STEP / (1 + number / STEP_DECAY) * excess) * priced
    return prices


def _mean_values(design: Plan, control: ExposureControl, state: ExposureState, n: int) -> Floats:
    """The mean value of each item in each segment, in the unit of prices."""
    batch, theta = _begin_round(design, state, 0, n)
    total, weight = np.zeros((control.n_segments, len(design.pool))), np.zeros((control.n_segments, 1))
    while not batch.finished:
        evidence = batch.state.evidence
        values = np.broadcast_to(design.selector.values(batch.state), batch.state.given.shape)
        # A segment that nobody can reach takes the mean of all.
        shares = control.shares(evidence.grid.points, evidence.posterior) + 1e-12
        total += np.einsum("ek,ei->ki", shares, values / value_unit(values))
        weight += shares.sum(axis=0)[:, None]
        batch.simulate_step(theta)
    return total / weight


def _begin_round(design: Plan, state: ExposureState, first: int, n: int) -> tuple[Batch, Floats]:
    """A batch and its true θ: even quantiles of the widened prior, which shift from round to round."""
    index = np.arange(first, first + n)
    streams = Streams.of(SEED, index).fork("warm-up")
    if isinstance(design.selector, FixedTheta) and isinstance(design.selector.theta, tuple):
        index %= len(design.selector.theta)
    # With no counts and nobody ahead, the quota bans nothing, so the rates are those of the prices alone.
    batch = Batch(design, Examinees(streams, index, ahead=np.zeros(n, dtype=int)), state)
    mean, sd = moments(batch.state.evidence.grid.points, batch.state.evidence.posterior[:1])
    shift = (first + 0.5) * 0.618034 % 1
    return batch, mean + WIDENING * sd * [NormalDist().inv_cdf((place + shift) / n) for place in range(n)]
