from collections import Counter

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.irt.responses import Responses
from tests.adaptive.helpers import answer, pool_of, synthetic

POOL = pool_of(AREA="ab")
DESIGN = sc.Design(POOL, length=6)
BEST_AT_0 = list(POOL.ids[np.argsort(-POOL.items.information(0.0))])


def test_a_test_from_start_to_end():
    session = DESIGN.start()
    assert (session.theta, session.stop_reason, len(session.responses)) == (0, None, 0)
    assert set(session.shadow_test) == set(BEST_AT_0[:6])
    assert session.next_item() == session.next_item() == session.waiting == BEST_AT_0[0]
    table = answer(session).responses
    assert list(table.score) == [1, 0, 1, 1, 0, 1]
    assert list(table.item_id) == session.shadow_test and session.stop_reason == "length"

    points = np.linspace(-4, 4, 81)
    p = POOL.items.probabilities(points)[:, POOL.index(table.item_id), list(table.score)]
    weights = p.prod(axis=1) * np.exp(-(points**2) / 2)
    assert session.theta == pytest.approx(np.average(points, weights=weights)) == table.theta.iloc[-1]


@pytest.mark.parametrize("score", [2, -1, 0.5, "1", np.nan, np.inf, 10**30, [1], np.array([1])])
def test_a_bad_score_changes_nothing(score):
    session = answer(DESIGN.start(), 2)
    item = session.next_item()
    with pytest.raises(sc.InputError, match=f"item {item} must be a whole number from 0 to 1"):
        session.record(score)
    assert answer(session).responses.equals(answer(DESIGN.start()).responses)


@pytest.mark.parametrize("score", [True, np.True_, 1.0, np.int8(1)])
def test_any_kind_of_whole_number_is_a_score(score):
    assert answer(DESIGN.start(), 1, [score]).scores == [1]


def test_responses_out_of_turn_change_nothing():
    session = DESIGN.start()
    assert session.shadow_test
    with pytest.raises(sc.InputError, match="no item is waiting"):
        session.record(1)
    session.record(1, first := session.next_item())
    with pytest.raises(sc.InputError, match="no item is waiting"):
        session.record(1)
    second = session.next_item()
    with pytest.raises(sc.InputError, match=f"item {first} is already recorded"):
        session.record(0, first)
    with pytest.raises(sc.InputError, match=f"item {second} is waiting"):
        session.record(0, BEST_AT_0[-1])
    assert answer(session).responses.equals(answer(DESIGN.start()).responses)
    for call in (session.next_item, lambda: session.record(1)):
        with pytest.raises(sc.InputError, match="finished"):
            call()


def test_no_response_uses_the_item_and_leaves_the_estimate():
    session = answer(DESIGN.start(), 2, [1, None])
    assert session.scores == [1, None] and session.responses.theta.nunique() == 1
    assert len(set(answer(session).items)) == 6


def test_a_perfect_score_is_flagged_at_the_bound():
    session = answer(DESIGN.replace(estimator="mle").start(), scores=[1])
    assert (session.theta, session.at_bound) == (6, True) and session.responses.theta.max() < 4


def test_sessions_without_arguments_differ_in_eligibility_and_field_tests():
    pool = pool_of(NEW=[0, 0, 0, 1])
    design = sc.Design(
        pool, [sc.FieldTest("NEW == 1", 1)], length=1, exposure=sc.ExposureControl(0.9, cuts=())
    )
    state = answer(design.start()).added_to(design.exposure_state())
    for start in (lambda _: design.start(exposure=state), lambda n: design.start(seed=n, exposure=state)):
        scored, unscored = map(Counter, zip(*(answer(start(n)).items for n in range(60)), strict=True))
        # The best item is eligible with probability 0.9 ** 5: for 35 of 60, with an SD of 4.
        best, second = pool.ids[np.argsort(-pool.items.information(0.0) * (np.arange(40) % 4 < 3))[:2]]
        assert 23 <= scored[best] <= 47 and scored[second] >= 0.6 * (60 - scored[best])
        assert len(unscored) >= 6


def test_start_theta_and_prior():
    best_at_2 = POOL.ids[POOL.items.information(2.0).argmax()]
    assert DESIGN.start(start_theta=2).next_item() == best_at_2
    assert DESIGN.start(prior=sc.Normal(2, 0.2)).next_item() == best_at_2
    assert (
        answer(DESIGN.start(prior=sc.Normal(2, 0.2))).theta > 1.5 > answer(DESIGN.start(start_theta=2)).theta
    )


def test_excluded_items_never_come_and_avoided_ones_only_by_need():
    area_a = list(POOL.ids[::2])
    design = sc.Design(POOL, [sc.Number("AREA == 'a'", 2, 6)], length=6)
    assert not set(answer(design.start(excluded=BEST_AT_0[:9])).items) & set(BEST_AT_0[:9])
    assert len(set(answer(design.start(avoided=area_a)).items) & set(area_a)) == 2
    with pytest.raises(sc.InfeasibleError, match="excluded"):
        design.start(excluded=area_a).next_item()


@pytest.mark.parametrize("how", ["excluded", "avoided", "penalty"])
def test_a_passage_id_stands_for_its_items(how):
    design = sc.Design(*synthetic("passages"))
    passage_of = design.pool.attributes.frame.set_index("ID").STID
    usual = list(passage_of[design.start().shadow_test].dropna().unique())
    session = design.start(**{how: dict.fromkeys(usual, 100) if how == "penalty" else usual})
    assert not set(passage_of[answer(session).items]) & set(usual)


def test_a_penalty_counts_in_information():
    gap = -np.diff(POOL.items.information(0.0)[POOL.index(BEST_AT_0[:2])])[0]
    first = [DESIGN.start(penalty={BEST_AT_0[0]: gap * share}).next_item() for share in (0.99, 1.01)]
    assert first == BEST_AT_0[:2]


def test_earlier_responses_carry_on_a_test():
    whole = answer(DESIGN.start())
    session = DESIGN.start(earlier=dict(zip(whole.items[:5], whole.scores, strict=False)))
    assert (session.theta, session.se) == pytest.approx(tuple(whole.responses.loc[4, ["theta", "se"]]))
    assert answer(session, 1).items == whole.items[5:] and session.theta == pytest.approx(whole.theta)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"index": 1.5}, "index"),
        ({"start_theta": np.nan}, "starting θ"),
        ({"prior": (0, 1)}, "prior"),
        ({"prior": sc.Normal(np.zeros(2))}, "one examinee's"),
        ({"excluded": ["I400"]}, "I400"),
        ({"penalty": {"I1": "high"}}, "penalty on I1"),
        ({"penalty": [1, 2]}, "penalty"),
        ({"earlier": {"I1": 3}}, "item I1"),
        ({"earlier": Responses(POOL.items, np.zeros((2, 1), int), np.zeros((2, 1), int))}, "one examinee's"),
        ({"exposure": 0.25}, "exposure state"),
    ],
)
def test_bad_inputs_are_refused_at_the_start(inputs, message):
    with pytest.raises(sc.InputError, match=message):
        DESIGN.start(**inputs)


def test_identical_items_come_once_each():
    pool = sc.Pool(sc.Items.of(b=[0, 0, 0]))
    assert answer(sc.Design(pool, length=3).start()).items == ["1", "2", "3"]
    with pytest.raises(sc.InfeasibleError, match=r"(?s)4.*3"):
        sc.Design(pool, length=4)


@pytest.mark.parametrize(
    "setting", [{"prior": 0.5}, {"exposure": "0.2"}, {"stop": 0.3}, {"refresh": 3}, {"start_theta": "0"}]
)
def test_a_setting_of_the_wrong_kind_is_refused(setting):
    with pytest.raises(sc.InputError):
        sc.Design(POOL, length=6, **setting)
