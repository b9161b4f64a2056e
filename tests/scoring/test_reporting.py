"""Subscores, subgroups, levels and reliability, each against a calculation of its own."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.errors import InputError

RANDOM = np.random.default_rng(3)
ITEMS = sc.Items.of(a=RANDOM.uniform(1, 2, 60), b=RANDOM.normal(size=60))
CLAIM = np.array([1, 2, 10, np.nan] * 15)
POOL = sc.Pool(ITEMS, [f"i{n}" for n in range(60)], pd.DataFrame({"claim": CLAIM}))
SCALE = sc.ScoreScale(
    slope=100,
    intercept=2500,
    lowest=2300,
    highest=2700,
    decimals=0,
    cuts=(2450, 2550),
    levels=("c", "b", "a"),
)
DESIGN = sc.Design(POOL, length=16)
LINE = np.linspace(-9, 9, 1801)


def answers(theta, seed=0):
    chance = ITEMS.probabilities(theta)[..., 1]
    return pd.DataFrame(1 * (np.random.default_rng(seed).random(chance.shape) < chance), columns=POOL.ids)


@pytest.fixture(scope="module")
def cohort():
    theta = np.random.default_rng(4).normal(size=1500)
    return pd.DataFrame({"true_theta": theta, "Braille": 1 * (theta < -1), "level": "own"})


@pytest.fixture(scope="module")
def run(cohort):
    return sc.simulate(DESIGN, thetas=cohort, seed=1, scale=SCALE, subscores="claim", groups=["braille"])


def test_subscores_equal_numerical_integration(run):
    assert run.subscores.subscore[:3].tolist() == ["1", "2", "10"]
    chances = ITEMS.probabilities(LINE)
    for row in run.subscores[:30].query("n_items > 0").itertuples():
        given = run.responses[run.responses.examinee == row.examinee]
        given = given[CLAIM[POOL.index(given.item_id)] == int(row.subscore)]
        weights = chances[:, POOL.index(given.item_id), given.score.to_numpy(int)].prod(1) * np.exp(
            -(LINE**2) / 2
        )
        mean = np.average(LINE, weights=weights)
        sd = np.average((LINE - mean) ** 2, weights=weights) ** 0.5
        assert (row.theta, row.se, row.n_items) == pytest.approx((mean, sd, len(given)), abs=1e-4)


@pytest.mark.parametrize("estimator", ["eap", "map", "mle", "mlef", "wle", "eb", "dodd", "summed-eap"])
def test_every_estimator_gives_subscores_on_the_scale(estimator):
    responses = pd.concat([answers(np.array([-50, 50, 0.2])), answers(np.zeros(1)).loc[:, CLAIM == 2]])
    responses = responses.reset_index(drop=True)
    found = sc.score(POOL, responses, estimator, scale=SCALE, subscores="CLAIM").subscores
    alone = sc.score(POOL, responses.loc[:, CLAIM == 2], estimator).examinees
    assert found.theta[[7, 10]].tolist() == pytest.approx(alone.theta[2:].tolist(), abs=1e-6)
    assert found.theta[[9, 11]].isna().all() and found.n_items[9:].tolist() == [0, 15, 0]
    assert found.scale_score[:9].between(2300, 2700).all() and np.isfinite(found.se[:9]).all()
    if estimator == "mle":
        assert found.theta[:6].tolist() == [-2] * 3 + [2] * 3 and found.at_bound[:6].all()
        assert found.se[3] == pytest.approx(ITEMS.information(2)[CLAIM == 1].sum() ** -0.5)


def test_a_live_test_reports_what_the_simulation_did(run):
    session, given = DESIGN.start(seed=1, index=0), run.responses.query("examinee == 1")
    with pytest.raises(InputError, match="not finished"):
        sc.reported_scores(session)
    session.retrace(zip(given.item_id, given.score, strict=True))
    live = sc.reported_scores(session, scale=SCALE, subscores="claim")
    pd.testing.assert_frame_equal(live.subscores, run.subscores[:3].drop(columns="examinee"))
    assert live.examinees[["scale_score", "level"]].equals(run.examinees[["scale_score", "level"]][:1])


def test_groups_equal_a_count_of_their_rows(run, cohort):
    assert run.groups[["group", "value"]].to_numpy().tolist() == [["Braille", "0"], ["Braille", "1"]]
    people, row = run.examinees[cohort.Braille == 1], run.groups.iloc[1]
    counts = run.responses[run.responses.examinee.isin(people.examinee)].item_id.value_counts()
    assert (row.examinees, row.items_used) == (len(people), len(counts))
    assert row.mean_exposure == pytest.approx(16 / 60) and row.max_exposure == counts.max() / len(people)
    assert row.bias == pytest.approx((people.theta - people.true_theta).mean())
    assert row.scale_mean_se == pytest.approx(100 * people.se.mean())
    assert (run.examinees.input_level == "own").all()
    with pytest.raises(InputError, match="did you mean 'Braille'"):
        sc.simulate(DESIGN, thetas=cohort, groups="brail")


def test_levels_and_reliability_agree_with_a_second_sitting(run, cohort):
    again = sc.simulate(DESIGN, thetas=cohort, seed=2, scale=SCALE).examinees
    people, found = run.examinees, run.summary()["statistics"]
    true = np.array(["c", "b", "a"])[np.digitize(people.true_theta, [-0.505, 0.495])]
    counted = pd.crosstab(true, people.level).stack()
    assert run.level_table.set_index(["true_level", "level"]).examinees.to_dict() == counted.to_dict()
    assert found["level_accuracy"] == (true == people.level).mean() == found["classification"]["accuracy"]
    assert found["expected_level_accuracy"] == pytest.approx(found["level_accuracy"], abs=0.03)
    assert found["level_consistency"] == pytest.approx((again.level == people.level).mean(), abs=0.03)
    assert found["marginal_reliability"] == pytest.approx(people.theta.corr(again.theta), abs=0.015)
    first = run.subscores.query("subscore == '1'").reset_index()
    squared = first.theta.corr(people.true_theta) ** 2
    assert run.subscore_reliability.marginal_reliability[0] == pytest.approx(squared, abs=0.05)
    assert run.precision.scale_mean_se.tolist() == pytest.approx((100 * run.precision.mean_se).tolist())


def test_a_replay_is_compared_with_the_full_bank():
    responses = answers(np.linspace(-2, 2, 40)).assign(site=["x", "y"] * 20)
    result = sc.simulate(DESIGN, responses=responses, seed=1, scale=SCALE, groups="site")
    full, found = sc.score(POOL, responses).examinees, result.summary()["statistics"]["full_bank"]
    assert result.examinees.full_theta.tolist() == pytest.approx(full.theta.tolist())
    assert found["correlation"] == pytest.approx(np.corrcoef(full.theta, result.examinees.theta)[0, 1])
    assert found["items_saved"] == 44 and result.groups.examinees.tolist() == [20, 20]


def test_live_subscores_count_earlier_responses_even_after_a_pause():
    design, scores = sc.Design(POOL, length=3), {"i0": 1, "i4": 0, "i1": 1}
    session = design.start(seed=1, earlier=scores)
    while not session.finished:
        item = session.next_item()
        scores = scores | {item: 1}
        session.record(1, item)
    whole = sc.score(POOL, pd.DataFrame([scores]), subscores="claim").subscores
    for live in session, sc.io.session_from_json(sc.io.session_to_json(session), design):
        found = sc.reported_scores(live, subscores="claim").subscores
        assert found.n_items.tolist() == whole.n_items.tolist()
        np.testing.assert_allclose(found.theta, whole.theta, atol=1e-6)


def test_a_comparison_is_paired_in_scale_points(tmp_path):
    result = sc.compare({"long": DESIGN, "short": sc.Design(POOL, length=3)}, 40, seed=2, scale=SCALE)
    people, row = result.examinees, result.comparison.iloc[1]
    true = (100 * people.true_theta + 2500).clip(2300, 2700)
    error = (people.scale_score - true).to_numpy(dtype=float).reshape(2, -1)
    level = np.digitize(np.floor(true + 0.5), [2450, 2550]) == np.digitize(people.scale_score, [2450, 2550])
    right = level.reshape(2, -1).astype(float)
    assert row.scale_rmse_diff == pytest.approx(np.diff(np.sqrt((error**2).mean(axis=1)))[0])
    assert row.level_accuracy == right[1].mean()
    assert row.level_accuracy_diff_se == pytest.approx((right[1] - right[0]).std(ddof=1) / 40**0.5)
    sc.write_results(result, tmp_path)
    assert "In scale points" in sc.report.write_report(tmp_path).read_text(encoding="utf-8")
