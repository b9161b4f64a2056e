"""Multistage panels: modules with a target each, and rules for every route through them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.curves import Information
from shadowcat.blueprint.rules import Exclude, FieldTest, Number, Order, Pivot, Rule
from shadowcat.blueprint.stages import RoutingCuts, checked_routes, cuts_by_stage, route_name
from shadowcat.errors import InputError, refuse
from shadowcat.forms.inputs import owned_by
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import whole_number
from shadowcat.forms.objectives import AtTheta, Numbers, Objective, objectives_of
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool

ROUTING_TOLERANCE = 0.5  # about one item's information


@dataclass(frozen=True)
class Module:
    """One module of a multistage panel, with its `name` and its `stage`, counted from 1.

    `length` is its number of items. `objective` and `theta` are as for `assemble`, whose own are the default.
    `rules` hold for this module alone.

    Example: `Module("easy", stage=2, length=12, theta=-1)`.
    """

    name: str
    stage: int
    length: int | None = None
    objective: Objective | str | Sequence[Objective | str] | None = None
    theta: Numbers | None = None
    rules: Iterable[Rule] = ()

    def __post_init__(self) -> None:
        whole_number(f"the stage of module {self.name}", self.stage, 1)
        object.__setattr__(self, "name", str(self.name))
        object.__setattr__(self, "rules", Blueprint(self.rules))


@dataclass(frozen=True)
class Route:
    """The names of the `modules` that one examinee can meet, in the order of their stages.

    `rules` hold for this route, beyond the blueprint. `objective` and `theta` are as for `assemble`, and
    judge the route's items together. Once any route has either, a module has only the objective it states.

    Example: `Route(["router", "easy"], rules=[sc.Length(20)])`.
    """

    modules: Sequence[str]
    rules: Iterable[Rule] = ()
    objective: Objective | str | Sequence[Objective | str] | None = None
    theta: Numbers | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "modules", tuple(map(str, self.modules)))
        object.__setattr__(self, "rules", Blueprint(self.rules))

    @property
    def name(self) -> str:
        return f"route {route_name(self.modules)}"


@dataclass(frozen=True, init=False)
class Panel:
    """The design of a multistage test: its `modules`, and the `routes` through them.

    A route is a `Route` or a list of names. By default, every way of taking one module from each stage is a
    route. With `routing_cuts`, the θ cuts of each stage, neighbouring modules differ in information by at
    most `routing_tolerance` at the cut between them.

    Example: `Panel([Module("router", 1, 8), Module("easy", 2, 12), Module("hard", 2, 12)])`.
    """

    modules: tuple[Module, ...]
    routes: tuple[Route, ...]
    routing_cuts: dict[int, list[float]]
    routing_tolerance: float

    def __init__(
        self,
        modules: Iterable[Module],
        routes: Iterable[Route | Sequence[str]] = (),
        routing_cuts: RoutingCuts | None = None,
        routing_tolerance: float | None = None,
    ) -> None:
        modules = tuple(modules)
        names = Counter(module.name for module in modules)
        if not modules or "" in names:
            raise InputError("a panel needs modules, each with a name")
        refuse(f"module {name} appears {count} times" for name, count in names.items() if count > 1)
        listed = [route if isinstance(route, Route) else Route(route) for route in routes]
        found = checked_routes({m.name: m.stage for m in modules}, (route.modules for route in listed))
        object.__setattr__(self, "modules", modules)
        object.__setattr__(self, "routes", tuple(listed or map(Route, found)))
        if routing_tolerance is not None and (routing_cuts is None or not routing_tolerance >= 0):
            raise InputError("routing_tolerance is a number from 0, and needs routing_cuts")
        sizes = Counter(sorted(module.stage for module in modules))
        cuts = {} if routing_cuts is None else cuts_by_stage(routing_cuts, sizes)
        tolerance = ROUTING_TOLERANCE if routing_tolerance is None else routing_tolerance
        object.__setattr__(self, "routing_cuts", cuts)
        object.__setattr__(self, "routing_tolerance", tolerance)


def panel_layout(
    pool: Pool, blueprint: Blueprint, panel: Panel, labels: tuple[Any, ...], default: tuple[Objective, ...]
) -> Layout:
    """`blueprint` holds for every route. Its Order and per-passage rules hold within each module."""
    lists = [blueprint, *(part.rules for part in (*panel.modules, *panel.routes))]  # type: ignore[attr-defined]
    if any(isinstance(rule, FieldTest) and rule.enabled for rules in lists for rule in rules):
        raise InputError(
            "a panel cannot have FieldTest rules: make the field-test items a module of their own"
        )
    refuse(
        f"{route.name}: Order holds within modules, so give rule {rule.id} to a module or to the blueprint"
        for route in panel.routes
        for rule in Blueprint(route.rules).orders
    )
    # Rules that are off still put a module in passage mode.
    inherited = [rule if _is_local(rule) else replace(rule, enabled=False) for rule in blueprint]
    scopes = []
    for n, module in enumerate(panel.modules):
        try:
            own = Blueprint(module.rules)
            if module.length is not None:
                own = own.with_length(whole_number("its length", module.length, 1))
            rules = for_pool(pool, [*owned_by(module.name, own), *inherited])
        except InputError as error:
            raise error.within(f"module {module.name}") from None
        scopes.append(Scope(rules, (n,), module.name))
    names = tuple(module.name for module in panel.modules)
    for route in panel.routes:
        shared = [*blueprint, *owned_by(route.name, route.rules)]
        on_route = Blueprint(replace(r, enabled=False) if isinstance(r, Order) else r for r in shared)
        on_route.validate(pool)
        scopes.append(Scope(on_route, tuple(map(names.index, route.modules)), route.name))
    if len({scope.blueprint.uses_passages for scope in scopes}) > 1:
        raise InputError("a panel with passages needs a passage rule in the blueprint that all routes share")

    def aims(part: Module | Route, needed: bool) -> tuple[Objective, ...]:
        stated = part.objective is not None or part.theta is not None
        return objectives_of(part.objective or default, part.theta) if stated or needed else ()

    on_routes = {n: aim for n, route in enumerate(panel.routes, len(names)) if (aim := aims(route, False))}
    objectives = tuple(aims(module, not on_routes) for module in panel.modules)
    # What each module is aimed at says which modules are neighbours.
    aimed = [
        own or tuple(each for n in on_routes if block in scopes[n].blocks for each in on_routes[n])
        for block, own in enumerate(objectives)
    ]
    system = System(pool, (*scopes, *_routing_points(panel, aimed)), names, _once_a_panel)
    return Layout(system, labels, objectives, "panel", route_objectives=on_routes)


def _routing_points(panel: Panel, aimed: list[tuple[Objective, ...]]) -> Iterator[Scope]:
    """Neighbours stand in the order of their mean θ points, or as listed where one has none."""
    points = [[t for aim in own if isinstance(aim, AtTheta) for t in np.ravel(aim.theta)] for own in aimed]
    for stage, cuts in panel.routing_cuts.items():
        blocks = [block for block, module in enumerate(panel.modules) if module.stage == stage]
        if all(points[block] for block in blocks):
            blocks.sort(key=lambda block: float(np.mean(points[block])))
        for (easier, harder), cut in zip(pairwise(blocks), cuts, strict=True):
            name = f"{panel.modules[harder].name} minus {panel.modules[easier].name}"
            rule = Information(cut, -panel.routing_tolerance, panel.routing_tolerance, id=f"routing {name}")
            yield Scope(Blueprint([rule]), (harder,), name, less=(easier,))


def _is_local(rule: Rule) -> bool:
    """Order, and the hard rules that hold for a route exactly when they hold for each of its modules."""
    within_passage = isinstance(rule, Pivot) or (isinstance(rule, Number) and rule.is_per_passage)
    return isinstance(rule, Order) or (rule.weight is None and (within_passage or isinstance(rule, Exclude)))


def _once_a_panel(builder: Builder, system: System) -> None:
    each = sparse.eye_array(system.width)
    terms = [(system.columns(block), each) for block in range(len(system.blocks))]
    builder.add_rows([f"once a panel {name}" for name in system.names], *terms, ub=1)
