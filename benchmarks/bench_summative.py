"""A state test with everything on: 40 scored items from 1,500, through the command."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import shadowcat as sc
from benchmarks.harness import Figure, run_shadowcat
from shadowcat.data import make_summative
from shadowcat.io import write_starter

TABLES = ("pool", "attributes", "passages", "constraints", "enemies")


def run(quick: bool) -> Iterator[Figure]:
    students = 200 if quick else 10_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_starter(folder, "summative")
        make_summative.write(folder, items=1500, size=2, examinees=students)
        command = "simulate", "--workers", 1, "--seed", 1, "--max-exposure", 0.3, "--thetas", "students.csv"
        whole = run_shadowcat(*command, "--config", "study.toml", "--out", "whole", cwd=folder)
        broken = sc.read_results(folder / "whole").summary()["statistics"]["broken_rules"]
        work = f"{students:,} students"
        yield Figure(f"{work}, with the report", whole.cpu_seconds, target="" if quick else "300", unit="s")
        yield Figure(f"{work}, peak memory", whole.peak_mb, target="500", unit="MB")
        yield Figure(f"{work}, broken rules", sum(broken.values()), target="0")
        # The same tests, without the scale, the subscores, the groups and the report.
        tables = [word for table in TABLES for word in (f"--{table}", f"{table}.csv")]
        bare = run_shadowcat(*command, *tables, "--no-report", "--out", "bare", cwd=folder)
    added = 100 * (whole.cpu_seconds / bare.cpu_seconds - 1)
    yield Figure(f"{work}, added by reporting", added, target="" if quick else "20", unit="%")
