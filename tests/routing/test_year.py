"""The live year."""

import json

import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.stored.years import (
    read_module_exposures,
    read_year,
    write_module_exposures,
    write_year,
    year_from_json,
    year_to_json,
)
from shadowcat.routing import Structure
from tests.routing.years import assessment_of, modules_of


def answer(year, count, score=1):
    for _ in range(count):
        year.next_item()
        year.record(score)
    return year


@pytest.mark.parametrize("index", [1, 3])
def test_a_live_year_saved_between_tests_is_the_simulated_one(tmp_path, index):
    plan = assessment_of(design={"exposure": 0.3, "estimator": "mle", "selector": "randomesque"})
    write_module_exposures(sc.route(plan, 16, seed=1).exposures, tmp_path / "counts.json")
    counts = read_module_exposures(tmp_path / "counts.json")
    simulated = sc.route(plan, 4, seed=7, exposures=counts)
    rows = simulated.responses.query("examinee == @index + 1")

    year, before = plan.start(seed=7, index=index, exposures=counts), counts["G4 T1 P1"].usage.tests
    for test, part in rows.groupby("test"):
        for item, score in part[["item_id", "score"]].itertuples(index=False):
            assert (year.test, year.next_item()) == (test, item)
            year.record(score, item)
        write_year(year, tmp_path / "student.json")
        year = read_year(tmp_path / "student.json", plan, counts)
    assert year.finished and counts["G4 T1 P1"].usage.tests == before + 1
    for name in "examinees", "tests", "years":
        expected = simulated.tables()[name].query("examinee == @index + 1").reset_index(drop=True)
        kept = [column for column in expected if column not in ("examinee", "true_theta", "bans_relaxed")]
        pd.testing.assert_frame_equal(year.tables()[name][kept], expected[kept], atol=1e-6)


def test_saving_within_a_module_keeps_the_item_on_the_screen():
    plan = assessment_of(design={"selector": "random"})
    year = answer(answer(plan.start(examinee="007", starts={(1, 2): 0.25}), 5), 1, None)
    shown = year.next_item()
    again = year_from_json(year_to_json(year), plan)
    assert (again.next_item(), again.examinee, again.history()) == (shown, "007", year.history())
    assert answer(again, 2).tables()["examinees"]["start_theta"][1] == 0.25


def test_a_student_who_answers_nothing_stays():
    year = answer(assessment_of(design={"estimator": "mle"}, structure=Structure(tests=1)).start(), 8, None)
    assert year.tables()["examinees"]["grade"].tolist() == [4, 4]
    assert year.tables()["years"]["theta"].isna().all()


def test_out_of_turn_calls_change_nothing():
    year = assessment_of(structure=Structure(tests=1)).start()
    with pytest.raises(sc.InputError, match="no item is waiting"):
        year.record(1)
    item = year.next_item()
    with pytest.raises(sc.InputError, match="score"):
        year.record(2)
    assert year.next_item() == item
    with pytest.raises(sc.InputError, match="the year is finished"):
        answer(year, 9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"policy": "on-grade"}, "the route now leads to G4 T1 P2"),
        ({"design": {"estimator": "map"}}, "routing θ was"),
        ({"design": {"length": 5}}, "more than 4 items"),
        ({"structure": Structure(restrictions=())}, "routed to G5, but would now go to G6"),
        ({"modules": modules_of(shared=30)}, "unknown item"),
        ({"grades": 5, "structure": Structure(highest=6)}, "grades of record"),
    ],
)
def test_a_saved_year_is_refused_where_it_would_go_otherwise(change, cause):
    saved = year_to_json(answer(assessment_of().start(), 8))
    with pytest.raises(sc.InputError, match=cause):
        year_from_json(saved, assessment_of(**change))


def test_a_newer_or_damaged_file_is_refused():
    plan = assessment_of(structure=Structure(tests=1))
    saved = json.loads(year_to_json(answer(plan.start(), 4)))
    for change, cause in (
        ({"format_version": 99}, "upgrade"),
        ({"seed": "x"}, "seed"),
        ({"index": -1}, "index"),
    ):
        with pytest.raises(sc.InputError, match=cause):
            year_from_json(json.dumps(saved | change), plan)


def test_a_resumed_year_goes_on_alike_however_the_counts_have_moved():
    plan = assessment_of(design={"exposure": 0.2})
    before, after = (sc.route(plan, n, seed=n).exposures for n in (12, 40))
    for index in range(12, 22):
        year = answer(plan.start(seed=3, index=index, exposures=dict(before)), 5)
        resumed = year_from_json(year_to_json(year), plan, dict(after))
        assert answer(resumed, 3).history() == answer(year, 3).history()


def test_a_year_on_a_test_day():
    plan = assessment_of(structure=Structure(tests=1))
    usual = [a.item for module in answer(plan.start(seed=1), 8).history() for a in module.course.answers]
    year = answer(plan.start(seed=1), 1)
    year.withdraw(usual[1:])
    year.rescore(usual[0], 0)
    answer(year, 1).end_module("time-out")
    year = answer(year_from_json(year_to_json(year), plan), 4)
    tables = year.tables()
    assert year.finished and tables["examinees"]["stop_reason"].tolist() == ["time-out", "length"]
    assert tables["responses"]["score"][0] == 0 and not set(tables["responses"]["item_id"]) & set(usual[1:])
