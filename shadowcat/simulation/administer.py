"""Drives a batch of tests to its end with simulated or replayed responses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.arrays import Floats, Ints, RowWise
from shadowcat.simulation.response_times import Pace

# Once a block this large has been freed, glibc keeps smaller ones on its heap. Otherwise it hands each
# position's arrays back to the system, and a sixth of the time goes on getting them again.
HEAP_BYTES = 30_000_000


@dataclass(frozen=True, eq=False)
class Respondents(RowWise):
    """Where scores come from: recorded `scores`, (examinees, items) with -1 for none, or else true θ."""

    true_theta: Floats  # NaN where unknown
    scores: Ints | None = None
    pace: Pace | None = None  # where the design limits testing time


def administer(batch: Batch, respondents: Respondents, advance: Callable[[int], None] | None = None) -> Log:
    """`advance` is told, after each position, how many examinees' worth of the batch is done."""
    np.empty(HEAP_BYTES, dtype=np.uint8)
    # A draw belongs to the examinee and the item, so every design meets the same responses.
    items = batch.design.pool.items
    draws = batch.examinees.streams.fork("response").uniform(len(items) if respondents.scores is None else 0)
    while not batch.finished:
        item, rows = batch.next_items(), batch.rows
        seconds = None if respondents.pace is None else respondents.pace.seconds(rows, item)
        if respondents.scores is not None:
            batch.record(respondents.scores[rows, item].astype(np.int64), seconds)
        else:
            batch.record(items.draw_scores(item, respondents.true_theta[rows], draws[rows, item]), seconds)
        if advance is not None and not batch.finished:
            to_go = len(batch.rows) * (1 - batch.state.position / batch.state.length)
            advance(int(len(batch.examinees) - to_go))
    return batch.log
