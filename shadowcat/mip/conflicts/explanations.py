"""What a rule asks for, in plain words and with the pool's counts."""

import numpy as np

from shadowcat.blueprint import curves, rules, shares
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS
from shadowcat.errors import first_few
from shadowcat.mip.conflicts.search import Demand
from shadowcat.mip.model.system import System


def count(number: float, noun: str) -> str:
    return f"{number:.10g} {noun}{'' if number == 1 else 's'}"


def _range(lb: float, ub: float, noun: str = "") -> str:
    def amount(number: float) -> str:
        return count(number, noun) if noun else f"{number:.10g}"

    if lb == ub:
        return amount(lb)
    if ub == np.inf:
        return f"at least {amount(lb)}"
    return f"at most {amount(ub)}" if lb == -np.inf or (noun and lb == 0) else f"{lb:.10g} to {amount(ub)}"


def demand_of(system: System, name: str) -> Demand:
    pool = system.pool
    sizes = np.bincount(pool.passage_of + 1, minlength=len(pool.passages) + 1)[1:]
    passages = f"the pool has {count(len(sizes), 'passage')}"
    passages += f" of {_range(sizes.min(), sizes.max(), 'item')}" if len(sizes) else ""
    if name == PASSAGE_BOUNDS:
        return Demand(name, f"the passage table bounds the items taken from each passage; {passages}")

    rule = system.rules[name]
    if isinstance(rule, rules.Number) and rule.is_per_passage:
        text = f"needs {_range(rule.lb, rule.ub, 'item')} from each passage used; {passages}"
        return Demand(name, text, rule.lb, rule.ub, int(sizes.max()))
    if isinstance(rule, rules.Number) and (counted := rule.counted_in_passages):
        text = f"needs {_range(rule.lb, rule.ub, 'item')} with {counted} from each passage used; {passages}"
        return Demand(name, text, rule.lb, rule.ub)
    if isinstance(rule, rules.Enemy) and (pairs := rule.pairs(pool)) is not None:
        return Demand(name, f"keeps apart {count(len(pairs), 'pair')} of {rule.what}s listed in {rule.text}")
    if isinstance(rule, rules.Number | rules.FieldTest):
        rows = [system.separable.rows[n] for n in system.separable.rows_of[name]]
        return _counted(rule, {row.label: len(row.columns) for row in rows})
    if isinstance(rule, shares.Share):
        groups = rule.groups(pool)
        scarcest = min(groups, key=lambda label: len(groups[label]))
        text = (
            f"needs {shares.percent(rule.lb)} to {shares.percent(min(rule.ub, 1))} of the {rule.what}s "
            f"to have {'each value of ' * bool(scarcest)}{rule.text}; "
            f"the pool has {len(groups[scarcest])} with {scarcest or rule.text}"
        )
        return Demand(name, text, rule.lb, rule.ub, len(groups[scarcest]))
    if isinstance(rule, curves.Curve):
        values = system.rows[system.rows_of[name][0]].coefficients
        text = (
            f"needs the {rule.quantity} at θ = {rule.text} to be {_range(rule.lb, rule.ub)}; "
            f"one item adds from {values.min():.3g} to {values.max():.3g}"
        )
        return Demand(name, text, rule.lb, rule.ub)
    if isinstance(rule, rules.Total):
        values, kind = rule.values(pool), "sum" if isinstance(rule, rules.Sum) else "mean"
        text = (
            f"needs the {kind} of {rule.text} to be {_range(rule.lb, rule.ub)}; "
            f"the pool's {rule.what}s have values from {np.nanmin(values):.6g} to {np.nanmax(values):.6g}"
        )
        return Demand(name, text, rule.lb, rule.ub)
    members = list(rule.table(pool).ids[rule.members(pool)])
    text = f"{rule.verb} {count(len(members), rule.what)} ({first_few(members)})"
    return Demand(name, text, available=len(members))


def _counted(rule: rules.Bounded, supply: dict[str, int]) -> Demand:
    noun = f"field-test {rule.what}" if isinstance(rule, rules.FieldTest) else rule.what
    text = f"{'needs' if rule.lb > 0 else 'allows'} {_range(rule.lb, rule.ub, noun)}"
    scarcest = min(supply, key=supply.__getitem__)
    if scarcest:
        text += f" for each of {count(len(supply), 'value')} of {rule.text}"
        text += f", so {_range(rule.lb * len(supply), rule.ub * len(supply))} in all"
        text += f"; the pool has {supply[scarcest]} with {scarcest}" if rule.lb > 0 else ""
    else:
        if not isinstance(rule.condition, str):
            text += f" among {first_few(rule.condition)}"
        elif not (isinstance(rule, rules.Number) and rule.is_total):
            text += f" with {rule.text}"
        text += f"; the pool has {supply[scarcest]}"
    return Demand(rule.id, text, rule.lb, rule.ub, supply[scarcest])
