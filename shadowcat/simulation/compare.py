"""Runs several designs on the same examinees and the same responses."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.design import Design
from shadowcat.errors import InputError, refuse
from shadowcat.irt.priors import Prior
from shadowcat.result import Result
from shadowcat.scoring import ScoreScale
from shadowcat.simulation.accommodations import accommodated
from shadowcat.simulation.cohort import Cohort, chosen_seed
from shadowcat.simulation.runner import Progress, Store
from shadowcat.simulation.simulate import Simulation, simulate
from shadowcat.simulation.statistics.levels import Placement
from shadowcat.simulation.statistics.reliability import scale_errors
from shadowcat.simulation.tables import stacked

WHERE_MEASURED = ("level_consistency", "decision_error_rate", "mean_seconds", "out_of_time")  # not always


class Statistic(NamedTuple):
    value: float
    influence: pd.Series  # of each examinee: to first order, the value varies as the mean of these does


class Comparison(Result):
    """Tables: comparison, with one row a design; examinees and items, with a `design` column."""


def compare(
    designs: Mapping[str, Design],
    examinees: int | None = None,
    *,
    thetas: ArrayLike | pd.DataFrame | None = None,
    responses: ArrayLike | pd.DataFrame | None = None,
    response_times: pd.DataFrame | None = None,
    population: Prior | None = None,
    seed: int | None = None,
    scale: ScoreScale | None = None,
    stores: Callable[[str], Store] | None = None,
    **run: Any,
) -> Comparison:
    """Simulate each named design, and measure it against the first.

    `examinees`, `thetas`, `responses`, `response_times`, `population`, `seed` and `run` are `simulate`'s.
    `designs` maps names to designs whose pools list the same items. An examinee has the same θ under every
    design, and gives an item the same score wherever it comes. In place of one `store`, `stores` gives
    that of each design from its name, as `Checkpoint.stage` does. A `scale` adds the errors in its points,
    and the accuracy of its levels.

    Example:
        compare({"plain": design, "capped": design.replace(exposure=0.2)}, examinees=500, seed=1).comparison
    """
    _check(designs)
    if run.get("store") is not None:
        raise InputError("a store holds one design's run, so give a comparison `stores`")
    if response_times is not None and not any(design.testing_time for design in designs.values()):
        raise InputError("response times are replayed only under a limit: give a design a `testing_time`")
    seed, rows, settings, warnings = chosen_seed(seed), [], {}, []
    parts: dict[str, dict[str, pd.DataFrame]] = {"examinees": {}, "items": {}}
    baseline: dict[str, Statistic] = {}
    if isinstance(thetas, pd.DataFrame):
        # The first design checks its own exclusions at once, but the others would wait for its whole run.
        for design in list(designs.values())[1:]:
            accommodated(design, Cohort.of(design.pool, seed, None, thetas, responses), None)
    for number, (name, design) in enumerate(designs.items()):
        own: dict[str, Any] = run | {"progress": part_of_progress(run.get("progress"), number, len(designs))}
        own["store"] = None if stores is None else stores(name)
        own["response_times"] = response_times if design.testing_time else None
        result = simulate(
            design,
            examinees,
            thetas=thetas,
            responses=responses,
            population=population,
            seed=seed,
            scale=scale,
            **own,
        )
        measures, summary = _measures(result, scale), result.summary()
        baseline, settings[name] = baseline or measures, summary["settings"]
        head = {
            "design": name,
            "selector": "multistage" if design.panels else settings[name]["selector"]["name"],
        }
        rows.append(head | _against(measures, baseline) | _pool_use(result, summary["statistics"]))
        warnings += [f"design {name}: {warning}" for warning in summary["warnings"]]
        for table, by_design in parts.items():
            by_design[name] = result.tables()[table]

    tables = {"comparison": pd.DataFrame(rows)} | {name: _by_design(part) for name, part in parts.items()}
    statistics = {"examinees": len(result.examinees), "baseline": rows[0]["design"], "designs": rows}
    shared = {key: value for key in ("scale", "carried") if (value := summary["settings"].get(key))}
    head = {"command": "compare", "seed": seed, "settings": {"designs": settings, **shared}}
    return Comparison(tables, head | {"statistics": statistics, "warnings": warnings})


def _check(designs: Mapping[str, Design]) -> None:
    if not isinstance(designs, Mapping) or not all(isinstance(d, Design) for d in designs.values()):
        raise InputError('give the designs by name, as in {"plain": design, "capped": other}')
    if len(designs) < 2:
        raise InputError(f"a comparison needs at least 2 designs, not {len(designs)}")
    (first, baseline), *others = designs.items()
    refuse(
        f"designs {first} and {name} cannot share responses: they need the same items, in the same order"
        for name, design in others
        if not np.array_equal(design.pool.ids, baseline.pool.ids)
    )


def part_of_progress(progress: Progress | None, number: int, count: int) -> Progress | None:
    return None if progress is None else lambda done, total: progress(number * total + done, count * total)


def _measures(result: Simulation, scale: ScoreScale | None) -> dict[str, Statistic]:
    people = result.examinees
    error = people["theta"] - people["true_theta"]
    measures = {
        "rmse": _root_mean_square(error),
        "bias": _mean(error),
        "mean_sem": _mean(people["se"]),
        "mean_length": _mean(people["n_items"]),
        "overlap": _overlap(result),
    }
    if scale is not None:
        error = pd.Series(scale_errors(people, scale), people.index)
        measures["scale_rmse"], measures["scale_bias"] = _root_mean_square(error), _mean(error)
        measures["scale_mean_se"] = _mean(people["scale_se"])
    if scale is not None and scale.cuts:
        placed, scored = Placement.of(people, scale), people.dropna(subset=["theta", "se"]).index
        right = placed.true == placed.reported if placed.is_counted else np.nan
        measures["level_accuracy"] = _mean(pd.Series(right, scored, dtype=float))
    return measures


def _mean(values: pd.Series) -> Statistic:
    return Statistic(float(values.mean()), values)


def _root_mean_square(error: pd.Series) -> Statistic:
    rmse = float((error**2).mean() ** 0.5)
    return Statistic(rmse, error**2 / (2 * rmse or 1))


def _overlap(result: Simulation) -> Statistic:
    items, responses, n = result.items.query("~field_test"), result.responses, len(result.examinees)
    others = responses["item_id"].map((items.set_index("item_id")["count"] - 1) / (n - 1 or np.nan))
    by_examinee = others.groupby(np.repeat(np.arange(n), result.examinees["n_items"]))
    shared, length = by_examinee.sum(), by_examinee.count()
    overlap = shared.mean() / (length.mean() or np.nan)
    # Each examinee is in a pair as its first member and as its second, hence the 2.
    return Statistic(float(overlap), (2 * shared - overlap * length) / (length.mean() or np.nan))


def _against(measures: dict[str, Statistic], baseline: dict[str, Statistic]) -> dict[str, float]:
    row = {}
    with np.errstate(invalid="ignore"):
        for name, (value, influence) in measures.items():
            row[name], row[f"{name}_se"] = value, influence.sem()
            row[f"{name}_diff"] = value - baseline[name].value
            row[f"{name}_diff_se"] = (influence - baseline[name].influence).sem()
    return row


def _pool_use(result: Simulation, statistics: dict[str, Any]) -> dict[str, Any]:
    return {
        "max_exposure": statistics["max_exposure"],
        "unused_items": int((~result.items["field_test"]).sum()) - statistics["items_used"],
        "rule_breaks": statistics["tests_with_broken_rules"],
        **{name: statistics[name] for name in WHERE_MEASURED if name in statistics},
    }


def _by_design(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    # A `design` column of the user's own would clash with ours.
    tables = {name: table.rename(columns={"design": "design_given"}) for name, table in tables.items()}
    return stacked(tables, ["design"])
