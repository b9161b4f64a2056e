"""A missed target is shown as missed, with the value reached."""

import json

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms import Module, Panel, TargetInformation, TargetMean, TargetScore

POOL = ("--pool", "pool.csv", "--attributes", "attributes.csv", "--out", "out")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Six Rasch items at b = 0, each with information 0.25 there."""
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"ID": list("uvwxyz"), "b": 0.0}).to_csv("pool.csv", index=False)
    pd.DataFrame({"ID": list("uvwxyz"), "WORDS": [10, 20, 30, 40, 50, 60]}).to_csv(
        "attributes.csv", index=False
    )


def shown(ran, tmp_path):
    assert ran.status == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    return summary, ran.out, (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("target", "met", "words"),
    [
        (80, False, "WORDS missed: 55.00 against 80.00 ± 1"),
        (45.5, True, "WORDS met: 45.00 against 45.50 ± 1"),
    ],
)
def test_a_mean_is_shown_as_met_or_missed_everywhere(cli, tmp_path, target, met, words):
    ran = cli("assemble", *POOL, "--length", 2, "--mean-of", "WORDS", "--target", target, "--tolerance", 1)
    summary, console, report = shown(ran, tmp_path)
    assert words in console and words in report and words in summary["targets"][0]["text"]
    assert summary["statistics"]["targets_missed"] == len(summary["warnings"]) == (not met)
    assert ("target missed" in console) == ("The target was missed." in report) == (not met)
    assert pd.read_csv("out/targets.csv")["met"].tolist() == [met]


def test_each_point_is_judged_by_its_own_weighted_tolerance():
    aim = TargetScore([0, 9], [10, 1], target=[1.05, 2.05], tolerance=0.1)
    result = sc.assemble(sc.read_pool("pool.csv"), length=2, forms=2, objective=[aim, "information"])
    rows = result.targets.dropna(subset="target").query("form == 1")
    assert rows["tolerance"].tolist() == pytest.approx([0.01, 0.1]) and rows["met"].tolist() == [False, True]
    assert result.warnings == [
        "target for expected score at θ = 0 missed by 2 of 2 forms: 1.00 against 1.05 ± 0.01"
    ]


def test_one_missed_module_keeps_a_panel_from_being_within_tolerance():
    modules = [
        Module("first", 1, 2, TargetInformation(0, target=0.5)),
        Module("second", 2, 2, TargetMean("WORDS", 5, tolerance=1)),
    ]
    result = sc.assemble(sc.read_pool("pool.csv", "attributes.csv"), panel=Panel(modules))
    assert (result.status, result.targets_met) == ("optimal", False)
    assert result.warnings == ["target for mean of WORDS in module second missed: 15.00 against 5.00 ± 1"]


def test_unequal_maximum_scores_are_shown(cli, tmp_path):
    (tmp_path / "pool.csv").write_text(
        "ID,MODEL,PAR1,PAR2,PAR3\nu,PC,-1,0,1\nv,1PL,0,,\nw,1PL,0,,\nx,1PL,0,,\n"
    )
    ran = cli("assemble", "--pool", "pool.csv", "--length", 2, "--forms", 2, "--out", "out")
    summary, console, report = shown(ran, tmp_path)
    assert sorted(summary["max_scores"].values()) == [2, 4]
    assert "unequal maximum scores, 2 to 4" in console and "Maximum scores are unequal." in report


def test_forms_without_a_target_or_unequal_scores_have_no_warning():
    result = sc.assemble(sc.read_pool("pool.csv"), length=2, forms=2)
    assert result.targets_met and not result.warnings and not result.summary()["targets"]


@pytest.mark.parametrize(("height", "words"), [(0.1, "missed at 1 of 1"), (0.245, "met at every point")])
def test_a_short_forms_curve_is_shown_as_met_or_missed(cli, tmp_path, height, words):
    (tmp_path / "curve.csv").write_text(f"theta,information\n0,{height}\n")
    ran = cli("shorten", *POOL, "--length", 2, "--target-curve", "curve.csv")
    summary, console, report = shown(ran, tmp_path)
    assert words in console and words in report
    assert summary["targets"][0]["most"] == pytest.approx(0.25)


@pytest.mark.parametrize(("goal", "words"), [(5, "missed in 3 of 3 tests"), (0.25, "met in 3 of 3 tests")])
def test_the_selectors_target_is_shown_as_met_or_missed(cli, tmp_path, goal, words):
    (tmp_path / "study.toml").write_text(f'selector = {{ name = "gfi", information = {goal} }}')
    ran = cli("simulate", *POOL, "--config", "study.toml", "--length", 1, "--examinees", 3, "--seed", 1)
    summary, console, report = shown(ran, tmp_path)
    assert f"{words}: 0.25 against {goal:.2f}" in console and words in report
    p = 1 / (1 + np.exp(-pd.read_csv("out/examinees.csv")["theta"]))
    assert summary["statistics"]["target"]["final_mean"] == pytest.approx((p * (1 - p)).mean(), abs=1e-4)


def test_a_reachable_target_is_met_at_the_last_estimate_that_was_aimed_at():
    pool = sc.generate_pool(40, "2PL", seed=2)
    design = sc.Design(pool, length=3, selector=sc.selectors.TargetInformation(1.0, 0.3))
    result = sc.simulate(design, examinees=4, seed=1)
    reached = [
        pool.items.information([test["theta"].iloc[-2]])[0, pool.mask(test["item_id"])].sum()
        for _, test in result.responses.groupby("examinee")
    ]
    found = result.summary()["statistics"]["target"]
    assert (found["least"], found["most"]) == pytest.approx((min(reached), max(reached)))
    assert found["tests_missed"] == sum(abs(value - 1) > 0.3 for value in reached)


def test_reliability_follows_the_spread_of_the_population():
    form = sc.shorten(sc.read_pool("pool.csv"), length=4, thetas=[-0.5, 0.5])
    error = 1 / (4 * np.exp(0.5) / (1 + np.exp(0.5)) ** 2)
    assert form.statistics["reliability"] == pytest.approx(0.25 / (0.25 + error))
