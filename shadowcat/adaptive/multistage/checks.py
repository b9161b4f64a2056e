"""What a design with panels must satisfy: the blueprint on every route, and no setting that would be idle."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from shadowcat.adaptive.multistage.panels import FixedModule, Panels
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.checker import findings
from shadowcat.blueprint.rules import Order, Rule
from shadowcat.blueprint.stages import route_name
from shadowcat.errors import InfeasibleError, InputError, refuse, require_choice, shortened
from shadowcat.pool.pool import Pool

ROUTE_BY = ("information", "number-correct")
ROUTING_SETTINGS = ("route_by", "routing_cuts")
# The items of a panel are fixed, so only these settings have anything to decide.
PANEL_SETTINGS = ("estimator", "interim", "prior", "grid", "start_theta", "time_limit", *ROUTING_SETTINGS)
BREAKS_SHOWN = 10


def check_settings(panels: Panels | None, route_by: str, changed: Iterable[str]) -> None:
    """`changed` names the settings that are not at their defaults."""
    require_choice("way of routing", route_by, ROUTE_BY)
    if panels is None:
        refuse(f"`{name}` needs panels: give a panel file" for name in changed if name in ROUTING_SETTINGS)
        return
    hints = {"exposure": "; to lower exposure, let several panels rotate"}
    refuse(
        f"a panel fixes the items of each module, so it takes no `{name}` setting{hints.get(name, '')}"
        for name in changed
        if name not in PANEL_SETTINGS
    )


def panel_blueprint(
    pool: Pool, blueprint: Blueprint | Iterable[Rule] | None, length: int | None, panels: Panels
) -> Blueprint:
    """The rules that hold for whole routes, once every route is known to meet them.

    Order holds within each module, as it does when a panel is assembled. The lengths are those of the routes.
    """
    if not isinstance(panels, Panels):
        raise InputError(f"`panels` are a Panels object, as read_panels gives, not {type(panels).__name__}")
    pool.index(dict.fromkeys(item for module in panels.modules for item in module.items))
    rules, routes = Blueprint(blueprint or ()), [r for name in panels.names for r in panels.routes_of(name)]
    rules.validate(pool)
    scored = ~rules.unscored(pool)
    lengths = [sum(int(scored[pool.index(module.items)].sum()) for module in route) for route in routes]
    if length is None and rules.total().ub == np.inf:
        fewest = int(rules.total().lb)
        rules = rules.with_length(fewest, max(*lengths, fewest))
    rules = for_pool(pool, rules, length)
    on_routes = Blueprint(replace(rule, enabled=False) if isinstance(rule, Order) else rule for rule in rules)
    require_rules(pool, on_routes, routes)
    if rules.orders:
        in_modules = Blueprint(r if isinstance(r, Order) else replace(r, enabled=False) for r in rules)
        require_rules(pool, in_modules, [(module,) for module in panels.modules], "module")
    return on_routes.with_length(min(lengths), max(lengths))


def require_rules(
    pool: Pool, blueprint: Blueprint, parts: list[tuple[FixedModule, ...]], noun: str = "route"
) -> None:
    """Raise InfeasibleError unless each of these series of modules meets every hard rule."""
    if breaks := dict(_breaks(pool, blueprint, parts, noun)):
        rules = dict.fromkeys(breaks.values())
        raise InfeasibleError("\n".join(shortened(list(breaks), BREAKS_SHOWN)), tuple(rules))


def _breaks(
    pool: Pool, blueprint: Blueprint, parts: list[tuple[FixedModule, ...]], noun: str
) -> Iterator[tuple[str, str]]:
    forms = [pool.index([item for module in part for item in module.items]) for part in parts]
    tests = np.full((len(forms), max(map(len, forms))), -1)
    for row, form in zip(tests, forms, strict=True):
        row[: len(form)] = form
    for found in findings(pool, blueprint, tests):
        for n in np.flatnonzero(~found.met & (not found.soft)):
            where = f"{noun} {route_name(module.name for module in parts[n])} of panel {parts[n][0].panel}"
            how = f"{found.quantity} is {found.value[n]:g}, not {found.lb:g} to {found.ub:g}"
            yield f"{where} breaks rule {found.rule}: {how}", found.rule
