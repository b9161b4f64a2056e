"""Starts, Dodd's rule and stoppers, each against a direct statement."""

import numpy as np
import pytest
from scipy import stats

import shadowcat as sc
from tests.selectors.running import run

POOL = sc.generate_pool(120, "2PL")


@pytest.mark.parametrize(
    ("start", "law"),
    [(sc.UniformStart(), stats.uniform(-5, 10)), (sc.NormalStart(1, 0.5), stats.norm(1, 0.5))],
)
def test_random_starts_have_their_distribution_and_choose_the_first_item(start, law):
    log = run(sc.Design(POOL, length=1, start_theta=start), 2000)
    assert stats.kstest(log.selection_theta[:, 0], law.cdf).pvalue > 0.001
    assert (log.item[:, 0] == POOL.items.information(log.selection_theta[:, 0]).argmax(axis=1)).all()


@pytest.mark.parametrize(("score", "steps", "end"), [(1, [2, 2.5, 2.75], 6), (0, [-0.5, -1.25, -1.625], -6)])
def test_dodd_halves_the_way_to_the_extreme_of_the_pool(score, steps, end):
    pool = sc.Pool(sc.Items.of(b=[0, 0.5, 1, -2, 3]))
    design = sc.Design(pool, length=3, selector="linear", estimator="dodd", start_theta=1.0)
    result = sc.simulate(design, responses=np.full((1, 5), score))
    assert result.responses.theta.tolist() == steps
    assert (result.examinees.theta[0], result.examinees.at_bound[0]) == (end, True)


def test_dodd_hands_over_to_ml_at_a_middle_score():
    pool = sc.Pool(sc.Items.of(b=[[-1, 1], [-1, 1], [-3, 2]]))
    design = sc.Design(pool, length=2, selector="linear", interim="dodd")
    theta = sc.simulate(design, responses=np.array([[1, 1, 0], [2, 0, 0]])).responses.theta
    assert theta.tolist() == pytest.approx([0, 0, 1, 0], abs=1e-6)


def precise(theta, se):
    return se < 0.45


def classified(theta, se):
    low, high = theta - 1.644854 * se, theta + 1.644854 * se
    return (high <= -1) | ((low >= -1) & (high <= 0.5)) | (low >= 0.5)


BY_SE, BY_BAND = sc.StopAtSE(0.45), sc.StopAtClassification((0.5, -1), 0.9)


@pytest.mark.parametrize(
    ("stop", "met"),
    [
        (BY_SE, precise),
        (BY_BAND, classified),
        ([BY_SE, BY_BAND], lambda *estimate: precise(*estimate) | classified(*estimate)),
        (sc.StopAtAll((BY_SE, BY_BAND)), lambda *estimate: precise(*estimate) & classified(*estimate)),
    ],
    ids=["se", "interval", "either", "both"],
)
def test_a_test_ends_at_the_first_allowed_position_that_meets_the_rule(stop, met):
    whole = run(sc.Design(POOL, length=15), 80)
    may_end = met(whole.theta, whole.se)
    may_end[:, :3], may_end[:, -1] = False, True
    lengths = (run(sc.Design(POOL, length=15, min_length=4, stop=stop), 80).item >= 0).sum(axis=1)
    assert (lengths == may_end.argmax(axis=1) + 1).all()
    assert len(set(lengths)) > 2
