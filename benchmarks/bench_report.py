"""The report, pool advice and short forms, on synthetic pools."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds, run_shadowcat
from shadowcat.data import files
from shadowcat.forms.advice.advise import advise
from shadowcat.io.results import write_results


def synthetic(name: str) -> tuple[sc.Pool, sc.Blueprint]:
    paths = files(name)
    pool = sc.read_pool(paths["pool"], paths["attributes"], paths.get("passages"))
    return pool, sc.read_blueprint(paths["constraints"])


def report(examinees: int) -> Iterator[Figure]:
    """`shadowcat report` in a new process, plus the advice that a run works out before it."""
    pool, blueprint = synthetic("discrete")
    # The rules change little in the page, and without them the simulation takes seconds.
    result = sc.simulate(sc.Design(pool, length=20), examinees, seed=1)
    used, targets = result.items.query("count > 0")["item_id"], examinees == 10_000
    with TemporaryDirectory() as folder:
        write_results(result, folder)
        advice = cpu_seconds(lambda: advise(pool, blueprint, used=used))
        sc.report.write_report(folder, advise(pool, blueprint, used=used))
        usage, size = run_shadowcat("report", folder), Path(folder, "report.html").stat().st_size
    work = f"report, {examinees:,} examinees"
    yield Figure(f"{work}, with advice", usage.cpu_seconds + advice, target="< 5" * targets, unit="s")
    yield Figure(f"{work}, file size", size / 1e6, target="< 3" * targets, unit="MB")
    yield Figure(f"{work}, peak memory", usage.peak_mb, unit="MB")


def run(quick: bool) -> Iterator[Figure]:
    for examinees in [10_000] if quick else [10_000, 100_000]:
        yield from report(examinees)

    pool, blueprint = synthetic("discrete")
    rng = np.random.default_rng(1)
    enemies = [sc.Enemy(rng.choice(pool.ids, 2, replace=False), id=f"E{n}") for n in range(3000)]
    for work, call in {
        "advice, 500 items, 3,000 enemy rules": lambda: advise(pool, [*blueprint.rules, *enemies]),
        "shorten, 500 items with rules, optimal": lambda: sc.shorten(pool, blueprint),
        "shorten, 500 items with rules, optimal θ targets": lambda: sc.shorten(
            pool, blueprint, aim="theta-target"
        ),
    }.items():
        yield Figure(work, cpu_seconds(call), unit="s")
    if not quick:
        large = sc.Pool(sc.Items.of(a=rng.uniform(0.5, 2, 50_000), b=rng.normal(size=50_000)))
        yield Figure(
            "shorten, 50,000 items, optimal", cpu_seconds(lambda: sc.shorten(large, length=40)), unit="s"
        )
