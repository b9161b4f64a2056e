"""The example that the summative tutorial runs."""

import re
from pathlib import Path

import shadowcat as sc
from shadowcat.data import make_summative
from shadowcat.io.starter import example_files, write_starter

TUTORIAL = Path(__file__).parents[2] / "docs/tutorials/summative.md"


def test_the_tables_come_from_their_script_and_the_tutorial_shows_them(tmp_path):
    make_summative.write(tmp_path)
    study, *tables = example_files("summative")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {p.name: p.read_text() for p in tables}
    shown = dict(re.findall(r'title="state/(.*?)"\n(.*?)```', TUTORIAL.read_text("utf-8"), flags=re.S))
    assert shown["constraints.csv"] == (tmp_path / "constraints.csv").read_text()
    assert study.read_text().endswith(shown["study.toml"])


def test_braille_readers_get_a_valid_test_of_braille_items(tmp_path):
    study, *_ = write_starter(tmp_path, "summative")
    students = tmp_path / "students.csv"
    students.write_text("".join(students.read_text().splitlines(keepends=True)[::10]))
    result = sc.run_study(study, "simulate", no_report=True)
    items = sc.studies.StudyInputs(study).pool.attributes.frame.set_index("ID")
    given = result.responses.join(items, on="item_id")
    assert len(given) == 10 * 28 and given["BRAILLE"].all()
    assert (given["scored"] == (given["STATUS"] == "operational")).all()
    assert (given["SECTION"] == "calculator").groupby(given["examinee"]).is_monotonic_increasing.all()
    assert not result.summary()["statistics"]["broken_rules"]
