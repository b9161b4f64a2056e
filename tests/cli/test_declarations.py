"""What follows from a setting's declaration: its option, its JSON schema, and a study file that holds it."""

import json
import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
from jsonschema import Draft202012Validator

import shadowcat as sc
from shadowcat.adaptive.design import SETTINGS
from shadowcat.cli.app import make_app
from shadowcat.studies import read_study, study_schema, write_study
from shadowcat.studies.settings.kinds import KINDS
from shadowcat.studies.settings.reader import settings_class

ROOT = Path(__file__).parents[2]
_POOL = "pool attributes constraints scaling pool-columns pool-model pool-layout config"
_TEST = f"{_POOL} passages length anchors withdrawn"
_OUT = "out overwrite no-report"
_RUN = "examinees thetas responses lowest-code estimator max-exposure exposure-method seed workers"
RELEASED_OPTIONS = {
    "simulate": f"{_TEST} {_OUT} {_RUN} selector interim start-theta stop-se min-length exposure-state "
    "update-interval cut item-errors keep-shadow-tests scheduler resume",
    "compare": f"{_TEST} {_OUT} {_RUN} selector stop-se min-length",
    "route": f"{_OUT} {_RUN} modules base grade policy exposure-state scaling pool-layout config resume",
    "assemble": f"{_TEST} {_OUT} forms theta objective weight target mean-of tolerance max-overlap max-uses "
    "repair split balance time-limit gap solver export",
    "shorten": f"{_TEST} {_OUT} method aim thetas theta-targets target-curve min-items time-limit",
    "score": f"{_POOL} responses lowest-code estimator out overwrite",
    "check": f"{_TEST} forms-file max-overlap max-uses",
    "generate": "items models model correlation categories attribute passage-count passages standalone "
    "passage-attribute seed config out overwrite",
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_is_described_and_is_an_option(kind):
    options = typer.main.get_command(make_app([kind])).commands[kind].params
    assert {f"--{name}" for name in RELEASED_OPTIONS.get(kind, "").split()} <= {
        o for p in options for o in p.opts
    }
    keys = study_schema(kind)["properties"]
    assert list(keys) == list(settings_class(kind).model_fields)
    # Tables of tables stay in the file, and compare's --selector fills `selectors`.
    assert set(keys) - {option.name for option in options} <= {
        "panel",
        "designs",
        "module",
        "domain",
        "each_form",
        "selector",
    }
    for key, about in keys.items():
        assert about["title"] and about["description"] and about["usual"] in (True, False), key
        assert {"type", "anyOf", "$ref"} & set(about), key


@pytest.mark.parametrize("kind", ["simulate", "compare", "route"])
def test_every_setting_of_a_design_is_a_key(kind):
    assert set(SETTINGS) <= set(settings_class(kind).model_fields)
    assert all(f"`{name}`" in sc.Design.__doc__ for name in SETTINGS)


@pytest.fixture(scope="module")
def whole_file():
    Draft202012Validator.check_schema(schema := study_schema())
    return Draft202012Validator(schema)


def test_the_manuals_study_files_fit_the_schema(whole_file, tmp_path):
    pages = [page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md")]
    texts = [text for page in pages for text in re.findall(r"(?ms)^```toml.*?\n(.*?)^```", page)]
    texts.append(sc.io.write_starter(tmp_path)[0].read_text("utf-8"))
    assert len(texts) > 8
    for text in texts:
        whole_file.validate(tomllib.loads(text))


@pytest.mark.parametrize(
    ("line", "valid"),
    [
        ('selector = "urry"', True),
        ('selector = "ury"', False),
        ('selector = { name = "randomesque", size = 3 }', True),
        ('selector = { name = "randomesque", size = 2.5 }', False),
        ('selector = { name = "urry", size = 3 }', False),
        ('stop = { name = "all", stoppers = ["se", { name = "classification", cuts = [0] }] }', True),
        ('stop = [{ name = "all", stoppers = [{ name = "se", threshold = "low" }] }]', False),
        ('prior = "density"', False),
        ("start_theta = -1", True),
        ("exposure = 0.3", True),
        ("exposure = true", False),
        ('exposure = { method = "soft" }', False),
        ("grid = 3", False),
        ("anchors = [1, 'b']", True),
        ("workers = 0", False),
        ("lenght = 3", False),
    ],
)
def test_the_schema_and_the_reader_agree(whole_file, tmp_path, line, valid):
    text = f'pool = "p.csv"\nout = "o"\n[simulate]\n{line}'
    (path := tmp_path / "s.toml").write_text(text)
    assert whole_file.is_valid(tomllib.loads(text)) == valid
    if valid:
        read_study("simulate", path)
    else:
        with pytest.raises(sc.InputError, match=line.split()[0]):
            read_study("simulate", path)


def test_the_command_prints_a_schema(cli):
    schema = json.loads(cli("schema", "score").out)
    assert set(schema["required"]) == {"pool", "responses", "out"}
    assert Draft202012Validator(schema).is_valid(
        {"pool": "p", "responses": "r", "out": "o", "estimator": "wle"}
    )
    assert "did you mean 'score'" in cli("schema", "scor").err


def test_options_take_numbers_names_and_tables(cli, monkeypatch):
    read = []
    monkeypatch.setattr(
        "shadowcat.cli.running.run", lambda kind, _, given: read.append(read_study(kind, **given))
    )
    words = (
        "simulate --pool p --out o --selector 54321 --start-theta -1 --exposure 0.3 --anchors 007 --stop se"
    )
    cli(*words.split(), "--stop", '{ name = "classification", cuts = [1] }', "--grid", "{ size = 21 }")
    (study,) = read
    assert (study.selector.name, study.start_theta.theta, study.anchors) == ("54321", -1, ("007",))
    assert (study.exposure, study.grid.size) == (sc.ExposureControl(0.3), 21)
    assert study.stop == (sc.StopAtSE(), sc.StopAtClassification((1,)))
    assert "--workers: must be a whole number, not 'two'" in cli(*words.split(), "--workers", "two").err
    assert "--grid: not valid TOML" in cli(*words.split(), "--grid", "{ size").err


def test_a_callers_own_part_joins_the_union():
    read_study("simulate", pool="p", out="o", stop="se")

    @dataclass(frozen=True)
    class Late(sc.StopAtSE):
        name = "late"
        after: int = 1

    try:
        assert read_study("simulate", pool="p", out="o", stop={"name": "late", "after": 3}).stop == (
            Late(after=3),
        )
    finally:
        Late.name = ""


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (
            "compare",
            {
                "pool": 'a "b"\\θ.csv',
                "constraints": ["x.csv", "y.csv"],
                "stop": {"name": "all", "stoppers": ["se"]},
                "designs": {"A.1 é": {"exposure": 0.3, "selector": {"name": "linear", "items": [1]}}},
            },
        ),
        ("route", {"modules": "m.csv", "grade": "G4", "cuts": {"G4": [0, 1]}, "module": [{"test": "T2"}]}),
        ("generate", {"items": 3, "attribute": ["T=normal(60,15)", "A=a:1,b:2"], "categories": "3,5"}),
        ("assemble", {"pool": "p", "panel": {"modules": [{"name": "m", "stage": 1, "theta": 0}]}}),
    ],
)
def test_a_written_study_reads_back_the_same(whole_file, tmp_path, kind, settings):
    write_study({"out": "run", kind: settings}, first := tmp_path / "first.toml")
    write_study(study := read_study(kind, first), second := tmp_path / "second.toml")
    assert read_study(kind, second) == study
    whole_file.validate(written := tomllib.loads(second.read_text("utf-8")))
    assert written["out"] == "run"


def test_a_path_among_the_overrides_starts_at_the_working_folder(tmp_path):
    write_study({"pool": "p.csv"}, tmp_path / "s.toml")
    study = read_study("check", tmp_path / "s.toml", constraints=["a.csv", "b.csv"])
    assert (study.pool, study.constraints) == (tmp_path / "p.csv", (Path("a.csv"), Path("b.csv")))


def test_the_top_help_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "shadowcat", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=ROOT, check=True, timeout=60)
    assert all(kind in done.stdout for kind in KINDS)
    assert not re.search(r"(?m)\| +(numpy|pandas|pydantic|scipy)$", done.stderr) and "typer" in done.stderr
