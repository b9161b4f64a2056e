"""The settings of `shadowcat simulate`."""

from typing import Annotated

from pydantic import FiniteFloat

from shadowcat.adaptive.design import Design
from shadowcat.named import setting
from shadowcat.studies.settings.adaptive import (
    AdaptiveSettings,
    CohortSettings,
    ExposureStateSettings,
    ScoreReportSettings,
)
from shadowcat.studies.settings.base import (
    OneOrMore,
)
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.panels import PanelFileSettings


class SimulateStudy(
    PanelFileSettings,
    ScoreReportSettings,
    ExposureStateSettings,
    DesignStudy,
    AdaptiveSettings,
    CohortSettings,
):
    scheduler: str | None = setting("Run on the Dask cluster with this scheduler address.")
    keep_shadow_tests: bool = setting("Also write shadow_tests.csv.", False)
    cuts: Annotated[tuple[FiniteFloat, ...], OneOrMore()] = setting(
        "Report classification accuracy at this θ.", (), options=("--cut", "--cuts")
    )

    def read_design(self) -> Design:
        pool = self.read_pool()
        blueprint = self.read_blueprint(pool)
        panels = self.read_panels(pool, blueprint)
        return Design(pool, blueprint, length=self.length, panels=panels, **self.design_arguments())
