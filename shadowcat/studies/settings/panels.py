"""The study keys of multistage panels that are to be run."""

from dataclasses import replace
from typing import Any

from shadowcat.adaptive.multistage.checks import require_rules
from shadowcat.adaptive.multistage.panels import Panels
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.errors import InputError, refuse
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.panels import read_panels
from shadowcat.named import setting
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.assemble import PanelModule, PanelRoute, PanelSettings
from shadowcat.studies.settings.base import Study, StudyPath

NEEDS_FILE = (
    "key panel: this names no items. Build the panel with assemble, and give its forms.csv as panel_file"
)


class PanelFileSettings(Study):
    panel_file: StudyPath | None = setting("Run these multistage panels: module, stage and item_id.")
    panel: PanelSettings | None = setting("The routes allowed through those panels.", options=())

    def read_panels(self, pool: Pool, blueprint: Blueprint | None) -> Panels | None:
        """The panels, once they are known to be what the `panel` tables describe."""
        if self.panel_file is None:
            if self.panel is not None:
                raise InputError(NEEDS_FILE)
            return None
        described = self.panel or PanelSettings()
        panels = read_panels(self.panel_file, pool, [route.modules for route in described.routes])
        if described.modules:
            stages = {module.name: module.stage for module in described.modules}
            refuse(
                f"{self.panel_file}: panel {name} has other modules or stages than [[panel.modules]] lists"
                for name in panels.names
                if {module.name: module.stage for module in panels.modules_of(name).values()} != stages
            )
        # Rules that are off still say whether passages are in effect.
        shared = [replace(rule, enabled=False) for rule in blueprint or ()]
        parts: list[PanelModule | PanelRoute] = [*described.modules, *described.routes]
        for part in parts:
            _require_own_rules(pool, panels, part, shared)
        return panels


def _require_own_rules(pool: Pool, panels: Panels, part: PanelModule | PanelRoute, shared: list[Any]) -> None:
    rules = Blueprint() if part.constraints is None else read_blueprint(part.constraints)
    if isinstance(part, PanelModule):
        noun, names = "module", [part.name]
        rules = rules if part.length is None else rules.with_length(part.length)
    else:
        noun, names = "route", list(part.modules)
    if rules.rules:
        rules = Blueprint([*rules, *(replace(r, id=f"shared {r.id}", numbered=False) for r in shared)])
        rules.validate(pool)
        parts = [tuple(panels.modules_of(panel)[name] for name in names) for panel in panels.names]
        require_rules(pool, rules, parts, noun)
