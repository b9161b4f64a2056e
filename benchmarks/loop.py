"""Times the whole loop: ours, and TestDesign's on its best solver."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.harness import note, r_version, run_r

SOLVERS = ("Rsymphony", "lpSolve", "Rglpk")


def shadowcat_ms(design: sc.Design, examinees: int) -> tuple[float, pd.DataFrame]:
    """CPU time a position of `simulate`, from drawing θ to the audited tables; and its responses."""
    sc.simulate(design, examinees=1, seed=0)  # loads the modules, as TestDesign's first call does
    begun = time.process_time()
    responses = sc.simulate(design, examinees=examinees, seed=1).responses
    return 1000 * (time.process_time() - begun) / len(responses), responses


def live_ms(design: sc.Design, earlier: int, examinees: int) -> float:
    """The mean of `live_positions`."""
    return float(np.mean(list(live_positions(design, earlier, examinees))))


def live_positions(design: sc.Design, earlier: int, examinees: int) -> Iterator[float]:
    """The CPU ms of each position of live tests, one after another. A test's start counts towards its first.

    They follow `earlier` simulated examinees, so that exposure control is at work.
    """
    rng, pool = np.random.default_rng(1), design.pool
    exposure = sc.simulate(design, earlier, seed=2).exposure_state if earlier else design.exposure_state()
    for index, theta in enumerate(rng.normal(size=examinees), start=earlier):
        drawn = pool.items.draw_scores(np.arange(len(pool)), np.full(len(pool), theta), rng.random(len(pool)))
        scores = dict(zip(pool.ids, drawn.tolist(), strict=True))
        begun = time.process_time()
        session = design.start(seed=1, index=index, exposure=exposure)
        while not session.finished:
            session.record(scores[session.next_item()])
            yield 1000 * (time.process_time() - begun)
            begun = time.process_time()
        exposure = session.added_to(exposure)


def testdesign_ms(
    name: str, paths: dict[str, Path], rate: float | None, seconds: float
) -> tuple[float, str, int] | None:
    """CPU time a position, the solver and the number of examinees; None without TestDesign.

    Each solver has a short trial. The fastest, and any close to it, then run for about `seconds`.
    """
    if not r_version("TestDesign"):
        return None
    files = [paths[option] for option in ("pool", "attributes", "constraints", "passages") if option in paths]

    def attempt(solver: str, examinees: int, timeout: float) -> dict[str, float] | None:
        try:
            return run_r("testdesign.R", solver, examinees, rate or 0, *files, timeout=timeout)
        except (subprocess.TimeoutExpired, RuntimeError) as error:
            cause = error if isinstance(error, RuntimeError) else f"no answer in {timeout:.0f} s"
            note(f"TestDesign on {name} with {solver}: {cause}")
            return None

    trials, timeout, few = {}, 120.0, max(2, round(seconds / 3))
    for solver in filter(r_version, SOLVERS):
        begun = time.perf_counter()
        if trial := attempt(solver, few, timeout):
            trials[solver] = trial
            timeout = min(timeout, 2 * (time.perf_counter() - begun) + 1)  # a solver this slow has lost
    finals: list[tuple[float, str, int]] = []
    for solver, trial in sorted(trials.items(), key=lambda pair: pair[1]["ms"]):
        if finals and trial["ms"] > 1.25 * trials[finals[0][1]]["ms"]:
            break
        examinees = max(few, round(1000 * seconds * few / (trial["ms"] * trial["positions"])))
        if final := attempt(solver, examinees, 10 * seconds + 30):
            finals.append((final["ms"], solver, examinees))
    return min(finals, default=None)
