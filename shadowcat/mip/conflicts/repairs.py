"""The smallest change of bounds that makes a design feasible."""

from collections.abc import Collection, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats
from shadowcat.blueprint import curves, rules, shares
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS
from shadowcat.blueprint.checker import Finding
from shadowcat.mip.conflicts.search import Change
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.merged import solve_merged
from shadowcat.mip.model.program import Model
from shadowcat.mip.model.system import System

SWITCH_OFF = 1000.0  # the cost of dropping a rule that has no bounds, where moving a count by one costs 1
# Breaks ties: in favour of the conflict's own rules, then of large bounds, which feel a change less.
SURCHARGE = 1e-3
MAX_NODES = 500


class Give(NamedTuple):
    """One bound of a row moves by `step` for each unit of a new column."""

    row: int
    column: int
    step: float


def smallest_change(system: System, conflict: Collection[str]) -> tuple[tuple[Change, ...], bool]:
    """The changes, and whether they are proved the smallest."""
    found = solve_merged(_elastic(system, conflict), options={"mip_max_nodes": MAX_NODES})
    return () if found.x is None else tuple(_changes(system, found.x)), found.status == "optimal"


def _elastic(system: System, conflict: Collection[str]) -> Model:
    """Every bound may move, at a price. The rows of one rule move together."""
    hard = system.separable
    model, builder = hard.model, Builder(hard.with_only(()))
    everything = np.arange(len(model.cost))
    reach = abs(model.matrix).sum(axis=1)
    falls: list[Give] = []
    rises: list[Give] = []
    for name, all_rows in hard.rows_of.items():
        rule = system.rules.get(name)
        price = 1 + 2 * SURCHARGE * (name not in conflict)
        for rows in [[row] for row in all_rows] if rule is None else [all_rows]:
            if rule is None or isinstance(rule, rules.Bounded):
                # A sum moves in steps of its largest value, so that it compares with a count.
                is_sum = isinstance(rule, rules.Total | curves.Curve | shares.Share)
                step = float(abs(model.matrix[rows]).max() or 1) if is_sum else 1.0
                sizes = np.abs([1, 1] if rule is None else [rule.lb, rule.ub]) / step
                prices = price + SURCHARGE / sizes.clip(min=1)
                down, up = builder.add_columns([name] * 2, -prices, integer=not is_sum)
            else:
                step = float(reach[rows].max())
                down = up = builder.add_columns([name], -price * SWITCH_OFF, upper=1, integer=True)[0]
            falls += [Give(row, down, step) for row in rows if np.isfinite(model.row_lower[row])]
            rises += [Give(row, up, -step) for row in rows if np.isfinite(model.row_upper[row])]
    for gives, side, bounds in (falls, "lb", model.row_lower), (rises, "ub", model.row_upper):
        if gives:
            moved, columns, steps = map(np.array, zip(*gives, strict=True))
            given = columns, sparse.diags_array(steps)
            builder.add_rows(
                [side] * len(gives), (everything, model.matrix[moved]), given, **{side: bounds[moved]}
            )
    for scope in system.scopes:  # an empty test is no remedy
        scored = sparse.csr_array(1.0 * ~scope.blueprint.unscored(system.pool)[None])
        terms = [(hard.columns(block)[: len(system.pool)], scored) for block in scope.blocks]
        builder.add_rows(["some item"], *terms, lb=1)
    return builder.build()


def _changes(system: System, x: Floats) -> Iterator[Change]:
    """The bounds that let this solution pass the checker."""
    missed: dict[tuple[str, str], list[Finding]] = {}
    for scope in system.scopes:
        items = np.concatenate([system.items(x, block) for block in scope.blocks])
        others = np.concatenate([[-1], *(system.items(x, block) for block in scope.less)])
        for f in scope.findings(system.pool, items[None], others[None]):
            if f.rule in system.separable.rows_of and not f.met[0]:
                key = f.rule, f.quantity if f.rule == PASSAGE_BOUNDS else ""
                missed.setdefault(key, []).append(f)
    for (name, quantity), misses in missed.items():
        lb, ub, values = misses[0].lb, misses[0].ub, [float(f.value[0]) for f in misses]
        rule = system.rules.get(name)
        if rule is not None and not isinstance(rule, rules.Bounded):
            yield Change(name, "switch it off")
            continue
        least, most = _rounded(min(values), ROUND_FLOOR), _rounded(max(values), ROUND_CEILING)
        is_length = isinstance(rule, rules.Number) and rule.is_total and len(system.scopes) == 1
        if lb == ub and (is_length or isinstance(rule, rules.FieldTest)):
            yield Change(name, f"change it from {lb:.10g} to {least:.10g}", least, most)
            continue
        spell = shares.percent if isinstance(rule, shares.Share) else "{:.10g}".format
        moves = [f"lower LB from {spell(lb)} to {spell(least)}"] if least < lb else []
        moves += [f"raise UB from {spell(ub)} to {spell(most)}"] if most > ub else []
        text = " and ".join(moves) + (f" for {quantity}" if quantity else "")
        yield Change(name, text, min(lb, least), max(ub, most))


def _rounded(value: float, outwards: str) -> float:
    """Short enough to type, and still wide enough."""
    return float(Context(prec=6, rounding=outwards).create_decimal(f"{value:.12g}"))
