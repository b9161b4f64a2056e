"""Exposure control by prices."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.shadow.caps import cap_prices
from shadowcat.studies.settings.route import RouteStudy
from tests.routing.years import assessment_of, modules_of

PRICES = sc.ExposureControl(0.25, "price")
POOL = sc.generate_pool(80, {"3PL": 1}, attributes={"AREA": list("AB")}, seed=3)


@cache
def design(**settings):
    return sc.Design(POOL, length=6, exposure=PRICES, **settings)


@cache
def run():
    return sc.simulate(design(), examinees=600, seed=1, workers=1)


def assert_held(result, rate=0.25, forced=()):
    n, given = len(result.examinees), result.responses.query("item_id not in @forced")
    assert given.item_id.value_counts().max() <= rate * n + 2 * np.sqrt(rate * (1 - rate) * n)
    assert result.summary()["statistics"]["tests_with_broken_rules"] == 0


def test_under_a_length_rule_the_first_price_is_the_lead_over_the_marginal_item():
    values = np.random.default_rng(0).random(len(POOL))
    marginal = np.sort(values)[-18]  # 6 items at a cap of 0.35 fill 17 items and part of the next
    found = cap_prices(design().program.model, values, np.arange(len(POOL)), 0.35, 100)
    np.testing.assert_allclose(found, (values - marginal).clip(0), atol=1e-9)


def test_prices_hold_the_maximum_with_few_bans_and_more_precision_than_eligibility():
    banned = sc.simulate(design().replace(exposure=0.25), examinees=600, seed=1, workers=1)
    assert_held(run())
    assert np.mean(run().examinees.se ** 2) < 0.98 * np.mean(banned.examinees.se**2)
    state = run().exposure_state
    assert (state.eligible.sum(axis=0) / state.n.sum()).mean() > 0.97


@pytest.mark.parametrize("selector", ["urry", "kl", "randomesque", "linear", "random"])
def test_every_kind_of_selector_holds_the_maximum_for_a_cohort_unlike_the_warm_up(selector):
    cohort = sc.Normal(1.5, 0.3)
    short = design().replace(selector=selector, length=3)
    assert_held(sc.simulate(short, examinees=100, population=cohort, seed=2, workers=1))


def test_prices_do_not_depend_on_the_scale_of_the_values():
    class Scaled(sc.Selector):
        def values(self, state):
            return 1024 * state.information()

    found = design(selector=Scaled()).exposure_state().prices
    np.testing.assert_allclose(found, design().exposure_state().prices, atol=1e-6)
    assert found.max() > 1


def test_a_passage_is_priced_in_place_of_its_items():
    pool = sc.generate_pool(60, {"2PL": 1}, passages=15, seed=2)
    rules = [sc.Number("", 2, 2, what="passage"), sc.Number("Per Passage", 2, 2)]
    result = sc.simulate(sc.Design(pool, rules, length=4, exposure=PRICES), examinees=100, seed=1, workers=1)
    highest = result.exposure_state.table().groupby("kind").price.max()
    assert highest["item"] == 0 < highest["passage"]
    assert result.passages.exposure_rate.max() <= 0.25 + 2 * np.sqrt(0.25 * 0.75 / 100)


def test_a_forced_item_has_no_price_and_a_narrow_rule_shares_its_excess():
    forced, *pair = POOL.ids[:3]
    rules = [sc.Include([forced]), sc.Number(f'ID %in% c("{pair[0]}", "{pair[1]}")', 1, 1)]
    result = sc.simulate(sc.Design(POOL, rules, length=4, exposure=PRICES), examinees=100, seed=1, workers=1)
    assert not result.exposure_state.prices[:, 0].any()
    assert result.items.exposure_rate[1:3].between(0.35, 0.65).all()
    assert_held(result, forced=[forced, *pair])


def test_a_live_test_from_a_saved_state_is_the_simulated_one_and_needs_no_warm_up(monkeypatch):
    saved = sc.io.exposure_to_json(run().exposure_state)
    later = sc.simulate(design(), examinees=1, seed=5, exposure_state=run().exposure_state)
    monkeypatch.setattr("shadowcat.adaptive.design.first_prices", lambda *_: pytest.fail("a second warm-up"))
    fresh = design().replace()
    state = sc.io.exposure_from_json(saved, fresh)
    session = fresh.start(seed=5, index=600, exposure=state)
    for item, score in later.responses[["item_id", "score"]].itertuples(index=False):
        session = sc.io.session_from_json(sc.io.session_to_json(session), fresh)
        assert session.next_item() == item
        session.record(score)
    np.testing.assert_allclose(session.added_to(state).prices, later.exposure_state.prices)
    assert (later.exposure_state.prices != state.prices).any()


def test_counts_carry_over_to_another_method_or_maximum_but_prices_do_not():
    state = run().exposure_state
    banning = design().replace(exposure=0.25).exposure_state(state)
    assert banning.prices is None and banning.usage.tests == 600
    looser = design().replace(exposure=sc.ExposureControl(0.5, "price"))
    np.testing.assert_array_equal(looser.exposure_state(state).prices, looser.exposure_state().prices)
    np.testing.assert_array_equal(design().exposure_state(banning).prices, design().exposure_state().prices)


@pytest.mark.parametrize("prices", [None, [1.0], [-1.0] * 7, [1e9] * 7])
def test_a_state_with_damaged_prices_is_refused(prices):
    content = json.loads(sc.io.exposure_to_json(run().exposure_state))
    content["items"][POOL.ids[4]]["prices"] = prices
    with pytest.raises(sc.InputError, match=POOL.ids[4]):
        sc.io.exposure_from_json(json.dumps(content))


def test_settings_of_bans_are_refused():
    with pytest.raises(sc.InputError, match="the price method takes no acceleration"):
        sc.ExposureControl(0.25, "price", acceleration=2)


def test_batches_do_not_change_the_tests():
    whole, split = (sc.simulate(design(), examinees=40, seed=4, batch_size=n, workers=1) for n in (40, 3))
    pd.testing.assert_series_equal(whole.responses.item_id, split.responses.item_id)


def test_a_routed_year_holds_the_maximum_in_each_module():
    plan = assessment_of(
        modules_of(rules=[sc.Length(2)]),
        {"exposure": PRICES},
        structure=sc.routing.Structure(tests=1),
    )
    result = sc.route(plan, 100, seed=1, workers=1)
    first = result.exposures["G4 T1 P1"]
    assert first.prices.any() and first.usage.tests == 100
    assert first.usage.counts.max() <= 25 + 2 * np.sqrt(0.25 * 0.75 * 100)


def test_a_module_keeps_the_exposure_settings_that_it_does_not_give():
    own = [{"max_exposure": 0.4}, {"exposure_method": "hard"}]
    keys = {"modules": "m.csv", "out": "o", "max_exposure": 0.3, "exposure_method": "price", "module": own}
    study = RouteStudy.model_validate(keys)
    found = [module.settings(study).design["exposure"] for module in study.module]
    assert found == [sc.ExposureControl(0.4, "price"), sc.ExposureControl(0.3, "hard")]


def test_the_command_runs_under_prices_and_shows_them(cli, tmp_path):
    pool = tmp_path / "pool.csv"
    pool.write_text("ID,a,b\n" + "".join(f"I{i},{1 + i / 20},{i % 5 - 2}\n" for i in range(20)))
    options = "--length", 2, "--examinees", 20, "--workers", 1, "--no-report", "--out", tmp_path / "run"
    assert "price" in cli("simulate", "--pool", pool, "--exposure-method", "prize", *options).err
    assert cli("simulate", "--pool", pool, "--exposure-method", "price", *options).status == 0
    assert sc.io.read_exposure(tmp_path / "run/exposure_state.json").control == PRICES
    assert "Method price" in cli("exposure", tmp_path / "run").out
