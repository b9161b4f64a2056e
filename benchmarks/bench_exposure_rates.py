"""Whether a maximum exposure of 0.25 holds in each θ segment on the real pools, and what it costs in RMSE."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.harness import Figure, note
from tests.support import SHARED, real

ONLY_WHEN_NAMED = True
MAXIMUM = 0.25
POOLS = ("bayes", "science", "reading", "fatigue", "maat")
WELL_FILLED = 100  # examinees in a segment
PUBLISHED = sc.ExposureControl(MAXIMUM, acceleration=1, spill_correction=False)


def run(quick: bool) -> Iterator[Figure]:
    if not SHARED.is_dir():
        note("the real pools are absent, so exposure rates are not measured")
        return
    reference = pd.read_csv(SHARED / "reference/testdesign_simulation.csv")
    peer = reference[reference.exposure_control == "eligibility"].set_index("pool").rmse
    runs = [(name, "default", sc.ExposureControl(MAXIMUM)) for name in POOLS]
    runs += [("bayes", method, sc.ExposureControl(MAXIMUM, method)) for method in ("big-m", "bayesian")]
    for name, form, control in runs[:1] if quick else [*runs, ("bayes", "unaccelerated", PUBLISHED)]:
        yield from measure(name, form, control, 1000 if quick else 5000, peer.get(name))


def measure(
    name: str, form: str, control: sc.ExposureControl, n: int, peer_rmse: float | None
) -> Iterator[Figure]:
    design = sc.Design(*real(name), exposure=control)
    result = sc.simulate(design, examinees=n, seed=1)
    label, people, forced = f"{name}, {form}", result.examinees, design.forced_items()
    note(f"{label}: forced items: {', '.join(forced) or 'none'}")
    given = result.responses[~result.responses.item_id.isin(forced)]
    for column, by in (("theta", "estimated"), ("true_theta", "true")):
        segment = pd.Series(control.segment_of(people[column]), index=people.examinee)
        tests = segment.value_counts().loc[lambda size: size >= WELL_FILLED]
        rates = (pd.crosstab(given.examinee.map(segment), given.item_id).max(axis=1) / tests).dropna()
        errors = (rates - MAXIMUM) / np.sqrt(MAXIMUM * (1 - MAXIMUM) / tests)
        target = "<= 4" if (form, by) == ("default", "estimated") else ""
        yield Figure(f"{label}: highest rate by {by} θ", rates.max(), unit="rate")
        yield Figure(f"{label}: furthest over {MAXIMUM} by {by} θ", errors.max(), target=target, unit="SE")
    highest = given.item_id.value_counts().max() / n
    errors = (highest - MAXIMUM) / np.sqrt(MAXIMUM * (1 - MAXIMUM) / n)
    yield Figure(f"{label}: furthest over {MAXIMUM} overall", errors, target="<= 2", unit="SE")
    yield Figure(f"{label}: mean SE", people.se.mean(), unit="θ")
    statistics = result.summary()["statistics"]
    yield Figure(f"{label}: RMSE", statistics["rmse"], peer_rmse, unit="θ")
    yield Figure(f"{label}: bans given up", people.bans_relaxed.mean(), unit="per test")
    yield Figure(f"{label}: invalid tests", statistics["tests_with_broken_rules"], target="0", unit="tests")
