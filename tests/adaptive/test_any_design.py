"""What must hold for any pool, blueprint and settings."""

import numpy as np
import pandas as pd
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.adaptive.live.course import Answer
from shadowcat.blueprint.blueprint import PASSAGE_LINK
from shadowcat.io.stored.sessions import session_from_json, session_to_json
from tests.adaptive.helpers import broken, run
from tests.support import broken_rules

REFRESHES = [
    sc.Refresh(),
    sc.Refresh("none"),
    sc.Refresh("position", positions=(3, 6)),
    sc.Refresh("interval", interval=3),
    sc.Refresh("threshold", threshold=0.3),
    sc.Refresh("interval-threshold", interval=2, threshold=0.2),
]
STOPS = [(), (), sc.StopAtSE(0.62), sc.StopAtClassification(confidence=0.7)]
SELECTORS = ["max-info", "mpwi", "eb", "kl", "progressive", "fixed-theta", "random", "randomesque"]


def random_pool(rng):
    """Six passages of four items, twelve standalone items, and five for field tests."""
    n = 41
    b = np.sort(rng.normal(size=(n, 2)), axis=1)
    model = rng.choice(["2PL", "2PL", "GPC", "GR"], n)
    b[model == "2PL", 1] = np.nan
    table = pd.DataFrame(
        {
            "STID": [f"P{i // 4}" if i < 24 else None for i in range(n)],
            "AREA": rng.permutation(np.arange(n) % 3),
            "LEVEL": rng.integers(0, 3, n),
            "TIME": rng.integers(1, 10, n),
            "NEW": np.arange(n) >= 36,
        }
    )
    passages = pd.DataFrame({"STID": [f"P{s}" for s in range(6)], "GENRE": rng.permutation(np.arange(6) % 2)})
    items = sc.Items.of(a=rng.uniform(0.6, 2, n), b=b, model=model)
    return sc.Pool(items, [f"I{i}" for i in range(n)], table, passages)


@st.composite
def designs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    pool, length = random_pool(rng), draw(st.integers(5, 10))

    def some(n):
        return list(rng.choice(pool.ids[:36], n, replace=False))

    options = [
        sc.Number("AREA", 1, 4),
        sc.Number("AREA == 0", 3, 3, weight=0.5),
        sc.Sum("TIME", 18, 5 * length),
        sc.Average("TIME", 4, 5.5),
        sc.Enemy(some(6)),
        sc.Enemy([*some(3), "I36", "I37"]),
        sc.Include(some(1)),
        sc.AllOrNone(some(2)),
        sc.Order("LEVEL"),
        sc.FieldTest("NEW", 2),
    ]
    rules, refreshes = [], REFRESHES
    if draw(st.booleans()):
        rules, refreshes = [sc.Number("Per Passage", 2, draw(st.integers(2, 4)))], [*REFRESHES, "passage"]
        options += [sc.Number("", 1, 3, what="passage"), sc.Order("GENRE", what="passage")]
    rules += [rule for rule in options if rng.random() < 0.4]
    stop = draw(st.sampled_from(STOPS))
    method = draw(st.sampled_from([None, "hard", "hard", "big-m", "bayesian"]))
    try:
        return sc.Design(
            pool,
            rules,
            length=length,
            min_length=draw(st.sampled_from([None, 3])) if stop else None,
            stop=stop,
            selector=draw(st.sampled_from(SELECTORS)),
            estimator=draw(st.sampled_from(["eap", "eap", "mle", "eb"])),
            refresh=draw(st.sampled_from(refreshes)),
            exposure=method and sc.ExposureControl(0.3, method, cuts=(0.0,)),
        )
    except sc.InfeasibleError:
        assume(False)


def warmed(design):
    state = design.exposure_state()
    return state.after(run(design, 4, seed=9).exposure_update()) if design.exposure else state


@settings(max_examples=40)
@given(designs())
def test_every_shadow_test_and_finished_test_is_valid(design):
    batch = run(design, 6, exposure=warmed(design))
    log = batch.log
    assert broken(batch) == []
    assert set(log.stop_reason) <= {"length", "blueprint", *(stopper.name for stopper in design.stop)}
    assert (log.item[log.stop_reason == "length"] >= 0).all()
    shadows = np.full((*log.item.shape, design.program.longest), -1)
    for kept in log.shadow_tests:
        for row in np.unique(kept.row):
            shadow = kept.item[kept.row == row]
            assert set(log.item[row, : kept.position]) <= set(shadow)
            shadows[row, kept.position - 1, : len(shadow)] = shadow
    # A shadow test is a set, listed in pool order, so the rules on order do not apply to it.
    order_rules = {PASSAGE_LINK, *(rule.id for rule in design.blueprint.of_type(sc.Order))}
    assert set(broken_rules(design.pool, design.blueprint, shadows[log.item >= 0])) <= order_rules


@settings(max_examples=25)
@given(designs(), st.integers(0, 3), st.integers(0, 4))
def test_a_session_saved_and_resumed_gives_the_test_of_a_batch(design, index, pause):
    state = warmed(design)
    log = run(design, 4, seed=3, exposure=state).log
    session = design.start(seed=3, index=index, exposure=state)
    for position, item in enumerate(log.item[index][log.item[index] >= 0]):
        if position == pause:
            session = session_from_json(session_to_json(session), design)
        assert session.next_item() == design.pool.ids[item]
        session.record(log.score[index, position])
    assert (session.stop_reason, session.theta) == (log.stop_reason[index], log.final.theta[index])


@settings(max_examples=40)
@given(designs())
def test_the_remaining_items_complete_a_valid_test_from_any_position(design):
    session = design.start(seed=2, exposure=warmed(design))
    while not session.finished:
        route = [*session.items, *session.remaining]
        assert route[len(session.items)] == session.next_item()
        assert sorted(route) == sorted(session.shadow_test)
        assert not list(broken_rules(design.pool, design.blueprint, design.pool.index(route)[None]))
        session.record(len(session.items) % 2)
    alone = design.start(seed=2)
    alone.catch_up([Answer(item, 0) for item in route])
    assert alone.items == route


@settings(max_examples=20)
@given(designs())
def test_retracing_a_test_that_the_design_would_not_choose_ends_in_a_valid_one(design):
    other = run(design.replace(selector="random"), 1, seed=5).log
    ids, session = design.pool.ids, design.start(seed=1)
    session.retrace([(ids[other.item[0, 0]], 0)])
    while not session.finished:
        session.next_item()
        session.record(0)
    assert session.items[0] == ids[other.item[0, 0]]
    assert sc.audit(design.pool, design.blueprint, session.items).query("not soft").met.all()
