import json

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.simulation import scoring

NA = np.nan


@pytest.mark.parametrize(
    ("items", "scores", "estimator", "theta", "se", "at_bound"),
    [
        ({"b": [-1, 0, 1]}, [1, 1, 1], "eap", 0.959, 0.811, False),
        ({"b": [-1, 0, 1]}, [1, 1, 1], "mle", 6, None, True),
        ({"b": [-1, 0, 1]}, [1, 1, 0], "mle", 0.803, 1.310, False),
        ({"b": [-1, 5, 0, 1]}, [1, NA, 1, 0], "mle", 0.803, 1.310, False),
        ({"b": [-1, 0, 1], "c": 0.2}, [0, 0, 0], "mle", -6, 70.57, True),
        ({"b": [-1, 0, 1], "c": 0.2}, [0, 0, 1], "mle", -6, 70.57, True),
        ({"b": [3, 3.5, 4]}, [1, 1, 0], "mle", 4.221, None, False),
        ({"b": [0] * 1200}, [0, 1] * 600, "eap", 0, 0.058, False),
        ({"b": [0] * 4}, [1, 1, 1, 0], "wle", np.log(3.5 / 1.5), None, False),
        ({"a": [1, 1, 3, 3], "b": [-2, -1, 2, 2], "c": 0.2}, [1, 0, 1, 1], "mle", 2.441, None, False),
        ({"b": [0]}, [NA], "eap", NA, NA, False),
        ({"b": [0]}, [NA], "mle", NA, NA, False),
    ],
)
def test_known_estimates(items, scores, estimator, theta, se, at_bound):
    row = sc.score(sc.Pool(sc.Items.of(**items)), [scores], estimator).examinees.iloc[0]
    assert row["theta"] == pytest.approx(theta, abs=0.002, nan_ok=True)
    assert se is None or row["se"] == pytest.approx(se, abs=0.002, nan_ok=True)
    assert (row["at_bound"], row["n_items"]) == (at_bound, np.isfinite(scores).sum())


@pytest.mark.parametrize("estimator", ["eap", "map", "mle", "mlef", "wle"])
def test_scoring_a_simulation_gives_its_estimates(estimator, monkeypatch):
    monkeypatch.setattr(scoring, "CELLS_AT_ONCE", 1)
    pool = sc.generate_pool(30, {"3PL": 0.5, "GPC": 0.25, "GR": 0.25}, seed=1)
    run = sc.simulate(sc.Design(pool, length=5, estimator=estimator, interim="eap"), 250, seed=1)
    scored = sc.score(
        pool, run.responses.pivot(index="examinee", columns="item_id", values="score"), estimator
    )
    assert scored.examinees[["theta", "se"]].to_numpy() == pytest.approx(
        run.examinees[["theta", "se"]], abs=1e-6
    )


@pytest.fixture
def files(tmp_path):
    (tmp_path / "pool.csv").write_text("id,b\n007,-1\n7,0\n1e3,1\n")
    (tmp_path / "responses.csv").write_text("examinee,1e3,007,7\n01,0,1,1\nNone,1,1,1\n=x,,,\n")
    return "--pool", tmp_path / "pool.csv", "--responses", tmp_path / "responses.csv", "--out", tmp_path


def test_command(cli, files, tmp_path):
    (tmp_path / "study.toml").write_text('estimator = "eap"\nscale = {scores = [200, 1000]}\n')
    done = cli("score", *files, "--config", tmp_path / "study.toml", "--estimator", "mle")
    table = pd.read_csv(
        tmp_path / "examinees.csv", dtype={"examinee": str}, keep_default_na=False, na_values=""
    )
    assert done.status == 0 and table["examinee"].tolist() == ["01", "None", "'=x"]
    assert table["theta"].tolist() == pytest.approx([0.803, 6, NA], abs=0.002, nan_ok=True)
    assert table["scale_score"][1] == 1200 and table["at_bound"].tolist() == [False, True, False]
    assert json.loads((tmp_path / "summary.json").read_text())["settings"]["scaling"] == 1
    assert cli("score", *files).status == 2
    assert cli("score", *files, "--overwrite").status == 0 and (tmp_path / "responses.csv").exists()


def test_a_bad_score_is_located(cli, files, tmp_path):
    (tmp_path / "responses.csv").write_text("examinee,1e3,007,7\na,0,1,1\nb,0,2,1\n")
    done = cli("score", *files)
    assert done.status == 2 and all(word in done.err for word in ("responses.csv", "row 3", "007"))
    assert not (tmp_path / "examinees.csv").exists()
