"""Runs a cohort in batches, on any number of workers, with the same result."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.quota import SMALLEST_SEGMENT, overshoots, since
from shadowcat.errors import InputError
from shadowcat.simulation.job import Exposures, Job, Outcome
from shadowcat.simulation.statistics.tally import Tally, merged
from shadowcat.simulation.workers import workforce

# The largest batch, in examinee × item cells. Larger ones share more solves and take more memory.
BATCH_CELLS = 1_000_000
BATCH_EXAMINEES = 1_000
# A round is split among workers into batches of about this size. Smaller ones pay too much overhead.
SHARE = 256
# The default for the most examinees between exposure updates; docs/how-to/simulation.md has the measurements.
UPDATE_INTERVAL = 512
# Until it reaches the interval, a round holds max(2, the examinees so far // 4).
WARM_UP = 2, 4
SHORTENING = 3  # a round that takes an exposure rate past its bound is cut to one in this many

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


def rounds(job: Job, first: int = 0) -> Iterator[list[range]]:
    """The batches that may run side by side, as planned from examinee `first` on, whatever the workers."""
    total, interval = job.n_examinees, job.update_interval
    if interval is None:
        yield [batch for batch in _split(0, total, job.batch_size, whole=8) if batch.start >= first]
        return
    smallest, divisor = _warm_up(job)
    while first < total:
        last = min(total, first + min(interval, max(smallest, first // divisor)))
        yield _round(job, first, last)
        first = last


def _round(job: Job, first: int, last: int) -> list[range]:
    share = getattr(job, "share", SHARE)
    return _split(first, last, min(job.batch_size, share), whole=share // 4)


def _next_round(
    job: Job, start: Exposures, totals: Totals, run: Callable[[list[range], Exposures], Iterable[Outcome]]
) -> tuple[list[range], Iterable[Outcome]]:
    """A round stands in for tests taken one after another. One too long for that is run again, shorter."""
    batches = next(rounds(job, totals.done))
    if job.update_interval is None:
        return batches, run(batches, dict(totals.exposures))
    while True:
        outcomes, size = list(run(batches, dict(totals.exposures))), batches[-1].stop - totals.done
        holds = True
        for module, state in totals.exposures.items():
            updates = [outcome.updates[module] for outcome in outcomes if module in outcome.updates]
            own = since(start[module], state)
            if own is not state and overshoots(own, updates, smallest=SMALLEST_SEGMENT):
                # This cohort must hold the maximum by itself, so it loses the room that earlier ones left.
                totals.exposures[module], holds = own, False
            elif size > 1 and overshoots(state, updates, job.n_examinees / batches[-1].stop):
                holds = False
        if holds:
            return batches, outcomes
        batches = _round(job, totals.done, totals.done + math.ceil(size / SHORTENING))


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
    start = job.initial_exposures()
    totals = store.begin({**(identity or {}), **plan}, Totals(0, dict(start), {}))
    report = progress or (lambda done, total: None)
    report(totals.done, total)
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be 1 or more, not {workers}")
    if all(len(batches) == 1 for batches in rounds(job)):
        workers = 1
    with workforce(job, store.pack, workers, lambda ahead: report(totals.done + ahead, total)) as run:
        while totals.done < total:
            batches, outcomes = _next_round(job, start, totals, run)
            for outcome, batch in zip(outcomes, batches, strict=True):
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
