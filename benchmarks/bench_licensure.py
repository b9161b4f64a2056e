"""A licensure exam of 60 to 135 items from 1,500, with eight content shares."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds

SHARES = dict(zip("ABCDEFGH", (0.18, 0.13, 0.09, 0.09, 0.09, 0.16, 0.12, 0.14), strict=True))


def synthetic_pool(n: int = 1500) -> sc.Pool:
    rng = np.random.default_rng(1)
    area = rng.choice(list(SHARES), n, p=list(SHARES.values()))
    columns = {"AREA": area, "BETA": rng.normal(4, 0.4, n), "ALPHA": rng.uniform(1.5, 2.5, n)}
    columns |= {f"IS_{name}": (area == name).astype(int) for name in SHARES}
    return sc.Pool(sc.Items.of(b=rng.normal(0, 1, n)), attributes=pd.DataFrame(columns))


def _simulate(rules: list, settings: dict, n: int) -> None:
    design = sc.Design(synthetic_pool(), [sc.Length(60, 135), *rules], estimator="mle", **settings)
    result = sc.simulate(design, n, population=sc.Normal(0.5, 0.6), seed=1, workers=1)
    assert not result.summary()["statistics"]["tests_with_broken_rules"]


def run(quick: bool) -> Iterator[Figure]:
    n, interval = 10 if quick else 1_000, {"stop": sc.StopAtClassification()}
    shares = [sc.Share(f"AREA == '{name}'", mid - 0.03, mid + 0.03) for name, mid in SHARES.items()]
    averages = [sc.Average(f"IS_{name}", mid - 0.03, mid + 0.03) for name, mid in SHARES.items()]
    cases = [
        ("shares as percentages", shares, interval, "under 30"),
        ("shares as averages", averages, interval, "under 30"),
        ("shares, GLR at the cut", shares, {"stop": sc.GLR(), "selector": "at-cut"}, ""),
        ("shares, 2.5 hours", shares, interval | {"testing_time": 9000}, ""),
    ]
    for name, rules, settings, target in cases:
        seconds = cpu_seconds(partial(_simulate, rules, settings, n))
        yield Figure(f"{n:,} candidates, {name}", seconds, target="" if quick else target, unit="s")
