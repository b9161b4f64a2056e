"""Scale scores, levels and subscores of a routed year."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from tests.routing.years import assessment_of, pool_of

SCALE = sc.ScoreScale(slope=50, intercept=400, decimals=0, cuts=(400,), levels=("<b>low</b>", "$high$"))


def test_a_subscore_joins_the_phases_of_a_test_across_pools(tmp_path):
    plan = assessment_of(prior=sc.routing.PriorPolicy("user", 0.2, 1.5))
    year = sc.route(plan, 12, seed=1, scale=SCALE, subscores="area", groups="grade_of_record")
    assert year.tests.scale_score.tolist() == np.floor(50 * year.tests.theta + 400.5).tolist()
    assert (year.examinees.groupby(["examinee", "test"]).grade.nunique() > 1).any()
    line = np.linspace(-12, 12, 1201)
    for row in year.subscores.query("subscore == 'a'").itertuples():
        weights = np.exp(-0.5 * ((line - 0.2) / 1.5) ** 2)
        given = year.responses[(year.responses.examinee == row.examinee) & (year.responses.test == row.test)]
        for response in given.itertuples():
            pool = pool_of(response.grade)
            if (item := pool.index([response.item_id]))[0] % 2 == 0:
                weights = weights * pool.items.subset(item).probabilities(line)[:, 0, response.score]
        assert row.theta == pytest.approx(np.average(line, weights=weights), abs=1e-3)
    assert year.levels.groupby("test").examinees.sum().tolist() == [12, 12, 12]
    assert year.by_test.scale_mean.tolist() == year.tests.groupby("test").scale_score.mean().tolist()
    sc.write_results(year, tmp_path)
    page = sc.report.write_report(tmp_path).read_text(encoding="utf-8")
    assert "<h2>Subgroups</h2>" in page
    assert "<h2>Subscores</h2>" in page and "As &lt;b&gt;low" in page and "<b>low" not in page


def test_a_year_carries_columns_and_reports_by_them():
    plan = assessment_of()
    cohort = sc.io.read_cohort(pd.DataFrame({"examinee": list("abcd"), "school": list("NSSS")}), ["school"])
    scores = np.random.default_rng(1).integers(2, size=(4, len(plan.bank.pool)))
    answers = pd.DataFrame(scores, pd.Index(list("dcba"), name="examinee"), plan.bank.pool.ids)
    year = sc.route(
        plan, thetas=cohort, responses=[answers.assign(ell=[1, 1, 0, 0])] * 3, groups=["school", "ell"]
    )
    assert year.years[["examinee", "school", "ell"]].to_numpy().tolist() == [
        ["a", "N", 0],
        ["b", "S", 0],
        ["c", "S", 1],
        ["d", "S", 1],
    ]
    assert year.summary()["settings"]["carried"] == ["school", "ell"]
    found = year.groups.query("group == 'ell' and value == '1'")
    expected = year.tests[year.tests.examinee.isin(["c", "d"])].groupby("test").se.mean()
    assert found.mean_se.tolist() == pytest.approx(expected.tolist())


def test_one_passage_is_singular():
    assert "and 1 passage;" in pool_of(4, size=3, passages=True).describe()
