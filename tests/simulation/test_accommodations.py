"""Exclusion by a condition, its check before the run, and retests."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat import data

TABLE = pd.DataFrame(
    {"BRAILLE": [0, 1, 0, 1, 1, 1, 0, 1], "AREA": list("aaabbbcc"), "TAG": ["x;y", *"zzzzzzz"]}
    | {"STID": [*"PPQQ", *[None] * 4]}
)
POOL = sc.Pool(
    sc.Items.of(a=np.linspace(2, 1, 8), b=np.zeros(8)),
    "klmnopqr",
    TABLE,
    pd.DataFrame({"STID": ["P", "Q"], "AUDIO": [1, 0]}),
)


def given(result):
    return result.responses.groupby("examinee")["item_id"].agg(lambda ids: "".join(sorted(ids))).tolist()


@pytest.mark.parametrize(
    ("cell", "best"),
    [("BRAILLE == 0", "ln"), ("BRAILLE == 0; l", "no"), ("AUDIO == 1", "mn"), ("TAG == 'x;y';m", "ln")],
)
@pytest.mark.parametrize("column", ["excluded", "avoided"])
def test_a_condition_names_items_in_a_cohort_and_live(column, cell, best):
    design = sc.Design(POOL, length=2)
    people = pd.DataFrame({"true_theta": 0.0, column: ["", cell]})
    assert given(sc.simulate(design, thetas=people, seed=1)) == ["kl", best]
    if ";" not in cell:
        assert "".join(sorted(design.start(**{column: cell}).shadow_test)) == best


@pytest.mark.parametrize("cell", ["BRAILE == 0", "AREA == 'A'", "BRAILLE = 0"])
def test_a_faulty_condition_is_refused_at_its_cell(tmp_path, cell):
    (tmp_path / "people.csv").write_text(f"theta,excluded\n0,\n1,{cell}\n")
    with pytest.raises(sc.InputError) as caught:
        sc.simulate(sc.Design(POOL, length=2), thetas=sc.read_thetas(tmp_path / "people.csv"))
    assert [(fault.row, fault.column) for fault in caught.value.faults] == [(3, "excluded")]


def test_exactly_the_impossible_exclusions_are_refused_before_any_test():
    design = sc.Design(POOL, [sc.Number("AREA", 1, 1, id="areas"), sc.Enemy(["l", "r"])], length=3)
    valid = [{a, b, c} for a in "klm" for b in "nop" for c in "qr" if (a, c) != ("l", "r")]
    possible, impossible = [], []
    for cell in combinations(POOL.ids, 3):
        (possible if any(test.isdisjoint(cell) for test in valid) else impossible).append(";".join(cell))
    sc.simulate(design, thetas=pd.DataFrame({"true_theta": 0.0, "excluded": possible}), seed=1)
    assert "k;m;q" in impossible  # only through the enemies
    for cell in impossible:
        people, done = pd.DataFrame({"true_theta": 0.0, "excluded": [*possible[:5], cell]}), []
        with pytest.raises(sc.InfeasibleError, match="for examinee 6 ") as caught:
            sc.simulate(design, thetas=people, batch_size=1, progress=lambda n, _, done=done: done.append(n))
        assert not done and "areas" in caught.value.rules


def test_a_retest_repeats_only_what_it_must():
    design = sc.Design(POOL, [sc.Number("AREA == 'c'", 1, 1)], length=3)
    seen = pd.DataFrame({"examinee": [2, 2, 2, 2, 9], "item_id": ["k", "q", "r", "retired", "l"]})
    people = pd.DataFrame({"true_theta": 0.0, "avoided": ["", "m"]})
    assert given(sc.simulate(design, thetas=people, avoid_seen=seen, seed=1)) == ["klq", "lnq"]
    with pytest.raises(sc.InputError, match="nobody in this cohort"):
        sc.simulate(design, examinees=1, avoid_seen=seen)


def test_a_retest_from_a_results_folder_has_new_passages(cli, tmp_path):
    folder = data.folder("passages")
    words = [
        word for name in ("pool", "attributes", "passages") for word in (f"--{name}", folder / f"{name}.csv")
    ]
    (tmp_path / "r.csv").write_text("TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,Per Passage,3,3\n")
    words += [
        "--constraints",
        tmp_path / "r.csv",
        "--length",
        6,
        "--examinees",
        4,
        "--seed",
        1,
        "--no-report",
    ]
    first, second = tmp_path / "first", tmp_path / "second"
    assert cli("simulate", *words, "--out", first).status == 0
    assert cli("simulate", *words, "--avoid-seen", first, "--out", second).status == 0
    assert "is an input" in cli("simulate", *words, "--avoid-seen", first, "--out", first, "--overwrite").err
    passage = pd.read_csv(folder / "attributes.csv", index_col="ID")["STID"]
    runs = [pd.read_csv(run / "responses.csv").join(passage, on="item_id") for run in (first, second)]
    assert len(runs[1]) == 24 and runs[0].merge(runs[1], on=["examinee", "STID"]).empty


def test_a_comparison_checks_its_last_design_before_it_runs_the_first():
    designs = {"short": sc.Design(POOL, length=2), "long": sc.Design(POOL, length=6)}
    people, done = pd.DataFrame({"true_theta": [0.0], "excluded": "BRAILLE == 0"}), []
    with pytest.raises(sc.InfeasibleError, match="examinee 1"):
        sc.compare(designs, thetas=people, progress=lambda n, _: done.append(n))
    assert not done
