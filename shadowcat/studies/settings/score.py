"""The settings of `shadowcat score`."""

import pandas as pd
from pydantic import NonNegativeInt

from shadowcat.named import REQUIRED, setting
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
    seed: NonNegativeInt = setting("The seed of the estimators that draw at random, eb and fb.", 0)

    def read_scores(self, pool: Pool) -> pd.DataFrame:
        """The responses, without those to the items that a FieldTest rule leaves unscored."""
        scores = self.read_recorded(self.responses, pool, self.groups)
        if (blueprint := self.read_constraints()) is not None:
            scores.loc[:, pool.ids[blueprint.unscored(pool)]] = pd.NA
        return scores
