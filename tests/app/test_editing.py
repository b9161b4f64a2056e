"""What lies behind the screens: forms from the schema, conditions from choices, and the draft of rules."""

import tomllib

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.studies.workspace.clauses import Clause, choices_in, condition_of
from shadowcat.studies.workspace.draft import Draft
from shadowcat.studies.workspace.workspace import Workspace

pytest.importorskip("shiny")

from shadowcat.app.fields import SettingsForm
from shadowcat.app.screen import Posted

STUDIES = {
    "simulate": """
        examinees = 50
        selector = { name = "randomesque", size = 3 }
        estimator = "wle"
        start_theta = -0.5
        stop = [{ name = "sprt", cuts = [0], delta = 0.3 }, "se"]
        exposure = { method = "price", max_rate = [0.2, 0.3], cuts = [0.5] }
        scale = { slope = 100, intercept = 2500, cuts = [2450], levels = ["below, far", "at"] }
        anchors = ["007", "A,B"]
        withdrawn = 'AREA %in% c("a", "b")'
        cuts = [-1, 1.5]
        keep_shadow_tests = true
        thetas = "my cohort.csv"
        prior = { name = "misspelt", sd = 2 }
        grid = { lo = 1 }
    """,
    "compare": 'selectors = ["urry", "random"]\ndesigns = { "A b" = { length = 5 } }\nexposure = 0.25',
    "route": 'cuts = { G4 = [-1, 0, 1] }\ngrade = 4\nmodule = [{ grade = 4, length = 3 }]\nbase = "x"',
    "assemble": 'objective = ["maximin"]\ntheta = [0]\npanel = { modules = [{ name = "M", stage = 1 }] }',
    "shorten": 'theta_targets = "equal"\nmethod = "bench"\ntime_limit = 0.5',
}


def posted(fields):
    """What a browser sends for these fields, untouched."""
    form = Posted()
    for field in fields:
        if field.control not in ("table", "list") and (field.value or field.control != "flag"):
            form[field.name] = [field.value]
        form |= posted(field.inner)
    return form


@pytest.mark.parametrize("kind", STUDIES)
def test_a_form_gives_back_the_settings_that_it_shows(kind):
    form, written = SettingsForm(sc.studies.study_schema(kind)), tomllib.loads(STUDIES[kind])
    assert form.read(posted(form.fields(form.keys, written))) == written
    assert form.read(posted(form.fields(form.keys, {}))) == {}


WORDS = st.text("ab\"'\\`,()&|%<é =", min_size=1, max_size=5).filter(lambda word: word == word.strip())


@settings(max_examples=40)
@given(
    st.lists(st.tuples(WORDS, st.sampled_from([0.1, 1, 2.5, 1e-7, np.nan])), min_size=1, max_size=6),
    st.data(),
)
def test_a_condition_picks_the_items_with_the_values_ticked(rows, data):
    frame = pd.DataFrame(rows, columns=["in", "NA"])  # both are words of the language
    pool = sc.Pool(sc.Items.of(b=np.zeros(len(rows))), attributes=frame)
    clauses, wanted = [], np.ones(len(rows), dtype=bool)
    for name, read in ("in", str), ("NA", float):
        if levels := list(choices_in(pool.attributes, name).levels):
            ticked, negated = (
                data.draw(st.sets(st.sampled_from(levels), min_size=1)),
                data.draw(st.booleans()),
            )
            clauses.append(Clause(name, sorted(ticked), negated=negated))
            wanted &= ((frame[name].isin(map(read, ticked)) != negated) & frame[name].notna()).to_numpy()
    assert sc.Include(condition_of(pool.attributes, clauses)).members(pool).tolist() == wanted.tolist()


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path)
    (tmp_path / "pool.csv").write_text("id,b,AREA\n" + "".join(f"i{n},0,{'xy'[n > 1]}\n" for n in range(12)))
    made.change({"pool": "pool.csv"})
    return made


def test_an_edit_keeps_the_meaning_and_the_notes_of_a_european_file(workspace, tmp_path):
    (tmp_path / "rules.csv").write_text(
        "My rules;;;;;;\nType;What;Condition;Min;Max;Weight;Note\nNumber;Item;;4;4;;=1+1\n;;;;;;\n"
        "Number;Item;AREA;12,5%;75%;0,25;soft\nInformation;Item;-0,5;0,1;Inf;;\n"
    )
    workspace.change({"constraints": "rules.csv"})
    (draft := Draft(workspace)).change(0, "C1", {"UB": "5"})
    before, after = (
        sc.read_blueprint(tmp_path / name).rules for name in ("rules.csv", "workbench-rules.csv")
    )
    assert after[1:] == before[1:] and (after[0].lb, after[0].ub) == (4, 5)
    assert [row["Note"] for row in draft.rows()] == ["=1+1", "soft", ""]
    assert "'=1+1" in (tmp_path / "workbench-rules.csv").read_text()
    draft.undo()
    assert workspace.settings()["constraints"] == "rules.csv" and not draft.can_undo


def test_a_share_is_repaired_in_percent_and_the_last_rule_can_go(workspace):
    draft = Draft(workspace)
    draft.add({"TYPE": "Number", "WHAT": "Item", "CONDITION": "AREA == 'x'", "LB": "50%", "UB": "60%"})
    workspace.change({"length": 10})
    assert draft.feasibility().matches == {"C1": "2"} and draft.feasibility().feasible is False
    workspace.change({"length": 5})
    draft.repair()
    assert draft.feasibility().feasible and (draft.rows()[0]["LB"], draft.rows()[0]["UB"]) == ("40%", "60%")
    with pytest.raises(sc.InputError, match="changed elsewhere"):
        draft.remove(0, "C2")
    draft.remove(0, "C1")
    assert draft.feasibility().feasible and "constraints" not in workspace.settings()
    draft.undo()
    assert draft.rows()[0]["LB"] == "40%"


def test_a_bad_rule_leaves_the_pool_readable(workspace):
    Draft(workspace).add({"TYPE": "Number", "WHAT": "Item", "LB": "many", "UB": "2"})
    assert len(Workspace(workspace.folder.root).pool()) == 12
    assert [(fault.rule, fault.column) for fault in Draft(workspace).feasibility().faults] == [("C1", "LB")]


def test_the_sheets_of_a_workbook_take_their_places(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Items"
    for row in ["id", "b"], ["x", 0], ["y", 1]:
        book.active.append(row)
    rules = book.create_sheet("Blueprint")
    for row in ["TYPE", "WHAT", "CONDITION", "LB", "UB"], ["Number", "Item", None, 2, 2]:
        rules.append(row)
    book.save(tmp_path / "upload.xlsx")
    (tmp_path / "bank").mkdir()
    workspace = Workspace(tmp_path / "bank")
    workspace.use_example(sc.data.files("passages"))
    workspace.bring([("grade 4.xlsx", tmp_path / "upload.xlsx")])
    assert workspace.settings() == {
        "format_version": 1,
        "pool": "grade 4.xlsx#Items",
        "constraints": "grade 4.xlsx#Blueprint",
    }
    assert Draft(workspace).feasibility().matches == {"C1": "2"}


def test_the_verdict_after_any_edits_is_that_of_a_fresh_check(workspace):
    draft, rng, verdicts = Draft(workspace), np.random.default_rng(1), []
    draft.add({"TYPE": "Number", "WHAT": "Item", "LB": "3", "UB": "3"})
    for _ in range(30):
        ids = [f"i{n}" for n in rng.choice(12, rng.integers(2, 11), replace=False)]
        kind = str(rng.choice(["Include", "Exclude", "Enemy", "AllOrNone"]))
        draft.add({"TYPE": kind, "WHAT": "Item", "CONDITION": f"ID in {ids}"})
        fresh = sc.check(workspace.pool(), sc.read_blueprint(workspace.folder.path("workbench-rules.csv")))
        verdicts.append(draft.feasibility().feasible)
        assert verdicts[-1] == fresh.feasible
        if not fresh.feasible:
            draft.undo()
    assert set(verdicts) == {True, False}
