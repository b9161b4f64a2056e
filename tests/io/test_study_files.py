from pathlib import Path
from typing import Literal

import pytest

import shadowcat as sc
from shadowcat.studies.settings.base import Study
from shadowcat.studies.settings.reader import read_study
from shadowcat.studies.settings.simulate import SimulateStudy
from tests.io.samples import parscale

BASE = 'pool = "pool.csv"\nout = "run"\n'


def test_paths_sections_and_options(save, tmp_path):
    text = BASE + "Stop-SE = 0.4\nseed = 1\nitems = 9\n[simulate]\nseed = 2\nlength = 5\n[assemble]\nseed = 3"
    study = read_study(SimulateStudy, save(text, "s.toml"), attributes=Path("a.csv"), length=7, workers=None)
    assert (study.pool, study.attributes) == (tmp_path / "pool.csv", Path("a.csv"))
    assert (study.stop_se, study.seed, study.length) == (0.4, 2, 7)


def test_nested_parts(save):
    text = 'stop = { name = "all", stoppers = ["se", { name = "classification", cuts = [1, 0] }] }\n'
    study = read_study(SimulateStudy, save(BASE + text + 'selector = { name = "linear", items = [2, "x"] }'))
    assert study.stop == (sc.StopAtAll((sc.StopAtSE(), sc.StopAtClassification((0, 1)))),)
    assert study.selector.items == ("2", "x")


def test_every_fault_at_once(save):
    text = """
        lenght = 5
        examinees = "many"
        estimator = "eep"
        pool_layout = "mirts"
        attributes = 3
        selector = { name = "randomesque", size = 2.5, sise = 3 }
        prior = { name = "normal", mean = true, sd = nan }
        stop = { name = "all", stoppers = [{ name = "se", treshold = 1 }] }
        [exposure]
        method = "bigm"
        seed = 1
    """
    with pytest.raises(sc.InputError) as caught:
        read_study(SimulateStudy, path := save(BASE + text, "s.toml"), workers=0)
    for part in [
        f"{path}: unknown key 'lenght'; did you mean 'length'?",
        f"{path}, key examinees: must be a",
        "did you mean 'eap'",
        "did you mean 'mirt'",
        "key attributes: must be the path",
        "key selector: size: must be a whole number, not 2.5",
        "did you mean 'size'",
        "mean: must be a number, not True",
        "sd: must be a number, not nan",
        "did you mean 'threshold'",
        "did you mean 'big-m'",
        "goes above the first [table]",
        "\n--workers: must be greater than 0",
    ]:
        assert part in str(caught.value)


def test_suggestions_inside_a_list_of_tables(save):
    class Variant(Study):
        method: Literal["isa", "bench"]
        label: str = ""

    class Outer(Study):
        variants: list[Variant] | None = None

    with pytest.raises(sc.InputError) as caught:
        read_study(Outer, save('[[variants]]\nmethod = "bensh"\n[[variants]]\nlable = "x"'))
    assert [problem.partition("key ")[2] for problem in caught.value.problems] == [
        "variants[1].method: unknown value 'bensh'; did you mean 'bench'?",
        "variants[2].method: is needed",
        "variants[2].lable: unknown setting 'lable'; did you mean 'label'?",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('pool = "C:\\data\\pool.csv"', "line 1.*single quotes"),
        (BASE + "examinees = true", "key examinees: must be a number"),
        (BASE + "format_version = 2", "format_version is 2"),
        (BASE + "stop-se = 1\nstop_se = 1", "given twice"),
        (BASE + "[simulat]\nseed = 1", "did you mean 'simulate'"),
        (BASE + "[simulate]\nseeds = 1", r"section \[simulate\].*did you mean 'seed'"),
        ('out = "run"', "--pool is needed"),
    ],
)
def test_faults(save, text, message):
    with pytest.raises(sc.InputError, match=message):
        read_study(SimulateStudy, save(text))


def test_a_calibration_file_straight_from_the_command_line(cli, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(parscale(), "test.PAR")
    save("1,2,0", "scores.csv")
    words = ["score", "--pool", "test.PAR", "--responses", "scores.csv", "--out", "run"]
    refused = cli(*words)
    assert refused.status == 2
    assert refused.err.startswith("error: test.PAR: ")
    assert cli(*words, "--scaling", 1.7).status == 0
