"""Summed scores against enumeration of every pattern, and numerical integration."""

from itertools import product

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.responses import Responses
from shadowcat.scoring import summed_score_distribution

ITEMS = sc.Items.of(
    a=[1.2, 0.7, 2.5, 1.1, 1.6],
    b=[[-1], [0.4], [-0.5, 0.3, 1.4], [0.8, -0.2], [1.1]],
    c=[0.2, 0, 0, 0, 0.1],
    d=[1, 1, 1, 1, 0.95],
    model=["3PL", "2PL", "GR", "GPC", "4PL"],
    scaling=1.7,
)
LINE = np.linspace(-12, 12, 4801)


def enumerated(items, theta):
    chances, sums = items.probabilities(theta), np.zeros((len(theta), items.max_score.sum() + 1))
    for pattern in product(*(range(top + 1) for top in items.max_score)):
        sums[:, sum(pattern)] += chances[:, range(len(items)), pattern].prod(axis=1)
    return sums


def integrated(likelihood, mean=0.0, sd=1.0):
    weights = likelihood * np.exp(-0.5 * ((LINE - mean) / sd) ** 2)
    theta = np.average(LINE, weights=weights)
    return theta, np.sqrt(np.average((LINE - theta) ** 2, weights=weights))


def test_the_recursion_equals_enumeration():
    theta = np.array([-3, 0.2, 2.5])
    assert summed_score_distribution(ITEMS, theta) == pytest.approx(enumerated(ITEMS, theta))


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (1.5, 0.3), (-1, 2)])
def test_the_eap_table_equals_integration(mean, sd):
    table = sc.conversion_table(ITEMS, prior=sc.Normal(mean, sd))
    wanted = [integrated(column, mean, sd) for column in enumerated(ITEMS, LINE).T]
    assert table[["theta", "se"]].to_numpy() == pytest.approx(np.array(wanted), abs=1e-4)


def test_each_examinee_is_scored_on_the_items_answered_under_their_own_prior():
    random = np.random.default_rng(1)
    scores = np.where(random.random((30, 5)) < 0.3, np.nan, random.integers(0, ITEMS.max_score + 1, (30, 5)))
    scores[0], means = np.nan, random.normal(size=30)
    found = sc.score(sc.Pool(ITEMS), scores, "summed-eap", prior=sc.Normal(means, 0.8)).examinees
    assert np.isnan(found.theta[0])
    for row in np.flatnonzero(found.n_items):
        likelihood = enumerated(ITEMS.subset(~np.isnan(scores[row])), LINE)[:, int(np.nansum(scores[row]))]
        wanted = integrated(likelihood, means[row], 0.8)
        assert (found.theta[row], found.se[row]) == pytest.approx(wanted, abs=1e-4)


def test_the_sum_is_sufficient_under_the_rasch_model_even_on_a_test_too_sharp_for_the_grid():
    pool = sc.Pool(sc.Items.of(a=4, b=np.linspace(-0.3, 0.3, 150)))
    scores = (np.arange(150) < np.array([[0], [70], [150]])).astype(int)
    summed, pattern = (
        sc.score(pool, scores, name).examinees[["theta", "se"]] for name in ("summed-eap", "eap")
    )
    assert summed.to_numpy() == pytest.approx(pattern.to_numpy(), abs=1e-5)


def test_parts_from_two_pools_make_one_sum():
    first = Responses(ITEMS.subset(np.arange(2)), np.array([[0, 1]]), np.array([[1, 0]]))
    second = Responses(ITEMS, np.array([[2, 3, 4]]), np.array([[2, 1, 0]]))
    found = sc.SummedEAP().final(Evidence.of(first, second))
    assert (found.theta[0], found.se[0]) == pytest.approx(integrated(enumerated(ITEMS, LINE)[:, 4]), abs=1e-4)


def test_the_inverse_tcc_solves_the_curve_and_gives_the_ends_to_the_rest():
    items = sc.Items.of(a=1.5, b=np.linspace(-1, 1, 10), c=0.2)
    scale = sc.ScoreScale(slope=100, intercept=2500, lowest=2200, highest=2800, decimals=0)
    table = sc.conversion_table(items, "tcc", scale=scale)
    assert items.expected_score(table.theta[3:10]).sum(axis=1) == pytest.approx(np.arange(3, 10))
    assert table.scale_score[[0, 1, 2, 10]].tolist() == [2200, 2200, 2200, 2800]
    assert sc.conversion_table(sc.Items.of(b=[0, 0]), "tcc", grid=sc.Grid()).theta.tolist() == pytest.approx(
        [-4, 0, 4]
    )
    assert sc.conversion_table(sc.Items.of(b=[0]), "tcc", grid=sc.Grid()).theta.tolist() == [-4, 4]
