"""Bands on the curves, and on-the-fly forms inside them."""

import numpy as np
import pytest

import shadowcat as sc

POOL = sc.generate_pool(120, {"2PL": 0.7, "GPC": 0.3}, seed=4)
SCORE, INFORMATION = 8 * POOL.items.expected_score(0.5).mean(), 8 * POOL.items.information(-1).mean()
RULES = [
    sc.Length(8),
    sc.Score(0.5, SCORE - 0.5, SCORE + 0.5),
    sc.Information(-1, 0.9 * INFORMATION, 1.1 * INFORMATION),
]


def test_bands_are_audited_by_the_textbook_formulas():
    pool = sc.Pool(sc.Items.of(a=[1.0, 2.0, 1.0], b=[0.0, 1.0, 3.0], scaling=1.7), list("xyz"))
    rules = [sc.Score(1, 0, 1), sc.Information(1, lb=1), sc.FieldTest(["z"], 1)]
    p = 1 / (1 + np.exp(-1.7))
    found = sc.audit(pool, rules, "xyz")
    assert list(found["value"][:2]) == pytest.approx([p + 0.5, 1.7**2 * (p * (1 - p) + 1)])
    assert list(found["met"][:2]) == [False, True]


def test_a_table_gives_theta_as_its_other_numbers(tmp_path):
    (path := tmp_path / "r.csv").write_text(
        "TYPE;WHAT;CONDITION;LB;UB\nscore;Item;-0,5;1,5;2\nInformation;Item;0;1;Inf"
    )
    assert [(type(r), r.theta, r.lb) for r in sc.read_blueprint(path)] == [
        (sc.Score, -0.5, 1.5),
        (sc.Information, 0, 1),
    ]
    path.write_text("TYPE,WHAT,CONDITION,LB,UB\nScore,Item,,1,2\nScore,Item,DOK,1,2\nScore,Passage,0,1,2")
    with pytest.raises(sc.InputError, match=r"(?s)row 2.*CONDITION.*row 3.*CONDITION.*row 4.*about items"):
        sc.read_blueprint(path)


def test_an_impossible_band_is_explained():
    with pytest.raises(sc.InfeasibleError, match="information at θ = 2 to be at least 99") as error:
        sc.Design(POOL, [sc.Length(3), sc.Information(2, lb=99, id="band")])
    assert "band" in error.value.rules


def test_forms_lie_in_the_bands_and_the_spread_is_theirs(tmp_path):
    result = sc.simulate(sc.Design(POOL, RULES, selector="loft"), 30, seed=1, batch_size=7)
    forms = [POOL.index(ids) for _, ids in result.responses.groupby("examinee")["item_id"]]
    curves = result.form_curves.set_index(["quantity", "theta"])
    for quantity, rule in zip(("expected_score", "information"), RULES[1:], strict=True):
        heights = getattr(POOL.items, quantity)(rule.theta)[forms].sum(axis=1)
        assert rule.lb <= heights.min() and heights.max() <= rule.ub
        figures = [heights.min(), heights.mean(), heights.max(), heights.std(), rule.lb, rule.ub]
        assert list(curves.loc[(quantity, rule.theta)]) == pytest.approx(figures)
    assert len({frozenset(form) for form in forms}) == 30
    assert result.summary()["statistics"]["overlap_rate"] < 1.5 * 8 / 120
    sc.write_results(result, tmp_path)
    sc.report.write_report(tmp_path)
    assert "On-the-fly forms" in (tmp_path / "report.html").read_text("utf-8")


def test_a_live_form_is_fixed_whatever_the_responses_and_survives_saving():
    design = sc.Design(POOL, RULES, selector="loft", exposure=0.3)
    form, orders = set(design.start(seed=5).shadow_test), []
    for score in (0, 1):
        test = design.start(seed=5)
        while not test.finished:
            test = sc.io.session_from_json(sc.io.session_to_json(test), design)
            test.record(score, test.next_item())
        orders.append(test.items)
    assert orders[0] == orders[1] and set(orders[0]) == form


def test_exposure_control_holds_back_scarce_items():
    rules = [sc.Length(4), sc.Number(POOL.ids[:8], 1, 1), sc.Number(POOL.ids[[0, *range(8, 11)]], 1, 1)]
    rates = [
        sc.simulate(sc.Design(POOL, rules, selector="loft", exposure=e), 400, seed=1)
        .items["exposure_rate"]
        .max()
        for e in (None, sc.ExposureControl(0.28, cuts=()))
    ]
    assert rates[1] <= 0.29 < rates[0]


@pytest.mark.parametrize("settings", [{"stop": "se"}, {"refresh": "threshold"}])
def test_a_form_is_neither_cut_short_nor_assembled_again(settings):
    with pytest.raises(sc.InputError, match="on-the-fly"):
        sc.Design(POOL, length=5, selector="loft", **settings)
