"""Replacements against an audit of every swap, and rebuilds against every valid set of forms."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms import TargetInformation, audit_forms
from tests.forms.small import small_pool, valid_forms

RULES = [sc.Length(4), sc.Number("AREA", 1, 2), sc.Sum("WORDS", 45, 90), sc.Enemy(["i1", "i4", "i7"])]
PASSAGES = [sc.Length(4), sc.Number("", 2, 3, what="passage"), sc.Number("Per Passage", 1, 2)]
CASES = {
    "overlap": (0, RULES, {"max_overlap": 1}),
    "uses": (0, [*RULES, sc.Order("DOK")], {"max_uses": 1, "anchors": ["i0"], "withdrawn": ["i9"]}),
    "sequence": (0, RULES, {"max_overlap": 2, "sequence": sc.SequenceRules({"DOK": 1}, {"i2": 2})}),
    "passages": (7, PASSAGES, {"max_passage_uses": 1, "max_uses": 1}),
}


def information(pool, ids, theta=0.0):
    return pool.items.information(np.array([theta]))[0, pool.index(ids)].sum()


@pytest.mark.parametrize("case", CASES)
def test_replacements_are_the_swaps_that_pass_an_audit_in_order_of_the_objective(case):
    passages, rules, limits = CASES[case]
    pool = small_pool(14, 1, passages)
    forms = {str(k): v for k, v in sc.assemble(pool, rules, forms=2, theta=0, **limits).items.items()}
    opened, seen = sc.review(pool, rules, forms, theta=0, **limits), 0
    before = min(information(pool, ids) for ids in forms.values())
    for place, item in enumerate(forms["1"]):
        expected = {}
        for new in pool.ids[pool.ids != item]:
            edited = forms | {"1": [*forms["1"][:place], new, *forms["1"][place + 1 :]]}
            if audit_forms(pool, rules, edited, **limits)["met"].all():
                expected[new] = min(information(pool, ids) for ids in edited.values()) - before
        found = opened.replacements(item, 1)
        in_place = found[found["position"] == place + 1]
        assert dict(in_place[["item_id", "objective_change"]].to_numpy()) == pytest.approx(expected)
        assert found["objective_change"].round(9).is_monotonic_decreasing
        assert list(found["rank"]) == list(range(1, len(found) + 1))
        assert all(opened.swap(item, new, 1).passed for new in found["item_id"][:2])
        seen += len(expected)
    assert seen


def test_the_effect_on_a_target_and_on_a_soft_rule():
    pool, form = small_pool(9), ["i0", "i1", "i2"]
    target = information(pool, ["i0", "i1", "i6"])
    rules = [sc.Number("DOK == 2", 0, 1, id="wish", weight=3)]
    found = sc.review(pool, rules, {"A": form}, objective=TargetInformation(0, target=target, tolerance=0))
    found = found.replacements("i2").set_index("item_id")
    assert found.index[0] == "i6" and list(found["targets_missed"]) == [0, 1, 1, 1, 1, 1]
    for new, row in found.iterrows():
        reached, odd = information(pool, ["i0", "i1", new]), int(new[1]) % 2
        change = abs(reached - target) - abs(information(pool, form) - target) + 3 * odd
        assert row["objective_change"] == pytest.approx(change) and row["soft_missed"] == "wish" * odd
        assert row["information_at_0_change"] == pytest.approx(reached - information(pool, form))


def test_a_broken_form_is_offered_what_mends_it_or_else_what_does_no_harm():
    pool, rules = small_pool(9), [sc.Number("AREA", 1, 2, id="areas")]
    opened = sc.review(pool, rules, {"A": ["i0", "i3", "i1"]})
    assert list(opened.verdicts["broken"]) == ["areas"] and not opened.passed
    assert set(opened.replacements("i3")["item_id"]) == {"i2", "i5", "i8"}
    harmless = opened.replacements("i1")
    assert set(harmless["item_id"]) == {"i4", "i7"} and set(harmless["still_broken"]) == {"areas"}


def test_a_replacement_moves_only_if_none_fits_in_place():
    opened = sc.review(small_pool(6), [sc.Order("INDEX")], {"A": ["i0", "i1", "i2", "i4"]})
    assert dict(opened.replacements("i1")[["item_id", "position"]].to_numpy()) == {"i3": 3, "i5": 4}
    assert opened.swap("i1", "i3").items == {"A": ["i0", "i2", "i3", "i4"]}
    assert list(opened.replacements("i2")["item_id"]) == ["i3"]


def test_without_limits_unused_items_rank_first():
    opened = sc.review(small_pool(6), None, {1: ["i0", "i1"], 2: ["i2", "i3"]})
    assert list(opened.replacements("i0")["other_forms"]) == [0, 0, 1, 1]
    assert set(opened.reject("i4", 1).replacements("i0")["item_id"]) == {"i2", "i3", "i5"}


def test_a_better_item_that_makes_maximum_scores_unequal_ranks_last():
    pool = sc.Pool(sc.Items.of(a=[1, 1, 1, 2], b=[[0], [0], [0], [0, 0]]), list("klmn"))
    assert list(sc.review(pool, None, {1: ["k"], 2: ["l"]}).replacements("k")["item_id"]) == list("mln")
    assert sc.review(pool, None, {1: ["k"]}).replacements("k")["item_id"][0] == "n"


@pytest.mark.parametrize("change", ["needed", "unlocked"])
def test_a_rebuild_is_the_best_that_keeps_locks_and_rejections(change):
    pool, rules = small_pool(10, 3), [sc.Length(3), sc.Number("AREA", 1, 1)]
    forms = {"A": ["i0", "i1", "i2"], "B": ["i3", "i4", "i5"]}
    opened = sc.review(pool, rules, forms, theta=0, max_overlap=1).lock("i1,i5").reject("i0,i6", "A")
    assert list(opened.verdicts["broken"]) == ["rejected", ""]
    rebuilt = opened.rebuild(change)
    valid, old = valid_forms(pool, rules), np.array([pool.mask(ids) for ids in forms.values()])
    values = pool.items.information(np.zeros(1))[0]

    def merit(a, b):
        return -abs(np.array([a, b]) - old).sum() * (change == "needed"), min(a @ values, b @ values)

    allowed = [(a, b) for a, b in product(valid, valid) if a @ b <= 1 and a[1] and b[5] and not a[0] + a[6]]
    a, b = (pool.mask(ids).astype(float) for ids in rebuilt.items.values())
    assert rebuilt.passed and a[1] and b[5] and opened.items == forms
    assert merit(a, b) == pytest.approx(max(merit(*pair) for pair in allowed))


def test_impossible_decisions_are_named():
    pool, rules = small_pool(6), [sc.Length(2), sc.Enemy(["i0", "i1"], id="clue")]
    opened = sc.review(pool, rules, {"A": ["i0", "i1"], "B": ["i1", "i2"]}, max_overlap=0)
    with pytest.raises(sc.InfeasibleError, match="form A cannot be rebuilt") as caught:
        opened.lock("i0,i1", "A").rebuild()
    assert set(caught.value.rules) == {"clue", "locked in form A"}
    with pytest.raises(sc.InfeasibleError, match="unlock some items"):
        opened.lock("i1").rebuild()
    assert opened.lock("i1").unlock("i1", "A").rebuild().items["B"] == ["i1", "i2"]
    for edit, message in [
        (lambda: opened.lock("i0").swap("i0", "i5"), "locked in form A"),
        (lambda: opened.lock("i0").reject("i0"), "locked in form A"),
        (lambda: opened.lock("i0,i5"), "i5 cannot be locked"),
        (lambda: opened.reject("i0").lock("i0"), "rejected for form A"),
        (lambda: opened.swap("i0", "i1"), "already has"),
        (lambda: opened.replacements("i2", "A"), "form A does not have item i2"),
        (lambda: opened.replacements("i2", "C"), "unknown form"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            edit()


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pool.csv").write_text("id,a,b\n007,2,0\nl,1.8,0\nm,1.6,0\nn,1.4,0\no,0.5,0\np,0.4,0\n")
    Path("mine.csv").write_text("Form,Item ID\nA,007\nA,l\nB,m\nB,n\n")
    Path("s.toml").write_text('pool = "pool.csv"\n[assemble]\nmax_overlap = 0\ntheta = 0\nout = "built"\n')
    return "review", "--config", "s.toml", "--forms-file", "mine.csv", "--out", "out"


def test_the_command_follows_the_assemble_section_and_reports(cli, study):
    ran = cli(*study, "--replace", "007")
    assert ran.status == 0 and "Every form meets every hard rule" in ran.out and ran.out.count("\n") < 20
    found = pd.read_csv("out/replacements.csv")
    assert found.iloc[:, :3].to_numpy().tolist() == [["A", "o", 1], ["A", "p", 2]]
    assert "can replace 007" in Path("out/report.html").read_text("utf-8")


def test_decisions_from_a_table_and_from_options(cli, study):
    Path("d.csv").write_text("Form;Item;Decision\nA;007;Rejected\nA;l;\n;m;approved\n")
    words = *study, "--decisions", "d.csv", "--no-report", "--overwrite"
    assert "Form A breaks rejected" in cli(*words).out
    assert cli(*words, "--swap", "n=p", "--lock", "p", "--rebuild", "needed").status == 0
    assert list(pd.read_csv("out/forms.csv")["item_id"]) == ["n", "l", "m", "p"]
    Path("d.csv").write_text("form,item_id,decision\nA,m,locked\nC,l,locked\nA,l,perhaps\n")
    ran = cli(*words)
    assert ran.status == 2 and all(f"d.csv, row {n}" in ran.err for n in (2, 3, 4))


def test_an_audit_lists_only_the_misses(cli, study):
    Path("mine.csv").write_text("form,item_id\n" + "".join(f"{n},l\n{n},m\n" for n in range(9)) + "x,l\n")
    ran = cli("check", "--pool", "pool.csv", "--length", 2, "--forms-file", "mine.csv")
    assert ran.status == 1 and ran.out.count("length") == 2 and "Form x breaks length" in ran.out


def test_changes_are_listed_since_the_original_forms(tmp_path):
    (tmp_path / "pool.csv").write_text("ID,a,b\nA,1,0\nB,1,1\nC,1,-1\n")
    (tmp_path / "now.csv").write_text("form,item_id\n1,A\n1,B\n")
    (before := tmp_path / "before.csv").write_text("form,item_id\n1,A\n1,RETIRED\n")
    files = {"pool": tmp_path / "pool.csv", "forms_file": tmp_path / "now.csv", "original_forms": before}
    changes = sc.studies.open_review(None, length=2, swap=["A=C"], **files).changes
    assert dict(changes[["item_id", "change"]].to_numpy()) == {
        "A": "removed",
        "RETIRED": "removed",
        "B": "added",
        "C": "added",
    }
    before.write_text("form,item_id\n2,A\n")
    with pytest.raises(sc.InputError, match="has the forms 2, and the review has 1"):
        sc.studies.open_review(None, length=2, **files)
