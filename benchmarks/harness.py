"""What every benchmark shares: the row that it reports, and ways to time work.

A benchmark is a file `bench_<name>.py` whose `run(quick)` yields `Figure` rows. One that sets
`ONLY_WHEN_NAMED = True` is left out of a plain `python -m benchmarks`.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")

# Linux counts a parent's peak memory towards its child's, so commands start from this small process.
LAUNCHER = """
import json, os, sys, time
begun = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(json.dumps([used.ru_utime + used.ru_stime, time.perf_counter() - begun, used.ru_maxrss]))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Figure:
    """One row of the table. Without `ratio`, it is peer / ours: how many times as fast we are."""

    work: str
    ours: float
    peer: float | None = None
    ratio: float | None = None
    target: str = ""
    unit: str = ""

    def __post_init__(self) -> None:
        if self.ratio is None and self.peer is not None and self.ours:
            object.__setattr__(self, "ratio", self.peer / self.ours)


@dataclass(frozen=True)
class Usage:
    """What a whole process took."""

    cpu_seconds: float
    wall_seconds: float
    peak_mb: float


def cpu_seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The CPU time of a call in this process; the least of `repeats`."""
    times = []
    for _ in range(repeats):
        begun = time.process_time()
        call()
        times.append(time.process_time() - begun)
    return min(times)


def run_process(
    *command: object, cwd: Path | str | None = None, timeout: float = 3600, status: int = 0
) -> Usage:
    """Run a command to its exit with `status`. Its CPU time includes the workers that it waits for."""
    cpu, wall, peak = json.loads(
        _output([sys.executable, "-S", "-c", LAUNCHER, *command], cwd, timeout, status)
    )
    return Usage(cpu, wall, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def run_shadowcat(
    *arguments: object, cwd: Path | str | None = None, timeout: float = 3600, status: int = 0
) -> Usage:
    return run_process(sys.executable, "-m", "shadowcat", *arguments, cwd=cwd, timeout=timeout, status=status)


def run_r(script: str | Path, *arguments: object, timeout: float = 600) -> dict[str, float]:
    """Run an R script of this folder. It times itself, and prints a `figure <name> <number>` line each.

    Raises `subprocess.TimeoutExpired` if it hangs, and `RuntimeError` if it fails.
    """
    lines = map(str.split, _output(["Rscript", HERE / script, *arguments], None, timeout).splitlines())
    return {words[1]: float(words[2]) for words in lines if words[:1] == ["figure"]}


@cache
def r_version(package: str) -> str | None:
    """The version of an R package; None where it, or R, is not installed."""
    if not shutil.which("Rscript"):
        return None
    code = f"cat(format(packageVersion('{package}')))"
    return subprocess.run(["Rscript", "-e", code], capture_output=True, text=True).stdout.strip() or None


def note(text: str) -> None:
    """Tell whoever is watching, without entering the table."""
    print(text, file=sys.stderr, flush=True)


def _output(command: list[object], cwd: Path | str | None, timeout: float, status: int = 0) -> str:
    words, pipe = [str(word) for word in command], subprocess.PIPE
    with subprocess.Popen(words, cwd=cwd, stdout=pipe, stderr=pipe, text=True, process_group=0) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode != status:
        raise RuntimeError(f"exit status {process.returncode}: {err[-2000:]}")
    return out
