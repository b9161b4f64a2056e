"""A test stops, and gives a score, only on evidence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import shadowcat as sc
from shadowcat.irt.scales import reliability
from shadowcat.simulation.statistics.accuracy import precision_table
from tests.irt.test_posterior import exact, log_posterior, rasch
from tests.routing.years import assessment_of

HIGH = sc.Pool(sc.Items.of(b=np.linspace(3, 9, 40)))
STEEP = sc.Pool(sc.Items.of(model="GR", a=6, b=[[x - 0.3, x + 0.3] for x in np.linspace(-0.2, 0.2, 12)]))


def answered(design, scores):
    session = design.start(seed=1)
    for score in scores:
        if not session.finished:
            session.next_item()
            session.record(score)
    return session


def test_a_test_far_from_zero_goes_on_until_it_has_measured():
    prior = sc.Normal(5.5, 2)
    session = answered(sc.Design(HIGH, length=30, prior=prior, stop=sc.StopAtSE(0.45)), [1] * 5)
    given = rasch(*HIGH.items.difficulty[HIGH.index(session.items)])
    assert not session.finished
    assert_allclose([session.theta, session.se], exact(given, [1] * 5, prior), atol=0.005, rtol=0)


def test_an_estimate_that_a_fixed_grid_cuts_cannot_stop_a_test():
    design = sc.Design(HIGH, length=12, prior=sc.Normal(5.5, 2), stop=sc.StopAtSE(0.45), grid=sc.Grid())
    session = answered(design, [1] * 12)
    assert session.responses.se[4] < 0.45
    assert (session.stop_reason, session.at_bound) == ("length", True)


def test_selection_reads_the_whole_posterior():
    pool, prior = sc.Pool(sc.Items.of(b=np.linspace(-2, 12, 57))), sc.Normal(8, 3)
    session = sc.Design(pool, length=4, selector="mpwi").start(prior=prior)
    theta, b = np.linspace(-20, 36, 5601), pool.items.difficulty
    for position in range(4):
        given = pool.index(session.items)
        weights = np.exp(log_posterior(rasch(*b[given]), [1] * position, prior)(theta))
        values = weights @ pool.items.information(theta)
        values[given] = 0
        assert session.next_item() == pool.ids[values.argmax()]
        session.record(1)


def test_exposure_segments_read_the_whole_posterior():
    control = sc.ExposureControl(0.9, method="bayesian", cuts=(0, 4.5))
    session = answered(sc.Design(HIGH, length=6, prior=sc.Normal(7, 1), exposure=control), [1] * 6)
    assert_allclose(session.added_to(None).n, [0, 0, 1], atol=0.001)


def test_skipped_items_do_not_count_towards_the_minimum_length():
    design = sc.Design(STEEP, length=10, min_length=4, stop=sc.StopAtSE(0.35))
    session = answered(design, [None, None, 1, 1, None, 1, 1, 1, 1, 1])
    assert session.responses.se[3] < 0.35
    assert (session.scores, session.stop_reason) == ([None, None, 1, 1, None, 1, 1], "se")
    assert len(answered(design, [1] * 10).items) == 4
    assert answered(design, [1, 1] + [None] * 8).stop_reason == "length"


@pytest.mark.parametrize("estimator", ["eap", "map", "mle", "wle", "eb", "carryover"])
def test_someone_who_answered_nothing_has_no_score(estimator):
    design = sc.Design(STEEP, length=3, interim="eap", estimator=estimator, stop=sc.StopAtSE(5))
    session = answered(design, [None] * 3)
    assert np.isnan([session.theta, session.se]).all()
    assert (session.stop_reason, session.at_bound) == ("length", False)
    people = sc.score(STEEP, [[np.nan] * 12, [1] * 12], estimator, scale=sc.ScoreScale()).examinees
    for column in "theta", "se", "scale_score", "scale_se":
        assert people[column].isna().tolist() == [True, False]


def test_a_student_who_answered_nothing_has_no_score_and_stays_in_their_grade():
    # These cuts put the prior far below every grade's.
    year = assessment_of(cuts=dict.fromkeys(range(2, 9), (5, 6))).start(seed=1)
    while not year.finished:
        year.next_item()
        year.record(None)
    tables = year.tables()
    assert set(tables["examinees"].grade) == {4}
    for name in "examinees", "tests", "years":
        assert tables[name].theta.isna().all()


def test_statistics_leave_out_those_without_a_score():
    responses = [[1] * 12, [np.nan] * 12, [0] * 12]
    result = sc.simulate(sc.Design(STEEP, length=3), responses=responses, thetas=[0.5, 3, -1], seed=1)
    theta = result.examinees.theta.to_numpy()
    assert np.isnan(theta[1])
    assert result.summary()["statistics"]["bias"] == pytest.approx((theta[0] - 0.5 + theta[2] + 1) / 2)


def test_other_scales_reach_the_calibration_and_the_precision_table():
    pool = sc.Pool(sc.Items.of(a=0.02, b=np.linspace(250, 750, 21)))
    selector = sc.selectors.SympsonHetter(0.3, rounds=3, examinees=40)
    design = sc.Design(pool, length=2, prior=sc.Normal(500, 100), selector=selector)
    assert design.selector.population == (500, 100)
    people = sc.simulate(design, thetas=np.linspace(300, 700, 9), seed=1).examinees
    assert precision_table(people).eval("high - low").tolist() == [50] * 9
    assert reliability(30, sd=100) == pytest.approx(0.91)


def test_a_run_without_any_score_has_a_report(tmp_path):
    result = sc.simulate(sc.Design(STEEP, length=2), responses=[[np.nan] * 12] * 2, seed=1)
    sc.write_results(result, tmp_path)
    sc.report.write_report(tmp_path)
    assert (tmp_path / "report.html").stat().st_size and result.examinees.theta.isna().all()
