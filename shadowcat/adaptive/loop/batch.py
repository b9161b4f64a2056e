"""The one test loop. It advances a batch of examinees together; a live Session is a batch of one."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.adaptive.exposure.eligibility import Eligibility, usage_of
from shadowcat.adaptive.log import KeptShadowTests, Log
from shadowcat.adaptive.loop.assembler import Assembler
from shadowcat.adaptive.loop.clock import Clock
from shadowcat.adaptive.loop.delivery import Commitments, Delivery
from shadowcat.adaptive.loop.open_tests import OpenTests, first_estimates
from shadowcat.adaptive.loop.panel_router import PanelRouter
from shadowcat.adaptive.loop.rule_progress import RuleProgress
from shadowcat.adaptive.loop.top_group import TopGroup
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.state import State
from shadowcat.adaptive.stopping import ratio_test_of
from shadowcat.adaptive.testing_time import OUT_OF_TIME, SHORT_OF_TIME
from shadowcat.arrays import Bools, Floats, Ints, every, filled, first_spent, some
from shadowcat.errors import InputError, ShadowcatError
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.responses import MISSING
from shadowcat.loops import loop

# A resumed live test is a new batch at every item, and these are the dearest parts of making one.
_RULES: WeakKeyDictionary[Plan, tuple[Delivery, RuleProgress | None]] = WeakKeyDictionary()


class Batch:
    """Call `next_items` and `record` in turn until `finished`; then read `log`."""

    def __init__(
        self,
        design: Plan,
        examinees: Examinees,
        exposure: ExposureState | None = None,
        keep_shadow_tests: bool = False,
    ) -> None:
        self.design, self.examinees, self._keep_shadow_tests = design, examinees, keep_shadow_tests
        program, pool, n = design.program, design.pool, len(examinees)
        self.exposure, self._eligibility = self._draw_eligibility(exposure)
        if design not in _RULES:
            delivery = Delivery(pool, design.blueprint, program)
            progress = RuleProgress(program, delivery.unscored, design.lengths) if design.stop else None
            _RULES[design] = delivery, progress
        self._delivery, self._progress = _RULES[design]
        self._n_items = len(pool)
        self._pending: Ints | None = None

        fixed = self._delivery.begin(n, examinees.excluded)
        evidence, theta, se = first_estimates(design, examinees)
        given, available = self._masks(fixed)
        state = State(
            pool, program.longest, 0, examinees, theta, se, evidence, given, available, self.exposure.usage
        )
        self.log = Log.blank(n, program.longest, evidence.grid.points)
        timing, times = design.testing_time, design.item_times
        self._clock = Clock(timing, times, self.log) if timing and times else None
        self._ratio_test = ratio_test_of(design.stop)
        if self._ratio_test is not None:
            self.log.decision = np.full(n, -1)
        self._assembler = Assembler(
            design, self._delivery.field_tests, self._eligibility, examinees, self.log, self._clock
        )
        self._router = (
            PanelRouter(design.paths, design.route_by, examinees, self.log) if design.paths else None
        )
        self._tests = OpenTests(
            np.arange(n),
            state,
            fixed,
            self._assembler.solver.blank(n),
            rank=np.zeros((n, len(program.model.cost))),
            assembled_at=theta.copy(),
            segment=filled(n, -1),
            bans=np.zeros(fixed.lower.shape, dtype=bool),
            stopper_met=np.zeros(n, dtype=bool),
            stale=np.zeros(n, dtype=bool),
            no_test_of=np.zeros((n, len(design.lengths.lengths) if design.lengths else 0), dtype=bool),
        )

    def _draw_eligibility(self, counts: ExposureState | None) -> tuple[ExposureState, Eligibility | None]:
        state, control = self.design.exposure_state(counts), self.design.exposure
        return state, Eligibility(control, self.design.program, state, self.examinees) if control else None

    @property
    def finished(self) -> bool:
        return not len(self._tests.row)

    @property
    def rows(self) -> Ints:
        """The examinees who are still testing, by their place in the batch."""
        return self._tests.row

    @property
    def state(self) -> State:
        return self._tests.state

    @property
    def shadow_tests(self) -> Bools:
        """The items of the latest shadow test of each of `rows`."""
        return self._tests.shadows.chosen[:, : self._n_items]

    def next_items(self, insist: Ints | None = None) -> Ints:
        """The next item of each of `rows`, as a pool position. `insist` dictates them, to retrace a test."""
        if self.finished:
            raise ShadowcatError("the test is finished")
        if self._pending is None:
            if self._router is not None:
                self._pending = self._router.next_items(self._tests, insist)
            else:
                due = self._assembler.due(self._tests)
                self._assembler.refresh(self._tests, due)
                self._pending = self._pick(due) if insist is None else self._retrace(due, insist)
            self._log_choice(self._pending)
        return self._pending

    def record(self, scores: Ints, seconds: Floats | None = None) -> None:
        """Take the scores on the items just chosen, one for each of `rows`; -1 is no response.

        Under a limit on testing time it needs the `seconds` of each. A response past the limit is not scored.
        """
        if self._pending is None:
            raise ShadowcatError("no item is waiting for a response: ask for the next item first")
        tests, state, item, log = self._tests, self.state, self._pending, self.log
        top = self.design.pool.items.max_score
        counted, scored = np.empty(len(item), dtype=int), np.empty(len(item), dtype=bool)
        if len(scores) != len(item):
            raise InputError(f"{len(item)} tests are open, so they need as many scores, not {len(scores)}")
        if (bad := _count_scores(item, scores, top, self._delivery.unscored, counted, scored)) >= 0:
            wrong = item[bad]
            raise InputError(f"item {state.pool.ids[wrong]} is scored 0 to {top[wrong]}, not {scores[bad]}")
        if self._clock is not None:
            late = self._clock.spend(tests.row, state.position, seconds)
            counted[late], scored[late] = MISSING, False
        evidence = state.evidence.extended(item, counted, state.theta, state.se)
        at_bound = np.zeros(len(item), dtype=bool)
        moves = self._estimates_after(tests.row, state.position, scored, evidence)
        if self._router is None or some(moves):
            estimate = self.design.interim.interim(evidence)
            theta, se = np.empty(len(item)), np.empty(len(item))
            theta[:], se[:] = estimate.theta, estimate.se
            if not every(moves):
                theta, se = np.where(moves, theta, state.theta), np.where(moves, se, state.se)
            state.theta, state.se = theta, se
            at_bound = estimate.flagged
        self._pending, at = None, tests.place_in(log)
        state.evidence, state.position = evidence, state.position + 1
        log.item[at], log.score[at], log.scored[at] = item, scores, scored
        log.theta[at], log.se[at] = state.theta, state.se

        self._delivery.commit(tests.fixed, item, tests.shadows.chosen)
        state.given, state.available = self._masks(tests.fixed)
        self._stop(at_bound)

    def _estimates_after(self, rows: Ints, position: int, scored: Bools, evidence: Evidence) -> Bools:
        """Whose θ is estimated after this position. A panel needs it only at the end of a module."""
        if self._router is None:
            return scored
        return self._router.ends_module(rows, position) & (evidence.count > 0)

    def simulate_step(self, true_theta: Floats) -> Ints:
        """Give each open test its next item, answered at the examinee's true θ. Returns the items."""
        item, uniform = self.next_items(), self.state.streams("response").uniform(1)[:, 0]
        seconds = None if self._clock is None else self._clock.typical(item)
        self.record(self.design.pool.items.draw_scores(item, true_theta[self.rows], uniform), seconds)
        return item

    def exposure_update(self) -> ExposureUpdate:
        """What the finished tests add to the exposure state."""
        if not self.finished:
            raise ShadowcatError("only finished tests count towards exposure")
        if self._eligibility is not None:
            return self._eligibility.update(self.log)
        usage = usage_of(self.log, len(self.design.pool))
        return ExposureUpdate(np.empty(0), replace(self.exposure, usage=usage))

    def _masks(self, fixed: Commitments) -> tuple[Bools, Bools]:
        """The items given, and the scored items that still may be."""
        given, allowed = fixed.lower[:, : self._n_items], fixed.upper[:, : self._n_items]
        return given, allowed > (given | self._delivery.unscored if self._delivery.field_tests else given)

    def _pick(self, due: Bools) -> Ints:
        tests, state, delivery, selector = self._tests, self.state, self._delivery, self.design.selector
        delivery.close_passages(tests.fixed, tests.shadows.chosen)
        urgent = self._progress.urgent(tests.fixed.lower) if self._progress else None
        candidates = delivery.candidates(
            tests.fixed, tests.shadows.chosen, tests.rank, state.position, urgent
        )
        # A field-test item comes by its turn, whatever the selector would make of it.
        first = candidates.argmax(axis=1) if delivery.field_tests else None
        group = self._top_group(candidates, urgent, due) if selector.group_size(state) > 1 else None
        item = np.asarray(selector.pick(state, candidates, tests.rank[:, : self._n_items]))
        if first is not None:
            item = np.where(delivery.unscored[first], first, item)
        if not _are_candidates(item, candidates):
            raise ShadowcatError("the selector picked an item that was not a candidate")
        if group is not None:
            group.adopt(item, tests.shadows)
        return item

    def _top_group(self, candidates: Bools, urgent: Bools | None, due: Bools) -> TopGroup:
        """Widens `candidates`, in place, to the group that the selector draws from."""
        tests, state, program = self._tests, self.state, self.design.program

        def offer(rows: Ints, chosen: Bools, rank: Floats) -> Bools:
            first = None if urgent is None else urgent[rows]
            return self._delivery.candidates(tests.fixed.take(rows), chosen, rank, state.position, first)

        group = TopGroup(candidates, tests.rank, program.passage_of, tests.fixed.open_passage, offer)
        group.add_other_passages(tests.shadows)
        scored = (candidates & ~self._delivery.unscored).any(axis=1)
        assemble = partial(self._assembler.runners_up, tests)
        group.fill(self.design.selector.group_size(state), due & scored, assemble)
        return group

    def _retrace(self, due: Bools, item: Ints) -> Ints:
        """The usual choice gives these items again, unless a solve timed out or the solver changed."""
        before = self._tests.fixed.take(np.arange(len(item)))
        if (self._pick(due) == item).all():
            return item
        self._tests.fixed = before
        self.state.given, self.state.available = self._masks(before)
        return self._impose(item)

    def _impose(self, item: Ints, later: Ints | None = None) -> Ints:
        """Make room for these items, and any `later` ones, with new shadow tests where they are needed."""
        tests, state, fixed, rows = self._tests, self.state, self._tests.fixed, np.arange(len(item))
        if len(barred := item[state.given[rows, item] | ~fixed.upper[rows, item]]):
            raise InputError(f"item {state.pool.ids[barred[0]]} cannot come at position {state.position + 1}")
        staying = np.zeros_like(fixed.upper)
        stays = self.design.program.passage_of[item] == fixed.open_passage
        staying[:, : self._n_items] = state.available & stays[:, None]
        self._delivery.close_passages(fixed, staying)
        after = fixed.take(rows)
        self._delivery.commit(after, item, after.upper)
        if later is not None:
            after.lower[:, later] = True
        chosen = tests.shadows.chosen
        clashes: Bools = (after.lower & ~chosen) | (chosen & ~after.upper)
        self._assembler.refresh(tests, np.asarray(clashes.any(axis=1)), after)
        return item

    def _log_choice(self, item: Ints) -> None:
        tests, log = self._tests, self.log
        at = tests.place_in(log)
        log.selection_theta[at], log.segment[at] = tests.state.theta, tests.segment
        if self._eligibility is not None:
            relaxed = np.empty(len(item), dtype=bool)
            _find_relaxed(item, self.design.program.passage_of, tests.bans, tests.fixed.lower, relaxed)
            log.ban_relaxed[at] = relaxed
        if self._keep_shadow_tests:
            row, member = np.nonzero(self.shadow_tests)
            kept = KeptShadowTests(self.state.position + 1, tests.row[row], tests.assembled_at[row], member)
            self.log.shadow_tests.append(kept)

    def _short_of_answers(self) -> Bools:
        """Who has skipped items and has yet to answer the minimum. The blueprint holds the others to it."""
        answered = self.state.evidence.responses[-1].count
        given = self.state.position - self._tests.fixed.unscored_given
        return answered < np.minimum(given, self.design.length_bounds.lb)

    def _stoppers_met(self, progress: RuleProgress, at_bound: Bools) -> NDArray[np.object_]:
        """The stopper by which each test can end here, or "". Also notes whose stopper is met."""
        tests, design = self._tests, self.design
        reason, stopper_met = filled(len(at_bound), "", object), np.zeros(len(at_bound), dtype=bool)
        for stopper in reversed(design.stop):
            met = np.asarray(stopper.met(tests.state), dtype=bool)
            if stopper.reads_estimate() and not design.first_method:
                met = met > at_bound
            reason[met] = stopper.name or type(stopper).__name__
            stopper_met |= met
        if some(stopper_met):
            if not design.first_method:
                stopper_met &= ~self._short_of_answers()
            reason[~(stopper_met & progress.complete(tests.fixed.lower))] = ""
        if self._assembler.priorities.length_varies:
            tests.stale |= stopper_met != tests.stopper_met
        tests.stopper_met = stopper_met
        return reason

    def _stop(self, at_bound: Bools) -> None:
        tests, state, progress = self._tests, self.state, self._progress
        reason = self._stoppers_met(progress, at_bound) if progress else filled(len(state), "", object)
        if (
            self._clock is None
            and not some(tests.stopper_met)
            and first_spent(tests.shadows.chosen, tests.fixed.lower, self._n_items) < 0
        ):
            return
        spent = (reason == "") & ~(self.shadow_tests & ~state.given).any(axis=1)
        again = spent & tests.stale  # the shortest test is over, but its stopper is no longer met
        if self._clock is not None and (lengths := self.design.lengths) is not None:
            # Where a test could end here, its next shadow test says whether there is time for more.
            could_end = (lengths.within_reach(state.given) & (lengths.to_come(state.given) == 0)).any(axis=1)
            again |= could_end & (reason == "") & (spent | self._assembler.due(tests))
        if state.position < state.length and some(again):
            self._assembler.refresh(tests, again)
            spent = (reason == "") & ~(self.shadow_tests & ~state.given).any(axis=1)
        reason[spent] = "length" if state.position == state.length else "blueprint"
        if self._delivery.field_tests.has_passages:  # a short one ends a full test before the last position
            scored = state.position - tests.fixed.unscored_given
            reason[spent & (scored == self.design.length_bounds.ub)] = "length"
        if self._clock is not None:
            left, lengths = self._clock.left(tests.row), self.design.lengths
            if lengths is not None and spent.any():
                longer = lengths.within_reach(state.given) & (lengths.to_come(state.given) > 0)
                reason[spent & (longer & ~tests.no_test_of).any(axis=1)] = SHORT_OF_TIME
            reason[(left < 0) | ((left == 0) & ((reason == "") | (reason == SHORT_OF_TIME)))] = OUT_OF_TIME
        if some(done := reason != ""):
            self._finish(done, reason)

    def _finish(self, done: Bools, reason: NDArray[np.object_]) -> None:
        """Give these of the open tests their final estimates, and close them."""
        tests, state = self._tests, self.state
        rows, evidence = tests.row[done], state.evidence if every(done) else state.evidence.take(done)
        final = self.design.estimator.final(
            replace(evidence, previous=state.theta[done], previous_se=state.se[done])
        )
        self.log.final.theta[rows], self.log.final.se[rows] = final.theta, final.se
        self.log.final.flagged[rows] = final.flagged
        self.log.stop_reason[rows], self.log.last_posterior[rows] = reason[done], evidence.posterior
        if self._ratio_test is not None and self.log.decision is not None:
            self.log.decision[rows] = self._ratio_test.decide(evidence)
        if self._clock is not None:
            self._clock.finish(rows)
        # Once all are done, only their number is read, so the arrays need not be cut down.
        self._tests = replace(tests, row=rows[:0]) if every(done) else tests.take(~done)


def _are_candidates(item: Ints, candidates: Bools) -> bool:
    if item.shape != candidates.shape[:1] or item.dtype.kind not in "iu":
        return False
    return _all_marked(np.ascontiguousarray(item, dtype=int), np.ascontiguousarray(candidates))


@loop
def _all_marked(column: Ints, mask: Bools) -> bool:
    for row in range(len(column)):  # noqa: SIM110
        if not (0 <= column[row] < mask.shape[1] and mask[row, column[row]]):
            return False
    return True


@loop
def _count_scores(item: Ints, scores: Ints, top: Ints, unscored: Bools, counted: Ints, scored: Bools) -> int:
    """Fills in the scores that count. Returns the first row whose score is out of range, or -1."""
    for test in range(len(item)):
        if not MISSING <= scores[test] <= top[item[test]]:
            return test
        counted[test] = MISSING if unscored[item[test]] else scores[test]
        scored[test] = counted[test] != MISSING
    return -1


@loop
def _find_relaxed(item: Ints, passage_of: Ints, bans: Bools, given: Bools, relaxed: Bools) -> None:
    """Whether each item, or the passage that it opens, is given in spite of a ban."""
    for test in range(len(item)):
        passage = passage_of[item[test]]
        column = len(passage_of) + passage if passage >= 0 else item[test]
        relaxed[test] = bans[test, column] > given[test, column]
