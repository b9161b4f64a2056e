"""On-the-fly forms inside bands of ±0.5 score points and ±5% information at three θ values."""

from collections.abc import Iterator
from functools import partial

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds

THETA = (-1.0, 0.0, 1.0)


def design(items: int, length: int, **settings: object) -> sc.Design:
    """The bands lie about the curves of an average form."""
    pool = sc.generate_pool(items, "3PL", attributes={"AREA": list("abcde")}, seed=3)
    rules = [sc.Length(length), sc.Number("AREA", length // 5, length // 5)]
    for theta in THETA:
        score = length * pool.items.expected_score(theta).mean()
        information = length * pool.items.information(theta).mean()
        rules += [sc.Score(theta, score - 0.5, score + 0.5)]
        rules += [sc.Information(theta, 0.95 * information, 1.05 * information)]
    return sc.Design(pool, rules, selector="loft", **settings)


def _simulate(test: sc.Design, n: int) -> None:
    found = sc.simulate(test, n, seed=1, workers=1).summary()["statistics"]
    assert not found["tests_with_broken_rules"]


def run(quick: bool) -> Iterator[Figure]:
    n = 20 if quick else 1_000
    for name, exposure in {"": None, ", exposure at most 0.1": 0.1}.items():
        seconds = cpu_seconds(partial(_simulate, design(1500, 60, exposure=exposure), n))
        target = "" if quick else "under 60"
        yield Figure(f"{n:,} on-the-fly forms of 60 from 1,500{name}", seconds, target=target, unit="s")
