"""Finished multistage panels: which items each module holds, and which routes are allowed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from shadowcat.blueprint.stages import checked_routes, route_name
from shadowcat.errors import InputError, first_few, refuse

MAX_PANELS = 500


@dataclass(frozen=True)
class FixedModule:
    """A module with its `name`, its `stage` from 1, and the IDs of its `items` in the order given.

    `panel` names the panel that it belongs to, where there are several.

    Example: `FixedModule("easy", 2, ["I004", "I017"])`.
    """

    name: str
    stage: int
    items: Sequence[str]
    panel: str = "1"

    def __post_init__(self) -> None:
        if not isinstance(self.stage, Integral) or self.stage < 1:
            raise InputError(f"the stage of module {self.name} is a whole number from 1, not {self.stage!r}")
        if isinstance(self.items, str) or not len(self.items):
            raise InputError(f"module {self.name} needs a list of item IDs, not {self.items!r}")
        object.__setattr__(self, "name", str(self.name))
        object.__setattr__(self, "items", tuple(map(str, self.items)))
        object.__setattr__(self, "panel", str(self.panel))


@dataclass(frozen=True, init=False)
class Panels:
    """The `modules` of one or more panels, ready to be given, and the `routes` through each panel.

    A route is a list of module names, one from each stage. By default, every such list is a route.

    Example: `Panels([FixedModule("router", 1, ["A"]), FixedModule("easy", 2, ["B"])])`.
    """

    modules: tuple[FixedModule, ...]
    routes: tuple[tuple[str, ...], ...]

    def __init__(self, modules: Iterable[FixedModule], routes: Iterable[Sequence[str]] = ()) -> None:
        object.__setattr__(self, "modules", tuple(modules))
        object.__setattr__(self, "routes", tuple(tuple(map(str, route)) for route in routes))
        if not self.modules or not all(isinstance(module, FixedModule) for module in self.modules):
            raise InputError("panels are made of FixedModule objects; read_panels reads them from a table")
        if len(self.names) > MAX_PANELS:
            raise InputError(f"at most {MAX_PANELS} panels can rotate, not {len(self.names)}")
        uses = Counter((module.panel, module.name.casefold()) for module in self.modules)
        refuse(
            f"panel {panel} has {n} modules called {name}, letter case aside"
            for (panel, name), n in uses.items()
            if n > 1
        )
        # A slip in one row's panel would otherwise make a panel of one item, and examinees would get it.
        first, *others = self.names
        refuse(
            f"panel {panel} has the shape {self._shape(panel)}, but panel {first} has {self._shape(first)}"
            for panel in others
            if self._shape(panel) != self._shape(first)
        )
        for panel in self.names:
            try:
                self._check_routes(panel)
            except InputError as error:
                raise error.within(f"panel {panel}") from None

    @property
    def names(self) -> list[str]:
        """Of the panels, in the order in which they rotate."""
        return list(dict.fromkeys(module.panel for module in self.modules))

    def modules_of(self, panel: str) -> dict[str, FixedModule]:
        """That panel's modules, by name."""
        return {module.name: module for module in self.modules if module.panel == panel}

    def routes_of(self, panel: str) -> list[tuple[FixedModule, ...]]:
        """The modules on each route through that panel."""
        modules = self.modules_of(panel)
        routes = checked_routes({name: module.stage for name, module in modules.items()}, self.routes)
        return [tuple(modules[name] for name in route) for route in routes]

    def _shape(self, panel: str) -> str:
        """The number of modules in each stage, as in 1-3-3."""
        stages = Counter(sorted(module.stage for module in self.modules_of(panel).values()))
        return "-".join(map(str, stages.values()))

    def _check_routes(self, panel: str) -> None:
        stages = {module.stage for module in self.modules_of(panel).values()}
        for route in self.routes_of(panel):
            name = route_name(module.name for module in route)
            if len(route) < len(stages):
                raise InputError(f"route {name} must take one module from each of the {len(stages)} stages")
            uses = Counter(item for module in route for item in module.items)
            if twice := [item for item, n in uses.items() if n > 1]:
                raise InputError(f"route {name} would give item {first_few(twice)} twice")
