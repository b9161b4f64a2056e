"""How a cohort is divided changes nobody's test, even where many items are equally good."""

import numpy as np
import pytest

import shadowcat as sc
from tests.adaptive.helpers import run
from tests.adaptive.test_any_design import REFRESHES, random_pool
from tests.routing.years import assessment_of

SELECTORS = ["max-info", "urry", "a-strat", "linear", "randomesque", "max-info", "mpwi"]
METHODS = [None, "hard", "big-m", "bayesian", "hard"]


def tied_design(seed):
    """A pool with only three difficulties and two slopes, under random rules."""
    rng = np.random.default_rng(seed)
    base = random_pool(rng)
    items = sc.Items.of(a=rng.choice([1.0, 2.0], len(base)), b=rng.choice([-1.0, 0.0, 1.0], len(base)))
    table = base.attributes.frame[["STID", "AREA", "LEVEL", "TIME", "NEW"]].reset_index(drop=True)
    options = [
        sc.Number("AREA", 1, 4),
        sc.Number("LEVEL == 0", 3, 3, weight=0.5),
        sc.Sum("TIME", 18, 36),
        sc.Enemy(list(rng.choice(base.ids[:36], 6, replace=False))),
        sc.FieldTest("NEW", 2),
        sc.Number("Per Passage", 2, 3),
    ]
    method, stops = METHODS[seed % len(METHODS)], rng.random() < 0.3
    return sc.Design(
        sc.Pool(items, base.ids, table),
        [rule for rule in options if rng.random() < 0.5],
        length=8,
        min_length=4 if stops else None,
        stop=sc.StopAtSE(0.55) if stops else (),
        selector=SELECTORS[seed % len(SELECTORS)],
        estimator=["eap", "mle", "map"][seed % 3],
        refresh=REFRESHES[rng.choice([0, 0, 0, 3, 4])],
        exposure=method and sc.ExposureControl(0.4, method, cuts=(0.0,)),
    )


@pytest.mark.parametrize("seed", range(14))
def test_any_batch_size_and_a_live_test_give_the_same_items(seed):
    design = tied_design(seed)
    whole, split = (sc.simulate(design, 20, seed=seed, batch_size=size) for size in (None, 1 + seed % 2))
    assert whole.responses.equals(split.responses)

    log = run(design, 3, seed=seed, exposure=whole.exposure_state, first=20).log
    for row in range(3):
        session = design.start(seed=seed, index=20 + row, exposure=whole.exposure_state)
        for item, score in zip(log.item[row], log.score[row], strict=True):
            if item >= 0:
                assert session.next_item() == design.pool.ids[item]
                session.record(score)
        assert session.finished


def test_a_routed_year_under_exposure_control_is_the_same_in_any_batches():
    assessment = assessment_of(design={"exposure": 0.3})
    whole, split = (sc.route(assessment, 16, seed=1, batch_size=size) for size in (None, 2))
    assert whole.responses.equals(split.responses)
