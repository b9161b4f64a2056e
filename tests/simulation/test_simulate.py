import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import shadowcat as sc
from shadowcat.simulation.schedule import Schedule


@pytest.fixture(scope="module")
def design():
    return sc.Design(sc.generate_pool(40, seed=1), length=6)


def given_to(result, examinee):
    return list(result.responses.query("examinee == @examinee")["item_id"])


def test_a_simulated_test_is_the_live_test(design):
    result = sc.simulate(design, 5, seed=3)
    for examinee, rows in result.responses.groupby("examinee"):
        session = design.start()
        for row in rows.itertuples():
            assert session.next_item() == row.item_id
            session.record(row.score)
        assert session.finished
        assert session.theta == pytest.approx(result.examinees["theta"][examinee - 1])


def test_responses_follow_the_model():
    pool = sc.Pool(sc.Items.of(b=[0.0], scaling=1.7))
    scores = sc.simulate(sc.Design(pool, length=1), thetas=np.ones(4000), seed=1).responses["score"]
    assert scores.mean() == pytest.approx(0.8455, abs=0.02)


@pytest.mark.parametrize(
    ("population", "mean", "sd"),
    [(None, 0, 1), (sc.Normal(1, 0.5), 1, 0.5), (sc.Uniform(-1, 3), 1, 4 / 12**0.5)],
)
def test_true_theta_follows_the_population(design, population, mean, sd):
    theta = sc.simulate(design.replace(length=1), 3000, seed=1, population=population).examinees["true_theta"]
    assert (theta.mean(), theta.std()) == pytest.approx((mean, sd), abs=0.06)


def test_the_seed_that_was_picked_repeats_the_run(design):
    first, other = sc.simulate(design, 10), sc.simulate(design, 10)
    again = sc.simulate(design, 10, seed=first.summary()["seed"])
    assert_frame_equal(first.responses, again.responses)
    assert not first.examinees.equals(other.examinees)
    json.dumps(first.summary(), allow_nan=False)


def test_batches_do_not_matter_without_exposure_control(design):
    one, other = (sc.simulate(design, 30, seed=0, batch_size=n, keep_shadow_tests=True) for n in (4, 100))
    for name, table in one.tables().items():
        assert_frame_equal(table, other.tables()[name], check_exact=True)


def test_each_item_comes_from_its_shadow_test(design):
    result = sc.simulate(design, 4, seed=1, keep_shadow_tests=True)
    shadows, keys = result.shadow_tests, ["examinee", "position"]
    assert list(shadows) == [*keys, "theta", "item_id"]
    assert shadows.groupby(keys).size().tolist() == [6] * 24
    assert len(result.responses.merge(shadows, on=[*keys, "item_id"])) == 24
    before = result.responses.groupby("examinee")["theta"].shift(fill_value=0.0)
    assert shadows.groupby(keys)["theta"].first().tolist() == before.tolist()


def test_identical_items_are_each_given_once():
    result = sc.simulate(sc.Design(sc.Pool(sc.Items.of(b=[0, 0, 0])), length=3), 20, seed=1)
    assert all(sorted(given_to(result, n)) == ["1", "2", "3"] for n in range(1, 21))


def test_replay_avoids_gaps_and_leaves_needed_ones_unanswered():
    pool = sc.Pool(sc.Items.of(a=[2, 1, 1, 1], b=[0, -1, 0, 1]), list("wxyz"))
    scores = pd.DataFrame({"z": [0, None], "y": [1, None], "x": [1, 1], "w": [None, None]}, index=["a", "b"])
    result = sc.simulate(sc.Design(pool, length=3, estimator="mle"), responses=scores)
    assert sorted(given_to(result, "a")) == ["x", "y", "z"]
    assert result.examinees["theta"][0] == pytest.approx(0.803, abs=0.002)
    assert result.examinees["n_scored"].tolist() == [3, 1]
    assert result.responses["score"].isna().sum() == result.summary()["statistics"]["unanswered"] == 2
    assert result.examinees["true_theta"].isna().all()
    assert result.summary()["statistics"]["rmse"] is None


def test_replay_joins_true_theta_on_the_examinee(design):
    scores = pd.DataFrame(1, index=["a", "b"], columns=design.pool.ids)
    thetas = pd.DataFrame({"examinee": ["b", "a"], "true_theta": [2.0, 1.0]})
    assert sc.simulate(design, responses=scores, thetas=thetas).examinees["true_theta"].tolist() == [1, 2]
    with pytest.raises(sc.InputError, match="examinee a has responses"):
        sc.simulate(design, responses=scores, thetas=thetas.assign(examinee=["b", "c"]))


def test_each_examinee_has_their_own_start_prior_and_exclusions(design):
    best, ids = design.start().next_item(), list(design.pool.ids)
    people = pd.DataFrame(
        {
            "true_theta": 0.0,
            "start_theta": [None, 2.5, None, None, None],
            "prior_mean": [None, None, -2, None, None],
            "prior_sd": [None, None, 0.1, None, None],
            "excluded": [None, "", None, f"{best}; {ids[0]}", None],
            "avoided": [None, None, None, None, ids[:-4]],
            "group": list("vwxyz"),
        }
    )
    result = sc.simulate(design, thetas=people, seed=1)
    assert given_to(result, 1)[0] == best
    assert given_to(result, 2)[0] == ids[design.pool.items.information(2.5).argmax()] != best
    assert result.examinees["theta"][2] == pytest.approx(-2, abs=0.1)
    assert not {best, ids[0]} & {*given_to(result, 4)}
    assert {*ids[-4:]} < {*given_to(result, 5)}
    assert result.examinees["group"].tolist() == list("vwxyz")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a number of examinees"),
        ({"examinees": 3, "thetas": [0]}, "either a number of examinees"),
        ({"examinees": 0}, "must be 1 to"),
        ({"examinees": 10**9}, "must be 1 to"),
        ({"examinees": 3, "seed": -1}, "seed"),
        ({"examinees": 3, "workers": 0}, "workers"),
        ({"examinees": 3, "update_interval": 0}, "interval"),
        ({"examinees": 3, "cuts": [np.nan]}, "cut scores"),
        ({"thetas": []}, "at least one row"),
        ({"thetas": [0, np.nan]}, "row 2, column true_theta: needs a finite number"),
        ({"thetas": pd.DataFrame({"theta": [0], "prior_sd": [0]})}, "prior_sd: needs a number above 0"),
        ({"thetas": pd.DataFrame({"theta": [0], "excluded": ["nope"]})}, "excluded: unknown item"),
        ({"thetas": pd.DataFrame({"theta": [0], "prior_maen": [1]})}, "did you mean prior_mean"),
        ({"thetas": pd.DataFrame({"theta": [0, 1], "examinee": "a"})}, "listed twice"),
        ({"responses": np.full((1, 40), 2)}, "must be 0 to 1, not 2"),
        ({"responses": np.zeros((1, 39))}, "each of 40 items"),
    ],
)
def test_bad_input(design, arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.simulate(design, **arguments)


def test_a_maximum_that_cannot_hold_is_said_so():
    design = sc.Design(sc.Pool(sc.Items.of(b=[-1, 0, 0.5, 1])), length=2, exposure=0.4)
    summary = sc.simulate(design, 200, seed=1).summary()
    found = summary["statistics"]
    assert found["max_exposure"] >= found["mean_exposure"] == 0.5
    assert found["bans_relaxed"] > 0 and not found["exposure_control"]["held"]
    assert (
        "cannot hold" in summary["warnings"][0] and f"{found['max_exposure']:.3g}" in summary["warnings"][0]
    )


def test_forced_items_are_named_and_the_rest_held(design):
    forced = design.pool.ids[7]
    rules = [sc.Length(5), sc.Include(f'ID == "{forced}"')]
    summary = sc.simulate(sc.Design(design.pool, rules, exposure=0.3), 600, seed=1).summary()
    control = summary["statistics"]["exposure_control"]
    assert (control["forced_items"], control["over_maximum"]) == ([forced], [])
    assert len(summary["warnings"]) == 1 and forced in summary["warnings"][0]
    assert summary["statistics"]["segments"][3]["max_unforced_exposure"] < 0.4


def test_exposure_state_carries_into_a_later_run(design):
    controlled = design.replace(exposure=0.25)
    state = sc.simulate(controlled, 200, seed=1).exposure_state
    later, fresh = (sc.simulate(controlled, 2, seed=2, exposure_state=s) for s in (state, None))
    assert later.exposure_state.usage.tests == 202
    assert fresh.exposure_state.usage.tests == 2
    # The very first examinee meets no ban. The quota then keeps that item from the second.
    assert given_to(fresh, 1)[0] == design.start().next_item() != given_to(fresh, 2)[0]
    assert not later.responses.equals(fresh.responses)


def test_updating_one_by_one_is_a_row_of_live_sessions(design):
    controlled = design.replace(exposure=0.25)
    result, state = sc.simulate(controlled, 25, seed=5, update_interval=1), controlled.exposure_state()
    for examinee, rows in result.responses.groupby("examinee"):
        session = controlled.start(seed=5, index=examinee - 1, exposure=state)
        for row in rows.itertuples():
            assert session.next_item() == row.item_id
            session.record(row.score)
        state = session.added_to(state)
    assert state.given == pytest.approx(result.exposure_state.given)


def test_a_selector_gets_usage_as_often_as_it_asks(design):
    seen = set()

    class Watching(sc.Selector):
        def values(self, state):
            seen.add((state.usage.tests, state.usage.planned))
            return state.information()

        def usage_interval(self):
            return 2

    sc.simulate(design.replace(selector=Watching()), 7, seed=1)
    assert seen == {(0, 7), (2, 7), (4, 7), (6, 7)}


def test_progress_rises_to_the_total(design):
    calls = []
    sc.simulate(design, 50, seed=1, progress=lambda *pair: calls.append(pair))
    assert calls == sorted(calls) and calls[-1] == (50, 50) and len(set(calls)) > 6


@settings(max_examples=60)
@given(st.integers(1, 3000), st.integers(1, 1000), st.none() | st.integers(1, 1000))
def test_rounds_cover_the_cohort_within_their_limits(n, batch_size, interval):
    rounds = list(Schedule(n, batch_size, interval).rounds())
    assert [i for batches in rounds for batch in batches for i in batch] == list(range(n))
    assert all(0 < len(batch) <= batch_size for batches in rounds for batch in batches)
    assert all(sum(map(len, batches)) <= (interval or n) for batches in rounds)
