"""Scoring recorded responses, where the shared θ points serve nearly everyone and where they serve nobody."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds

PRIORS = {"N(0, 1)": sc.Normal(), "U(-4, 4)": sc.Uniform(), "N(40, 1), far from the pool": sc.Normal(40, 1)}


def run(quick: bool) -> Iterator[Figure]:
    rng, pool, n = np.random.default_rng(1), sc.generate_pool(40, "3PL", seed=2), 200 if quick else 2_000
    right = pool.items.probabilities(rng.normal(size=n))[..., 1]
    scores = (rng.random(right.shape) < right).astype(float)
    for name, prior in PRIORS.items():
        seconds = cpu_seconds(partial(sc.score, pool, scores, prior=prior), 2)
        yield Figure(f"an EAP from 40 items, prior {name}", 1000 * seconds / n, unit="ms")
