"""Eligibility control against exposure prices on the real pools: precision, rates, overlap and time."""

import time
from collections.abc import Iterator

import numpy as np

import shadowcat as sc
from benchmarks.harness import Figure, note
from tests.support import SHARED, real

ONLY_WHEN_NAMED = True
MAXIMUM = 0.25
WELL_FILLED = 200  # examinees in a segment
POOLS = ("bayes", "science", "maat", "fatigue", "reading")
METHODS = ("none", "hard", "price")


def run(quick: bool) -> Iterator[Figure]:
    if not SHARED.is_dir():
        note("the real pools are absent, so exposure prices are not measured")
        return
    for name in POOLS[:1] if quick else POOLS:
        for method in METHODS:
            yield from measure(name, method, 1000 if quick else 5000)


def measure(name: str, method: str, n: int) -> Iterator[Figure]:
    design = sc.Design(
        *real(name), exposure=None if method == "none" else sc.ExposureControl(MAXIMUM, method)
    )
    began = time.process_time()
    design.exposure_state()
    warmed = time.process_time()
    result = sc.simulate(design, examinees=n, seed=1, workers=1)
    seconds, statistics = time.process_time() - warmed, result.summary()["statistics"]
    label, items, segments = f"{name}, {method}", result.items, result.segments
    yield Figure(f"{label}: mean error variance", 100 * np.mean(result.examinees.se**2), unit="θ² / 100")
    yield Figure(f"{label}: RMSE", statistics["rmse"], unit="θ")
    unforced = items[~items.item_id.isin(design.forced_items())]
    yield Figure(f"{label}: highest rate", unforced.exposure_rate.max(), unit="rate")
    highest = segments[segments.examinees >= WELL_FILLED].max_unforced_exposure.max()
    yield Figure(f"{label}: highest rate in a segment", highest, unit="rate")
    yield Figure(f"{label}: overlap", statistics["overlap_rate"], unit="rate")
    yield Figure(f"{label}: invalid tests", statistics["tests_with_broken_rules"], target="0", unit="tests")
    yield Figure(f"{label}: a position", 1000 * seconds / result.examinees.n_items.sum(), unit="ms")
    if method == "price":
        yield Figure(f"{label}: warm-up", warmed - began, unit="s")
