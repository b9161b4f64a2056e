"""The settings of `shadowcat compare`."""

from collections import Counter
from typing import Any

from pydantic import PositiveInt, model_validator

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.multistage.checks import ROUTING_SETTINGS
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.errors import InfeasibleError, InputError, refuse, unknown
from shadowcat.named import setting
from shadowcat.studies.settings.adaptive import AdaptiveSettings, CohortSettings, ScaleSettings
from shadowcat.studies.settings.base import (
    ReportSettings,
    RuleFiles,
    Texts,
)
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.panels import PanelFileSettings
from shadowcat.studies.settings.unions import Part


class Variant(PanelFileSettings, AdaptiveSettings):
    """What one design changes in the settings that all share."""

    constraints: RuleFiles | None = setting("This design's blueprint.")
    anchors: Texts = setting("Items for every test of this design.", ())
    withdrawn: Texts = setting("Items for no test of this design.", ())
    length: PositiveInt | None = setting("This design's test length.")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            table = {key.replace("-", "_"): value for key, value in table.items()}
            refuse(
                unknown("key of a design", key, cls.model_fields)
                for key in table
                if key not in cls.model_fields
            )
        return table

    def written(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in self.model_fields_set}

    def changes(self) -> dict[str, Any]:
        return self.overriding(self.written())


class CompareStudy(
    PanelFileSettings, ScaleSettings, ReportSettings, DesignStudy, AdaptiveSettings, CohortSettings
):
    """The designs are one for each of `selectors`, and then the named `designs`."""

    selectors: tuple[Part[Selector], ...] = setting(
        "One design each; the first is the baseline.", (), usual=True, options=("--selector", "--selectors")
    )
    designs: dict[str, Variant] = setting(
        "Named designs, each with the settings that it changes.", {}, usual=True, options=()
    )

    def inputs(self, seed: int | None) -> dict[str, Any]:
        """The settings that repeat this study."""
        return dict(self) | {"seed": seed, "designs": {name: v.written() for name, v in self.designs.items()}}

    def read_designs(self) -> dict[str, Design]:
        variants: list[tuple[str, dict[str, Any]]]
        variants = [(selector.name, {"selector": selector}) for selector in self.selectors]
        variants += [(name, variant.changes()) for name, variant in self.designs.items()]
        if len(variants) < 2:
            raise InputError(
                f"a comparison needs at least 2 designs, not {len(variants)}: "
                "repeat --selector, or write [designs.NAME] tables in the study file"
            )
        refuse(
            f"{count} designs are called {name}: give each a [designs.NAME] table of its own"
            for name, count in Counter(name for name, _ in variants).items()
            if count > 1
        )
        pool, designs = self.read_pool(), {}
        has_panels = any(changes.get("panel_file") for _, changes in variants)
        for name, changes in variants:
            if has_panels and not changes.get("panel_file", self.panel_file):
                # What the study says of routing is for the designs that have panels.
                changes = dict.fromkeys(("panel", *ROUTING_SETTINGS)) | changes
            study = self.model_copy(update=changes)
            try:
                blueprint = study.read_blueprint(pool)
                panels = study.read_panels(pool, blueprint)
                designs[name] = Design(
                    pool, blueprint, length=study.length, panels=panels, **study.design_arguments()
                )
            except InputError as error:
                raise InputError(*(f"design {name}: {problem}" for problem in error.problems)) from None
            except InfeasibleError as error:
                raise InfeasibleError(f"design {name}: {error}", error.rules) from None
        return designs
