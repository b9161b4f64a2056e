"""Pools without parameters, minimum uses, even shares, equal maximum scores and forms that differ."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms import Form, TargetSum, audit_forms
from tests.forms.small import small_pool, valid_forms
from tests.support import SHARED


def classical(seed, size=7):
    rng = np.random.default_rng(seed)
    table = {"TIME": rng.integers(2, 9, size) / 2, "KIND": rng.choice(["x", "y"], size)}
    return sc.Pool(None, [f"i{n}" for n in range(size)], pd.DataFrame(table)), *table.values()


@pytest.mark.parametrize("seed", range(6))
def test_blocks_are_the_best_division_of_the_pool(seed):
    pool, time, kind = classical(seed)
    held = np.array(list(product(range(3), repeat=7)))[:, None] == np.arange(3)[:, None]
    counts, share = held @ (kind[:, None] == ["x", "y"]).astype(int), (kind[:, None] == ["x", "y"]).sum(0) / 3
    valid = ((counts >= np.floor(share)) & (counts <= np.ceil(share))).all(axis=(1, 2))
    valid &= ~(held[..., 0] & held[..., 1]).any(axis=1)
    settings = {"min_uses": 1, "max_uses": 1, "balance": "KIND", "objective": TargetSum("TIME", 6)}
    result = sc.assemble(pool, [sc.Enemy(["i0", "i1"])], forms=3, **settings)
    assert sorted(result.forms["item_id"]) == sorted(pool.ids)
    assert result.objective == pytest.approx(
        max(np.abs(held @ time - 6).max(axis=1)[valid].min(), 0), abs=0.02
    )
    assert sc.review(pool, [sc.Enemy(["i0", "i1"])], result, **settings).passed


def test_a_minimum_that_cannot_be_met_is_named_and_audited():
    pool, _, _ = classical(0)
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.assemble(pool, length=3, forms=2, min_uses=1, objective=TargetSum("TIME", 6))
    assert set(caught.value.rules) == {"min_uses", "length"}
    result = sc.assemble(pool, length=3, forms=2, min_uses=1, withdrawn="i6", objective=TargetSum("TIME", 6))
    assert audit_forms(pool, None, result, min_uses=1)["value"].max() == 1
    assert audit_forms(pool, None, result, min_uses=1, withdrawn="i6")["met"].all()


def test_every_passage_is_used():
    pool, rules = small_pool(12, passages=4), [sc.Length(4), sc.Number("Per Passage", 2, 3)]
    result = sc.assemble(pool, rules, forms=2, theta=0, min_passage_uses=1, max_uses=2)
    assert result.forms["passage_id"].nunique() == 4


@pytest.mark.parametrize(
    "use",
    [lambda p: sc.Design(p, length=2), lambda p: sc.assemble(p, length=2), lambda p: sc.shorten(p, length=2)],
)
def test_what_needs_parameters_is_refused(use):
    with pytest.raises(sc.InputError, match="needs item parameters"):
        use(classical(0)[0])


def test_a_faulty_pool_with_parameters_is_not_read_as_classical(cli, tmp_path):
    (tmp_path / "pool.csv").write_text("id,a,b,time\nq,1,x,1\nr,1,0,2\n")
    words = "--length", 1, "--sum-of", "time", "--target", 2, "--out", tmp_path / "out"
    run = cli("assemble", "--pool", tmp_path / "pool.csv", *words)
    assert run.status == 2 and "row 2, column b" in run.err


@pytest.mark.skipif(not SHARED.is_dir(), reason="the published pilot study is in ../shared")
def test_the_published_pilot_study_reaches_its_optimum(tmp_path):
    from benchmarks.bench_shipping import pilot_study

    result = sc.run_study(pilot_study(tmp_path), "assemble")
    table = pd.read_csv(SHARED / "data/eatata/pilot_items.csv").merge(
        result.forms, left_on="item", right_on="item_id"
    )
    blocks = table.groupby("form").sum(numeric_only=True)
    assert len(table) == 80 and (blocks["time"] - 10).abs().max() == result.objective == 0.5
    assert (blocks - blocks.mean()).filter(regex="diff|short|MC|open").abs().max().max() <= 1
    form_of = dict(zip(table["item"], table["form"], strict=True))
    pairs = table.dropna(subset="exclusions")[["form", "exclusions"]].to_numpy()
    assert not [enemy for form, enemies in pairs for enemy in enemies.split(", ") if form_of[enemy] == form]
    assert "no item parameters" in (tmp_path / "blocks/report.html").read_text()


def test_matched_forms_have_one_maximum_score():
    pool = sc.generate_pool(60, {"2PL": 0.6, "GPC": 0.4}, seed=3)
    settings = {"length": 8, "forms": 4, "theta": 0, "gap": 0.03}
    assert len(set(sc.assemble(pool, equal_max_scores=False, **settings).max_scores.values())) > 1
    equal = sc.assemble(pool, **settings)
    assert len({pool.items.max_score[pool.index(ids)].sum() for ids in equal.items.values()}) == 1
    repaired = sc.assemble(pool, repair=equal, withdrawn=equal.items[1][:1], **settings)
    assert repaired.max_scores == equal.max_scores


def test_scores_that_cannot_be_equal_get_a_warning():
    pool = sc.Pool(sc.Items.of(model="PC", b=[[0, np.nan], [0, np.nan], [0, np.nan], [0, 1]]))
    result = sc.assemble(pool, length=2, forms=2, max_uses=1)
    assert "unequal maximum scores, 2 to 3" in result.warnings[0]


@pytest.mark.parametrize("limits", [{}, {"max_overlap": 1}, {"max_uses": 2}, {"max_overlap": 0}])
def test_forms_that_differ_are_the_best_pair(limits):
    pool, shared, own = small_pool(9, seed=2), [sc.Number("DOK == 2", 1, 3)], [sc.Number("AREA == 'a'", 2, 2)]
    forms = [Form("short", 3, theta=-0.2), Form("long", 5, theta=0.2, rules=own)]
    short, long = (valid_forms(pool, [sc.Length(f.length), *shared, *f.rules]) for f in forms)
    low, high = pool.items.information([-0.2, 0.2])
    allowed = short @ long.T <= (9 if "max_uses" in limits else limits.get("max_overlap", 0))
    result = sc.assemble(pool, shared, forms=forms, **limits)
    assert {name: len(ids) for name, ids in result.items.items()} == {"short": 3, "long": 5}
    assert result.objective == pytest.approx(((short @ low)[:, None] + long @ high)[allowed].max(), rel=1e-4)
    assert not result.warnings and len(result.overlap) == 1


def test_forms_that_differ_share_anchors_and_explain_a_shortage():
    pool, forms = small_pool(9), [Form("A", 4), Form("B", 6)]
    result = sc.assemble(pool, forms=forms, anchors="i5", sequence=sc.SequenceRules(anchor_drift=0))
    assert [set(a) & set(b) for a, b in combinations(result.items.values(), 2)] == [{"i5"}]
    assert result.items["A"].index("i5") == result.items["B"].index("i5")
    with pytest.raises(sc.InfeasibleError, match="max_uses: raise it from 1 to 2"):
        sc.assemble(pool, forms=forms, max_uses=1)


def test_the_default_theta_points_follow_the_scale_of_the_pool():
    b = np.linspace(200, 800, 61)
    result = sc.assemble(sc.Pool(sc.Items.of(a=np.full(61, 0.01), b=b)), length=3)
    assert result.targets["theta"].tolist() == [260, 500, 740]
