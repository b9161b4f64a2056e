"""A pool split into matched parts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import AllOrNone, Include, Number, Order
from shadowcat.errors import InputError
from shadowcat.forms.advice.unusable import unavoidable_items
from shadowcat.forms.balance import Balance
from shadowcat.forms.inputs import WITHDRAWN
from shadowcat.forms.layout import Layout
from shadowcat.forms.objectives import Numbers, Objective, TargetInformation, usual_theta
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool


def split_layout(
    pool: Pool,
    blueprint: Blueprint,
    labels: tuple[Any, ...],
    objectives: tuple[Objective, ...] | None,
    theta: Numbers | None,
    balance: Balance,
) -> Layout:
    """Each item is in one part, and a required one in all. Each part can supply a form of the blueprint."""
    active = [rule for rule in blueprint.active if rule.weight is None]
    kept = np.ones(len(pool), dtype=bool)
    for rule in active:
        kept &= ~rule.members(pool) if rule.id == WITHDRAWN else True
    rules = [r for r in active if isinstance(r, Include | AllOrNone) or r.id == WITHDRAWN]
    rules += [
        r for r in active if isinstance(r, Order) and (gaps := r.gaps(pool)) is not None and not gaps.any()
    ]
    has_form = blueprint.total()[1] < np.inf
    # A form as long as the pool makes every item unavoidable, but parts that are all alike are no split.
    if has_form and 0 < (needed := unavoidable_items(pool, blueprint)).sum() < blueprint.total()[0]:
        rules.append(Include(list(pool.ids[needed]), id="needed by every form"))
    sizes = np.bincount(pool.passage_of[kept] + 1, minlength=len(pool.passages) + 1)[1:]
    rules += [Number("Per Passage", 1, id="whole passages")] if sizes.any() else []
    placed = np.append(kept, sizes > 0) if sizes.any() else kept

    bare = Layout(System(pool, (Scope(Blueprint(rules)),)), labels, ((),), "part", placed)
    shares = bare.problem().most_uses[: len(pool)] / len(labels)  # of each item in the average part
    play = max([1, *sizes, *(len(rule.positions(pool)) for rule in rules if isinstance(rule, AllOrNone))]) - 1
    if (size := round(shares.sum(), 9)) < 1:
        raise InputError(f"{len(labels)} parts need more than the pool's {kept.sum()} items")
    rules = [
        Number("", max(np.floor(size) - play, 1), np.ceil(size) + play, id="part size"),
        *rules,
        *balance.rules(pool, shares, (play + 1) // 2),
    ]

    scopes = [Scope(Blueprint(rules))]
    if has_form:
        scopes.append(Scope(blueprint, (1,), "form"))
    system = System(pool, tuple(scopes), ("", "form")[: len(scopes)], partial(_links, kept))
    if objectives is None:
        points = TargetInformation(usual_theta(pool) if theta is None else theta, target=0).theta
        objectives = (TargetInformation(points, target=tuple(pool.items.information(points) @ shares)),)
    return replace(bare, system=system, objectives=(objectives,))


def _links(kept: Bools, builder: Builder, system: System) -> None:
    pool, part = system.pool, system.columns(0)
    inside = np.flatnonzero(kept & (pool.passage_of >= 0))
    each = sparse.eye_array(len(inside))
    builder.add_rows(
        [f"whole passage {name}" for name in pool.ids[inside]],
        (part[inside], each),
        (part[len(pool) + pool.passage_of[inside]], -each),
        lb=0,
        ub=0,
    )
    if len(system.blocks) > 1:
        each = sparse.eye_array(len(pool))
        terms = (system.columns(1)[: len(pool)], each), (part[: len(pool)], -each)
        builder.add_rows([f"form within part {name}" for name in pool.ids], *terms, ub=0)
