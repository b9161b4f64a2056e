"""Simulated years, checked from their own tables by independent arithmetic."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.routing import Growth, Module, ModuleSettings, Overlap, PriorPolicy, Structure
from tests.routing.years import CUTS, RULES, assessment_of, modules_of, pool_of

GRID = np.linspace(-10, 10, 201)
KEYS = ["examinee", "test", "phase"]
ONE_TEST = Structure(tests=1)


@cache
def run(combine="conditional"):
    return sc.route(assessment_of(combine=combine), 30, seed=1)


def eap(responses, mean, sd=1.0):
    weight = np.exp(-0.5 * ((GRID - mean) / sd) ** 2)
    for grade, item, score in responses[["grade", "item_id", "score"]].itertuples(index=False):
        items, at = pool_of(grade).items, int(item.split("-")[1])
        p = 1 / (1 + np.exp(-items.a[at, 0] * (GRID - items.b[at, 0])))
        weight = weight * (p if score else 1 - p)
    return weight @ GRID / weight.sum()


@pytest.mark.parametrize("combine", ["conditional", "always", "never"])
def test_phase_test_routing_and_year_scores(combine):
    result, crossed = run(combine), 0
    for examinee, rows in result.responses.query("examinee <= 15").groupby("examinee"):
        modules = result.examinees.query("examinee == @examinee").set_index(["test", "phase"])
        for test, both in rows.groupby("test"):
            first, second = modules.loc[test, 1], modules.loc[test, 2]
            mean = pool_of(first.grade).items.b.mean()
            one, two, whole = (eap(part, mean) for part in (both[:4], both[4:], both))
            combined = combine == "always" or (combine == "conditional" and first.grade == second.grade)
            crossed += first.grade != second.grade
            assert [first.phase_theta, first.theta, first.routing_theta] == pytest.approx([one] * 3)
            assert [second.phase_theta, second.theta] == pytest.approx([two, whole])
            assert second.routing_theta == pytest.approx(whole if combined else two)
            assert both["theta"].iloc[4] == pytest.approx(eap(both[:5], mean))
        year = result.years.set_index("examinee").loc[examinee]
        assert year.theta == pytest.approx(eap(rows, pool_of(4).items.b.mean()), abs=1e-3)
    assert crossed > 3


def test_each_module_follows_from_the_last():
    rows = run().examinees
    before = rows.groupby("examinee").shift()
    later, first = before["grade"].notna(), before["grade"].isna()
    assert (rows["grade"][later] == before["next_grade"][later]).all()
    assert (rows["start_theta"][later] == before["routing_theta"][later]).all()
    assert rows["start_theta"][first].to_numpy() == pytest.approx(pool_of(4).items.b.mean())
    low, high = np.array([CUTS[grade] for grade in rows["grade"]]).T
    reach = 0.6744897502 * rows["routing_se"]
    move = (rows["routing_theta"] - reach > high) * 1 - (rows["routing_theta"] + reach < low)
    assert (rows["policy_move"] == move).all()
    assert {reason[:2] for reason in rows["reason"]} >= {"up", "do", "st", "R1", "R3", "en"}


def test_every_module_passes_the_checker():
    result = run()
    for (_, _, _, grade), rows in result.responses.query("examinee <= 5").groupby([*KEYS, "grade"]):
        assert sc.audit(pool_of(grade), sc.Blueprint(RULES), rows["item_id"])["met"].all()
    assert result.rules.query("rule == 'C2'")["tests"].sum() == 30 * 6
    assert not result.rules["missed"].any()


def test_statistics_by_test_and_grade():
    result = run()
    responses, tests = (
        result.responses.query("test == 2"),
        result.tests.query("test == 2").set_index("examinee"),
    )
    b = [pool_of(g).items.b[int(i.split("-")[1]), 0] for g, i in responses[["grade", "item_id"]].to_numpy()]
    given, error = (
        pd.Series(b).groupby(responses["examinee"].to_numpy()).mean(),
        tests.theta - tests.true_theta,
    )
    found = result.by_test.set_index("test").loc[2]
    assert [found.bias, found.rmse] == pytest.approx([error.mean(), np.sqrt((error**2).mean())])
    assert found.mean_se == pytest.approx(tests["se"].mean())
    assert found.adaptivity_r == pytest.approx(given.corr(tests.theta))
    assert found.adaptivity_sd_ratio == pytest.approx(given.std() / tests.theta.std())

    fifth = responses.query("grade == 5")
    who, found = fifth["examinee"].unique(), result.by_grade.set_index(["test", "grade"]).loc[2, 5]
    assert [found.n, found.bias] == pytest.approx([len(who), error[who].mean()])
    assert found.pool_use == pytest.approx(fifth["item_id"].nunique() / 30)
    assert found.max_exposure == pytest.approx(fifth["item_id"].value_counts().max() / len(who))
    assert (result.moves.groupby(["test", "phase"])["n"].sum() == 30).all()
    assert result.modules.groupby(["test", "phase"])["share"].sum().to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("prior", "first", "later"),
    [
        (PriorPolicy("user", 0.3), 0.3, lambda rows: [0.3] * 12),
        (PriorPolicy("user", {4: 0.4, 5: 0.5}, {4: 1, 5: 2}), 0.4, lambda rows: rows["grade"][2::4] / 10),
        (PriorPolicy("carryover", {4: -1}), -1, lambda rows: rows["routing_theta"][1::4]),
        (PriorPolicy("carryover"), pool_of(4).items.b.mean(), lambda rows: rows["routing_theta"][1::4]),
    ],
)
def test_prior_mean_policies(prior, first, later):
    rows = sc.route(assessment_of(prior=prior, structure=Structure(tests=2)), 12, seed=2).examinees
    means = rows["prior_mean"].to_numpy().reshape(-1, 4)
    assert means[:, 0] == pytest.approx(first)
    assert means[:, 2] == pytest.approx(np.array(later(rows)))
    assert (means[:, ::2] == means[:, 1::2]).all()
    assert set(rows["prior_sd"]) == ({1, 2} if isinstance(prior.sd, dict) else {1})


def test_starts_and_settings_by_module():
    changes = [
        ModuleSettings({"length": 5, "start_theta": 2.0}, phase=2),
        ModuleSettings({"length": 3}, grade=5),
    ]
    plan = assessment_of(structure=ONE_TEST, design={"start_theta": -1.0}, per_module=changes)
    cohort = pd.DataFrame(
        {"true_theta": [0.0, 3.0], "start_t1_p1": [0.7, np.nan], "start_t1_p2": [None, 0.1]}
    )
    rows = sc.route(plan, thetas=cohort, seed=1).examinees
    assert rows["start_theta"].tolist() == [0.7, 2.0, -1.0, 0.1]
    assert rows["n_items"].tolist() == [4, 5, 4, 3]
    assert rows["prior_mean"].nunique() == 1


def repeats(responses, keys, column="item_id"):
    return responses.drop_duplicates([*KEYS, column]).duplicated([*keys, column]).sum()


@pytest.mark.parametrize(
    ("overlap", "in_test", "in_year"),
    [
        (Overlap("none"), True, True),
        (Overlap("within-test"), False, True),
        (Overlap("within_test", "hard"), False, True),
        (Overlap("all"), False, False),
        (Overlap("all", "hard"), False, False),
        (Overlap("all", big_m=100), False, False),
        (Overlap("all", big_m=1e-3), True, True),
        (Overlap("all", "decay", rate=0), False, False),
        (Overlap("all", "decay", rate=20), False, True),
        (Overlap("all", "decay", rate=20, times=(0, 0.01)), False, False),
    ],
)
def test_overlap_of_items_and_passages_across_pools(overlap, in_test, in_year):
    rules = [sc.Length(4), sc.Number("Per Passage", 2, 2)]
    modules = modules_of(rules=rules, passages=True, shared=6)
    result = sc.route(assessment_of(modules, overlap=overlap, structure=Structure(tests=2)), 8, seed=3)
    rows, found = result.responses, result.summary()["statistics"]
    rows = rows.assign(passage=[f"{i.split('-')[0]}{int(i.split('-')[1]) // 3}" for i in rows["item_id"]])
    assert rows["grade"].nunique() > 1
    assert found["repeats"] == repeats(rows, ["examinee"]) == rows["repeat"].sum()
    assert found["repeats_in_test"] == repeats(rows, ["examinee", "test"])
    assert found["passage_repeats"] == repeats(rows, ["examinee"], "passage")
    assert found["passage_repeats_in_test"] == repeats(rows, ["examinee", "test"], "passage")
    assert (found["passage_repeats_in_test"] > 0, found["passage_repeats"] > 0) == (in_test, in_year)
    assert result.by_test["max_exposure"].max() <= 1


def test_a_pool_too_small_for_the_year():
    settings = {"modules": modules_of([4], size=10), "policy": "on-grade", "structure": Structure(tests=2)}
    rows = sc.route(assessment_of(overlap=Overlap("all"), **settings), 3, seed=1).examinees
    assert rows["repeats"].tolist() == [0, 0, 2, 4] * 3
    with pytest.raises(sc.InfeasibleError, match=r"module G4 T2 P1.*big-m"):
        sc.route(assessment_of(overlap=Overlap("all", "hard"), **settings), 3, seed=1)


def test_pools_that_reuse_ids_for_other_items_are_refused():
    modules = [Module(g, p, sc.Pool(pool_of(g).items), [sc.Length(2)]) for g in (3, 4, 5) for p in (1, 2)]
    with pytest.raises(sc.InputError, match="30 item IDs"):
        assessment_of(modules, structure=ONE_TEST)
    result = sc.route(assessment_of(modules, structure=ONE_TEST, recalibrated=True), 2, seed=1)
    assert not result.responses.duplicated(["examinee", "item_id"]).any()


def test_exposure_is_controlled_in_each_module_by_default():
    plan = sc.routing.Assessment(modules_of([4], size=60), policy="on-grade", structure=ONE_TEST)
    result = sc.route(plan, 500, seed=1)
    counted = result.responses.groupby(["phase", "item_id"]).size() / 500
    rates = result.items.set_index(["phase", "item_id"])["exposure_rate"]
    assert rates[counted.index].to_numpy() == pytest.approx(counted.to_numpy())
    assert 0.15 < rates.max() < 0.3  # without control, the first item's rate is 1
    assert {state.usage.tests for state in result.exposures.values()} == {500}


def test_workers_do_not_change_the_result():
    plan = assessment_of(design={"exposure": 0.3}, structure=ONE_TEST, policy=lambda s: int(s.theta > 0))
    one, two = (sc.route(plan, 40, seed=0, batch_size=8, workers=workers) for workers in (1, 2))
    for name, table in one.tables().items():
        pd.testing.assert_frame_equal(table, two.tables()[name])
    first = one.examinees.query("phase == 1")
    assert (first["next_grade"] == 4 + (first["routing_theta"] > 0)).all()


@pytest.mark.parametrize("answer", [2, None, "up", 0.5])
def test_a_policy_must_give_a_move(answer):
    with pytest.raises(sc.InputError, match="routing policy must give"):
        sc.route(assessment_of(structure=ONE_TEST, policy=lambda standing: answer), 2)


@pytest.mark.parametrize(("tests", "phases"), [(1, 1), (4, 1), (2, 3)])
def test_any_shape_of_year_with_mixed_grades_of_record(tests, phases):
    structure = Structure(tests, phases, lowest=3, highest=6)
    plan = assessment_of(modules_of(phases=phases), structure=structure, grades=[3, 5])
    result = sc.route(plan, 12, shares={3: 1, 5: 2}, growth=Growth(offsets={5: 1}), seed=1)
    rows = result.examinees
    assert [len(rows), len(result.tests), len(result.years)] == [12 * tests * phases, 12 * tests, 12]
    assert result.years["grade_of_record"].value_counts().to_dict() == {5: 8, 3: 4}
    assert (rows["grade"] - rows["grade_of_record"]).between(-1, 2).all() and rows["grade"].between(
        3, 6
    ).all()
    assert (result.tests["n_items"] == 4 * phases).all()


def test_replaying_a_run_gives_the_same_year():
    first = run()
    by_test = [
        rows.pivot(index="examinee", columns="item_id", values="score").iloc[:: -1 if test == 2 else 1]
        for test, rows in first.responses.groupby("test")
    ]
    again = sc.route(assessment_of(), responses=by_test)
    pd.testing.assert_frame_equal(again.responses, first.responses)
    assert again.summary()["statistics"]["rmse"] is None


def test_a_perfect_score_under_ml_is_flagged_and_still_moves_up():
    rows = sc.route(
        assessment_of(design={"estimator": "mle"}, structure=ONE_TEST), thetas=[20, -20]
    ).examinees
    assert rows["grade"].tolist() == [4, 5, 4, 3]
    assert rows["theta"].abs().eq(6).all() and rows["at_bound"].all()


def test_modules_of_varying_length():
    design = {"stop": sc.StopAtSE(0.45), "length": 8, "min_length": 2}
    result = sc.route(assessment_of(design=design, structure=ONE_TEST), 10, seed=1)
    assert result.examinees["n_items"].nunique() > 2
    for examinee, rows in result.responses.groupby("examinee"):
        assert result.years["theta"][examinee - 1] == pytest.approx(eap(rows, pool_of(4).items.b.mean()))


def test_only_modules_that_can_be_reached_must_be_feasible():
    impossible = [sc.Length(4), sc.Number('AREA == "a"', 5, 5, id="five")]

    def with_one_impossible(slot):
        stages = [(t, p, g) for t in (1, 2, 3) for p in (1, 2) for g in range(3, 7)]
        return [Module(g, p, pool_of(g), impossible if (t, p, g) == slot else RULES, t) for t, p, g in stages]

    assessment_of(with_one_impossible((1, 1, 6)))
    with pytest.raises(sc.InfeasibleError, match="module G6 T3 P1") as error:
        assessment_of(with_one_impossible((3, 1, 6)))
    assert "five" in error.value.rules


@pytest.mark.parametrize(("people", "answers"), [(["b", "a"], [1, 2]), ([1, 2], ["b", "a"])])
def test_thetas_and_responses_go_row_by_row_where_one_has_no_labels(people, answers):
    assessment = assessment_of(structure=ONE_TEST)
    ids = assessment.bank.pool.ids
    responses = pd.DataFrame(np.repeat([[1], [0]], len(ids), axis=1), index=answers, columns=ids)
    thetas = pd.DataFrame({"examinee": people, "true_theta": [2.0, -2.0]})
    tests = sc.route(assessment, thetas=thetas, responses=responses.rename_axis("examinee")).tests
    assert tests[["examinee", "true_theta"]].to_numpy().tolist() == [["b", 2], ["a", -2]]
    assert tests.theta[0] > 1 and tests.theta[1] < -1


def test_errors_name_the_examinee_by_label():
    thetas = pd.DataFrame({"examinee": ["007"], "true_theta": [0.0]})
    with pytest.raises(sc.InputError, match="examinee 007"):
        sc.route(assessment_of(), thetas=thetas.assign(true_theta=np.inf))
    settings = {"structure": Structure(tests=40), "overlap": Overlap("all", "hard"), "policy": "on-grade"}
    with pytest.raises(sc.InfeasibleError, match="examinee 007"):
        sc.route(assessment_of(**settings), thetas=thetas)
