"""No column of a pool is guessed at or dropped, and users can say what their own headers mean."""

import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import shadowcat as sc
from shadowcat.errors import ColumnError
from tests.io.samples import FLEXMIRT, WINSTEPS, parscale
from tests.support import SHARED, needs_shared

LOCATED = "code,area,slope,location,guess,t1,t2\nk1,geo,1.1,0.25,,-0.75,0.75\nk2,alg,0.7,-1,0.2,,\n"
MAPPING = {"code": "id", "t#": "b-step#"}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("id,model,alpha,location,tau1,tau2\nk,GPC,1,0.25,-2,2", ("tau1", "tau2")),
        ("item,ncat,alpha,cb1,cb2\nk,3,2.1,-0.5,0.4", ("cb1", "cb2")),
        ("item,year,alpha,beta\nk,5,1.4,-0.2", ("beta",)),
        ("item,slope,difficulty,step1,step2\nk,1.2,0.1,-0.3,0.3\nm,1,0,,", ("step1", "step2")),
        ("id,a,b,chance\nk,1,0,0.2", ("chance",)),
        ("id,a,b,chance\nk,1,0,-\nm,1,0,0.2*", ("chance",)),
        ("id,a,b,guess_par\nk,1,0,-\nm,1,0,.\nn,1,0,0.2", ("guess_par",)),
        ("id,b,dicsrimination\nk,0,2", ("dicsrimination",)),
        ("id,b,item slope\nk,0,2", ("item slope",)),
        ("id,a,b,alpha\nk,1,0,2.5", ("alpha",)),
        ("id,a,b,scaling\nk,1,0,1.7", ("scaling",)),
        ("id,kind,a,b1,b2\nk,GPCM,1,0,1", ("kind",)),
        ("code,a,b\nk,1,0\nm,1,1", ("code",)),
        ("id,a,d\nk,2,1", ("d",)),
        ("ID,MODEL,PAR1,PAR2,guessing\nk,2PL,1,0,0.2", ("guessing",)),
        ("ID,MODEL,V1,V2\nk,2PL,1.5,0.5", ("V1", "V2")),
        ("code,kind,PAR1\nk,1PL,0", ("code", "kind")),
        ('"",a1,d,g,u,t1\nk,1,0,0,1,0.4', ("t1",)),
        ('"",items.a,items.b,means,F1,floor\nk,1,0,0,1,0.2', ("floor",)),
    ],
)
def test_a_column_that_may_be_a_parameter_is_refused_by_name(save, text, doubtful, shared):
    path = save(text)
    with pytest.raises(ColumnError) as caught:
        sc.read_pool(path, path if shared else None)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.columns) == (str(path), doubtful)
    assert error.header == tuple(text.partition("\n")[0].replace('"', "").split(","))


def test_common_names_are_parameters_in_a_shared_table(save):
    path = save("id,alpha,b,guess,area\nk,1.7,0.4,0.15,geo")
    pool = sc.read_pool(path, path)
    assert pool.items.probabilities(1)[0, 1] == pytest.approx(0.15 + 0.85 * expit(1.7 * 0.6))
    assert list(pool.attributes.frame) == ["ID", "ALPHA", "B", "GUESS", "AREA", "INDEX"]


def test_a_count_of_categories_is_checked_and_is_no_threshold(save):
    text = "item_id,model,alpha,beta1,beta2,NCAT\nk,GR,1.9,-0.5,0.75,3"
    assert sc.read_pool(save(text)).items.b.tolist() == [[-0.5, 0.75]]
    with pytest.raises(sc.InputError, match="row 2, column NCAT: the item's steps make 3 categories"):
        sc.read_pool(save(text[:-1] + "4"))


def test_plain_attributes_are_kept_and_joined(save):
    path = save("id,b,grade,location,seconds,words,rank\nk,0,4,left,12.5,140.5,0.5\nm,1,5,right,9.5,80,0.7")
    other = save("ID,DOK,grade\nm,2,5\nk,3,4", "a.csv")
    frame = sc.read_pool(path, other, columns={"rank": "attribute"}).attributes.frame
    assert frame.loc[0].to_dict() == {
        **{"ID": "k", "DOK": 3, "GRADE": 4, "LOCATION": "left"},
        **{"SECONDS": 12.5, "WORDS": 140.5, "RANK": 0.5, "INDEX": 1},
    }
    with pytest.raises(sc.InputError, match=r"GRADE is in .*a\.csv too, with other values"):
        sc.read_pool(path, save("ID,grade\nm,4\nk,5", "a.csv"), columns={"rank": "skip"})


def test_two_sheets_under_one_path_are_two_tables(tmp_path):
    path = tmp_path / "bank.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"code": ["k"], "b": [0.5]}).to_excel(book, sheet_name="pool", index=False)
        pd.DataFrame({"code": ["k"], "area": ["geo"]}).to_excel(book, sheet_name="attributes", index=False)
    assert sc.read_pool(path, path, columns={"code": "id"}).attributes.column("area")[0] == "geo"


@pytest.mark.parametrize(("role", "steps"), [("b-step#", [1, -0.5]), ("b+step#", [-0.5, 1])])
def test_location_and_steps_in_either_sign(save, role, steps):
    path = save("Bank of 2026\n\n" + LOCATED)
    pool = sc.read_pool(path, path, columns=MAPPING | {"t#": role}, model="GPC", scaling=1.7)
    p = pool.items.probabilities(0.6)
    assert_allclose(p[0], softmax(np.cumsum([0, *(1.7 * 1.1 * (0.6 - np.array(steps)))])))
    assert p[1, 1] == pytest.approx(0.2 + 0.8 * expit(1.7 * 0.7 * 1.6))
    assert pool.ids.tolist() == ["k1", "k2"]


@settings(max_examples=15)
@given(st.permutations(range(7)))
def test_the_order_of_columns_never_matters(order):
    header, *rows = (line.split(",") for line in LOCATED.splitlines())
    table = pd.DataFrame(rows, columns=header).iloc[:, order]
    items = sc.read_pool(table, columns=MAPPING, model="GPC", scaling=1).items
    assert_allclose(
        np.column_stack([items.a[:, 0], items.b, items.c]), [[1.1, 1, -0.5, 0], [0.7, -1, np.nan, 0.2]]
    )


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (LOCATED, {"scaling": None}, "give --scaling 1.7 or --scaling 1"),
        (LOCATED, {"model": None}, "--pool-model GR or GPC"),
        (LOCATED, {"model": "GR"}, "row 2, column t2: item k1: GR thresholds must not decrease"),
        (LOCATED.replace("0.25", ""), {}, "row 2, column location: the location of these steps is missing"),
        (LOCATED.replace("t2", "t3"), {}, "with no gap"),
        (LOCATED, {"columns": MAPPING | {"aera": "skip"}}, "did you mean 'area'"),
        (LOCATED, {"columns": MAPPING | {"area": "topic"}}, "cannot be mapped to 'topic'"),
        (LOCATED, {"columns": {"t1": "b#"}}, "put # on both sides"),
        (LOCATED, {"columns": MAPPING | {"CODE": "skip"}}, "mapped twice"),
        (LOCATED, {"columns": ["code=id"]}, "columns maps each of your headers"),
        (LOCATED, {"errors": pd.DataFrame({"id": ["k1", "k2"], "b": 0.1})}, "slopes and difficulties"),
        ("id,model,a,b1,b2\nk,GR,1,0,1", {"columns": None}, "the file says GR, but the pool's model is GPC"),
        (FLEXMIRT, {}, "no headers to map"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(save, text, changes, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read_pool(save(text), **{"columns": MAPPING, "model": "GPC", "scaling": 1} | changes)


def test_a_mapping_serves_the_standard_errors_too(save):
    errors = save("code,A,hard\nk,0.1,0.2", "se.csv")
    pool = sc.read_pool(save("code,A,hard\nk,1,0"), errors=errors, columns={"code": "id", "hard": "b"})
    assert pool.item_errors.b.tolist() == [[0.2]]


@pytest.mark.parametrize("command", ["check", "score", "simulate", "assemble", "shorten"])
def test_each_command_takes_a_mapping_and_says_what_it_read(cli, save, tmp_path, command):
    path = save(LOCATED)
    words = ["--pool", path, "--pool-columns", "code=id", "--pool-columns", "t#=b-step#"]
    words += ["--pool-model", "GPC", "--scaling", 1.7]
    words += ["--responses", save("k1,k2\n1,0", "r.csv")] if command == "score" else ["--length", 1]
    words += ["--examinees", 2, "--no-report"] if command == "simulate" else []
    words += [] if command == "check" else ["--out", tmp_path / "out"]
    words += ["--no-report"] if command in ("assemble", "shorten") else []
    ran = cli(command, *words)
    assert ran.status == 0, ran.err
    assert [line for line in ran.out.splitlines() if line.startswith("Pool:")] == [
        f"Pool: 2 items (1 3PL, 1 GPC with 3 categories); D = 1.7; from {path}; columns code as id, "
        "slope as a, location as b, guess as c, t1 as b-step1, t2 as b-step2; attributes area"
    ]


def test_a_study_file_holds_a_mapping(cli, save):
    save(LOCATED)
    text = 'pool = "table.csv"\nlength = 1\nscaling = 1\npool_model = "GPC"\n'
    study = save(text + 'pool_columns = { code = "id", "t#" = "b+step#" }', "study.toml")
    assert "t2 as b+step2" in cli("check", "--config", study).out
    ran = cli("check", "--config", study, "--pool-columns", "code=id", "--pool-columns", "code=skip")
    assert ran.status == 2 and "mapped twice" in ran.err


def test_the_pools_of_a_module_sheet(save):
    save("CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB\nC1,Number,Item,,1,1", "rules.csv")
    sheet = save("Grade,Phase,Constraints,ItemPool\nG4,P1,rules.csv,bank.txt", "modules.csv")
    save(LOCATED, "bank.txt")
    (row,) = sc.read_modules(sheet, scaling=1.7, model="GPC", columns=MAPPING)
    assert row.load().pool.items.b[0].tolist() == [1, -0.5]
    save(parscale(), "bank.txt")
    with pytest.raises(sc.InputError, match="does not say which scaling constant"):
        sc.read_modules(sheet)[0].load()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,a,se_a,b,note\nk,1,0.1,0,new", "not used: se_a, note"),
        ("1.5,0,0.2,1,0.3", "not used: the fifth column"),
        (WINSTEPS, "1 deleted or inestimable left out"),
        (FLEXMIRT, "its population (mean 0.0, variance 1.0) does not set the prior"),
        ('"",items.a1,items.d,items.g,items.u,means,F1\nk,1,0,0,1,0,1.44', "(mean 0, variance 1.44)"),
    ],
)
def test_what_is_left_out_is_stated(save, text, words):
    assert words in sc.read_pool(save(text)).describe()


def test_mirt_as_r_saves_it(save):
    for text in (
        '"X","a1","d","g","u"\n"X1",2,-0.5,0.1,1',
        '"","items.a","items.b","items.g","items.u","means","F1"\n"X1",2,0.25,0.1,1,0,1',
    ):
        pool = sc.read_pool(save(text))
        assert pool.ids.tolist() == ["X1"]
        assert pool.items.probabilities(1)[0, 1] == pytest.approx(0.1 + 0.9 * expit(1.5))
    with pytest.raises(sc.InputError, match="rating scale"):
        sc.read_pool(save('"",a1,b1,b2,c\nk,1,-1,1,0\nm,1,-1,1,0.4'))


def test_a_reversed_winsteps_scale(save):
    rows = "ENTRY,MEASURE,COUNT,SCORE\n1,{}1.4,50,40\n2,0,50,25\n3,{}0.85,50,15"
    assert sc.read_pool(save(rows.format("-", ""))).items.b[:, 0].tolist() == [-1.4, 0, 0.85]
    with pytest.raises(sc.InputError, match="the easiest items have the highest measures"):
        sc.read_pool(save(rows.format("", "-")))
    assert sc.read_pool(save(rows.format("", "-")), columns={"SCORE": "skip"}).items.b[0, 0] == 1.4


def test_winsteps_thresholds_under_a_header(save, tmp_path):
    book = openpyxl.Workbook()
    for row in [("CATEGORY", "MEASURE"), (1, 0), (2, -0.5), (3, 0.5)]:
        book.active.append(row)
    book.save(tmp_path / "sf.xlsx")
    for steps in tmp_path / "sf.xlsx", save('"CATEGORY","MEASURE"\n1,0\n2,-.5\n3,.5', "sf.csv"):
        assert sc.read_pool(save("ENTRY,MEASURE\n1,2"), steps=steps).items.b.tolist() == [[1.5, 2.5]]


def test_attributes_that_would_be_lost(save):
    pool = save("id,b\nk,0\nm,0")
    with pytest.warns(UserWarning, match=r"FILE\.INDEX"):
        frame = sc.read_pool(pool, save("ID,INDEX\nk,7\nm,3", "a.csv")).attributes.frame
    assert (frame["FILE.INDEX"].tolist(), frame["INDEX"].tolist()) == ([7, 3], [1, 2])
    with pytest.raises(sc.InputError, match=r"4\.2 and 4\.20 may be one number or two codes"):
        sc.read_pool(pool, save("ID,STANDARD\nk,4.2\nm,4.20", "a.csv"))


@needs_shared
@pytest.mark.parametrize(
    ("name", "columns", "model", "scaling", "steps", "counts"),
    [
        ("timss_tidy.csv", {"step#": "b-step#"}, "GPC", 1.7, "step", (301, 17)),
        ("naep_2015_math8.csv", {"NAEPid": "id", "d#": "b-step#"}, "GPC", 1.7, "d", (150, 31)),
        ("anchor_DeCESD.csv", {"item_model": "model", "cb#": "b#"}, None, None, "cb", (28, 28)),
        ("catR_cat_pav.txt", {"alphaj": "a", "deltaj#": "b#"}, "GPC", None, "deltaj", (96, 96)),
    ],
)
def test_published_tables_load_unedited(name, columns, model, scaling, steps, counts):
    path = SHARED / "data/published" / name
    items = sc.read_pool(path, path, columns=columns, model=model, scaling=scaling).items
    table = pd.read_csv(path, sep="\t" if name.endswith("txt") else ",")
    several = items.max_score > 1
    assert (len(items), several.sum()) == counts
    expected = table.filter(regex=rf"^{steps}\d").dropna(axis=1, how="all").to_numpy()
    if scaling:
        expected = table.filter(regex="^(b|difficulty)$").to_numpy() - expected
    assert_allclose(items.b[several, : expected.shape[1]], expected[several])


@pytest.mark.parametrize("name", ["P", "p_value", "facility", "RIT"])
def test_a_classical_statistic_is_an_attribute(name, tmp_path):
    (tmp_path / "pool.csv").write_text(f"id,b,{name}\nA,0,0.35\nB,1,0.2\n")
    pool = sc.read_pool(tmp_path / "pool.csv")
    assert pool.items.b[:, 0].tolist() == [0, 1]
    assert pool.attributes.column(name).tolist() == [0.35, 0.2]


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("SEC", (45.5, 12), True),
        ("SEG", (1, 2), True),
        ("Sec", ("A", "B"), True),
        ("SEc", (0.03, 0), False),
        ("SEc", (0, 0), False),
        ("SEb", (1.4, "2e-1"), False),
        ("se_b", (1.4, 2.5), False),
    ],
)
def test_seconds_and_segments_are_not_taken_for_standard_errors(tmp_path, name, values, kept):
    (tmp_path / "pool.csv").write_text(f"id,b,{name}\nk1,0,{values[0]}\nk2,1,{values[1]}\n")
    line = sc.read_pool(tmp_path / "pool.csv").describe()
    assert line.endswith(f"attributes {name}" if kept else f"not used: {name}")
