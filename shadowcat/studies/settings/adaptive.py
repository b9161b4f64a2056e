"""The study keys of an adaptive design, and of the cohort that takes it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PlainValidator, PositiveFloat, PositiveInt

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.refresh import Refresh
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.starts import FixedStart, Start
from shadowcat.adaptive.stopping import StopAtSE, Stopper
from shadowcat.errors import InputError
from shadowcat.io.examinees import read_thetas
from shadowcat.io.responses import read_responses
from shadowcat.irt.estimators import Estimator
from shadowcat.irt.priors import Prior
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.estimation import EstimationSettings, table_of
from shadowcat.studies.settings.parts import part
from shadowcat.studies.settings.reader import Study, StudyPath


def _start(value: Any) -> Start:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return FixedStart(float(value)) if is_number else part(Start).func(value)  # type: ignore[call-arg]


def _stoppers(value: Any) -> tuple[Stopper, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    return tuple(part(Stopper).func(entry) for entry in entries)  # type: ignore[call-arg]


def _exposure_method(name: str) -> str:
    return ExposureControl(method=name).method  # type: ignore[arg-type]


class AdaptiveSettings(EstimationSettings):
    """None leaves a setting to `Design`. Short keys, such as `stop_se`, override `stop` and `exposure`."""

    selector: Annotated[Selector, part(Selector)] | None = None
    interim: Annotated[Estimator, part(Estimator)] | None = None
    start_theta: Annotated[Start, PlainValidator(_start)] | None = None
    stop: Annotated[tuple[Stopper, ...], PlainValidator(_stoppers)] = ()
    stop_se: PositiveFloat | None = None
    min_length: PositiveInt | None = None
    refresh: Annotated[Refresh, table_of(Refresh, "policy")] | None = None
    exposure: Annotated[ExposureControl, table_of(ExposureControl, "max_rate")] | None = None
    max_exposure: Annotated[float, Field(gt=0, le=1)] | None = None
    exposure_method: Annotated[str, AfterValidator(_exposure_method)] | None = None
    time_limit: PositiveFloat | None = None

    def design_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `Design` that the study sets."""
        names = ("selector", "estimator", "interim", "prior", "grid", "start_theta", "min_length", "refresh")
        given = {name: getattr(self, name) for name in (*names, "exposure", "time_limit")}
        shorts: dict[str, Any] = {"max_rate": self.max_exposure, "method": self.exposure_method}
        if changes := {name: value for name, value in shorts.items() if value is not None}:
            given["exposure"] = replace(self.exposure or ExposureControl(), **changes)
        stop = self.stop
        if self.stop_se is not None:
            stop = (StopAtSE(self.stop_se), *(other for other in stop if not isinstance(other, StopAtSE)))
        return {name: value for name, value in (given | {"stop": stop or None}).items() if value is not None}


class RunSettings(Study):
    """How a simulation is carried out."""

    displaces = {  # noqa: RUF012
        "examinees": ("thetas", "responses"),
        "thetas": ("examinees", "population"),
        "responses": ("examinees", "population"),
        "selectors": ("designs",),
    }

    seed: NonNegativeInt | None = None
    workers: PositiveInt | None = None
    update_interval: PositiveInt | None = None
    batch_size: PositiveInt | None = None


class CohortSettings(RunSettings):
    examinees: PositiveInt | None = None
    thetas: StudyPath | None = None
    responses: StudyPath | None = None
    lowest_code: int | None = None
    population: Annotated[Prior, part(Prior)] | None = None

    def with_cohort(self, examinees: int | None, thetas: Path | None, responses: Path | None) -> Self:
        """These options say who is tested, so they override the study file's other ways of saying it."""
        if examinees is not None:
            files = {"thetas": thetas, "responses": responses}
            return self.model_copy(update={key: None for key, path in files.items() if path is None})
        if thetas is not None or responses is not None:
            return self.model_copy(update={"examinees": None, "population": None})
        return self

    def cohort_arguments(self, pool: Pool) -> dict[str, Any]:
        """The keyword arguments of `simulate` that say who is tested."""
        if (self.examinees is None) == (self.thetas is None and self.responses is None):
            raise InputError("give either --examinees, or --thetas or --responses")
        thetas = None if self.thetas is None else read_thetas(self.thetas, required=self.responses is None)
        responses = (
            None
            if self.responses is None
            else read_responses(self.responses, pool, lowest_code=self.lowest_code)
        )
        return {
            "examinees": self.examinees,
            "thetas": thetas,
            "responses": responses,
            "population": self.population,
        }
