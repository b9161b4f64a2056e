"""The routes and cuts of a multistage panel, for assembling one and for running one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from shadowcat.errors import InputError, refuse, unknown

MAX_ROUTES = 1000
# The cuts of every stage alike; a list for each stage that has a choice; or lists by the stage's number.
RoutingCuts = float | Sequence[float] | Sequence[Sequence[float]] | Mapping[Any, float | Sequence[float]]


def route_name(modules: Iterable[str]) -> str:
    return "+".join(modules)


def checked_routes(stage_of: Mapping[str, int], listed: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    """The `listed` routes, or else every way of taking one module from each stage."""
    stages = [[name for name in stage_of if stage_of[name] == n] for n in sorted(set(stage_of.values()))]
    routes = [tuple(route) for route in listed]
    if not routes and np.prod([float(len(stage)) for stage in stages]) > MAX_ROUTES:
        raise InputError(f"these stages make more than {MAX_ROUTES} routes: list the routes to be used")
    routes = routes or list(product(*stages))
    taken = {name for route in routes for name in route}
    refuse(unknown("module", name, stage_of) for name in sorted(taken - set(stage_of)))
    refuse(f"module {name} is on no route" for name in stage_of if name not in taken)
    refuse(
        f"route {route_name(route)} must take modules of rising stages"
        for route in routes
        if not route or (np.diff([stage_of[name] for name in route]) <= 0).any()
    )
    names = Counter(map(route_name, routes))
    refuse(f"route {name} appears {n} times" for name, n in names.items() if n > 1)
    return routes


def cuts_by_stage(cuts: Any, sizes: Mapping[int, int]) -> dict[int, list[float]]:
    """The checked `RoutingCuts` of each stage with a choice. `sizes` counts the stages' modules, in order."""
    choices = [stage for stage, size in sizes.items() if size > 1]
    try:
        if isinstance(cuts, Mapping):
            given = {int(stage): own for stage, own in cuts.items() if np.size(own)}
        elif not isinstance(cuts, list | tuple) or not any(map(np.ndim, cuts)):
            given = dict.fromkeys(choices, cuts)
        else:
            lists = [own for own in cuts if np.size(own)]
            given = dict(zip(choices, lists, strict=True)) if len(lists) == len(choices) else {}
        by_stage = {stage: [float(cut) for cut in np.atleast_1d(own)] for stage, own in given.items()}
    except (TypeError, ValueError):
        by_stage = {}
    if not choices:
        raise InputError("no stage has a choice of modules, so there is nothing for routing_cuts to decide")
    if sorted(by_stage) != choices:
        raise InputError(
            f"routing_cuts needs a list of θ for each stage with a choice of modules "
            f"({', '.join(map(str, choices))}), as in [[0], [-0.5, 0.5]], not {cuts!r}"
        )
    for stage, own in by_stage.items():
        if len(own) != (needed := sizes[stage] - 1):
            raise InputError(
                f"stage {stage} has {needed + 1} modules, so its cuts number {needed}, not {len(own)}"
            )
        if not np.isfinite(own).all() or (np.diff(own) <= 0).any():
            raise InputError(f"the routing cuts of stage {stage} must be finite and rise, not {own}")
    return by_stage
