"""Blueprints with a binding time Sum, live, beside a plain MIP and TestDesign; `gfi`; and `check`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks import cases
from benchmarks.baseline import baseline_ms
from benchmarks.harness import Figure, cpu_seconds, note
from benchmarks.loop import live_ms, live_positions, shadowcat_ms, testdesign_ms
from shadowcat.studies.kinds.generate import pool_tables
from tests.mip.slow_designs import SLOW_DESIGNS, slow_design

UNIT = "ms a position"


def testdesign_timed_ms(pool: sc.Pool, seconds: float) -> tuple[float, str, int] | None:
    """TestDesign on the "timed" blueprint, at its default gap of 0.05."""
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
        files = {option: Path(scratch, f"{option}.csv") for option in ("pool", "attributes", "constraints")}
        for table, path in zip((*list(tables.values())[:2], rules), files.values(), strict=True):
            table.to_csv(path, index=False)
        return testdesign_ms("the timed blueprint", files, None, seconds)


def run(quick: bool) -> Iterator[Figure]:
    for name in SLOW_DESIGNS:
        design = sc.Design(*slow_design(name))
        responses = sc.simulate(design, 1, seed=0).responses  # also loads the solver
        tests, first = (2, 1) if quick else (12, 3)
        times = np.reshape(list(live_positions(design, 0, tests)), (tests, -1))
        yield Figure(f"{name}, live", float(times.mean()), unit=UNIT)
        yield Figure(f"{name}, 99th percentile", np.percentile(times, 99), target="under 250", unit="ms")
        # A whole test would take the plain MIP minutes, so both are timed on the hardest positions.
        ours, plain = float(times[:, :first].mean()), baseline_ms(design, responses[:first], 0)
        yield Figure(f"{name}, the first {first} positions: plain MIP", ours, plain, target="10 ×", unit=UNIT)
    pool, blueprint = slow_design("timed")
    design, peer, share = (
        sc.Design(pool, blueprint),
        testdesign_timed_ms(pool, 2 if quick else 8),
        10 if quick else 1,
    )
    if peer:
        note(f"TestDesign on the timed blueprint: {peer[1]}, {peer[2]} examinees")
    for work, ms, target in (
        ("one live examinee", live_ms(design, 0, 50 // share), ""),
        (f"{100 // share} examinees", shadowcat_ms(design, 100 // share)[0], "20 ×"),
        (f"{5_000 // share:,} examinees", shadowcat_ms(design, 5_000 // share)[0], ""),
    ):
        yield Figure(f"timed, {work}: TestDesign", ms, peer[0] if peer else None, target=target, unit=UNIT)
    name = "science" if cases.REAL else "discrete"
    design = sc.Design(*cases.from_files(name), selector="gfi")
    yield Figure(f"`gfi` on {name}", shadowcat_ms(design, 5 if quick else 30)[0], target="5", unit=UNIT)
    pool, blueprint = slow_design("passages")
    yield Figure(
        "`check` on 200 passages", cpu_seconds(lambda: sc.check(pool, blueprint)), target="2", unit="s"
    )
