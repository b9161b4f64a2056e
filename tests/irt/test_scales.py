import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.errors import InputError
from shadowcat.irt.scales import ScoreScale, information_peak, interval, reliability, standard_error


def test_check_values():
    theta, height = information_peak(sc.Items.of(a=1.5, b=[0], c=0.2, d=0.95))
    assert (theta[0], height[0]) == pytest.approx((0.110485, 0.326783), abs=1e-6)
    stepped = sc.Items.of(a=[[1.2, 1, 0.8]], b=[[-1, 0, 1.2]])
    assert stepped.information(0)[0] == pytest.approx(0.751639, abs=1e-6)


def test_the_3pl_peak_is_birnbaums_and_follows_the_scaling_constant():
    c = np.array([0, 0.1, 0.5])
    theta, _ = information_peak(sc.Items.of(a=0.8, b=np.ones(3), c=c, scaling=1.7))
    assert theta == pytest.approx(1 + np.log((1 + np.sqrt(1 + 8 * c)) / 2) / (0.8 * 1.7))


@settings(max_examples=60)
@given(
    st.sampled_from(["4PL", "GPC", "GR"]),
    st.floats(0.3, 4),
    st.lists(st.floats(-4, 4), min_size=1, max_size=5),
    st.floats(0, 0.45),
    st.floats(0.55, 1),
)
def test_no_point_is_higher_than_the_peak(model, a, steps, c, d):
    if model == "4PL":
        items = sc.Items.of(a=a, b=steps, c=c, d=d)
    else:
        items = sc.Items.of(a=a, b=[sorted(steps) if model == "GR" else steps], model=model)
    theta, height = information_peak(items)
    assert items.information(theta).diagonal() == pytest.approx(height)
    assert (items.information(np.linspace(-10, 10, 2001)).max(axis=0) <= height * (1 + 1e-4)).all()


def test_scores_are_linear_unclipped_and_invertible():
    assert ScoreScale().score([-4, 0, 4, 6]).tolist() == [0, 50, 100, 125]
    scale = ScoreScale(scores=(400, 600), theta=(-1, 1))
    assert (scale.score(0.5), scale.score_se(0.3), scale.to_theta(250)) == (550, 30, -2.5)
    with pytest.raises(sc.InputError, match="lower first"):
        ScoreScale(scores=(5, 5))


def test_precision_from_information():
    se = standard_error([0, 4])
    assert se.tolist() == [np.inf, 0.5]
    assert reliability(se).tolist() == [-np.inf, 0.75]
    assert interval(1, 0.5) == pytest.approx((0.020018, 1.979982), abs=1e-6)
    assert interval(0, 1, 0.9)[1] == pytest.approx(1.644854)
    with pytest.raises(sc.InputError, match="95"):
        interval(0, 1, 95)


def test_a_score_is_clipped_then_rounded_away_from_zero_and_its_level_follows():
    scale = ScoreScale(slope=10, intercept=0, lowest=-20, highest=20, decimals=0, max_se=4, cuts=(-2, 3))
    theta = [-9, -0.25, -0.24, 0.24, 0.25, 9, np.nan]
    assert scale.score(theta)[:-1].tolist() == [-20, -3, -2, 2, 3, 20]
    assert scale.level(theta).tolist() == ["1", "1", "2", "2", "3", "3", None]
    assert scale.theta_cuts.tolist() == [-0.25, 0.25]
    assert scale.score_se([0.3, 0.5]).tolist() == [3, 4]
    assert ScoreScale(slope=1, intercept=0, decimals=2).score(1.005) == 1.01
    assert ScoreScale(slope=100, intercept=500, decimals=-1).score([0.04, 0.05]).tolist() == [500, 510]


@pytest.mark.parametrize(
    "wrong",
    [
        {"slope": None},
        {"slope": -1},
        {"scores": (0, 1)},
        {"lowest": 60, "highest": 40},
        {"lowest": 20.5, "decimals": 0},
        {"decimals": 0.5},
        {"max_se": 0},
        {"cuts": (60, 55)},
        {"cuts": (0.5,), "lowest": 20},
        {"cuts": (55,), "levels": ("a",)},
        {"cuts": (55,), "levels": ("a", "a")},
    ],
)
def test_a_scale_that_contradicts_itself_is_refused(wrong):
    with pytest.raises(InputError, match="scale"):
        ScoreScale(**{"slope": 10, "intercept": 50} | wrong)
