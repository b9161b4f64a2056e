import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.examinees import read_thetas
from tests.support import SHARED, needs_shared, real


def pool_of(*ids):
    return sc.Pool(sc.Items.of(b=[[0, np.nan], [0, 1], [0, np.nan]][: len(ids)]), ids)


LETTERS, NUMBERS = pool_of("x", "y", "z"), pool_of(1, 2, 3)


@pytest.mark.parametrize(
    ("pool", "text", "labels"),
    [
        (LETTERS, "x,y,z\n1,2,\n0,1,NA", [1, 2]),
        (LETTERS, "Spring\n\nY;Student ID;X\n2;007;1\n1,0;7;0", ["007", "7"]),
        (LETTERS, '"","x","y"\n"a",1,2\n"b",0,1', ["a", "b"]),
        (LETTERS, "Spring\n1,2,NA\n\n0,1,NA\n", [1, 2]),
        (NUMBERS, "1,2,3\n1,2,\n0,1,", [1, 2]),
        (NUMBERS, "2,1\n2,1\n1,0", [1, 2]),
        (NUMBERS, "examinee,1,2\n1,1,2\n2,0,1", ["1", "2"]),
        (NUMBERS, ",1,2,3\n0,1,2,\n1,0,1,", ["0", "1"]),
    ],
)
def test_layouts(save, pool, text, labels):
    scores = sc.read_responses(save(text), pool)
    assert (list(scores.columns), list(scores.index)) == (list(pool.ids), labels)
    assert scores.fillna(-1).to_numpy().tolist() == [[1, 2, -1], [0, 1, -1]]


def test_numeric_ids_do_not_swallow_an_examinee(save):
    assert sc.read_responses(save("1,1,1\n1,2,0\n0,0,0"), NUMBERS).to_numpy().tolist() == [
        [1, 1, 1],
        [1, 2, 0],
        [0, 0, 0],
    ]
    with pytest.raises(sc.InputError, match="item IDs or the first examinee's scores"):
        sc.read_responses(save("1,2,\n0,1,"), NUMBERS)


def test_dataframes_and_arrays():
    scores = sc.read_responses(pd.DataFrame({"y": [2.0, np.nan], "x": [1, 0]}, index=[11, 12]), LETTERS)
    assert scores.fillna(-1).to_dict("index") == {
        "11": {"x": 1, "y": 2, "z": -1},
        "12": {"x": 0, "y": -1, "z": -1},
    }
    assert sc.read_responses(np.array([[1, 2, 0]]), NUMBERS).to_numpy().tolist() == [[1, 2, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n2,2", "row 2, column x: item x is scored 0 to 1, blank or NA, not '2'"),
        ("x,y\n1,0.5\n-9,1", r"(?s)row 2, column y.*row 3, column x"),
        ("1,x1,1\n0,0,0", "row 1, column y"),
        ("1,0\n0,1", "2 columns and no header, but the pool has 3"),
        ("1,0,1\n0,1,1,1", "row 2: there are 4 columns"),
        ("1,0,1\n0,1", "row 2: the row has 2 cells"),
        ("x,yy\n1,1", "did you mean 'y'"),
        ("x,X\n1,1", "two columns"),
        ("examinee,x\na,1\na,0", "row 3, column examinee: examinee a is already in row 2"),
        ("x,y\n1,\n\n0,1", "row 3: this empty row may be an examinee"),
    ],
)
def test_faults(save, text, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read_responses(save(text), LETTERS)


@needs_shared
def test_testdesign_responses():
    path = SHARED / "data/testdesign/resp_fatigue_95.csv"
    assert (sc.read_responses(path, real("fatigue")[0]).to_numpy() == np.loadtxt(path, delimiter=",")).all()


@pytest.mark.parametrize(
    "text",
    [
        "theta\n-0.5\n1.25",
        "Theta\n-0,5\n1,25",
        "-0.5\n1.25",
        "x\n-0.5\n1.25",
        "true_theta,theta\n-.5,0\n1.25,0",
    ],
)
def test_thetas(save, text):
    people = read_thetas(save(text))
    assert (people.examinee.tolist(), people.true_theta.tolist()) == ([1, 2], [-0.5, 1.25])


def test_thetas_with_labels_and_other_columns(save):
    people = read_thetas(save("grade;ID;theta\nG3;007;0,5"))
    assert people.to_dict("records") == [{"examinee": "007", "true_theta": 0.5, "grade": "G3"}]
    with pytest.raises(sc.InputError, match="row 3, column theta: the value is missing"):
        read_thetas(save("id,theta\na,1\nb,"))
    with pytest.raises(sc.InputError, match=r"no column is headed true_theta or theta.*thetta"):
        read_thetas(save("id,thetta\na,1"))


def test_a_table_of_starts_and_exclusions_needs_no_theta(save):
    path = save("start_theta,excluded\n0.5,007\n\n-1,7;1e3\n0,NA")
    people = read_thetas(path, required=False)
    assert people.true_theta.isna().all()
    assert people.excluded.tolist() == ["007", "7;1e3", ""]
    assert people.attrs == {"source": str(path), "rows": (2, 4, 5)}
    with pytest.raises(sc.InputError, match="no column is headed true_theta"):
        read_thetas(save("start_theta\n0.5"))
