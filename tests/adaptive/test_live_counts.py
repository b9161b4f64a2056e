"""Exposure control holds among live tests that are given no state."""

import shadowcat as sc
from shadowcat.adaptive.shared_exposure import _OF_DESIGN
from tests.routing.years import assessment_of, modules_of


def first_item(test):
    first = test.next_item()
    while not test.finished:
        test.record(1, test.next_item())
    return first


def test_a_design_counts_the_tests_that_it_starts():
    design = sc.Design(sc.generate_pool(40, "2PL", seed=1), length=1, exposure=0.2)
    firsts = [first_item(design.start()) for _ in range(60)]
    assert firsts.count(firsts[0]) < 40  # without control, it is all 60
    first_item(design.start(seed=1))  # a seeded test keeps to itself
    assert _OF_DESIGN[design].state.usage.tests == 60


def test_an_assessment_counts_the_years_that_it_starts():
    structure = sc.routing.Structure(tests=1, phases=1)
    plan = assessment_of(modules_of([4]), {"exposure": 0.25}, policy="on-grade", structure=structure)
    for seed in (None, None, 1):
        first_item(plan.start(seed=seed))
    assert [state.usage.tests for state in plan.live_exposures.values()] == [2]
