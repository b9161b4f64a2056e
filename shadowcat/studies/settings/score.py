"""The settings of `shadowcat score`."""

from typing import Annotated

import pandas as pd
from pydantic import NonNegativeInt

from shadowcat.io.responses import read_responses
from shadowcat.irt.scales import ScoreScale
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.design import RulesStudy
from shadowcat.studies.settings.estimation import EstimationSettings, table_of
from shadowcat.studies.settings.reader import StudyPath


class ScoreStudy(RulesStudy, EstimationSettings):
    responses: StudyPath
    lowest_code: int | None = None
    out: StudyPath
    overwrite: bool = False
    seed: NonNegativeInt = 0
    scale: Annotated[ScoreScale, table_of(ScoreScale)] | None = None

    def read_scores(self, pool: Pool) -> pd.DataFrame:
        """The responses, without those to the items that a FieldTest rule leaves unscored."""
        scores = read_responses(self.responses, pool, lowest_code=self.lowest_code)
        if (blueprint := self.read_constraints()) is not None:
            scores.loc[:, blueprint.unscored(pool)] = pd.NA
        return scores
