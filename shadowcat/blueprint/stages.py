"""The routes through the stages of a multistage panel, for assembling one and for running one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from shadowcat.errors import InputError, refuse, unknown

MAX_ROUTES = 1000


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
