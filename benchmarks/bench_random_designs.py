"""Live tests of designs that nothing was tuned to: how long a position takes, and how often it is slow."""

import time
from collections.abc import Iterator

import numpy as np

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure
from benchmarks.loop import live_positions
from tests.mip.random_designs import random_design

FIRST_SEED = 1_000
SECONDS = 2.0  # for a design, and for one shadow test
EXAMINEES = 5


def run(quick: bool) -> Iterator[Figure]:
    for name in ("discrete", "passages"):  # loads the solver
        sc.simulate(sc.Design(*cases.from_files(name), exposure=0.25), 20, seed=0)
    times: dict[str, list[list[float]]] = {"without passages": [], "with passages": []}
    for seed in range(FIRST_SEED, FIRST_SEED + (10 if quick else 120)):
        pool, rules, settings = random_design(seed)
        design, own = sc.Design(pool, rules, time_limit=SECONDS, **settings), []
        times["with passages" if design.program.n_passages else "without passages"].append(own)
        end = time.process_time() + SECONDS
        for ms in live_positions(design, 0, EXAMINEES):
            own.append(ms)
            if time.process_time() > end:
                break
    for kind, designs in times.items():
        means, work = [np.mean(own) for own in designs], f"{len(designs)} designs {kind}"
        for share, label in ((50, "the median"), (90, "the 90th percentile"), (100, "the slowest")):
            yield Figure(f"{work}: {label}", float(np.percentile(means, share)), unit="ms a position")
        yield Figure(f"{work}: those with a position over 250 ms", sum(max(own) > 250 for own in designs))
