"""Matched forms against the textbook model, and the time to explain a conflict.

The textbook model has one block of binaries a form, and keeps the forms disjoint. It maximises the least
information of any form at any θ point or, given a target, minimises the largest distance from it. HiGHS gets
it for 60 s, and we get the same problem for 6 s. A ratio above 1 means that our forms are better.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds, note
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import compile_blueprint
from tests.support import SHARED, real

THETA = (-1.2, 0.0, 1.2)


def science_like() -> tuple[sc.Pool, sc.Blueprint]:
    """2,000 synthetic items, and 30 of them under crossed counts of level, objective, type and depth."""
    counts = [
        (2, 3),
        (5, 6),
        (5, 6),
        (3, 4),
        (1, 1),
        (2, 2),
        (1, 1),
        (1, 1),
        (1, 1),
        (1, 1),
        (3, 3),
        (2, 3),
        (0, 3),
    ]
    types = [(2, 4), (12, 15), (1, 2), (1, 3), (1, 3), (2, 4), (1, 2), (5, 8)]
    shares = [{n: (lb + ub) / 2 for n, (lb, ub) in enumerate(bounds, start=1)} for bounds in (counts, types)]
    attributes = {"LEVEL": [3, 4, 5], "OBJECTIVE": shares[0], "TYPE": shares[1], "DOK": {1: 3, 2: 5, 3: 2}}
    pool = sc.generate_pool(2000, {"3PL": 0.9, "GPC": 0.1}, attributes=attributes, seed=1)
    standards = "OBJECTIVE <= 5", "OBJECTIVE > 5 & OBJECTIVE <= 10", "OBJECTIVE > 10"
    rules = [sc.Length(30), sc.Number("LEVEL", 10, 10), sc.Order("LEVEL")]
    rules += [sc.Number(f"OBJECTIVE == {n}", *bounds) for n, bounds in enumerate(counts, start=1)]
    rules += [sc.Number(f"TYPE == {n}", *bounds) for n, bounds in enumerate(types, start=1)]
    for standard, bounds, depth, deep in zip(
        standards, [(17, 20), (6, 8), (2, 5)], (2, 3, 3), (7, 2, 2), strict=True
    ):
        rules += [sc.Number(standard, *bounds), sc.Number(f"{standard} & DOK >= {depth}", deep)]
    rules += [sc.Enemy(pool.ids[:2]), sc.AllOrNone(pool.ids[4:6]), sc.Exclude(pool.ids[-20:])]
    return pool, sc.Blueprint(rules)


def textbook(
    pool: sc.Pool, blueprint: sc.Blueprint, forms: int, seconds: float, target: float = 0.0
) -> float:
    """The least information that HiGHS reaches, or its largest distance from a target."""
    one, builder, blocks = compile_blueprint(pool, blueprint).model, Builder(), []
    level = builder.add_columns(["level"], cost=1, lower=-np.inf)
    names, information = [""] * len(THETA), pool.items.information(THETA)
    for _ in range(forms):
        columns = builder.add_columns(one.column_names, upper=1, integer=True)
        builder.add_rows(one.row_names, (columns, one.matrix), lb=one.row_lower, ub=one.row_upper)
        builder.add_rows(names, (columns, information), (level, -1), lb=target)
        if target:
            builder.add_rows(names, (columns, information), (level, 1), ub=target)
        blocks.append((columns, sparse.eye_array(len(pool))))
    builder.add_rows([""] * len(pool), *blocks, ub=1)
    reached = solve_mip(builder.build(), time_limit=seconds).objective
    return -reached if target else max(reached, 0.0)


def cases(quick: bool) -> Iterator[tuple[str, sc.Pool, sc.Blueprint, int]]:
    if SHARED.is_dir() and not quick:
        yield "bayes", *real("bayes"), 4
        yield "mars", *real("mars"), 3
    synthetic = science_like()
    for forms in (5,) if quick else (5, 10, 20):
        yield "2,000 synthetic items", *synthetic, forms


def run(quick: bool) -> Iterator[Figure]:
    seconds, allowed = (2, 4) if quick else (6, 60)
    for name, pool, blueprint, forms in cases(quick):
        note(work := f"{forms} disjoint forms, {name}, {seconds} s against HiGHS's {allowed} s")
        settings = {"forms": forms, "max_overlap": 0, "time_limit": seconds, "gap": 0}
        ours = sc.assemble(pool, blueprint, objective=sc.forms.Maximin(THETA), **settings)
        peer = textbook(pool, blueprint, forms, allowed)
        ratio = ours.objective / peer if peer else np.inf
        yield Figure(f"{work}: maximin", ours.objective, peer, ratio, ">= 1", "least information")
        yield Figure(f"{work}: our proved gap", 100 * ours.gap, unit="%")
        if forms in (4, 5) and not quick:
            target = round(0.8 * ours.bound)
            objective = sc.forms.TargetInformation(THETA, target=target, tolerance=0)
            ours = sc.assemble(pool, blueprint, objective=objective, **settings)
            peer = textbook(pool, blueprint, forms, allowed, target)
            yield Figure(
                f"{work}: minimax to {target}", ours.objective, peer, target=">= 1", unit="largest distance"
            )

    name, (pool, blueprint) = (
        ("science", real("science")) if SHARED.is_dir() else ("synthetic", science_like())
    )
    # The commonest item type then leaves too few places for the others.
    crowded = [replace(rule, lb=19, ub=20) if getattr(rule, "lb", 0) == 12 else rule for rule in blueprint]
    size = len(sc.forms.check(pool, crowded).conflict.rules)
    seconds = cpu_seconds(lambda: sc.forms.check(pool, crowded))
    yield Figure(f"explain a conflict of {size} rules, {name}", seconds, target="< 2", unit="s")
