import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.forms import check
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.model.swaps import Swaps
from tests.forms.small import small_pool, valid_forms, valid_sets
from tests.support import needs_shared, real

POOL = small_pool(8, passages=3)
SOME = st.lists(st.sampled_from(list(POOL.ids)), min_size=2, max_size=4, unique=True)
CONDITIONS = st.sampled_from(["AREA", "DOK", 'AREA == "a"', 'AREA != "c"', "DOK == 1", "WORDS > 12"])


def bounded(kind, conditions, lb, width, **settings):
    return st.builds(lambda c, lb, more: kind(c, lb, lb + more, **settings), conditions, lb, width)


COUNTS = bounded(sc.Number, CONDITIONS | SOME, st.integers(0, 3), st.integers(0, 1))
RULE = st.one_of(
    COUNTS,
    bounded(sc.Sum, st.just("WORDS"), st.integers(0, 90), st.integers(0, 20)),
    bounded(sc.Average, st.just("WORDS"), st.integers(8, 24), st.integers(0, 4)),
    bounded(sc.Number, CONDITIONS, st.integers(0, 5), st.just(0), weight=1.0),
    *(st.builds(kind, SOME) for kind in (sc.Include, sc.Exclude, sc.Enemy, sc.AllOrNone)),
)
PASSAGES = st.just(()) | st.tuples(
    bounded(sc.Number, st.just("Per Passage"), st.integers(1, 3), st.integers(0, 1)),
    bounded(sc.Number, st.just(""), st.integers(1, 2), st.integers(0, 1), what="passage"),
)


def blueprints(rule=RULE, passages=PASSAGES, most=5):
    parts = st.integers(1, 6), st.lists(rule, min_size=1, max_size=most), passages
    return st.builds(lambda length, rules, more: sc.Blueprint([sc.Length(length), *rules, *more]), *parts)


def only(blueprint, names):
    return [replace(rule, enabled=rule.id in names) for rule in blueprint]


@settings(max_examples=120)
@given(blueprints())
def test_verdicts_agree_with_exhaustion(blueprint):
    verdict, forms = check(POOL, blueprint), valid_forms(POOL, blueprint)
    assert verdict.feasible == bool(len(forms))
    if verdict.feasible:
        assert list(verdict.unusable["item_id"]) == list(POOL.ids[~forms.any(axis=0)])
        for item, rules in verdict.unusable.to_numpy():
            assert not valid_forms(POOL, only(blueprint, rules.split(", ")))[:, POOL.index([item])].any()
        return
    conflict, named = verdict.conflict, set(verdict.conflict.rules)
    assert conflict.minimal
    assert not len(valid_forms(POOL, only(blueprint, named)))
    for rule in named:
        assert len(valid_forms(POOL, only(blueprint, named - {rule})))
    assert valid_forms(POOL, conflict.mend(blueprint)).any()


@settings(max_examples=30)
@given(blueprints(COUNTS, st.just(())))
def test_no_smaller_change_of_counts_would_do(blueprint):
    conflict = check(POOL, blueprint).conflict
    assume(conflict is not None)
    forms, needed = valid_forms(POOL, [], range(1, 9)), 0
    for rule in blueprint:
        counts = np.array([forms[:, members].sum(axis=1) for members in rule.groups(POOL).values()])
        needed += (rule.lb - counts.min(axis=0)).clip(min=0) + (counts.max(axis=0) - rule.ub).clip(min=0)
    pairs = zip(blueprint, conflict.mend(blueprint), strict=True)
    assert conflict.smallest
    assert sum(max(old.lb - new.lb, 0) + max(new.ub - old.ub, 0) for old, new in pairs) == needed.min()


@settings(max_examples=25)
@given(blueprints(passages=st.just(()), most=2), st.integers(2, 3), st.integers(0, 2))
def test_conflicts_between_forms_agree_with_exhaustion(blueprint, forms, cap):
    def exist(names, cap=cap):
        return len(valid_sets(valid_forms(POOL, only(blueprint, names)), forms, cap)) > 0

    everything = {rule.id for rule in blueprint}
    assume(len(valid_forms(POOL, blueprint)))
    if exist(everything):
        assert (
            sc.assemble(POOL, blueprint, forms=forms, max_overlap=cap, gap=0.9).overlap["shared_items"].max()
            <= cap
        )
        return
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.assemble(POOL, blueprint, forms=forms, max_overlap=cap)
    named, (change,) = set(caught.value.rules), caught.value.conflict.changes
    assert "max_overlap" in named and not exist(named)
    assert all(exist(named - {rule}) for rule in named - {"max_overlap"})
    assert exist(everything, change.ub) and not exist(everything, change.ub - 1)


@settings(max_examples=40)
@given(blueprints(passages=st.just(()), most=3))
def test_swaps_agree_with_the_checker(blueprint):
    blueprint = sc.Blueprint(rule for rule in blueprint if rule.weight is None)
    assume(len(forms := valid_forms(POOL, blueprint)))
    x, held, valid = forms[0], np.flatnonzero(forms[0]), {*map(tuple, forms)}
    allowed = Swaps(compile_blueprint(POOL, blueprint).model, np.arange(8)).allowed(x, held)
    unit = np.eye(8)
    assert allowed.tolist() == [
        [i != j and tuple(x - unit[i] + unit[j]) in valid for j in range(8)] for i in held
    ]


@pytest.mark.parametrize("build", [sc.Design, sc.assemble])
def test_a_length_beyond_the_pool_gives_both_numbers(build):
    with pytest.raises(sc.InfeasibleError, match="length: needs 4 items; the pool has 3") as caught:
        build(sc.Pool(sc.Items.of(b=[0, 0, 0])), length=4)
    assert "change it from 4 to 3" in str(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).conflict == caught.value.conflict


@pytest.mark.parametrize(
    "sets",
    [
        [sc.AllOrNone(["i0", "i1", "i2"], id="one"), sc.AllOrNone(["i3", "i4", "i5"], id="two")],
        [sc.Number("Per Passage", 3, 3, id="whole")],
    ],
)
def test_whole_sets_that_cannot_make_the_length(sets):
    pool = small_pool(6, passages=2)
    assert sc.assemble(pool, sets, length=3).items[1] in (["i0", "i1", "i2"], ["i3", "i4", "i5"])
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.assemble(pool, sets, length=4)
    assert set(caught.value.rules) == {"length", *(rule.id for rule in sets)}


def test_a_shortage_is_told_with_its_counts():
    conflict = check(small_pool(15), [sc.Length(8), sc.Number('AREA == "a"', 7, 8, id="algebra")]).conflict
    assert (conflict.demands[0].lb, conflict.demands[0].available) == (7, 5)
    assert str(conflict).splitlines()[1:] == [
        '  algebra: needs 7 to 8 items with AREA == "a"; the pool has 5',
        "The smallest change that mends the design:",
        "  algebra: lower LB from 7 to 5",
    ]


def test_the_passage_table_can_be_in_conflict():
    table = POOL.passages.frame[["STID"]].assign(LB=2, UB=2)
    pool = sc.Pool(POOL.items, POOL.ids, POOL.attributes.frame, table)
    rules = [sc.Number("", 1, 3, what="passage"), sc.Include(["i0", "i1", "i2"]), sc.Length(3, 5)]
    conflict = check(pool, rules).conflict
    assert conflict.rules == ("C2", "passage LB/UB")
    assert [change.text for change in conflict.changes] == ["raise UB from 2 to 3 for items from P0"]


@needs_shared
def test_required_items_against_an_overlap_cap():
    with pytest.raises(sc.InfeasibleError, match="what is required is in every form") as caught:
        sc.assemble(*real("science"), forms=2, max_overlap=0)
    assert caught.value.rules == ("C34", "max_overlap")
    # The blueprint forces a third item into every form.
    assert "raise it from 0 to 3" in str(caught.value)
    assert sc.assemble(*real("science"), forms=2, gap=0.5).overlap["shared_items"].item() == 3


def test_too_many_forms_says_how_many_fit():
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.assemble(small_pool(15), [sc.Length(3), sc.Number('AREA == "a"', 2)], forms=4, max_uses=1)
    for words in (
        "the pool has 5, and 4 forms need 8",
        "max_uses: raise it from 1 to 2",
        "Or ask for 2 forms",
    ):
        assert words in str(caught.value)
