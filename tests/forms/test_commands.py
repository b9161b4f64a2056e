import json

import openpyxl
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.forms import read_forms
from shadowcat.io.results import read_results
from shadowcat.io.tables.workbook_writer import write_workbook
from tests.forms.small import small_pool

IDS = ["007", "7", "1e3", "=1+1", "@x", "#N/A x", *(f"i{n}" for n in range(6, 12))]
HEADER = "CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB,WEIGHT\n"
DESIGN = ("--pool", "pool.csv", "--attributes", "attributes.csv", "--constraints", "rules.csv")
QUIET = ("--out", "out", "--no-report")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pool = small_pool(12)
    parameters = {"ID": IDS, "MODEL": "2PL", "PAR1": pool.items.a[:, 0], "PAR2": pool.items.b[:, 0]}
    pd.DataFrame(parameters).to_csv("pool.csv", index=False)
    pool.attributes.frame.assign(ID=IDS).drop(columns="INDEX").to_csv("attributes.csv", index=False)
    (tmp_path / "rules.csv").write_text(HEADER + "size,Number,Item,,3,3,\nareas,Number,Item,AREA,1,1,\n")


def saved(folder="out"):
    return read_results(folder)


def test_forms_are_written_as_text_in_csv_and_workbook_and_pass_the_audit(cli, tmp_path):
    ran = cli(
        "assemble", *DESIGN, "--forms", 4, "--max-overlap", 0, "--theta", -1, "--theta", 1, "--out", "out"
    )
    assert ran.status == 0 and "optimal" in ran.out
    assert (tmp_path / "out/report.html").exists()
    assert json.loads((tmp_path / "out/summary.json").read_text())["settings"]["objective"][0]["theta"] == [
        -1,
        1,
    ]
    assert ",'=1+1" in (tmp_path / "out/forms.csv").read_text()
    book = openpyxl.load_workbook("out/forms.xlsx")
    assert book.sheetnames[:3] == ["forms", "rules", "curves"]
    assert sorted((cell.value, cell.data_type) for cell in book["forms"]["C"][1:]) == sorted(
        (i, "s") for i in IDS
    )
    for name in ("forms.csv", "forms.xlsx"):
        assert sorted(read_forms(f"out/{name}")["item_id"]) == sorted(IDS)
        assert cli("check", *DESIGN, "--forms-file", f"out/{name}", "--max-overlap", 0).status == 0


@pytest.mark.parametrize(
    ("words", "objective"),
    [
        ("--theta 0 --theta 1 --weight 1 --weight 3", sc.forms.MaxInformation([0, 1], [1, 3])),
        ("--objective maximin", sc.forms.Maximin()),
        ("--theta 0 --target 1 --tolerance 0", sc.forms.TargetInformation(0, target=1, tolerance=0)),
        ("--objective target-score --target 1.5", sc.forms.TargetScore(target=1.5)),
        ("--mean-of WORDS --target 12.1", sc.forms.TargetMean("WORDS", 12.1)),
        ("--objective information --objective matched", ["information", "matched"]),
    ],
)
def test_options_give_what_python_gives(cli, words, objective):
    assert cli("assemble", *DESIGN, *QUIET, *words.split()).status == 0
    expected = sc.assemble(
        sc.read_pool("pool.csv", "attributes.csv"), sc.read_blueprint("rules.csv"), objective=objective
    )
    assert saved().summary()["statistics"]["objective"] == pytest.approx(expected.objective)


def test_a_panel_from_a_study_file(cli, tmp_path):
    (tmp_path / "easy.csv").write_text(HEADER + "brief,Sum,Item,WORDS,0,15,\n")
    (tmp_path / "study.toml").write_text(
        """
        [[panel.modules]]
        name = "router"
        stage = 1
        length = 2
        objective = [
            {name = "information", theta = [0]},
            {name = "target-mean", attribute = "WORDS", target = 20},
        ]
        [[panel.modules]]
        name = "easy"
        stage = 2
        length = 1
        theta = -1
        constraints = "easy.csv"
        [[panel.modules]]
        name = "hard"
        stage = 2
        length = 1
        theta = [1]
        target = [0.4]
        """
    )
    assert cli("assemble", *DESIGN, "--config", "study.toml", "--out", "out").status == 0
    result = saved()
    assert result.forms["module"].tolist() == ["router", "router", "easy", "hard"]
    assert "easy brief" in set(result.rules["rule"])
    assert result.targets["theta"].dropna().tolist() == [0, -1, 1]


def test_split_anchors_and_repair(cli, tmp_path):
    assert cli("assemble", *DESIGN, "--split", 2, "--balance", "DOK", "--out", "parts").status == 0
    assert saved("parts").forms.groupby("form").size().tolist() == [6, 6]
    assert cli("assemble", *DESIGN, *QUIET, "--forms", 2, "--anchors", "007", "--max-uses", 1).status == 0
    gone = saved().forms.query("item_id != '007'")["item_id"].iloc[0]
    repair = ("assemble", *DESIGN, "--repair", "out/forms.csv", "--withdrawn", gone)
    assert f"removed {gone}" in cli(*repair, "--out", "mended").out
    assert saved("mended").summary()["statistics"]["items_added"] == 1
    refused = cli(*repair, *QUIET, "--overwrite")
    assert refused.status == 2 and "is an input" in refused.err


def test_a_soft_miss_is_reported_and_is_no_failure(cli, tmp_path):
    (tmp_path / "rules.csv").write_text(HEADER + "size,Number,Item,,3,3,\nwish,Number,Item,DOK == 1,4,4,5\n")
    ran = cli("assemble", *DESIGN, *QUIET)
    assert ran.status == 0 and "missed (soft)" in ran.out
    assert saved().rules.query("rule == 'wish'")["miss"].item() == 1
    audit = cli("check", *DESIGN, "--forms-file", "out/forms.csv")
    assert audit.status == 0 and "misses soft rule wish" in audit.out


@pytest.mark.parametrize(
    "words", [("check",), ("assemble", *QUIET), ("simulate", *QUIET), ("shorten", *QUIET)]
)
def test_every_command_explains_a_conflict(cli, tmp_path, words):
    ran = cli(*words, *DESIGN, "--length", 4)
    assert ran.status == 1
    assert "size: needs 4 items" in ran.out + ran.err and "areas: needs 1 item for each" in ran.out + ran.err
    assert not (tmp_path / "out/forms.csv").exists()


def test_check_lists_items_that_can_never_be_chosen(cli, tmp_path):
    with (tmp_path / "rules.csv").open("a") as file:
        file.write("must,Include,Item,INDEX == 7,,,\n")
    ran = cli("check", *DESIGN)
    assert ran.status == 0 and "because of areas, must: 007, =1+1, i9" in ran.out


def test_an_audit_names_what_each_form_breaks(cli, tmp_path):
    (tmp_path / "mine.csv").write_text("Form,Item ID\nA,007\nA,7\nA,1e3\nB,007\nB,i6\nB,i6\n")
    ran = cli("check", *DESIGN, "--forms-file", "mine.csv")
    assert ran.status == 1
    assert "Form B breaks size, areas, no repeats." in ran.out and "Form A breaks" not in ran.out
    assert "Form A breaks max_uses" in cli("check", *DESIGN, "--forms-file", "mine.csv", "--max-uses", 1).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("form,item_id\n1,i6\n1,i66\n", "mine.csv, row 3, column item_id: unknown item 'i66'"),
        (
            "form,position,item_id\n1,1,i6\n1,1,i7\n",
            "row 3, column position: the form has this position twice",
        ),
        ("form,position\n1,1\n", "no column is headed item_id"),
        ("from,item_id\n1,i6\n", "did you mean 'form'"),
        ("form,item_id\n", "has no items"),
    ],
)
def test_a_bad_forms_file_is_refused(cli, tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    ran = cli("check", *DESIGN, "--forms-file", "mine.csv")
    assert ran.status == 2 and message in ran.err


@pytest.mark.parametrize("name", ["out/forms.xlsx", "model.lp"])
def test_no_file_is_replaced_without_leave(cli, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / name).write_text("mine")
    assert cli("assemble", *DESIGN, *QUIET, "--export", "model.lp").status == 2
    assert (tmp_path / name).read_text() == "mine"
    assert cli("assemble", *DESIGN, *QUIET, "--export", "model.lp", "--overwrite").status == 0


def test_a_long_table_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr("shadowcat.io.tables.workbook_writer.SHEET_ROWS", 2)
    table = pd.DataFrame({"text": ["<r><t>a</t></r>", "007", "=1"], "met": [True, False, True]})
    write_workbook({"t": table, "none": table[:0]}, "book.xlsx")
    assert {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook("book.xlsx")} == {
        "t": [("text", "met"), ("<r><t>a</t></r>", True), ("007", False)],
        "t 2": [("text", "met"), ("=1", True)],
        "none": [("text", "met")],
    }


def test_a_workbook_takes_control_characters_and_gaps():
    write_workbook({"t": pd.DataFrame({"=h": ["a\x07b", "_x0041_"], "n": [float("inf"), 1.5]})}, "book.xlsx")
    rows = list(openpyxl.load_workbook("book.xlsx")["t"].values)
    assert [openpyxl.utils.escape.unescape(row[0]) for row in rows[:2]] == ["=h", "a\x07b"]
    assert [row[1] for row in rows] == ["n", None, 1.5]
