"""A pool split into matched parts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import AllOrNone, Include, Number, Order, Rule
from shadowcat.errors import InputError
from shadowcat.forms.advice.unusable import unavoidable_items
from shadowcat.forms.inputs import WITHDRAWN
from shadowcat.forms.layout import Layout
from shadowcat.forms.objectives import DEFAULT_THETA, Numbers, Objective, TargetInformation
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool


def split_layout(
    pool: Pool,
    blueprint: Blueprint,
    labels: tuple[Any, ...],
    objectives: tuple[Objective, ...] | None,
    theta: Numbers | None,
    balance: Iterable[str],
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
    if shares.sum() < 1:
        raise InputError(f"{len(labels)} parts need more than the pool's {kept.sum()} items")
    rules = [
        _share("", shares.sum(), play, "part size", fewest=1),
        *rules,
        *_balance(pool, balance, shares, play),
    ]

    scopes = [Scope(Blueprint(rules))]
    if has_form:
        scopes.append(Scope(blueprint, (1,), "form"))
    system = System(pool, tuple(scopes), ("", "form")[: len(scopes)], partial(_links, kept))
    if objectives is None:
        points = TargetInformation(DEFAULT_THETA if theta is None else theta, target=0).theta
        objectives = (TargetInformation(points, target=tuple(pool.items.information(points) @ shares)),)
    return replace(bare, system=system, objectives=(objectives,))


def _share(condition: Any, share: float, play: int, name: str, fewest: int = 0) -> Rule:
    share = round(share, 9)
    return Number(condition, max(np.floor(share) - play, fewest), np.ceil(share) + play, id=name)


def _balance(pool: Pool, columns: Iterable[str], shares: Floats, play: int) -> Iterator[Rule]:
    for name in dict.fromkeys(columns):
        for value, members in pool.attributes.levels(name).items():
            label = f"balance {column_name(name)} {value}"
            yield _share(pool.ids[members], shares[members].sum(), (play + 1) // 2, label)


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
