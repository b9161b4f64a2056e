"""What scales, subscores and subgroups add to a run; summed scores; long files; and a battery."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds
from shadowcat.data import files
from shadowcat.io import write_starter

SCALE = sc.ScoreScale(slope=100, intercept=2500, lowest=2200, highest=2800, decimals=0, cuts=(2450, 2550))


def run(quick: bool) -> Iterator[Figure]:
    n, paths = 500 if quick else 5000, files("discrete")
    pool, random = sc.read_pool(paths["pool"], paths["attributes"]), np.random.default_rng(1)
    people = pd.DataFrame({"true_theta": random.normal(size=n), "school": random.integers(10, size=n)})
    # A test without rules is the quickest to give, so reported scores add the largest share to it.
    simulate = partial(sc.simulate, sc.Design(pool, length=20), thetas=people, seed=1, workers=1)
    simulate(thetas=people[:20])
    bare = cpu_seconds(simulate, repeats=2)
    whole = cpu_seconds(partial(simulate, scale=SCALE, subscores="AREA", groups="school"), repeats=2)
    yield Figure(f"{n:,} tests, without reported scores", bare, unit="s")
    yield Figure(f"{n:,} tests, added by them", 100 * (whole / bare - 1), target="20", unit="%")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate().responses.to_csv(folder / "long.csv", index=False)
        read = partial(sc.read_responses, folder / "long.csv", pool)
        yield Figure(f"reading {20 * n:,} responses in long format", cpu_seconds(read), unit="s")
        summed = partial(sc.score, pool, read(), "summed-eap")
        yield Figure(f"summed-score EAP of {n:,} adaptive tests", cpu_seconds(summed), unit="s")

        study, *_ = write_starter(folder, "health")
        battery = partial(sc.run_study, study, "battery", examinees=n, workers=1, no_report=True)
        yield Figure(f"battery of 3 domains, {n:,} examinees", cpu_seconds(battery), unit="s")
        found = sc.read_results(folder / "battery").summary()["statistics"]
        yield Figure("items if the domains are given alone", found["mean_length_alone"])
        yield Figure("items saved by the battery", found["items_saved"])
