"""Every feature, on a small and a large synthetic input, through Python and through the command.

The inputs are new at each run. `python -m benchmarks.bench_wide --help` says how to repeat a run.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

import shadowcat as sc
from benchmarks.harness import ONE_THREAD, Figure, Usage, note, run_shadowcat
from benchmarks.wide_cases import Case, cases
from shadowcat import data

TIMEOUT = 120  # seconds of wall time, for each run
QUICK = ("check-rules", "simulate-reported", "assemble-parallel", "*-plain", "shorten-optimal", "score-eap")
WAYS = ("Python", "command")


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        # The command's start takes most of the time, so it runs only one large case of each kind.
        passes = [(["*"], ["small"], WAYS), (["*"], ["large"], ["Python"]), (QUICK, ["large"], ["command"])]
        seed = random.randrange(10**6)
        for names, sizes, ways in [(QUICK, ["small"], WAYS)] if quick else passes:
            for work, used in measure(Path(folder), names, sizes, ways, seed):
                yield Figure(work, used.cpu_seconds, unit=f"s, at a peak of {used.peak_mb:.0f} MB")


def measure(
    root: Path, patterns: Sequence[str], sizes: Sequence[str], ways: Sequence[str], seed: int
) -> Iterator[tuple[str, Usage]]:
    from benchmarks.wide_inputs import write_inputs

    note(f"the seed of these inputs is {seed}")
    for size in sizes:
        if not (root / size).exists():
            _forked(write_inputs, root / size, size == "large", seed)
    if "Python" in ways:
        _warm_up(root)
    for name in (name for name in cases(False) if any(fnmatch(name, pattern) for pattern in patterns)):
        for size in sizes:
            folder, table = root / size, cases(size == "large")
            case = table[name]
            if case.after and not (folder / case.after).exists():
                _forked(
                    _in_python, table[case.after].kind, _write_study(folder, case.after, table[case.after])
                )
            study = _write_study(folder, name, case)
            for way in ways:
                work = f"{name}, {size}, {way}"
                if case.interrupted:
                    shutil.rmtree(folder / case.settings["out"], ignore_errors=True)
                    _forked(_half_way, case.kind, study)
                try:
                    if way == "Python":
                        yield work, _forked(_in_python, case.kind, study)
                    else:
                        status = int(name in ("check-conflict", "check-forms"))
                        yield (
                            work,
                            run_shadowcat(case.kind, "--config", study, timeout=TIMEOUT, status=status),
                        )
                except (RuntimeError, subprocess.TimeoutExpired, sc.ShadowcatError) as error:
                    note(f"{work} failed: {error}")


def _write_study(folder: Path, name: str, case: Case) -> Path:
    saving = {} if case.kind == "check" or "resume" in case.settings else {"out": name, "overwrite": True}
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps(saving | case.settings))
    return path


def _warm_up(root: Path) -> None:
    """Load the libraries and the compiled code, as for a script's second study."""
    sc.run_study(
        None, "simulate", **data.files("passages"), examinees=2, workers=1, out=root / "warm", overwrite=True
    )


def _in_python(kind: str, study: Path) -> Usage:
    signal.alarm(TIMEOUT)
    cpu, wall = time.process_time(), time.perf_counter()
    sc.run_study(study, kind)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )
    return Usage(time.process_time() - cpu, time.perf_counter() - wall, peak)


def _half_way(kind: str, study: Path) -> None:
    shares = [0.0]
    with suppress(sc.studies.CancelledError):
        sc.run_study(
            study,
            kind,
            progress=lambda at: shares.append(at.done / at.total if at.total else 0),
            cancelled=lambda: max(shares) >= 0.5,
        )


def _forked(call: Callable[..., Any], *arguments: object) -> Any:
    """Each run gets a copy of this process, so that it inherits no other's memory or caches."""
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        return child.submit(call, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_wide", epilog=", ".join(cases(False)))
    parser.add_argument("names", nargs="*", default=["*"], help="cases, or patterns such as 'score-*'")
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--way", choices=WAYS)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs, or that has them")
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)
    sizes, ways = (
        [options.size] if options.size else ["small", "large"],
        [options.way] if options.way else WAYS,
    )
    with TemporaryDirectory() as scratch:
        for work, used in measure(
            (options.keep or Path(scratch)).resolve(), options.names, sizes, ways, options.seed
        ):
            print(f"{work:45}{used.cpu_seconds:7.2f} s{used.peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
