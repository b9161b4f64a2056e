"""A fault's file, row, column and rule are data that lead to the cell at fault."""

import csv
import pickle
from pathlib import Path

import pytest

import shadowcat as sc

RULES = "Rule,Type,What,Condition,Min,Max,Weight\n"


@pytest.fixture
def pool():
    return sc.generate_pool(20, attributes={"AREA": ["algebra", "data"]})


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return str(folder / name)


def faults_of(call, *arguments, **keywords):
    with pytest.raises(sc.InputError) as caught:
        call(*arguments, **keywords)
    assert caught.value.problems == tuple(map(str, caught.value.faults))
    return caught.value.faults


def cell(fault, header_row=1):
    """What a spreadsheet shows at the fault, found from its fields alone."""
    rows = list(csv.reader(Path(fault.file).read_text(encoding="utf-8").splitlines()))
    assert type(fault.row) is int
    return rows[fault.row - 1][rows[header_row - 1].index(fault.column)]


def test_a_pool_with_a_title_and_mapped_headers(tmp_path):
    path = saved(tmp_path, "p.csv", "Spring bank\n\nCode,Steep,b\nQ1,1,oops\n\nQ2,-2,0\nQ1,1,0\n")
    faults = faults_of(sc.read_pool, path, columns={"code": "id", "steep": "a"})
    assert [cell(fault, header_row=3) for fault in faults] == ["oops", "-2", "Q1"]


def test_faults_in_two_files_each_name_their_own(tmp_path):
    parameters = saved(tmp_path, "p.csv", "id,b\nQ1,0\nQ2,1\n")
    attributes = saved(tmp_path, "a.csv", "id,stid\nQ1,P1\nQ2,P9\n")
    passages = saved(tmp_path, "s.csv", "stid,lb,ub\nP1,few,2\n")
    assert list(map(cell, faults_of(sc.read_pool, parameters, attributes, passages))) == ["few", "P9"]


def test_a_column_in_doubt_is_marked_at_its_header(tmp_path):
    (fault,) = faults_of(sc.read_pool, saved(tmp_path, "p.csv", "id,b,Tau1\nQ1,0,0.4\nQ2,1,0.7\n"))
    assert cell(fault) == "Tau1"


def test_rules_that_cannot_be_read(tmp_path):
    rows = "one,Numbr,Item,,1,1,\ntwo,Number,Item,,5,3,\n,Number,Item,,1,many,\nfour,Order,Item,AREA,,,2\n"
    faults = faults_of(sc.read_blueprint, saved(tmp_path, "r.csv", RULES + rows))
    expected = [("one", "Numbr"), ("two", "5"), ("C3", "many"), ("four", "2")]
    assert [(fault.rule, cell(fault)) for fault in faults] == expected


def test_rules_that_do_not_fit_the_pool(tmp_path, pool):
    first = saved(tmp_path, "r.csv", RULES + "n,Number,Item,,5,5,\nx,Include,Item,DOK == 1,,,\n")
    second = saved(tmp_path, "more.csv", RULES + "x,Enemy,Item,INDEX < 4,0,2,\n")
    faults = faults_of(sc.Design, pool, sc.read_blueprint([first, second]))
    assert [(fault.rule, cell(fault)) for fault in faults] == [("x", "DOK == 1"), ("x (more.csv)", "2")]


def test_a_rule_from_python_has_no_cell(pool):
    (fault,) = faults_of(sc.Design, pool, [sc.Length(5), sc.Include("INDEX > 99", id="late")])
    assert (fault.file, fault.row, fault.rule) == ("", None, "late")
    assert str(fault) == f"rule late: {fault.cause}"


def test_the_rules_of_a_conflict_lead_to_their_rows(tmp_path, pool):
    rows = "n,Number,Item,,5,5,\n\nfine,Enemy,Item,INDEX > 18,,,\nall,Include,Item,INDEX < 8,,,\n"
    blueprint = sc.read_blueprint(saved(tmp_path, "r.csv", RULES + rows))
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.Design(pool, blueprint)
    assert [rule.source.row for rule in blueprint if rule.id in caught.value.rules] == [2, 5]


@pytest.mark.parametrize(
    ("name", "content"),
    [("p.csv", b""), ("p.csv", b"id,b\n"), ("p.csv", b"id,b\n\xe9,0\n"), ("p.xlsx", b"id,b"), ("p.ods", b"")],
)
def test_a_fault_of_a_whole_file_names_it_once(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (fault,) = faults_of(sc.read_pool, tmp_path / name)
    assert fault.file == str(tmp_path / name)
    assert fault.file not in fault.cause


def test_the_fields_outlast_a_context_and_a_worker_process():
    error = sc.InputError(sc.Fault("no", "r.csv", 3, "LB", "C2")).within("phase 1").within("design B")
    copy = pickle.loads(pickle.dumps(error))
    assert copy.faults[0].row == 3
    assert str(copy) == "design B: phase 1: r.csv, row 3, column LB: rule C2: no"
