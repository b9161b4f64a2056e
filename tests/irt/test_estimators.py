import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats

import shadowcat as sc
from shadowcat.irt.estimators import Carryover
from tests.irt.textbook import Item, between, evidence, ours, pools, scalings

ESTIMATORS = [sc.EAP(), sc.MAP(), sc.MLE(), sc.MLEF(), sc.WLE()]
T = sc.Items.of(b=[-1, 0, 1])


def estimate(estimator, items, pattern, **options):
    found = estimator.estimate(evidence(items, pattern, **options))
    return found.theta[0], found.se[0], found.flagged[0]


def near(*values):
    return tuple(pytest.approx(value, abs=0.002) for value in values)


class Examinee:
    """One response pattern, worked out item by item."""

    def __init__(self, pool, pattern, scaling):
        self.items, self.pattern = ours(pool, scaling), pattern
        self.answers = [
            (item, score, scaling) for item, score in zip(pool, pattern, strict=True) if score >= 0
        ]

    def log_likelihood(self, theta):
        with np.errstate(divide="ignore"):
            return sum(np.log(item.p(theta, scaling)[score]) for item, score, scaling in self.answers)

    def total(self, quantity, theta):
        return sum(getattr(item, quantity)(theta, scaling) for item, _, scaling in self.answers)


@st.composite
def examinees(draw):
    pool = draw(pools)
    pattern = [draw(st.integers(-1 if n else 0, len(item.b))) for n, item in enumerate(pool)]
    return Examinee(pool, pattern, draw(scalings))


normals = st.builds(sc.Normal, between(-1.5, 1.5), between(0.4, 2))


def assert_highest(height, theta, low=-4, high=4):
    """Against a fine scan, refined by Brent's method."""
    scan = np.linspace(low, high, 2001)
    best = scan[height(scan).argmax()]
    bounds = max(low, best - 0.01), min(high, best + 0.01)
    refined = optimize.minimize_scalar(lambda x: -height(x), bounds=bounds, options={"xatol": 1e-9})
    assert low <= theta <= high
    assert height(theta) >= max(-refined.fun, height(best)) - 1e-8


@given(examinees(), normals)
def test_eap_is_the_posterior_mean(examinee, prior):
    theta = np.linspace(-10, 10, 2001)
    weights = np.exp(examinee.log_likelihood(theta)) * stats.norm.pdf(theta, prior.mean, prior.sd)
    area, first, second = (integrate.simpson(weights * theta**n, x=theta) for n in range(3))
    found = estimate(sc.EAP(), examinee.items, examinee.pattern, prior=prior, grid=sc.Grid(-10, 10, 201))
    assert_allclose(found[:2], [first / area, np.sqrt(second / area - (first / area) ** 2)], atol=5e-4)


@given(examinees())
def test_mle_is_the_highest_point_of_the_likelihood(examinee):
    theta, se, flagged = estimate(sc.MLE(), examinee.items, examinee.pattern, grid=sc.Grid())
    assert_highest(examinee.log_likelihood, theta)
    assert flagged == (abs(theta) == 4)
    assert se**-2 == pytest.approx(examinee.total("information", theta), rel=1e-3, abs=1e-9)


@given(examinees(), normals)
def test_map_is_the_highest_point_of_the_posterior(examinee, prior):
    theta, se, _ = estimate(sc.MAP(), examinee.items, examinee.pattern, prior=prior)
    assert_highest(
        lambda x: examinee.log_likelihood(x) - ((x - prior.mean) / prior.sd) ** 2 / 2, theta, -9, 9
    )
    assert se**-2 == pytest.approx(examinee.total("information", theta) + prior.sd**-2, rel=1e-5)


@settings(max_examples=50)
@given(examinees())
def test_mlef_is_ml_with_two_more_items(examinee):
    theta, se, _ = estimate(sc.MLEF(), examinee.items, examinee.pattern)
    examinee.answers += [(Item("2PL", 5, (-5,)), 1, 1), (Item("2PL", 5, (5,)), 0, 1)]
    assert_highest(examinee.log_likelihood, theta, -7, 7)
    assert se**-2 == pytest.approx(examinee.total("information", theta), rel=1e-3)


@given(examinees())
def test_wle_is_the_highest_point_of_the_weighted_likelihood(examinee):
    scan = np.linspace(-4, 4, 1601)
    rate = examinee.total("warm_term", scan) / (2 * examinee.total("information", scan))
    usable = np.abs(scan) <= 3  # further out, the second differences are mostly rounding
    heights = examinee.log_likelihood(scan) + integrate.cumulative_trapezoid(rate, scan, initial=0)
    theta = estimate(sc.WLE(), examinee.items, examinee.pattern, grid=sc.Grid())[0]
    assert np.interp(theta, scan, heights) >= heights[usable].max() - 2e-3
    if abs(theta) < 3:
        rise = (examinee.log_likelihood(theta + 1e-5) - examinee.log_likelihood(theta - 1e-5)) / 2e-5
        assert rise + np.interp(theta, scan, rate) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("right", range(6))
def test_wle_of_equal_rasch_items_has_a_closed_form(right):
    theta = estimate(sc.WLE(), sc.Items.of(b=[0] * 5), [1] * right + [0] * (5 - right))[0]
    assert theta == pytest.approx(np.log((right + 0.5) / (5.5 - right)), abs=1e-6)


def test_other_priors():
    examinee = Examinee([Item("2PL", 1.5, (0,)), Item("GR", 1, (-1, 1))], [1, 2], 1)
    uniform, triangle = sc.Uniform(-1, 1), sc.Density([-3, -1, 3], [0, 1, 0])
    for prior, reference in ((uniform, stats.uniform(-1, 2)), (triangle, stats.triang(1 / 3, -3, 6))):
        area = reference.expect(lambda x: np.exp(examinee.log_likelihood(x)))
        mean = reference.expect(lambda x: x * np.exp(examinee.log_likelihood(x))) / area
        assert estimate(sc.EAP(), examinee.items, [1, 2], prior=prior)[0] == pytest.approx(mean, abs=0.002)
    assert estimate(sc.MAP(), examinee.items, [1, 2], prior=uniform)[::2] == (1, True)
    mode = estimate(sc.MAP(), examinee.items, [1, 2], prior=triangle)[0]
    assert_highest(lambda x: examinee.log_likelihood(x) + np.log(3 - x), mode, -1, 2.9)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: estimator.name)
def test_an_estimate_does_not_depend_on_the_rest_of_the_batch(estimator):
    rng, items = np.random.default_rng(1), sc.generate_pool(25, ["4PL", "GPC", "GR"]).items
    patterns, means = rng.integers(-1, items.max_score + 1, (12, 25)), rng.normal(size=12)
    together = estimator.estimate(evidence(items, *patterns, prior=sc.Normal(list(means))))
    alone = [
        estimate(estimator, items, p, prior=sc.Normal([m]))[:2] for p, m in zip(patterns, means, strict=True)
    ]
    assert_array_equal(np.column_stack([together.theta, together.se]), alone)


def test_without_responses_only_a_prior_gives_an_estimate():
    nothing = [-1, -1, -1]
    for estimator in sc.EAP(), sc.MAP(), Carryover():
        assert estimate(estimator, T, nothing, prior=sc.Normal(0.5, 0.5)) == (*near(0.5, 0.5), False)
        found = estimate(estimator, T, nothing, prior=sc.Uniform(0, 2))
        assert found == (pytest.approx(1), pytest.approx(2 / 12**0.5, abs=0.01), False)
    for estimator in sc.MLE(), sc.MLEF(), sc.WLE():
        assert np.isnan(estimate(estimator, T, nothing)[:2]).all()


def test_extreme_patterns():
    for score, sign in ((1, 1), (0, -1)):
        assert estimate(sc.EAP(), T, [score] * 3)[:2] == near(sign * 0.959, 0.811)
        assert estimate(sc.MLE(), T, [score] * 3)[::2] == (sign * 6, True)
        assert sc.MLE().interim(evidence(T, [score] * 3)).theta[0] == pytest.approx(sign * 0.959, abs=0.002)
    assert estimate(sc.MLE(), T, [1, 1, 0]) == (*near(0.803, 1.310), False)


def test_ml_under_guessing():
    items = sc.Items.of(b=[-1, 0, 1], c=0.2)
    assert estimate(sc.MLE(), items, [0, 0, 0], grid=sc.Grid()) == (-4, *near(10.807), True)
    assert estimate(sc.MLE(), items, [0, 0, 1], grid=sc.Grid()) == (-4, *near(10.807), True)
    assert estimate(sc.MLE(), items, [0, 0, 1])[::2] == (-6, True)
    assert estimate(sc.EAP(), items, [0, 0, 1])[:1] == near(-0.641)


def test_ml_stays_within_a_fixed_grid():
    items = sc.Items.of(b=[3, 3.5, 4])
    for pattern in [1, 1, 0], [1, 1, 1]:
        assert estimate(sc.MLE(), items, pattern, grid=sc.Grid())[::2] == (4, True)
    assert estimate(sc.MLE(), items, [1, 1, 0])[::2] == (*near(4.221), False)
    assert estimate(sc.MLE(), items, [1, 1, 0], grid=sc.Grid(-6, 6))[::2] == (*near(4.221), False)


@pytest.mark.parametrize(
    ("items", "pattern"),
    [
        (sc.Items.of(a=4, b=[-3, -2], c=0.2, scaling=1.7), [1, 1]),
        (sc.Items.of(a=4, b=[-3, -2], d=0.9, scaling=1.7), [1, 1]),
        (sc.Items.of(a=[9, 9], b=[-1, -2], d=0.9), [1, 0]),
        (sc.Items.of(b=[-60], c=0.2), [1]),
    ],
)
def test_a_likelihood_that_levels_off_has_its_maximum_where_it_is_highest(items, pattern):
    theta, _, flagged = estimate(sc.MLE(), items, pattern)
    assert (theta, flagged) == (evidence(items, pattern).grid.high, True)


def test_one_response_leaves_a_wide_posterior():
    assert estimate(sc.EAP(), sc.Items.of(b=0), [1])[:2] == near(0.413, 0.910)


@pytest.mark.parametrize(("slope", "right", "sd"), [(1, 600, 0.058), (1, 630, 0.058), (10, 777, 0.006)])
def test_a_long_test_neither_underflows_nor_falls_between_grid_points(slope, right, sd):
    pattern = [1] * right + [0] * (1200 - right)
    theta, se, _ = estimate(sc.EAP(), sc.Items.of(a=slope, b=[0] * 1200), pattern)
    assert theta == pytest.approx(np.log(right / (1200 - right)) / slope, abs=5e-4)
    assert se == pytest.approx(sd, abs=5e-4)


def test_rasch_items():
    assert estimate(sc.MLE(), sc.Items.of(b=[0] * 4), [1, 1, 1, 0])[:2] == near(1.099, 1.155)


def test_the_higher_of_two_peaks():
    items = sc.Items.of(a=[1, 1, 3, 3], b=[-2, -1, 2, 2], c=0.2)
    assert estimate(sc.MLE(), items, [1, 0, 1, 1])[:1] == near(2.441)
    peaks = evidence(items, *[[1, 0, 1, 1]] * 2).log_likelihood(np.array([-1.801, 2.441]))
    assert tuple(peaks) == near(-4.260, -4.074)


def test_an_interim_ml_estimate_can_be_held_near_the_eap():
    known = evidence(sc.Items.of(b=[-1, 0, 1], c=0.2), [0, 0, 1])
    assert sc.MLE(max_step=0.5).interim(known).theta[0] == pytest.approx(-0.641 - 0.5, abs=0.002)


def test_the_shrinkage_correction_follows_the_scale():
    corrected = sc.EAP(shrinkage_correction=True)
    theta, se, _ = estimate(sc.EAP(), T, [1, 1, 0])
    wanted = theta * (1 + se**2), (se**-2 - 1) ** -0.5
    assert estimate(corrected, T, [1, 1, 0])[:2] == pytest.approx(wanted)
    rescaled = sc.Items.of(a=0.1, b=[40, 50, 60])
    found = estimate(corrected, rescaled, [1, 1, 0], prior=sc.Normal(50, 10))
    assert found[:2] == pytest.approx((50 + 10 * wanted[0], 10 * wanted[1]))


@pytest.mark.parametrize(
    ("prior", "mean", "variance"),
    [(sc.Uniform(-2, 4), 1, 3), (sc.Density([-3, 0, 6], [0, 1, 0]), 1, 3.5)],
)
def test_the_shrinkage_correction_uses_the_mean_and_variance_of_any_prior(prior, mean, variance):
    theta, se, _ = estimate(sc.EAP(), T, [1, 0, 0], prior=prior)
    wanted = mean + (theta - mean) * (1 + se**2 / variance), (se**-2 - 1 / variance) ** -0.5
    found = estimate(sc.EAP(shrinkage_correction=True), T, [1, 0, 0], prior=prior)
    assert found[:2] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sc.Normal(0, 0),
        lambda: sc.Normal([0, np.nan]),
        lambda: sc.Uniform(1, 1),
        lambda: sc.Density([0, 0], [1, 1]),
        lambda: sc.Density([0, 1], [0, 0]),
        lambda: sc.Grid(4, -4),
        lambda: sc.MLE(max_step=0),
        lambda: sc.MLEF(fence_difficulty=(5, -5)),
        lambda: sc.Grid().within(sc.Uniform(5, 6)),
        lambda: sc.Grid().within(sc.Normal(50, 10)),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(sc.InputError):
        make()
