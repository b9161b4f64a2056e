"""Response times: the model, the limit, and the items that are fitted into it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import shadowcat as sc
from shadowcat.adaptive.log import Log
from shadowcat.io import session_from_json, session_to_json
from shadowcat.simulation.statistics.tally import tally

RNG = np.random.default_rng(3)
A, B, ALPHA = RNG.uniform(0.7, 2, 150), RNG.normal(size=150), RNG.uniform(1.6, 2.6, 150)
BETA = 3.2 + 0.6 * A + RNG.normal(0, 0.35, 150)  # the best items take longest
TABLE = pd.DataFrame({"AREA": list("abc") * 50, "BETA": BETA, "ALPHA": ALPHA})
POOL = sc.Pool(sc.Items.of(a=A, b=B), attributes=TABLE)
MEAN = np.exp(BETA + 1 / (2 * ALPHA**2))


def timed(limit, length=15, rules=(), **settings):
    return sc.Design(POOL, rules, length=length, testing_time=limit, **settings)


def test_simulated_times_and_the_speed_estimate_follow_the_model():
    result = sc.simulate(timed(sc.TestingTime(1e6, speed_sd=0.4, correlation=0.5)), 400, seed=1)
    people, given = result.examinees.set_index("examinee"), result.responses
    item = POOL.index(given["item_id"])
    lead, weight = BETA[item] - np.log(given["seconds"]), pd.Series(ALPHA[item] ** 2)
    residual = ALPHA[item] * (lead - given["examinee"].map(people["true_speed"]))
    assert abs(residual.mean()) < 0.04 and abs(residual.std() - 1) < 0.03
    assert people["true_speed"].std() == pytest.approx(0.4, abs=0.04)
    assert people["true_speed"].corr(people["true_theta"]) == pytest.approx(0.5, abs=0.1)
    total, weights = (part.groupby(given["examinee"]).sum() for part in (weight * lead, weight))
    assert np.allclose(people["speed"], total / (weights + 0.4**-2))
    assert given["item_id"].equals(sc.simulate(sc.Design(POOL, length=15), 400, seed=1).responses["item_id"])


def test_the_risk_holds_where_most_would_run_over_without_it():
    slow = pd.DataFrame({"true_theta": np.linspace(-1, 1, 300), "true_speed": -0.2})
    free, kept = (sc.simulate(timed(limit), thetas=slow, seed=1).examinees for limit in (1e6, 1200))
    assert (free["seconds"] > 1200).mean() > 0.8
    assert (kept["stop_reason"] == "time").equals(kept["seconds"] > 1200)
    assert (kept["stop_reason"] == "time").mean() <= 0.08 and kept["seconds"].median() > 1000


SMALL = sc.Pool(sc.Items.of(a=A[:12], b=B[:12] / 3), attributes=TABLE[:12])
SUBSETS = np.array(list(product([False, True], repeat=12)))
SIZE, AREAS = SUBSETS.sum(axis=1), SUBSETS.reshape(-1, 4, 3).sum(axis=1)


def fitting(given, seconds, planned, limit):
    """Which subsets have at most a 5% chance of running over, and their expected seconds."""
    weight, mean = ALPHA[given] ** 2, MEAN[:12]
    precision = weight.sum() + 0.3**-2
    speed = weight @ (BETA[given] - np.log(seconds)) / precision
    like = planned or list(range(12))
    relative = np.mean(mean[like] ** 2 * np.expm1(ALPHA[like] ** -2)) / mean[like].mean() ** 2
    spread = np.log1p(relative / np.maximum(SIZE - len(given), 1))
    to_come = np.maximum(SUBSETS @ mean - mean[given].sum(), 1e-9)
    centre, sd = np.log(to_come) - speed - spread / 2, np.sqrt(spread + 1 / precision)
    return norm.sf(np.log(limit - sum(seconds)), centre, sd) <= 0.05, to_come


@pytest.mark.parametrize("limit", [150, 330, 380, 450, 520, 650, 5000])
@pytest.mark.parametrize("kind", ["counts", "shares", "soft"])
def test_each_shadow_test_is_the_best_of_all_that_fit(kind, limit):
    """The longest that fits and then the best; where none fits, the quickest."""
    slowest = np.argsort(MEAN[:12])[-3:]
    rules, valid = {
        "counts": ([sc.Length(4, 4), sc.Number("AREA", 1, 2)], (SIZE == 4) & (AREAS > 0).all(axis=1)),
        "shares": (
            [sc.Length(3, 7), sc.Share("AREA", 0.2, 0.45)],
            (SIZE >= 3) & (SIZE <= 7) & ((AREAS.T >= 0.2 * SIZE) & (AREAS.T <= 0.45 * SIZE)).all(axis=0),
        ),
        "soft": ([sc.Length(4, 4), sc.Number(SMALL.ids[slowest], 3, 3, weight=100)], SIZE == 4),
    }[kind]
    reward = 100 * SUBSETS[:, slowest].sum(axis=1) * (kind == "soft")
    design = sc.Design(SMALL, rules, testing_time=limit)
    for seed in range(3):
        session, rng, given, seconds, shadow = design.start(), np.random.default_rng(seed), [], [], []
        while not session.finished:
            item = session.next_item()
            fits, to_come = fitting(given, seconds, [i for i in shadow if i not in given], limit)
            open_ = valid & SUBSETS[:, given].all(axis=1)
            if (fits := fits & open_).any():
                worth = SUBSETS @ SMALL.items.information(session.theta).ravel() + reward
                best = np.where(fits & (SIZE[fits].max() == SIZE), worth, -np.inf).argmax()
            else:
                best = np.where(open_ & (SIZE[open_].min() == SIZE), to_come, np.inf).argmin()
            shadow = sorted(SMALL.index(session.shadow_test))
            assert shadow == np.flatnonzero(SUBSETS[best]).tolist()
            given.append(SMALL.index([item])[0])
            seconds.append(MEAN[given[-1]] * rng.lognormal(-0.1, 0.4))
            session.record(int(rng.integers(2)), seconds=seconds[-1])
        own = SUBSETS[:, given].all(axis=1) & (len(given) == SIZE)
        assert session.stop_reason == "time" or valid[own].all()
        if session.stop_reason == "short of time":
            fits = fitting(given, seconds, [i for i in shadow if i not in given], limit)[0]
            assert not (fits & valid & SUBSETS[:, given].all(axis=1) & ~own).any()


def test_time_outranks_a_selectors_mask():
    class Slowest(sc.selectors.MaxInfo):
        def mask(self, state):
            return np.quantile(MEAN, 0.8) < MEAN

    roomy, tight = (POOL.index(timed(limit, selector=Slowest()).start().shadow_test) for limit in (1e5, 10))
    assert MEAN[roomy].min() > np.quantile(MEAN, 0.8)
    assert set(tight) == set(np.argsort(MEAN)[:15])


def test_hard_exposure_control_outranks_time():
    result = sc.simulate(timed(350, length=5, exposure=0.2), 300, seed=1)
    assert result.responses["item_id"].value_counts().max() <= 0.23 * 300
    assert result.summary()["statistics"]["bans_relaxed"] == 0


def test_the_risk_holds_under_a_range_of_lengths_whose_longest_does_not_fit():
    design = timed(900, 25, [sc.Share("AREA", 0.2, 0.45)], min_length=5, stop=sc.SPRT(delta=0.01))
    people = sc.simulate(design, 300, seed=1).examinees
    assert (people["stop_reason"] == "time").mean() <= 0.08
    assert set(people.query("n_items < 25")["stop_reason"]) == {"time", "short of time"}
    assert people["n_items"].corr(people["true_speed"]) > 0.5


def test_a_test_that_ran_out_is_audited_for_what_no_further_item_could_mend():
    rules = [sc.Number("AREA", 1, 2), sc.Enemy(POOL.ids[:2]), sc.Share("AREA", 0.1, 0.5)]
    for items, broken in ([0, 3, -1], 0), ([0, 3, 6], 1), ([0, 1, -1], 1), ([2, 2, -1], 1):
        log = Log.blank(1, 3, np.zeros(1))
        log.item[0], log.stop_reason[0] = items, "time"
        assert tally(timed(60, length=6, rules=rules), log, np.zeros(1))["tests_broken"] == broken


def test_a_late_answer_ends_the_test_unscored_and_breaks_no_rule():
    result = sc.simulate(timed(150, rules=[sc.Number("AREA", 5, 5)]), 6, seed=1)
    assert set(result.examinees["stop_reason"]) == {"time"}
    assert (result.examinees["n_scored"] == result.examinees["n_items"] - 1).all()
    found = result.summary()["statistics"]
    assert (found["out_of_time"], found["tests_with_broken_rules"]) == (1, 0)


def test_a_live_test_saved_at_each_item_is_the_simulated_one():
    design = timed(700, rules=[sc.Share("AREA", 0.25, 0.45)], min_length=6, stop=sc.SPRT(delta=0.2))
    result = sc.simulate(design, thetas=pd.DataFrame({"true_theta": 0.1, "true_speed": [0, -1.5]}), seed=4)
    assert result.examinees["stop_reason"][1] == "time"
    for index, person in enumerate(result.examinees.itertuples()):
        session = design.start(seed=4, index=index)
        for row in result.responses.query("examinee == @person.examinee").itertuples():
            assert session.next_item() == row.item_id
            session.record(row.score, seconds=row.seconds)
            session = session_from_json(session_to_json(session), design)
        assert (session.stop_reason, session.decision) == (person.stop_reason, person.decision)
        assert (session.speed, session.theta) == pytest.approx((person.speed, person.theta))
        assert session.seconds_left == pytest.approx(700 - person.seconds)


def test_a_late_answer_stays_unscored_when_another_is_rescored():
    session = timed(100).start(seed=1)
    for seconds in 40, 70:
        session.record(1, session.next_item(), seconds=seconds)
    theta = session.theta
    session.rescore(session.items[0], 1)
    assert session.theta == pytest.approx(theta) and session.responses["scored"].tolist() == [True, False]


def test_the_next_item_follows_a_rescored_answer():
    design = timed(5000, min_length=1, stop=sc.SPRT(delta=0.01))
    right, rescored = design.start(seed=1), design.start(seed=1)
    right.record(1, right.next_item(), seconds=40)
    rescored.record(0, rescored.next_item(), seconds=40)
    rescored.rescore(rescored.items[0], 1)
    assert rescored.next_item() == right.next_item()
    assert set(rescored.shadow_test) == set(right.shadow_test)


def test_a_live_test_needs_its_seconds_but_can_be_ended_without():
    session = timed(900).start(seed=1)
    item = session.next_item()
    for seconds in None, -1, np.nan, "9":
        with pytest.raises(sc.InputError, match="seconds"):
            session.record(1, seconds=seconds)
    assert (session.waiting, session.seconds_left) == (item, 900)
    session.end("time")
    assert session_from_json(session_to_json(session), session.design).items == [item]


def test_a_study_replays_times_and_compares_designs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(id=POOL.ids, a=A, b=B).to_csv("pool.csv", index=False)
    pd.DataFrame(30.0, pd.Index(["x", "y"], name="examinee"), POOL.ids).mul([1, 4], axis=0).to_csv(
        "times.csv"
    )
    (tmp_path / "study.toml").write_text(
        'pool = "pool.csv"\nlength = 10\nmin_length = 8\nexaminees = 2\nseed = 1\n'
        'response_times = "times.csv"\n'
        'testing_time = { limit = 600, risk = 0.05, intensity = "BETA", discrimination = "ALPHA" }\n'
        'stop = [{ name = "sprt", cuts = [0], delta = 0.01, alpha = 0.05, beta = 0.05 }]\n'
        "[compare]\nno_report = true\ndesigns = { short = {}, long = { testing_time = 2000 } }"
    )
    assert cli("simulate", "--config", "study.toml", "--out", "one").status == 0
    people = pd.read_csv("one/examinees.csv", index_col="examinee")
    assert people["seconds"].to_dict() == {"x": 300, "y": 600}
    assert people["stop_reason"].tolist() == ["length", "time"]
    page = (tmp_path / "one/report.html").read_text()
    assert "Who ran out, by speed" in page and "The completed test met the blueprint" in page
    assert sc.read_response_times("one/responses.csv", POOL).sum(axis=1).tolist() == [300, 600]
    assert cli("compare", "--config", "study.toml", "--out", "two").status == 0
    assert pd.read_csv("two/comparison.csv")["out_of_time"].tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: timed(0), "above 0 seconds"),
        (lambda: timed(sc.TestingTime(60, risk=5)), "between 0 and 1"),
        (lambda: timed(sc.TestingTime(60, intensity="SECONDS")), "SECONDS"),
        (lambda: timed(sc.TestingTime(60, intensity="INDEX")), "logarithm of seconds"),
        (lambda: sc.read_response_times(pd.DataFrame({"1": [-3], "zz": [4]}), POOL), "(?s)zz.*0 seconds"),
        (lambda: sc.simulate(timed(None), 1, response_times=pd.DataFrame({"1": [3]})), "testing_time"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(sc.InputError, match=cause):
        make()
