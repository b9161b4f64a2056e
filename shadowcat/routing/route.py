"""Simulates, or replays, a cohort's year."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.arrays import Ints
from shadowcat.errors import InfeasibleError, InputError, refuse
from shadowcat.irt.responses import MISSING
from shadowcat.result import Result
from shadowcat.routing.assessment import Assessment
from shadowcat.routing.cohort import Cohort, Sitting
from shadowcat.routing.growth import Growth
from shadowcat.routing.roster import Roster
from shadowcat.routing.statistics import analyse
from shadowcat.routing.tables import at_items, score_tables, verdict_tables
from shadowcat.simulation import runner
from shadowcat.simulation.administer import Respondents, administer
from shadowcat.simulation.cohort import chosen_seed
from shadowcat.simulation.digests import digests
from shadowcat.simulation.job import Exposures, Outcome
from shadowcat.simulation.runner import Progress, Store, run_job
from shadowcat.simulation.statistics.tally import Tally, tally

TABLES = (
    *("examinees", "tests", "years", "responses", "by_test", "by_grade", "by_record", "modules", "moves"),
    *("items", "passages", "exposure", "segments", "rules", "precision"),
)


class Routes(Result):
    """It has the TABLES; `passages` only if a pool has any."""

    exposures: Exposures  # by module, after the last examinee; for a later run, or for live years


@dataclass(frozen=True, eq=False)
class RouteJob:
    assessment: Assessment
    roster: Roster
    seed: int
    batch_size: int
    update_interval: int | None
    exposures: Mapping[str, ExposureState]
    # A batch splits again into a smaller one for each module, so batches must be larger than usual.
    share = 1024

    @property
    def warm_up(self) -> tuple[int, int]:
        """The first round has no exposure counts to go by, so it is kept to a small part of the cohort."""
        return min(16, max(4, self.n_examinees // 64)), 2

    @property
    def n_examinees(self) -> int:
        return len(self.roster)

    def initial_exposures(self) -> Exposures:
        designs = {str(slot): design for slot, design in self.assessment.designs.items()}
        refuse(
            f"there are exposure counts for {key}, but no such module"
            for key in self.exposures - designs.keys()
        )
        return {key: design.exposure_state(self.exposures.get(key)) for key, design in designs.items()}

    def run(self, examinees: range, exposures: Exposures) -> Outcome:
        people = self.roster.take(slice(examinees.start, examinees.stop))
        cohort = Cohort(
            self.assessment, self.seed, np.array(examinees), people.record, people.starts, people.labels
        )
        verdicts, updates, tallies = [], {}, {}
        while not cohort.finished:
            test = cohort.stage.test - 1
            scores = people.scores[test] if people.scores else None
            sittings = cohort.open(exposures, None if scores is None else scores == MISSING)
            for sitting in sittings:
                key, theta = str(sitting.slot), people.true_theta[sitting.rows, test]
                self._administer(sitting, theta, scores)
                updates[key], tallies[key] = sitting.batch.exposure_update(), _tally(sitting, theta)
            verdicts += cohort.close(sittings)
        return Outcome(verdict_tables(cohort, verdicts, people.labels, people.true_theta), updates, tallies)

    def _administer(self, sitting: Sitting, theta: Any, scores: Ints | None) -> None:
        if scores is not None:
            scores = scores[np.ix_(sitting.rows, self.assessment.bank.codes(sitting.batch.design.pool))]
        try:
            administer(sitting.batch, Respondents(theta, scores))
        except InfeasibleError as error:
            advice = "; overlap control by big-m would repeat as few items as it can"
            hard = self.assessment.overlap.mechanism == "hard"
            raise InfeasibleError(f"module {sitting.slot}: {error}{advice * hard}", error.rules) from None


def _tally(sitting: Sitting, true_theta: Any) -> Tally:
    design, log = sitting.batch.design, sitting.batch.log
    again = log.item[at_items(sitting.met_item, log.item) == sitting.slot.test]
    return tally(design, log, true_theta) | {
        "repeats_in_test": np.bincount(again, minlength=len(design.pool))
    }


def route(
    assessment: Assessment,
    examinees: int | None = None,
    *,
    thetas: ArrayLike | pd.DataFrame | None = None,
    responses: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    growth: Growth | None = None,
    shares: Mapping[int, float] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    exposures: Mapping[str, ExposureState] | None = None,
    update_interval: int | None = None,
    batch_size: int | None = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Routes:
    """Take a cohort through the year: `examinees` drawn from `growth`, those in `thetas`, or `responses`.

    `thetas` has one true θ an examinee, or one an examinee and test, or is a table as from `io.read_cohort`.
    `responses` is a table headed by item IDs, or one such table a test; it may go with `thetas`.
    `shares` mixes the assessment's grades of record, by default equally. `exposures` are counts to go on
    from. Without a `seed`, one is picked and recorded. Results never depend on `workers`.
    """
    if not isinstance(assessment, Assessment):
        raise InputError("route needs an Assessment: make one from the modules and their cut scores")
    if batch_size is not None and batch_size < 1:
        raise InputError(f"the batch size must be 1 or more, not {batch_size}")
    seed, designs = chosen_seed(seed), assessment.designs.values()
    roster = Roster.of(assessment, seed, examinees, thetas, responses, growth, shares)
    intervals = [runner.update_interval(design, update_interval) for design in designs]
    job = RouteJob(
        assessment,
        roster,
        seed,
        batch_size or min(map(runner.default_batch_size, designs)),
        min(filter(None, intervals), default=None),
        exposures or {},
    )
    settings = assessment.settings() | {
        "examinees": len(roster),
        "source": "responses" if roster.scores else "thetas" if roster.growth is None else "growth",
        "growth": roster.growth and roster.growth.settings(assessment.structure.tests),
        "update_interval": job.update_interval,
        "batch_size": job.batch_size,
    }
    identity = None
    if store is not None:
        identity = (
            settings | {"seed": seed, "cohort": roster.digest()} | digests(designs, dict(job.exposures))
        )
    run = run_job(job, workers=workers, store=store, progress=progress, identity=identity)
    people = score_tables(run.tables["examinees"], assessment.structure)
    tables, statistics, warnings = analyse(assessment, people, run.tallies)
    summary = {"command": "route", "seed": seed, "settings": settings, "statistics": statistics}
    result = Routes(run.tables | people | tables, summary | {"warnings": warnings})
    result.exposures = run.exposures
    return result
