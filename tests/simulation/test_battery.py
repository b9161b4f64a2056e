"""Batteries: the priors against integration, and the three ways to run one against each other."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.stored.sessions import session_from_json, session_to_json

R = [[1, 0.8, 0.5], [0.8, 1, 0.6], [0.5, 0.6, 1]]
T_SCORES = sc.ScoreScale(slope=10, intercept=50, decimals=1, cuts=(60,))


def pool(name):
    random = np.random.default_rng(ord(name))
    items = sc.Items.of(
        a=random.uniform(1.2, 2, 20), b=random.normal(size=(20, 1)) + np.arange(-1, 2), model="GR"
    )
    return sc.Pool(items, [f"{name}{n}" for n in range(20)], pd.DataFrame({"half": ["x", "y"] * 10}))


def battery_of(correlations=R, **design):
    designs = {name: sc.Design(pool(name), length=12, stop=sc.StopAtSE(0.4), **design) for name in "abc"}
    return sc.Battery(designs, correlations, scale=T_SCORES, subscores={"b": "half"})


BATTERY = battery_of()


@pytest.fixture(scope="module")
def run():
    return sc.simulate_battery(BATTERY, 600, seed=1)


def test_the_second_prior_has_the_moments_of_the_joint_posterior(run):
    given = run.responses.query("examinee == 1 and domain == 'a'")
    line, first = np.linspace(-8, 8, 801), BATTERY.designs["a"].pool
    likelihood = first.items.probabilities(line)[
        :, first.index(given.item_id), given.score.to_numpy(int)
    ].prod(1)
    x, y = np.meshgrid(line, line, indexing="ij")
    weights = likelihood @ np.exp(-(x**2 - 1.6 * x * y + y**2) / (2 * 0.36))
    mean = np.average(line, weights=weights)
    sd = np.average((line - mean) ** 2, weights=weights) ** 0.5
    row = run.examinees.query("examinee == 1 and domain == 'b'").iloc[0]
    assert (row.prior_mean, row.prior_sd) == pytest.approx((mean, sd), abs=1e-4)


def test_unshrunk_scores_condition_as_normal_observations_and_a_missing_one_not_at_all():
    battery, r = battery_of(estimator="wle", prior=sc.Normal(1, 2)), 4 * np.array(R)
    theta, se = np.array([[2, -1], [np.nan, -1]]), np.array([[0.3, 0.5], [np.nan, 0.5]])
    prior = battery.next_prior(theta, se)
    for row, seen in enumerate([[0, 1], [1]]):
        gain = np.linalg.solve(r[np.ix_(seen, seen)] + np.diag(se[row, seen] ** 2), r[seen, 2])
        assert prior.mean[row] == pytest.approx(1 + gain @ (theta[row, seen] - 1))
        assert prior.sd[row] ** 2 == pytest.approx(4 - gain @ r[seen, 2])


def test_items_are_saved_and_the_errors_are_as_stated(run):
    true = run.examinees.pivot(index="examinee", columns="domain", values="true_theta")
    assert true.corr().to_numpy() == pytest.approx(np.array(R), abs=0.07)
    alone = sc.simulate(BATTERY.designs["b"], thetas=true["b"].to_numpy(), seed=BATTERY.seed_of(1, "b"))
    domains = run.domains.set_index("domain")
    saved = alone.examinees.n_items.mean() - run.examinees.query("domain == 'b'").n_items.mean()
    assert domains.items_saved["a"] == 0 and domains.items_saved["b"] == pytest.approx(saved) and saved > 1
    assert domains.rmse.tolist() == pytest.approx(domains.mean_se.tolist(), rel=0.1)


def test_a_live_battery_saved_on_the_way_is_the_simulated_one(run):
    live = BATTERY.start(seed=1, index=2)
    for row in run.responses.query("examinee == 3").itertuples():
        if row.position == 2:
            kept = {k: session_from_json(session_to_json(s), s.design) for k, s in live.sessions.items()}
            live = BATTERY.start(seed=1, index=2, sessions=kept)
        assert (live.domain, live.next_item()) == (row.domain, row.item_id)
        live.record(row.score, row.item_id)
    wanted = run.examinees.query("examinee == 3")
    assert live.finished and live.scores().scale_score.tolist() == wanted.scale_score.tolist()
    assert live.scores("subscores").theta.tolist() == pytest.approx(
        run.subscores.query("examinee == 3").theta.tolist(), nan_ok=True
    )
    with pytest.raises(sc.InputError, match="all before it finished"):
        BATTERY.start(sessions={"b": live.sessions["b"]})


def test_a_replay_follows_the_labels_and_not_the_order_of_the_rows(run):
    responses = sc.read_responses(run.responses.query("examinee <= 8"), BATTERY.pool)
    thetas = pd.DataFrame({"Student": range(8, 0, -1), "B": np.arange(8.0), "site": ["x", "y"] * 4})
    for cohort in None, thetas:
        again = sc.simulate_battery(BATTERY, responses=responses, thetas=cohort, seed=1).examinees
        assert again.theta.tolist() == pytest.approx(run.examinees.query("examinee <= 8").theta.tolist())
    assert again.query("domain == 'b'").true_theta.tolist() == list(range(7, -1, -1))


@pytest.mark.parametrize("wrong", [1, -0.6, [[1, 0.5], [0.5, 1]], np.triu(R), "high", np.nan])
def test_impossible_correlations_are_refused(wrong):
    with pytest.raises(sc.InputError, match="correlations"):
        sc.Battery(BATTERY.designs, wrong)


def test_a_domain_takes_the_shared_keys_that_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text("id,a,b\n" + "".join(f"i{n},2,{n / 5 - 1}\n" for n in range(10)))
    Path("people.csv").write_text("id,One,two,site\nann,0,1,x\nben,1,0,y\n")
    Path("s.toml").write_text(
        "length = 3\nscaling = 1.7\nstop_se = 0.99\ncorrelations = 0.5\n"
        'thetas = "people.csv"\ngroups = "site"\n'
        '[[domain]]\nname = "one"\npool = "p.csv"\nscale = { slope = 10, intercept = 50, cuts = [50] }\n'
        '[[domain]]\nname = "two"\npool = "p.csv"\nlength = 4\nstop = [{ name = "se", threshold = 0.01 }]\n'
    )
    result = sc.run_study("s.toml", "battery", out="out")
    assert result.examinees.n_items.tolist() == [1, 1, 4, 4] and len(result.groups) == 4
    assert result.summary()["settings"]["domains"]["two"]["scaling"] == 1.7
    assert "items saved" in Path("out/report.html").read_text(encoding="utf-8")
    Path("p.csv").write_text(Path("p.csv").read_text() + "new,1,0\n")
    with pytest.raises(sc.InputError, match="other inputs"):
        sc.run_study("s.toml", "battery", out="out", resume=True)
