"""maat's example study, beside maat on its best solver. Both times leave out reading the files."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import shadowcat as sc
from benchmarks.harness import Figure, cpu_seconds, note, r_version, run_r
from examples.through_year import synthetic_year
from tests.support import SHARED

SHEET = SHARED / "data/maat/module_definition_MATH_normal_N500_flexible.csv"
SOLVERS = ("Rsymphony", "lpSolve", "Rglpk")
UNIT = "ms an examinee"


def example(**settings: Any) -> sc.routing.Assessment:
    return sc.routing.Assessment(sc.read_modules(SHEET), cuts=sc.routing.MAAT_CUTS, **settings)


def maat_ms(solver: str, examinees: int) -> float:
    with suppress(subprocess.TimeoutExpired):
        seconds = run_r("maat_example.R", examinees, 1, solver, timeout=60 + 15 * examinees)["seconds"]
        return 1000 * seconds / examinees
    return float("inf")


def run(quick: bool) -> Iterator[Figure]:
    examinees, peers = (100, 4) if quick else (200, 10)
    assessment = example() if SHEET.exists() else synthetic_year()
    sc.route(assessment, 2, seed=0)  # loads the compiled code
    ours = 1000 * cpu_seconds(lambda: sc.route(assessment, examinees, seed=1)) / examinees
    if not SHEET.exists():
        note("maat's pools are absent, so synthetic ones stand in.")
        yield Figure("a routed year on synthetic pools", ours, unit=UNIT)
    elif r_version("maat") is None:
        note("maat is not installed, so there is no peer.")
        yield Figure("maat's example study", ours, unit=UNIT)
    else:
        installed = [solver for solver in SOLVERS if r_version(solver)]
        best = installed[0] if quick else min(installed, key=lambda solver: maat_ms(solver, 4))
        work = f"maat's example study: maat ({best}, {peers} examinees; ours {examinees})"
        yield Figure(work, ours, maat_ms(best, peers), None, "" if quick else "60 ×", UNIT)
