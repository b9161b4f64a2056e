"""Every path through some panels, and the cuts that say which module comes next."""

from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from shadowcat.adaptive.multistage.panels import FixedModule, Panels
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.stages import RoutingCuts, cuts_by_stage, route_name
from shadowcat.errors import refuse
from shadowcat.irt.items import Items
from shadowcat.pool.pool import Pool

SEARCH_POINTS = 601  # on which two information curves are compared
SEARCH_MARGIN = 3.0  # beyond the mean difficulties of the two modules


@dataclass(eq=False)
class Path:
    """The modules taken so far in one panel. Where nothing can follow, it is a whole route."""

    panel: str
    modules: tuple[FixedModule, ...]
    items: Ints  # of all those modules, as pool positions in the order given
    last: Items  # the scored items of the last module
    following: list[int] = field(default_factory=list)  # the paths with one more module, easiest first
    cuts: Floats = field(default_factory=lambda: np.empty(0))  # the θ from which each but the first is taken
    lowest_scores: Floats = field(default_factory=lambda: np.empty(0))  # the same, as raw scores

    @property
    def name(self) -> str:
        return route_name(module.name for module in self.modules)

    @property
    def module_of_items(self) -> list[str]:
        return [module.name for module in self.modules for _ in module.items]


class Paths(list[Path]):
    """The paths of all the panels. `starts` are the places of the empty ones, one for each panel."""

    def __init__(self, pool: Pool, unscored: Bools, panels: Panels, cuts: RoutingCuts | None) -> None:
        super().__init__()
        self.starts: list[int] = []
        self.stated = cuts is not None
        for panel in panels.names:
            self.starts.append(len(self))
            self._add_panel(pool, unscored, panels, panel, cuts)
        # `holds` marks the items of each panel.
        self.holds = np.zeros((len(self.starts), len(pool)), dtype=bool)
        self.items = np.full((len(self), max(len(path.items) for path in self) + 1), -1)
        self.ends = np.zeros(self.items.shape, dtype=bool)  # the last position of each module
        for number, path in enumerate(self):
            self.ends[number, np.cumsum([len(module.items) for module in path.modules], dtype=int) - 1] = True
            self.items[number, : len(path.items)] = path.items
            self.holds[np.searchsorted(self.starts, number, side="right") - 1, path.items] = True

    @property
    def routes(self) -> list[Path]:
        return [path for path in self if not path.following]

    def likely_route(self, number: int) -> Path:
        """The route that goes on from this path through the middle module of each later stage."""
        path = self[number]
        while path.following:
            path = self[path.following[len(path.following) // 2]]
        return path

    def _add_panel(
        self, pool: Pool, unscored: Bools, panels: Panels, panel: str, cuts: RoutingCuts | None
    ) -> None:
        def scored(items: Ints) -> Items:
            return pool.items.subset(items[~unscored[items]])

        positions = {module: pool.index(module.items) for module in panels.modules_of(panel).values()}
        items = {module: scored(positions[module]) for module in positions}
        stages: dict[int, list[FixedModule]] = {}
        for module in sorted(items, key=lambda module: (module.stage, _difficulty(items[module]))):
            stages.setdefault(module.stage, []).append(module)
        refuse(
            f"module {module.name} has only field-test items, so nobody can be routed to it"
            for module in items
            if not len(items[module]) and len(stages[module.stage]) > 1
        )
        stated = None if cuts is None else cuts_by_stage(cuts, {n: len(own) for n, own in stages.items()})

        @cache
        def cut_between(easier: FixedModule, harder: FixedModule) -> float:
            if stated is None:
                return crossing(items[easier], items[harder])
            stage = stages[easier.stage]
            # Where the routes pass over a module, its band of θ is halved between its neighbours.
            borders = stated[easier.stage][stage.index(easier) : stage.index(harder)]
            return (borders[0] + borders[-1]) / 2

        def add(taken: tuple[FixedModule, ...], routes: list[tuple[FixedModule, ...]]) -> int:
            given = np.concatenate([np.empty(0, dtype=int), *(positions[module] for module in taken)])
            number, path = len(self), Path(panel, taken, given, items[taken[-1]] if taken else pool.items)
            self.append(path)
            if len(taken) < len(stages):
                onward: dict[FixedModule, list[tuple[FixedModule, ...]]] = {}
                for route in routes:
                    onward.setdefault(route[len(taken)], []).append(route)
                allowed = [module for module in list(stages.values())[len(taken)] if module in onward]
                path.cuts = np.sort([cut_between(*pair) for pair in pairwise(allowed)])
                expected = pool.items.expected_score(path.cuts)[:, given[~unscored[given]]].sum(axis=1)
                path.lowest_scores = np.ceil(expected - 1e-9)
                path.following = [add((*taken, module), onward[module]) for module in allowed]
            return number

        add((), panels.routes_of(panel))


def _difficulty(items: Items) -> float:
    return float(items.difficulty.mean()) if len(items) else 0.0


def crossing(easier: Items, harder: Items) -> float:
    """The θ at which the harder module's information overtakes the easier one's.

    Of several such points, it is the one that loses least information. Where there is none, it is midway
    between the modules' mean difficulties.
    """
    from scipy.optimize import brentq  # slow to import, and only a panel without stated cuts needs it

    def lead(theta: Any) -> Any:
        return harder.information(theta).sum(axis=-1) - easier.information(theta).sum(axis=-1)

    low, high = _difficulty(easier), _difficulty(harder)
    theta = np.linspace(low - SEARCH_MARGIN, high + SEARCH_MARGIN, SEARCH_POINTS)
    ahead = lead(theta)
    if not len(rises := np.flatnonzero((ahead[:-1] < 0) & (ahead[1:] >= 0))):
        return (low + high) / 2
    best = rises[ahead.cumsum()[rises].argmin()]
    return float(brentq(lead, theta[best], theta[best + 1]))
