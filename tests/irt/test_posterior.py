"""The posterior over the whole line, against SciPy's quadrature."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize
from scipy.special import expit, log_expit

import shadowcat as sc
from tests.irt.test_estimators import estimate
from tests.irt.textbook import Item, evidence, ours


def log_posterior(pool, pattern, prior):
    """From the textbook formulas. Logistic items are taken together, for speed."""
    answers = list(zip(pool, pattern, strict=True))
    logistic = [(i.a, i.b[0], i.c, i.d, score) for i, score in answers if i.model.endswith("PL")]
    a, b, c, d, right = np.reshape(logistic, (-1, 5)).T[..., None]

    def height(theta):
        z = a * (theta - b)
        with np.errstate(divide="ignore"):
            floor = np.log(np.where(right, c, 1 - d))
        total = np.logaddexp(floor, np.log(d - c) + log_expit(np.where(right, z, -z))).sum(axis=0)
        p = [np.ones_like(theta)]
        for item, score in answers:
            if not item.model.endswith("PL"):
                p.append(
                    item.p(np.clip(theta, min(item.b) - 150 / item.a, max(item.b) + 150 / item.a))[score]
                )
        if isinstance(prior, sc.Density):
            p.append(np.interp(theta, prior.theta, prior.density))
        normal = ((theta - prior.mean) / prior.sd) ** 2 / 2 if isinstance(prior, sc.Normal) else 0
        return total + np.log(np.maximum(p, 1e-300)).sum(axis=0) - normal

    return height


def exact(pool, pattern, prior):
    """The mean and SD, by Simpson's rule on 1,001 points between each two that a fine scan chooses."""
    height, steps = log_posterior(pool, pattern, prior), [b for item in pool for b in item.b]
    low, high = prior.support
    if isinstance(prior, sc.Normal):
        low, high = min(prior.mean, *steps) - 10 * prior.sd, max(prior.mean, *steps) + 10 * prior.sd
    scan = np.unique(np.append(np.linspace(low, high, 3001), np.clip(steps, low, high)))
    heights = height(scan)
    top, alive = scan[heights.argmax()], np.flatnonzero(heights > heights.max() - 30)
    first, last = scan[max(alive[0] - 1, 0)], scan[min(alive[-1] + 1, len(scan) - 1)]
    sharp = [b + k / i.a for i in pool if i.a * (last - first) > 300 for b in i.b for k in (-15, 0, 15)]
    cuts = np.unique(np.clip([first, top, last, *sharp, *getattr(prior, "theta", ())], first, last))

    area, shift, square = sum(
        integrate.simpson(np.exp(height(x) - heights.max()) * (x - top) ** np.arange(3)[:, None], x=x)
        for x in (np.linspace(a, b, 1001) for a, b in pairwise(cuts))
    )
    return top + shift / area, np.sqrt(square / area - (shift / area) ** 2)


def rasch(*b):
    return [Item("1PL", 1.0, (float(x),)) for x in b]


def random_case(seed):
    rng = np.random.default_rng(seed)
    centre, unit = [(0, 1), (0, 1), (500, 100), (7, 0.1)][rng.integers(4)]
    n, shift = rng.choice([1, 3, 10, 40, 200]), rng.choice([0, 0, 3, -8])
    steep, models = rng.choice([1, 1, 3, 100]) if n < 40 else 1, ["2PL", "3PL", "4PL", "GPC", "GR"]
    pool = []
    for model in rng.choice(models[: 5 if n <= 10 and steep == 1 else 3], n):
        b = np.sort(centre + unit * rng.normal(shift, 1.5, 1 if model.endswith("PL") else 3))
        a = min(rng.uniform(0.4, 2.5) * steep / unit, 1000)
        c, d = rng.uniform(0.05, 0.3) * (model in ("3PL", "4PL")), 0.93 if model == "4PL" else 1.0
        pool.append(Item(str(model), a, tuple(b), c, d))
    theta = centre + unit * rng.normal(shift, 3)
    pattern = [int((rng.random() > item.p(theta).cumsum()[:-1]).sum()) for item in pool]
    middle, width = centre + unit * rng.choice([0, 0, 5, -2]), unit * rng.choice([0.05, 1, 1, 3, 30])
    knots = middle + width * np.sort(rng.uniform(-4, 4, 6))
    priors = [sc.Normal(middle, width)] * 2 + [sc.Uniform(*knots[[0, -1]]), sc.Density(knots, rng.random(6))]
    return pool, pattern, priors[rng.integers(4)]


@pytest.mark.parametrize("seed", range(60))
def test_an_eap_is_the_integral_over_the_whole_line(seed):
    pool, pattern, prior = random_case(seed)
    theta, se, flagged = estimate(sc.EAP(), ours(pool), pattern, prior=prior)
    assert_allclose([theta, se], exact(pool, pattern, prior), atol=0.005, rtol=0)
    assert not flagged


FAR = [
    (rasch(*[6] * 24), [1, 0] * 12, sc.Normal()),
    (rasch(-1, 0.5, 1), [1, 1, 1], sc.Uniform(-2, 1.5)),
    (rasch(-1, 0.5, 1), [1, 1, 1], sc.Uniform(-7, 7)),
    (rasch(-1, 0.5, 1), [1, 1, 0], sc.Uniform(40, 41)),
    (rasch(-1, 0.5, 1), [0, 1, 0], sc.Normal(60, 1)),
    (rasch(0), [1], sc.Normal(0, 1000)),
    ([Item("2PL", 0.012, (b,)) for b in (420, 560, 700)], [1, 1, 0], sc.Normal(500, 100)),
    ([Item("2PL", 900, (b,)) for b in (0.31, 0.34)], [1, 0], sc.Normal()),
    # Guessing leaves a peak near the prior, and a far higher one past the hardest item.
    ([Item("3PL", 3, (11,), 0.1)] * 50, [1] * 50, sc.Normal()),
    ([Item("3PL", 2, (0,), 0.2)] * 12, [1] * 12, sc.Normal(-30, 1)),
]


@pytest.mark.parametrize(("pool", "pattern", "prior"), FAR)
def test_posteriors_far_from_the_usual(pool, pattern, prior):
    mean, sd = exact(pool, pattern, prior)
    assert_allclose(estimate(sc.EAP(), ours(pool), pattern, prior=prior)[:2], [mean, sd], atol=0.005, rtol=0)
    drawn = estimate(sc.EB(5000), ours(pool), pattern, prior=prior)[:2]
    assert_allclose(drawn, [mean, sd], atol=0.02 * sd)


@pytest.mark.parametrize(("pool", "pattern", "prior"), [c for c in FAR if isinstance(c[2], sc.Normal)])
def test_a_map_is_the_mode_wherever_it_lies(pool, pattern, prior):
    height, (mean, sd) = log_posterior(pool, pattern, prior), exact(pool, pattern, prior)
    theta, _, flagged = estimate(sc.MAP(), ours(pool), pattern, prior=prior)
    assert (
        height(np.array([theta]))[0] >= height(np.linspace(mean - 4 * sd, mean + 4 * sd, 4001)).max() - 1e-6
    )
    assert not flagged


@pytest.mark.parametrize("estimator", [sc.MLE(), sc.WLE(), sc.MLEF()], ids=lambda found: found.name)
@pytest.mark.parametrize(("centre", "unit"), [(9, 1), (-20, 1), (500, 100)])
def test_likelihood_estimates_follow_the_scale(estimator, centre, unit):
    b, pattern = np.array([-1, -0.5, 0, 0.5, 1]), [1, 1, 0, 1, 0]
    theta, se, _ = estimate(estimator, sc.Items.of(b=b), pattern)
    moved = estimate(estimator, sc.Items.of(a=1 / unit, b=centre + unit * b), pattern)
    assert moved == (
        pytest.approx(centre + unit * theta, abs=0.005),
        pytest.approx(unit * se, abs=0.005),
        False,
    )


def test_a_finite_maximum_is_found_past_the_grid():
    items = sc.Items.of(a=[2, 2, 2, 0.05, 0.05, 0.05], b=[0] * 6)
    pattern = [1, 1, 1, 1, 1, 0]
    root = optimize.brentq(lambda x: 6 * expit(-2 * x) + 0.05 * (2 - 3 * expit(0.05 * x)), 0, 100)
    assert root > evidence(items, pattern).grid.high
    assert estimate(sc.MLE(), items, pattern)[::2] == (pytest.approx(root, abs=1e-6), False)


def test_each_examinee_has_their_own_prior_and_no_say_in_the_others():
    pool, pattern = rasch(-1, 0, 1, 2), [1, 0, 1, 0]
    means, sds = np.array([0, 25, -3, 0.2, -400]), np.array([1, 2, 0.01, 80, 5])
    together = sc.score(sc.Pool(ours(pool)), [pattern] * 5, prior=sc.Normal(means, sds)).examinees
    for row, (mean, sd) in enumerate(zip(means, sds, strict=True)):
        found = together.loc[row, ["theta", "se"]].to_numpy(float)
        alone = sc.score(sc.Pool(ours(pool)), [pattern], prior=sc.Normal([mean], [sd])).examinees
        assert_array_equal(found, alone.loc[0, ["theta", "se"]].to_numpy(float))
        assert_allclose(found, exact(pool, pattern, sc.Normal(mean, sd)), atol=0.005, rtol=0)


@pytest.mark.parametrize("estimator", ["eap", "map", "eb", "mle", "wle"])
def test_a_fixed_grid_flags_what_it_cuts(estimator):
    pool = sc.Pool(sc.Items.of(b=[6] * 20 + [0] * 20))
    patterns = [[1, 0] * 10 + [1] * 20, [0] * 20 + [1, 0] * 10]
    assert sc.score(pool, patterns, estimator, grid=sc.Grid()).examinees.at_bound.tolist() == [True, False]
    assert not sc.score(pool, patterns, estimator).examinees.at_bound.any()


def test_the_edge_of_a_prior_is_no_cut():
    pool, prior = rasch(-1, 0, 1), sc.Uniform(-2, 1.5)
    theta, se, flagged = estimate(sc.EAP(), ours(pool), [1, 1, 1], prior=prior, grid=sc.Grid())
    assert_allclose([theta, se], exact(pool, [1, 1, 1], prior), atol=0.001)
    assert not flagged
