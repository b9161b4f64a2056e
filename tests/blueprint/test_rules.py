"""Each rule on a pool small enough to list every test, against its meaning in plain Python."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.blueprint.blueprint import for_pool
from shadowcat.mip.model.program import compile_blueprint
from tests.support import broken_rules

ATTRIBUTES = pd.DataFrame(
    {
        "STID": ["p", "p", "p", "q", "q", "r", "r", None],
        "AREA": ["x", "y", "x", "y", "", "x", None, "y"],
        "DOK": [1, 2, np.nan, 1, 2, 3, 1, 2],
        "WORDS": [10, 20, 30, 40, 50, 60, 70, 80],
        "SHIFT": [-3, -2, -1, 0, 1, 2, 3, 0.1],
        "GAPS": [1, 2, 3, 4, 5, 6, 7, np.nan],
    }
)
PASSAGES = pd.DataFrame(
    {"STID": list("pqr"), "KIND": list("uuv"), "SIZE": [100, 200, 600], "RANK": [2, 1, 3]}
)
POOL = sc.Pool(sc.Items.of(b=np.zeros(8)), "abcdefgh", ATTRIBUTES, PASSAGES)
TESTS = ["".join(test) for size in range(1, 9) for test in combinations("abcdefgh", size)]
PER_PASSAGE = sc.Number("Per Stimulus", 0, 8)


def count(test, members):
    return len(set(test) & set(members))


def total(test, column, among="abcdefgh"):
    return sum(ATTRIBUTES[column][ord(item) - ord("a")] for item in test if item in among)


def sizes(test):
    """Items from each passage that the test uses."""
    return {name: n for name, items in (("p", "abc"), ("q", "de"), ("r", "fg")) if (n := count(test, items))}


def mean_size(test):
    return np.mean([{"p": 100, "q": 200, "r": 600}[name] for name in sizes(test)])


def by_checker(pool, blueprint, soft=False):
    items = np.array([[*pool.index(test), *[-1] * (8 - len(test))] for test in TESTS])
    return ~np.any(
        [np.zeros(len(TESTS), dtype=bool), *broken_rules(pool, blueprint, items, soft).values()], 0
    )


def columns(program):
    used = [[item in test for item in "abcdefgh"] + [name in sizes(test) for name in "pqr"] for test in TESTS]
    return np.pad(
        np.array(used, dtype=float)[:, : program.n_binary], ((0, 0), (0, (~program.model.integer).sum()))
    )


def by_rows(pool, blueprint):
    program = compile_blueprint(pool, blueprint)
    return program.model.satisfied_by(columns(program))


def assert_allows(rules, meaning, pool=POOL):
    blueprint, wanted = sc.Blueprint(rules), [test for test in TESTS if meaning(test)]
    blueprint.validate(pool)
    assert 0 < len(wanted) < len(TESTS)
    for allowed in by_checker(pool, blueprint), by_rows(pool, blueprint):
        assert list(np.array(TESTS)[allowed]) == wanted


ITEM_RULES = [
    (sc.Length(3), lambda t: len(t) == 3),
    (sc.Length(2, 4), lambda t: 2 <= len(t) <= 4),
    (sc.Number(" per TEST ", 2.6, 3.4), lambda t: len(t) == 3),
    (sc.Number("area", 1, 2), lambda t: all(1 <= count(t, items) <= 2 for items in ("acf", "bdh"))),
    (sc.Number("DOK", 0, 1), lambda t: all(count(t, items) <= 1 for items in ("adg", "beh", "f"))),
    (sc.Number("DOK != 1", 2, 3), lambda t: 2 <= count(t, "befh") <= 3),
    (sc.Number(["a", "h", "a"], 1), lambda t: count(t, "ah") >= 1),
    (sc.Sum("WORDS", 100, 150), lambda t: 100 <= total(t, "WORDS") <= 150),
    (sc.Sum("SHIFT", -4, -0.9), lambda t: -4 <= round(total(t, "SHIFT"), 6) <= -0.9),
    (sc.Sum("WORDS, DOK %in% c(1, 3)", 50, 100), lambda t: 50 <= total(t, "WORDS", "adfg") <= 100),
    (sc.Sum("WORDS[DOK < 3]", ub=60), lambda t: total(t, "WORDS", "abdegh") <= 60),
    (sc.Sum("GAPS, WORDS < 80", ub=9), lambda t: total(t, "GAPS", "abcdefg") <= 9),
    (sc.Average("WORDS", 30, 40), lambda t: 30 <= total(t, "WORDS") / len(t) <= 40),
    (sc.Average("WORDS[DOK == 1]", 20), lambda t: total(t, "WORDS", "adg") / len(t) >= 20),
    (sc.Include("DOK == 1"), lambda t: count(t, "adg") == 3),
    (sc.Exclude('AREA == "x"'), lambda t: count(t, "acf") == 0),
    (sc.Enemy("INDEX %in% 2:4"), lambda t: count(t, "bcd") <= 1),
    (sc.AllOrNone("DOK >= 2"), lambda t: count(t, "befh") in (0, 4)),
]
PASSAGE_RULES = [
    (sc.Number("", 1, 2, what="passage"), lambda t: 1 <= len(sizes(t)) <= 2),
    (sc.Number("Per Testlet", 2, 2), lambda t: set(sizes(t).values()) <= {2}),
    (sc.Number("KIND", 1, 1, what="passage"), lambda t: count(sizes(t), "pq") == count(sizes(t), "r") == 1),
    (
        sc.Sum("SIZE", 300, 700, what="passage"),
        lambda t: sizes(t) and 300 <= mean_size(t) * len(sizes(t)) <= 700,
    ),
    (sc.Average("SIZE", 150, 350, what="passage"), lambda t: not sizes(t) or 150 <= mean_size(t) <= 350),
    (sc.Include(["q"], what="passage"), lambda t: "q" in sizes(t)),
    (sc.Exclude('KIND == "u"', what="passage"), lambda t: count(t, "abcde") == 0),
    (sc.Enemy("SIZE > 100", what="passage"), lambda t: count(sizes(t), "qr") <= 1),
    (sc.AllOrNone(["p", "r"], what="passage"), lambda t: count(sizes(t), "pr") != 1),
]


@pytest.mark.parametrize(("rule", "meaning"), ITEM_RULES + PASSAGE_RULES)
def test_rows_and_checker_allow_what_the_rule_means(rule, meaning):
    assert_allows([rule, PER_PASSAGE], meaning)


@pytest.mark.parametrize(("rule", "meaning"), ITEM_RULES)
def test_item_rules_without_passages_and_at_a_fixed_length(rule, meaning):
    assert_allows([rule], meaning)
    length = len(next(filter(meaning, TESTS[::-1])))
    assert_allows([rule, sc.Length(length, id="fixed")], lambda t: len(t) == length and meaning(t))


@given(
    st.lists(st.sampled_from(ITEM_RULES + PASSAGE_RULES), max_size=4), st.sets(st.sampled_from("abcdefgh"))
)
def test_rows_and_checker_agree_on_mixed_blueprints(chosen, unscored):
    rules = [replace(rule, id="") for rule, _ in chosen] + [PER_PASSAGE]
    blueprint = sc.Blueprint(rules + ([sc.FieldTest(sorted(unscored), 1)] if unscored else []))
    program = compile_blueprint(POOL, blueprint)
    x = columns(program)
    x[:, 8:] = [[name in sizes(set(test) - unscored) for name in "pqr"] for test in TESTS]
    # Unscored items come last, so that they split no passage.
    items = [[*POOL.index(sorted(t, key=lambda i: i in unscored)), *[-1] * (8 - len(t))] for t in TESTS]
    broken = np.any(
        [np.zeros(len(TESTS), dtype=bool), *broken_rules(POOL, blueprint, np.array(items)).values()], 0
    )
    assert list(program.model.satisfied_by(x)) == list(~broken)


@pytest.mark.parametrize(("rule", "meaning"), ITEM_RULES + PASSAGE_RULES)
def test_a_soft_or_disabled_rule_bars_nothing(rule, meaning):
    off = sc.Blueprint([replace(rule, enabled=False), PER_PASSAGE])
    assert by_checker(POOL, off).all() and by_rows(POOL, off).all()
    soft = sc.Blueprint([replace(rule, weight=1), PER_PASSAGE])
    assert by_checker(POOL, soft).all()
    assert list(by_checker(POOL, soft, soft=True)) == [bool(meaning(test)) for test in TESTS]


@pytest.mark.parametrize("length", [sc.Length(2), sc.Length(1, 2)])
@pytest.mark.parametrize(("weight", "wanted"), [(0.12, {"1", "2"}), (0.13, {"2", "3"})])
def test_a_weight_is_the_information_given_up_for_one_unit(length, weight, wanted):
    """Item 1 gives 0.75 more than item 3, and with item 2 it misses the mean by 6."""
    pool = sc.Pool(sc.Items.of(a=[2, 3, 1], b=[0, 0, 0]), attributes=pd.DataFrame({"WORDS": [22, 10, 10]}))
    design = sc.Design(pool, [length, sc.Average("WORDS", ub=10, weight=weight)], refresh="none")
    assert set(sc.simulate(design, 1, seed=1).responses["item_id"]) == wanted


def test_the_passage_table_bounds_apply_unless_a_rule_does():
    pool = sc.Pool(POOL.items, POOL.ids, ATTRIBUTES, PASSAGES.assign(LB=[2, 0, 2], UB=[3, 1, 2]))
    off = replace(PER_PASSAGE, enabled=False)
    assert_allows([off], lambda t: count(t, "abc") != 1 and count(t, "de") < 2 and count(t, "fg") != 1, pool)
    assert_allows([sc.Number("Per Set", 1, 1)], lambda t: set(sizes(t).values()) <= {1}, pool)


@pytest.mark.parametrize("enabled", [True, False])
def test_a_passage_is_in_the_test_exactly_when_one_of_its_items_is(enabled):
    program = compile_blueprint(POOL, sc.Blueprint([replace(PER_PASSAGE, enabled=enabled)]))
    assert program.model.satisfied_by(columns(program)).all()
    for passage in 8, 9, 10:
        flipped = columns(program)
        flipped[:, passage] = 1 - flipped[:, passage]
        assert not program.model.satisfied_by(flipped).any()


def test_what_chooses_the_table_even_when_both_are_equally_long():
    pool = sc.Pool(sc.Items.of(b=[0, 3]), "ab", pd.DataFrame({"STID": ["q", "p"]}), PASSAGES[:2])
    design = sc.Design(pool, [sc.Length(1), PER_PASSAGE, sc.Include("STINDEX == 1", what="passage")])
    assert design.start().next_item() == "b"


def test_an_item_in_two_content_areas_counts_for_both():
    areas = pd.DataFrame({"ALGEBRA": [1, 1, 0], "GEOMETRY": [1, 0, 1]})
    pool = sc.Pool(sc.Items.of(b=[3, 0, 0]), "xyz", areas)
    design = sc.Design(pool, [sc.Number("ALGEBRA == 1", 1), sc.Number("GEOMETRY == 1", 1)], length=1)
    assert design.start().next_item() == "x"


def broken(rules, test):
    table = sc.audit(POOL, rules, test)
    return set(table["rule"][~table["met"]])


def test_the_checker_sees_order_splits_and_repeats():
    by_words, by_rank = sc.Order("WORDS", id="items"), sc.Order("RANK", what="passage", id="ranks")
    assert broken([by_words], "adh") == broken([by_words, PER_PASSAGE], "deab") == set()
    assert broken([by_words], "deab") == broken([by_words, PER_PASSAGE], "edab") == {"items"}
    assert broken([by_rank, PER_PASSAGE], "dbafh") == set()
    assert broken([by_rank, PER_PASSAGE], "adf") == broken([by_rank, PER_PASSAGE], "hd") == {"ranks"}
    assert broken([by_words, sc.Order("SHIFT")], "dhe") == {"items"}  # every Order rule holds
    assert broken([PER_PASSAGE], "adb") == {"passages"}
    assert broken([sc.Length(2)], "aa") == {"length", "no repeats"}
    assert broken([sc.Length(2)], "") == {"length"}


def test_the_audit_gives_each_quantity():
    table = sc.audit(POOL, [sc.Number("DOK", 1, 1), sc.Average("WORDS", 0, 15, weight=2)], ["a", "d", "b"])
    assert table[["rule", "quantity", "value", "soft", "met"]].to_numpy().tolist()[:4] == [
        ["C1", "items with DOK == 1", 2, False, False],
        ["C1", "items with DOK == 2", 1, False, True],
        ["C1", "items with DOK == 3", 0, False, False],
        ["C2", "mean of WORDS", 70 / 3, True, False],
    ]


def test_field_test_items_need_no_value_to_sum_or_order_by():
    rules = [sc.Length(2), sc.Sum("GAPS", 0, 4), sc.Order("GAPS"), sc.FieldTest(["h"], 1)]
    assert broken(rules, "ahb") == set()
    given = sc.simulate(sc.Design(POOL, rules), 1, seed=1).responses["item_id"]
    assert "h" in set(given) and broken(rules, given) == set()


def test_a_given_length_replaces_the_blueprints_under_its_id():
    assert for_pool(POOL, [sc.Number("", 2, 2, id="N")], 5).rules == (sc.Length(5, id="N"),)
    assert for_pool(POOL, None, 5).total() == (5, 5)


def test_every_rule_that_does_not_fit_is_reported_at_once():
    causes = {
        sc.Number("DOK == 9", 0, 1): "matches no item",
        sc.Include("DOK == 9", enabled=False): "matches 0 items",
        sc.Enemy("DOK == 3"): "needs at least 2",
        sc.AllOrNone(["a", "a"]): "needs at least 2",
        sc.Exclude(["zz"]): "unknown item 'zz'",
        sc.Sum("AREA"): "not numeric",
        sc.Sum("WORD"): "did you mean 'WORDS'",
        sc.Order("NOTHING"): "unknown column",
        sc.Number("Per Passage", what="passage"): "only items",
    }
    with pytest.raises(sc.InputError) as refusal:
        for_pool(POOL, causes, 2)
    for n, (problem, cause) in enumerate(zip(refusal.value.problems, causes.values(), strict=True), start=1):
        assert problem.startswith(f"rule C{n}: ") and cause in problem


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: for_pool(POOL, [sc.Sum("GAPS")], 2), "no value for item h"),
        (lambda: for_pool(POOL, [sc.Order("DOK")], 2), "no value for item c"),
        (lambda: for_pool(POOL, [sc.Include(["p"], what="passage")], 2), "how many items a passage gives"),
        (lambda: for_pool(sc.Pool(POOL.items), [PER_PASSAGE], 2), "no item has a passage"),
        (lambda: for_pool(POOL, [sc.Enemy("DOK == 1")]), "no length"),
        (lambda: for_pool(POOL, [sc.Length(0)]), "1 or more"),
        (lambda: for_pool(POOL, None, 2.5), "whole number"),
        (lambda: for_pool(POOL, "constraints.csv"), "a list of rules"),
        (lambda: sc.Blueprint([sc.Length(1), sc.Length(2)]), "used twice"),
        (lambda: sc.Number("DOK", 3, 2), "LB must not exceed UB"),
        (lambda: sc.Number("DOK", -1, 2), "negative"),
        (lambda: sc.Number(30, 30), "condition comes first"),
        (lambda: sc.Enemy("DOK == 1", what="page"), "'item' or 'passage'"),
        (lambda: sc.Enemy("DOK == 1", weight=0), "above 0"),
        (lambda: sc.Order("DOK", weight=1), "cannot have a weight"),
        (lambda: sc.FieldTest("DOK == 1", 1, 2), "number of slots"),
    ],
)
def test_bad_rules_are_refused(make, cause):
    with pytest.raises(sc.InputError, match=cause):
        make()
