import itertools
from dataclasses import replace

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.log import Log
from shadowcat.streams import Streams
from tests.adaptive.helpers import answer, broken, pool_of, run, synthetic
from tests.support import needs_shared, real

FOUR = sc.Pool(sc.Items.of(a=[2, 1.5, 1, 0.5], b=[0, 0, 0, 0]), "ABCD")


def with_counts(design, **counts):
    return replace(design.exposure_state(), **{name: np.array(x, dtype=float) for name, x in counts.items()})


def banning(design, banned):
    """A state in which these columns are never eligible, and all others always."""
    shape = design.exposure_state().given.shape
    given = np.broadcast_to(banned, shape)
    n = np.full(shape[0], 10_000)  # so many that the quota has room for all
    state = with_counts(design, n=n, ended=n, given=10_000 * given, eligible=10_000 * ~given)
    return replace(state, usage=replace(state.usage, tests=10_000))


def one_update(method):
    """One examinee gets A while in the lower segment, then B in the upper one, and ends there."""
    control = sc.ExposureControl(0.4, method, cuts=(0,), fading=0.9, acceleration=2)
    design = sc.Design(FOUR, length=2, exposure=control)
    state = with_counts(
        design,
        n=[10, 10],
        feasible=[10, 10],
        given=[[5, 2, 0, 0], [8, 4, 2, 0]],
        eligible=[[10, 10, 10, 10], [0, 10, 10, 10]],
    )
    # In the upper segment P is 0 for A, and 1 for the others, so the draws are certain.
    assert state.probabilities() == pytest.approx(np.array([[(4 / 5) ** 2, 1, 1, 1], [0, 1, 1, 1]]))
    first = Examinees(Streams.of(0, [0]), np.array([0]))
    log = Log.blank(1, 2, np.array([-1.0, 0.0, 1.0]))
    log.item[0], log.segment[0], log.final.theta[0], log.last_posterior[0] = (
        [0, 1],
        [0, 1],
        0.5,
        [0.1, 0.2, 0.7],
    )
    return state.after(Eligibility(control, design.program, state, first).update(log))


def test_the_update_worked_step_by_step():
    state = one_update("hard")
    # 1. The upper segment fades: n = 9, α = (7.2, 3.6, 1.8, 0), ρ = (0, 9, 9, 9).
    # 2. It gains the examinee, the two items, and an eligible draw for all but A.
    assert state.n == pytest.approx([10, 10])
    assert state.given[1] == pytest.approx([8.2, 4.6, 1.8, 0])
    assert state.eligible[1] == pytest.approx([0, 10, 10, 10])
    # 3. Spike: A was given in the lower segment though banned in the upper, so it counts in the lower too.
    assert state.given[0] == pytest.approx([6, 2, 0, 0])
    assert state.spilled == pytest.approx(np.array([[0, 0, 0, 0], [1, 0, 0, 0]]))
    # 4. P = (0.4 n / α)² ρ / n where α / n is over 0.4. Elsewhere it is 0.4 ρ / α, here above 1.
    expected = [[(4 / 6) ** 2, 1, 1, 1], [0, (4 / 4.6) ** 2, 1, 1]]
    assert state.probabilities() == pytest.approx(np.array(expected))
    assert state.probabilities(replace(state.control, acceleration=1))[:, 1] == pytest.approx([1, 4 / 4.6])
    assert state.probabilities(replace(state.control, max_rate=(0.15, 0.5)))[:, 1] == pytest.approx(
        [0.75**2, 1]
    )


def test_the_bayesian_update_worked_step_by_step():
    state = one_update("bayesian")
    # The weight on the cut is split, so the shares are 0.2 and 0.8. Each segment fades by its share.
    low, high = 0.9**0.2, 0.9**0.8
    assert state.n == pytest.approx([10 * low + 0.2, 10 * high + 0.8])
    # A also gains the final segment's share, 0.8, as a spike in the lower one.
    assert state.given[0] == pytest.approx([5 * low + 0.2 + 0.8, 2 * low + 0.2, 0, 0])
    assert state.given[1] == pytest.approx([8 * high + 0.8, 4 * high + 0.8, 2 * high, 0])
    assert state.eligible[1] == pytest.approx([0, *[10 * high + 0.8] * 3])
    # B was given in the upper segment, so the lower one's share of it is spill; and A the other way round.
    assert state.spilled == pytest.approx(np.array([[0, 0.2, 0, 0], [0.8, 0, 0, 0]]))


def test_spill_slows_an_item_in_the_other_segments():
    design = sc.Design(FOUR, length=2, exposure=sc.ExposureControl(0.4, cuts=(0,), acceleration=1))
    counts = {"n": [100, 40], "given": [[30, 0, 0, 0], [25, 0, 0, 0]], "eligible": [[90] * 4, [4] * 4]}
    state = with_counts(design, spilled=[[0] * 4, [25, 0, 0, 0]], **counts)
    assert state.probabilities()[:, 0] == pytest.approx([(16 + 4) / 25 * 0.9, 16 / 25 * 0.1])
    assert state.probabilities(replace(design.exposure, spill_correction=False))[0, 0] == 1


@pytest.mark.parametrize("method", ["hard", "big-m", "bayesian"])
def test_a_batch_adds_what_its_sessions_add_one_by_one(method):
    design = sc.Design(pool_of(), length=5, exposure=sc.ExposureControl(0.3, method, (0,), fading=0.9))
    start = state = design.exposure_state().after(run(design, 10, seed=1).exposure_update())
    batch = run(design, 8, exposure=start)
    for index, scores in enumerate(batch.log.score):
        state = answer(design.start(seed=0, index=index, exposure=start), scores=scores).added_to(state)
    together = start.after(batch.exposure_update())
    for name in ("n", "feasible", "given", "eligible", "spilled", "ended", "uses"):
        assert getattr(state, name) == pytest.approx(getattr(together, name))
    assert state.usage.tests == 18


def test_an_unfinished_test_does_not_count():
    design = sc.Design(FOUR, length=2, exposure=0.6)
    with pytest.raises(sc.InputError, match="not finished"):
        answer(design.start(), 1).added_to(design.exposure_state())


@pytest.mark.parametrize("seed", range(6))
def test_as_few_bans_as_possible_are_given_up(seed):
    pool, banned = pool_of(9, seed, AREA="abc", KIND="xy"), np.random.default_rng(seed).random(9) < 0.65
    rules = [sc.Number("AREA", 1, 2), sc.Number("KIND", 2, 2), sc.Length(4)]
    design = sc.Design(pool, rules, exposure=0.5)
    tests = np.array(list(itertools.combinations(range(9), 4)))
    valid = [len({i % 3 for i in test}) == 3 and sum(test % 2) == 2 for test in tests]
    batch = run(design, 3, exposure=banning(design, banned))
    assert broken(batch) == []
    assert (batch.log.ban_relaxed == banned[batch.log.item]).all()
    assert (batch.log.ban_relaxed.sum(axis=1) == banned[tests[valid]].sum(axis=1).min()).all()


def test_a_small_big_m_trades_a_ban_for_information():
    def first(big_m):
        design = sc.Design(FOUR, length=1, exposure=sc.ExposureControl(0.5, "big-m", big_m=big_m))
        return design.start(exposure=banning(design, np.arange(4) == 0)).next_item()

    # At θ = 0, A has information 1 and B 0.5625.
    assert [first(0.43), first(0.44), first(None)] == ["A", "B", "B"]


def test_bans_are_those_of_the_current_or_the_dictated_segment():
    def first(theta, **settings):
        design = sc.Design(FOUR, length=1, exposure=sc.ExposureControl(0.5, cuts=(0,), **settings))
        lower_only = np.array([[True, False, False, False], [False] * 4])
        return design.start(start_theta=theta, exposure=banning(design, lower_only)).next_item()

    assert [first(0), first(0.01), first(0, first_segments=(2,))] == ["B", "A", "A"]


@pytest.mark.parametrize("method", ["hard", "big-m"])
def test_a_banned_passage_takes_its_items_with_it(method):
    design = sc.Design(*synthetic("passages"), exposure=sc.ExposureControl(method=method))
    passage_of, banned = design.program.passage_of, np.zeros(design.program.n_binary, dtype=bool)
    usual = np.setdiff1d(passage_of[run(design, 1).log.item], [-1])
    banned[len(design.pool) + usual] = True
    batch = run(design, 2, exposure=banning(design, banned))
    assert not np.isin(passage_of[batch.log.item], usual).any()
    assert batch.exposure_update().added.given[:, len(design.pool) :].sum() == pytest.approx(8, abs=0.01)


def test_forced_items_are_named_and_never_banned():
    pool = pool_of(12, AREA="aabbbbbbcccc")
    rules = [sc.Number("AREA == 'a'", 2, 2), sc.Include(["I2"]), sc.AllOrNone(["I2", "I3"]), sc.Length(5)]
    design = sc.Design(pool, [*rules, sc.Include(["I9"], weight=0.1)], exposure=0.3)
    assert design.forced_items() == ["I0", "I1", "I2", "I3"]
    assert not run(design, 2, exposure=banning(design, np.arange(12) < 4)).log.ban_relaxed.any()
    assert sc.Design(pool, length=11).forced_items() == []


def excess(result, but=()):
    """The most standard errors by which a rate is over the maximum, in segments of 200 or more."""
    table = result.exposure[(result.exposure.examinees >= 200) & ~result.exposure.item_id.isin(but)]
    error = np.sqrt(table.max_rate * (1 - table.max_rate) / table.examinees)
    return ((table.exposure_rate - table.max_rate) / error).max()


@pytest.mark.parametrize(
    "control",
    [
        sc.ExposureControl(0.2),
        sc.ExposureControl(0.2, "big-m"),
        sc.ExposureControl(0.2, "bayesian", cuts=()),
        sc.ExposureControl((0.15, 0.4), cuts=(0,)),
    ],
)
def test_the_maximum_holds_from_a_fresh_pool(control):
    result = sc.simulate(sc.Design(pool_of(150), length=10, exposure=control), 2500, seed=1)
    assert -2 < excess(result) < 3


def test_the_bayesian_form_holds_the_maximum_by_true_theta():
    design = sc.Design(
        pool_of(150), length=10, exposure=sc.ExposureControl(0.2, "bayesian", cuts=(-0.5, 0.5))
    )
    assert 0.18 < sc.simulate(design, 2500, seed=1).exposure.true_exposure_rate.max() < 0.245


def test_the_maximum_holds_at_variable_length():
    design = sc.Design(pool_of(150), length=14, stop=sc.StopAtSE(0.45), exposure=0.2)
    assert -2 < excess(sc.simulate(design, 1500, seed=1)) < 3


def test_the_maximum_holds_when_most_tests_give_up_a_ban():
    pool = pool_of(150)
    pairs = [sc.Number(pool.ids[2 * k : 2 * k + 2], 1, 1) for k in range(4)]
    result = sc.simulate(sc.Design(pool, pairs, length=12, exposure=0.2), 2000, seed=1)
    assert result.exposure_state.segments().bans_kept[3] < 0.1
    assert excess(result, but=pool.ids[:8]) < 3
    assert result.items.exposure_rate[:8].to_numpy() == pytest.approx(0.5, abs=0.08)


def test_a_maximum_that_cannot_hold_spreads_the_excess():
    result = sc.simulate(sc.Design(FOUR, length=2, exposure=0.4), 300, seed=1)
    assert (result.examinees.n_items == 2).all() and result.items.exposure_rate.max() < 0.62
    assert "cannot hold" in result.summary()["warnings"][0]


@needs_shared
def test_the_maximum_holds_on_a_real_pool():
    result = sc.simulate(sc.Design(*real("bayes"), exposure=0.25), 700, seed=1)
    assert excess(result) < 3
    # TestDesign reaches 0.352 under the same control, on 500 examinees.
    assert result.summary()["statistics"]["rmse"] == pytest.approx(0.352, abs=0.035)


@needs_shared
def test_science_forces_an_item_that_no_rule_names():
    pool, blueprint = real("science")
    assert sc.Design(pool, blueprint).forced_items() == ["SC00003", "SC00004", "SC00421"]
    with pytest.raises(sc.InfeasibleError):
        sc.Design(pool, blueprint).start(excluded=["SC00421"]).next_item()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_rate": 0},
        {"max_rate": 25},
        {"max_rate": True},
        {"max_rate": np.nan},
        {"max_rate": (0.2, 0.3)},
        {"max_rate": "low"},
        {"method": "soft"},
        {"cuts": (1, 0)},
        {"fading": 0},
        {"acceleration": 0.5},
        {"big_m": 10},
        {"big_m": -1, "method": "big-m"},
        {"first_segments": (0,)},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(sc.InputError):
        sc.ExposureControl(**settings)
