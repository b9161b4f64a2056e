"""The settings of `shadowcat route`. Each defaults to that of maat's example."""

from collections.abc import Generator
from functools import cached_property
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    FiniteFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from shadowcat.errors import InputError
from shadowcat.io.examinees import read_cohort
from shadowcat.io.modules import SheetRow, read_modules
from shadowcat.irt.estimators import Estimator
from shadowcat.named import REQUIRED, Short, setting
from shadowcat.routing.assessment import MAAT_CUTS, Assessment, Combine
from shadowcat.routing.growth import Growth
from shadowcat.routing.modules import ModuleSettings
from shadowcat.routing.overlap import Overlap
from shadowcat.routing.policies import Policy
from shadowcat.routing.priors import PriorPolicy
from shadowcat.routing.structure import RESTRICTIONS, Structure, parse_number
from shadowcat.studies.settings.adaptive import (
    AdaptiveSettings,
    ExamineeSettings,
    ExposureStateSettings,
    Rate,
    ScoreReportSettings,
)
from shadowcat.studies.settings.base import (
    TEXT,
    AlsoWritten,
    OneOrMore,
    StudyPath,
)
from shadowcat.studies.settings.design import PoolFormat
from shadowcat.studies.settings.unions import Part, written_type


def _numbered(letter: str) -> Any:
    """A number, which may be written after its letter, as in G4."""
    return Annotated[int, BeforeValidator(lambda value: parse_number(value, letter)), AlsoWritten(TEXT)]


def _by_grade(value: Any) -> Any:
    """A table's keys, G4 or 4, as numbers."""
    if not isinstance(value, dict):
        return value
    table = {parse_number(key, "G"): entry for key, entry in value.items()}
    if len(table) < len(value):
        raise InputError("a grade is given twice")
    return table


def _grades(value: Any) -> Any:
    listed = value if isinstance(value, list | tuple) else [value]
    return _by_grade(value if isinstance(value, dict) else dict.fromkeys(listed, 1.0))


def _offsets(value: Any) -> Any:
    return {key: _by_grade(entry) for key, entry in value.items()} if isinstance(value, dict) else value


def _words(value: Any) -> Any:
    """maat writes within_test for our within-test."""
    if isinstance(value, dict):
        return {key: _words(entry) for key, entry in value.items()}
    return value.replace("_", "-") if isinstance(value, str) else value


Grade: Any = _numbered("G")
Test: Any = _numbered("T")
Phase: Any = _numbered("P")
ByGrade = BeforeValidator(_by_grade)
OverlapKey: Any = written_type(Annotated[Overlap, Short(str, Overlap)])


class ModuleStudy(AdaptiveSettings):
    """One [[module]] table."""

    grade: Grade | None = setting("The grade of the modules that these settings are for.")
    test: Test | None = setting("Their test.")
    phase: Phase | None = setting("Their phase.")
    length: PositiveInt | None = setting("Their length.")

    def settings(self, shared: AdaptiveSettings) -> ModuleSettings:
        # A maximum or a method alone keeps the study's other exposure settings.
        inherits = bool(self.max_exposure or self.exposure_method) and self.exposure is None
        inherited = {"exposure": shared.design_arguments().get("exposure")} if inherits else {}
        design = _arguments(self.model_copy(update=inherited))
        design |= {} if self.length is None else {"length": self.length}
        return ModuleSettings(design, self.grade, self.test, self.phase)


def _arguments(settings: AdaptiveSettings) -> dict[str, Any]:
    """Exposure control is on by default here, so a maximum of 1 is the way to turn it off."""
    design = settings.design_arguments()
    return design | ({"exposure": None} if "exposure" in design and design["exposure"].max_rate == 1 else {})


class RouteStudy(ScoreReportSettings, ExposureStateSettings, AdaptiveSettings, ExamineeSettings, PoolFormat):
    estimator: Part[Estimator] | None = setting(
        "mle (the default), eap, map, mlef, wle, eb or fb.", usual=True
    )
    max_exposure: Rate | None = setting("In each module and θ segment. Default: 0.25; 1 is off.", usual=True)
    modules: StudyPath = setting("The module sheet, in maat's format.", REQUIRED)
    base: StudyPath | None = setting("The folder that the sheet's paths start from.")

    thetas: StudyPath | None = setting(
        "Grade of record, true θ by test and starts, by examinee.", usual=True, title="Examinee table"
    )
    responses: Annotated[tuple[StudyPath, ...], OneOrMore()] = setting(
        "Responses to replay: one file, or one for each test.", ()
    )
    grade: (
        Annotated[
            dict[int, PositiveFloat],
            BeforeValidator(_grades),
            AlsoWritten({"type": ["integer", "string", "array"]}),
        ]
        | None
    ) = setting("The grade of record; several are mixed. Default: 4.", usual=True, repeat=True)
    true_theta: Annotated[Part[Growth], BeforeValidator(_offsets)] | None = setting(
        "How true θ grows over the year: means, sds, correlation and offsets.", title="True θ"
    )

    tests: PositiveInt = setting("How many tests a year has.", 3, usual=True)
    phases: PositiveInt = setting("How many phases a test has.", 2, usual=True)
    below: NonNegativeInt = setting("How many grades below the grade of record an examinee may go.", 1)
    above: NonNegativeInt = setting("How many grades above the grade of record an examinee may go.", 2)
    lowest: Grade | None = setting("The lowest grade that anyone is routed to.")
    highest: Grade | None = setting("The highest grade that anyone is routed to.")
    restrictions: Annotated[tuple[str, ...], OneOrMore()] = setting(
        "Which of maat's routing restrictions hold.", RESTRICTIONS
    )

    cuts: Annotated[dict[int, Annotated[tuple[FiniteFloat, ...], OneOrMore()]], ByGrade] | None = setting(
        "The θ cuts of each grade.", usual=True
    )
    policy: Part[Policy] | None = setting(
        "ci (the default), percentile, percentile-unseen or on-grade.", usual=True
    )
    combine: Combine = setting(
        "Route by the test score (always), the phase score (never), or the first if the grade held.",
        "conditional",
    )
    prior_mean_policy: str = setting("Where a module's prior mean comes from.", "mean-difficulty")
    prior_mean: Annotated[FiniteFloat | dict[int, FiniteFloat], ByGrade] | None = setting(
        "Your own prior mean: one, or one for each grade."
    )
    prior_sd: Annotated[PositiveFloat | dict[int, PositiveFloat], ByGrade] = setting(
        "The prior's SD: one, or one for each grade.", 1.0, title="Prior SD"
    )
    overlap: Annotated[OverlapKey, BeforeValidator(_words)] | None = setting(
        "Keeps an examinee from seeing an item again: all, within-test or none."
    )
    recalibrated: bool = setting("Allow an item to have other parameters in another module.", False)
    module: tuple[ModuleStudy, ...] = setting("Settings for some modules alone.", (), options=())

    @cached_property
    def _sheet(self) -> list[SheetRow]:
        return read_modules(self.modules, self.base, **self.format_arguments())

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        """The settings, then each file that they name, so that a run protects and fingerprints those too."""
        yield from ((key, getattr(self, key)) for key in type(self).model_fields if key != "module")
        yield "module", [dict(module) for module in self.module]
        named = dict.fromkeys([*self.responses, *(path for row in self._sheet for path in row.paths())])
        yield from ((f"file {number}, {path.name}", path) for number, path in enumerate(named, start=1))

    def read_assessment(self) -> tuple[Assessment, dict[str, Any]]:
        """The assessment, and the keyword arguments of `route` that say who is tested."""
        if (self.examinees is None) == (self.thetas is None and not self.responses):
            raise InputError("give either --examinees, or --thetas or --responses")
        cohort = None if self.thetas is None else read_cohort(self.thetas, self.groups)
        listed = cohort is not None and "grade" in cohort
        if listed and self.grade:
            raise InputError(f"{self.thetas} gives each examinee's grade of record, so leave out --grade")
        limits = self.below, self.above, self.lowest, self.highest
        assessment = Assessment(
            self._sheet,
            grades=cohort["grade"] if cohort is not None and listed else self.grade or 4,
            structure=Structure(self.tests, self.phases, *limits, self.restrictions),
            cuts=MAAT_CUTS if self.cuts is None else self.cuts,
            policy=self.policy,
            combine=self.combine,
            prior=PriorPolicy(self.prior_mean_policy, self.prior_mean, self.prior_sd),  # type: ignore[arg-type]
            overlap=self.overlap,
            recalibrated=self.recalibrated,
            design=_arguments(self),
            per_module=[module.settings(self) for module in self.module],
        )
        return assessment, {
            "examinees": self.examinees,
            "thetas": cohort,
            "responses": [
                self.read_recorded(path, assessment.bank.pool, self.groups) for path in self.responses
            ]
            or None,
            "growth": self.true_theta,
            "shares": self.grade,
        }
