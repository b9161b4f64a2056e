"""The eligibility draws of a batch, and what its finished tests add to the exposure counts.

A ban makes an item or passage ineligible for one examinee.
"""

from dataclasses import replace

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import (
    CHANCE_USES,
    NEVER_BANNED,
    EndedTest,
    ExposureState,
    ExposureUpdate,
)
from shadowcat.adaptive.exposure.prices import surcharged
from shadowcat.adaptive.exposure.quota import Quota
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.state import Usage
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.model.program import Program

# A segment's probabilities are trusted for this many tests under way, for each examinee that it has counted.
TRUST = 2


class Eligibility:
    """Each examinee has one turn for every standalone item and passage, which serves in all segments."""

    def __init__(
        self, control: ExposureControl, program: Program, state: ExposureState, examinees: Examinees
    ) -> None:
        self.control, self.program, self.state = control, program, state
        quota, self.probabilities = Quota(control, state, examinees), state.probabilities()
        self.turns, self.over_quota = quota.turns, quota.bans
        self._draws_itself = state.draws_itself
        rate, ahead = control.rates, quota.ahead[:, None]
        trusted = rate + TRUST * (state.n + 1) / np.maximum(ahead, 1)
        self._highest_trusted = np.where(ahead > 0, trusted, 1)  # (examinees, segments)
        over = (state.given - CHANCE_USES) / np.maximum(state.n, 1)[:, None] - rate[:, None]
        self.overuse = _short(np.minimum(np.maximum(over, 0), 1))  # how far each rate is over the maximum
        self.prices: Floats | None = None  # to charge, by segment
        if state.prices is not None:
            charged = surcharged(state.prices, rate.reshape(-1, 1), state.ended[:, None], state.uses)
            self.prices = _short(charged * self._draws_itself)

    def bans(self, rows: Ints, segment: Ints) -> Bools:
        """The ineligible standalone items and passages, for these rows of the batch in their segments."""
        share = np.minimum(self.probabilities[segment], self._highest_trusted[rows, segment, None])
        return (self.turns[rows] >= share) & self._draws_itself | self.over_quota[rows]

    def with_passage_items(self, bans: Bools) -> Bools:
        """The same bans, with each item of a banned passage marked too."""
        return bans[:, self.state.draw_of] & (self.state.draw_of != NEVER_BANNED)

    def banned_items(self, bans: Bools) -> Bools:
        """The items that are banned, alone or through their passage."""
        return self.with_passage_items(bans)[:, : self.program.n_items]

    def update(self, log: Log) -> ExposureUpdate:
        control, (row, position, column) = self.control, self._deliveries(log)
        given = np.zeros((len(log.item), self.program.n_binary), dtype=bool)
        given[row, column] = True
        # Someone who answered nothing may have no final estimate, and then counts where they started.
        final = control.segment_of(np.where(np.isnan(log.final.theta), log.theta[:, 0], log.final.theta))
        share = ended = (final[:, None] == np.arange(control.n_segments)).astype(float)
        rows = np.arange(len(final))
        if control.method == "bayesian":
            share = control.shares(log.grid, log.last_posterior)
        # What is left of each examinee's counts once the later ones in the batch have faded them.
        left = control.fading ** (share.sum(axis=0) - share.cumsum(axis=0))
        weight = (share * left).T
        alpha, visited = weight @ given, log.segment[row, position]

        def total(segment: Ints, amounts: Floats) -> Floats:
            return np.bincount(segment * alpha.shape[1] + column, amounts, alpha.size).reshape(alpha.shape)

        spilled = (alpha - total(visited, weight[visited, row])).clip(min=0)
        banned = self.with_passage_items(self.bans(rows, final))
        eligible = weight @ ~banned
        if control.method == "bayesian":  # each segment counts its own draws
            for k in range(control.n_segments):
                eligible[k] = weight[k] @ ~self.with_passage_items(self.bans(rows, np.full_like(final, k)))
        if control.spike_correction:
            spike = (visited != final[row]) & banned[row, column]
            alpha += total(visited, spike * left[row, visited] * share[row, final[row]])
        added = replace(
            self.state,
            usage=usage_of(log, self.program.n_items),
            n=weight.sum(axis=1),
            feasible=weight @ ~log.ban_relaxed.any(axis=1),
            given=alpha,
            eligible=eligible,
            spilled=spilled,
            ended=ended.sum(axis=0),
            uses=ended.T @ given,
        )
        relaxed = (given & self.over_quota).sum(axis=0).astype(float)
        tests = tuple(map(EndedTest, final.tolist(), given)) if control.method == "price" else ()
        return ExposureUpdate(control.fading ** share.sum(axis=0), added, relaxed, tests)

    def _deliveries(self, log: Log) -> tuple[Ints, Ints, Ints]:
        """Examinee, position and column of each item given, and of each passage where it was opened."""
        items = np.nonzero(log.item >= 0)
        passage = np.append(self.program.passage_of, -1)[log.item]
        opened = np.nonzero((passage >= 0) & (np.diff(passage, axis=1, prepend=-1) != 0))
        row, position = np.concatenate([items, opened], axis=1)
        return row, position, np.concatenate([log.item[items], self.program.n_items + passage[opened]])


def _short(values: Floats) -> Floats:
    """To about three digits, so that a saved test keeps each in two bytes and still goes on exactly."""
    return values.astype(np.float16).astype(float)


def usage_of(log: Log, n_items: int) -> Usage:
    return Usage(np.bincount(log.item[log.item >= 0], minlength=n_items).astype(float), len(log.item), 0)
