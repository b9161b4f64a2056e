"""The settings of `shadowcat score`."""

from pathlib import Path

import pandas as pd
from pydantic import NonNegativeInt

from shadowcat.errors import Fault, refuse
from shadowcat.io.examinees import read_thetas
from shadowcat.named import REQUIRED, setting
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.adaptive import EstimationSettings, ResponseSettings, ScoreReportSettings
from shadowcat.studies.settings.base import (
    OutputSettings,
    RuleFiles,
    StudyPath,
)
from shadowcat.studies.settings.design import RulesStudy


class ScoreStudy(ScoreReportSettings, OutputSettings, ResponseSettings, RulesStudy, EstimationSettings):
    responses: StudyPath = setting("A column an item, or a row a response.", REQUIRED)
    constraints: RuleFiles | None = setting(
        "A blueprint, whose field-test items are not scored.", repeat=True
    )
    thetas: StudyPath | None = setting(
        "Read only for the columns in groups that the responses lack.", title="Examinee table"
    )
    seed: NonNegativeInt = setting("The seed of the estimators that draw at random, eb and fb.", 0)

    def has_field_test(self) -> bool:
        """Any item may lack parameters. `score` refuses the responses to such an item."""
        return True

    def read_scores(self, pool: Pool) -> pd.DataFrame:
        """The responses, without those to the items that a FieldTest rule leaves unscored."""
        scores = self.read_recorded(self.responses, pool, self.groups)
        if (blueprint := self.read_constraints()) is not None:
            scores.loc[:, pool.ids[blueprint.unscored(pool)]] = pd.NA
        return scores if self.thetas is None else _with_groups(scores, self.thetas, self.groups)


def _with_groups(scores: pd.DataFrame, path: Path, groups: tuple[str, ...]) -> pd.DataFrame:
    """With the examinee table's columns that define groups, which a run's responses.csv lacks."""
    lacking = set(map(column_name, groups)) - set(map(column_name, scores))
    if not lacking:
        return scores
    people = read_thetas(path, required=False)
    rows = pd.Index(people["examinee"].astype(str)).get_indexer(scores.index.astype(str))
    refuse(
        Fault(f"examinee {name} has responses, but no row here", str(path)) for name in scores.index[rows < 0]
    )
    return scores.assign(
        **{name: people[name].array[rows] for name in people if column_name(name) in lacking}
    )
