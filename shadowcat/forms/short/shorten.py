"""Shorten a pool to one form."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.ordering import presentation_order
from shadowcat.blueprint.rules import Rule
from shadowcat.errors import InputError, ShadowcatError, refuse, require_choice, unknown
from shadowcat.forms.conversion import Converter, Method
from shadowcat.forms.short.aims import Aim, Choice, CurveAim, ItemTotal, Targets
from shadowcat.forms.short.population import InformationSummary, normal_population
from shadowcat.forms.short.result import ShortForm, loss_statistics, loss_table, picks_table, target_table
from shadowcat.forms.short.targets import cluster_targets, equal_targets, finite
from shadowcat.forms.short.valid import ValidTests
from shadowcat.forms.tables import curves_table, forms_table, rules_table
from shadowcat.forms.theta_range import centre_and_unit
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.mip.conflicts.feasibility import require_feasible
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.named import describe
from shadowcat.pool.pool import Pool
from shadowcat.scoring import ScoreScale

PROCEDURES = ("bench", "theta-target", "isa")
AIMS = ("population", *PROCEDURES)
PLACEMENTS = {"equal": equal_targets, "clusters": cluster_targets}
CURVE_QUANTILES = 41  # of the population, at which isa matches the pool's own curve


def shorten(
    pool: Pool,
    blueprint: Blueprint | Iterable[Rule] | None = None,
    *,
    length: int | None = None,
    method: str = "optimal",
    aim: str | None = None,
    thetas: ArrayLike | pd.DataFrame | None = None,
    theta_targets: str | ArrayLike | None = None,
    target_curve: pd.DataFrame | None = None,
    min_items: int | None = None,
    time_limit: float = 30.0,
    conversion: Method = "eap",
    scale: ScoreScale | None = None,
    prior: Prior | None = None,
    grid: Grid | None = None,
) -> ShortForm:
    """Pick a short form of `length` items from the `pool` that meets the `blueprint`.

    `thetas` are the θ values of the population: by default N(0, 1), or for a pool on another scale the normal
    distribution with that scale's centre and unit. `method` is a greedy procedure (bench, theta-target, isa)
    or optimal, which solves an `aim` exactly: one of theirs, or population, the most
    information on average. `theta_targets` are equal, clusters or θ values. `target_curve` is isa's: columns
    theta and information, the mean information of an item; by default the pool's own. isa ends anywhere from
    `min_items` to the length. `time_limit` is in seconds. `conversion`, `scale`, `prior` and `grid` make
    the conversion table, as in `assemble`.

    Example: `sc.shorten(pool, length=10).item_ids`.
    """
    method, aim = _method_and_aim(method, aim, theta_targets, target_curve, min_items)
    converter = Converter(conversion, scale, prior, grid).for_pool(pool)
    if not time_limit > 0:
        raise InputError(f"the time limit must be above 0 seconds, not {time_limit}")
    if isinstance(thetas, pd.DataFrame):
        thetas = thetas.get("true_theta", thetas.squeeze(axis=1))
    placed: Any = "equal" if theta_targets is None else theta_targets
    placed = placed if isinstance(placed, str) else finite(placed, "the θ targets")
    rules = _with_lengths(pool, blueprint, aim, placed, length, min_items)
    program, scored = compile_blueprint(pool, rules), ~rules.unscored(pool)
    require_feasible(pool, rules, program)
    fewest, most = map(int, rules.total())
    full = pool.items.subset(scored)
    centre, unit = centre_and_unit(full)
    if thetas is None:
        population, variance = centre + unit * normal_population(), unit**2
    else:
        population = finite(thetas, "the population's θ values")
        variance = float(population.var()) if np.ptp(population) else unit**2
    summary = InformationSummary.of(full, population)

    goal: Aim
    if aim == "theta-target":
        goal = _targets(pool, population, placed, most)
    elif aim == "isa":
        goal = _curve(pool, population, target_curve, scored)
    else:
        values = np.zeros((3, len(pool)))
        values[:, scored] = summary.mean, summary.peak, summary.peak_theta
        goal = ItemTotal(values[0]) if aim == "population" else ItemTotal(values[1], values[2])
    tests = ValidTests(program, scored, (fewest, most), time_limit)
    greedy = goal.greedy(tests)
    choice = goal.exact(tests, greedy) if method == "optimal" else greedy

    field_test = np.flatnonzero((choice.x[: len(pool)] > 0.5) & ~scored)
    form = {1: presentation_order(pool, rules, np.append(choice.picks, field_test))}
    audit = rules_table(pool, rules, form)
    if len(broken := audit.loc[~audit["met"] & ~audit["soft"], "rule"]):
        raise ShadowcatError(f"the solver's form fails the audit on {', '.join(broken.unique())}")
    if len(form[1]) == len(pool):
        warnings.warn(f"the short form is the whole pool, {len(pool)} items", stacklevel=2)

    short = pool.items.subset(choice.picks)
    settings: dict[str, Any] = {"method": method, "aim": aim, "length": most, "min_items": fewest}
    if isinstance(goal, Targets):
        settings |= {
            "targets": goal.theta.tolist(),
            "targets_from": placed if isinstance(placed, str) else "given",
        }
    settings["population"] = (
        f"N({centre:g}, {unit:g})" if thetas is None else f"{len(population)} given θ values"
    )
    target = target_table(goal, choice.picks, np.flatnonzero(scored)) if isinstance(goal, CurveAim) else None
    return ShortForm(
        forms_table(pool, rules, form),
        picks_table(pool, choice),
        audit,
        curves_table(pool, rules, form),
        loss_table(short, full),
        target,
        rules,
        settings | {"scaling": pool.items.scaling, "time_limit": time_limit} | describe(converter.settings()),
        _outcome(choice, greedy, tests.timed_out)
        | {"items": len(short), "pool_items": len(full), "soft_misses": int((~audit["met"]).sum())}
        | {"targets_missed": int(target is not None and not target["met"].all())}
        | loss_statistics(InformationSummary.of(short, population).total, summary.total, variance),
        **converter.tables(pool, ~scored, form),
    )


def _method_and_aim(
    method: str, aim: str | None, targets: object, target_curve: object, min_items: object
) -> tuple[str, str]:
    """A setting that belongs to one procedure implies its aim, and is refused with any other."""
    method, aim = (name.strip().lower().replace("_", "-") for name in (method, aim or ""))
    require_choice("method", method, ("optimal", *PROCEDURES))
    if aim and aim not in AIMS:
        raise InputError(unknown("aim", aim, AIMS))
    if aim and method not in ("optimal", aim):
        raise InputError(f"the method {method} has its own aim; only optimal can aim at {aim}")
    owners = {
        name: owner
        for name, owner, value in [
            ("a list or placement of targets", "theta-target", targets),
            ("a target curve", "isa", target_curve),
            ("a minimum length", "isa", min_items),
        ]
        if value is not None
    }
    aim = method if method != "optimal" else aim or next(iter(owners.values()), "population")
    refuse(f"{name} is for {owner}, not for {aim}" for name, owner in owners.items() if owner != aim)
    return method, aim


def _with_lengths(
    pool: Pool,
    blueprint: Blueprint | Iterable[Rule] | None,
    aim: str,
    targets: str | Floats,
    length: int | None,
    min_items: int | None,
) -> Blueprint:
    """The blueprint with the lengths that the procedure may end at."""
    rules = blueprint if isinstance(blueprint, Blueprint) else Blueprint(blueprint or ())
    fewest, most = rules.total() if length is None else for_pool(pool, rules, length).total()
    if aim == "theta-target":
        if not isinstance(targets, str) and (len(targets) > 1 or most == np.inf):
            if not fewest <= len(targets) <= most:
                wanted = f"{most:g}" if fewest == most else f"{fewest:g} to {most:g}"
                raise InputError(f"there are {len(targets)} targets, one an item, but the length is {wanted}")
            most = len(targets)
        fewest = most
    elif aim == "isa":
        if min_items is not None:
            fewest = min_items
        elif not fewest and not (fewest := min(round(len(pool) / 10), most)):
            raise InputError(f"give isa a minimum length: a tenth of {len(pool)} items rounds to 0")
        most = max(len(pool), fewest) if most == np.inf else most
        if not 1 <= fewest <= most or fewest % 1:
            raise InputError(f"the minimum length, {fewest}, must be a whole number from 1 to {most}")
    return for_pool(pool, rules if most == np.inf else rules.with_length(int(max(fewest, 1)), int(most)))


def _targets(pool: Pool, population: Floats, placed: str | Floats, length: int) -> Targets:
    if isinstance(placed, str) and placed not in PLACEMENTS:
        raise InputError(unknown("placement of targets", placed, PLACEMENTS))
    theta = PLACEMENTS[placed](population, length) if isinstance(placed, str) else np.resize(placed, length)
    return Targets(theta, pool.items.information(theta))


def _curve(pool: Pool, population: Floats, curve: pd.DataFrame | None, scored: Floats) -> CurveAim:
    if curve is None:
        middles = (np.arange(CURVE_QUANTILES) + 0.5) / CURVE_QUANTILES
        theta = population if len(population) <= CURVE_QUANTILES else np.quantile(population, middles)
        information = pool.items.information(theta)
        target = information[:, scored].mean(axis=1)
    else:
        if not {"theta", "information"} <= set(curve):
            raise InputError("the target curve needs the columns theta and information")
        theta, target = (finite(curve[name], f"the target's {name}") for name in ("theta", "information"))
        information = pool.items.information(theta)
        if target.min() < 0:
            raise InputError(f"a target information cannot be negative, as {target.min():g} is")
        if (target > information.max(axis=1)).all():
            raise InputError(
                f"the target curve, which peaks at {target.max():.3g}, lies above every item's, whose "
                f"peak is {information.max():.3g}; isa's target is the mean over the items, not the sum"
            )
    return CurveAim(theta, target, information - target[:, None])


def _outcome(choice: Choice, greedy: Choice, timed_out: bool) -> dict[str, Any]:
    if choice.bound is None:
        return {"status": "stopped" if timed_out else "greedy", "objective": choice.value}
    size = max(abs(choice.value), abs(choice.bound))
    known = bool(np.isfinite(choice.bound))
    return {
        "status": "optimal" if choice.proven else "stopped",
        "objective": choice.value,
        "bound": float(choice.bound) if known else None,
        "gap": float(abs(choice.bound - choice.value) / (size or 1)) if known else None,
        "greedy_objective": greedy.value,
        "gain": abs(choice.value - greedy.value) / (abs(greedy.value) or 1),
    }
