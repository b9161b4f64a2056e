"""The wait for a review of anchored forms with many enemies, and for its ranked replacements."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import shadowcat as sc
from benchmarks.bench_forms import THETA, science_like
from benchmarks.harness import Figure, cpu_seconds
from tests.support import SHARED, real


def run(quick: bool) -> Iterator[Figure]:
    real_pool = SHARED.is_dir() and not quick
    name, (pool, blueprint) = ("science", real("science")) if real_pool else ("synthetic", science_like())
    rng, count = np.random.default_rng(1), 2 if quick else 6
    pairs = [rng.choice(pool.ids, 2, replace=False) for _ in range(40 if quick else 400)]
    rules = [*blueprint, *(sc.Enemy(pair, id=f"enemies {n}") for n, pair in enumerate(pairs))]
    anchors = sc.assemble(pool, rules, theta=0).items[1][::8]
    target = sc.forms.TargetInformation(THETA, target=8, tolerance=0.25)
    settings = {"objective": target, "anchors": anchors, "max_overlap": 8}
    settings["sequence"] = sc.SequenceRules(max_run={"TYPE": 3})
    built = sc.assemble(pool, rules, forms=count, gap=0.5, **settings)
    opened, work = partial(sc.review, pool, rules, built, **settings), f"{count} forms, {name}"

    yield Figure(
        f"review {work}, with conversion tables", cpu_seconds(lambda: opened().tables(), 2), unit="s"
    )
    items = built.items[1][:: 10 if quick else 1]
    waits = [cpu_seconds(lambda item=item: opened().replacements(item), 1) for item in items]
    yield Figure(f"open {work} and rank replacements, slowest item", max(waits), target="< 1", unit="s")
    yield Figure(f"open {work} and rank replacements, median item", float(np.median(waits)), unit="s")
    for size in (40,) if quick else (40, 500):
        items_of_form = pool.items.subset(np.arange(size))
        seconds = cpu_seconds(partial(sc.conversion_table, items_of_form), 2)
        yield Figure(f"a conversion table for {size} items, {name}", seconds, unit="s")
    kept = [item for item in built.items[1] if item not in anchors]
    decided = opened().lock(kept[:10], 1).reject(kept[-3:], 1)
    for change in ("needed", "unlocked"):
        seconds = cpu_seconds(partial(decided.rebuild, change), 1)
        yield Figure(f"rebuild {work} after 3 rejections, {change}", seconds, unit="s")
