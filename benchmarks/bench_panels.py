"""Running a 1-3-3 multistage panel."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds

MODULES = {"R": (1, 0), "E2": (2, -1), "M2": (2, 0), "H2": (2, 1), "E3": (3, -1), "M3": (3, 0), "H3": (3, 1)}


def panel(pool: sc.Pool, length: int) -> sc.Panels:
    """Each module takes the unused items with most information at its θ."""
    unused, modules = np.ones(len(pool), dtype=bool), []
    for name, (stage, theta) in MODULES.items():
        items = np.argsort(-pool.items.information(theta) * unused)[:length]
        unused[items] = False
        modules.append(sc.FixedModule(name, stage, list(pool.ids[items])))
    return sc.Panels(modules)


def run(quick: bool) -> Iterator[Figure]:
    pool, n = sc.generate_pool(500, "3PL", seed=3), 1_000 if quick else 100_000
    for route_by in ("information", "number-correct"):
        design = sc.Design(pool, panels=panel(pool, 12), route_by=route_by)
        seconds = cpu_seconds(partial(sc.simulate, design, n, seed=1, workers=1))
        work = f"{n:,} examinees on a 1-3-3 panel of 12-item modules, by {route_by}"
        yield Figure(work, seconds, target="" if quick else "under 30", unit="s")
