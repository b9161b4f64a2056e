"""Short forms against direct statements of the procedures, and against brute force."""

import json
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import shadowcat as sc
from shadowcat.data import files
from shadowcat.forms.short import cluster_targets, equal_targets, population
from tests.support import broken_rules, needs_shared, real

THETAS = np.array([0.3, -1.7, 2.1, -0.4, 0.9, 0.1, -1.1, 1.4])


def small_pool(seed, n=9):
    rng = np.random.default_rng(seed)
    items = sc.Items.of(a=rng.uniform(0.6, 2.2, n), b=rng.normal(0, 1.2, n), c=rng.uniform(0, 0.2, n))
    attributes = pd.DataFrame({"AREA": np.arange(n) % 3, "TIME": rng.integers(1, 6, n)})
    return sc.Pool(items, range(n), attributes)


def small_blueprint(seed, fewest, most):
    pairs = np.random.default_rng(seed).permutation(9)[:6].reshape(3, 2)
    return sc.Blueprint(
        [
            sc.Length(fewest, most),
            sc.Number("AREA == 0", 1, 2),
            sc.Sum("TIME", ub=3.5 * most),
            sc.Enemy(pairs[0]),
            sc.Enemy(pairs[1]),
            sc.AllOrNone(pairs[2]),
        ]
    )


def valid_tests(pool, blueprint):
    fewest, most = map(int, blueprint.total())
    sets = [s for n in range(fewest, most + 1) for s in combinations(range(len(pool)), n)]
    padded = np.array([[*s, *[-1] * (most - len(s))] for s in sets])
    broken = np.any([np.zeros(len(sets), bool), *broken_rules(pool, blueprint, padded).values()], axis=0)
    return [set(s) for s, bad in zip(sets, broken, strict=True) if not bad]


def possible(picks, tests):
    return sorted({i for test in tests if set(picks) <= test for i in test} - set(picks))


def picked(form):
    return [int(name) for name in form.picks["item_id"]]


def plain_bench(information, tests):
    picks = []
    while choices := possible(picks, tests):
        picks.append(max(choices, key=lambda i: information[:, i].max()))
    return picks


def plain_theta_target(information, tests):
    picks, waiting = [], list(range(len(information)))
    while waiting:
        target, item = max(((t, i) for t in waiting for i in possible(picks, tests)), key=information.item)
        picks.append(item)
        waiting.remove(target)
    return picks


def distance(information, target, items):
    return np.abs(target - information[:, list(items)].mean(axis=1)).mean()


def plain_isa(information, target, tests):
    picks = []
    while choices := possible(picks, tests):
        item = min(choices, key=lambda i: distance(information, target, [*picks, i]))
        if set(picks) in tests and distance(information, target, [*picks, item]) >= distance(
            information, target, picks
        ):
            break
        picks.append(item)
    return picks


def cases(seed, ruled, fewest, most):
    pool = small_pool(seed)
    blueprint = small_blueprint(seed, fewest, most) if ruled else sc.Blueprint([sc.Length(fewest, most)])
    return pool, blueprint, valid_tests(pool, blueprint)


EACH = pytest.mark.parametrize(
    ("seed", "ruled"), [(0, False), (1, False), *((seed, True) for seed in range(6))]
)


@EACH
def test_bench(seed, ruled):
    pool, blueprint, tests = cases(seed, ruled, 3, 4)
    information = pool.items.information(THETAS)
    greedy = sc.shorten(pool, blueprint, method="bench", thetas=THETAS)
    assert picked(greedy) == plain_bench(information, tests)
    assert list(greedy.picks["theta"]) == list(THETAS[information.argmax(axis=0)][picked(greedy)])
    for aim, values in ("bench", information.max(axis=0)), ("population", information.mean(axis=0)):
        best = sc.shorten(pool, blueprint, aim=aim, thetas=THETAS)
        assert set(picked(best)) == max(tests, key=lambda test, values=values: values[list(test)].sum())
        assert best.statistics["objective"] == pytest.approx(values[picked(best)].sum())
        assert best.statistics["status"] == "optimal"


@EACH
@pytest.mark.parametrize("targets", [[1.0, -1.0, 0.2, 0.5], [0.5, 0.5, -1.0, 0.5]])
def test_theta_target(seed, ruled, targets):
    pool, blueprint, tests = cases(seed, ruled, 4, 4)
    information = pool.items.information(targets)
    greedy = sc.shorten(pool, blueprint, method="theta-target", theta_targets=targets)
    assert picked(greedy) == plain_theta_target(information, tests)
    best = sc.shorten(pool, blueprint, theta_targets=targets)
    most = max(information[range(4), order].sum() for test in tests for order in permutations(test))
    assert best.statistics["objective"] == pytest.approx(most)
    assert best.statistics["greedy_objective"] == greedy.statistics["objective"]
    assert sorted(best.picks["theta"]) == sorted(targets)


@EACH
def test_isa(seed, ruled):
    pool, blueprint, tests = cases(seed, ruled, 2, 6)
    grid = np.linspace(-2, 2, 7)
    information, target = pool.items.information(grid), 0.3 * np.exp(-(grid**2) / 4)
    curve = pd.DataFrame({"theta": grid, "information": target})
    greedy = sc.shorten(pool, blueprint, method="isa", target_curve=curve)
    assert picked(greedy) == plain_isa(information, target, tests)
    best = sc.shorten(pool, blueprint, target_curve=curve)
    assert best.statistics["status"] == "optimal"
    assert best.statistics["objective"] == pytest.approx(min(distance(information, target, t) for t in tests))
    assert best.statistics["objective"] == pytest.approx(distance(information, target, picked(best)))


def test_isa_takes_a_tenth_of_the_pool_rounded_to_even():
    assert sc.shorten(small_pool(0, 25), method="isa").settings["min_items"] == 2
    assert sc.shorten(small_pool(0, 35), method="isa").settings["min_items"] == 4
    assert len(sc.shorten(small_pool(0, 35), method="isa", length=7).forms) == 7


def test_ties_go_to_the_earliest_target_then_the_earliest_item():
    twins = sc.Pool(sc.Items.of(b=[0, 0, 0, 0]), "abcd")
    assert sc.shorten(twins, length=2, method="bench").item_ids == ["a", "b"]
    assert sc.shorten(twins, min_items=2, method="isa").item_ids == ["a", "b"]
    picks = sc.shorten(twins, length=2, method="theta-target", theta_targets=[0.0]).picks
    assert list(picks["item_id"]) == ["a", "b"]


def test_a_large_population_is_surveyed_in_pieces(monkeypatch):
    pool, thetas = small_pool(2), np.random.default_rng(0).normal(size=100)
    whole = sc.shorten(pool, length=4, method="bench", thetas=thetas)
    monkeypatch.setattr(population, "CELLS", 60)
    pieces = sc.shorten(pool, length=4, method="bench", thetas=thetas)
    pd.testing.assert_frame_equal(whole.picks, pieces.picks)
    assert pieces.statistics == pytest.approx(whole.statistics)


def test_equal_targets_are_the_midpoints():
    assert equal_targets([3, -3, 1], 3) == pytest.approx([-2, 0, 2])


@settings(max_examples=60)
@given(st.lists(st.integers(-30, 30), min_size=1, max_size=11), st.integers(1, 5))
def test_clusters_beat_every_other_split(values, n):
    theta = np.sort(values) / 10
    n = min(n, len(set(values)))
    centres = cluster_targets(theta[::-1], n)
    splits = (np.split(theta, cuts) for cuts in combinations(range(1, len(theta)), n - 1))
    least = min(sum(part.var() * len(part) for part in split) for split in splits)
    assert ((theta[:, None] - centres) ** 2).min(axis=1).sum() == pytest.approx(least, abs=1e-9)
    assert (np.diff(centres) > 0).all()


def test_the_loss_against_the_pool():
    form = sc.shorten(sc.Pool(sc.Items.of(a=[2, 2, 1, 1], b=[0] * 4)), length=1, thetas=[0.0])
    expected = {"mean_information": 1, "pool_mean_information": 2.5, "information_kept": 0.4}
    expected |= {"median_se": 1, "reliability": 0.5, "pool_reliability": 2.5 / 3.5}
    assert {name: form.statistics[name] for name in expected} == pytest.approx(expected)
    assert form.loss.set_index("theta").loc[0.0, "kept"] == pytest.approx(0.4)


def test_a_soft_rule_is_missed_only_where_that_pays():
    pool = sc.Pool(sc.Items.of(a=[2, 2, 1], b=[0] * 3), "abc")  # information 1, 1 and 0.25
    forms = {
        (method, weight): sc.shorten(
            pool, [sc.Length(2), sc.Include(["c"], weight=weight)], method=method, thetas=[0]
        )
        for method in ("optimal", "bench")
        for weight in (0.5, 1.0)
    }
    assert [key for key, form in forms.items() if "c" not in form.item_ids] == [("optimal", 0.5)]
    assert forms["optimal", 0.5].statistics["objective"] == pytest.approx(1.5)
    assert forms["optimal", 0.5].statistics["soft_misses"] == 1


@pytest.mark.parametrize("method", ["optimal", "bench", "theta-target", "isa"])
def test_field_test_items_are_placed_but_not_counted(method):
    pool = small_pool(3)
    form = sc.shorten(pool, [sc.Length(3), sc.FieldTest("AREA == 2", 1)], method=method)
    assert (len(form.forms), form.statistics["items"], form.statistics["pool_items"]) == (4, 3, 6)
    assert not {"2", "5", "8"} & set(form.picks["item_id"])


@pytest.mark.parametrize("method", ["optimal", "bench", "theta-target", "isa"])
def test_passages_stay_whole(method):
    paths = files("passages")
    pool = sc.read_pool(paths["pool"], paths["attributes"], paths["passages"])
    blueprint = sc.read_blueprint(paths["constraints"])
    assert sc.audit(pool, blueprint, sc.shorten(pool, blueprint, method=method).item_ids)["met"].all()


def test_a_time_limit_is_reported_with_a_true_bound():
    form = sc.shorten(small_pool(0, 300), length=15, aim="isa", time_limit=0.3)
    found = form.statistics
    assert found["status"] == "stopped"
    assert 0 <= found["bound"] <= found["objective"] <= found["greedy_objective"]
    assert len(form.forms) == 15


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no length"),
        ({"length": 12}, "12.*9"),
        ({"method": "isa", "min_items": 12}, "12.*9"),
        ({"method": "isa", "min_items": 5, "length": 4}, "5.*4"),
        ({"length": 3, "method": "bensh"}, "did you mean 'bench'"),
        ({"length": 3, "method": "bench", "aim": "isa"}, "its own aim"),
        ({"length": 3, "method": "bench", "theta_targets": [0]}, "is for theta-target, not for bench"),
        ({"length": 3, "theta_targets": [0, 1]}, "2 targets.*length is 3"),
        ({"length": 3, "theta_targets": "cluster"}, "did you mean 'clusters'"),
        ({"length": 3, "theta_targets": "clusters", "thetas": [0, 0, 1]}, "3 clusters.*2 different"),
        ({"length": 3, "thetas": [0, np.nan]}, "finite"),
        ({"length": 3, "thetas": []}, "one or more"),
        ({"length": 3, "time_limit": 0}, "above 0"),
        ({"target_curve": pd.DataFrame({"theta": [0, 1], "information": [9, 8]})}, "not the sum"),
        ({"target_curve": pd.DataFrame({"theta": [0, 1]})}, "columns theta and information"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(sc.ShadowcatError, match=message):
        sc.shorten(small_pool(0), **arguments)


def test_the_whole_pool_is_a_warning():
    with pytest.warns(UserWarning, match="whole pool"):
        sc.shorten(small_pool(0), length=9, method="bench")


@needs_shared
def test_the_gain_on_fatigue():
    """The figures in docs/how-to/short-forms.md."""
    pool, blueprint = real("fatigue")
    aims = [
        {"aim": "population"},
        {"aim": "bench"},
        {"theta_targets": "equal"},
        {"theta_targets": "clusters"},
    ]
    forms = [sc.shorten(pool, rules, length=12, **aim) for rules in (None, blueprint) for aim in aims]
    assert [round(100 * form.statistics["gain"], 1) for form in forms] == [0, 0, 1.9, 1.3, 2.2, 2.4, 1.5, 3.5]
    information = pool.items.information(forms[2].settings["targets"])
    assigned = information[linear_sum_assignment(information, maximize=True)].sum()
    assert forms[2].statistics["objective"] == pytest.approx(assigned)
    assert all(sc.audit(pool, blueprint, form.item_ids)["met"].all() for form in forms[4:])


def test_the_command(cli, tmp_path):
    (tmp_path / "thetas.csv").write_text("theta\n" + "\n".join(map(str, THETAS)))
    (tmp_path / "target.csv").write_text("theta;mean_tif\n-1;0,2\n0;0,3\n1;0,2\n")
    pool_file, out = files("discrete")["pool"], tmp_path / "out"
    pool, start = sc.read_pool(pool_file), ["shorten", "--pool", pool_file, "--no-report", "--out", out]
    curve = pd.DataFrame({"theta": [-1, 0, 1], "information": [0.2, 0.3, 0.2]})
    for words, arguments in [
        (["--length", 5], {"length": 5}),
        (
            ["--length", 5, "--method", "bench", "--thetas", tmp_path / "thetas.csv"],
            {"length": 5, "method": "bench", "thetas": THETAS},
        ),
        (
            ["--method", "isa", "--target-curve", tmp_path / "target.csv", "--min-items", 2],
            {"method": "isa", "target_curve": curve, "min_items": 2},
        ),
        (["--theta-targets", "-1,0,1.5"], {"theta_targets": [-1, 0, 1.5]}),
    ]:
        assert cli(*start, *words, "--overwrite").status == 0
        form = sc.shorten(pool, **arguments)
        assert list(pd.read_csv(out / "forms.csv")["item_id"]) == form.item_ids
        assert json.loads((out / "summary.json").read_text())["statistics"] == form.statistics
    assert sorted(path.stem for path in out.glob("*.csv")) == [
        "conversion",
        "curves",
        "forms",
        "loss",
        "picks",
        "raw_cuts",
        "rules",
        "test_map",
    ]
    assert cli(*start, "--length", 5).status == 2  # earlier results
    assert "equal or clusters" in cli(*start, "--overwrite", "--theta-targets", "even").err
    too_long = cli(*start, "--overwrite", "--length", 501)
    assert too_long.status == 1 and "501" in too_long.err and "500" in too_long.err
