"""Order rules in adaptive tests, forms and the audit, against a comparison of every pair of items."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.blueprint.ordering import presentation_order
from tests.adaptive.helpers import run

NO = np.nan


def pool_with(b, **columns):
    ids = [f"i{n}" for n in range(len(b))]
    return sc.Pool(sc.Items.of(b=b), ids, pd.DataFrame({"ID": ids, **columns}))


def random_case(seed):
    """Four passages of three, eight standalone items and four field-test items, some without values."""
    rng = np.random.default_rng(seed)
    columns = {"STID": [*np.repeat(list("PQRS"), 3), *[None] * 12]}
    for name in ("PART", "BLOCK"):
        columns[name] = np.append(np.repeat(rng.integers(2, size=4), 3), rng.integers(3, size=12)) * 1.0
    columns["STEP"] = np.append(np.tile([2, 0, 1], 4), rng.integers(3, size=12)) * 1.0
    for name in ("PART", "BLOCK", "STEP"):
        columns[name][20:][rng.random(4) < 0.3] = NO
    names = list(rng.permutation(["PART", "BLOCK", "STEP"])[: rng.integers(1, 4)])
    rules = [sc.Length(8), sc.FieldTest("INDEX > 20", 2), *(sc.Order(name, id=name) for name in names)]
    rules += [sc.Number("Per Passage", 2, 3)] if seed % 4 else []
    return pool_with(rng.normal(size=24), **columns), sc.Blueprint(rules), names


def in_order(pool, blueprint, names, items):
    table, passages = pool.attributes.frame, blueprint.uses_passages
    if passages:
        names = sorted(names, key=lambda name: name == "STEP")
    for one, other in combinations(table.iloc[list(items)].to_dict("records"), 2):
        for name in names:
            apart = passages and name == "STEP" and one["STID"] != other["STID"]
            if apart or np.isnan([one[name], other[name]]).any() or one[name] < other[name]:
                break
            if one[name] > other[name]:
                return False
    return True


@pytest.mark.parametrize("seed", range(16))
def test_tests_forms_and_the_audit_agree_with_the_definition(seed):
    pool, blueprint, names = random_case(seed)
    rng = np.random.default_rng(seed)
    for test in run(sc.Design(pool, blueprint), 3).log.item:
        shuffled = rng.permutation(test)
        for items in (test, presentation_order(pool, blueprint, shuffled)):
            assert sorted(items) == sorted(test) and in_order(pool, blueprint, names, items)
            assert sc.audit(pool, blueprint, pool.ids[items])["met"].all()
        swapped, at = test.copy(), rng.integers(len(test) - 1)
        swapped[[at, at + 1]] = test[[at + 1, at]]
        for items in (shuffled, swapped):
            audit = sc.audit(pool, blueprint, pool.ids[items])
            assert audit[audit["rule"].isin(names)]["met"].all() == in_order(pool, blueprint, names, items)


@pytest.mark.parametrize("seed", range(16))
def test_the_rest_of_a_live_test_is_listed_in_order(seed):
    pool, blueprint, names = random_case(seed)
    session = sc.Design(pool, blueprint).start(seed=seed)
    while not session.finished:
        route = [*session.items, *session.remaining]
        assert in_order(pool, blueprint, names, pool.index(route))
        assert sc.audit(pool, blueprint, route)["met"].all()
        session.record(seed % 2, session.next_item())


SEGMENTS = pool_with([0, 0, 1, 1.5, 3], STID=["P", "P", None, None, None], SEG=[2, 2, 1, 3, 1])
RULES = [sc.Length(4), sc.Number("Per Passage", 2, 2), sc.Order("SEG", id="seg")]


@pytest.mark.filterwarnings("ignore:the short form is the whole pool")
def test_a_column_that_no_passage_divides_orders_the_whole_test():
    rules = [*RULES, sc.FieldTest(["i4"], 1)]
    test = sc.simulate(sc.Design(SEGMENTS, rules), examinees=1, seed=1).responses
    for table in (test, sc.assemble(SEGMENTS, rules).forms, sc.shorten(SEGMENTS, rules).forms):
        assert list(SEGMENTS.attributes.frame["SEG"][SEGMENTS.index(table["item_id"])]) == [1, 1, 2, 2, 3]


def test_the_audit_says_what_it_checked():
    audit = sc.audit(SEGMENTS, [*RULES, sc.Order("INDEX", id="index")], ["i1", "i0", "i2", "i3"])
    assert audit.query("not met")[["quantity", "value"]].to_numpy().tolist() == [
        ["steps back in SEG over the whole test", 1],
        ["steps back in INDEX within each passage and among standalone items for the same SEG", 1],
    ]


def test_a_route_cannot_have_an_order_of_its_own():
    route = sc.forms.Route(["only"], [sc.Order("SEG")])
    with pytest.raises(sc.InputError, match="Order holds within modules"):
        sc.assemble(SEGMENTS, panel=sc.forms.Panel([sc.forms.Module("only", 1, 2)], [route]))


def test_a_test_saved_under_the_first_release_ends_as_it_began():
    """It began with the passage, which the Order rule would now put second."""
    text, design = Path(__file__).with_name("saved_out_of_order.json").read_text(), sc.Design(SEGMENTS, RULES)
    assert json.loads(text)["format_version"] == 1
    session = sc.io.session_from_json(sc.io.session_to_json(sc.io.session_from_json(text, design)), design)
    while not session.finished:
        session.record(1, session.next_item())
    assert session.items == ["i0", "i1", "i2", "i3"]
    assert design.start().next_item() == "i2"


@pytest.mark.parametrize(("length", "slots"), [(2, 3), (3, 3), (7, 2), (9, 4)])
def test_fixed_and_adaptive_tests_put_field_test_items_in_the_same_places(length, slots):
    pool = sc.Pool(sc.Items.of(b=np.linspace(-2, 2, 20)))
    rules = [sc.Length(length), sc.FieldTest(list(pool.ids[:5]), slots)]
    fixed = sc.assemble(pool, rules).forms["item_id"].isin(pool.ids[:5]).tolist()
    adaptive = sc.simulate(sc.Design(pool, rules), examinees=1, seed=1).responses["item_id"]
    assert fixed == adaptive.isin(pool.ids[:5]).tolist()
    assert sum(fixed) == slots and not fixed[0]
