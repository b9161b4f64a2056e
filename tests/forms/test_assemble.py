import os
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms import (
    Matched,
    Maximin,
    MaxInformation,
    TargetInformation,
    TargetMean,
    TargetScore,
)
from shadowcat.forms.search import search
from shadowcat.forms.search.assembler import FormAssembler
from tests.forms.small import held_by, small_pool, valid_forms, valid_sets
from tests.support import SHARED, TESTDESIGN, needs_shared, real

THETA = np.array([-1.0, 1.0])
RULES = [sc.Length(3), sc.Number("AREA", 0, 2), sc.Sum("WORDS", 30, 70), sc.Enemy(["i0", "i1"])]


def scores(pool, sets):
    """Each objective's value of each set of forms, from its definition."""
    information, expected = sets @ pool.items.information(THETA).T, sets @ pool.items.expected_score(THETA).T
    words = sets @ pool.attributes.column("WORDS").to_numpy(dtype=float) / 3
    most = information.min(axis=1) @ [1, 2]
    return {
        (MaxInformation(THETA, [1, 2]),): most,
        (Maximin(THETA, [1, 2]),): (information / [1, 2]).min(axis=(1, 2)),
        (TargetInformation(THETA, [1, 2], target=[1, 0.8], tolerance=0),): (
            abs(information - [1, 0.8]) * [1, 2]
        ).max(axis=(1, 2)),
        (TargetScore(THETA, target=[1, 2], tolerance=0),): abs(expected - [1, 2]).max(axis=(1, 2)),
        (TargetMean("WORDS", 17.1, tolerance=0),): abs(words - 17.1).max(axis=1),
        (MaxInformation(THETA, [1, 2]), Matched(THETA, 3)): most
        - 3 * np.ptp(information, axis=1).sum(axis=1),
    }


@needs_shared
@pytest.mark.parametrize("name", TESTDESIGN)
def test_single_forms_equal_testdesign(name):
    reference = pd.read_csv(SHARED / "reference/testdesign_static.csv").query("pool == @name")
    assert len(reference) == 5
    for row in reference.itertuples():
        result = sc.assemble(*real(name), theta=row.theta)
        assert (result.status, result.gap) == ("optimal", 0)
        assert result.objective == pytest.approx(row.information, rel=1e-8)
        assert set(result.items[1]) == set(row.items.split())


@pytest.mark.parametrize(
    ("forms", "limits"),
    [(1, {}), (2, {"max_overlap": 0}), (3, {"max_overlap": 1}), (3, {"max_uses": 2}), (3, {"max_uses": 1})],
)
def test_every_objective_equals_brute_force(forms, limits):
    pool = small_pool(10, seed=forms)
    for objective, values in scores(pool, valid_sets(valid_forms(pool, RULES), forms, **limits)).items():
        result = sc.assemble(pool, RULES, forms=forms, objective=objective, **limits)
        best = values.min() if objective[0].minimises else values.max()
        assert result.status == "optimal"
        assert result.objective == result.bound == pytest.approx(best, abs=1e-6)
        assert scores(pool, held_by(pool, result)[None])[objective] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_and_status_hold_without_the_whole_model(seed, monkeypatch):
    monkeypatch.setattr(search, "SMALL", 0)
    monkeypatch.setattr(search, "PROVABLE", 0)
    pool, cap = small_pool(10, seed), seed % 2
    objective, values = next(iter(scores(pool, valid_sets(valid_forms(pool, RULES), 3, cap)).items()))
    result = sc.assemble(pool, RULES, forms=3, objective=objective, max_overlap=cap)
    assert 0.95 * values.max() < result.objective <= values.max() + 1e-9 <= result.bound + 1e-6
    assert result.gap == pytest.approx(result.bound / result.objective - 1)
    assert (result.status == "optimal") == (result.gap == 0)


def test_passages_stay_together_in_order_and_equal_brute_force():
    pool = small_pool(12, passages=4)
    rules = [sc.Length(4), sc.Number("Per Passage", 2, 3), sc.Order("WORDS")]
    result = sc.assemble(pool, rules, forms=2, theta=0, max_overlap=1)
    sets = valid_sets(valid_forms(pool, rules), 2, 1)
    assert result.objective == pytest.approx((sets @ pool.items.information(0)).min(axis=1).max())
    for _, form in result.forms.groupby("form"):
        assert (form["passage_id"] != form["passage_id"].shift()).sum() == 2
        for _, passage in form.groupby("passage_id"):
            assert pool.attributes.column("WORDS")[pool.index(passage["item_id"])].is_monotonic_increasing


@pytest.mark.parametrize("limits", [{}, {"max_passage_uses": 1}])
def test_forms_share_no_passage_unless_allowed(limits):
    pool, rules = small_pool(24, passages=6), [sc.Length(4), sc.Number("Per Passage", 2, 2)]
    forms = sc.assemble(pool, rules, forms=3, gap=0.05, **limits).forms
    assert forms.groupby("passage_id")["form"].nunique().max() == 1


def test_by_default_forms_are_matched_disjoint_and_repeatable():
    pool, rules = small_pool(150), [sc.Length(12), sc.Number("AREA", 4, 4), sc.Include(["i7"])]
    result = sc.assemble(pool, rules, forms=4, gap=0.005)
    uses = result.forms["item_id"].value_counts()
    assert uses[uses > 1].to_dict() == {"i7": 4}
    information = held_by(pool, result) @ pool.items.information([-1.2, 0, 1.2]).T
    assert (np.ptp(information, axis=0) < 0.03 * information.mean(axis=0)).all()
    assert result.objective == pytest.approx(information.min(axis=0).sum())
    assert result.gap < 0.01
    assert sc.assemble(pool, rules, forms=4, gap=0.005).items == result.items


def test_forms_share_only_an_item_that_none_can_do_without():
    pool, rules = small_pool(60), [sc.Length(5), sc.Number("INDEX <= 2", 1, 1), sc.Exclude(["i0"])]
    uses = sc.assemble(pool, rules, forms=3, gap=0.01).forms["item_id"].value_counts()
    assert uses[uses > 1].to_dict() == {"i1": 3}


def test_a_small_pool_gives_the_least_overlap_and_says_so():
    pool = small_pool(10)
    result = sc.assemble(pool, length=4, forms=3, theta=0)
    assert result.overlap["shared_items"].sum() == 2  # twelve places for ten items
    assert "reuse 2 items" in result.notes[0]


def test_forms_are_still_found_where_their_union_cannot_be_dealt_out():
    """Each form needs two of three heavy items, though together they have weight enough for two forms."""
    plain = small_pool(80)
    pool = sc.Pool(plain.items, attributes=pd.DataFrame({"LOAD": [2, 2, 2] + [0] * 77}))
    result = sc.assemble(pool, [sc.Length(5), sc.Sum("LOAD", 3, 6)], forms=2, gap=0.2)
    assert result.overlap["shared_items"].item() == 1
    assert "reuse 1 item" in result.notes[0]


@pytest.mark.parametrize("anchors", [["i3", "i4"], "i3, i4", "INDEX %in% c(4, 5)"])
def test_anchors_are_in_every_form_and_free_of_the_use_cap(anchors):
    result = sc.assemble(small_pool(14), length=4, forms=3, anchors=anchors, max_uses=1, gap=0.05)
    uses = result.forms["item_id"].value_counts()
    assert uses[uses > 1].to_dict() == {"i3": 3, "i4": 3}


def test_an_overlap_cap_is_used_and_kept_on_a_larger_pool():
    pool = small_pool(90)
    apart, sharing = (sc.assemble(pool, length=10, forms=5, theta=0, max_overlap=n, gap=0.02) for n in (0, 2))
    held = held_by(pool, sharing)
    assert np.triu(held @ held.T, 1).max() == 2
    assert sharing.objective > apart.bound


@pytest.mark.parametrize("weight", [0.01, 10.0])
@pytest.mark.parametrize("forms", [1, 2])
def test_a_soft_rule_is_traded_at_its_weight(weight, forms):
    pool = small_pool(10)
    result = sc.assemble(
        pool, [sc.Length(3), sc.Number('AREA == "a"', 3, 3, weight=weight)], forms=forms, theta=0
    )
    sets = valid_sets(valid_forms(pool, [sc.Length(3)]), forms, 0)
    short = 3 - sets[..., ::3].sum(axis=2)
    values = (sets @ pool.items.information(0)).min(axis=1) - weight * short.mean(axis=1)
    assert result.objective == pytest.approx(values.max())
    assert result.misses["miss"].sum() == short[values.argmax()].sum()


@pytest.mark.parametrize(("weight", "met"), [(0.001, False), (10.0, True)])
def test_soft_rules_steer_shadow_tests(weight, met):
    items = sc.Items.of(a=[2, 2, 2, 0.5, 0.5], b=[0] * 5)
    pool = sc.Pool(items, attributes=pd.DataFrame({"AREA": list("aaabb")}))
    design = sc.Design(pool, [sc.Length(3), sc.Number('AREA == "b"', 1, 2, weight=weight, id="some b")])
    result = sc.simulate(design, examinees=5, seed=1)
    assert result.responses["item_id"].isin(["4", "5"]).any() == met
    assert result.summary()["statistics"]["soft_rules_missed"] == ({} if met else {"some b": 5})


def test_field_test_items_are_spread_out_and_count_for_nothing():
    pool = small_pool(20)
    result = sc.assemble(pool, [sc.Length(6), sc.FieldTest("INDEX > 16", 2)], forms=2, theta=0, gap=0.05)
    assert result.forms.query("not scored")["position"].tolist() == [3, 6, 3, 6]
    scored = result.forms.query("scored and form == 1")["item_id"]
    at_zero = result.curves.query("form == 1 and theta == 0")["information"].item()
    assert at_zero == pytest.approx(pool.items.information(0)[pool.index(scored)].sum())


def test_a_target_within_tolerance_is_not_called_optimal():
    result = sc.assemble(small_pool(80), length=10, forms=2, objective=TargetInformation(THETA, target=2.5))
    assert result.status == "within tolerance"
    assert (result.targets["value"] - 2.5).abs().max() <= 0.05 + 1e-6


def test_the_time_limit_leaves_valid_forms_and_their_gap():
    seen = []
    result = sc.assemble(
        small_pool(200), length=20, forms=6, gap=0, time_limit=2, progress=lambda *pair: seen.append(pair)
    )
    assert result.status == "time limit"
    assert result.rules["met"].all()
    assert 0 < result.gap == pytest.approx(result.bound / result.objective - 1)
    assert seen[-1] == pytest.approx((result.objective, result.bound))


def test_no_forms_in_time_is_not_called_infeasible():
    with pytest.raises(sc.ShadowcatError, match="may exist") as caught:
        sc.assemble(small_pool(200), length=20, forms=6, time_limit=1e-9)
    assert not isinstance(caught.value, sc.InfeasibleError)


def test_ctrl_c_keeps_the_best_forms():
    pressed = []

    def press(value, bound):
        if np.isfinite(value) and not pressed:
            pressed.append(value)
            os.kill(os.getpid(), signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = sc.assemble(small_pool(200), length=20, forms=6, gap=0, progress=press)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert result.status == "interrupted"
    assert result.objective >= pressed[0] and result.gap > 0 and len(result.forms) == 120


def test_a_form_that_fails_the_checker_is_never_returned(monkeypatch):
    from shadowcat.mip.model import system

    compile_blueprint = system.compile_blueprint
    lax = sc.Blueprint([sc.Length(3)])
    monkeypatch.setattr(system, "compile_blueprint", lambda pool, _: compile_blueprint(pool, lax))
    pool = small_pool(10)
    best = pool.ids[pool.items.information(0).argmax()]
    with pytest.raises(sc.ShadowcatError, match="fails the checker on rule out"):
        sc.assemble(pool, [sc.Length(3), sc.Exclude([best], id="out")], theta=0)


def test_an_item_can_serve_two_areas():
    areas = pd.DataFrame({"ALGEBRA": [1, 1, 0], "GEOMETRY": [1, 0, 1]})
    pool = sc.Pool(sc.Items.of(a=[0.5, 2, 2], b=[0, 0, 0]), list("xyz"), areas)
    rules = [sc.Length(1), sc.Number("ALGEBRA == 1", 1), sc.Number("GEOMETRY == 1", 1)]
    assert sc.assemble(pool, rules).items == {1: ["x"]}


def test_a_design_stands_for_its_pool_and_blueprint():
    pool = small_pool(10)
    assert sc.assemble(sc.Design(pool, RULES)).items == sc.assemble(pool, RULES).items


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"forms": 0}, "forms must be a whole number"),
        ({"forms": 10**9}, "at most 500"),
        ({"max_overlap": -1}, "max_overlap must be"),
        ({"theta": [0, np.nan]}, "theta must be finite"),
        ({"theta": []}, "theta must be finite"),
        ({"time_limit": 0}, "time limit"),
        ({"gap": 1}, "gap must be"),
        ({"objective": "maximum"}, "did you mean 'maximin'"),
        ({"objective": "target-score"}, "needs a target"),
        ({"objective": TargetMean("AREA", 1)}, "not numeric"),
        ({"anchors": ["i99"]}, "unknown item or passage 'i99'"),
        ({"split": 2, "forms": 2}, "a split sets"),
        ({"balance_within": {"AREA": 0.5}}, "needs a number of items from 1"),
        ({"solver": "nothing"}, "PuLP finds"),
        ({"export": "model.txt"}, "must end in .lp or .mps"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(sc.InputError, match=message):
        sc.assemble(small_pool(10), length=3, **settings)


def test_targets_must_match_the_theta_points():
    with pytest.raises(sc.InputError, match="target has 2 values, where 3"):
        replace(TargetScore(THETA, target=[1, 2]), theta=[0, 1, 2], weights=1)


def test_no_search_is_made_for_a_maximum_score_that_no_form_has(monkeypatch):
    tried, search = [], FormAssembler._search

    def noted(self, caps):
        tried.append(self.problem.model.row_lower[-1])
        return search(self, caps)

    monkeypatch.setattr(FormAssembler, "_search", noted)
    # The objective favours all three items of 3 points, which is 7 a form. No four items score 7.
    pool = sc.generate_pool(20, {"2PL": 0.85, "GPC": 0.15}, categories=4, seed=0)
    result = sc.assemble(pool, length=4, forms=2, theta=0, max_overlap=0)
    assert tried == [6] and set(result.summary()["max_scores"].values()) == {6}
