"""The settings of `shadowcat assemble`."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.errors import InputError
from shadowcat.forms.objectives import Objective, TargetMean
from shadowcat.forms.panels import Module, Panel, Route
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.forms import read_forms
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.parts import build, spelled
from shadowcat.studies.settings.reader import RuleFiles, StudyPath, Texts, as_list

Numbers = Annotated[tuple[FiniteFloat, ...], BeforeValidator(as_list)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ObjectiveSettings(Settings):
    """An objective is a name with these keys beside it, or tables with a name and settings each."""

    objective: Annotated[tuple[str | dict[str, Any], ...], BeforeValidator(as_list)] | None = None
    theta: Numbers | None = None
    weights: Numbers | None = None
    target: Numbers | None = None
    tolerance: FiniteFloat | None = None
    mean_of: str | None = None

    def objectives(self, fallback: "ObjectiveSettings | None" = None) -> list[Objective]:
        """`fallback` gives whatever is not set here, unless another kind of objective is meant."""
        keys = [key for key in ObjectiveSettings.model_fields if getattr(self, key) is not None]
        own = {key: getattr(self, key) for key in keys}
        if fallback is not None and not {"objective", "mean_of"} & set(own):
            return fallback.model_copy(update=own).objectives()
        name = "target-mean" if self.mean_of else "target-information" if self.target else "information"
        entries = own.pop("objective", [name])
        if not entries:
            raise InputError("the list of objectives is empty")
        if len(entries) > 1 and set(own) - {"theta"}:
            raise InputError(
                "with several objectives, give weights, target and tolerance in each one's table"
            )
        return [_objective(entry, own, len(entries) > 1) for entry in entries]


def _objective(entry: str | dict[str, Any], beside: dict[str, Any], one_of_several: bool) -> Objective:
    settings = {"name": entry} if isinstance(entry, str) else {spelled(key): v for key, v in entry.items()}
    if "name" not in settings:
        raise InputError(f"the objective needs a name; choose from {', '.join(Objective.choices())}")
    name = str(settings.pop("name"))
    kind = Objective.find(name)
    if kind is TargetMean:
        names = {"mean_of": "attribute", "weights": "weight"}
        single = {key: v[0] if isinstance(v, tuple) and len(v) == 1 else v for key, v in beside.items()}
        beside = {
            names.get(key, key): v for key, v in single.items() if not (one_of_several and key == "theta")
        }
        if "attribute" not in settings | beside:
            raise InputError("the objective target-mean needs --mean-of, or attribute in its table")
    try:
        return build(kind, settings | beside)
    except InputError as error:
        raise InputError(*(f"objective {name}: {problem}" for problem in error.problems)) from None


class ModuleSettings(ObjectiveSettings):
    name: str
    stage: PositiveInt
    length: PositiveInt | None = None
    constraints: RuleFiles | None = None


class RouteSettings(Settings):
    modules: Texts
    constraints: RuleFiles | None = None


class PanelSettings(Settings):
    modules: tuple[ModuleSettings, ...]
    routes: tuple[RouteSettings, ...] = ()

    def read(self, fallback: ObjectiveSettings) -> Panel:
        def rules(part: ModuleSettings | RouteSettings) -> Any:
            return () if part.constraints is None else read_blueprint(part.constraints)

        return Panel(
            [Module(m.name, m.stage, m.length, m.objectives(fallback), rules=rules(m)) for m in self.modules],
            [Route(route.modules, rules(route)) for route in self.routes],
        )


class SharingSettings(Settings):
    max_overlap: NonNegativeInt | None = None
    max_uses: PositiveInt | None = None
    max_passage_uses: PositiveInt | None = None

    def limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SharingSettings.model_fields}


class AssembleStudy(DesignStudy, ObjectiveSettings, SharingSettings):
    out: StudyPath
    overwrite: bool = False
    no_report: bool = False
    forms: PositiveInt | None = None
    repair: StudyPath | None = None
    split: Annotated[int, Field(ge=2)] | None = None
    balance: Texts = ()
    panel: PanelSettings | None = None
    time_limit: PositiveFloat | None = None
    gap: Annotated[float, Field(ge=0, lt=1)] | None = None
    solver: str | None = None
    export: StudyPath | None = None

    def read_blueprint(self, pool: Pool) -> Blueprint | None:
        """`assemble` takes the anchors and withdrawn items apart. A split always keeps passages whole."""
        return self.read_constraints() if self.split else self.read_constraints_for(pool)

    def assemble_arguments(self, pool: Pool) -> dict[str, Any]:
        """The keyword arguments of `assemble`."""
        names = [
            "length",
            "forms",
            "split",
            "balance",
            "time_limit",
            "gap",
            "solver",
            "export",
        ]
        given = {name: getattr(self, name) for name in names} | self.limits() | self.listed(pool)
        if self.repair is not None:
            given["repair"] = read_forms(self.repair, pool, given["withdrawn"])
        if self.panel is not None:
            return given | {"panel": self.panel.read(self)}
        if all(getattr(self, key) is None for key in ObjectiveSettings.model_fields if key != "theta"):
            return given | {"theta": self.theta}  # a split has a default objective of its own
        return given | {"objective": self.objectives()}
