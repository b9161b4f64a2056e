"""The compiled loops against the C library, NumPy's models, and their own runs in Python."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shadowcat as sc
from shadowcat.irt.exponential import exp_within
from shadowcat.irt.information import FILL_INFORMATION
from shadowcat.irt.models import FAMILIES
from shadowcat.irt.responses import Responses


def test_the_exponential_has_15_digits_and_holds_its_limit():
    z = np.random.default_rng(1).uniform(-1, 1, 2000) * np.repeat([0.5, 700], 1000)
    assert_allclose([exp_within(x, 700) for x in z.tolist()], np.exp(z), rtol=2e-15)
    assert exp_within(0.0, 150) == 1
    assert exp_within(-math.inf, 150) == exp_within(-150, 700) == exp_within(-1e9, 150)
    assert math.isnan(exp_within(math.nan, 150))


@pytest.mark.parametrize("model", ["4PL", "GR", "GPC"])
@pytest.mark.parametrize("scaling", [1, 40])
def test_information_is_the_models_and_has_the_same_digits_in_python(model, scaling):
    import numba  # noqa: F401  (the loops are compiled once it is loaded)

    drawn = sc.generate_pool(37, {model: 1}, seed=1).items
    items = sc.Items.of(a=drawn.a, b=drawn.b, c=drawn.c, d=drawn.d, model=drawn.model, scaling=scaling)
    theta = np.array([-30, -2.5, 0, 0.3, 4, 30])
    found, in_python = items.information(theta), np.empty((len(theta), len(items)))
    for members, family in items.by_family(np.arange(len(items))):
        assert_allclose(found[:, members], family.information(theta[:, None]), rtol=1e-9, atol=1e-11)
        work, parameters = np.empty((9, len(members))), (family.a, family.b, family.c, family.d)
        FILL_INFORMATION[FAMILIES[model]].__wrapped__(in_python, theta, members, *parameters, work)
    assert_array_equal(found, in_python)


@pytest.mark.parametrize(("item", "score"), [(3, 0), (-4, 0), (0, 2)])
def test_a_response_that_cannot_exist_is_refused(item, score):
    responses = Responses(sc.Items.of(b=[-1, 0, 1]), np.array([[item]]), np.array([[score]]))
    with pytest.raises(sc.InputError, match="an item of this set"):
        responses.information(np.zeros(1))


def test_a_long_test_needs_no_integrals_of_its_own():
    pool = sc.Pool(sc.Items.of(a=3, b=np.linspace(-0.5, 0.5, 150)))
    design, scores = sc.Design(pool, length=150), np.arange(150) % 2
    session = design.start(seed=1)
    while not session.finished:
        session.record(scores[pool.index([session.next_item()])[0]])
    theta = np.linspace(-1, 1, 4001)
    weights = np.exp(
        pool.items.log_probabilities(theta)[:, np.arange(150), scores].sum(axis=1) - theta**2 / 2
    )
    mean = np.average(theta, weights=weights)
    sd = np.average((theta - mean) ** 2, weights=weights) ** 0.5
    assert (session.theta, session.se) == pytest.approx((mean, sd), abs=1e-4)
    assert 0.77 * design.theta_grid.step < sd < 0.077
