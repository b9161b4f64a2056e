import sys

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.selectors import SympsonHetter
from shadowcat.streams import Streams
from tests.selectors.running import run

POOL = sc.generate_pool(80, ["3PL", "GPC"], attributes={"area": ["x", "y"]})
QUICK = SympsonHetter(rounds=3, examinees=30)


def exposure(design, n=3000):
    return np.bincount(run(design, n, seed=9).item.ravel(), minlength=len(design.pool)) / n


def test_the_lottery_passes_items_with_their_probabilities():
    pool = sc.Pool(sc.Items.of(a=[2, 1.5, 1], b=np.zeros(3)))
    selector = SympsonHetter(probabilities={"1": 0.3, "2": 0.5})
    assert exposure(sc.Design(pool, length=1, selector=selector)) == pytest.approx(
        [0.3, 0.35, 0.35], abs=0.03
    )
    # An item that fails is out for the whole test, unless the test cannot be filled without it.
    assert exposure(sc.Design(pool, length=2, selector=selector)) == pytest.approx(
        [0.65, 0.5, 0.85], abs=0.03
    )


def test_calibration_finds_the_exact_probabilities():
    pool = sc.Pool(sc.Items.of(a=[2, 1.5, 1, 0.5], b=np.zeros(4)))
    found = sc.Design(pool, length=1, selector=SympsonHetter(0.4)).selector.probabilities
    assert found == pytest.approx({"1": 0.4, "2": 0.4 / 0.6}, abs=0.04)


@pytest.mark.parametrize("rules", [[], [sc.Number("AREA", 3, 3)]])
def test_the_maximum_holds_for_new_examinees(rules):
    plain = sc.Design(POOL, [sc.Length(6), *rules])
    assert exposure(plain, 100).max() == 1
    assert 0.24 < exposure(plain.replace(selector="sympson-hetter")).max() < 0.28


def test_most_controlled_items_end_under_the_maximum():
    design = sc.Design(sc.generate_pool(300, seed=1), length=20, selector="sympson-hetter")
    rates = exposure(design, 10_000)[design.pool.index(design.selector.probabilities)]
    assert 0.235 < rates.mean() < 0.248 and rates.max() < 0.27


def test_the_default_maximum_follows_the_design():
    assert sc.Design(POOL, length=4, selector=QUICK, exposure=0.1).selector.max_rate == 0.1
    assert sc.Design(POOL, length=40, selector=QUICK).selector.max_rate == pytest.approx(0.55)


def test_a_changed_design_is_calibrated_anew_unless_probabilities_are_given():
    short = sc.Design(POOL, length=3, selector=QUICK)
    longer = short.replace(length=8).selector.probabilities
    assert longer == sc.Design(POOL, length=8, selector=QUICK).selector.probabilities
    assert longer != short.selector.probabilities
    assert (
        sc.Design(POOL, length=3, selector=SympsonHetter(probabilities=longer)).selector.probabilities
        == longer
    )


def test_a_passages_items_share_one_draw():
    pool = sc.generate_pool(4, passages=2)
    selector = SympsonHetter(probabilities={"I1": 0.5, "I2": 0.5, "I3": 0, "I4": 0})
    mask = selector.mask(
        Batch(sc.Design(pool, length=1), Examinees(Streams.of(0, range(50)), np.arange(50))).state
    )
    assert (mask[:, 0] == mask[:, 1]).all()
    assert 10 < mask[:, 0].sum() < 40


@pytest.mark.parametrize("at_terminal", [True, False])
def test_a_long_calibration_shows_its_progress_at_a_terminal(at_terminal, capsys, monkeypatch):
    monkeypatch.setattr("shadowcat.calibration.QUIET_SECONDS", -1)
    monkeypatch.setattr("sys.stderr.isatty", lambda: at_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    selector = sc.selectors.SympsonHetter(rounds=2, examinees=8)
    sc.Design(sc.generate_pool(30, seed=1), length=3, selector=selector)
    shown = capsys.readouterr().err
    assert shown.endswith("16 of 16 simulated examinees\n") if at_terminal else not shown
