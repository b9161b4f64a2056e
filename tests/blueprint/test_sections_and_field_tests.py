"""Sections and field-test passages, in adaptive tests and forms, judged without the checker."""

from itertools import combinations, groupby

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io import session_from_json, session_to_json
from shadowcat.mip.model.program import compile_blueprint
from tests.support import broken_rules

SECTIONS = ["warm-up", "no calculator", "calculator"]  # the reverse of their alphabetical order
RULES = [
    sc.Number("Per Passage", 2, 3),
    sc.Order("SECTION: warm-up, no calculator, calculator"),
    sc.Order("STEP"),
    sc.Number("SECTION", 2, 5),
    sc.Number("SECTION == 'calculator'", 1, 1, what="passage"),
    sc.FieldTest("STATUS == 'new'", 2, what="passage"),
    sc.FieldTest("STATUS == 'new'", 1),
]


def bank(seed):
    """Each section has scored and field-test passages of unequal sizes, and standalone items."""
    rng, rows = np.random.default_rng(seed), []
    for section in SECTIONS:
        sets = [("old", 4, True), ("old", 3, True), ("new", rng.integers(2, 5), True)]
        for status, size, is_passage in [*sets, ("old", 4, False), ("new", 1, False)]:
            name = f"P{len(rows)}" if is_passage else None
            free = status == "new" and rng.random() < 0.3
            rows += [(None if free else section, status, name, step) for step in rng.permutation(size)]
    table = pd.DataFrame(rows, columns=["SECTION", "STATUS", "STID", "STEP"]).sample(
        frac=1, random_state=seed
    )
    items = sc.Items.of(a=rng.uniform(0.6, 2, len(table)), b=rng.normal(size=len(table)))
    return sc.Pool(items, attributes=table)


def assert_as_stated(pool, ids):
    table = pool.attributes.frame.set_index("ID")
    test = table.loc[list(ids)]
    sections = [SECTIONS.index(section) for section in test["SECTION"].dropna()]
    assert sections == sorted(sections)
    old, new = test.query("STATUS == 'old'"), test.query("STATUS == 'new'")
    assert old["SECTION"].nunique() == 3 and old["SECTION"].value_counts().between(2, 5).all()
    assert old.query("SECTION == 'calculator'")["STID"].nunique() == 1
    assert new["STID"].nunique() == 2 and new["STID"].isna().sum() == 1
    assert new["STID"].count() == table["STID"].isin(new["STID"].dropna()).sum()
    runs = [name for name, _ in groupby(test["STID"].fillna("")) if name]
    assert len(runs) == len(set(runs))
    assert test.groupby("STID")["STEP"].is_monotonic_increasing.all()
    assert sc.audit(pool, RULES, ids)["met"].all()


@pytest.mark.parametrize(
    ("seed", "settings"),
    [(0, {}), (1, {"stop": sc.StopAtSE(0.7)}), (2, {"selector": "randomesque", "exposure": 0.7})],
)
def test_adaptive_tests_keep_sections_and_whole_passages(seed, settings):
    pool = bank(seed)
    result = sc.simulate(sc.Design(pool, RULES, length=10, **settings), examinees=9, seed=seed)
    given = result.responses.merge(pool.attributes.frame, left_on="item_id", right_on="ID")
    for _, ids in given.groupby("examinee")["item_id"]:
        assert_as_stated(pool, ids)
    assert (given["scored"] == (given["STATUS"] == "old")).all()
    assert "blueprint" not in set(result.examinees["stop_reason"])
    # Three passages take two slots in turn, whatever their sizes.
    assert given.query("STATUS == 'new'").groupby("STID")["examinee"].nunique().tolist() == [6, 6, 6]


@pytest.mark.parametrize("seed", range(3))
def test_forms_keep_sections_and_whole_passages(seed):
    pool = bank(seed)
    forms = sc.assemble(pool, RULES, length=10, theta=0).tables()["forms"]
    assert_as_stated(pool, forms["item_id"])
    assert forms["scored"].sum() == 10


def test_a_live_test_can_be_saved_within_a_field_test_passage():
    design = sc.Design(bank(3), RULES, length=10)
    session = design.start(seed=1)
    while not session.finished:
        session.next_item()
        session.record(1)
        session = session_from_json(session_to_json(session), design)
    assert_as_stated(design.pool, session.items)


def test_rows_and_checker_accept_the_same_subsets_as_a_plain_count():
    table = pd.DataFrame({"STID": [*"PPQQQRRS", None, None], "NEW": [1, 1, 1, 1, 1, 0, 0, 0, 1, 0]})
    pool = sc.Pool(sc.Items.of(b=np.zeros(10)), "abcdefghij", table)
    rules = [sc.FieldTest("NEW == 1", 1, what=what) for what in ("passage", "item")]
    rules += [sc.Number("Per Passage", 1, 1), sc.Enemy(["Q", "R"], what="passage")]
    blueprint = sc.Blueprint([*rules, sc.Number("", 1, 1, what="passage")])
    tests = [set(test) for n in range(1, 11) for test in combinations(pool.ids, n)]
    expected = [
        test & set("abcdei") in (set("abi"), set("cdei"))
        and len(test & set("fgh")) == 1
        and not ("c" in test and test & set("fg"))
        for test in tests
    ]
    x = [[i in test for i in pool.ids] + [0, 0, bool(test & set("fg")), "h" in test] for test in tests]
    assert compile_blueprint(pool, blueprint).model.satisfied_by(np.array(x, float)).tolist() == expected
    items = np.array([[*pool.index(sorted(test)), *[-1] * (10 - len(test))] for test in tests])
    assert (~np.any([*broken_rules(pool, blueprint, items).values()], axis=0)).tolist() == expected
    assert "passages" in broken_rules(pool, blueprint, pool.index("aibh")[None])


def test_a_stated_order_must_hold_every_value():
    with pytest.raises(sc.InputError, match="leaves out 'warm-up'"):
        sc.Design(bank(0), [sc.Order("SECTION: warmup, no calculator, calculator")], length=3)


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,ncat\nk,2,0,2\nl,1,1,2\nx,,,4\ny,NA,NA,2\n",
        "ID,MODEL,PAR1,PAR2,PAR3,PAR4\nk,2PL,2,0,,\nl,GR,1,-1,0,1\nx,,,,,\ny,3PL,,,,\n",
    ],
)
def test_field_test_items_need_no_parameters(tmp_path, cli, text):
    file, rules = tmp_path / "pool.csv", tmp_path / "rules.csv"
    file.write_text(text)
    with pytest.raises(sc.InputError, match="is missing"):
        sc.read_pool(file)
    pool = sc.read_pool(file, uncalibrated=True)
    session, alone = (sc.Design(pool, [sc.FieldTest(["x", "y"], n)], length=2).start(seed=1) for n in (2, 0))
    for test in session, alone:
        while not test.finished:
            test.record(3 if test.next_item() == "x" else 1)
    assert sorted(session.items) == ["k", "l", "x", "y"] and session.theta == pytest.approx(alone.theta)
    with pytest.raises(sc.InputError, match="x has no parameters"):
        sc.score(pool, pd.DataFrame({"k": [0], "x": [1]}))

    words = ["--pool", file, "--constraints", rules, "--length", 2, "--theta", 0, "--no-report"]
    rules.write_text("TYPE,WHAT,CONDITION,LB,UB\nFieldTest,Item,ID == 'x',1,1\n")
    assert "row 5: item y has no parameters" in cli("assemble", *words, "--out", tmp_path / "bad").err
    rules.write_text("TYPE,WHAT,CONDITION,LB,UB\nFieldTest,Item,INDEX > 2,2,2\n")
    assert cli("assemble", *words, "--out", tmp_path / "out").status == 0
    assert set(pd.read_csv(tmp_path / "out/forms.csv").query("not scored")["item_id"]) == {"x", "y"}
