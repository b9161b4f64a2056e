"""What happened in multistage panels: who took which route, and how well each route measured."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.log import Log
from shadowcat.adaptive.multistage.paths import Paths
from shadowcat.adaptive.plan import Plan
from shadowcat.simulation.statistics.curves import curve_points


def with_routes(tables: dict[str, pd.DataFrame], paths: Paths | None, log: Log) -> dict[str, pd.DataFrame]:
    """The tables of a batch, with each examinee's `panel` and `route`, and the `module` of each response."""
    if paths is None or log.path is None:
        return tables
    numbers, taken = np.unique(log.path, return_inverse=True)
    names = np.array([(paths[n].panel, paths[n].name) for n in numbers], dtype=object)
    modules = np.full((len(numbers), log.item.shape[1]), "", dtype=object)
    for row, number in zip(modules, numbers, strict=True):
        row[: len(paths[number].items)] = paths[number].module_of_items
    return tables | {
        "examinees": tables["examinees"].assign(panel=names[taken, 0], route=names[taken, 1]),
        "responses": tables["responses"].assign(module=modules[taken][log.item >= 0]),
    }


def panel_tables(design: Plan, examinees: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`routes`, `panel_modules`, `routing` and `route_curves`; none for a design without panels."""
    if (paths := design.paths) is None:
        return {}
    routes = _routes(paths, examinees)
    return {
        "routes": routes,
        "panel_modules": _modules(paths, routes),
        "routing": _routing(paths, routes, design.route_by == "number-correct"),
        "route_curves": _curves(design, paths),
    }


def panel_statistics(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """The entries `panels` and `route_shares`, where there are panels. The shares are over all panels."""
    if (routes := tables.get("routes")) is None:
        return {}
    shares = routes.groupby("route", sort=False)["share"].sum()
    return {"panels": routes["panel"].nunique(), "route_shares": shares.to_dict()}


def _routes(paths: Paths, examinees: pd.DataFrame) -> pd.DataFrame:
    error = examinees["theta"] - examinees["true_theta"]
    people = examinees.assign(error=error, squared=error**2).astype({"panel": str, "route": str})
    found = people.groupby(["panel", "route"]).agg(
        examinees=("error", "size"),
        mean_true_theta=("true_theta", "mean"),
        mean_theta=("theta", "mean"),
        bias=("error", "mean"),
        rmse=("squared", "mean"),
        mean_se=("se", "mean"),
    )
    rows = [(route.panel, route.name, len(route.items)) for route in paths.routes]
    table = pd.DataFrame(rows, columns=["panel", "route", "n_items"]).join(found, on=["panel", "route"])
    table = table.assign(examinees=table["examinees"].fillna(0).astype(int), rmse=table["rmse"] ** 0.5)
    table.insert(4, "share", table["examinees"] / len(examinees))
    return table


def _modules(paths: Paths, routes: pd.DataFrame) -> pd.DataFrame:
    count: dict[Any, int] = {}
    for route, examinees in zip(paths.routes, routes["examinees"], strict=True):
        for module in route.modules:
            count[module] = count.get(module, 0) + examinees
    difficulty = {
        path.modules[-1]: path.last.difficulty.mean() if len(path.last) else np.nan
        for path in paths
        if path.modules
    }
    panels = [paths[start].panel for start in paths.starts]
    order = sorted(count, key=lambda module: (panels.index(module.panel), module.stage, difficulty[module]))
    rows = [(m.panel, m.stage, m.name, len(m.items), difficulty[m], count[m]) for m in order]
    table = pd.DataFrame(
        rows, columns=["panel", "stage", "module", "n_items", "mean_difficulty", "examinees"]
    )
    return table.assign(exposure_rate=table["examinees"] / routes["examinees"].sum())


def _routing(paths: Paths, routes: pd.DataFrame, by_score: bool) -> pd.DataFrame:
    """One row for each move that the routes allow. The easiest module has no lowest θ."""
    ends = (number for number, path in enumerate(paths) if not path.following)
    count = dict(zip(ends, routes["examinees"], strict=True))
    for number in reversed(range(len(paths))):  # a path comes before those that go on from it
        count.setdefault(number, sum(count[following] for following in paths[number].following))
    rows = []
    for path in paths:
        scores = [0, *path.lowest_scores] if by_score and path.modules else [None] * len(path.following)
        moves = zip(path.following, [np.nan, *path.cuts], scores, strict=False)
        for following, cut, score in moves:
            before, module = (
                path.modules[-1].name if path.modules else None,
                paths[following].modules[-1].name,
            )
            rows.append((path.panel, path.name or None, before, module, cut, score, count[following]))
    columns = ["panel", "taken", "from_module", "module", "lowest_theta", "lowest_score", "examinees"]
    return pd.DataFrame(rows, columns=columns).astype({"lowest_score": "Int64"})


def _curves(design: Plan, paths: Paths) -> pd.DataFrame:
    pool, routes, theta = design.pool, paths.routes, curve_points(design)
    scored = ~design.blueprint.unscored(pool)
    held = [route.items[scored[route.items]] for route in routes]
    information, score = (
        np.concatenate([of_items[:, items].sum(axis=1) for items in held])
        for of_items in (pool.items.information(theta), pool.items.expected_score(theta))
    )
    with np.errstate(divide="ignore"):
        se = information**-0.5
    return pd.DataFrame(
        {
            "panel": np.repeat([route.panel for route in routes], len(theta)),
            "route": np.repeat([route.name for route in routes], len(theta)),
            "theta": np.tile(theta, len(routes)),
            "information": information,
            "se": se,
            "expected_score": score,
        }
    )
