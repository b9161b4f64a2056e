"""What a person waits for: the next item of a live test, and the command line."""

import sys
import time
from collections.abc import Iterator
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure, run_process, run_shadowcat


def live_ms(design: sc.Design, examinees: int) -> tuple[list[float], list[float]]:
    """The wall time of each `next_item()`, and of each `record()`."""
    rng, pool, choosing, recording = np.random.default_rng(1), design.pool, [], []
    exposure = sc.simulate(design, 5 * examinees, seed=2).exposure_state if design.exposure else None
    for index, theta in enumerate(rng.normal(size=examinees)):
        session = design.start(seed=1, index=index, exposure=exposure)
        while not session.finished:
            begun = time.perf_counter()
            item = session.next_item()
            choosing.append(1000 * (time.perf_counter() - begun))
            score = int(pool.items.draw_scores(pool.index([item]), np.array([theta]), rng.random(1))[0])
            begun = time.perf_counter()
            session.record(score)
            recording.append(1000 * (time.perf_counter() - begun))
    return choosing, recording


def resumed(design: sc.Design, examinees: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The CPU ms of each load, and of each load, response, choice and save, and the largest saved test."""
    rng, state = np.random.default_rng(1), sc.simulate(design, 200, seed=2).exposure_state
    (loads, steps), largest = np.zeros((2, examinees, design.program.longest)), 0
    for row in range(examinees):
        session = design.start(seed=1, index=200 + row, exposure=state)
        session.next_item()
        text = sc.io.session_to_json(session)
        for position in range(design.program.longest):
            begun = time.process_time()
            session = sc.io.session_from_json(text, design)
            loads[row, position] = time.process_time() - begun
            session.record(int(rng.integers(2)))
            if not session.finished:
                session.next_item()
            text = sc.io.session_to_json(session)
            steps[row, position], largest = time.process_time() - begun, max(largest, len(text))
    return 1000 * loads, 1000 * steps, largest


def run(quick: bool) -> Iterator[Figure]:
    for name in ("science", "reading") if cases.REAL else ("discrete", "passages"):
        design, examinees = sc.Design(*cases.from_files(name)), 10 if quick else 200
        live_ms(design, 1)  # loads the compiled code
        choosing, recording = live_ms(design, examinees)
        for share, label, limit in ((50, "median", 2), (99, "99th percentile", 20)):
            target = f"under {limit}" if name == "science" else ""
            ms = float(np.percentile(choosing, share))
            yield Figure(f"`next_item()` on {name}, {label}", ms, target=target, unit="ms, wall")
        yield Figure(f"`record()` on {name}, median", median(recording), unit="ms, wall")
        controlled = live_ms(design.replace(exposure=0.25), examinees)
        on, off = float(np.sum(controlled)) / examinees, sum(choosing + recording) / examinees
        yield Figure(
            f"a live test on {name}: exposure control against none", on, off, on / off, unit="ms, wall"
        )
        loads, steps, largest = resumed(design.replace(exposure=0.25), examinees // 4)
        for label, part in ("first", loads[:, :5]), ("last", loads[:, -5:]):
            yield Figure(f"loading a test on {name}, {label} five positions", float(part.mean()), unit="ms")
        yield Figure(f"an item on {name}, loaded and saved", float(steps.mean()), unit="ms")
        yield Figure(f"the largest saved test on {name}", largest / 1000, unit="KB")
    with TemporaryDirectory() as scratch:
        for word, target in (("--help", "under 0.3"), ("demo", "under 5")):
            runs = [run_shadowcat(word, cwd=scratch).wall_seconds for _ in range(1 if quick else 5)]
            yield Figure(f"`shadowcat {word}`, median", median(runs), target=target, unit="s, wall")
        if not quick:
            empty = f"NUMBA_CACHE_DIR={scratch}/compiled"
            first = run_process(
                "env", empty, sys.executable, "-m", "shadowcat", "demo", cwd=scratch
            ).wall_seconds
            yield Figure(
                "`shadowcat demo`, with nothing compiled yet", first, target="under 20", unit="s, wall"
            )
