"""Each criterion against its definition, integrated independently."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

import shadowcat as sc
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.selectors import criteria
from shadowcat.streams import Streams
from tests.adaptive.helpers import broken, pool_of, run, synthetic

ITEMS = sc.Items.of(
    model=["3PL", "2PL", "GPC", "GR"] * 2,
    a=[1.5, 0.8, 1.1, 1.3, 2.0, 1.2, 0.7, 0.9],
    b=np.array([[0, -1, -1, -0.5, 0.8, 1, 0.5, 0], [np.nan, np.nan, 0.5, 1, np.nan, np.nan, 0, 2]]).T,
    c=[0.2, 0, 0, 0, 0.1, 0, 0, 0],
)
B_ERRORS = replace(
    ITEMS, a=ITEMS.a * 0, b=np.where(np.arange(8)[:, None] == 5, 0.6, ITEMS.b * 0), c=ITEMS.c * 0
)
POINTS = np.linspace(-4, 4, 801)


def state_after(scores, errors=None):
    """Of one examinee who was given the first items of the pool."""
    design = sc.Design(sc.Pool(ITEMS, item_errors=errors), length=8)
    batch = Batch(design, Examinees(Streams.of(0, [0]), np.array([0])))
    for item, score in enumerate(scores):
        batch.next_items(np.array([item]))
        batch.record(np.array([score]))
    return batch.state


def posterior(scores):
    weights = ITEMS.probabilities(POINTS)[:, range(len(scores)), scores].prod(axis=1) * stats.norm.pdf(POINTS)
    return weights / weights.sum()


@pytest.mark.parametrize(("name", "within"), [("mpwi", 1e-4), ("eb", 0.01), ("fb", 0.01)])
def test_information_over_the_posterior(name, within):
    expected = posterior([1, 0, 2]) @ ITEMS.information(POINTS)
    assert sc.Selector.of(name).values(state_after([1, 0, 2]))[0] == pytest.approx(expected, rel=within)


def test_fb_averages_over_an_uncertain_difficulty():
    shifts, weights = np.polynomial.hermite_e.hermegauss(21)
    curve = weights @ ITEMS.information(POINTS - 0.6 * shifts[:, None])[..., 5] / weights.sum()
    values = criteria.FullyBayesian().values(state_after([1, 1, 2], B_ERRORS))[0]
    assert values[5] == pytest.approx(posterior([1, 1, 2]) @ curve, rel=0.01)
    assert values[5] < 0.97 * posterior([1, 1, 2]) @ ITEMS.information(POINTS)[:, 5]


@pytest.mark.parametrize("scores", [[], [1, 0, 2, 1]])
def test_kullback_leibler(scores):
    state = state_after(scores)
    theta, delta = state.theta[0], 3 / np.sqrt(max(len(scores), 1))
    expected = integrate.quad_vec(
        lambda t: stats.entropy(ITEMS.probabilities(theta), ITEMS.probabilities(t), axis=1),
        theta - delta,
        theta + delta,
    )[0]
    assert criteria.KullbackLeibler().values(state)[0] == pytest.approx(expected, rel=0.003)


def test_progressive_moves_from_chance_to_information():
    pool = pool_of(30)
    log = run(sc.Design(pool, length=10, selector="progressive"), 600).log
    assert stats.chisquare(np.bincount(log.item[:, 0], minlength=30)).pvalue > 0.01
    state = state_after([1, 0, 2, 1, 0, 1])
    information = ITEMS.information(state.theta[0])
    chance = (criteria.Progressive().values(state)[0] - 0.75 * information) / (0.25 * information[6:].max())
    assert ((chance > 0) & (chance < 1)).all() and np.ptp(chance) > 0.5


@pytest.mark.parametrize("theta", [1.0, (-2.0, 0.0, 2.0)])
def test_fixed_theta_ignores_the_responses(theta):
    pool = pool_of()
    log = run(sc.Design(pool, length=5, selector=criteria.FixedTheta(theta)), 3).log
    assert (log.item == np.argsort(-pool.items.information(np.broadcast_to(theta, 3)))[:, :5]).all()


def test_too_few_fixed_thetas_are_refused():
    with pytest.raises(sc.InputError, match="2 fixed θ values"):
        run(sc.Design(pool_of(), length=5, selector=criteria.FixedTheta((0, 1))), 3)


def test_gfi_aims_at_its_target():
    pool = pool_of(AREA="ab")
    design = sc.Design(pool, [sc.Number("AREA", 3, 3)], length=6, selector=criteria.TargetInformation(2.5))
    batch = run(design, 2)
    assert broken(batch) == []
    for _, rows, thetas, items in batch.log.shadow_tests[:3]:
        information = pool.items.information(thetas)[np.arange(len(items)), items]
        assert np.bincount(rows, information) == pytest.approx([2.5, 2.5], abs=0.0501)


@pytest.mark.parametrize("name", ["mpwi", "eb", "fb", "kl", "progressive", "fixed-theta"])
def test_a_criterion_keeps_the_blueprint(name):
    assert broken(run(sc.Design(*synthetic("passages"), selector=name), 2)) == []


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (criteria.EmpiricalBayes, 0),
        (criteria.TargetInformation, -1),
        (criteria.FixedTheta, np.nan),
        (criteria.FixedTheta, "high"),
        (criteria.KullbackLeibler, 0),
        (criteria.Progressive, 0),
    ],
)
def test_bad_settings_are_refused(kind, setting):
    with pytest.raises(sc.InputError):
        kind(setting)
