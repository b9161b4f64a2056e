import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.io.tables.table import read_table
from shadowcat.io.tables.typed_csv import write_csv

CLEAN = "id,a,b\n007,1.5,-0.25\n7,0.75,1.125\n"
SAVED = {
    "semicolons": "id;a;b\n007;1,5;-0,25\n7;0,75;1,125\n",
    "tabs": "id\ta\tb\n007\t1,5\t-0,25\n7\t0,75\t1,125\n",
    "quoted decimal commas": 'id,a,b\n007,"1,5","-0,25"\n7,"0,75","1,125"\n',
    "mark and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr, no last newline": CLEAN.strip().replace("\n", "\r"),
    "case and spaces": ' Item ID , A , "B" \n "007" , 1.5 ,\u00a0\u22120.25\n7, 0.75, 1.125\n',
    "empty rows and columns": "\n,,,,\n,id,a,b,\n,007,1.5,-0.25,\n,,,,\n   \n,7,0.75,1.125,\n",
    "titles": "Grade 4, spring; final\nSaved by,Ann,2026\n\n" + CLEAN,
    "another order": "b,id,a\n-0.25,007,1.5\n1.125,7,0.75\n",
    "stated separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "write.table": '"a" "b"\n"007" 1.5 -0.25\n"7" 0.75 1.125\n',
    "write.table with tabs": '"a"\t"b"\n"007"\t1.5\t-0.25\n"7"\t0.75\t1.125\n',
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "row names": '"","a","b"\n"007",1.5,-0.25\n"7",0.75,1.125\n',
}


def check(pool):
    assert list(pool.ids) == ["007", "7"]
    assert pool.items.a[:, 0].tolist() == [1.5, 0.75]
    assert pool.items.b[:, 0].tolist() == [-0.25, 1.125]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(path)
    return book


ROWS = [["id", "a", "b"], ["007", 1.5, -0.25], [7, 0.75, 1.125]]


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_result(save, form):
    check(sc.read_pool(save(SAVED[form])))


def test_dataframes():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    check(sc.read_pool(frame))
    check(sc.read_pool(frame.set_index("id")))
    assert sc.read_pool(frame[["a", "b"]].set_axis([2, 1])).ids.tolist() == ["2", "1"]
    with pytest.raises(sc.InputError, match="the pool DataFrame, row 2, column b: item 7: b is missing"):
        sc.read_pool(frame.assign(b=[0, np.nan]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "NUL bytes"),
        (CLEAN.replace("7,0", "é,0").encode("cp1252"), "line 3: the file's encoding is not UTF-8"),
        ("", "is empty"),
        ("id,a,b\n", "no items"),
        ("id,b\nx,1\ny,2\nTotal,3\n", "row 4, column id: this looks like a summary row"),
        ('id,a,b\n"x,1,0\ny,1,0\n', "row 2: a quote is not closed"),
        ("id,a,b\nx,1,5,0,2\n", "row 2, column 4: the cell has no header"),
        ("id,a,b,B\nx,1,0,1\n", "row 1, column B: the column appears 2 times"),
        ('id,a,b\nx,"1,234",0.5\n', "row 2, column a: '1,234' is ambiguous"),
        ("id;a;b\nx;1.234;0,5\n", "row 2, column a: '1.234' is ambiguous"),
        ("Title\n\nid,a,b\n\nx,1_0,0\n", "row 5, column a: '1_0' is not a number"),
    ],
)
def test_the_cause_is_named(save, content, message):
    with pytest.raises(sc.InputError, match=f"table.csv.*{message}"):
        sc.read_pool(save(content))


def test_column_types(save):
    text = (
        'ID,N,FLAG,KEY,AREA,CODES\n1,2,TRUE,T,None,"1,2"\n2,,F,F,,3\n3,NA,NA,T,NA,1\n4,1e1,FALSE,T,null,2\n'
    )
    table = read_table(save(text), columns=["ID"])
    np.testing.assert_array_equal(table.typed("n"), [2, np.nan, np.nan, 10])
    assert table.typed("flag").tolist() == [True, False, pd.NA, False]
    assert table.typed("key").tolist() == ["T", "F", "T", "T"]
    assert table.typed("area").tolist() == ["None", "", None, "null"]
    assert table.typed("codes").tolist() == ["1,2", "3", "1", "2"]


def test_a_count_with_a_thousands_point_is_not_taken_for_a_fraction(save):
    table = read_table(save("ID;WORDS\n1;1.200\n2;80\n"), columns=["ID"])
    table.typed("words")
    with pytest.raises(sc.InputError, match=r"row 2, column WORDS: '1.200' is ambiguous"):
        table.refuse()


def test_a_thousands_point_elsewhere_makes_a_number_ambiguous(save):
    table = read_table(save('LB,UB\n2.000,"4.250,5"\n'), columns=["LB"])
    assert table.numbers("UB").tolist() == [4250.5]
    table.numbers("LB")
    with pytest.raises(sc.InputError, match=r"'2\.000' is ambiguous"):
        table.refuse()


@settings(max_examples=60)
@given(st.lists(st.text("='+-@a1,;\"\n ", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4))
def test_what_we_write_reads_back(tmp_path, cells):
    write_csv(pd.DataFrame({"id": cells, "n": 1}), tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv", columns=["id", "n"]).text("id").tolist() == cells


def test_sheets(tmp_path):
    path = tmp_path / "bank.xlsx"
    workbook(path, Notes=[["Calibrated in May"]], Spring=[["Grade 4"], [], *ROWS])
    check(sc.read_pool(path))
    workbook(path, Autumn=ROWS[:2], Spring=ROWS)
    check(sc.read_pool(f"{path}#spring"))
    with pytest.raises(sc.InputError, match=r"several sheets \(Autumn, Spring\).*bank.xlsx#Autumn"):
        sc.read_pool(path)
    with pytest.raises(sc.InputError, match="did you mean 'Spring'"):
        sc.read_pool(f"{path}#Sprng")
    areas = [["ID", "AREA"], [7, "y"], ["007", "x"]]
    workbook(path, Attributes=areas, Pool=ROWS)
    assert sc.read_pool(path, path).attributes.column("AREA").tolist() == ["x", "y"]
    workbook(path, Attributes=areas, Pool=[[*ROWS[0], "guesing"], *ROWS[1:]])
    with pytest.raises(sc.InputError, match="xlsx#Pool, row 1, column guesing"):
        sc.read_pool(path, path)


def test_cells_read_as_they_are_shown(tmp_path):
    book = workbook(path := tmp_path / "a.xlsx", One=[["ID", "STID"], [7, "S1"], [8], [9, "S2"]])
    book["One"].merge_cells("B2:B3")
    book["One"]["A2"].number_format = "000"
    book.save(path)
    table = read_table(path)
    assert (table.text("ID").tolist(), table.text("STID").tolist()) == (["007", "8", "9"], ["S1", "S1", "S2"])


def test_workbooks_that_cannot_be_read(tmp_path, save):
    workbook(tmp_path / "a.xlsx", One=[["id", "b", "c"], ["x", 0, "=1/4"]])
    with pytest.raises(sc.InputError, match="row 2, column C: the formula has no saved result"):
        sc.read_pool(tmp_path / "a.xlsx")
    with pytest.raises(sc.InputError, match=r"not an \.xlsx workbook"):
        sc.read_pool(save(CLEAN, "b.xlsx"))
    with pytest.raises(sc.InputError, match=r"save it as \.xlsx"):
        sc.read_pool(save(CLEAN, "c.xls"))
