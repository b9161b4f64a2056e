"""Runs a batch of tests and gives its log, which holds the θ at which each item was chosen."""

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.simulation.administer import Respondents, administer
from shadowcat.streams import Streams

CLASSIC = [
    *("max-info", "urry", "linear", "random", "randomesque", "54321", "cluster", "interval-info"),
    *("a-strat", "a-strat-b-block", "max-info-strat", "max-info-b-block"),
]


def run(design, examinees, seed=0):
    """`examinees` is a count, or their places in the cohort."""
    index = np.arange(examinees) if isinstance(examinees, int) else np.array(examinees)
    streams = Streams.of(seed, index)
    return administer(
        Batch(design, Examinees(streams, index)), Respondents(streams.fork("θ").normal(1)[:, 0])
    )


def choices(log):
    """Each choice made, as (θ, the items before it, the item)."""
    for thetas, items in zip(log.selection_theta, log.item.tolist(), strict=True):
        for position, item in enumerate(items):
            yield thetas[position], items[:position], item
