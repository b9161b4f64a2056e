"""Runs batches in this process, in spawned processes, or on joblib's active back end, such as Dask."""

import os
import pickle
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from shadowcat.errors import InputError, ShadowcatError
from shadowcat.simulation.job import BatchJob, BatchOutcome, BatchResults, Exposures

RunBatches = Callable[[list[range], Exposures], Iterator[BatchOutcome]]

# A job may tell this how many examinees' worth of its batch is done. It only listens in the main process.
within_batch: ContextVar[Callable[[int], None] | None] = ContextVar("within_batch", default=None)

# One job a thread: a Dask worker may have several threads, and a job's solver state is not for sharing.
_held = threading.local()


@contextmanager
def batch_runner(
    job: BatchJob, pack: Callable[[Any], Any], workers: int | None, advance: Callable[[int], None]
) -> Iterator[RunBatches]:
    """Gives a function that runs batches side by side, and yields their outcomes in order."""
    if workers is None:
        # Only a caller who has imported joblib can be inside its `parallel_config`.
        workers = sys.modules["joblib"].effective_n_jobs(None) if "joblib" in sys.modules else 1

    def here(batches: list[range], exposures: Exposures) -> Iterator[BatchOutcome]:
        for batch in batches:
            token = within_batch.set(advance)
            try:
                outcome = _run(job, batch, exposures)
            finally:
                within_batch.reset(token)
            yield outcome

    if workers == 1:
        yield here
        return

    import cloudpickle
    from joblib import Parallel, delayed

    try:
        # As an array, a large job is shared through a memory map, not sent again with each batch.
        pickled, key = np.frombuffer(cloudpickle.dumps((job, pack)), dtype=np.uint8), uuid.uuid4().hex
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"the design cannot be sent to workers: {error}") from None
    with Parallel(workers, return_as="generator", batch_size=1) as parallel:
        # The workers start up while this process runs the first, small rounds.
        under_way = parallel(delayed(_load)(key, pickled, os.getpid()) for _ in range(workers))

        def there(batches: list[range], exposures: Exposures) -> Iterator[BatchOutcome]:
            nonlocal under_way
            if len(batches) == 1:
                return here(batches, exposures)
            list(under_way)
            under_way = parallel(
                delayed(_work)(key, pickled, os.getpid(), batch, exposures) for batch in batches
            )
            return under_way

        try:
            yield there
        except BrokenExecutor:
            raise ShadowcatError(
                "a worker process died; it may have been killed, or run out of memory"
            ) from None
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib remarks on the tasks that it cancels
                under_way.close()


def _load(key: str, pickled: Any, sender: int) -> None:
    if getattr(_held, "key", None) != key:
        _held.job, _held.key = pickle.loads(pickled), key
        if os.getppid() == sender:
            _end_with(sender)


def _work(key: str, pickled: Any, sender: int, batch: range, exposures: Exposures) -> BatchOutcome:
    _load(key, pickled, sender)
    job, pack = _held.job
    outcome = _run(job, batch, exposures)
    return BatchOutcome(outcome.updates, None, packed_results(job, pack, batch, [outcome.record]))


def _run(job: BatchJob, batch: range, exposures: Exposures) -> BatchOutcome:
    # The last digits of a matrix product can depend on the number of threads.
    with _libraries().limit(limits=1):
        return job.run(batch, exposures)


def packed_results(
    job: BatchJob, pack: Callable[[Any], Any], examinees: range, records: Sequence[Any]
) -> BatchResults:
    with _libraries().limit(limits=1):
        tables, tallies = job.results_of(examinees, records)
    return BatchResults({name: pack(table) for name, table in tables.items()}, tallies)


_libraries = cache(ThreadpoolController)


@cache
def _end_with(parent: int) -> None:
    """A killed parent cannot dismiss its workers, so they watch for that themselves."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
