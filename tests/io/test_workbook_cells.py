"""Formulas, merged blocks and limits of workbooks."""

import tracemalloc
import zipfile

import openpyxl
import pytest

import shadowcat as sc
from shadowcat.io.tables.table import read_table

FORMULA = [["id", "b"], ["x", 0.5], ["y", "=1/4"]]


@pytest.fixture
def book(tmp_path):
    def write(rows, merged=(), edits=()):
        made = openpyxl.Workbook()
        for row in rows:
            made.active.append(row)
        for block in merged:
            made.active.merge_cells(block)
        made.save(tmp_path / "made.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "made.xlsx") as old,
            zipfile.ZipFile(tmp_path / "a.xlsx", "w", 8) as new,
        ):
            for member in old.namelist():
                text = old.read(member).decode().replace("<v></v>", "<v/>").replace("<v />", "<v/>")
                for before, after in edits:
                    text = text.replace(before, after)
                new.writestr(member, text)
        return tmp_path / "a.xlsx"

    return write


def saved(result, calculation):
    return [("<v/>", f"<v>{result}</v>"), ('fullCalcOnLoad="1"', calculation)]


@pytest.mark.parametrize(
    ("result", "calculation", "cause"),
    [
        (0, 'fullCalcOnLoad="1"', "placeholder"),
        ("0.0", 'fullCalcOnLoad="true"', "placeholder"),
        (3, 'calcMode="manual" calcOnSave="0"', "out of date"),
        (3, 'calcCompleted="0"', "out of date"),
    ],
)
def test_results_that_were_not_calculated_are_refused(book, result, calculation, cause):
    with pytest.raises(sc.InputError, match=f"row 3, column B: .*{cause}"):
        sc.read_pool(book(FORMULA, edits=saved(result, calculation)))


@pytest.mark.parametrize(("result", "calculation"), [(0, ""), (0.25, 'fullCalcOnLoad="1"')])
def test_calculated_results_are_read(book, result, calculation):
    assert sc.read_pool(book(FORMULA, edits=saved(result, calculation))).items.b[:, 0].tolist() == [
        0.5,
        result,
    ]


def test_merged_blocks(book):
    rows = [
        ["Spring bank"],
        ["ID", "Area", "Topic", "Key"],
        ["p", "n", "m", "A"],
        ["q", "geo"],
        ["r"],
        ["s", "all"],
    ]
    table = read_table(book(rows, ["A1:E1", "B4:C5", "B6:C6", "D2:E2", "D3:E4"]))
    assert table.header == ["ID", "Area", "Topic", "Key"]
    assert table.text("Area").tolist() == ["n", "geo", "geo", "all"]
    assert table.text("Topic").tolist() == ["m", "geo", "geo", "all"]
    assert table.text("Key").tolist() == ["A", "A", "", ""]


def test_a_header_of_two_rows_is_no_examinee(book):
    path = book([["x", "y"], [], [1, 0], [0, 1]], ["A1:A2", "B1:B2"])
    assert sc.read_responses(path, sc.Pool(sc.Items.of(b=[0, 1]), "xy")).x.to_dict() == {1: 1, 2: 0}


def test_a_huge_row_is_refused_before_it_is_built(book):
    path = book(FORMULA[:2], edits=[("</sheetData>", f"<row>{'<c/>' * 2_000_000}</row></sheetData>")])
    tracemalloc.start()
    try:
        with pytest.raises(sc.InputError, match="limit of 16,384 cells in a row"):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("before", ["</cellXfs>", "</sheetData>", "</row>"])
def test_other_markup_is_limited_too(book, monkeypatch, before):
    monkeypatch.setattr("shadowcat.io.limits.MAX_WORKBOOK_MARKUP", 2000)
    assert len(read_table(book(FORMULA[:2]))) == 1
    with pytest.raises(sc.InputError, match="limit of 2,000"):
        read_table(book(FORMULA[:2], edits=[(before, "<xf/>" * 3000 + before)]))
