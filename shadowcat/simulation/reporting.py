"""What is reported of a cohort's scores: the scale, subscores and subgroups, and the evidence on each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.scores import scored_responses, scorer_of, scoring_estimator
from shadowcat.errors import InputError
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.named import describe
from shadowcat.pool.pool import Pool
from shadowcat.scoring import ScoreScale, with_scale
from shadowcat.scoring.subscores import Subscores, one_or_more
from shadowcat.simulation.cohort import Cohort
from shadowcat.simulation.statistics.accuracy import accuracy
from shadowcat.simulation.statistics.groups import Groups
from shadowcat.simulation.statistics.levels import Placement
from shadowcat.simulation.statistics.reliability import (
    full_bank_statistics,
    marginal_reliability,
    scale_statistics,
    subscore_reliability,
)
from shadowcat.simulation.statistics.tally import Tally
from shadowcat.simulation.statistics.usage import exposure_statistics

TABLES = ("subscores", "subscore_reliability", "groups", "levels", "level_table")
FULL_BANK_ROWS = 500  # scored at once

Names = str | Iterable[str] | None
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Reporting:
    scale: ScoreScale | None = None
    subscores: Subscores | None = None
    groups: Groups | None = None
    subscore_attributes: Sequence[str] = ()

    @classmethod
    def of(
        cls, pool: Pool, people: pd.DataFrame, scale: ScoreScale | None, subscores: Names, groups: Names
    ) -> Self:
        if not isinstance(scale, ScoreScale | None):
            raise InputError(f"the scale must be a ScoreScale, not {scale!r}")
        attributes = one_or_more(subscores)
        return cls(scale, Subscores.of(pool, attributes), Groups.of(people, groups), attributes)

    def settings(self) -> dict[str, Any]:
        columns = self.groups and one_or_more(column for column, _ in self.groups.names)
        used = {"subscores": self.subscore_attributes, "groups": columns}
        return {"scale": describe(self.scale)} | {key: value for key, value in used.items() if value}

    def batch_tables(self, design: Design, people: Examinees, log: Log) -> Tables:
        if self.subscores is None:
            return {}
        scorer, responses = scorer_of(design, people), scored_responses(design, log)
        return {"subscores": self.subscores.table(scorer, responses, people.labels, self.scale)}

    def batch_tally(self, design: Design, rows: range, log: Log) -> Tally:
        return {"group_given": self.groups.given(rows, log.item, len(design.pool))} if self.groups else {}

    def evidence(
        self, tables: Tables, shrinks: bool, theta_cuts: Sequence[float] = ()
    ) -> tuple[Tables, dict[str, Any]]:
        """More tables and statistics, from `examinees`, which has its scale scores, and any `subscores`.

        `shrinks` is the estimator's. Levels are the scale's, or else those between the `theta_cuts`.
        """
        examinees, levels = tables["examinees"], self.scale
        found: Tables = {}
        if levels is None or not levels.cuts:
            levels = ScoreScale(slope=1, intercept=0, cuts=tuple(theta_cuts))
        if levels.cuts:
            found |= Placement.of(examinees, levels).tables(levels.level_names)
        if self.subscores is not None:
            found["subscore_reliability"] = subscore_reliability(
                tables["subscores"], examinees, shrinks, self.scale
            )
        measure = partial(self._measures, levels=levels, shrinks=shrinks)
        if self.groups is not None:
            found["groups"] = self.groups.table(examinees, lambda part: accuracy(part) | measure(part))
        return found, measure(examinees)

    def _measures(self, examinees: pd.DataFrame, levels: ScoreScale, shrinks: bool) -> dict[str, Any]:
        return {
            "marginal_reliability": marginal_reliability(examinees, shrinks),
            **scale_statistics(examinees, self.scale),
            **(Placement.of(examinees, levels).statistics() if levels.cuts else {}),
        }

    def of_simulation(
        self, design: Design, cohort: Cohort, tables: Tables, tally: Tally, theta_cuts: Sequence[float]
    ) -> tuple[Tables, dict[str, Any]]:
        """`evidence`, with each subgroup's exposure, the unscored items and a replay's full-bank scores."""
        found, statistics = self.evidence(tables, scoring_estimator(design).shrinks, theta_cuts)
        examinees, unscored = tables["examinees"], design.blueprint.unscored(design.pool)
        if self.scale is not None and "classification" in tables:
            cuts, stated = (
                tables["classification"]["cut"],
                dict(zip(self.scale.theta_cuts, self.scale.cuts, strict=True)),
            )
            scale_cut = [stated.get(cut, self.scale.linear(cut)) for cut in cuts]
            found["classification"] = tables["classification"].assign(scale_cut=scale_cut)
        if unscored.any():
            trials = tally["given"][:, : len(design.pool)][:, unscored].sum() / len(examinees)
            statistics |= {
                "mean_operational": examinees["n_items"].mean() - trials,
                "mean_field_test": trials,
            }
        if self.groups is not None:
            counts = zip(tally["group_given"][:, ~unscored], found["groups"]["examinees"], strict=True)
            found["groups"] = found["groups"].join(
                pd.DataFrame([exposure_statistics(*pair) for pair in counts])
            )
        if cohort.scores is not None:
            full = with_scale(_full_bank(design, cohort), self.scale).add_prefix("full_")
            found["examinees"] = examinees.assign(**full)
            statistics["full_bank"] = full_bank_statistics(found["examinees"], self.scale)
        return found, statistics


def _full_bank(design: Design, cohort: Cohort) -> pd.DataFrame:
    """Each examinee's score on all of their recorded responses to scored items."""
    assert cohort.scores is not None
    # What an examinee may not be given has no bearing on this.
    cohort = replace(
        cohort, people=cohort.people.filter(["examinee", "true_theta", "prior_mean", "prior_sd"])
    )
    parts, unscored = [], design.blueprint.unscored(design.pool)
    for first in range(0, len(cohort), FULL_BANK_ROWS):
        people, recorded = cohort.batch(design, range(first, min(first + FULL_BANK_ROWS, len(cohort))))
        assert recorded.scores is not None
        responses = Responses.from_matrix(design.pool.items, np.where(unscored, MISSING, recorded.scores))
        found = scorer_of(design, people).estimate(responses)
        parts.append(pd.DataFrame({"theta": found.theta, "se": found.se, "n_items": responses.count}))
    return pd.concat(parts, ignore_index=True)
