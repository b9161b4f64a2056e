"""Multistage panels: modules with a target each, and rules for every route through them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scipy import sparse

from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.rules import FieldTest, Number, Order, Rule
from shadowcat.blueprint.stages import checked_routes, route_name
from shadowcat.errors import InputError, refuse
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import whole_number
from shadowcat.forms.objectives import Numbers, Objective, objectives_of
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool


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

    `rules` hold for this route, beyond the blueprint.

    Example: `Route(["router", "easy"], rules=[sc.Length(20)])`.
    """

    modules: Sequence[str]
    rules: Iterable[Rule] = ()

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
    route.

    Example: `Panel([Module("router", 1, 8), Module("easy", 2, 12), Module("hard", 2, 12)])`.
    """

    modules: tuple[Module, ...]
    routes: tuple[Route, ...]

    def __init__(self, modules: Iterable[Module], routes: Iterable[Route | Sequence[str]] = ()) -> None:
        modules = tuple(modules)
        names = Counter(module.name for module in modules)
        if not modules or "" in names:
            raise InputError("a panel needs modules, each with a name")
        refuse(f"module {name} appears {count} times" for name, count in names.items() if count > 1)
        listed = [route if isinstance(route, Route) else Route(route) for route in routes]
        found = checked_routes({m.name: m.stage for m in modules}, (route.modules for route in listed))
        object.__setattr__(self, "modules", modules)
        object.__setattr__(self, "routes", tuple(listed or map(Route, found)))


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
            rules = for_pool(pool, [*_named(module.name, own), *inherited])
        except InputError as error:
            raise error.within(f"module {module.name}") from None
        scopes.append(Scope(rules, (n,), module.name))
    names = tuple(module.name for module in panel.modules)
    for route in panel.routes:
        shared = [*blueprint, *_named(route.name, route.rules)]
        on_route = Blueprint(replace(r, enabled=False) if isinstance(r, Order) else r for r in shared)
        on_route.validate(pool)
        scopes.append(Scope(on_route, tuple(map(names.index, route.modules)), route.name))
    if len({scope.blueprint.uses_passages for scope in scopes}) > 1:
        raise InputError("a panel with passages needs a passage rule in the blueprint that all routes share")
    objectives = tuple(objectives_of(module.objective or default, module.theta) for module in panel.modules)
    return Layout(System(pool, tuple(scopes), names, _once_a_panel), labels, objectives, "panel")


def _is_local(rule: Rule) -> bool:
    return isinstance(rule, Order) or (
        isinstance(rule, Number) and rule.is_per_passage and rule.weight is None
    )


def _named(owner: str, rules: Iterable[Rule]) -> list[Rule]:
    return [replace(rule, id=f"{owner} {rule.id}", numbered=False) for rule in rules]


def _once_a_panel(builder: Builder, system: System) -> None:
    each = sparse.eye_array(system.width)
    terms = [(system.columns(block), each) for block in range(len(system.blocks))]
    builder.add_rows([f"once a panel {name}" for name in system.names], *terms, ub=1)
