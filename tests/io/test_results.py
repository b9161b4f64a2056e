import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from shadowcat.errors import InputError
from shadowcat.io.results import read_results, write_results
from shadowcat.io.tables import typed_csv as results_csv
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.result import Result


def result(**tables):
    return Result({name: pd.DataFrame(table) for name, table in tables.items()}, {"mean": np.nan})


def test_only_formulas_are_guarded(tmp_path):
    cells = ["=1+1", "@x", "+a", "-a", "\tx", "\rx", "'=x", "-1.5", "+2e3", "a=b", "'x", 'a,"b"']
    write_csv(pd.DataFrame({"=h": cells, "n": -1.0}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows] == ["'=h", *(f"'{cell}" for cell in cells[:7]), *cells[7:]]
    assert rows[1][1] == "-1.0"


TEXT = st.sampled_from(["007", "1e3", "None", "NA", "nan"]) | st.text("a1 '\",\n\r=-θ", min_size=1)


@settings(max_examples=40)
@given(st.lists(st.tuples(TEXT, st.floats(), st.none() | st.integers(-9, 9), st.booleans()), max_size=6))
def test_tables_come_back_exactly(tmp_path, rows):
    kinds = {"id": "str", "x": float, "n": "Int64", "b": bool}
    table = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
    write_results(result(items=table), tmp_path, overwrite=True)
    assert_frame_equal(read_results(tmp_path).items.astype(kinds), table, check_exact=True)


def test_the_summary_is_strict_json_and_first_rows_can_be_read(tmp_path):
    write_results(result(items={"x": range(9)}), tmp_path, inputs={"length": 3, "workers": 2})
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["mean"], summary["inputs"]) == (None, {"length": 3})
    assert read_results(tmp_path).table("items", rows=2)["x"].tolist() == [0, 1]


def test_a_failed_write_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    write_results(result(items={"x": [1]}, forms={"y": [1]}), tmp_path)
    before, rows = {path: path.read_bytes() for path in tmp_path.iterdir()}, results_csv.rows

    def filling(table):
        yield from rows(table)
        if "y" in table:
            raise OSError("No space left on device")

    monkeypatch.setattr(results_csv, "rows", filling)
    with pytest.raises(OSError, match="No space"):
        write_results(result(items={"x": [2]}, forms={"y": [2]}), tmp_path, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_file_is_replaced_unasked_and_no_input_at_all(tmp_path):
    for name in ("rules.csv", "items.csv"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=r"rules\.csv"):
        write_results(result(rules={"x": [1]}), tmp_path)
    with pytest.raises(InputError, match="is an input"):
        write_results(result(items={"x": [1]}), tmp_path, True, {"pool": tmp_path / "items.csv"})


def test_results_that_are_not_whole_or_are_newer_are_refused(tmp_path):
    with pytest.raises(InputError, match="no results"):
        read_results(tmp_path)
    write_results(result(items={"x": [1, 2]}), tmp_path)
    (tmp_path / "items.csv").write_text("x\n1\n")
    with pytest.raises(InputError, match="1 rows, but 2"):
        read_results(tmp_path).tables()["items"]
    (tmp_path / "items.csv").write_text("y\n1\n2\n")
    with pytest.raises(InputError, match="no column x"):
        read_results(tmp_path).tables()["items"]
    for text, message in ('{"format_version": 2}', "format version 2"), ("[", "damaged"), ("[]", "damaged"):
        (tmp_path / "summary.json").write_text(text)
        with pytest.raises(InputError, match=message):
            read_results(tmp_path)
