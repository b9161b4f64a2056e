"""Every kind of study from Python: its files, progress, cancellation and resumption."""

import json
import threading

import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io import checkpoints, results
from shadowcat.studies import CancelledError, Monitor, StudyInputs, SummaryTable, carry_out
from tests.routing.years import write_sheet

STUDY = """
no_report = true
[simulate]
{design}
examinees = 24
batch_size = 4
seed = 1
workers = 1
[compare]
{design}
examinees = 24
batch_size = 4
seed = 1
workers = 1
[compare.designs.plain]
[compare.designs.capped]
max_exposure = 0.5
constraints = "rules.csv"
[compare.designs.random]
selector = "random"
[route]
modules = '{sheet}'
examinees = 6
batch_size = 2
seed = 1
workers = 1
[assemble]
{design}
forms = 2
[shorten]
{design}
[check]
{design}
[score]
pool = "pool.csv"
responses = "answers.csv"
[generate]
items = 10
"""
SAVING = ["simulate", "compare", "route", "assemble", "shorten", "score", "generate"]
RULES = "CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB,ONOFF\nC1,Number,Item,,4,4,\n"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SAVE_EVERY", -1)
    (tmp_path / "year").mkdir()
    (tmp_path / "pool.csv").write_text(
        "id,a,b\n" + "".join(f"i{n},1.{n % 7},{n / 5 - 2}\n" for n in range(20))
    )
    (tmp_path / "answers.csv").write_text("examinee,i1,i2,i3\nx,1,0,1\ny,0,0,1\n")
    (tmp_path / "rules.csv").write_text(RULES)
    text = STUDY.format(design='pool = "pool.csv"\nlength = 4', sheet=write_sheet(tmp_path / "year"))
    (tmp_path / "study.toml").write_text(text)
    return tmp_path / "study.toml"


def files(folder):
    """A workbook records when it was made, so only its name counts."""
    return {path.name: path.suffix == ".xlsx" or path.read_bytes() for path in folder.iterdir()}


def cancel_at(done, study, kind, **overrides):
    stop = threading.Event()
    with pytest.raises(CancelledError):
        sc.run_study(
            study,
            kind,
            progress=lambda at: at.step == "running" and (at.done or 0) >= done and stop.set(),
            cancelled=stop.is_set,
            **overrides,
        )


@pytest.mark.parametrize("kind", SAVING)
def test_a_cancelled_study_resumes_to_the_files_of_the_command(cli, study, tmp_path, kind):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    done = cli(kind, "--config", study, "--out", whole)
    assert done.status == 0, done.err
    cancel_at({"simulate": 8, "compare": 30, "route": 2}.get(kind, 0), study, kind, out=cut)
    assert not (cut / "summary.json").exists()
    sc.run_study(study, kind, out=cut, resume=True)
    assert files(cut) == files(whole)

    again = cli(kind, "--config", study, "--out", whole, "--resume")
    assert again.status == 0, again.err
    assert ("already finished" in again.out) == (kind != "generate")
    assert done.out.endswith(again.out.rpartition("already finished.\n")[2])
    assert files(cut) == files(whole)


@pytest.mark.parametrize("done", [8, 24, 36, 72])
def test_a_comparison_tests_nobody_twice_and_equals_one_in_memory(study, tmp_path, monkeypatch, done):
    from shadowcat.simulation.simulate import SimulationJob

    tested, run = [], SimulationJob.run
    shared = {"out": tmp_path / "out", "designs": {}, "selectors": ["max-info", "random", "urry"]}
    monkeypatch.setattr(
        SimulationJob, "run", lambda job, who, *rest: tested.extend(who) or run(job, who, *rest)
    )
    cancel_at(done, study, "compare", **shared)
    before = len(tested)
    resumed = sc.run_study(study, "compare", resume=True, **shared)
    assert before >= done and len(tested) - before <= 72 - done + 4  # the batch under way is lost
    pool = sc.read_pool(tmp_path / "pool.csv")
    designs = {name: sc.Design(pool, length=4, selector=name) for name in shared["selectors"]}
    expected = sc.compare(designs, 24, seed=1, batch_size=4, workers=1)
    pd.testing.assert_frame_equal(
        resumed.comparison, expected.comparison, check_dtype=False, check_exact=True
    )


def test_a_later_design_with_other_rules_is_refused_before_any_work(study, tmp_path):
    cancel_at(8, study, "compare", out=tmp_path / "out")
    (tmp_path / "rules.csv").write_text(RULES + "C2,Exclude,Item,\"ID == 'i3'\",,,\n")
    with pytest.raises(sc.InputError, match="changed since it began: designs"):
        sc.run_study(study, "compare", out=tmp_path / "out", resume=True)


@pytest.mark.parametrize(
    ("kind", "change"), [("assemble", {"forms": 1}), ("score", {"scaling": 1.7}), ("generate", {"seed": 5})]
)
def test_resuming_never_replaces_another_run(study, tmp_path, kind, change):
    sc.run_study(study, kind, out=tmp_path / "out")
    before = files(tmp_path / "out")
    with pytest.raises(sc.InputError, match="holds"):
        sc.run_study(study, kind, out=tmp_path / "out", resume=True, **change)
    assert files(tmp_path / "out") == before


def test_resuming_writes_a_workbook_that_was_never_written(study, tmp_path):
    sc.run_study(study, "shorten", out=tmp_path / "out")
    (tmp_path / "out/forms.xlsx").unlink()
    sc.run_study(study, "shorten", out=tmp_path / "out", resume=True)
    assert (tmp_path / "out/forms.xlsx").exists()


def test_each_set_of_versions_is_recorded(study, tmp_path, monkeypatch):
    out, now = tmp_path / "out", results.library_versions()
    earlier = [now | {"shadowcat": "0.0.1"}, now | {"numpy": "0.1"}]
    for versions, done in zip(earlier, (8, 16), strict=True):
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "library_versions", lambda versions=versions: versions)
            cancel_at(done, study, "simulate", out=out, resume=True)
    with pytest.raises(sc.InputError, match="began: length"):
        sc.run_study(study, "simulate", out=out, resume=True, length=5)
    sc.run_study(study, "simulate", out=out, resume=True)
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["earlier_versions"], summary["versions"]) == (earlier, now)

    monkeypatch.setattr(checkpoints, "library_versions", lambda: earlier[0])
    notices = []
    carry_out(study, "simulate", {"out": out, "resume": True}, Monitor(notice=notices.append))
    assert notices == ["This run is already finished."]


def test_a_search_ends_when_it_is_cancelled():
    pool = sc.generate_pool(300, "2PL", seed=1)
    seen = []
    found = sc.assemble(
        pool,
        length=20,
        forms=8,
        gap=0,
        time_limit=30,
        progress=lambda best, bound: seen.append(best),
        cancelled=lambda: max(seen, default=0) > 0,
    )
    assert found.status == "interrupted"


def test_progress_and_the_summary_are_data(study, tmp_path):
    seen = []
    outcome = carry_out(study, "simulate", {"out": tmp_path / "out"}, Monitor(seen.append))
    assert list(dict.fromkeys(at.step for at in seen)) == ["reading", "running", "saving"]
    assert (seen[-2].done, seen[-2].total) == (24, 24)
    error = outcome.result.examinees.eval("theta - true_theta")
    assert outcome.passed and isinstance(outcome.summary[0], SummaryTable)
    assert dict(outcome.summary[0].rows)["RMSE"] == pytest.approx((error**2).mean() ** 0.5)


def test_a_result_never_shows_the_tables_of_a_later_run(study, tmp_path):
    first = sc.run_study(study, "simulate", out=tmp_path / "out")
    sc.run_study(study, "simulate", out=tmp_path / "out", overwrite=True, length=5)
    assert set(first.examinees["n_items"]) == {4}
    with pytest.raises(sc.InputError, match="replaced"):
        first.table("responses")


def test_check_returns_its_verdict_and_can_be_cancelled(study):
    assert sc.run_study(study, "check").feasible
    assert not carry_out(study, "check", {"anchors": ["i1,i2,i3,i4,i5"]}).passed
    cancel_at(0, study, "check")


def test_the_inputs_are_read_without_a_run(study, tmp_path):
    before = set(tmp_path.iterdir())
    inputs = StudyInputs(study, length=6)
    assert (len(inputs.pool), inputs.blueprint.total()) == (20, (6, 6))
    assert set(sc.simulate(inputs.design, 2).examinees["n_items"]) == {6}
    assert set(tmp_path.iterdir()) == before
    impossible = StudyInputs(study, anchors=["i1,i2,i3,i4,i5"])
    assert len(impossible.pool) == 20
    with pytest.raises(sc.InfeasibleError):
        _ = impossible.design
