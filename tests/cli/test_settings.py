"""Every key and option, against every command: honoured, refused or named, but never skipped in silence."""

import shutil
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import typer

import shadowcat as sc
from shadowcat.cli.app import make_app
from shadowcat.studies.settings.kinds import KINDS, REFUSED
from shadowcat.studies.settings.reader import _every_key

HEADER = "ID,TYPE,WHAT,CONDITION,LB,UB\n"
FILES = {
    # At θ = 0 the items are ever less informative.
    "pool.csv": "id,a,b\nk,2,0\nl,1.8,0\nm,1.6,0\nn,1.4,0\no,0.5,0\n",
    "two.csv": HEADER + "C1,Number,Item,,2,2\n",
    "no_k.csv": HEADER + "C1,Exclude,Item,ID == 'k',,\n",
    "enemies.csv": HEADER + "C1,Enemy,Item,\"ID in ['k', 'l']\",,\n",
    "pairs.csv": "k,l\n",
    "form.csv": "item_id\nk\nl\n",
    "answers.csv": "k,l,m,n,o\n1,0,1,1,0\n",
    "modules.csv": "Grade,Phase,Constraints,ItemPool\nG4,P1,two.csv,pool.csv\n",
}
SECTIONS = """
[simulate]
examinees = 2
refresh = "none"
no_report = true
[compare]
examinees = 2
refresh = "none"
no_report = true
designs = { one = {}, two = { estimator = "map" } }
[assemble]
theta = 0
no_report = true
[shorten]
no_report = true
[check]
forms_file = "form.csv"
[review]
forms_file = "form.csv"
[route]
modules = "modules.csv"
examinees = 2
tests = 1
phases = 1
no_report = true
[battery]
examinees = 2
no_report = true
domain = [{ name = "a", pool = "pool.csv", length = 1 }, { name = "b", pool = "pool.csv", length = 1 }]
[score]
responses = "answers.csv"
[generate]
items = 3
"""
BASE = {"pool": '"pool.csv"', "constraints": '"two.csv"'}
# What each key that bears on a test's content makes of the best test, which is k and l.
CONTENT = {
    "constraints": ('["two.csv", "no_k.csv"]', "lm"),
    "length": ("3", "klm"),
    "withdrawn": ('["k"]', "lm"),
    "enemies": ('"pairs.csv"', "km"),
    "anchors": ('"o"', "ko"),
    "panel": ('{ modules = [{ name = "only", stage = 1, length = 2, constraints = "no_k.csv" }] }', "lm"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def study(cli, command, keys, *options):
    Path("study.toml").write_text("".join(f"{key} = {value}\n" for key, value in keys.items()) + SECTIONS)
    return cli(command, "--config", "study.toml", *([] if command == "check" else ["--out", "out"]), *options)


def items_given(command):
    if command == "compare":
        return "".join(sorted(set(pd.read_csv("out/items.csv").query("count > 0")["item_id"])))
    table = "responses" if command == "simulate" else "forms"
    return "".join(sorted(set(pd.read_csv(f"out/{table}.csv")["item_id"])))


@pytest.mark.parametrize("key", CONTENT)
@pytest.mark.parametrize(
    "command", ["simulate", "compare", "assemble", "shorten", "check", "review", "route"]
)
def test_a_key_about_content_is_honoured_or_refused(cli, command, key):
    value, items = CONTENT[key]
    run = study(cli, command, ({} if command == "route" else BASE) | {key: value})
    if key == "panel" and command in ("simulate", "compare"):
        assert run.status == 2 and "key panel: this names no items" in run.err
    elif command == "route" or (key == "panel" and command != "assemble"):
        assert run.status == 2 and f"key {key}: {command} cannot honour it" in run.err
        assert not Path("out").exists()
    elif command in ("check", "review"):
        assert run.status == 1 and "Form 1 breaks" in run.out
        shutil.rmtree("out", ignore_errors=True)
        Path("form.csv").write_text("\n".join(["item_id", *items]))
        assert study(cli, command, BASE | {key: value}).status == 0
    else:
        assert run.status == 0 and items_given(command) == items


@pytest.mark.parametrize("command", KINDS)
def test_no_key_is_skipped_in_silence(cli, command):
    """A key that a command neither has nor refuses is named, and its value is not even read."""
    every, nonsense = _every_key(), "{ nonsense = [[]] }"
    kind = getattr(import_module(f"shadowcat.studies.settings.{command}"), f"{command.title()}Study")
    unread = sorted(every - {*kind.model_fields, *REFUSED.get(command, ())})
    assert command in ("score", "generate") or not set(unread) & set(CONTENT)
    base = {} if command in ("route", "battery", "generate") else BASE
    run = study(cli, command, dict.fromkeys(unread, nonsense) | base)
    assert run.status == 0
    assert f"Not used by {command}, from study.toml: {', '.join(unread)}\n" in run.out


def test_a_key_in_another_commands_section_is_no_obstacle(cli):
    Path("s.toml").write_text(f'pool = "pool.csv"\nlength = 2\n[assemble]\npanel = {CONTENT["panel"][0]}')
    run = cli("check", "--config", "s.toml")
    assert run.status == 0 and "Not used" not in run.out


def test_check_counts_withdrawn_items_and_says_what_it_leaves(cli):
    Path("s.toml").write_text('pool = "pool.csv"\nlength = 2\nmax_overlap = 0')
    assert "Not checked: max_overlap" in cli("check", "--config", "s.toml").out
    run = cli("check", "--config", "s.toml", "--withdrawn", "k,l", "--withdrawn", "m,n")
    assert run.status == 1 and "withdrawn" in run.out


@pytest.mark.parametrize("command", KINDS)
def test_an_option_with_one_value_is_refused_twice(cli, command):
    for option in typer.main.get_command(make_app()).commands[command].params:
        if not (option.multiple or option.is_flag):
            run = cli(command, option.opts[0], "1", f"{option.opts[-1]}=2")
            assert run.status == 2 and f"{option.opts[0]} is given 2 times" in run.err


def test_repeated_constraints_all_hold(cli):
    run = study(cli, "assemble", BASE, "--constraints", "enemies.csv", "--constraints", "two.csv")
    assert run.status == 0 and items_given("assemble") == "km"
    assert {"C1", "C1 (two.csv)"} <= set(pd.read_csv("out/rules.csv")["rule"])
    assert "named twice" in study(cli, "check", BASE | {"constraints": '["two.csv", "./two.csv"]'}).err


def test_a_change_in_any_rule_file_stops_a_resume(cli):
    keys = BASE | {"constraints": '["two.csv", "no_k.csv"]'}
    assert study(cli, "simulate", keys).status == 0
    assert "already finished" in study(cli, "simulate", keys, "--resume").out
    Path("no_k.csv").write_text(FILES["enemies.csv"])
    assert study(cli, "simulate", keys, "--resume").status == 2


def test_tables_without_ids_join():
    Path("a.csv").write_text("TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,,2,2\nExclude,Item,ID == 'k',,\n")
    Path("b.csv").write_text("TYPE,WHAT,CONDITION,LB,UB\nInclude,Item,ID == 'o',,\n")
    unpacked = [*sc.read_blueprint("a.csv"), *sc.read_blueprint("b.csv")]
    for joined in (sc.Blueprint(unpacked), sc.read_blueprint(["a.csv", "b.csv"])):
        assert [rule.id for rule in joined] == ["C1", "C2", "C3"]
        assert sorted(sc.Design(sc.read_pool("pool.csv"), joined).start().shadow_test) == ["l", "o"]
    assert [rule.id for rule in sc.read_blueprint(["b.csv", "two.csv"])] == ["C2", "C1"]


@pytest.mark.parametrize(
    ("kind", "bounds", "status"),
    [
        *[("Enemy", "0,2", 2), ("Enemy", "1,1", 2), ("Exclude", ",1", 2), ("Include", "1,2", 2)],
        *[("AllOrNone", "0,1", 2), ("Enemy", "0,1", 0), ("Include", "2,2", 0), ("Enemy", "-,-", 0)],
        ("Include", "0,0", 0),
    ],
)
def test_bounds_that_a_rule_would_not_read_are_refused(cli, kind, bounds, status):
    Path("r.csv").write_text(f"{HEADER}r,{kind},Item,\"ID in ['k', 'l']\",{bounds}\n")
    run = cli("check", "--pool", "pool.csv", "--length", 2, "--constraints", "r.csv")
    assert run.status == status and ("r.csv, row 2" in run.err) == bool(status)


def test_field_test_items_are_neither_scored_nor_anchors(cli):
    Path("trial.csv").write_text(HEADER + "trial,FieldTest,Item,ID == 'k',1,1\n")
    keys = BASE | {"constraints": '["two.csv", "trial.csv"]'}
    assert "k is a field-test item" in study(cli, "check", keys | {"anchors": '"k,l"'}).err
    assert study(cli, "score", keys).status == 0
    Path("without.csv").write_text("k,l,m,n,o\n,0,1,1,0\n")
    cli("score", "--pool", "pool.csv", "--responses", "without.csv", "--out", "plain")
    assert Path("out/examinees.csv").read_text() == Path("plain/examinees.csv").read_text()


def test_passage_settings_are_not_skipped(cli):
    Path("items.csv").write_text("ID,STID\nk,P\nl,P\nm,Q\nn,Q\no,\n")
    Path("passages.csv").write_text("STID,LB,UB\nP,1,2\nQ,1,2\n")
    Path("any.csv").write_text(HEADER + "any,Number,Passage,,0,Inf\n")
    Path("form.csv").write_text("form,item_id\n1,k\n1,m\n2,l\n2,o\n")
    keys = BASE | {"attributes": '"items.csv"', "passages": '"passages.csv"'}
    assert "only with a rule about them" in study(cli, "simulate", keys).err
    keys["constraints"] = '["two.csv", "any.csv"]'
    assert study(cli, "check", keys | {"max_passage_uses": 2}).status == 0
    assert "Form 2 breaks max_passage_uses" in study(cli, "check", keys | {"max_passage_uses": 1}).out
