"""Runs a cohort in batches, on any number of workers, with the same result."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.quota import SMALLEST_SEGMENT, overshoots, since
from shadowcat.errors import refuse
from shadowcat.simulation.job import BatchJob, BatchOutcome, BatchResults, Exposures
from shadowcat.simulation.schedule import Schedule
from shadowcat.simulation.statistics.tally import Tally, merged
from shadowcat.simulation.workers import RunBatches, batch_runner, packed_results

# The largest batch, in examinee × item cells. Larger ones share more solves and take more memory.
BATCH_CELLS = 1_000_000
BATCH_EXAMINEES = 1_000
# The default for the most examinees between exposure updates; docs/methods/simulation.md has the evidence.
UPDATE_INTERVAL = 512
SHORTENING = 3  # a round that takes an exposure rate past its bound is cut to one in this many

Progress = Callable[[int, int], None]  # told (done, total)


@dataclass(eq=False)
class Totals:
    """Where a run stands: all that it needs to go on, besides the rows that it has stored."""

    done: int  # examinees
    exposures: Exposures
    tallies: dict[str, Tally]


@dataclass(frozen=True, eq=False)
class RunOutput:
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


@dataclass(frozen=True)
class RunOptions:
    """How a cohort is run. `simulate`, `compare` and `route` take each of these as a keyword.

    `workers` is the number of processes; results never depend on it. `update_interval` is the most examinees
    between exposure updates, and `batch_size` the most that are tested together. A `store` keeps the rows on
    disk, so that the run can be resumed. `progress` is a function that is told `(done, total)`.

    Example:
        simulate(design, 10_000, workers=2, update_interval=128)
    """

    workers: int | None = None
    update_interval: int | None = None
    batch_size: int | None = None
    store: Store | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        counts = self.workers, self.update_interval, self.batch_size
        refuse(
            f"the {name} must be 1 or more, not {count}"
            for name, count in zip(
                ("number of workers", "update interval", "batch size"), counts, strict=True
            )
            if count is not None and count < 1
        )

    def schedule(self, n: int, designs: Collection[Design], keep_shadow_tests: bool = False) -> Schedule:
        """For `n` examinees. There is no update interval where no design reads the usage counts."""
        limits = [limit for design in designs if (limit := design.selector.usage_interval())]
        if any(design.exposure for design in designs):
            limits.append(self.update_interval or UPDATE_INTERVAL)
        elif limits and self.update_interval:
            limits.append(self.update_interval)
        batch_size = self.batch_size or min(_largest_batch(design, keep_shadow_tests) for design in designs)
        return Schedule(n, batch_size, min(limits, default=None))


def _largest_batch(design: Design, keep_shadow_tests: bool) -> int:
    longest = design.program.longest
    cells = max(len(design.pool), 10 * longest, 4 * longest**2 * keep_shadow_tests)
    return max(1, min(BATCH_EXAMINEES, BATCH_CELLS // cells))


def run_job(
    job: BatchJob, schedule: Schedule, settings: RunOptions, identity: Callable[[], dict[str, Any]]
) -> RunOutput:
    """`identity` gives plain values that a resumed run must share with the first. Only a store needs it."""
    store, total = settings.store or MemoryStore(), schedule.n_examinees
    start = job.initial_exposures()
    shared = {} if settings.store is None else identity() | schedule.identity()
    totals = store.begin(shared, Totals(0, dict(start), {}))
    report = settings.progress or (lambda done, total: None)
    report(totals.done, total)
    workers = 1 if all(len(batches) == 1 for batches in schedule.rounds()) else settings.workers
    stored, records = totals.done, list[Any]()  # those of the examinees after the `stored` ones

    def store_results(results: BatchResults | None = None) -> None:
        nonlocal stored
        tables, tallies = results or packed_results(job, store.pack, range(stored, totals.done), records)
        for name, packed in tables.items():
            store.add(name, packed)
        for module, tally in tallies.items():
            totals.tallies[module] = merged(totals.tallies.get(module, {}), tally)
        stored = totals.done
        records.clear()

    with batch_runner(job, store.pack, workers, lambda ahead: report(totals.done + ahead, total)) as run:
        while totals.done < total:
            batches, outcomes = _next_round(schedule, start, totals, run)
            if records and len(batches) > 1:
                store_results()
            for outcome, batch in zip(outcomes, batches, strict=True):
                for module, update in outcome.updates.items():
                    totals.exposures[module] = totals.exposures[module].after(update)
                totals.done = batch.stop
                records.append(outcome.record)
                if len(batches) > 1 or totals.done >= min(total, stored + schedule.small_batch):
                    store_results(outcome.results)
                    # Within a round, the later batches need the exposure counts from before it.
                    if schedule.update_interval is None or batch is batches[-1]:
                        store.save(totals, totals.done == total)
                report(totals.done, total)
    return RunOutput(store.tables(), totals.exposures, totals.tallies)


def _next_round(
    schedule: Schedule, start: Exposures, totals: Totals, run: RunBatches
) -> tuple[list[range], Iterable[BatchOutcome]]:
    """A round stands in for tests taken one after another. One too long for that is run again, shorter."""
    batches = next(schedule.rounds(totals.done))
    if schedule.update_interval is None:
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
            elif size > 1 and overshoots(state, updates, schedule.n_examinees / batches[-1].stop):
                holds = False
        if holds:
            return batches, outcomes
        batches = schedule.batches(totals.done, totals.done + math.ceil(size / SHORTENING))
