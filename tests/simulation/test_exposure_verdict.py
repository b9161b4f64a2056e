"""The exposure verdict, against counts worked by hand and against every valid test."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import shadowcat as sc
from shadowcat.io.results import read_results
from shadowcat.simulation.statistics.exposure_verdict import exposure_verdict, exposure_warnings
from shadowcat.simulation.statistics.lowest_maximum import Floor
from tests.routing.years import write_sheet


def pool_of(areas):
    ids = [f"i{n}" for n in range(len(areas))]
    table = pd.DataFrame({"ID": ids, "AREA": list(areas)})
    return sc.Pool(sc.Items.of(b=np.linspace(-1, 1, len(areas))), ids, table)


def judged(sizes, uses, rate, method="hard"):
    """One-item tests in two segments. The first item has these uses, and 100 others share the rest."""
    design = sc.Design(pool_of("a" * 101), length=1, exposure=sc.ExposureControl(rate, method, cuts=(0,)))
    given = [
        [k, *np.bincount(np.arange(n - k) % 100, minlength=100)] for n, k in zip(sizes, uses, strict=True)
    ]
    verdict = exposure_verdict(design, {"tests": np.array(sizes), "given": np.array(given)})
    return verdict, exposure_warnings(design, {"exposure_control": verdict, "bans_relaxed": 0})


@pytest.mark.parametrize(
    ("sizes", "uses", "rate", "method", "where"),
    [
        ((200, 200), (26, 26), 0.1, "hard", []),  # 40 + 2 × 6 of 400
        ((200, 200), (26, 27), 0.1, "hard", [None]),
        ((200, 200), (26, 27), 0.1, "bayesian", [None]),
        ((100, 300), (22, 0), 0.1, "hard", []),  # 10 + 4 × 3 of 100
        ((100, 300), (23, 0), 0.1, "hard", [1]),
        ((100, 300), (23, 0), 0.1, "bayesian", []),
        ((99, 301), (40, 0), 0.1, "hard", []),
        ((90, 10), (17, 0), 0.1, "hard", [None]),  # thin segments still add up
        ((30, 20), (12, 8), 0.25, "hard", [None]),
        ((1, 0), (1, 0), 0.05, "hard", []),
        ((300, 100), (30, 64), (0.1, 0.5), "hard", []),  # 80 + 2 × 8 of 400
        ((300, 100), (33, 64), (0.1, 0.5), "hard", [None]),
    ],
)
def test_held_means_the_bounds(sizes, uses, rate, method, where):
    verdict, warnings = judged(sizes, uses, rate, method)
    assert [(item["item_id"], item["segment"]) for item in verdict["over_maximum"]] == [
        ("i0", s) for s in where
    ]
    assert verdict["held"] == (not where) == (not warnings)
    if where:
        assert verdict["causes"] == ["control"] and verdict["lowest_maximum"] == pytest.approx(1 / 101)


@pytest.mark.parametrize(
    ("areas", "rules", "causes", "lowest", "words"),
    [
        ("a" * 10, [], ["pool too small"], 0.4, "pool is too small"),
        ("a" * 5 + "b" * 35, [sc.Number('AREA == "a"', 3, 4, id="R")], ["rule too narrow"], 0.6, "rule R is"),
        ("a" * 34 + "b" * 6, [sc.Number('AREA == "a"', 0, 1, id="R")], ["rule too narrow"], 0.5, "rule R is"),
        ("a" + "b" * 30, [sc.Include('AREA == "a"')], ["forced items"], 0.1, "(rate 1): i0. It held"),
        ("a" + "b" * 6, [sc.Include('AREA == "a"')], ["forced items", "pool too small"], 0.5, "too small"),
    ],
)
def test_a_miss_names_its_cause_and_the_lowest_maximum(areas, rules, causes, lowest, words):
    idle = sc.Number('AREA == "a"', 0, 4, id="idle")
    design = sc.Design(pool_of(areas), [sc.Length(4), idle, *rules], exposure=0.25)
    summary = sc.simulate(design, 120, seed=1).summary()
    verdict = summary["statistics"]["exposure_control"]
    assert (verdict["held"], verdict["causes"]) == (False, causes)
    assert verdict["lowest_maximum"] == pytest.approx(lowest)
    assert words in summary["warnings"][0] and f"at best {lowest}" in summary["warnings"][0]


@pytest.mark.parametrize("seed", range(10))
def test_the_floor_is_that_of_the_best_mixture_of_valid_tests(seed):
    rng = np.random.default_rng(seed)
    areas = np.array([*"aabbcc", *rng.choice(list("abc"), 4)])
    least, most = int(rng.integers(1, 3)), int(rng.integers(0, 2))
    rules = [sc.Length(3), sc.Number('AREA == "a"', least, 3), sc.Number('AREA == "b"', 0, most)]
    tests = np.array([np.isin(np.arange(10), chosen) for chosen in combinations(range(10), 3)])
    tests = tests[
        (tests[:, areas == "a"].sum(axis=1) >= least) & (tests[:, areas == "b"].sum(axis=1) <= most)
    ]
    free, n = ~tests.all(axis=0), len(tests)
    rates = np.column_stack([tests.T[free], -np.ones(free.sum())])
    best = linprog([0] * n + [1], rates, np.zeros(free.sum()), [[1] * n + [0]], [1]).fun
    floor = Floor(sc.Design(pool_of(areas), rules), free, 3 - (~free).sum())
    assert floor.lowest == pytest.approx(best)


def test_a_year_is_judged_as_a_test_is(cli, tmp_path):
    sheet = write_sheet(tmp_path, grades=[4])
    (tmp_path / "year.toml").write_text(
        'modules = "modules.csv"\ngrade = 4\ntests = 1\nbelow = 0\nabove = 0\nexaminees = 110\nseed = 1\n'
        "[cuts]\nG4 = [-1, 1]\n"
    )
    words = "route", "--config", sheet.with_name("year.toml"), "--out"
    missed = cli(*words, tmp_path / "missed", "--max-exposure", 0.05)
    assert "exposure limit: missed in 2 of 2 modules (pool too small)" in missed.out, missed.err
    verdict = read_results(tmp_path / "missed").summary()["statistics"]["exposure_control"]
    assert not verdict["held"] and verdict["lowest_maximum"] == pytest.approx(4 / 30)
    page = (tmp_path / "missed/report.html").read_text()
    assert "limit of 5% was missed in 2 of 2 modules" in page and "at best 0.134" in page
    assert "exposure limit: held" in cli(*words, tmp_path / "held", "--max-exposure", 0.99, "--no-report").out
