"""Shares hold at whatever length a test stops."""

from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest

import shadowcat as sc

AREA = np.array(list("aabc") * 30)
POOL = sc.Pool(
    sc.Items.of(a=np.where(AREA == "c", 2.0, 1.2), b=np.random.default_rng(1).normal(size=120)),
    attributes=pd.DataFrame({"AREA": AREA} | {f"IS_{name}": 1 * (name == AREA) for name in "abc"}),
)
PERCENT = {"a": (45, 55), "b": (28, 35), "c": (10, 21)}
SHARES = [sc.Share(f"AREA == '{name}'", lb / 100, ub / 100) for name, (lb, ub) in PERCENT.items()]


def table(*rows):
    return pd.DataFrame(rows, columns=["TYPE", "WHAT", "CONDITION", "LB", "UB"])


def assert_shares_hold(result):
    given = result.responses.query("scored")
    counts = pd.crosstab(given["examinee"], AREA[POOL.index(given["item_id"])])
    length = counts.sum(axis=1)
    assert length.nunique() > 2
    for name, (lb, ub) in PERCENT.items():
        assert (100 * counts[name]).between(lb * length, ub * length).all()


def test_both_spellings_give_the_same_tests_and_hold_at_every_length():
    percent = table(
        *(("Number", "Item", f"AREA == '{n}'", f"{a}%", f"{b} %") for n, (a, b) in PERCENT.items())
    )
    average = [sc.Average(f"IS_{name}", lb / 100, ub / 100) for name, (lb, ub) in PERCENT.items()]
    first, second = (
        sc.simulate(sc.Design(POOL, rules, length=24, min_length=7, stop=sc.StopAtSE(0.42)), 25, seed=1)
        for rules in (sc.read_blueprint(percent), average)
    )
    assert_shares_hold(first)
    assert first.responses.equals(second.responses)


@pytest.mark.parametrize("settings", [{"exposure": 0.4}, {"selector": "randomesque"}, {"refresh": "none"}])
def test_shares_hold_beside_field_tests_and_other_rules(settings):
    rules = [*SHARES, sc.FieldTest("INDEX > 110", 2), sc.Enemy("INDEX < 9"), sc.Number("INDEX < 30", 3, 9)]
    design = sc.Design(POOL, rules, length=24, min_length=7, stop=sc.StopAtSE(0.45), **settings)
    result = sc.simulate(design, 10, seed=2)
    assert_shares_hold(result)
    assert not result.summary()["statistics"]["tests_with_broken_rules"]


@pytest.mark.parametrize("seed", range(12))
def test_the_shadow_test_is_the_best_of_the_longest_valid_tests(seed):
    rng = np.random.default_rng(seed)
    pool = sc.Pool(sc.Items.of(a=rng.uniform(0.5, 2, 11), b=rng.normal(size=11)))
    groups = [
        (set(rng.choice(11, 4, replace=False)), low := int(rng.integers(10, 50)), low + 12) for _ in "ab"
    ]
    enemies, worth = set(rng.choice(11, 3, replace=False)), pool.items.information(0.0).ravel()
    valid = [
        (n, worth[list(test)].sum(), test)
        for n in range(3, 10)
        for test in combinations(range(11), n)
        if len(enemies & {*test}) < 2 and all(a * n <= 100 * len(g & {*test}) <= b * n for g, a, b in groups)
    ]
    rules = [sc.Share(pool.ids[list(group)], a / 100, b / 100) for group, a, b in groups]
    rules += [sc.Length(3, 9), sc.Enemy(pool.ids[list(enemies)])]
    assert sorted(pool.index(sc.Design(pool, rules).start().shadow_test)) == list(max(valid)[2])


@pytest.mark.parametrize(
    ("lb", "ub", "expected"),
    [
        ("12.5%", "Inf", [(sc.Share, 0.125, np.inf)]),
        ("0", "7%", [(sc.Share, 0, 0.07)]),
        ("2", "20%", [(sc.Share, 0, 0.2), (sc.Number, 2, np.inf)]),
    ],
)
def test_either_bound_may_be_a_percentage(lb, ub, expected):
    rules = sc.read_blueprint(table(("Number", "Item", "AREA", lb, ub)))
    assert [(type(rule), rule.lb, rule.ub) for rule in rules] == expected


def test_a_workbook_keeps_its_percentages(tmp_path):
    book = openpyxl.Workbook()
    for row in table().columns.tolist(), ["Number", "Item", "AREA", 0.07, 0.215]:
        book.active.append(row)
    book.active["D2"].number_format = book.active["E2"].number_format = "0%"
    book.save(tmp_path / "rules.xlsx")
    assert sc.read_blueprint(tmp_path / "rules.xlsx").rules == (sc.Share("AREA", 0.07, 0.215, id="C1"),)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("Number", "Item", "", "10%", "20%"), "needs a condition"),
        (("Number", "Item", "AREA", "10%", "120%"), "not 120%"),
        (("Number", "Item", "AREA", "10%", "0.2"), "write both with %"),
        (("Number", "Item", "AREA", "%", "20%"), "not a number"),
        (("Number", "Item", "Per Passage, AREA", "10%", "20%"), "whole test"),
        (("Sum", "Item", "IS_a", "10%", "20%"), "only Number and Average"),
    ],
)
def test_a_share_that_means_nothing_is_refused(row, cause):
    with pytest.raises(sc.InputError, match=cause):
        sc.read_blueprint(table(row))


def test_a_conflict_is_explained_in_percentages():
    with pytest.raises(sc.InfeasibleError, match=r"(?s)40% to 50%.*lower LB from 40% to"):
        sc.Design(POOL, [sc.Share("AREA", 0.4, 0.5)], length=12)


def test_a_refused_withdrawal_leaves_every_length_open():
    session = sc.Design(POOL, [*SHARES, sc.Length(7, 12)]).start(seed=1)
    session.record(1, session.next_item())
    with pytest.raises(sc.InfeasibleError):
        session.withdraw(POOL.ids[AREA == "b"])
    while not session.finished:
        session.record(1, session.next_item())
    assert len(session.items) == 12
