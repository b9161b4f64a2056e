"""SPRT and GLR, against likelihoods worked out here from the responses."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io import session_from_json, session_to_json

RNG = np.random.default_rng(5)
A, B, C = RNG.uniform(1, 2.2, 200), RNG.normal(0, 0.9, 200), RNG.uniform(0, 0.25, 200)
POOL = sc.Pool(sc.Items.of(a=A, b=B, c=C))


def running_log_likelihood(responses, theta):
    """(positions, θ)"""
    item, right = POOL.index(responses["item_id"])[:, None], responses["score"].to_numpy(int)[:, None]
    p = C[item] + (1 - C[item]) / (1 + np.exp(-A[item] * (theta - B[item])))
    return np.log(np.where(right, p, 1 - p).clip(1e-300)).cumsum(axis=0)


def by_hand(responses, test):
    """The length at which the test is first settled, or else None, and the decision."""
    reach = np.append(np.arange(0, 4, 0.005), np.arange(4, 30)) if test.name == "glr" else np.zeros(1)
    ratios = np.transpose(
        [
            running_log_likelihood(responses, cut + test.delta + reach).max(axis=1)
            - running_log_likelihood(responses, cut - test.delta - reach).max(axis=1)
            for cut in test.cuts
        ]
    )
    upper, lower = np.log((1 - test.beta) / test.alpha), np.log(test.beta / (1 - test.alpha))
    for length, row in enumerate(ratios, start=1):
        for band, (under, over) in enumerate(zip([np.inf, *row], [*row, -np.inf], strict=True)):
            if under >= upper and over <= lower:
                return length, band
    return None, int((ratios[-1] >= 0).sum())


@pytest.mark.parametrize("kind", [sc.SPRT, sc.GLR])
@pytest.mark.parametrize(("cuts", "estimator"), [([0.2], "mle"), ([0.8, -0.7], "eap")])
def test_lengths_and_decisions_equal_a_direct_calculation(kind, cuts, estimator):
    test = kind(cuts, delta=0.25, alpha=0.03, beta=0.1)
    result = sc.simulate(sc.Design(POOL, length=25, stop=test, estimator=estimator), 40, seed=2)
    assert set(result.examinees["stop_reason"]) == {test.name, "length"}
    for person in result.examinees.itertuples():
        length, decision = by_hand(result.responses[result.responses["examinee"] == person.examinee], test)
        assert (person.n_items, person.decision) == (length or 25, decision)
        assert person.stop_reason == (test.name if length else "length")


def test_error_rates_at_the_edges_are_near_the_nominal_ones():
    """Wald's bounds are a little conservative, since the ratio overshoots them."""
    pool = sc.Pool(sc.Items.of(b=np.linspace(-0.3, 0.3, 200)))
    design = sc.Design(pool, length=200, stop=sc.SPRT([0], 0.4, alpha=0.05, beta=0.1), selector="at-cut")
    low, high = sc.simulate(design, thetas=[-0.4, 0.4] * 500, seed=1).decisions.itertuples()
    assert (low.theta, high.theta) == pytest.approx((-0.4, 0.4)) and max(low.unsettled, high.unsettled) < 0.01
    assert 0.025 < low.too_high < 0.06 and 0.06 < high.too_low < 0.11
    assert low.too_low == high.too_high == 0


def test_selection_is_at_the_nearest_cut_and_follows_a_change_of_cuts():
    design = sc.Design(POOL, length=5, stop=sc.SPRT([-1, 1]), selector="at-cut", start_theta=0.2)
    assert design.start().next_item() == POOL.ids[POOL.items.information(1.0).argmax()]
    moved = design.replace(stop=sc.GLR([-0.5]))
    assert moved.start().next_item() == POOL.ids[POOL.items.information(-0.5).argmax()]


def test_a_live_test_is_decided_through_saves_and_follows_a_rescore():
    design = sc.Design(POOL, length=30, stop=sc.SPRT([0]), selector="at-cut")
    session = design.start(seed=1)
    while not session.finished:
        assert session.decision is None
        session.record(1, session.next_item())
        session = session_from_json(session_to_json(session), design)
    assert (session.stop_reason, session.decision) == ("sprt", 1)
    for item in session.items:
        session.rescore(item, 0)
    assert session.decision == 0


def test_no_answer_is_no_decision_and_the_report_survives_it(tmp_path):
    answers = pd.DataFrame(np.nan, index=range(2), columns=POOL.ids)
    answers.iloc[0] = 0
    result = sc.simulate(sc.Design(POOL, length=8, stop="glr"), responses=answers, seed=1)
    assert result.examinees["decision"].tolist() == [0, pd.NA]
    sc.write_results(result, tmp_path)
    sc.report.write_report(tmp_path)
    assert "Decisions" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "make",
    [
        lambda: sc.SPRT([]),
        lambda: sc.SPRT(delta=0),
        lambda: sc.GLR(alpha=0.95),
        lambda: sc.Design(POOL, length=5, stop=["sprt", sc.StopAtAll(["glr"])]),
        lambda: sc.Design(POOL, length=5, selector="at-cut"),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(sc.InputError):
        make()
