"""`shadowcat route`, its sheet and its study file."""

import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.results import read_results
from shadowcat.io.stored.years import read_module_exposures
from shadowcat.routing.route import TABLES, RouteJob
from tests.routing.years import pool_of, write_sheet


@pytest.fixture
def route(cli, tmp_path):
    sheet = write_sheet(tmp_path)

    def run(*words, study=None, out="out"):
        if study is not None:
            (tmp_path / "study.toml").write_text(study)
            words += "--config", tmp_path / "study.toml"
        if not {"--examinees", "--thetas", "--responses"} & {*words}:
            words += "--examinees", 4
        return cli("route", "--modules", sheet, "--seed", 1, "--no-report", "--out", tmp_path / out, *words)

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_without_a_study_file_it_prints_the_settings_and_writes_the_tables(cli, tmp_path):
    done = cli("route", "--modules", write_sheet(tmp_path), "--examinees", 4, "--out", tmp_path / "out")
    assert done.status == 0, done.err
    for setting in (
        "G4",
        "-1.07, -0.15, 0.88",
        "alpha 0.05",
        "conditional",
        "within-test",
        "0, 0.5, 1",
        "0.25",
    ):
        assert setting in done.out
    own = {
        "examinees": ["examinee", "true_theta", "theta", "se", "n_items", "stop_reason", "reason"],
        "responses": ["examinee", "position", "item_id", "score", "theta", "se"],
        "items": ["item_id", "exposure_rate"],
    }
    for name, columns in own.items():
        assert {"test", "phase", "grade", *columns} <= {*pd.read_csv(tmp_path / "out" / f"{name}.csv")}
    assert {*read_results(tmp_path / "out").tables(), "passages"} == {*TABLES}
    assert (tmp_path / "out" / "report.html").is_file()


STUDY = """
tests = 2
grade = { G4 = 3, G5 = 1 }
highest = "G6"
restrictions = ["R1"]
policy = { name = "pool_difficulty_percentile", lower = 0.2, upper = 0.8 }
combine = "never"
prior_mean_policy = "user"
prior_mean = { G3 = -0.5, G4 = 0, G5 = 0.5, G6 = 1 }
overlap = { scope = "all", mechanism = "decay", rate = 2, times = [0, 4] }
true_theta = { means = [0, 1], sds = 0, offsets = { G5 = 2 } }
estimator = "eap"
exposure = { cuts = [0.0] }

[[module]]
phase = "P2"
length = 3
max_exposure = 0.5

[[module]]
test = 2
max_exposure = 1
"""


def test_a_study_file(route, tmp_path):
    done = route(study=STUDY)
    assert done.status == 0, done.err
    result = read_results(tmp_path / "out")
    assert result.tests["true_theta"].tolist() == [0, 1, 2, 3, 0, 1, 0, 1]
    assert result.examinees["n_items"].tolist() == [4, 3] * 8
    assert set(result.examinees["routing_basis"]) == {"phase"}
    settings = result.summary()["settings"]
    assert settings["policy"] == {"name": "percentile", "lower": 0.2, "upper": 0.8}
    controls = [settings["modules"][f"G4 {stage}"]["exposure"] for stage in ("T1 P1", "T1 P2", "T2 P2")]
    assert [c and (c["max_rate"], c["cuts"]) for c in controls] == [(0.25, [0]), (0.5, [0]), None]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("pool5.csv", "gone.csv", ["row 6, column ItemPool", "gone.csv"]),
        ("G5,,P2", "G9,,P2", ["no module for G5 T1 P2", "no module for G5 T3 P2"]),
        (
            "G5,,P2",
            "G4,T2,P1,X,rules.csv,pool4.csv,NA,NA\nG5,,P2",
            ["G4 T2 P1 has 2 modules", "row 4", "row 7"],
        ),
        ("G5,,P2", "five,,P0", ["row 7, column Grade", "row 7, column Phase"]),
        ("M52,rules.csv", "M52,NA", ["row 7, column Constraints"]),
        ("ItemPool", "Pool", ["ItemPool"]),
    ],
)
def test_a_faulty_sheet_exits_2_and_names_the_fault(route, tmp_path, old, new, named):
    edit(tmp_path / "modules.csv", old, new)
    done = route()
    assert done.status == 2 and all(words in done.err for words in named), done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("study", "named"),
    [
        ("cuts = { G3 = [0, 1], G4 = [0, 1], G6 = [0, 1] }", "no cut scores for grade G5"),
        ("cuts = { G3 = [0, 1], G4 = [1, 0], G5 = 1, G6 = [0, 1] }", "cut scores of grade G4"),
        ("cuts = [0, 1]", "key cuts"),
        ("grade = 8", "no module for grade G7"),
        ("grade = 8", "no cut scores for grade G10"),
        ("phases = 3", "no module for G4 T1 P3"),
        ("prior_sd = { G4 = 1 }", "no prior SD for grade G5"),
        ("prior_mean = 1", "prior mean policies"),
        ("prior = 'normal'", "prior mean policy"),
        ("policy = 'percentil'", "did you mean 'percentile'"),
        ("restrictions = ['R4']", "R4"),
        ("overlap = { scope = 'all', mechanism = 'decay' }", "needs a rate"),
        ("true_theta = { means = [0, 1] }", "each of 3 tests"),
        ("[[module]]\ngrade = 9\nlength = 3", "match no"),
        ("[[module]]\nlenght = 3", "did you mean 'length'"),
    ],
)
def test_a_faulty_study_exits_2_and_names_the_fault(route, study, named):
    done = route(study=study)
    assert done.status == 2 and named in done.err, done.err


def test_an_impossible_module_exits_1_before_the_run(route):
    done = route(study="[[module]]\ngrade = 6\ntest = 3\nlength = 20")
    assert done.status == 1 and "G6 T3 P1" in done.err and "C2" in done.err


def test_files_are_found_read_once_and_only_if_needed(tmp_path, monkeypatch):
    sheet = write_sheet(tmp_path)
    edit(sheet, "pool4.csv", "extdata\\pool4.csv")
    edit(sheet, "pool6.csv", "absent.csv")
    rows = sc.read_modules(sheet)
    plan = sc.routing.Assessment(rows, structure=sc.routing.Structure(above=1), policy="percentile")
    assert len(plan.bank.pools) == 3

    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    (tmp_path / "other" / "rules.csv").write_text(
        "CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB\n1,Number,Item,,9,9\n"
    )
    with pytest.raises(sc.InputError, match="choose with a base folder"):
        sc.read_modules(sheet)[0].load()
    assert sc.read_modules(sheet, base=".")[0].load().blueprint.total() == (9, 9)


def test_given_thetas_grades_and_starts(route, tmp_path):
    cohort = tmp_path / "cohort.csv"
    cohort.write_text("ID,Grade,Theta T1,Theta T2,start_t2_p1,School\n007,G4,0.5,1,,A\n=x,5,-1,0,0.3,B\n")
    done = route("--thetas", cohort, study="tests = 2\nhighest = 6")
    assert done.status == 0, done.err
    rows = read_results(tmp_path / "out").examinees
    assert rows["examinee"][::4].tolist() == ["007", "=x"]
    assert rows["true_theta"][::2].tolist() == [0.5, 1, -1, 0]
    assert (rows["grade"][4], rows["start_theta"][6]) == (5, 0.3)

    assert "no column true_theta_t3" in route("--thetas", cohort, study="highest = 6", out="b").err
    edit(cohort, "Theta T1", "Thetta T1")
    assert "column Thetta T1: unknown column" in route("--thetas", cohort, out="b").err


def test_replay_keeps_to_the_items_with_responses(route, tmp_path):
    answered = [name for grade in (3, 4, 5) for name in pool_of(grade).ids[:12]]
    scores = pd.DataFrame({name: [1, 0] for name in answered}, index=pd.Index(["a", "b"], name="examinee"))
    scores.to_csv(tmp_path / "scores.csv")
    done = route("--responses", tmp_path / "scores.csv", study="tests = 1\npolicy = 'percentile'")
    assert done.status == 0, done.err
    rows = read_results(tmp_path / "out").responses
    assert rows["score"].tolist() == [1] * 8 + [0] * 8


def test_an_interrupted_run_resumes_to_the_same_files(route, tmp_path, monkeypatch):
    words, whole = ("--examinees", 12, "--batch-size", 4), RouteJob.run
    assert route(*words, study="tests = 1", out="whole").status == 0
    started = []

    def cut_short(job, examinees, exposures):
        started.append(examinees.start)
        if started == [0, 4, 8]:
            raise OSError("the disk is full")
        return whole(job, examinees, exposures)

    monkeypatch.setattr(RouteJob, "run", cut_short)
    monkeypatch.setattr("shadowcat.io.checkpoints.SAVE_EVERY", -1)
    assert "--resume" in route(*words, study="tests = 1").err
    edit(tmp_path / "rules.csv", "1,2", "1,3")
    assert "rules.csv" in route(*words, "--resume", study="tests = 1").err
    edit(tmp_path / "rules.csv", "1,3", "1,2")
    assert route(*words, "--resume", study="tests = 1").status == 0
    assert started == [0, 4, 8, 8]
    for path in (tmp_path / "whole").iterdir():
        assert path.read_bytes() == (tmp_path / "out" / path.name).read_bytes(), path.name

    later = route(
        "--exposure-state", tmp_path / "out" / "exposure_state.json", study="tests = 1", out="later"
    )
    assert later.status == 0, later.err
    assert read_module_exposures(tmp_path / "later/exposure_state.json")["G4 T1 P1"].usage.tests == 16


def test_results_never_replace_a_file_that_the_sheet_names(route, tmp_path):
    done = route("--overwrite", out=".")
    assert done.status == 2 and not done.out  # refused before the run
    assert "modules.csv is an input" in done.err and "rules.csv is an input" in done.err


def test_the_exposure_command_shows_a_years_modules(route, cli, tmp_path):
    route()
    name, state = next(
        (k, s)
        for k, s in read_module_exposures(tmp_path / "out/exposure_state.json").items()
        if s.usage.tests
    )
    listed = cli("exposure", tmp_path / "out")
    assert listed.status == 0 and name in listed.out
    done = cli("exposure", tmp_path / "out", "--module", name, "--csv", tmp_path / "counts.csv")
    assert done.status == 0 and f"{state.usage.tests} tests from" in done.out
    assert pd.read_csv(tmp_path / "counts.csv").given.to_numpy() == pytest.approx(state.given.ravel())
    assert "unknown module" in cli("exposure", tmp_path / "out", "--module", "x").err
    assert (
        "no folder" in cli("exposure", tmp_path / "out", "--module", name, "--csv", tmp_path / "a/b.csv").err
    )
