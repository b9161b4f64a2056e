"""Runs a cohort in batches, on any number of workers, with the same result."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.errors import InputError
from shadowcat.simulation.job import Exposures, Job
from shadowcat.simulation.tally import Tally, merged
from shadowcat.simulation.workers import workforce

# The largest batch, in examinee × item cells. Larger ones share more solves and take more memory.
BATCH_CELLS = 1_000_000
BATCH_EXAMINEES = 1_000
# A round is split among workers into batches of about this size. Smaller ones pay too much overhead.
SHARE = 256
# The default for the most examinees between exposure updates; docs/simulation.md has the measurements.
UPDATE_INTERVAL = 512
# Until it reaches the interval, a round holds max(2, the examinees so far // 4).
WARM_UP = 2, 4

Progress = Callable[[int, int], None]  # told (done, total)


@dataclass(eq=False)
class Totals:
    """Where a run stands: all that it needs to go on, besides the rows that it has stored."""

    done: int  # examinees
    exposures: Exposures
    tallies: dict[str, Tally]


@dataclass(frozen=True, eq=False)
class Run:
    tables: dict[str, pd.DataFrame]  # without those that the store leaves on disk
    exposures: Exposures
    tallies: dict[str, Tally]


class Store(Protocol):
    """Where a run's rows go. `io.checkpoints.Checkpoint` keeps them on disk."""

    @property
    def pack(self) -> Callable[[pd.DataFrame], Any]:
        """Makes a table ready for `add`. It runs on the workers, so it must pickle."""

    def begin(self, identity: Mapping[str, Any], fresh: Totals) -> Totals:
        """Where to start. A store with earlier work refuses another `identity`."""

    def add(self, name: str, packed: Any) -> None: ...

    def save(self, totals: Totals, last: bool) -> None:
        """The run could be resumed from here."""

    def tables(self) -> dict[str, pd.DataFrame]: ...


class MemoryStore:
    pack = staticmethod(pd.DataFrame)

    def __init__(self) -> None:
        self._parts: dict[str, list[pd.DataFrame]] = {}

    def begin(self, identity: Mapping[str, Any], fresh: Totals) -> Totals:
        return fresh

    def add(self, name: str, packed: pd.DataFrame) -> None:
        self._parts.setdefault(name, []).append(packed)

    def save(self, totals: Totals, last: bool) -> None:
        pass

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: pd.concat(self._parts.pop(name), ignore_index=True) for name in list(self._parts)}


def default_batch_size(design: Design, keep_shadow_tests: bool = False) -> int:
    longest = design.program.longest
    cells = max(len(design.pool), 10 * longest, 4 * longest**2 * keep_shadow_tests)
    return max(1, min(BATCH_EXAMINEES, BATCH_CELLS // cells))


def update_interval(design: Design, wanted: int | None = None) -> int | None:
    """The most examinees between updates of the usage counts; None if the design never reads them."""
    if wanted is not None and wanted < 1:
        raise InputError(f"the update interval must be 1 or more, not {wanted}")
    limits = [design.selector.usage_interval(), (wanted or UPDATE_INTERVAL) if design.exposure else None]
    return min((limit for limit in (*limits, wanted) if limit), default=None) if any(limits) else None


def rounds(job: Job) -> Iterator[list[range]]:
    """The batches that may run side by side. They depend on the job alone, never on the workers."""
    first, total, interval = 0, job.n_examinees, job.update_interval
    if interval is None:
        yield _split(0, total, job.batch_size, whole=8)
        return
    share, (smallest, divisor) = getattr(job, "share", SHARE), _warm_up(job)
    while first < total:
        last = min(total, first + min(interval, max(smallest, first // divisor)))
        yield _split(first, last, min(job.batch_size, share), whole=share // 4)
        first = last


def _warm_up(job: Job) -> tuple[int, int]:
    return getattr(job, "warm_up", WARM_UP)


def _split(first: int, last: int, most: int, whole: int) -> list[range]:
    """One batch of up to `whole`, or an even number of equal ones, so that no worker of a pair waits."""
    size = last - first
    count = 1 if size <= min(most, whole) else min(size, 2 * math.ceil(size / most / 2))
    return [range(*ends) for ends in itertools.pairwise(first + size * k // count for k in range(count + 1))]


def run_job(
    job: Job,
    *,
    workers: int | None = None,
    store: Store | None = None,
    progress: Progress | None = None,
    identity: Mapping[str, Any] | None = None,
) -> Run:
    """`identity` holds plain values that a resumed run must share with the first."""
    store, total = store or MemoryStore(), job.n_examinees
    plan = {"examinees": total, "batches": [job.batch_size, job.update_interval, *_warm_up(job)]}
    totals = store.begin({**(identity or {}), **plan}, Totals(0, job.initial_exposures(), {}))
    report = progress or (lambda done, total: None)
    report(totals.done, total)
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be 1 or more, not {workers}")
    if all(len(batches) == 1 for batches in rounds(job)):
        workers = 1
    with workforce(job, store.pack, workers, lambda ahead: report(totals.done + ahead, total)) as run:
        for batches in rounds(job):
            batches = [batch for batch in batches if batch.start >= totals.done]
            if not batches:
                continue
            for outcome, batch in zip(run(batches, dict(totals.exposures)), batches, strict=True):
                for name, packed in outcome.tables.items():
                    store.add(name, packed)
                for module, update in outcome.updates.items():
                    totals.exposures[module] = totals.exposures[module].after(update)
                for module, tally in outcome.tallies.items():
                    totals.tallies[module] = merged(totals.tallies.get(module, {}), tally)
                totals.done = batch.stop
                # Within a round, the later batches need the exposure counts from before it.
                if job.update_interval is None or batch is batches[-1]:
                    store.save(totals, totals.done == total)
                report(totals.done, total)
    return Run(store.tables(), totals.exposures, totals.tallies)
