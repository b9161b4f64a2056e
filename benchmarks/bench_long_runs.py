"""Long runs as whole commands: memory, linear time, two workers, exposure control's cost, and scoring."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure, Usage, run_shadowcat

POOL = "science" if cases.REAL else "discrete"
CONTROL = "--max-exposure", 0.25


def simulate(examinees: int, *options: object) -> Usage:
    files = [word for option, path in cases.files(POOL).items() for word in (f"--{option}", path)]
    with tempfile.TemporaryDirectory() as out:
        return run_shadowcat(
            "simulate", *files, "--examinees", examinees, "--seed", 1, "--out", out, *options
        )


def memory_and_time(small: int, large: int) -> Iterator[Figure]:
    short, long = simulate(small), simulate(large)
    for n, used, limit in (small, short, 300), (large, long, 500):
        yield Figure(
            f"{POOL}, {n:,} examinees with the report: memory", used.peak_mb, target=f"< {limit}", unit="MB"
        )
    each = 1000 * long.cpu_seconds / large, 1000 * short.cpu_seconds / small
    yield Figure(
        f"{POOL}, CPU an examinee: {large:,} against {small:,}", *each, target="linear: >= 1", unit="ms"
    )


def workers_and_control(n: int) -> Iterator[Figure]:
    one = {}
    for name, options in ("no exposure control", ()), ("exposure control", CONTROL):
        one[options], two = (simulate(n, *options, "--no-report", "--workers", k) for k in (1, 2))
        work = f"{POOL}, {n:,} examinees, {name}: two workers against one"
        yield Figure(work, two.wall_seconds, one[options].wall_seconds, target=">= 1.7", unit="s, wall")
    on, off = one[CONTROL].cpu_seconds, one[()].cpu_seconds
    yield Figure(f"{POOL}, {n:,} examinees: exposure control against none", on, off, on / off, unit="s, CPU")


def scoring(n: int) -> Iterator[Figure]:
    pool, rng = sc.generate_pool(40, seed=1), np.random.default_rng(1)
    right = rng.random((n, 40)) < pool.items.expected_score(rng.normal(size=n))
    scores = pd.DataFrame(right, columns=pool.ids, dtype="Int8").mask(rng.random(right.shape) < 0.05)
    items = {"id": pool.ids, "a": pool.items.a[:, 0], "b": pool.items.b[:, 0], "c": pool.items.c}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(items).to_csv(Path(folder, "pool.csv"), index=False)
        scores.to_csv(Path(folder, "scores.csv"), index=False)
        for estimator in ("eap", "map", "mle", "mlef", "wle"):
            files = "--pool", "pool.csv", "--responses", "scores.csv", "--out", estimator
            used = run_shadowcat("score", *files, "--estimator", estimator, cwd=folder)
            yield Figure(f"score {n:,} × 40 by {estimator}", used.cpu_seconds, target="< 3", unit="s, CPU")


def run(quick: bool) -> Iterator[Figure]:
    yield from scoring(10_000 if quick else 100_000)
    for examinees in [500] if quick else [20_000, 50_000]:
        yield from workers_and_control(examinees)
    yield from memory_and_time(*((200, 2_000) if quick else (10_000, 100_000)))
