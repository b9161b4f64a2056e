import csv
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shadowcat as sc
from tests.support import SHARED, needs_shared

TESTDESIGN = """\
ID,MODEL,PAR1,PAR2,PAR3,PAR4
r,1PL,0.5,,,
s,2,1.5,0.5,NA,
t,3PL,1.5,0.5,0.2,
u,PC,1,-1,,
v,GPC,0.8,1,-1,0
w,GR,0.8,-1,-1,2
"""
NAMED = """\
b3,model,id,a,b,c,b1,b2
,Rasch,r,,0.5,,,
,2pl,s,1.5,0.5,0,,
,3PL,t,1.5,0.5,0.2,,
,PCM,u,,,,1,-1
0,GPCM,v,0.8,,,1,-1
2,GRM,w,0.8,,,-1,-1
"""
nan = np.nan


def problems(*sources, **settings):
    with pytest.raises(sc.InputError) as caught:
        sc.read_pool(*sources, **settings)
    return [problem.rpartition("/")[2] for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        (TESTDESIGN, None),
        (NAMED, None),
        (TESTDESIGN.replace("PAR", "V").replace("ID,MODEL", "x,y"), "testdesign"),
        (TESTDESIGN.replace("ID,MODEL", "code,kind"), "testdesign"),
    ],
)
def test_every_model(save, text, layout):
    items = sc.read_pool(save(text), layout=layout).items
    assert items.model.tolist() == ["1PL", "2PL", "3PL", "PC", "GPC", "GR"]
    assert_array_equal(items.a[:, 0], [1, 1.5, 1.5, 1, 0.8, 0.8])
    assert_array_equal(items.b, [*[[0.5, nan, nan]] * 3, [1, -1, nan], [1, -1, 0], [-1, -1, 2]])
    assert_array_equal(items.c, [0, 0, 0.2, 0, 0, 0])


def test_every_fault_is_listed_at_its_cell(save):
    rows = ["a,3LP,1,0,0", "b,2PL,-1,0", "c,3PL,1,0,1", "d,GR,1,0,1,0.5", "e,3PL,1,0", "f,GPC,1,0,,1"]
    rows += ["g,2PL,x,0", "b,1PL,0", ",1PL,0", "h,1PL,1,0"]
    found = problems(save("ID,MODEL,PAR1,PAR2,PAR3,PAR4\n" + "\n".join(rows)))
    columns = ["MODEL", "PAR1", "PAR3", "PAR4", "PAR3", "PAR3", "PAR1", "ID", "ID", "PAR2"]
    assert [p.partition(":")[0] for p in found] == [
        f"table.csv, row {n}, column {column}" for n, column in enumerate(columns, start=2)
    ]
    assert "did you mean '3PL'" in found[0]
    assert "item b: the slope" in found[1]
    assert "already in row 3" in found[7]


@pytest.mark.parametrize(("scaling", "p", "information"), [(None, 0.7311, 0.25), (1.7, 0.8455, 0.7225)])
def test_one_scaling_constant(save, scaling, p, information):
    items = sc.read_pool(save("id,a,b\nx,1,0"), scaling=scaling).items
    assert items.probabilities(1)[0, 1] == pytest.approx(p, abs=1e-4)
    assert items.information(0)[0] == pytest.approx(information)


def test_an_intercept_is_no_difficulty(save):
    items = sc.read_pool(save("id,a,intercept\nx,2,1")).items
    assert items.b[0, 0] == -0.5
    assert items.probabilities(0)[0, 1] == pytest.approx(0.7311, abs=1e-4)
    assert sc.read_pool(save("id,a,b,c,d\nx,2,0,0.1,0.9")).items.d[0] == 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,d\nx,2,1", "column d: d may be an intercept or an upper asymptote"),
        ("id,a1,d\nx,2,1", "d may be an intercept"),
        ("id,a,b,d\nx,2,-0.4,0.8", "d may be an intercept"),
        ("id,a,c,d\nx,2,0.1,0.8", "d may be an intercept"),
        ("id,a,b,d1,d2\nx,1,0,1,-1", "d1 may be an intercept or a distance"),
        ("id,a,b1,b2\nx,1,-1,1", "add a column model with GR or GPC"),
        ("id,b\nx,0\ny,", "row 3, column b: item y: b is missing"),
        ("id,a,b\nx,,0", "row 2, column a: item x: a is missing"),
        ("id,a,b,guesing\nx,1,0,0.2", "did you mean 'guessing'"),
        ("id,a,b,c,g\nx,1,0,0.2,0.1", "c and g name one parameter"),
        ("id,model,a,b,c\nx,2PL,1,0,0.2", "column c: item x: this c does not fit the model 2PL"),
        ("id,model,a,b1,b3\nx,GR,1,0,1", "no column is headed b2"),
        ("x,2PL,1,0\ny,2PL,1,1", "this row is an item"),
        ("1,0.5\n2,0.7", "may be IDs or slopes"),
        ("p,q\nv,w", "no item parameters found"),
    ],
)
def test_nothing_is_guessed(save, text, message):
    assert message in problems(save(text))[0]


def test_settings_say_what_a_table_does_not(save):
    assert sc.read_pool(save("id,a,b1,b2\nx,1,-1,1"), model="GR").items.model[0] == "GR"
    assert sc.read_pool(save("id,model,a,b\nx,1PL,0.5,"), layout="testdesign").items.b[0, 0] == 0.5


def test_a_rasch_pool_needs_no_padding(save):
    pool = sc.read_pool(save("id,b\n007,0\n7,0\n1e3,0\nx,0"))
    scores = sc.read_responses(save("1,1,1,0", "r.csv"), pool)
    scored = sc.score(pool, scores, estimator="mle").examinees
    assert pool.ids.tolist() == ["007", "7", "1e3", "x"]
    assert (scored.theta[0], scored.se[0]) == pytest.approx((1.099, 1.155), abs=0.002)


@pytest.mark.parametrize("width", range(1, 6))
def test_catsim_matrix(tmp_path, width):
    from catsim import irt

    matrix = np.array([[1.5, 0.3, 0.2, 0.95, 0], [0.7, -1, 0.1, 0.9, 0.4]])[:, :width]
    np.savetxt(tmp_path / "spaces.txt", matrix)
    np.savetxt(tmp_path / "commas.csv", matrix, delimiter=",")
    expected = [irt.icc(0.4, *row) for row in irt.normalize_item_bank(matrix[:, :4].copy())[:, :4]]
    for source in (matrix, tmp_path / "spaces.txt", tmp_path / "commas.csv"):
        assert_allclose(sc.read_pool(source).items.probabilities(0.4)[:, 1], expected)


def test_shortirt_tables(save):
    rows = '\n"item1",1.2,1,0.8,-1,0,1.2\n'
    for header, layout in [('"",a1,a2,a3,b1,b2,b3', None), ('"",u,v,w,x,y,z', "shortirt")]:
        pool = sc.read_pool(save(header + rows), layout=layout)
        assert pool.items.information(0)[0] == pytest.approx(0.751639, abs=1e-6)
    pool = sc.read_pool(pd.DataFrame({"b": 0.0, "e": 0.95, "a": 1.5, "c": 0.2}, index=["item1"]))
    assert pool.ids[0] == "item1"
    assert pool.items.information(0.110485)[0] == pytest.approx(0.326783, abs=1e-6)


def test_standard_errors_are_joined_on_id(save):
    pool, head = save("ID,MODEL,PAR1,PAR2,PAR3\nx,3PL,1,0,0.2\ny,PC,0,1,"), "ID,MODEL,PAR1,PAR2,PAR3\n"
    errors = sc.read_pool(pool, errors=save(head + "y,PC,0.4,0.3,\nx,3PL,0.1,0.2,0.05", "se.csv")).item_errors
    assert_array_equal(errors.b, [[0.2, nan], [0.4, 0.3]])
    assert (errors.a[:, 0].tolist(), errors.c.tolist()) == ([0.1, 0], [0.05, 0])
    for rows, message in [
        ("x,3PL,0.1,0.2,0.05", "no row for the pool's item y"),
        ("y,PC,0.4,,\nx,3PL,0.1,0.2,0.05", "row 2: the item's model, or its number of steps"),
        ("y,PC,0.4,1,\nx,3PL,-0.1,0.2,0.05", "row 3, column PAR1: item x: a standard error must be"),
    ]:
        assert message in problems(pool, errors=save(head + rows, "se.csv"))[0]


def test_attributes_and_passages(save):
    pool = save("id,b\n007,0\n7,0\n1e3,0")
    text = "Content Area,2nd,ID,STID,INDEX\nNone,1,7,01,9\nnull,2,1e3,N/A,9\nNA,3,007,1,9"
    with pytest.warns(UserWarning, match="INDEX is the position"):
        found = sc.read_pool(pool, save(text, "a.csv"), save("STID,WORDS\n1,80\n01,90\nspare,5", "p.csv"))
    frame = found.attributes.frame
    assert frame["CONTENT.AREA"].fillna("?").tolist() == ["?", "None", "null"]
    assert (frame["X2ND"].tolist(), frame["INDEX"].tolist()) == ([3, 1, 2], [1, 2, 3])
    assert found.passage_of.tolist() == [0, 1, -1]


def test_faults_of_attributes_and_passages(save):
    pool = save("id,b\nalpha,0\nbeta,0")
    attributes = save("ID,STID\nalpha,S1\nbetta,S9\nalpha,", "a.csv")
    found = problems(pool, attributes, save("STID,LB,UB\nS1,3,2\nS1,1,", "p.csv"))
    assert [problem.partition(":")[0] for problem in found] == [
        *(f"p.csv, row {cell}" for cell in ("2, column LB", "3, column STID", "3, column UB")),
        "a.csv",
        *(f"a.csv, row {cell}" for cell in ("3, column ID", "3, column STID", "4, column ID")),
    ]
    assert "did you mean 'beta'" in found[4]


def test_one_table_may_hold_the_attributes_too(save):
    path = save("id,b,area\nx,0,algebra")
    assert sc.read_pool(path).attributes.column("area")[0] == "algebra"
    assert sc.read_pool(path, path).attributes.column("area")[0] == "algebra"


@needs_shared
def test_real_pools_keep_every_parameter():
    paths = [p for p in (SHARED / "data").glob("*/*pool*.csv") if not re.search("_se_|mstata", str(p))]
    assert len(paths) == 13
    for path in paths:
        pool = sc.read_pool(path)
        items = pool.items
        for n, (name, model, *cells) in enumerate(list(csv.reader(path.read_text().splitlines()))[1:]):
            ours = [] if model in ("1PL", "PC") else [items.a[n, 0]]
            ours += [*items.b[n, : items.max_score[n]], *[items.c[n]] * (model == "3PL")]
            assert (pool.ids[n], items.model[n]) == (name, model)
            assert ours == [float(cell) for cell in cells if cell not in ("", "NA")]


def test_ids_that_all_differ_are_one_fault():
    pool = pd.DataFrame({"id": [f"{n:04}" for n in range(1, 31)], "b": 0.0})
    with pytest.raises(sc.InputError, match=r"1, 2, 3, .* 0001, 0002, 0003, .* leading zeros") as caught:
        sc.read_pool(pool, pd.DataFrame({"ID": range(1, 31)}))
    assert len(caught.value.problems) == 1


@pytest.mark.parametrize("header", ["id,a,s.e.,b,s.e.", "id,a,se_a,b,SE(b)", "id,a,a_se,b,b.se"])
def test_standard_errors_beside_the_estimates_are_skipped(save, header):
    items = sc.read_pool(save(f"{header}\nQ1,1.5,0.1,-0.5,0.2")).items
    assert (items.a[0, 0], items.b[0, 0], items.c[0]) == (1.5, -0.5, 0)


def test_a_column_of_scaling_constants_is_named_as_such(save):
    with pytest.raises(sc.InputError, match="give D as --scaling"):
        sc.read_pool(save("id,a,b,c,D\nQ1,1,0,0.2,1.702"))


def test_parameters_by_position_under_named_headers_get_the_remedy(save):
    path = save("ID,MODEL,A,B,C\nQ1,1PL,0.5,,\nQ2,3PL,1,0,0.2")
    with pytest.raises(sc.InputError, match='pool_layout = "testdesign"'):
        sc.read_pool(path)
    assert sc.read_pool(path, layout="testdesign").items.b[:, 0].tolist() == [0.5, 0]
