"""Simulates, or replays, a cohort under one design."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.stopping import cuts_of, ratio_test_of
from shadowcat.arrays import Floats
from shadowcat.errors import InputError
from shadowcat.irt.priors import Normal, Prior
from shadowcat.named import describe
from shadowcat.result import Result
from shadowcat.scoring import ScoreScale, with_scale
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.accommodations import accommodated
from shadowcat.simulation.administer import administer
from shadowcat.simulation.carried import with_carried, with_own
from shadowcat.simulation.cohort import Cohort, chosen_seed
from shadowcat.simulation.digests import digests
from shadowcat.simulation.job import BatchOutcome, BatchResults, Exposures
from shadowcat.simulation.people import LISTS
from shadowcat.simulation.recorded import carried_setting
from shadowcat.simulation.reporting import Reporting
from shadowcat.simulation.runner import RunOptions, RunOutput, run_job
from shadowcat.simulation.statistics.accuracy import (
    accuracy,
    classification,
    classification_table,
    precision_table,
)
from shadowcat.simulation.statistics.curves import curve_tables
from shadowcat.simulation.statistics.decisions import as_decided, decision_statistics, decision_table
from shadowcat.simulation.statistics.exposure_verdict import exposure_warnings
from shadowcat.simulation.statistics.panels import panel_statistics, panel_tables, with_routes
from shadowcat.simulation.statistics.tally import Tally, tally
from shadowcat.simulation.statistics.target import target_warnings
from shadowcat.simulation.statistics.timing import timing_statistics, timing_table
from shadowcat.simulation.statistics.usage import usage_statistics, usage_tables
from shadowcat.simulation.tables import log_tables
from shadowcat.simulation.workers import within_batch

MODULE = "test"


class Simulation(Result):
    """Tables: examinees, responses, items, precision, exposure, segments, rules and more."""

    exposure_state: ExposureState  # after the last examinee; for a later run, or for live sessions


@dataclass(frozen=True, eq=False)
class SimulationJob:
    design: Design
    cohort: Cohort
    keep_shadow_tests: bool = False
    exposure_state: ExposureState | None = None
    reporting: Reporting = field(default_factory=Reporting)

    @property
    def tested_before(self) -> int:
        return self.exposure_state.usage.tests if self.exposure_state else 0

    def initial_exposures(self) -> Exposures:
        state = self.design.exposure_state(self.exposure_state)
        usage = replace(state.usage, planned=self.tested_before + len(self.cohort))
        return {MODULE: replace(state, usage=usage)}

    def run(self, examinees: range, exposures: Exposures) -> BatchOutcome:
        people, respondents = self.cohort.batch(self.design, examinees, self.tested_before)
        batch = Batch(self.design, people, exposures[MODULE], self.keep_shadow_tests)
        log = administer(batch, respondents, within_batch.get())
        return BatchOutcome({MODULE: batch.exposure_update()}, log)

    def results_of(self, examinees: range, records: Sequence[Log]) -> BatchResults:
        people, respondents = self.cohort.batch(self.design, examinees, self.tested_before)
        tables, counts = self.results(examinees, people, Log.joined(records), respondents.true_theta)
        if respondents.pace is not None:
            tables["examinees"]["true_speed"] = respondents.pace.true_speed
        return BatchResults(tables, {MODULE: counts})

    def results(
        self, examinees: range, people: Examinees, log: Log, true_theta: Floats
    ) -> tuple[dict[str, pd.DataFrame], Tally]:
        """The rows and the counts of some finished tests."""
        tables = log_tables(self.design.pool, log, people.labels, true_theta)
        tables |= self.reporting.batch_tables(self.design, people, log)
        by_group = self.reporting.batch_tally(self.design, examinees, log)
        return with_routes(tables, self.design.paths, log), tally(self.design, log, true_theta) | by_group


def simulate(
    design: Design,
    examinees: int | None = None,
    *,
    thetas: ArrayLike | pd.DataFrame | None = None,
    responses: ArrayLike | pd.DataFrame | None = None,
    response_times: pd.DataFrame | None = None,
    population: Prior | None = None,
    avoid_seen: Result | pd.DataFrame | None = None,
    seed: int | None = None,
    keep_shadow_tests: bool = False,
    cuts: Iterable[float] = (),
    scale: ScoreScale | None = None,
    subscores: str | Iterable[str] | None = None,
    groups: str | Iterable[str] | None = None,
    exposure_state: ExposureState | None = None,
    **run: Any,
) -> Simulation:
    """Give the test of `design` to a cohort, and report its precision, exposure and rules.

    The cohort is a number of `examinees` drawn from `population`, by default N(0, 1), or those in `thetas`,
    or those whose `responses` are replayed. `thetas` is a list of true θ, or a table with `true_theta` and
    any of `examinee`, `start_theta`, `prior_mean`, `prior_sd`, `excluded` and `avoided`. It may go with
    `responses`. Without a `seed`, one is picked, and the summary records it. Under a `testing_time`,
    `response_times` has seconds to replay, laid out as `responses` is; any that it lacks are simulated.

    For a retest, `avoid_seen` is an earlier result, or a table with `examinee` and `item_id`: each examinee
    avoids what they saw there. `excluded` and `avoided` hold IDs or conditions, such as "BRAILLE == 0".

    `keep_shadow_tests` adds a table of every shadow test. `cuts` are the cut scores at which classification
    accuracy is reported, and `scale` adds scale scores and levels. `subscores` names an item attribute to
    score by, and `groups` the cohort's columns to report by.
    `exposure_state` holds the counts to go on from.
    `run` is any of `workers`, `update_interval`, `batch_size`, `store` and `progress`; see `RunOptions`.

    Example:
        result = simulate(Design(pool, length=20), examinees=1000, seed=1)
        result.summary()["statistics"]["rmse"]
    """
    seed, cuts, how = chosen_seed(seed), reported_cuts(design, cuts), RunOptions(**run)
    groups = one_or_more(groups)
    responses = with_own(responses, groups)
    cohort = Cohort.of(design.pool, seed, examinees, thetas, responses, population)
    cohort = accommodated(design, cohort, avoid_seen)
    if response_times is not None:
        if design.testing_time is None:
            raise InputError("response times are replayed only under a limit: set `testing_time`")
        cohort = cohort.with_times(design.pool, response_times)
    reporting = Reporting.of(design.pool, cohort.people, scale, subscores, groups)
    job = SimulationJob(design, cohort, keep_shadow_tests, exposure_state, reporting)
    schedule = how.schedule(len(cohort), [design], keep_shadow_tests)
    settings = design.settings() | {
        "examinees": len(cohort),
        "source": "responses" if responses is not None else "population" if thetas is None else "thetas",
        "population": None if examinees is None else describe(population or Normal()),
        "cuts": cuts,
        **reporting.settings(),
        **carried_setting(design.pool, responses),
        "keep_shadow_tests": keep_shadow_tests,
        "tested_before": job.tested_before,
        **schedule.settings(),
    }

    def identity() -> dict[str, Any]:
        return settings | {"seed": seed, "cohort": cohort.digest()} | digests([design], exposure_state)

    return concluded(job, run_job(job, schedule, how, identity), settings, seed)


def concluded(
    job: SimulationJob, output: RunOutput, settings: dict[str, Any], seed: int | None
) -> Simulation:
    """The tables and the summary, once every test has been given."""
    tables, statistics = _analyse(job, output, settings["cuts"])
    summary = {"command": "simulate", "seed": seed, "settings": settings, "statistics": statistics}
    warnings = exposure_warnings(job.design, statistics) + target_warnings(statistics)
    result = Simulation(tables, summary | {"warnings": warnings})
    result.exposure_state = output.exposures[MODULE]
    return result


def reported_cuts(design: Design, given: Iterable[float]) -> list[float]:
    """Those given, or else those that the design stops on."""
    cuts = list(given) or cuts_of(design.stop)
    if not np.isfinite(cuts).all():
        raise InputError("cut scores must be finite numbers")
    return sorted(set(map(float, cuts)))


def _analyse(job: SimulationJob, run: RunOutput, cuts: list[float]) -> tuple[dict[str, Any], dict[str, Any]]:
    design, counts, scale = job.design, run.tallies[MODULE], job.reporting.scale
    examinees = with_scale(run.tables["examinees"], scale)
    tables = run.tables | {"examinees": examinees, "precision": precision_table(examinees, scale)}
    tables |= usage_tables(design, counts)
    tables |= panel_tables(design, examinees) | curve_tables(design, counts)
    statistics = accuracy(examinees) | {
        "min_length": examinees["n_items"].min(),
        "max_length": examinees["n_items"].max(),
        "stop_reasons": examinees["stop_reason"].value_counts().sort_index().to_dict(),
        "at_bound": examinees["at_bound"].sum(),
        "unanswered": counts["unanswered"],
        **usage_statistics(design, counts),
        **panel_statistics(tables),
        "segments": tables["segments"].to_dict("records"),
    }
    if design.testing_time is not None:
        tables["timing"] = timing_table(examinees)
        statistics |= timing_statistics(examinees)
    if not cuts and scale is not None:
        cuts = scale.theta_cuts.tolist()
    placed = examinees
    if (test := ratio_test_of(design.stop)) is not None:
        tables["decisions"] = decision_table(placed, test)
        statistics |= decision_statistics(examinees, test)
        placed = as_decided(examinees, test) if set(cuts) <= set(test.cuts) else examinees
    if cuts:
        tables["classification"] = classification_table(placed, cuts)
        statistics["classification"] = classification(placed, cuts)
    reported, figures = job.reporting.of_simulation(design, job.cohort, tables, counts, cuts)
    tables |= reported
    own = job.cohort.people.drop(columns=["examinee", "true_theta", *LISTS], errors="ignore")
    own = own.drop(columns=["true_speed"] if design.testing_time else [], errors="ignore")
    return tables | {"examinees": with_carried(tables["examinees"], own)}, statistics | figures
