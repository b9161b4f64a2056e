"""Advice on a pool: which rules cost information, where the pool is thin, and which items go unused."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.blueprint import PASSAGE_LINK, Blueprint, for_pool
from shadowcat.blueprint.rules import FieldTest, Number, Order, Rule
from shadowcat.forms.advice.rule_costs import BestTests
from shadowcat.forms.theta_range import theta_points
from shadowcat.irt.scales import information_peak, standard_error
from shadowcat.mip.conflicts.feasibility import require_feasible
from shadowcat.mip.model.program import Program, compile_blueprint
from shadowcat.pool.pool import Pool

STEPS = np.linspace(-3, 3, 13)  # θ on the usual scale; for another pool, units from its centre
CENTRAL = np.isin(STEPS, [-2, -1, 0, 1, 2])  # where rules and content are judged
WEIGHTS = np.exp(-(STEPS[CENTRAL] ** 2) / 2) / np.exp(-(STEPS[CENTRAL] ** 2) / 2).sum()
THIN = 0.5  # less than this share of the pool's usual supply or information
NEGLIGIBLE = 1e-6  # the share of information to which a test is optimal

COLUMNS = {
    "rules": ["rule", "description", "cost", "gain", "worst_theta", "exact"],
    "information": ["theta", "information", "se", "without_rules", "thin"],
    "content": ["rule", "content", "needed", "available", "exposure", "quality", "weakest_theta", "thin"],
    "unused": ["item_id", "reason", "peak_theta", "peak_information"],
}


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """The result of `advise`, as four tables.

    `rules` has what each rule costs, `content` the supply for each count, and `unused` the items never given;
    each has what matters most first. `information` has the best valid test along θ.

    Example: `advise(pool, blueprint).rules.head(3)`.
    """

    rules: pd.DataFrame
    information: pd.DataFrame
    content: pd.DataFrame
    unused: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {f"advice_{name}": table for name, table in vars(self).items()}


def advise(
    pool: Pool,
    blueprint: Blueprint | Iterable[Rule] | None = None,
    *,
    length: int | None = None,
    used: Iterable[object] | None = None,
    time_limit: float = 15.0,
) -> Advice:
    """Judge a `pool` by the most informative test that meets the `blueprint` at each θ.

    `length` replaces the blueprint's. `used` holds the IDs of the items that a simulation gave; without it,
    only barred items are listed as unused. Within `time_limit` seconds, a cost that is not `exact` is a lower
    bound, or else NaN.

    Example: `advise(pool, blueprint, used=result.responses["item_id"].unique())`.
    """
    rules = for_pool(pool, blueprint, length)
    program, scored = compile_blueprint(pool, rules), ~rules.unscored(pool)
    require_feasible(pool, rules, program)
    theta = theta_points(pool.items.subset(scored), STEPS[-1], len(STEPS))
    information = pool.items.information(theta) * scored
    longest = int(min(rules.total()[1], scored.sum()))
    barred_by = _barred_by(program)

    # The length and the unscored slots say what a test is, so they are not relaxed.
    kept = {PASSAGE_LINK, *(rule.id for rule in rules.active if _is_frame(rule))}
    tests = BestTests(program, kept, time_limit)
    best, exact = tests.solve(information)
    best = best if exact else None
    return Advice(
        _rule_costs(tests, rules, kept, theta, information, best),
        _along_theta(theta, _total(information, best), _top(information, longest)),
        _content(program, rules, theta, information[CENTRAL], scored & (barred_by == ""), longest),
        _unused(pool, barred_by, scored, used),
    )


def advise_modules(
    modules: Mapping[str, tuple[Pool, Blueprint]], used: Iterable[object], time_limit: float = 30.0
) -> Advice:
    """Advice on each module's pool and blueprint, stacked with a `module` column. They share the time."""
    used_ids, parts, deadline = set(map(str, used)), {}, time.monotonic() + time_limit
    for done, (name, (pool, blueprint)) in enumerate(modules.items()):
        share = (deadline - time.monotonic()) / (len(modules) - done)
        parts[name] = advise(pool, blueprint, used=used_ids.intersection(pool.ids), time_limit=share)
    rules, information, content, unused = (
        pd.concat({name: getattr(part, table) for name, part in parts.items()}, names=["module"])
        .reset_index("module")
        .reset_index(drop=True)
        for table in COLUMNS
    )
    return Advice(
        rules.sort_values("gain", ascending=False, kind="stable", ignore_index=True),
        information,
        content.sort_values(["thin", "quality"], ascending=[False, True], ignore_index=True),
        # Modules may share a pool.
        unused.drop_duplicates("item_id").sort_values("peak_information", ascending=False, ignore_index=True),
    )


def _is_frame(rule: Rule) -> bool:
    is_length = isinstance(rule, Number) and rule.is_total and rule.what == "item" and rule.weight is None
    return is_length or isinstance(rule, FieldTest | Order)


def _total(information: Floats, chosen: Bools | None) -> Floats:
    return (information * (np.nan if chosen is None else chosen[:, : information.shape[1]])).sum(axis=1)


def _top(information: Floats, n: int) -> Floats:
    """The information of the n best items at each θ."""
    return -np.partition(-information, n - 1, axis=1)[:, :n].sum(axis=1)


def _barred_by(program: Program) -> Any:
    """For each item, the first hard rule that allows none of a group that holds it or its passage; or ""."""
    rule = np.full(program.n_binary + 1, "", dtype=object)
    for row in reversed(program.rows):
        if row.weight is None and row.ub == 0 and (row.coefficients >= 0).all():
            rule[row.columns[row.coefficients > 0]] = row.rule
    own, passage = rule[: program.n_items], rule[program.n_items :][program.passage_of]
    return np.where(own != "", own, passage)


def _rule_costs(
    tests: BestTests,
    blueprint: Blueprint,
    kept: set[str],
    theta: Floats,
    information: Floats,
    best: Bools | None,
) -> pd.DataFrame:
    central, start = information[CENTRAL], None if best is None else best[CENTRAL]
    base, needed = _total(central, start), set(tests.rule_of[tests.needed])
    described = {rule.id: _describe(rule) for rule in blueprint.active}
    rows = []
    for name in dict.fromkeys(rule for rule in tests.rule_of if rule not in kept):
        relaxed, exact = start, start is not None
        if exact and name in needed:
            relaxed, exact = tests.solve(central, name, start)
        lost = _total(central, relaxed) - base
        lost[lost < NEGLIGIBLE * base] = 0
        cost = lost @ WEIGHTS
        worst = theta[CENTRAL][(lost / base).argmax()] if cost > 0 else np.nan
        description = described.get(name, "items from each passage, by the passage table")
        rows.append((name, description, cost, cost / (base @ WEIGHTS), worst, exact))
    table = pd.DataFrame(rows, columns=COLUMNS["rules"])
    return table.sort_values("cost", ascending=False, kind="stable", ignore_index=True)


def _describe(rule: Rule) -> str:
    kind = type(rule).__name__ + (" (passages)" if rule.what == "passage" else "")
    lb, ub = getattr(rule, "lb", -np.inf), getattr(rule, "ub", np.inf)
    return " ".join(filter(None, [kind, rule.text])) + (f": {span}" if (span := in_words(lb, ub)) else "")


def in_words(lb: float, ub: float) -> str:
    """The range that a rule allows."""
    if lb == ub:
        return f"exactly {lb:g}"
    if np.isfinite([lb, ub]).all():
        return f"{lb:g} to {ub:g}"
    return f"at least {lb:g}" if np.isfinite(lb) else f"at most {ub:g}" if np.isfinite(ub) else ""


def _along_theta(theta: Floats, best: Floats, free: Floats) -> pd.DataFrame:
    columns = {"information": best, "se": standard_error(best), "without_rules": free}
    return pd.DataFrame({"theta": theta, **columns, "thin": best < THIN * best.max()})


def _content(
    program: Program, blueprint: Blueprint, theta: Floats, information: Floats, usable: Bools, longest: int
) -> pd.DataFrame:
    """Each group of items that a rule asks for, against the pool as a whole."""
    counts = {
        rule.id: rule
        for rule in blueprint.of_type(Number)
        if rule.what == "item" and rule.lb > 0 and not (rule.is_total or rule.is_about_passages)
    }
    usual = _top(information * usable, longest) / longest
    rows = []
    for row in (row for row in program.rows if row.rule in counts):
        members, needed = row.columns[usable[row.columns]], int(np.ceil(row.lb))
        best = _top(information[:, members], min(needed, len(members))) if len(members) else 0 * usual
        quality = best / needed / usual
        exposure = needed / max(len(members), needed)
        thin = quality @ WEIGHTS < THIN or exposure * THIN > longest / usable.sum()
        content, weakest = row.label or counts[row.rule].text, theta[CENTRAL][quality.argmin()]
        rows.append((row.rule, content, needed, len(members), exposure, quality @ WEIGHTS, weakest, thin))
    table = pd.DataFrame(rows, columns=COLUMNS["content"])
    return table.sort_values(["thin", "quality"], ascending=[False, True], ignore_index=True)


def _unused(pool: Pool, barred_by: Any, scored: Bools, used: Iterable[object] | None) -> pd.DataFrame:
    idle = barred_by != ""
    if used is not None:
        idle = np.ones(len(pool), dtype=bool)
        idle[pool.index(used)] = False
    theta, peak = information_peak(pool.items.subset(idle))
    reasons = [
        f"barred by {rule}" if rule else "never chosen" if counts else "field-test item"
        for rule, counts in zip(barred_by[idle], scored[idle], strict=True)
    ]
    table = {"item_id": pool.ids[idle], "reason": reasons, "peak_theta": theta, "peak_information": peak}
    return pd.DataFrame(table).sort_values(
        "peak_information", ascending=False, kind="stable", ignore_index=True
    )
