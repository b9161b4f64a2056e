"""What a reviewer is told about a form that was edited by hand."""

from pathlib import Path
from zipfile import ZipFile

import pytest

import shadowcat as sc
from shadowcat.cli.app import main

BANK = """id,b,KEY,FOES,STID
q1,0,A,q3,P
q2,0,A,,P
q3,0,A,,Q
q4,0,,q5,Q
q5,0,,,R
q6,0,,q7,R
q7,0,B,,S
q8,0,B,,S
"""


@pytest.fixture(autouse=True)
def bank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bank.csv").write_text(BANK)


def test_the_items_at_fault_are_named():
    rules = [
        sc.Number("Per Passage", 1, 2),
        sc.Enemy("FOES", id="listed"),
        sc.Enemy(["q2", "q6", "q8"], id="group"),
        sc.Exclude(["Q", "S"], what="passage", id="old"),
        sc.Number("KEY == 'B'", lb=1, id="count"),
    ]
    forms = {"A": ["q4", "q3", "q1", "q2", "q5", "q6"]}
    settings = {"anchors": "q1,q8", "sequence": sc.SequenceRules({"KEY": 2})}
    audit = sc.review(sc.read_pool("bank.csv"), rules, forms, **settings).rules
    assert dict(audit.loc[~audit["met"], ["rule", "at_fault"]].to_numpy()) == {
        "listed": "q1 with q3; q4 with q5",
        "group": "q2, q6",
        "old": "Q",
        "count": "",
        "anchors": "lacks q8",
        "max_run KEY": "positions 2 to 4",
    }
    assert set(audit.loc[audit["met"], "at_fault"]) == {""}


def test_the_command_names_them_and_says_how_an_anchor_is_replaced(capsys):
    Path("forms.csv").write_text("form,item_id\nForm A,q1\nForm A,q2\nFormal,q1\nFormal,q7\n")
    options = "--pool bank.csv --forms-file forms.csv --anchors q1 --withdrawn q2 --qti --no-report --out out"
    with pytest.raises(SystemExit, match="1"):
        main(["review", *options.split(), "--replace", "q1"])
    said = " ".join(capsys.readouterr().out.split())
    assert "BROKEN q2 Form A breaks withdrawn." in said
    assert "take it out of the study's anchors" in said and "--rebuild" not in said
    with ZipFile("out/qti.zip") as package:
        tests = "".join(package.read(name).decode() for name in package.namelist())
    assert 'title="Form A"' in tests and 'title="Form Formal"' in tests


def test_items_without_parameters_have_no_column_of_maximum_scores(capsys):
    Path("new.csv").write_text("item,minutes\nn1,1\nn2,2\nn3,3\n")
    options = "--pool new.csv --length 2 --sum-of minutes --target 4 --no-report --out out"
    with pytest.raises(SystemExit, match="0"):
        main(["assemble", *options.split()])
    assert "form items sum of MINUTES 1 2 4" in " ".join(capsys.readouterr().out.split())
