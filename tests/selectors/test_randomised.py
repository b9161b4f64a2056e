"""Randomised selectors draw evenly from their whole top group."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import shadowcat as sc
from shadowcat.adaptive import selectors
from shadowcat.io.stored.sessions import session_from_json, session_to_json
from tests.selectors.running import run


def assert_even(draws, outcomes):
    counts = pd.Series(np.ravel(draws)).value_counts()
    assert sorted(counts.index) == sorted(outcomes)
    assert len(counts) == 1 or chisquare(counts).pvalue > 1e-4


def places(pool, log, position, among=None):
    """Where each item given stood among the unused ones, by information; 0 is the best."""
    info = pool.items.information(log.selection_theta[:, position])
    np.put_along_axis(info, log.item[:, :position], -1, axis=1)
    better = info > np.take_along_axis(info, log.item[:, [position]], axis=1)
    return (better if among is None else better & among).sum(axis=1)


def test_the_best_two_of_four():
    pool = sc.Pool(sc.Items.of(a=[2, 1.5, 1, 0.5], b=np.zeros(4)))
    assert_even(run(sc.Design(pool, length=1, selector=selectors.Randomesque(2)), 1000).item, [0, 1])


@pytest.mark.parametrize(
    ("selector", "size", "groups"),
    [
        (selectors.Randomesque(), 30, [5, 5, 5, 5, 5, 5]),
        (selectors.Randomesque(8), 30, [8, 8, 8]),
        (selectors.Randomesque(), 6, [5, 5, 4, 3, 2]),
        (selectors.FiveFourThreeTwoOne(), 30, [5, 4, 3, 2, 1, 1, 1]),
        (selectors.FiveFourThreeTwoOne(), 30, [5, 4]),
        (selectors.FiveFourThreeTwoOne(whole_test=True), 30, [7, 6, 5, 4, 3, 2, 1]),
        (selectors.Random(), 9, [9, 8, 7, 6]),
    ],
)
def test_every_position_draws_evenly_from_the_whole_group(selector, size, groups):
    pool = sc.generate_pool(size, ["3PL", "GPC"])
    log = run(sc.Design(pool, length=len(groups), selector=selector), 1500)
    for position, group in enumerate(groups):
        assert_even(places(pool, log, position), range(group))


def test_draws_at_different_positions_are_independent():
    pool = sc.generate_pool(30)
    log = run(sc.Design(pool, length=2, selector=selectors.Randomesque(3)), 1500)
    assert_even(3 * places(pool, log, 0) + places(pool, log, 1), range(9))


def test_under_a_blueprint_the_group_is_the_best_that_the_rules_allow():
    pool = sc.generate_pool(60, attributes={"area": ["x", "y", "z"]})
    area = pool.attributes.column("area").to_numpy()
    rules = [sc.Length(3), sc.Number("AREA", 1, 1)]
    log = run(sc.Design(pool, rules, selector=selectors.Randomesque(4)), 600)
    assert_even(places(pool, log, 2, among=area == area[log.item[:, [2]]]), range(4))


def test_the_last_item_of_a_passage_and_the_first_passage_are_random():
    pool = sc.generate_pool(48, passages=6)
    rules = [sc.Length(6), sc.Number("", 3, 3, what="passage"), sc.Number("Per Passage", 2, 2)]
    log = run(sc.Design(pool, rules, selector=selectors.Randomesque(4)), 300)
    passage = pool.passage_of[log.item]
    assert (passage[:, ::2] == passage[:, 1::2]).all()
    assert len(set(passage[:, 0])) > 1
    assert_even(places(pool, log, 5, among=pool.passage_of == passage[:, [5]]), range(4))


def test_an_item_that_a_rule_demands_is_still_given():
    pool = sc.generate_pool(20)
    log = run(sc.Design(pool, [sc.Length(2), sc.Include('ID == "I07"')], selector="randomesque"), 100)
    assert (log.item == 6).any(axis=1).all()
    assert len(np.unique(log.item)) >= 5


@pytest.mark.parametrize("name", ["random", "randomesque", "54321"])
def test_a_test_depends_on_the_seed_and_not_on_the_batch(name):
    pool = sc.generate_pool(60, attributes={"area": ["x", "y", "z"]})
    design = sc.Design(pool, [sc.Length(6), sc.Number("AREA", 2, 2)], selector=name)
    together = run(design, 8).item
    assert (together[[6, 2]] == run(design, [6, 2]).item).all()
    assert (together != run(design, 8, seed=1).item).any()


@pytest.mark.parametrize("name", ["random", "randomesque", "54321"])
def test_a_saved_session_goes_on_as_it_would_have(name):
    design = sc.Design(sc.generate_pool(30), length=4, selector=name)
    whole, restored = design.start(seed=5), design.start(seed=5)
    for score in (1, 0, 1, 1):
        restored = session_from_json(session_to_json(restored), design)
        assert restored.next_item() == whole.next_item()
        whole.record(score)
        restored.record(score)
