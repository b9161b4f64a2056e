"""One short pass through every dependency. `make test-oldest` runs it on the lowest versions allowed."""

import pkgutil

import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.cli import commands
from shadowcat.io.forms import read_forms

DESIGN = ("--pool", "pool.csv", "--attributes", "attributes.csv", "--constraints", "constraints.csv")
RULES = """CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB
size,Number,Item,,4,4
area,Number,Item,AREA == 'a',1,2
words,Sum,Item,WORDS,30,50
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = [f"Q{n}" for n in range(20)]
    pd.DataFrame({"ID": ids, "b": [n / 5 - 2 for n in range(20)]}).to_csv("pool.csv", index=False)
    pd.DataFrame({"ID": ids, "AREA": list("ab") * 10, "WORDS": range(20)}).to_csv(
        "attributes.csv", index=False
    )
    (tmp_path / "constraints.csv").write_text(RULES)


def test_every_command_has_its_help_and_a_wrong_option_is_refused(cli):
    for module in pkgutil.iter_modules(commands.__path__):
        ran = cli(module.name, "--help")
        assert ran.status == 0 and "Usage" in ran.out
    assert cli("assemble", "--no-such-option").status == 2


def test_a_simulation_on_two_workers_writes_its_report(cli, tmp_path):
    (tmp_path / "study.toml").write_text("batch_size = 20\nexposure = { max_rate = 0.6 }")
    words = "--config", "study.toml", "--examinees", 40, "--seed", 1, "--workers", 2, "--out", "out"
    ran = cli("simulate", *DESIGN, *words)
    assert ran.status == 0, ran.err
    assert len(pd.read_csv("out/responses.csv")) == 160
    assert "met the blueprint" in (tmp_path / "out/report.html").read_text()


def test_forms_come_back_from_their_workbook_and_pass_the_audit(cli):
    ran = cli("assemble", *DESIGN, "--forms", 2, "--target", 0.8, "--export", "model.mps", "--out", "out")
    assert ran.status == 0, ran.err
    assert len(read_forms("out/forms.xlsx")) == 8
    assert cli("check", *DESIGN, "--forms-file", "out/forms.xlsx").status == 0


def test_a_short_form_is_the_form_that_pulp_finds():
    pool, rules = sc.read_pool("pool.csv", "attributes.csv"), sc.read_blueprint("constraints.csv")
    form = sc.assemble(pool, rules, theta=0.3, solver="HiGHS")
    assert sc.shorten(pool, rules, thetas=[0.3]).statistics["objective"] == pytest.approx(form.objective)
