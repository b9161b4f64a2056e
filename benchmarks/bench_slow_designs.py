"""Blueprints with a binding time Sum, live, beside a plain MIP and TestDesign; `gfi`; and `check`."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks import cases
from benchmarks.baseline import baseline_ms
from benchmarks.harness import Figure, cpu_seconds, r_version, run_r
from benchmarks.loop import shadowcat_ms
from shadowcat.studies.kinds.generate import pool_tables
from tests.mip.slow_designs import SLOW_DESIGNS, slow_design

UNIT = "ms a position"


def live_ms(design: sc.Design, examinees: int) -> np.ndarray:
    """The CPU time of each position of live tests, one row a test."""
    rng, pool, times = np.random.default_rng(1), design.pool, []
    for index, theta in enumerate(rng.normal(size=examinees)):
        session = design.start(seed=1, index=index)
        while not session.finished:
            begun = time.process_time()
            item = pool.index([session.next_item()])
            session.record(int(pool.items.draw_scores(item, np.array([theta]), rng.random(1))[0]))
            times.append(time.process_time() - begun)
    return 1000 * np.reshape(times, (examinees, -1))


def testdesign_timed_ms(pool: sc.Pool, examinees: int) -> float:
    """TestDesign on the "timed" blueprint, with Rsymphony and its default gap of 0.05."""
    tables = pool_tables(pool)
    rows = [
        ("Number", "", 40, 40),
        ("Number", "AREA", 6, 7),
        ("Number", "DOK", 12, 15),
        ("Sum", "SEC", 2200, 2400),
    ]
    rules = pd.DataFrame(rows, columns=["TYPE", "CONDITION", "LB", "UB"]).assign(ONOFF="")
    rules.insert(1, "WHAT", "Item")
    rules.insert(0, "CONSTRAINT_ID", [f"C{n}" for n in range(len(rules))])
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{n}.csv") for n in range(3)]
        for table, path in zip((*list(tables.values())[:2], rules), files, strict=True):
            table.to_csv(path, index=False)
        return run_r("testdesign.R", "Rsymphony", examinees, 0, *files)["ms"]


def run(quick: bool) -> Iterator[Figure]:
    for name in SLOW_DESIGNS:
        design = sc.Design(*slow_design(name))
        responses = sc.simulate(design, 1, seed=0).responses  # also loads the solver
        times, first = live_ms(design, 2 if quick else 12), 1 if quick else 3
        yield Figure(f"{name}, live", float(times.mean()), unit=UNIT)
        yield Figure(f"{name}, 99th percentile", np.percentile(times, 99), target="under 250", unit="ms")
        # A whole test would take the plain MIP minutes, so both are timed on the hardest positions.
        ours, plain = float(times[:, :first].mean()), baseline_ms(design, responses[:first], 0)
        yield Figure(f"{name}, the first {first} positions: plain MIP", ours, plain, target="10 ×", unit=UNIT)
    pool, blueprint = slow_design("timed")
    ours = shadowcat_ms(sc.Design(pool, blueprint), 20 if quick else 100)[0]
    peer = testdesign_timed_ms(pool, 1 if quick else 4) if r_version("TestDesign") else None
    yield Figure("timed, simulated: TestDesign (Rsymphony)", ours, peer, target="20 ×", unit=UNIT)
    name = "science" if cases.REAL else "discrete"
    design = sc.Design(*cases.from_files(name), selector="gfi")
    yield Figure(f"`gfi` on {name}", shadowcat_ms(design, 5 if quick else 30)[0], target="5", unit=UNIT)
    pool, blueprint = slow_design("passages")
    yield Figure(
        "`check` on 200 passages", cpu_seconds(lambda: sc.check(pool, blueprint)), target="2", unit="s"
    )
