"""The one routing loop. It takes a cohort through the stages together; a live Year is a cohort of one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.errors import InputError
from shadowcat.irt.estimators import Carryover, Estimate, Estimator
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.priors import Normal
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.routing.plan import YearPlan
from shadowcat.routing.policies import Decision, Standing
from shadowcat.routing.structure import Slot, Stage
from shadowcat.streams import Streams

Begin = Callable[[Plan, Examinees, ExposureState | None], Batch]


@dataclass(frozen=True, eq=False)
class Sitting:
    """The examinees who are in one module at one stage."""

    slot: Slot
    rows: Ints  # in the cohort
    batch: Batch
    prior: Normal
    met_item: Ints  # (examinees, items): the last test that held the item, or 0
    met_passage: Ints  # the same for its passage


@dataclass(frozen=True, eq=False)
class Routed:
    """The scores of a finished sitting, and where its examinees go. The test score is in the batch's log."""

    sitting: Sitting
    phase: Estimate  # from this phase alone
    routing: Estimate
    combined: Bools  # the routing θ rests on all of the test's phases so far
    decision: Decision
    next_grade: Ints | None  # None at the end of the year
    reason: NDArray[np.str_]
    year: Estimate | None  # None before the end of the year


@dataclass(frozen=True, eq=False)
class _Past(RowWise):
    """What later stages need to know of a finished one."""

    test: int
    grade: Ints
    responses: Responses  # to places in the bank
    prior: Normal
    theta: Floats  # the routing θ


class Router:
    """Until `finished`: `open` a stage, run the batch of each sitting to its end, and `close` it.

    `starts` is (examinees, stages): the θ at which a module starts, or NaN for the usual one.
    """

    def __init__(
        self,
        assessment: YearPlan,
        seed: int,
        index: Ints,
        record: Ints,
        starts: Floats | None = None,
        labels: NDArray[Any] | None = None,
    ) -> None:
        assessment.require_grades(record)
        self.assessment, self.index, self.record, self._starts = assessment, index, record, starts
        self.grade, self._labels = record, labels
        self._streams, self._stages = Streams.of(seed, index), assessment.structure.stages
        self._past: list[_Past] = []

    @property
    def finished(self) -> bool:
        return len(self._past) == len(self._stages)

    @property
    def stage(self) -> Stage:
        return self._stages[len(self._past)]

    def open(
        self, exposures: Mapping[str, ExposureState], avoided: Bools | None = None, begin: Begin = Batch
    ) -> list[Sitting]:
        """`avoided` is (examinees, item codes): items to keep away from, besides those already seen."""
        slots = [Slot(*self.stage, grade) for grade in np.unique(self.grade).tolist()]
        return [self._seat(slot, exposures, avoided, begin) for slot in slots]

    def close(self, sittings: list[Sitting]) -> list[Routed]:
        """Score the stage's sittings, and move everyone to their next grade."""
        finished, bank = [self._route(sitting) for sitting in sittings], self.assessment.bank
        n, width = len(self.index), max(sitting.batch.log.item.shape[1] for sitting in sittings)
        places, scores = np.full((n, width), -1), np.full((n, width), MISSING)
        (mean, sd, theta), following = np.empty((3, n)), self.grade.copy()
        for routed in finished:
            sitting, rows, own = routed.sitting, routed.sitting.rows, _responses(routed.sitting.batch)
            at = rows, slice(own.item.shape[1])
            places[at], scores[at] = bank.place(sitting.batch.design.pool, own.item), own.score
            mean[rows], sd[rows], theta[rows] = sitting.prior.mean, sitting.prior.sd, routed.routing.theta
            if routed.next_grade is not None:
                following[rows] = routed.next_grade
        responses = Responses(bank.items, places, scores)
        self._past.append(_Past(self.stage.test, self.grade, responses, Normal(mean, sd), theta))
        self.grade = following
        return finished

    def _seat(
        self, slot: Slot, exposures: Mapping[str, ExposureState], avoided: Bools | None, begin: Begin
    ) -> Sitting:
        plan, rows = self.assessment, np.flatnonzero(self.grade == slot.grade)
        design, past = plan.designs[slot], [stage.take(rows) for stage in self._past]
        last_theta = past[-1].theta if past else None
        if slot.phase == 1:
            prior = plan.prior.prior(design.pool, slot.grade, len(rows), last_theta)
        else:
            prior = past[-1].prior

        usual = prior.mean if last_theta is None else last_theta
        streams = self._streams.take(rows).fork("stage", len(past))
        start = np.full(
            len(rows), usual if design.start_theta is None else design.start_theta.draw(streams.fork("start"))
        )
        if self._starts is not None:
            given = self._starts[rows, len(past)]
            start = np.where(np.isnan(given), start, given)
        turn, ahead = self._start_numbers(slot, exposures, rows)
        examinees = Examinees(
            streams,
            self.index[rows],
            start_theta=start,
            prior=prior,
            avoided=None if avoided is None else avoided[np.ix_(rows, plan.bank.codes(design.pool))],
            earlier=tuple(stage.responses for stage in past if stage.test == slot.test),
            labels=None if self._labels is None else self._labels[rows],
            ahead=ahead,
            turn=turn,
        )
        history = [(stage.test, stage.responses.item) for stage in past]
        met_item, met_passage = plan.bank.last_met(design.pool, history, len(rows))
        examinees = plan.overlap.apply(examinees, np.maximum(met_item, met_passage), slot.test)
        batch = begin(design, examinees, exposures.get(str(slot)))
        return Sitting(slot, rows, batch, prior, met_item, met_passage)

    def _start_numbers(
        self, slot: Slot, exposures: Mapping[str, ExposureState], rows: Ints
    ) -> tuple[Ints, Ints]:
        """Each student's turn, and the module's likely share of earlier students who are still under way.

        Neither depends on who else is in the batch, so a live year and any batch size give the same items.
        """
        counted = {
            other: exposures[str(other)].usage.tests
            for other in self.assessment.designs
            if (other.test, other.phase) == self.stage and str(other) in exposures
        }
        total = sum(counted.values())
        index = self.index[rows]
        ahead = ((index - total) * ((counted.get(slot, 0) + 1) / (total + 1))).astype(int)
        return index, np.where(index < total, -1, ahead)  # numbered afresh, after the students of another run

    def _route(self, sitting: Sitting) -> Routed:
        plan, slot, rows, batch = self.assessment, sitting.slot, sitting.rows, sitting.batch
        estimator, past = batch.design.estimator, [stage.take(rows) for stage in self._past]
        combined = np.full(len(rows), plan.combine != "never" or slot.phase == 1)
        for stage in past:
            if plan.combine == "conditional" and stage.test == slot.test:
                combined &= stage.grade == slot.grade

        alone = _evidence(batch, (), sitting.prior)
        phase = estimator.final(alone) if slot.phase > 1 else batch.log.final
        routing = _either(
            combined,
            _fit_for_routing(
                estimator, _evidence(batch, batch.examinees.earlier, sitting.prior), batch.log.final
            ),
            _fit_for_routing(estimator, alone, phase),
        )
        decision = self._decide(sitting, routing)
        if not batch.design.first_method:  # a prior alone is no reason to change grade
            unscored = np.isnan(np.where(combined, batch.log.final.theta, phase.theta))
            decision = replace(decision, move=np.where(unscored, 0, decision.move))
        if len(past) + 1 < len(self._stages):
            moved = plan.structure.restrict(self.stage, self.record[rows], self.grade[rows], decision.move)
            return Routed(sitting, phase, routing, combined, decision, *moved, year=None)
        first_prior = past[0].prior if past else sitting.prior
        year = estimator.final(_evidence(batch, tuple(stage.responses for stage in past), first_prior))
        return Routed(
            sitting, phase, routing, combined, decision, None, np.full(len(rows), "end of the year"), year
        )

    def _decide(self, sitting: Sitting, routing: Estimate) -> Decision:
        plan, slot, item = self.assessment, sitting.slot, sitting.batch.log.item
        seen = sitting.met_item > 0
        seen[np.nonzero(item >= 0)[0], item[item >= 0]] = True
        pool, cuts, record = sitting.batch.design.pool, plan.cuts.get(slot.grade, ()), self.record
        decision = plan.policy.decide(
            Standing(*slot, pool, cuts, record[sitting.rows], routing.theta, routing.se, seen)
        )
        if (
            np.shape(decision.move) != sitting.rows.shape
            or not np.isin(decision.move, plan.policy.moves).all()
        ):
            raise InputError("a routing policy must give each examinee -1 (down), 0 (stay) or 1 (up)")
        return replace(decision, move=np.asarray(decision.move, dtype=int))


def _responses(batch: Batch) -> Responses:
    log = batch.log
    return Responses(batch.design.pool.items, log.item, np.where(log.scored, log.score, MISSING))


def _evidence(batch: Batch, earlier: tuple[Responses, ...], prior: Normal) -> Evidence:
    design = batch.design
    return Evidence.of(
        *earlier,
        _responses(batch),
        prior=prior,
        grid=design.theta_grid,
        streams=batch.examinees.streams,
        item_errors=design.pool.item_errors,
    )


def _fit_for_routing(estimator: Estimator, evidence: Evidence, reported: Estimate) -> Estimate:
    """A bound's SE is so wide that a perfect score would never move up, so the interim estimate stands in."""
    unusable = (reported.flagged & (not isinstance(estimator, Carryover))) | np.isnan(reported.theta)
    return _either(unusable, estimator.interim(evidence), reported) if unusable.any() else reported


def _either(first: Bools, one: Estimate, other: Estimate) -> Estimate:
    return Estimate(np.where(first, one.theta, other.theta), np.where(first, one.se, other.se))
