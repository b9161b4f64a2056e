"""Simulates, or replays, a cohort's year."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InfeasibleError, InputError, refuse
from shadowcat.irt.responses import MISSING
from shadowcat.result import Result
from shadowcat.routing.assessment import Assessment
from shadowcat.routing.growth import Growth
from shadowcat.routing.roster import Roster
from shadowcat.routing.router import Router, Sitting
from shadowcat.routing.scores import YearScores
from shadowcat.routing.statistics import analyse
from shadowcat.routing.structure import Slot
from shadowcat.routing.tables import Columns, at_items, module_columns, module_tables, score_tables
from shadowcat.scoring import ScoreScale, with_scale
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.administer import Respondents, administer
from shadowcat.simulation.carried import with_carried
from shadowcat.simulation.cohort import chosen_seed
from shadowcat.simulation.digests import digests
from shadowcat.simulation.job import BatchOutcome, BatchResults, Exposures
from shadowcat.simulation.runner import RunOptions, run_job
from shadowcat.simulation.statistics.tally import Tally, tally

TABLES = (
    *("examinees", "tests", "years", "responses", "by_test", "by_grade", "by_record", "modules", "moves"),
    *("items", "passages", "exposure", "segments", "rules", "precision"),
)


class Routes(Result):
    """It has the TABLES; `passages` only if a pool has any. A scale's levels and subscores add more."""

    exposures: Exposures  # by module, after the last examinee; for a later run, or for live years


class _Taken(NamedTuple):
    """What the tally needs of a sitting."""

    log: Log
    true_theta: Floats
    repeats: Ints  # the items that were given again within a test


class _Record(NamedTuple):
    """What the results need of a batch."""

    taken: dict[Slot, _Taken]
    columns: list[dict[str, Columns]]
    scores: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class RouteJob:
    assessment: Assessment
    roster: Roster
    seed: int
    exposures: Mapping[str, ExposureState]
    scores: YearScores

    def initial_exposures(self) -> Exposures:
        designs = {str(slot): design for slot, design in self.assessment.designs.items()}
        refuse(
            f"there are exposure counts for {key}, but no such module"
            for key in self.exposures - designs.keys()
        )
        return {key: design.exposure_state(self.exposures.get(key)) for key, design in designs.items()}

    def run(self, examinees: range, exposures: Exposures) -> BatchOutcome:
        people = self.roster.take(slice(examinees.start, examinees.stop))
        router = Router(
            self.assessment, self.seed, np.array(examinees), people.record, people.starts, people.labels
        )
        finished, updates, taken = [], {}, {}
        while not router.finished:
            test = router.stage.test - 1
            scores = people.scores[test] if people.scores else None
            sittings = router.open(exposures, None if scores is None else scores == MISSING)
            for sitting in sittings:
                key, theta = str(sitting.slot), people.true_theta[sitting.rows, test]
                self._administer(sitting, theta, scores)
                updates[key], taken[sitting.slot] = sitting.batch.exposure_update(), _taken(sitting, theta)
            finished += router.close(sittings)
        columns = [module_columns(router, routed, people.true_theta) for routed in finished]
        subscores = self.scores.batch_tables((routed.sitting for routed in finished), people.labels)
        return BatchOutcome(updates, _Record(taken, columns, subscores))

    def results_of(self, examinees: range, records: Sequence[_Record]) -> BatchResults:
        columns = [part for record in records for part in record.columns]
        tables = module_tables(columns, self.roster.labels, 0)
        for name in records[0].scores:
            tables[name] = pd.concat([record.scores[name] for record in records], ignore_index=True)
        tallies = {}
        for slot, design in self.assessment.designs.items():
            if taken := [record.taken[slot] for record in records if slot in record.taken]:
                tallies[str(slot)] = _tally(design, taken)
        return BatchResults(tables, tallies)

    def _administer(self, sitting: Sitting, theta: Any, scores: Ints | None) -> None:
        if scores is not None:
            scores = scores[np.ix_(sitting.rows, self.assessment.bank.codes(sitting.batch.design.pool))]
        try:
            administer(sitting.batch, Respondents(theta, scores))
        except InfeasibleError as error:
            advice = "; overlap control by big-m would repeat as few items as it can"
            hard = self.assessment.overlap.mechanism == "hard"
            raise InfeasibleError(f"module {sitting.slot}: {error}{advice * hard}", error.rules) from None


def _taken(sitting: Sitting, true_theta: Floats) -> _Taken:
    log = sitting.batch.log
    return _Taken(log, true_theta, log.item[at_items(sitting.met_item, log.item) == sitting.slot.test])


def _tally(design: Plan, taken: list[_Taken]) -> Tally:
    logs, true_theta, repeats = zip(*taken, strict=True)
    again = np.bincount(np.concatenate(repeats), minlength=len(design.pool))
    return tally(design, Log.joined(logs), np.concatenate(true_theta)) | {"repeats_in_test": again}


def route(
    assessment: Assessment,
    examinees: int | None = None,
    *,
    thetas: ArrayLike | pd.DataFrame | None = None,
    responses: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    growth: Growth | None = None,
    shares: Mapping[int, float] | None = None,
    seed: int | None = None,
    exposures: Mapping[str, ExposureState] | None = None,
    scale: ScoreScale | None = None,
    subscores: str | Iterable[str] | None = None,
    groups: str | Iterable[str] | None = None,
    **run: Any,
) -> Routes:
    """Take a cohort through the year: `examinees` drawn from `growth`, those in `thetas`, or `responses`.

    `thetas` has one true θ an examinee, or one an examinee and test, or is a table as from `io.read_cohort`.
    `responses` is a table headed by item IDs, or one such table a test; it may go with `thetas`.
    `shares` mixes the assessment's grades of record, by default equally. `exposures` are counts to go on
    from. Without a `seed`, one is picked and recorded. `run` is any of `workers`, `update_interval`,
    `batch_size`, `store` and `progress`, as for `simulate`. So are `scale`, `subscores` and `groups`,
    which may also name `grade_of_record`.

    Example:
        route(assessment, examinees=1000, seed=1).by_test
    """
    if not isinstance(assessment, Assessment):
        raise InputError("route needs an Assessment: make one from the modules and their cut scores")
    seed, designs, how = chosen_seed(seed), assessment.designs.values(), RunOptions(**run)
    groups = one_or_more(groups)
    roster = Roster.of(assessment, seed, examinees, thetas, responses, growth, shares, groups)
    described = with_carried(pd.DataFrame({"grade_of_record": roster.record}), roster.own)
    scores = YearScores.of(assessment, described, scale, subscores, groups)
    job = RouteJob(assessment, roster, seed, exposures or {}, scores)
    # A batch splits again into a smaller one for each module, so batches must be larger than usual. The first
    # round has no exposure counts to go by, so it is kept to a small part of the cohort.
    first_round = min(16, max(4, len(roster) // 64))
    schedule = replace(
        how.schedule(len(roster), designs), share=1024, first_round=first_round, growth_divisor=2
    )
    settings = assessment.settings() | {
        "examinees": len(roster),
        "source": "responses" if roster.scores else "thetas" if roster.growth is None else "growth",
        "growth": roster.growth and roster.growth.settings(assessment.structure.tests),
        **{key: value for key, value in job.scores.reporting.settings().items() if value},
        **schedule.settings(),
    }

    def identity() -> dict[str, Any]:
        return settings | {"seed": seed, "cohort": roster.digest()} | digests(designs, dict(job.exposures))

    output = run_job(job, schedule, how, identity)
    people = score_tables(output.tables["examinees"], assessment.structure)
    people = {name: with_scale(table, scale) for name, table in people.items()}
    tables, statistics, warnings = analyse(assessment, people, output.tallies, scale)
    tables |= job.scores.evidence(output.tables | people | tables)
    own = roster.own.set_axis(roster.labels)
    people = {name: with_carried(table, own.loc[table["examinee"]]) for name, table in people.items()}
    carried = {"carried": list(map(str, own))} if own.size else {}
    summary = {"command": "route", "seed": seed, "settings": settings | carried, "statistics": statistics}
    result = Routes(output.tables | people | tables, summary | {"warnings": warnings})
    result.exposures = output.exposures
    return result
