"""The settings of `shadowcat assemble`."""

from typing import Annotated, Any

from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    WithJsonSchema,
)

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.blueprint.stages import RoutingCuts
from shadowcat.errors import InputError
from shadowcat.forms.differing import Form
from shadowcat.forms.objectives import Objective, TargetMean, TargetSum, TargetTotal
from shadowcat.forms.panels import Module, Panel, Route
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.forms import read_forms
from shadowcat.named import REQUIRED, setting
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import (
    TEXT,
    OneOrMore,
    ReportSettings,
    RuleFiles,
    Study,
    StudyPath,
    Text,
    Texts,
)
from shadowcat.studies.settings.export import ExportStudy
from shadowcat.studies.settings.unions import (
    FAMILY_REF,
    Part,
    named_table,
    read_part,
)

Numbers = Annotated[tuple[FiniteFloat, ...], OneOrMore()]
# The keys beside an objective complete it, so it is read as an `Objective` only once they are known.
ObjectiveEntry = Annotated[
    str | dict[str, Any], WithJsonSchema({"anyOf": [TEXT, {FAMILY_REF: "#/$defs/Objective"}]})
]


class ObjectiveSettings(Study):
    """An objective is a name with these keys beside it, or tables with a name and settings each."""

    objective: Annotated[tuple[ObjectiveEntry, ...], OneOrMore()] | None = setting(
        "information (the default), maximin, matched, target-information, target-score, target-mean or "
        "target-sum.",
        usual=True,
    )
    theta: Numbers | None = setting("A θ point. Default: -1.2, 0, 1.2.", usual=True, title="θ points")
    weights: Numbers | None = setting("The weight of each θ point.", options=("--weight", "--weights"))
    target: Numbers | None = setting("The target at each θ point, or of the mean or the sum.", usual=True)
    tolerance: FiniteFloat | None = setting("How near the target is near enough.")
    mean_of: str | None = setting("The attribute whose mean has a target.")
    sum_of: str | None = setting("The attribute whose sum has a target, such as the testing time.")

    def objectives(self, fallback: "ObjectiveSettings | None" = None) -> list[Objective]:
        """`fallback` gives whatever is not set here, unless another kind of objective is meant."""
        own = self.given(*ObjectiveSettings.model_fields)
        if fallback is not None and not {"objective", "mean_of", "sum_of"} & set(own):
            return fallback.model_copy(update=own).objectives()
        if self.mean_of and self.sum_of:
            raise InputError("for targets on both a mean and a sum, give each in an [[objective]] table")
        name = "target-information" if self.target else "information"
        name = TargetMean.name if self.mean_of else TargetSum.name if self.sum_of else name
        entries = own.pop("objective", [name])
        if not entries:
            raise InputError("the list of objectives is empty")
        if len(entries) > 1 and set(own) - {"theta"}:
            raise InputError(
                "with several objectives, give weights, target and tolerance in each one's table"
            )
        return [_objective(entry, own, len(entries) > 1) for entry in entries]

    def aims_at_attributes(self) -> bool:
        return all(isinstance(objective, TargetTotal) for objective in self.objectives())


def _objective(entry: str | dict[str, Any], beside: dict[str, Any], one_of_several: bool) -> Objective:
    settings = named_table(Objective, entry)
    if settings["name"] in (TargetMean.name, TargetSum.name):
        statistic = settings["name"].removeprefix("target-")
        names = {f"{statistic}_of": "attribute", "weights": "weight"}
        single = {key: v[0] if isinstance(v, tuple) and len(v) == 1 else v for key, v in beside.items()}
        beside = {
            names.get(key, key): v for key, v in single.items() if not (one_of_several and key == "theta")
        }
        if "attribute" not in settings | beside:
            raise InputError(
                f"the objective target-{statistic} needs --{statistic}-of, or attribute in its table"
            )
    try:
        return read_part(Objective, settings | beside)
    except InputError as error:
        raise error.within(f"objective {settings['name']}") from None


class OwnForm(ObjectiveSettings):
    name: Text = setting("The form's name.", REQUIRED)
    length: PositiveInt | None = setting("How many items the form has.")
    constraints: RuleFiles | None = setting("Rules for this form alone.")

    def read(self, study: ObjectiveSettings) -> Form:
        rules = () if self.constraints is None else read_blueprint(self.constraints)
        return Form(self.name, self.length, self.objectives(study), rules=rules)


class PanelModule(ObjectiveSettings):
    name: str = setting("The module's name.", REQUIRED)
    stage: PositiveInt = setting("The module's stage, from 1.", REQUIRED)
    length: PositiveInt | None = setting("How many items the module has.")
    constraints: RuleFiles | None = setting("Rules for this part of the panel alone.")


class PanelRoute(ObjectiveSettings):
    modules: Texts = setting("The names of the modules on this route.", REQUIRED)
    constraints: RuleFiles | None = setting("Rules for this part of the panel alone.")


class PanelSettings(Study):
    modules: tuple[PanelModule, ...] = setting("The modules of a panel that is to be assembled.", ())
    routes: tuple[PanelRoute, ...] = setting("The routes through a panel.", ())

    def read(self, study: "AssembleStudy") -> Panel:
        def rules(part: PanelModule | PanelRoute) -> Any:
            return () if part.constraints is None else read_blueprint(part.constraints)

        def aims(part: PanelModule | PanelRoute) -> list[Objective] | None:
            return part.objectives(study) if part.given(*ObjectiveSettings.model_fields) else None

        if not self.modules:
            raise InputError("key panel: a panel to assemble needs [[panel.modules]] tables")
        routes = [Route(route.modules, rules(route), aims(route)) for route in self.routes]
        on_routes = any(route.objective for route in routes)
        return Panel(
            [
                Module(
                    m.name, m.stage, m.length, aims(m) if on_routes else m.objectives(study), rules=rules(m)
                )
                for m in self.modules
            ],
            routes,
            study.routing_cuts,
            study.routing_tolerance,
        )


class SharingSettings(Study):
    max_overlap: NonNegativeInt | None = setting(
        "The most items that two forms share. By default, assemble makes it as few as can be.", usual=True
    )
    max_uses: PositiveInt | None = setting("The most forms that an item is in.")
    max_passage_uses: PositiveInt | None = setting("The most forms that a passage is in.")
    min_uses: PositiveInt | None = setting("The fewest forms that each item is in; 1 uses the whole pool.")
    min_passage_uses: PositiveInt | None = setting("The fewest forms that each passage is in.")

    def limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SharingSettings.model_fields}


class BalanceSettings(Study):
    balance: Texts = setting(
        "Give each form an even share of this attribute's values, or of a condition.", ()
    )
    balance_within: dict[str, Annotated[float, Field(ge=1)]] | None = setting(
        "The same, but within so many items of an even share, such as { AREA = 1 }."
    )


class SequenceSettings(Study):
    max_run: dict[str, PositiveInt] | None = setting(
        "The most items in a row with one value of an attribute, such as { KEY = 2 }."
    )
    positions: dict[str, PositiveInt] | None = setting("Pin items in every form, such as { I001 = 1 }.")
    keep_apart: tuple[Texts, ...] | None = setting("Groups of item IDs that must not stand side by side.")
    apart_by: PositiveInt | None = setting("The fewest items between two of such a group. Default: 1.")
    anchor_drift: NonNegativeInt | None = setting(
        "The most that an anchor's position differs between forms. Default: as little as can be."
    )
    easy_to_hard: bool = setting("Order the items by difficulty, as far as the rules allow.", False)

    def sequence(self) -> SequenceRules:
        return SequenceRules(**self.given(*SequenceSettings.model_fields))


class AssembleStudy(
    ReportSettings, SequenceSettings, ExportStudy, ObjectiveSettings, SharingSettings, BalanceSettings
):
    forms: PositiveInt | None = setting("How many matched forms, or panels. Default: 1.", usual=True)
    repair: StudyPath | None = setting("Existing forms, to change as little as possible.")
    split: Annotated[int, Field(ge=2)] | None = setting("Split the whole pool into this many matched parts.")
    each_form: tuple[OwnForm, ...] | None = setting(
        "Forms that differ in length, rules or target.", options=()
    )
    unequal_max_scores: bool = setting("Let matched forms differ in their maximum raw scores.", False)
    panel: PanelSettings | None = setting("The modules and routes of a multistage panel.", options=())
    routing_cuts: Part[RoutingCuts] | None = setting(
        "A panel's θ cuts by stage, as [[0], [-0.5, 0.5]], where neighbouring modules are to be equal."
    )
    routing_tolerance: Annotated[float, Field(ge=0)] | None = setting(
        "How far their information may differ there. Default: 0.5."
    )
    time_limit: PositiveFloat | None = setting(
        "Seconds to go on searching. Default: until it stalls, 60 at most."
    )
    gap: Annotated[float, Field(ge=0, lt=1)] | None = setting(
        "Stop this near the bound. Default: 0; for several forms 0.0001."
    )
    solver: str | None = setting("Hand the whole model to a solver that PuLP finds, such as cbc.")
    export: StudyPath | None = setting("Also write the model, as .lp or .mps.")

    def needs_parameters(self) -> bool:
        parts = [form.objectives(self) for form in self.each_form or ()] or [self.objectives()]
        return not all(isinstance(objective, TargetTotal) for part in parts for objective in part)

    def read_blueprint(self, pool: Pool) -> Blueprint | None:
        """`assemble` takes the anchors and withdrawn items apart. A split always keeps passages whole."""
        return self.read_rule_files(pool) if self.split else self.read_constraints_for(pool)

    def assemble_arguments(self, pool: Pool) -> dict[str, Any]:
        """The keyword arguments of `assemble`."""
        names = [
            "length",
            "forms",
            "split",
            "balance",
            "balance_within",
            "time_limit",
            "gap",
            "solver",
            "export",
        ]
        given = {name: getattr(self, name) for name in names} | self.limits() | self.listed(pool)
        given |= {"sequence": self.sequence(), "equal_max_scores": not self.unequal_max_scores}
        if self.each_form is not None:
            if self.forms not in (None, len(self.each_form)):
                raise InputError(f"forms is {self.forms}, but each_form lists {len(self.each_form)}")
            given["forms"] = [form.read(self) for form in self.each_form]
        given |= self.conversion_arguments()
        if self.repair is not None:
            given["repair"] = read_forms(self.repair, pool, given["withdrawn"])
        if self.panel is not None:
            return given | {"panel": self.panel.read(self)}
        if self.given("routing_cuts", "routing_tolerance"):
            raise InputError("routing_cuts and routing_tolerance need a panel: add [[panel.modules]] tables")
        if self.each_form is not None:
            return given | {"objective": self.each_form[0].objectives(self) if self.each_form else None}
        if all(getattr(self, key) is None for key in ObjectiveSettings.model_fields if key != "theta"):
            return given | {"theta": self.theta}  # a split has a default objective of its own
        return given | {"objective": self.objectives()}
