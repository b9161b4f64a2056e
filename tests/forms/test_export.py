"""Conversion tables against every response pattern, and what the test map and the QTI tests hold."""

import zipfile
from itertools import product
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.io.qti import identifier
from tests.forms.small import small_pool

STEPS = [[-1, 0.5], [0.2], [-0.4, 0.1, 1.3], [1], [-0.8], [0, 0.9]]
ITEMS = sc.Items.of(
    a=[0.9, 1.4, 0.7, 1.8, 1.1, 1.2],
    b=STEPS,
    c=[0, 0.2, 0, 0, 0.1, 0],
    model=["GPC", "3PL", "GR", "2PL", "3PL", "GR"],
)
POOL = sc.Pool(ITEMS, list("uvwxyz"))
SCALE = sc.ScoreScale(slope=10, intercept=50, decimals=0, cuts=[48, 55, 99], levels=list("abcd"))


def enumerated(ids, mean=0.0, sd=1.0):
    """The posterior mean and SD of each raw score, from every pattern."""
    theta, items = np.linspace(-10, 10, 2001), ITEMS.subset(POOL.index(ids))
    chances, joint = items.probabilities(theta), np.zeros((items.max_score.sum() + 1, len(theta)))
    for pattern in product(*(range(top + 1) for top in items.max_score)):
        joint[sum(pattern)] += chances[:, np.arange(len(ids)), pattern].prod(axis=1)
    joint *= np.exp(-0.5 * ((theta - mean) / sd) ** 2)
    joint /= joint.sum(axis=1, keepdims=True)
    return np.column_stack([joint @ theta, np.sqrt(joint @ theta**2 - (joint @ theta) ** 2)])


def test_assembled_forms_convert_as_enumeration_does_with_raw_cuts():
    result = sc.assemble(POOL, length=3, forms=2, scale=SCALE, prior=sc.Normal(0.3, 1.2))
    for form, ids in result.items.items():
        table, expected = result.conversion.query("form == @form"), enumerated(ids, 0.3, 1.2)
        assert list(table["raw_score"]) == list(range(result.max_scores[form] + 1))
        assert table[["theta", "se"]].to_numpy() == pytest.approx(expected, abs=1e-4)
        scores = np.floor(50.5 + 10 * expected[:, 0])
        assert list(table["scale_score"]) == list(scores)
        assert list(table["level"]) == ["abc"[int(s >= 48) + int(s >= 55)] for s in scores]
        cuts = result.raw_cuts.query("form == @form")["raw_score"]
        assert list(cuts.fillna(-1)) == [(scores < 48).sum(), (scores < 55).sum(), -1]


def test_short_and_reviewed_forms_convert_their_scored_items_by_default():
    rules = [sc.Length(3), sc.FieldTest(["w"], 1)]
    short = sc.shorten(POOL, rules)
    expected = enumerated([item for item in short.item_ids if item != "w"])
    for result in (short, sc.review(POOL, rules, short)):
        assert list(result.conversion) == ["form", "raw_score", "theta", "se"] and len(result.forms) == 4
        assert result.conversion[["theta", "se"]].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_the_inverse_curve_gives_back_the_raw_score():
    table = sc.review(POOL, None, {1: list("uvwx")}, conversion="tcc").conversion.iloc[1:-1]
    expected = ITEMS.subset(np.arange(4)).expected_score(table["theta"].to_numpy()).sum(axis=1)
    assert expected == pytest.approx(table["raw_score"].to_numpy(), abs=1e-5)
    assert "conversion" not in sc.assemble(POOL, length=2, conversion="none").tables()
    with pytest.raises(sc.InputError, match="unknown conversion"):
        sc.shorten(POOL, length=2, conversion="map")


def test_a_pool_on_another_scale_is_not_shrunk_to_zero():
    usual, far = (
        sc.Pool(sc.Items.of(a=1 / k, b=m + k * np.array([-1, 0, 1]))) for m, k in [(0, 1), (500, 100)]
    )
    near, moved = (sc.review(pool, None, {1: pool.ids}).conversion["theta"] for pool in (usual, far))
    assert list(moved) == pytest.approx(list(500 + 100 * near), abs=0.01)


def test_a_panel_has_a_table_for_each_route():
    modules = [sc.forms.Module(name, stage, 2) for name, stage in [("R", 1), ("E", 2), ("H", 2)]]
    result = sc.assemble(small_pool(8), panel=sc.forms.Panel(modules))
    assert list(result.conversion.groupby("form").size()) == [5, 5]


IDS = ["007", "=1+1", "a<b>&'c", "é ü", "..", "plain_1"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": IDS, "a": 1.5, "b": np.arange(6) / 4}).to_csv("pool.csv", index=False)
    parts = ["@one"] * 2 + ["two </x>\x01"] * 4
    attributes = {"ID": IDS, "PART": parts, "KEY": list("ABCDAB"), "STID": ["", "", "P&", "P&", "", ""]}
    pd.DataFrame(attributes).to_csv("items.csv", index=False)
    rules = (
        "Number,Item,,5,5\nOrder,Item,PART,,\nFieldTest,Item,ID == 'plain_1',1,1\nNumber,Item,Per Passage,2,2"
    )
    Path("rules.csv").write_text(f"TYPE,WHAT,CONDITION,LB,UB\n{rules}\n")
    return {"pool": "pool.csv", "attributes": "items.csv", "constraints": "rules.csv", "out": "out"}


@pytest.mark.filterwarnings("ignore:the short form is the whole pool")
@pytest.mark.parametrize("kind", ["assemble", "shorten"])
def test_the_test_map_keeps_text_as_text(study, kind):
    sc.run_study(None, kind, **study, anchors="007", map_attributes="part", no_report=True)
    saved = sc.read_results("out").test_map.set_index("item_id").loc[IDS]
    assert list(saved["anchor"]) == [True] + [False] * 5 and list(saved["b"]) == list(np.arange(6) / 4)
    assert list(saved["scored"]) == [True] * 5 + [False] and "KEY" not in saved
    assert ",'=1+1," in Path("out/test_map.csv").read_text("utf-8") and not Path("out/qti.zip").exists()
    cells = [cell for row in openpyxl.load_workbook("out/forms.xlsx")["test_map"] for cell in row]
    assert {*IDS, "@one"} <= {cell.value for cell in cells if cell.data_type == "s"}


def test_qti_tests_hold_the_forms_and_the_report_the_cuts(study):
    scale = {"slope": 10, "intercept": 50, "cuts": [55]}
    qti = {"qti": True, "qti_sections": "PART", "qti_href": "my bank/{id}/q.xml"}
    result = sc.run_study(None, "assemble", **study, **qti, anchors="007", scale=scale)
    with zipfile.ZipFile("out/qti.zip") as package:
        (resource,) = fromstring(package.read("imsmanifest.xml")).findall(".//{*}resource")
        test = fromstring(package.read(resource.get("href")))
    references = test.findall(".//{*}qti-assessment-item-ref")
    named = [unquote(ref.get("href").split("/")[1]).replace("_2E_", ".") for ref in references]
    assert named == result.items[1] and references[0].get("href") == "my%20bank/007/q.xml"
    categories = {name: ref.get("category") for name, ref in zip(named, references, strict=True)}
    assert categories == dict.fromkeys(IDS) | {"007": "anchor", "plain_1": "unscored"}
    sections = test.findall(".//{*}qti-assessment-section")
    assert [section.get("title") for section in sections] == ["@one", "two </x>\ufffd", "P&"]
    assert len(sections[2]) == 2
    needed = result.raw_cuts["raw_score"].item()
    assert f"The cut 55 needs a raw score of {needed}." in Path("out/report.html").read_text("utf-8")
    sc.run_study(None, "assemble", **study, overwrite=True, no_report=True)
    assert not Path("out/qti.zip").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"map_attributes": "KEY,PRAT"}, "unknown column 'PRAT'"),
        ({"qti_sections": "PART"}, "would need qti"),
        ({"qti": True, "qti_href": "item.xml"}, "must hold {id}"),
    ],
)
def test_mistakes_in_an_export_are_refused(study, keys, message):
    with pytest.raises(sc.InputError, match=message):
        sc.run_study(None, "assemble", **study, **keys)


@settings(max_examples=60)
@given(st.sets(st.text("a5F_ .-é", min_size=1, max_size=4), min_size=2, max_size=30))
def test_identifiers_are_distinct_xml_names(ids):
    names = {identifier(name) for name in ids}
    assert len(names) == len(ids) and all(fromstring(f"<{name}/>").tag == name for name in names)
