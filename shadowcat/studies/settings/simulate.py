"""The settings of `shadowcat simulate`."""

from typing import Annotated

from pydantic import FiniteFloat

from shadowcat.adaptive.design import Design
from shadowcat.irt.scales import ScoreScale
from shadowcat.studies.settings.adaptive import AdaptiveSettings, CohortSettings
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.estimation import table_of
from shadowcat.studies.settings.reader import StudyPath


class SimulateStudy(DesignStudy, AdaptiveSettings, CohortSettings):
    out: StudyPath
    overwrite: bool = False
    resume: bool = False
    no_report: bool = False
    scheduler: str | None = None
    keep_shadow_tests: bool = False
    cuts: tuple[FiniteFloat, ...] = ()
    exposure_state: StudyPath | None = None
    scale: Annotated[ScoreScale, table_of(ScoreScale)] | None = None

    def read_design(self) -> Design:
        pool = self.read_pool()
        return Design(pool, self.read_blueprint(pool), length=self.length, **self.design_arguments())
