"""A million tests through the checker, on every pool and under every kind of design.

Each design first runs for a few seconds. The quickest then make up the number.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import shadowcat as sc
from benchmarks import bench_licensure, bench_loft, bench_panels, cases
from benchmarks.harness import Figure
from shadowcat import data

ONLY_WHEN_NAMED = True
TESTS = 1_000_000
SECONDS = 2.0  # of CPU, for each design
CHUNK = 20_000  # tests whose tables are in memory at once
QUICKEST = 6
VARIANTS = {
    "": {},
    ", exposure control": {"exposure": 0.25},
    ", variable length": {"stop": sc.StopAtSE(0.35)},
}


def designs() -> Iterator[tuple[str, Callable[[], sc.Design]]]:
    for name in (*cases.REAL, *data.POOLS):
        for variant, settings in VARIANTS.items():
            yield name + variant, partial(sc.Design, *cases.from_files(name), **settings)
    for kind in cases.KINDS:
        for size in cases.SIZES:
            yield f"{kind}, {size:,} items", partial(sc.Design, *cases.generated(kind, size))

    prices = sc.ExposureControl(0.25, method="price")
    yield "exposure prices", partial(sc.Design, *cases.from_files("discrete"), exposure=prices)
    pool = sc.generate_pool(500, "3PL", seed=3)
    for route_by in ("information", "number-correct"):
        yield (
            f"panel, {route_by}",
            partial(sc.Design, pool, panels=bench_panels.panel(pool, 12), route_by=route_by),
        )
    yield "on the fly", partial(bench_loft.design, 1500, 60, exposure=0.1)
    shares = [sc.Share(f"AREA == '{name}'", p - 0.03, p + 0.03) for name, p in bench_licensure.SHARES.items()]
    exam = partial(sc.Design, bench_licensure.synthetic_pool(), [sc.Length(60, 135), *shares])
    yield "shares, SPRT", partial(exam, stop=sc.SPRT(), selector="at-cut")
    yield "shares, GLR, testing time", partial(exam, stop=sc.GLR(), testing_time=9000)


def run(quick: bool) -> Iterator[Figure]:
    tests, broken, kept = Counter[str](), Counter[str](), {}

    def give(name: str, count: int) -> None:
        result = sc.simulate(kept[name], count, seed=tests.total(), workers=1)
        tests[name] += count
        broken[name] += sum(result.summary()["statistics"]["broken_rules"].values())

    for name, make in designs():
        kept[name], count, end = make(), 8, time.process_time() + (0 if quick else SECONDS)
        give(name, count)
        while time.process_time() < end:
            give(name, count := min(3 * count, CHUNK))
    for name, _ in cycle(tests.most_common(QUICKEST)):
        if quick or tests.total() >= TESTS:
            break
        give(name, CHUNK)
    for name, count in tests.items():
        yield Figure(f"{name}: {count:,} tests", broken[name], target="0", unit="broken rules")
    yield Figure(f"all {tests.total():,} tests", broken.total(), target="0", unit="broken rules")
