"""Enemy lists and rules within a passage: rows and checker against plain counts of every subset."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.model.program import compile_blueprint
from tests.support import SHARED, broken_rules, needs_shared

BANK = """id,b,stimulus,foes,rivals,pivot,dok
a,0,P,"d; g",R,yes,1
b,0,P,,,,2
c,0,P,,,,2
d,0,Q,a,,,1
e,0,Q,,,yes,1
f,0,Q,,,yes,2
g,0,R,"h, b",,,2
h,0,,,,,2
"""
PASSAGES = [set("abc"), set("def"), set("g")]


def bank(tmp_path, text=BANK):
    (tmp_path / "bank.csv").write_text(text)
    return sc.read_pool(tmp_path / "bank.csv", columns={"stimulus": "stid"})


def used(test):
    return [test & passage for passage in PASSAGES if test & passage]


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (sc.Enemy("foes"), lambda t: not any(set(pair) <= t for pair in ["ad", "ag", "gh", "bg"])),
        (sc.Enemy("rivals", what="passage"), lambda t: not (t & set("abc") and "g" in t)),
        (
            sc.Pivot("pivot == 'yes'"),
            lambda t: ("a" in t or not t & set("abc")) and (set("ef") <= t or not t & set("def")),
        ),
        (sc.Number("Per Passage, dok == 1", 1, 1), lambda t: all(len(p & set("ade")) == 1 for p in used(t))),
        (sc.Number("per set[dok]", 0, 1), lambda t: not (set("bc") <= t or set("de") <= t)),
        (sc.Number("dok, INDEX > 3", 1, 1), lambda t: len(t & set("de")) == len(t & set("fgh")) == 1),
    ],
)
def test_rows_and_checker_accept_the_same_subsets_as_a_plain_count(tmp_path, rule, holds):
    pool, blueprint = bank(tmp_path), sc.Blueprint([rule, sc.Number("Per Passage", 1, 3)])
    blueprint.validate(pool)
    tests = [set(test) for n in range(1, 9) for test in combinations("abcdefgh", n)]
    expected = [holds(test) for test in tests]
    x = [[i in test for i in pool.ids] + [bool(test & p) for p in PASSAGES] for test in tests]
    assert compile_blueprint(pool, blueprint).model.satisfied_by(np.array(x, float)).tolist() == expected
    items = np.array([[*pool.index(sorted(test)), *[-1] * (8 - len(test))] for test in tests])
    assert (~broken_rules(pool, blueprint, items)["C1"]).tolist() == expected


@pytest.mark.parametrize(
    ("old", "new", "rule", "where"),
    [
        ("h, b", "h, z", sc.Enemy("foes"), (8, "foes")),
        ("f,0,Q,,", "f,0,Q,,z", sc.Enemy("rivals", what="passage"), (7, "rivals")),
    ],
)
def test_an_unknown_enemy_is_refused_at_its_cell(tmp_path, old, new, rule, where):
    with pytest.raises(sc.InputError, match="'z'") as caught:
        sc.Design(bank(tmp_path, BANK.replace(old, new)), [rule, sc.Number("Per Passage", 1, 3)], length=2)
    assert [(fault.row, fault.column) for fault in caught.value.faults] == [where]


def test_enemies_that_look_like_numbers_and_a_logical_column(tmp_path):
    (tmp_path / "p.csv").write_text("id,b,foes,twin\n001,0,002,FALSE\n002,0,,TRUE\n003,1,,TRUE\n004,2,,FALSE")
    pool = sc.read_pool(tmp_path / "p.csv")
    assert sc.Enemy("foes").pairs(pool).tolist() == [[0, 1]]
    assert not sc.audit(pool, [sc.Enemy("twin")], ["002", "003"])["met"].all()


def test_a_passage_rule_refuses_an_item_column_that_varies(tmp_path):
    with pytest.raises(sc.InputError, match="those of passage P differ"):
        sc.Blueprint([sc.Number("dok == 1", 1, 1, what="passage")]).validate(bank(tmp_path))


@pytest.mark.parametrize(
    "text",
    [
        "a,d\nb,e,h\nP,R\n",
        "one;two;three;Reason\r\na;d;;same figure\r\n;;;\r\nb;e;h;\r\nP;R;NA;\r\n",
        "Enemies of grade 5\n\nitem,enemy\na,d\nb,e,h\nP,R\n",
    ],
)
def test_an_enemy_file_as_people_save_it(tmp_path, text):
    (tmp_path / "e.csv").write_text(text)
    found = [
        (rule.what, "".join(rule.condition)) for rule in sc.read_enemies(tmp_path / "e.csv", bank(tmp_path))
    ]
    assert found == [("item", "ad"), ("item", "beh"), ("passage", "PR")]


def test_faults_of_an_enemy_file_come_with_their_rows(tmp_path):
    (tmp_path / "e.csv").write_text("A,zz\nb,c\nd\ne,P\n")
    with pytest.raises(sc.InputError) as caught:
        sc.read_enemies(tmp_path / "e.csv", bank(tmp_path))
    assert [(fault.row, fault.column) for fault in caught.value.faults] == [
        (1, 1),
        (1, 2),
        (3, None),
        (4, None),
    ]


@needs_shared
def test_a_published_bank_in_one_sheet():
    file = SHARED / "data/mstata/reading_itempool.csv"
    pool, sheet = sc.read_pool(file, columns={"stimulus": "stid"}), pd.read_csv(file, index_col="item_id")
    rules = [
        sc.Number("Per Passage", 4, 8),
        sc.Number("stimulus_type", 1, 1, what="passage"),
        sc.Enemy("enemy_item"),
        sc.Enemy("enemy_stimulus", what="passage"),
        sc.Pivot('pivot_item == "Yes"'),
    ]
    given = sc.simulate(sc.Design(pool, rules, length=12), examinees=3, seed=1).responses
    for _, ids in given.groupby("examinee")["item_id"]:
        test = sheet.loc[ids]
        assert test["pivot_item"].count() == test["stimulus"].nunique() == 2
        assert not set(ids) & set(test["enemy_item"].str.split(", ").explode())
