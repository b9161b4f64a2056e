"""Runs the benchmarks and prints their figures as Markdown."""

import argparse
import importlib
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import HERE, ONE_THREAD, Figure, r_version

LIBRARIES = ("shadowcat-engine", "numpy", "scipy", "pandas", "highspy", "numba")
R_PACKAGES = ("TestDesign", "maat", "Rsymphony", "lpSolve", "Rglpk")


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in LIBRARIES)]
    versions += [f"{name} {r_version(name)}" for name in R_PACKAGES if r_version(name)]
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {platform.system()}. "
        f"{', '.join(versions)}. CPU time with one BLAS thread, unless a row says otherwise."
    )


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def row(figure: Figure) -> str:
    ratio = "" if figure.ratio is None else f"{number(figure.ratio)} ×"
    cells = figure.work, number(figure.ours), number(figure.peer), ratio, figure.target or "", figure.unit
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    names = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=f"any of {', '.join(names)}")
    parser.add_argument("--quick", action="store_true", help="small runs, for rough figures")
    options = parser.parse_args()
    if strange := set(options.names) - set(names):
        parser.error(f"no benchmark is called {', '.join(sorted(strange))}; choose from {', '.join(names)}")

    # Before NumPy loads; child processes, R among them, inherit it.
    os.environ.update(ONE_THREAD)
    print(machine())
    for name in options.names or names:
        benchmark = importlib.import_module(f"benchmarks.bench_{name}")
        if not options.names and getattr(benchmark, "ONLY_WHEN_NAMED", False):
            continue
        print(f"\n### {name}{' (quick)' if options.quick else ''}\n")
        print("| work | shadowcat | peer | ratio | target | unit |\n|---|--:|--:|--:|---|---|")
        for figure in benchmark.run(options.quick):
            print(row(figure), flush=True)


if __name__ == "__main__":
    main()
