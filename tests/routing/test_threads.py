"""Live tests and years that end together."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shadowcat as sc
from tests.routing.years import assessment_of, pool_of

THREADS = 16


@pytest.fixture
def together(monkeypatch):
    """Runs an action on each test at once. Adding is slowed, so unguarded threads would overlap."""
    added_to, gate = sc.Session.added_to, threading.Barrier(THREADS, timeout=60)

    def slowly(self, exposure):
        time.sleep(0.005)
        return added_to(self, exposure)

    def run(action, tests):
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(lambda test: (gate.wait(), action(test)), tests))

    monkeypatch.setattr(sc.Session, "added_to", slowly)
    return run


def answer(test, items=4):
    for n in range(items):
        test.record(n % 2, test.next_item())


def test_years_are_each_counted_once(together):
    assessment, exposures = assessment_of(design={"exposure": 0.5}), {}
    years = [assessment.start(seed=1, index=n, exposures=exposures) for n in range(THREADS)]
    together(answer, years)
    (state,) = exposures.values()
    given = [answer.item for year in years for answer in year.history()[0].course.answers]
    assert state.usage.tests == THREADS
    assert state.usage.counts.tolist() == [given.count(item) for item in pool_of(4).ids]


def test_live_tests_are_each_counted_once(together):
    design = sc.Design(pool_of(4), length=4, exposure=0.5)
    shared = sc.SharedExposure(design.exposure_state())
    sessions = [design.start(seed=1, index=n, exposure=shared.state) for n in range(THREADS)]
    together(lambda session: (answer(session), shared.add(session), shared.add(session)), sessions)
    assert shared.state.usage.tests == THREADS
    assert np.array_equal(shared.state.usage.counts, sum(design.pool.mask(s.items) * 1 for s in sessions))
