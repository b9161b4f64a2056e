"""Empty rows, and answers that are not coded from 0."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import shadowcat as sc
from shadowcat.cli.app import make_app

TRIO = sc.Pool(sc.Items.of(b=[-1, 0, 1]), "uvw")
STEPS = np.linspace(-0.5, 0.5, 8)[:, None] + [-1.5, -0.5, 0.5, 1.5]
SCALE = sc.Pool(sc.Items.of(model="GR", a=np.full(8, 1.7), b=STEPS))


def answers(theta, seed=1):
    """Graded scores from 0 to 4, drawn by the model's own formula."""
    noise = np.random.default_rng(seed).logistic(size=(len(theta), 8)) / 1.7
    return ((theta[:, None] + noise)[:, :, None] > STEPS).sum(axis=2)


def read(source, pool=TRIO):
    return sc.read_responses(source, pool).fillna(-1).T.to_dict("list")


@pytest.mark.parametrize("text", ["u,v,w\n1,0,1\n,,\n0,0,1\n,,\n\n", "1;0;1\n;;\n0;0;1"])
def test_an_empty_row_between_others_is_a_person(save, text):
    assert read(save(text)) == {1: [1, 0, 1], 2: [-1, -1, -1], 3: [0, 0, 1]}


def test_empty_rows_in_other_places(save, tmp_path):
    assert read(save("u,v\n,\n1,0")) == {1: [-1, -1, -1], 2: [1, 0, -1]}
    assert read(save("u\n1\n\n0")) == {1: [1, -1, -1], 2: [-1, -1, -1], 3: [0, -1, -1]}
    assert list(read(save("id,u\na,1\n,\nb,0"))) == ["a", "b"]
    assert list(read(save("u,v\n\n1,\n\n0,1\n\n1,1"))) == [1, 2, 3]
    book = openpyxl.Workbook()
    for row in ["u", "v", "w"], [1, 0, 1], [], [0, 0, 1]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == {1: [1, 0, 1], 2: [-1, -1, -1], 3: [0, 0, 1]}
    starts = sc.read_thetas(save("start_theta,excluded\n1,u\n,\n2,v"), required=False)
    assert starts.excluded.tolist() == ["u", "", "v"]


@pytest.mark.parametrize(("text", "row"), [("u,v\n1,1\n\n0,1", 3), (",,\n1,0,1\n0,0,1", 1)])
def test_a_row_that_may_be_a_person_is_refused(save, text, row):
    with pytest.raises(sc.InputError, match=f"row {row}: this empty row may be an examinee"):
        read(save(text))


def test_answers_coded_from_one():
    scores = np.minimum(answers(np.linspace(-2, 1, 25)), 3)
    with pytest.raises(sc.InputError, match=r"no response is 0.*lowest_code"):
        sc.read_responses(scores + 1, SCALE)
    assert (sc.read_responses(scores + 1, SCALE, lowest_code=1).to_numpy() == scores).all()
    assert (sc.read_responses(scores + 1, SCALE, lowest_code=0).to_numpy() == scores + 1).all()
    with pytest.raises(sc.InputError, match="is scored 1 to 5, blank or NA, not '0'"):
        sc.read_responses(scores, SCALE, lowest_code=1)
    with pytest.raises(sc.InputError, match="not '2'; if the answers are coded from 1"):
        sc.read_responses(np.array([[1, 2, 2]]), TRIO)


def test_arrays_are_checked_like_files():
    coded = np.minimum(answers(np.linspace(-2, 1, 25)), 3) + 1
    with pytest.raises(sc.InputError, match=r"no response is 0.*lowest_code"):
        sc.score(SCALE, coded)
    assert len(sc.score(SCALE, sc.read_responses(coded, SCALE, lowest_code=0)).examinees) == 25


def test_files_that_truly_have_no_zero_are_read():
    groups = [answers(np.random.default_rng(seed).normal(size=3), seed) for seed in range(400)]
    groups = [scores for scores in groups if scores.all()] + [answers(np.full(300, 4.5))]
    assert len(groups) > 10
    for scores in groups:
        assert scores.all()
        assert (sc.read_responses(scores, SCALE).to_numpy() == scores).all()
    assert len(sc.read_responses(np.ones((5000, 3), int), TRIO)) == 5000


def test_the_lowest_code_as_an_option(save, tmp_path):
    pool, coded = save("id,b\nu,-1\nv,1", "pool.csv"), save("u,v\n2,1")
    options = ["--pool", pool, "--responses", coded, "--lowest-code", 1, "--out", tmp_path / "out"]
    assert CliRunner().invoke(make_app(), ["score", *map(str, options)]).exit_code == 0
    assert pd.read_csv(tmp_path / "out/examinees.csv").theta[0] == pytest.approx(0, abs=1e-9)
