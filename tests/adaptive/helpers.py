"""Small designs, and ways to run them."""

from functools import cache

import numpy as np
import pandas as pd

import shadowcat as sc
from shadowcat import data
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.simulation.administer import Respondents, administer
from shadowcat.streams import Streams
from tests.support import broken_rules


def pool_of(n=40, seed=0, **columns):
    """2PL items I0, I1, ... A column's values repeat down the pool."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {name: [values[i % len(values)] for i in range(n)] for name, values in columns.items()}
    )
    items = sc.Items.of(a=rng.uniform(0.7, 2.2, n), b=rng.normal(size=n))
    return sc.Pool(items, [f"I{i}" for i in range(n)], table if columns else None)


@cache
def synthetic(name):
    """(pool, blueprint)"""
    folder = data.folder(name)
    passages = folder / "passages.csv" if name == "passages" else None
    pool = sc.read_pool(folder / "pool.csv", folder / "attributes.csv", passages)
    return pool, sc.read_blueprint(folder / "constraints.csv")


def run(design, n, seed=0, exposure=None, first=0, **inputs):
    """A finished batch, with its shadow tests kept."""
    index = np.arange(first, first + n)
    batch = Batch(
        design, Examinees(Streams.of(seed, index), index, **inputs), exposure, keep_shadow_tests=True
    )
    administer(batch, Respondents(Streams.of(seed, index).fork("truth").normal(1)[:, 0]))
    return batch


def broken(batch):
    return list(broken_rules(batch.design.pool, batch.design.blueprint, batch.log.item))


def answer(session, n=1000, scores=(1, 0, 1, 1, 0)):
    """Answer up to n more items. The score depends on the position alone."""
    while n and not session.finished:
        session.next_item()
        session.record(scores[len(session.items) % len(scores)])
        n -= 1
    return session
