"""The loop for a batch of one, with what happens only on a test day."""

from dataclasses import replace

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.live.fingerprint import design_digests
from shadowcat.adaptive.live.snapshot import restore_snapshot, take_snapshot
from shadowcat.adaptive.live.terms import KeptEligibility, Terms
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.loop.open_tests import first_estimates
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.state import Usage
from shadowcat.adaptive.testing_time import SHORT_OF_TIME
from shadowcat.arrays import Bools, Ints
from shadowcat.errors import InfeasibleError, InputError
from shadowcat.irt.responses import MISSING

ONLY = np.array([0])


class LiveBatch(Batch):
    """It starts from the exposure counts, or from the `Terms` that a saved test drew from them."""

    def __init__(self, design: Plan, examinee: Examinees, exposure: ExposureState | Terms | None) -> None:
        self._terms = exposure if isinstance(exposure, Terms) else None
        super().__init__(design, examinee, None if isinstance(exposure, Terms) else exposure)
        self._test = self._tests  # the loop lets go of it at the end, but a score may still change
        self.may_stop = True  # False while items are recorded that the examinee is known to have gone past
        start = np.concatenate([self.state.theta, self.state.se]).round(6) + 0.0
        inputs = start, examinee.streams.keys, examinee.excluded, examinee.avoided, examinee.penalty
        self._inputs = b"".join(
            part.tobytes() for part in inputs if part is not None and np.count_nonzero(part)
        )

    def _draw_eligibility(self, counts: ExposureState | None) -> tuple[ExposureState, Eligibility | None]:
        if self._terms is None:
            return super()._draw_eligibility(counts)
        design, blank, usage = self.design, self.design.blank_exposure, self._terms.usage
        if not len(usage.counts):
            usage = Usage(blank.usage.counts, usage.tests, usage.planned)
        kept = KeptEligibility(design.exposure, design, self._terms) if design.exposure else None
        return replace(blank, usage=usage), kept

    @property
    def terms(self) -> Terms:
        if self._terms is None:
            turn = self.examinees.index if self.examinees.turn is None else self.examinees.turn
            self._terms = Terms.of(self.design, self._eligibility, self.exposure.usage, int(turn[0]))
        return self._terms

    @property
    def chosen(self) -> int | None:
        """The next item, once it is chosen."""
        return None if self._pending is None else int(self._pending[0])

    @property
    def speed(self) -> float | None:
        return None if self._clock is None else float(self._clock.speed(ONLY)[0][0])

    def snapshot(self, course: str) -> bytes:
        """`course` tells what has happened in the test. The snapshot fits only that, and this design."""
        return take_snapshot(self._test, self.log, self._key(course))

    def restore(self, snapshot: bytes, course: str, chosen: int | None, stop_reason: str | None) -> bool:
        """Go from the start to a snapshot. False, with nothing changed, if it does not fit."""
        if not restore_snapshot(snapshot, self._test, self.log, self._key(course)):
            return False
        self._pending = None if chosen is None else np.array([chosen])
        if stop_reason:
            self.end(stop_reason)
        return True

    def _key(self, course: str) -> bytes:
        return f"{design_digests(self.design)}{course}".encode() + self._inputs

    def _stop(self, at_bound: Bools) -> None:
        out_of_time = self._clock is not None and self._clock.left(ONLY)[0] < 0
        if self.may_stop or out_of_time or self.state.position == self.state.length:
            super()._stop(at_bound)

    def follow(self, items: Ints) -> None:
        """Make the first of these the next item, in a shadow test that has room for the others."""
        if self._pending is not None and self._pending[0] != items[0]:
            raise InputError(f"item {self.design.pool.ids[self._pending[0]]} was chosen to come next")
        if self._router is None:
            self._pending = self._impose(items[:1], items[1:])
        else:
            self._router.steer(self._test, items)
            self._pending = self._router.next_items(self._test, items[:1])
        self._log_choice(self._pending)

    def end(self, reason: str) -> None:
        """Score the test as it stands, or score it again."""
        self._tests, self._pending = self._test, None
        if not self.state.position:
            self.log.theta[0, 0] = self.state.theta[0]  # the segment in which it counts
        self._finish(np.array([True]), np.array([reason], dtype=object))

    def rescore(self, position: int, score: int) -> None:
        """Change the score at this position, from 0, and every estimate. The items stay as they were."""
        state, log, interim = self._test.state, self.log, self.design.interim
        log.score[0, position] = score
        log.scored[0, position] = score != MISSING and not self._delivery.unscored[log.item[0, position]]
        if log.seconds is not None and self.design.testing_time is not None:
            log.scored[0, position] &= log.seconds[0, : position + 1].sum() <= self.design.testing_time.limit
        if self._clock is not None and self._clock.left(ONLY)[0] < 0:
            log.scored[0, state.position - 1] = False  # it came too late
        evidence, theta, se = first_estimates(self.design, self.examinees)
        for at in range(state.position):
            counted = np.where(log.scored[:, at], log.score[:, at], MISSING)
            evidence = evidence.extended(log.item[:, at], counted, theta, se)
            if at < position:
                theta, se = log.theta[:, at].copy(), log.se[:, at].copy()
            elif self._estimates_after(ONLY, at, log.scored[:, at], evidence)[0]:
                estimate = interim.interim(evidence)
                theta, se = estimate.theta, estimate.se
            log.theta[:, at], log.se[:, at] = theta, se
        state.evidence, state.theta, state.se = evidence, theta, se
        if self.finished:
            self.end(log.stop_reason[0])
        elif self._clock is not None and self._pending is None and log.refreshed[0, state.position]:
            # The next shadow test was assembled early, to see whether there is time for it, at the old θ.
            self._assembler.refresh(self._test, np.array([True]), self._test.fixed)
            if not (self.shadow_tests & ~state.given).any():
                self.end(SHORT_OF_TIME)

    def withdraw(self, items: Bools) -> None:
        """Bar these items from here on. If no valid test is left, InfeasibleError is raised."""
        test, n = self._test, len(items)
        barred = items & test.fixed.upper[0, :n] & ~test.fixed.lower[0, :n]
        if self._pending is not None:
            barred[self._pending] = False
        if self.finished or not barred.any():
            return
        if self._router is not None:
            if barred[self._router.reachable()].any():
                raise InfeasibleError("a panel fixes the items of each module")
            return
        fixed = test.fixed.take(ONLY)
        fixed.upper[0, :n] &= ~barred
        if (self.shadow_tests[0] & barred).any() or not self.shadow_tests.any():
            within = fixed.take(ONLY)
            if self._pending is not None:
                self._delivery.commit(within, self._pending, within.upper)
            self._assembler.refresh(test, np.array([True]), within)
        test.fixed = fixed
        test.state.given, test.state.available = self._masks(fixed)
        if not (self.shadow_tests & ~test.state.given).any():
            self.end("blueprint")

    def rest_of_shadow_test(self) -> Ints:
        """The next item and then the shadow test's other unused ones, in an order that the rules allow."""
        item, test, ordering = self.next_items(), self._test, self._delivery.ordering
        if self._router is not None:
            return self._router.likely_items()[test.state.position :]
        rest = (self.shadow_tests[0] > test.state.given[0]).nonzero()[0]
        rest = rest[rest != item]
        rest = rest[np.lexsort((-test.rank[0, rest], ordering.inner.first[rest]))]
        if self.design.program.n_passages or self._delivery.field_tests:
            rest = ordering.after(np.append(self.log.item[0, : test.state.position], item), rest)
        return np.concatenate([item, rest])
