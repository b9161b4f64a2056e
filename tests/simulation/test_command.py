import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import shadowcat as sc
from shadowcat import data
from shadowcat.forms.advice.advise import COLUMNS as ADVICE
from shadowcat.io.results import read_results
from shadowcat.simulation import simulate as module
from tests.support import REAL_POOLS, needs_shared, overridden, real_options

FILES = data.files("discrete")
DESIGN = [word for option, path in FILES.items() for word in (f"--{option}", path)]
SMALL = ["--pool", FILES["pool"], "--length", 5, "--no-report", "--out", "run"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_files_and_printout(cli, tmp_path):
    done = cli("simulate", *DESIGN, "--examinees", 12, "--seed", 0, "--out", "run")
    design = sc.Design(
        sc.read_pool(FILES["pool"], FILES["attributes"]), sc.read_blueprint(FILES["constraints"])
    )
    saved, direct = read_results("run"), sc.simulate(design, 12, seed=0)
    assert done.status == 0 and (tmp_path / "run/report.html").exists()
    assert all(word in done.out for word in ("bias", "RMSE", "mean SE", "exposure", "\nD ", "broken rules"))
    assert list(saved.examinees)[:6] == ["examinee", "true_theta", "theta", "se", "n_items", "stop_reason"]
    assert list(saved.responses)[:6] == ["examinee", "position", "item_id", "score", "theta", "se"]
    assert list(saved.items)[:2] == ["item_id", "exposure_rate"]
    for name in ("examinees", "responses", "precision", "exposure", "rules"):
        assert_frame_equal(saved.tables()[name], direct.tables()[name], check_dtype=False, check_exact=True)
    summary = saved.summary()
    assert summary["statistics"] == direct.summary()["statistics"]
    assert (summary["format_version"], summary["seed"]) == (1, 0) and "highspy" in summary["versions"]


STUDY = """
examinees = 10
population = {name = "normal", mean = 0.5}
scaling = 1.7
estimator = "wle"
interim = {name = "mle", max_step = 1.0}
prior = {name = "normal", sd = 2.0}
grid = {low = -5, high = 5, size = 61}
start_theta = {name = "uniform", low = -1, high = 1}
min_length = 2
stop = [{name = "se", threshold = 0.9}, {name = "classification", cuts = [0.5]}]
refresh = {policy = "interval", interval = 2}
exposure = {max_rate = 0.5, method = "big-m", cuts = [0]}
update_interval = 4
time_limit = 5
"""


def test_a_study_file_holds_every_setting_and_options_override_it(cli, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    done = cli(
        "simulate", *SMALL, "--config", "study.toml", "--stop-se", 0.4, "--max-exposure", 0.3, "--seed", 1
    )
    design = sc.Design(
        sc.read_pool(FILES["pool"], scaling=1.7),
        length=5,
        min_length=2,
        estimator="wle",
        interim=sc.MLE(1.0),
        prior=sc.Normal(0, 2),
        grid=sc.Grid(-5, 5, 61),
        start_theta=sc.UniformStart(-1, 1),
        stop=[sc.StopAtSE(0.4), sc.StopAtClassification((0.5,))],
        refresh=sc.Refresh("interval", interval=2),
        exposure=sc.ExposureControl(0.3, "big-m", (0,)),
        time_limit=5,
    )
    direct = sc.simulate(design, 10, seed=1, population=sc.Normal(0.5), update_interval=4).summary()
    assert done.status == 0 and "classification accuracy" in done.out
    assert direct.items() <= read_results("run").summary().items()


def test_a_thetas_file_overrides_a_count_and_carries_exclusions(cli, tmp_path):
    first = sc.Design(sc.read_pool(FILES["pool"]), length=5).start().next_item()
    (tmp_path / "study.toml").write_text("examinees = 10\n")
    (tmp_path / "people.csv").write_text(f"examinee,theta,excluded\n007,0,\n7,0,{first}\n")
    assert cli("simulate", *SMALL, "--config", "study.toml", "--thetas", "people.csv").status == 0
    assert read_results("run").responses.query("item_id == @first")["examinee"].tolist() == ["007"]


def test_exposure_state_is_saved_and_loaded(cli, tmp_path):
    words = ["simulate", *SMALL, "--examinees", 10, "--max-exposure", 0.25]
    cli(*words)
    assert cli(*overridden(words, "--out", "next", "--exposure-state", "run/exposure_state.json")).status == 0
    assert read_results("next").summary()["settings"]["tested_before"] == 10
    done = cli(*words, "--overwrite", "--exposure-state", "run/exposure_state.json")
    assert done.status == 2 and "is an input" in done.err


def test_a_broken_rule_exits_1_with_the_results_kept(cli, monkeypatch):
    administer = module.administer

    def repeating(*arguments):
        log = administer(*arguments)
        log.item[0, 1] = log.item[0, 0]
        return log

    monkeypatch.setattr(module, "administer", repeating)
    done = cli("simulate", *SMALL, "--examinees", 3)
    assert done.status == 1 and "no repeats in 1 of 3 tests" in done.out
    assert read_results("run").summary()["statistics"]["tests_with_broken_rules"] == 1


@pytest.mark.parametrize(
    ("words", "study", "message"),
    [
        ([], "", "--examinees"),
        (["--examinees", 3, "--thetas", "people.csv"], "", "--examinees"),
        (["--examinees", 0], "", "--examinees"),
        (["--examinees", 3, "--max-exposure", 25], "", "--max-exposure"),
        (["--examinees", 3, "--stop-se", "nan"], "", "--stop-se"),
        (["--examinees", 3, "--selector", "maxinfo"], "", "max-info"),
        (["--examinees", 3, "--min-length", 2], "", "minimum length"),
        (["--examinees", 3, "--workers", 0], "", "--workers"),
        (["--examinees", 3, "--out", "people.csv/x"], "", "is a file"),
        (["--thetas", "absent.csv"], "", "absent.csv"),
        (
            ["--thetas", "people.csv"],
            "",
            "people.csv, row 3, column prior_sd: needs a number above 0",
        ),
        (["--examinees", 3], "exposure = true", "study.toml, key exposure"),
        (["--examinees", 3], "exposure = {fadeing = 1}", "fading"),
        (["--examinees", 3], "stop = 3", "study.toml, key stop"),
        (["--examinees", 3], "grid = 3", "study.toml, key grid"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path, words, study, message):
    (tmp_path / "people.csv").write_text("theta,prior_sd\n0,1\n0,-1\n")
    (tmp_path / "study.toml").write_text(study)
    done = cli("simulate", *overridden(SMALL, "--config", "study.toml", *words))
    assert done.status == 2 and message in done.err
    assert not (tmp_path / "run").exists()


def test_an_impossible_blueprint_exits_1_and_writes_nothing(cli, tmp_path):
    assert cli("simulate", *DESIGN, "--length", 3, "--examinees", 5, "--out", "run").status == 1
    assert not (tmp_path / "run").exists()


def test_earlier_results_are_only_replaced_on_request(cli, tmp_path):
    cli("simulate", *SMALL, "--examinees", 3, "--keep-shadow-tests")
    (tmp_path / "run/notes.csv").write_text("mine")
    assert cli("simulate", *SMALL, "--examinees", 4).status == 2
    assert cli("simulate", *overridden(SMALL, "--examinees", 4, "--overwrite", "--length", 9999)).status != 0
    assert len(pd.read_csv("run/examinees.csv")) == 3
    assert cli("simulate", *SMALL, "--examinees", 4, "--overwrite").status == 0
    assert len(pd.read_csv("run/examinees.csv")) == 4
    assert not (tmp_path / "run/shadow_tests.csv").exists() and (tmp_path / "run/notes.csv").exists()


@pytest.mark.parametrize("name", ["rules.csv", "segments.csv", "exposure_state.json"])
def test_a_users_own_file_is_not_replaced(cli, tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("mine")
    assert cli("simulate", *SMALL, "--examinees", 3, "--max-exposure", 0.5).status == 2
    assert [path.read_text() for path in (tmp_path / "run").iterdir()] == ["mine"]


def test_replay_with_exclusions_and_no_true_theta(cli, tmp_path):
    (tmp_path / "pool.csv").write_text("id,b\n007,0\n7,1\n8,2\n")
    (tmp_path / "scores.csv").write_text("examinee,007,7,8\na,1,0,1\nb,1,0,\n")
    (tmp_path / "people.csv").write_text("examinee,excluded\nb,007\na,\n")
    files = "--pool", "pool.csv", "--responses", "scores.csv", "--thetas", "people.csv"
    done = cli("simulate", *files, "--length", 1, "--out", "run")
    assert done.status == 0 and "unknown without true θ" in done.out
    assert read_results("run").responses["item_id"].tolist() == ["007", "7"]


@needs_shared
@pytest.mark.parametrize("name", REAL_POOLS)
def test_real_pools(cli, tmp_path, name):
    assert cli("simulate", *real_options(name), "--examinees", 4, "--no-report", "--out", "run").status == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["statistics"]["broken_rules"] == {}


def test_impossible_exclusions_name_the_examinee_and_offer_no_resume(cli, tmp_path):
    (tmp_path / "pool.csv").write_text("id,b\nx,0\ny,1\n")
    (tmp_path / "people.csv").write_text("examinee,true_theta,excluded\nann,0,\n007,0,x\n")
    (tmp_path / "study.toml").write_text('pool = "pool.csv"\nthetas = "people.csv"\nbatch_size = 1')
    done = cli("simulate", "--config", "study.toml", "--length", 2, "--out", "run")
    assert done.status == 1 and "examinee 007" in done.err and "--resume" not in done.err


@pytest.mark.parametrize("name", ["rules.csv", *(f"advice_{name}.csv" for name in ADVICE)])
def test_a_file_with_a_results_name_is_named_and_kept(cli, tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("mine")
    done = cli("simulate", *SMALL, "--examinees", 2)
    assert done.status == 2 and name in done.err and "earlier results" not in done.err


def test_overwriting_removes_only_what_the_earlier_run_could_have_written(cli, tmp_path):
    assert cli("assemble", *SMALL).status == 0 and (tmp_path / "run/forms.xlsx").exists()
    mine = [tmp_path / "run" / name for name in ("advice_from_ann.csv", "comparison.png")]
    for path in mine:
        path.write_text("mine")
    assert cli("simulate", *SMALL, "--examinees", 2, "--overwrite").status == 0
    assert [path.read_text() for path in mine] == ["mine"] * 2 and not (tmp_path / "run/forms.xlsx").exists()


def test_equal_items_share_an_exposure_that_cannot_be_avoided(cli, tmp_path):
    (tmp_path / "pool.csv").write_text("id,b\nw,0\nx,0\ny,0\nz,0\n")
    words = "--pool", "pool.csv", "--length", 2, "--examinees", 400, "--seed", 1, "--no-report"
    assert "cannot hold" in cli("simulate", *words, "--max-exposure", 0.4, "--out", "run").out
    assert read_results("run").items.exposure_rate.max() < 0.62
    assert "only a run that controls exposure" in cli("exposure", tmp_path).err
