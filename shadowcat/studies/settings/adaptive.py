"""The study keys of an adaptive design, and of the cohort that takes it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Optional, get_origin

import pandas as pd
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
)

from shadowcat.adaptive.design import SETTINGS
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.stopping import StopAtSE
from shadowcat.errors import InputError
from shadowcat.io.examinees import read_seen, read_thetas
from shadowcat.io.response_times import read_response_times
from shadowcat.io.responses import read_responses
from shadowcat.irt.priors import Prior
from shadowcat.irt.scales import ScoreScale
from shadowcat.named import setting
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import (
    OneOrMore,
    ReportSettings,
    Study,
    StudyPath,
    Texts,
)
from shadowcat.studies.settings.unions import (
    Part,
    written_type,
)

Rate = Annotated[float, Field(gt=0, le=1)]


def _from_design(*names: str) -> Any:
    """A base class with these settings of `Design` as keys. A key left out keeps its default there."""
    keys: dict[str, Any] = {}
    for name in names:
        hint, about = SETTINGS[name].type, SETTINGS[name].metadata
        if get_origin(hint) is tuple:
            keys[name] = Annotated[written_type(hint), OneOrMore()], Field(SETTINGS[name].default, **about)
        else:
            keys[name] = Optional[written_type(hint)], Field(None, **about)  # noqa: UP045
    return create_model("DesignKeys", __base__=Study, **keys)


def _exposure_method(name: str) -> str:
    return ExposureControl(method=name).method  # type: ignore[arg-type]


ESTIMATION = ("estimator", "prior", "grid")
EstimationSettings: Any = _from_design(*ESTIMATION)
_DesignSettings: Any = _from_design(*SETTINGS)


class AdaptiveSettings(_DesignSettings):
    """Every setting of `Design`. The short keys, such as `stop_se`, override `stop` and `exposure`."""

    stop_se: PositiveFloat | None = setting(
        "Stop below this SE; the length becomes the maximum.", usual=True, title="Stop below this SE"
    )
    min_length: PositiveInt | None = setting("The fewest items before a stop.", usual=True)
    max_exposure: Rate | None = setting("Control exposure: the highest rate in any θ segment.", usual=True)
    exposure_method: Annotated[str, AfterValidator(_exposure_method)] | None = setting(
        "hard (the default), big-m, bayesian or price.", usual=True
    )

    @staticmethod
    def overriding(own: dict[str, Any]) -> dict[str, Any]:
        """One design's `own` keys, as changes to shared ones, whose short forms would otherwise win."""
        shorts = {"max_exposure": "exposure", "exposure_method": "exposure", "stop_se": "stop"}
        return {short: None for short, long in shorts.items() if long in own} | own

    def design_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `Design` that the study sets."""
        given = {name: value for name, value in self.given(*SETTINGS, "min_length").items() if value != ()}
        shorts: dict[str, Any] = {"max_rate": self.max_exposure, "method": self.exposure_method}
        if changes := {name: value for name, value in shorts.items() if value is not None}:
            given["exposure"] = replace(self.exposure or ExposureControl(), **changes)
        if self.stop_se is not None:
            others = (stopper for stopper in self.stop if not isinstance(stopper, StopAtSE))
            given["stop"] = (StopAtSE(self.stop_se), *others)
        return given


class ResponseSettings(Study):
    lowest_code: int | None = setting("What the responses write for the lowest score. Default: 0.")
    carried: Texts = setting("A column of the responses that is no item, though it looks like one.", ())

    def read_recorded(self, path: Path, pool: Pool, groups: tuple[str, ...] = ()) -> pd.DataFrame:
        return read_responses(path, pool, lowest_code=self.lowest_code, carried=(*self.carried, *groups))


class ScaleSettings(Study):
    scale: Part[ScoreScale] | None = setting("The scale on which scores are reported.")


class SubscoreSettings(ScaleSettings):
    subscores: Texts = setting("An item attribute. Each of its values gets a score.", ())


class ScoreReportSettings(SubscoreSettings):
    groups: Texts = setting("A column of the examinees' table. Results are also given by its values.", ())


class ExposureStateSettings(ReportSettings):
    exposure_state: StudyPath | None = setting("Go on from an earlier run's exposure_state.json.")


class RunSettings(Study):
    """How a simulation is carried out."""

    displaces = {  # noqa: RUF012
        "examinees": ("thetas", "responses"),
        "thetas": ("examinees", "population"),
        "responses": ("examinees", "population"),
        "selectors": ("designs",),
    }

    seed: NonNegativeInt | None = setting("The same seed gives the same results.", usual=True)
    workers: PositiveInt | None = setting("Processes to use. Results do not depend on it.", usual=True)
    update_interval: PositiveInt | None = setting("The most examinees between exposure updates.")
    batch_size: PositiveInt | None = setting("How many examinees a process tests together.")

    def run_arguments(self) -> dict[str, Any]:
        """These settings but the seed, as keyword arguments of `simulate`, `compare` and `route`."""
        return self.given(*RunSettings.model_fields.keys() - {"seed"})


class ExamineeSettings(ResponseSettings, RunSettings):
    examinees: PositiveInt | None = setting("How many examinees to simulate.", usual=True)


def _responses_of_run(path: Path) -> Path:
    """As a file, it is fingerprinted and kept from being overwritten, like any other input."""
    return path / "responses.csv" if path.is_dir() else path


class CohortSettings(ExamineeSettings):
    thetas: StudyPath | None = setting(
        "True θ, and any start, prior or exclusions, by examinee.", usual=True, title="Examinee table"
    )
    responses: StudyPath | None = setting("Recorded responses to replay.", usual=True)
    response_times: StudyPath | None = setting("Recorded seconds to replay, under testing_time.")
    population: Part[Prior] | None = setting("The distribution from which true θ is drawn.")
    avoid_seen: Annotated[StudyPath, AfterValidator(_responses_of_run)] | None = setting(
        "An earlier run's results folder: each examinee avoids what they saw in it."
    )

    def cohort_arguments(self, pool: Pool, groups: tuple[str, ...] = ()) -> dict[str, Any]:
        """The keyword arguments of `simulate` that say who is tested."""
        if (self.examinees is None) == (self.thetas is None and self.responses is None):
            raise InputError("give either --examinees, or --thetas or --responses")
        thetas = None if self.thetas is None else read_thetas(self.thetas, required=self.responses is None)
        responses = None if self.responses is None else self.read_recorded(self.responses, pool, groups)
        times = None if self.response_times is None else read_response_times(self.response_times, pool)
        return {
            "response_times": times,
            "examinees": self.examinees,
            "thetas": thetas,
            "responses": responses,
            "population": self.population,
            "avoid_seen": None if self.avoid_seen is None else read_seen(self.avoid_seen),
        }
