"""The settings of `shadowcat route`. Each defaults to that of maat's example."""

from collections.abc import Generator
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, FiniteFloat, NonNegativeInt, PlainValidator, PositiveFloat, PositiveInt

from shadowcat.errors import InputError
from shadowcat.io.examinees import read_cohort
from shadowcat.io.modules import SheetRow, read_modules
from shadowcat.io.responses import read_responses
from shadowcat.routing.assessment import MAAT_CUTS, Assessment, Combine
from shadowcat.routing.growth import Growth
from shadowcat.routing.modules import ModuleSettings
from shadowcat.routing.overlap import Overlap
from shadowcat.routing.policies import Policy
from shadowcat.routing.priors import PriorPolicy
from shadowcat.routing.structure import RESTRICTIONS, Structure, parse_number
from shadowcat.studies.settings.adaptive import AdaptiveSettings, RunSettings
from shadowcat.studies.settings.design import PoolFormat
from shadowcat.studies.settings.estimation import table_of
from shadowcat.studies.settings.parts import build, part
from shadowcat.studies.settings.reader import StudyPath


def _numbered(letter: str) -> BeforeValidator:
    return BeforeValidator(lambda value: parse_number(value, letter))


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


def _growth(value: Any) -> Growth:
    if not isinstance(value, dict):
        raise InputError("needs a table with any of means, sds, correlation and offsets")
    return build(Growth, {key: _by_grade(entry) for key, entry in value.items()})


def _words(value: Any) -> Any:
    """maat writes within_test for our within-test."""
    if isinstance(value, dict):
        return {key: _words(entry) for key, entry in value.items()}
    return value.replace("_", "-") if isinstance(value, str) else value


Grade = Annotated[int, _numbered("G")]
ByGrade = BeforeValidator(_by_grade)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class ModuleStudy(AdaptiveSettings):
    """One [[module]] table."""

    grade: Grade | None = None
    test: Annotated[int, _numbered("T")] | None = None
    phase: Annotated[int, _numbered("P")] | None = None
    length: PositiveInt | None = None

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


class RouteStudy(AdaptiveSettings, RunSettings, PoolFormat):
    modules: StudyPath
    base: StudyPath | None = None
    out: StudyPath
    overwrite: bool = False
    resume: bool = False
    no_report: bool = False
    exposure_state: StudyPath | None = None

    examinees: PositiveInt | None = None
    thetas: StudyPath | None = None
    responses: Annotated[tuple[StudyPath, ...], OneOrMore] = ()
    lowest_code: int | None = None
    grade: Annotated[dict[int, PositiveFloat], BeforeValidator(_grades)] | None = None
    true_theta: Annotated[Growth, PlainValidator(_growth)] | None = None

    tests: PositiveInt = 3
    phases: PositiveInt = 2
    below: NonNegativeInt = 1
    above: NonNegativeInt = 2
    lowest: Grade | None = None
    highest: Grade | None = None
    restrictions: Annotated[tuple[str, ...], OneOrMore] = RESTRICTIONS

    cuts: Annotated[dict[int, Annotated[tuple[FiniteFloat, ...], OneOrMore]], ByGrade] | None = None
    policy: Annotated[Policy, part(Policy)] | None = None
    combine: Combine = "conditional"
    prior_mean_policy: str = "mean-difficulty"
    prior_mean: Annotated[FiniteFloat | dict[int, FiniteFloat], ByGrade] | None = None
    prior_sd: Annotated[PositiveFloat | dict[int, PositiveFloat], ByGrade] = 1.0
    overlap: Annotated[Overlap, table_of(Overlap, "scope"), BeforeValidator(_words)] | None = None
    recalibrated: bool = False
    module: tuple[ModuleStudy, ...] = ()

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
        cohort = None if self.thetas is None else read_cohort(self.thetas)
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
                read_responses(path, assessment.bank.pool, lowest_code=self.lowest_code)
                for path in self.responses
            ]
            or None,
            "growth": self.true_theta,
            "shares": self.grade,
        }
