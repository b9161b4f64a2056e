"""Against TestDesign's and catsim's own outputs, which have ten significant digits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shadowcat as sc
from benchmarks.harness import r_version, run_r
from tests.support import SHARED, needs_shared, real, real_files

pytestmark = needs_shared


def reference(name):
    return pd.read_csv(SHARED / "reference" / f"{name}.csv")


def test_information_and_expected_scores():
    for (name, theta), rows in reference("testdesign_irt").groupby(["pool", "theta"]):
        pool = real(name)[0]
        items = pool.items.subset(pool.index(rows["item_id"]))
        assert_allclose(items.information(theta), rows["information"], rtol=1e-8)
        assert_allclose(items.expected_score(theta), rows["expected_score"], rtol=1e-8)


def test_four_parameter_items():
    for theta, rows in reference("catsim_irt").groupby("theta"):
        items = sc.Items.of(**{name: rows[name] for name in "abcd"})
        assert_allclose(items.probabilities(theta)[:, 1], rows["probability"], rtol=1e-12)
        assert_allclose(items.information(theta), rows["information"], rtol=1e-9)


def test_the_first_shadow_test_is_the_static_optimum():
    for row in reference("testdesign_static").itertuples():
        design = sc.Design(*real(row.pool), start_theta=float(row.theta), refresh="none")
        items = sc.simulate(design, 1, seed=1).responses["item_id"]
        assert set(items) == set(row.items.split())
        information = design.pool.items.information(row.theta)[design.pool.index(items)].sum()
        assert information == pytest.approx(row.information, rel=1e-9)


def recorded_scores(name):
    """One row an examinee and one column an item, in pool order."""
    if name == "fatigue":
        return np.loadtxt(SHARED / "data/testdesign/resp_fatigue_95.csv", delimiter=",", dtype=int)[:10]
    scores = reference("testdesign_replay_responses").pivot(
        index="examinee", columns="item_id", values="score"
    )
    return scores[real(name)[0].ids].to_numpy()


@pytest.mark.parametrize("name", ["science", "fatigue"])
def test_replayed_tests_are_the_same_item_for_item(name):
    theirs = reference("testdesign_replay").query("pool == @name")
    ours = sc.simulate(
        sc.Design(*real(name), grid=sc.Grid(-4, 4, 81)), responses=recorded_scores(name), seed=1
    ).responses
    for column in "position", "item_id", "score":
        assert list(ours[column]) == list(theirs[column])
    assert_allclose(ours[["theta", "se"]], theirs[["theta", "se"]], atol=1e-8)


@pytest.mark.parametrize("name", ["reading", "bayes", "maat", "naep_math", "naep_reading", "mars"])
def test_an_installed_testdesign_gives_the_same_items_on_the_other_pools(name, tmp_path):
    if not (r_version("TestDesign") and r_version("Rsymphony")):
        pytest.skip("R with TestDesign and Rsymphony is absent")
    pool, blueprint = real(name)
    rng, n = np.random.default_rng(1), len(pool)
    scores = np.array(
        [pool.items.draw_scores(np.arange(n), np.full(n, t), rng.random(n)) for t in (-2, 0, 1)]
    )
    np.savetxt(tmp_path / "scores.csv", scores, fmt="%d", delimiter=",")
    script = Path(__file__).with_name("testdesign_replay.R")
    theirs = run_r(script, tmp_path / "scores.csv", *real_files(name).values())
    ours = sc.simulate(
        sc.Design(pool, blueprint, grid=sc.Grid(-4, 4, 81)), responses=scores, seed=1
    ).responses
    assert list(pool.index(ours["item_id"]) + 1) == list(theirs.values())
