import numpy as np
import pytest

import shadowcat as sc
from tests.adaptive.helpers import answer, broken, pool_of, run, synthetic
from tests.support import broken_rules

POOL = pool_of(90, AREA="abc", TIME=[2, 3, 5, 8, 9])
AT_ONCE = sc.StopAtSE(10)


def lengths(batch):
    return (batch.log.item >= 0).sum(axis=1)


@pytest.mark.parametrize("rules", [[], [sc.Number("AREA", 2, 8), sc.Average("TIME", 4, 5.5)]])
@pytest.mark.parametrize("refresh", ["always", "none"])
def test_a_test_stops_at_the_first_valid_point_that_is_precise_enough(rules, refresh):
    design = sc.Design(POOL, rules, length=16, min_length=4, stop=sc.StopAtSE(0.42), refresh=refresh)
    log = (batch := run(design, 20)).log
    may_stop = log.se < 0.42
    for n in range(1, 17):
        for misses in broken_rules(POOL, design.blueprint, log.item[:, :n]).values():
            may_stop[misses, n - 1] = False
    assert broken(batch) == [] and len(set(lengths(batch))) > 2
    assert (lengths(batch) == np.where(may_stop.any(axis=1), may_stop.argmax(axis=1) + 1, 16)).all()
    assert (log.stop_reason == np.where(may_stop.any(axis=1), "se", "length")).all()


@pytest.mark.parametrize(
    ("rules", "shortest"),
    [
        ([], 1),
        ([sc.Number("AREA", 2, 8)], 6),
        ([sc.Sum("TIME", 40, 200)], 5),
        ([sc.Length(7, 16)], 7),
        ([sc.Include(["I3", "I4", "I5"])], 3),
    ],
)
def test_once_the_stopper_is_met_the_way_out_is_short(rules, shortest):
    design = sc.Design(POOL, rules, length=None if shortest == 7 else 16, stop=AT_ONCE)
    batch = run(design, 3)
    # The first item comes before any stopper is asked, and may not help towards a sum.
    assert broken(batch) == [] and set(lengths(batch)) <= {shortest, shortest + (shortest == 5)}


def test_a_begun_passage_is_closed_before_the_stop():
    pool = pool_of(30, STID=[f"P{s}" for s in range(6)])
    batch = run(sc.Design(pool, [sc.Number("Per Passage", 5, 5)], length=20, stop=sc.StopAtSE(0.55)), 12)
    assert broken(batch) == [] and {5, 10} <= set(lengths(batch)) <= {5, 10, 15, 20}


def test_a_range_without_a_stopper_gives_the_longest_test():
    assert set(lengths(run(sc.Design(POOL, [sc.Length(4, 9)], selector="urry"), 2))) == {9}
    log = run(sc.Design(POOL, [sc.Length(4, 9), sc.Number("AREA", 0, 2)]), 2).log
    assert set(log.stop_reason) == {"blueprint"} and (log.item >= 0).sum() == 12


def test_stopping_on_a_classification():
    log = run(sc.Design(POOL, length=20, stop=sc.StopAtClassification((-0.5, 1), 0.9)), 40).log
    clear = np.abs(np.subtract.outer(log.final.theta, [-0.5, 1])).min(axis=1) >= 1.6449 * log.final.se
    assert (clear == (log.stop_reason == "classification")).all() and 5 < clear.sum() < 35


def test_one_right_answer_does_not_end_a_test():
    session = answer(sc.Design(sc.Pool(sc.Items.of(b=[0, 0])), length=2, stop=sc.StopAtSE(0.3)).start(), 1)
    assert (session.theta, session.se) == pytest.approx((0.413, 0.910), abs=0.002) and not session.finished


def test_the_minimum_length_is_checked_and_survives_a_change():
    design = sc.Design(POOL, length=10, min_length=4, stop=AT_ONCE)
    assert design.replace(length=12).blueprint.total() == (4, 12)
    assert design.replace(stop=()).blueprint.total() == (10, 10)
    for wrong in ({"min_length": 11}, {"min_length": 2.5}, {"min_length": 4, "stop": ()}):
        with pytest.raises(sc.InputError, match="minimum length"):
            design.replace(**wrong)


FIELD_POOL = pool_of(60, NEW=[0, 0, 0, 0, 0, 1], AREA="ab")
NEW = np.arange(5, 60, 6)


def field_counts(batch):
    return np.bincount(batch.log.item[batch.log.item >= 0], minlength=60)[NEW]


@pytest.mark.parametrize(
    "settings", [{}, {"stop": sc.StopAtSE(0.5), "min_length": 4}, {"selector": "random"}]
)
def test_field_test_items_are_spread_evenly_and_not_scored(settings):
    design = sc.Design(FIELD_POOL, [sc.FieldTest("NEW == 1", 3)], length=8, **settings)
    log = (batch := run(design, 37)).log
    unscored = np.isin(log.item, NEW)
    assert broken(batch) == [] and np.ptp(field_counts(batch)) == 1
    assert (log.theta[unscored] == log.selection_theta[unscored]).all() and not log.scored[unscored].any()
    assert not (unscored[:, 1:] & unscored[:, :-1]).any() and not unscored[:, 0].any()


def test_field_test_items_leave_the_scored_test_alone():
    with_slots = run(sc.Design(FIELD_POOL, [sc.FieldTest("NEW == 1", 2)], length=8), 10).log
    without = run(sc.Design(FIELD_POOL, [sc.Exclude("NEW == 1")], length=8), 10).log
    assert (with_slots.item[with_slots.scored] == without.item.ravel()).all()
    assert (with_slots.final.theta == without.final.theta).all()


def test_field_test_items_respect_enemies_and_stay_even():
    best = FIELD_POOL.ids[run(sc.Design(FIELD_POOL, [sc.Exclude("NEW == 1")], length=1), 1).log.item[0, 0]]
    rules = [sc.FieldTest("NEW == 1", 2), sc.Enemy(["I5", "I11"]), sc.Enemy(["I17", best])]
    batch = run(sc.Design(FIELD_POOL, rules, length=4), 200)
    assert broken(batch) == [] and np.abs(field_counts(batch) - 40).max() <= 6


def test_exposure_control_leaves_the_rotation_alone():
    design = sc.Design(FIELD_POOL, [sc.FieldTest("NEW == 1", 4)], length=4, exposure=0.2)
    state = design.exposure_state().after(run(design, 20).exposure_update())
    assert set(field_counts(run(design, 20, exposure=state, first=20))) == {8}


def test_field_test_items_come_between_passages():
    pool, blueprint = synthetic("passages")
    new = list(pool.ids[pool.passage_of < 0][:4])
    batch = run(sc.Design(pool, [*blueprint.rules, sc.FieldTest(new, 2, id="new")]), 4)
    assert broken(batch) == [] and set(lengths(batch)) == {22}
