"""Resuming at once, and what may happen to a test while it runs."""

import json

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.adaptive.live.course import Answer
from shadowcat.adaptive.loop.assembler import Assembler
from shadowcat.blueprint.checker import findings
from shadowcat.io.stored.sessions import session_from_json, session_to_json
from tests.adaptive.helpers import answer, pool_of, run, synthetic

POOL = pool_of(AREA="ab")
DESIGN = sc.Design(POOL, [sc.Number("AREA", 3, 3)], length=6, exposure=0.3)
SETTINGS = {
    "hard": {"exposure": 0.3},
    "bayesian": {"exposure": sc.ExposureControl(0.3, "bayesian")},
    "price": {"exposure": sc.ExposureControl(0.3, "price", cuts=(0,))},
    "usage": {"selector": sc.selectors.MaxInfo(r_max=0.3)},
    "seldom": {"refresh": sc.Refresh("interval", interval=3), "selector": "randomesque", "estimator": "mle"},
}


def reloaded(session, snapshot=True):
    text = session_to_json(session)
    if not snapshot:
        text = json.dumps(json.loads(text) | {"snapshot": ""})
    return session_from_json(text, session.design)


def is_valid(design, items):
    return all(f.met.all() for f in findings(design.pool, design.blueprint, design.pool.index(items)[None]))


def eap(items, scores):
    """By plain quadrature."""
    theta, model = np.linspace(-8, 8, 3201), POOL.items.subset(POOL.index(items))
    right = model.c + (model.d - model.c) / (1 + np.exp(-model.a[:, 0] * (theta[:, None] - model.b[:, 0])))
    weight = np.where(scores, right, 1 - right).prod(axis=1) * np.exp(-(theta**2) / 2)
    return theta @ weight / weight.sum()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_test_saved_at_every_step_is_the_one_kept_in_memory(name):
    design = DESIGN.replace(**{"exposure": None} | SETTINGS[name])
    state = design.exposure_state().after(run(design, 30).exposure_update())
    for index in range(30, 33):
        kept, saved = (design.start(seed=2, index=index, exposure=state) for _ in range(2))
        for score in [1, 0, None, 1, 1, index % 2]:
            saved = reloaded(saved)
            assert (saved.next_item(), saved.remaining) == (kept.next_item(), kept.remaining)
            (saved := reloaded(saved)).record(score), kept.record(score)
        pd.testing.assert_frame_equal((saved := reloaded(saved)).responses, kept.responses, check_exact=True)
        assert (saved.theta, saved.se, saved.stop_reason) == (kept.theta, kept.se, "length")
        pd.testing.assert_frame_equal(saved.added_to(state).table(), kept.added_to(state).table())


def test_resuming_solves_nothing_and_the_text_is_small(monkeypatch):
    design = sc.Design(*synthetic("discrete"), exposure=0.25)
    state = design.exposure_state().after(run(design, 30).exposure_update())
    session = answer(design.start(exposure=state, index=30), 15)
    item, text = session.next_item(), session_to_json(session)
    monkeypatch.delattr(Assembler, "refresh")
    assert session_from_json(text, design).next_item() == item
    assert len(text) < 6000


@pytest.mark.parametrize("snapshot", [True, False])
def test_a_test_that_ends_early_is_scored_and_counted(snapshot):
    session = answer(DESIGN.start(seed=1), 2)
    shown = session.next_item()
    session.end("time-out")
    session = reloaded(session, snapshot)
    assert (session.stop_reason, session.items[2], session.scores) == ("time-out", shown, [1, 0, None])
    assert session.theta == pytest.approx(eap(session.items[:2], [1, 0]), abs=1e-4)
    state = session.added_to(DESIGN.exposure_state())
    assert (state.usage.tests, set(POOL.ids[state.usage.counts == 1])) == (1, set(session.items))


def test_a_walk_out_before_the_first_item_has_no_score_and_counts_once():
    design = DESIGN.replace()
    session = design.start()
    session.end(), session.end("again")
    assert np.isnan(session.theta) and session.stop_reason == "ended early"
    assert design.start().terms.usage.tests == 1


@pytest.mark.parametrize("snapshot", [True, False])
@pytest.mark.parametrize("given", [4, 6])
def test_a_changed_score_moves_every_estimate_and_no_item(given, snapshot):
    session = answer(DESIGN.start(seed=1), given)
    items, scores, waiting = session.items, session.scores, session.remaining[:1]
    session.finished or session.next_item()
    session.rescore(items[1], 1)
    session, scores[1] = reloaded(session, snapshot), 1
    assert (session.items, session.scores, session.remaining[:1]) == (items, scores, waiting)
    expected = [eap(items[:n], scores[:n]) for n in range(1, given + 1)]
    assert [*session.responses.theta, session.theta] == pytest.approx([*expected, expected[-1]], abs=1e-4)
    for item, score in (items[0], 2), ("nothing", 1):
        with pytest.raises(sc.InputError, match=item):
            session.rescore(item, score)


@pytest.mark.parametrize("snapshot", [True, False])
@pytest.mark.parametrize("refresh", ["always", "none"])
def test_withdrawn_items_are_not_given(refresh, snapshot):
    design = DESIGN.replace(refresh=refresh)
    session = answer(design.start(seed=1), 2)
    shown, *planned = session.remaining
    session.next_item()
    with pytest.raises(sc.InfeasibleError, match="withdrawn"):
        session.withdraw(POOL.ids[::2])
    assert session.remaining == [shown, *planned]
    session.withdraw([session.items[0], shown, *planned])
    items = answer(reloaded(session, snapshot)).items
    assert items[2] == shown and not set(planned) & set(items) and is_valid(design, items)


def test_the_remaining_items_complete_a_valid_test_without_the_engine():
    design = sc.Design(*synthetic("passages"))
    session = answer(design.start(seed=1), 2)
    route = [*session.items, *session.remaining]
    passages = design.pool.passage_of[design.pool.index(route)]
    assert is_valid(design, route) and np.count_nonzero(np.diff(passages)) == len(set(passages)) - 1
    session.catch_up([Answer(item, 0) for item in route[2:]])
    assert session.finished and session.items == reloaded(session, snapshot=False).items == route


def test_counts_are_carried_to_a_pool_that_gains_and_loses_items():
    state = DESIGN.exposure_state().after(run(DESIGN, 40).exposure_update())
    # The first four items go, and the new one is the best in the pool.
    a, b = np.append(POOL.items.a[4:, 0], 4), np.append(POOL.items.b[4:, 0], 0)
    changed = sc.Design(sc.Pool(sc.Items.of(a=a, b=b), [*POOL.ids[4:], "new"]), length=6, exposure=0.3)
    carried = changed.carry_exposure(state)
    assert carried.usage.counts.tolist() == [*state.usage.counts[4:], 0]
    assert np.array_equal(carried.given[:, :-1], state.given[:, 4:])
    for index in range(40, 60):
        carried = answer(changed.start(seed=1, index=index, exposure=carried)).added_to(carried)
    assert 1 <= carried.usage.counts[-1] <= 12


@pytest.mark.parametrize("snapshot", [True, False])
def test_times_are_kept_and_a_late_response_stays_unscored(snapshot):
    timing = sc.TestingTime(limit=400, intensity="BETA", discrimination="ALPHA")
    design = sc.Design(pool_of(BETA=[3.5, 4.0], ALPHA=[2.0]), length=5, testing_time=timing)
    session = design.start(seed=1)
    for wrong in None, -1, float("nan"):
        with pytest.raises(sc.InputError, match="seconds"):
            session.record(1, session.next_item(), wrong)
    for seconds in 30, 50.5, 400:
        session.record(0, session.next_item(), seconds)
        session = reloaded(session, snapshot)
    theta = session.theta
    session.rescore(session.items[2], 1)
    assert (session.stop_reason, session.seconds_left, session.theta) == ("time", -80.5, theta)
    assert session.responses.seconds.tolist() == [30, 50.5, 400] and session.speed > 0


def test_the_remaining_items_follow_the_order_rules():
    design = sc.Design(pool_of(LEVEL=[3, 1, 2]), [sc.Number("LEVEL", 2, 2), sc.Order("LEVEL")], length=6)
    remaining = answer(design.start(), 1).remaining
    assert [[3, 1, 2][place % 3] for place in design.pool.index(remaining)] == [1, 2, 2, 3, 3]
