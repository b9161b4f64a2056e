import json

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.quota import UNEVENNESS, turns
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.selectors.criteria import TargetInformation
from shadowcat.adaptive.selectors.information import MaxInfo
from shadowcat.simulation.administer import Respondents, administer
from shadowcat.streams import Streams
from tests.adaptive.helpers import answer, pool_of, run
from tests.routing.years import assessment_of

POOL = pool_of(120, AREA="abc")


def errors_over(uses, tests, rate):
    return (uses - rate * tests) / np.sqrt(rate * (1 - rate) * tests)


def assert_holds(result, control):
    """Counted from the responses, and not by the engine's own tables."""
    given, people = result.responses, result.examinees.set_index("examinee")
    assert errors_over(given.item_id.value_counts().max(), len(people), control.max_rate) <= 2
    segment = np.searchsorted(control.cuts, people.theta)
    for k in np.flatnonzero(np.bincount(segment) >= 100) if control.method != "bayesian" else ():
        most = given.item_id[given.examinee.isin(people.index[segment == k])].value_counts().max()
        assert errors_over(most, (segment == k).sum(), control.max_rate) <= 4
    assert result.summary()["statistics"]["tests_with_broken_rules"] == 0


@pytest.mark.parametrize("share", [0.05, 0.25, 0.6])
def test_any_run_of_start_numbers_has_its_share_of_turns(share):
    for first in (0, 12_345, 2**40):
        taken = (turns(np.arange(first, first + 300), 500) < share).cumsum(axis=0)
        assert np.abs(taken - share * np.arange(1, 301)[:, None]).max() <= UNEVENNESS + 1


def random_study(seed, method=None):
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    banning, n = one_of("hard", "hard", "big-m", "bayesian"), rng.integers(100, 350)
    rate, cuts = one_of(0.12, 0.2, 0.35), one_of((), (0,), (-1.5, -0.5, 0.5, 1.5))
    control = sc.ExposureControl(rate, method or banning, cuts)
    settings = {
        "selector": one_of(MaxInfo(), MaxInfo(), "randomesque", "a-strat"),
        "start_theta": one_of(None, -3, 2),
        "refresh": one_of("always", "none", "threshold"),
        "stop": one_of((), (), sc.StopAtSE(0.55)),
    }
    pool, rules = POOL, one_of([], [sc.Number("AREA", 1, 3)])
    if rng.random() < 0.25:
        pool = sc.generate_pool(120, passages=30, seed=seed)
        rules = [sc.Number("", 2, 2, what="passage"), sc.Number("Per Passage", 2, 3)]
    design = sc.Design(pool, rules, length=rng.integers(4, 7).item(), exposure=control, **settings)
    thetas = rng.normal(rng.uniform(-2, 2), one_of(0.05, 0.5, 1.2), n)
    two_groups = np.where(np.arange(n) < n // 2, thetas, -thetas)
    return design, one_of(thetas, np.sort(thetas), two_groups)


@pytest.mark.parametrize("seed", range(10))
def test_the_maximum_holds_for_random_designs_and_cohorts(seed):
    design, thetas = random_study(seed)
    assert_holds(sc.simulate(design, thetas=thetas, seed=seed, workers=1), design.exposure)


# These seeds draw randomesque, passages, a variable length and a stratified selector.
@pytest.mark.parametrize("seed", [11, 12, 13, 14, 19, 22])
def test_prices_hold_the_maximum_for_random_designs_and_cohorts(seed):
    design, thetas = random_study(seed, "price")
    assert_holds(sc.simulate(design, thetas=thetas, seed=seed, workers=1), design.exposure)


def test_prices_hold_the_maximum_under_an_information_target():
    design = sc.Design(
        pool_of(12), length=2, selector=TargetInformation(1.0), exposure=sc.ExposureControl(0.25, "price")
    )
    assert_holds(sc.simulate(design, thetas=np.full(100, 1.0), seed=1, workers=1), design.exposure)


def test_a_cohort_holds_the_maximum_whatever_room_an_earlier_one_left():
    design = sc.Design(POOL, length=5, exposure=sc.ExposureControl(0.2, cuts=()))
    state = sc.simulate(design, thetas=np.full(600, -2.0), seed=1).exposure_state
    later = sc.simulate(design, thetas=np.full(150, 2.0), seed=2, exposure_state=state)
    assert_holds(later, design.exposure)


@pytest.mark.parametrize("method", ["hard", "big-m", "bayesian"])
@pytest.mark.parametrize("numbered", [True, False])
def test_a_thousand_tests_that_start_together_hold_the_maximum(method, numbered):
    design = sc.Design(POOL, length=5, exposure=sc.ExposureControl(0.15, method))
    index = np.arange(1000) if numbered else np.random.default_rng(1).integers(2**40, size=1000)
    log = administer(Batch(design, Examinees(Streams.of(1, index), index)), Respondents(np.full(1000, 1.0)))
    for tests in (100, 1000):
        assert errors_over(np.bincount(log.item[:tests].ravel()).max(), tests, 0.15) <= 2


def test_live_tests_that_end_in_any_order_hold_the_maximum():
    design, rng = sc.Design(pool_of(20), length=2, exposure=0.2), np.random.default_rng(1)
    shared, under_way = sc.SharedExposure(design.exposure_state()), []
    for started in range(120):
        under_way.append(design.start(seed=1, index=shared.next_start(), exposure=shared.state))
        assert under_way[-1].index == started
        while under_way and (rng.random() < 0.35 or started == 119):
            shared.add(answer(under_way.pop(rng.integers(len(under_way)))))
    assert errors_over(shared.state.usage.counts.max(), 120, 0.2) <= 2


def test_bans_do_not_depend_on_the_others_in_a_batch():
    design = sc.Design(POOL, length=4, exposure=0.1)
    state = design.exposure_state().after(run(design, 40).exposure_update())
    together = run(design, 30, exposure=state, first=40).log.item
    assert (run(design, 5, exposure=state, first=65).log.item == together[25:]).all()


def test_the_items_of_a_forced_passage_are_controlled():
    pool = sc.generate_pool(20, passages=1, seed=1)
    design = sc.Design(
        pool, [sc.Number("", 1, 1, what="passage"), sc.Number("Per Passage", 3, 3)], length=3, exposure=0.3
    )
    assert_holds(sc.simulate(design, 120, seed=1), design.exposure)


def test_thin_modules_hold_the_maximum():
    result = sc.route(assessment_of(design={"exposure": 0.3}), 60, seed=1)
    used = [state.usage for state in result.exposures.values() if state.usage.tests > 1]
    assert min(usage.tests for usage in used) < 20
    assert all(errors_over(usage.counts.max(), usage.tests, 0.3) <= 2 for usage in used)


def test_a_version_1_state_keeps_its_counts_and_starts_a_quota():
    design = sc.Design(POOL, length=4, exposure=0.2)
    state = design.exposure_state().after(run(design, 30).exposure_update())
    saved = json.loads(sc.io.exposure_to_json(state))
    assert (sc.io.exposure_from_json(json.dumps(saved)).uses == state.uses).all()
    del saved["ended"]
    for counts in saved["items"].values():
        del counts["uses"]
    old = sc.io.exposure_from_json(json.dumps(saved | {"format_version": 1}), design)
    assert old.table().equals(state.table()) and not old.uses.any()
    assert_holds(sc.simulate(design, 100, seed=2, exposure_state=old), design.exposure)
