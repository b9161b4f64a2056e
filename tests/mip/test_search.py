"""The search at full size against a cold MIP; its gap; bounds by examinee; the same items in any batch."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.shadow.objective import ShadowObjective
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import ShadowSolver
from tests.mip.random_designs import random_design
from tests.mip.slow_designs import SLOW_DESIGNS, slow_design
from tests.mip.test_shadow_optimal import (
    EFFORTS,
    SUBSETS,
    N,
    bounds,
    brute_force,
    limit_effort,
    plain_costs,
    random_case,
)


@pytest.mark.parametrize("name", SLOW_DESIGNS)
def test_a_binding_sum_at_full_size_matches_a_cold_mip(name):
    pool, blueprint = slow_design(name)
    program, rng = compile_blueprint(pool, blueprint), np.random.default_rng(2)
    solver, (lower, upper) = ShadowSolver(program, 60), bounds(program, 1)
    shadows = solver.blank(1)
    for position in range(program.longest // 2):
        cost = plain_costs(program, pool.items.information([rng.normal(0.5, 1 / (1 + position))]))
        shadows = solver.solve(cost, lower, upper, shadows)
        ours = solver.completed(shadows)[0]
        assert program.model.satisfied_by(ours) and not shadows.timed_out[0]
        if position == program.longest // 4:
            best = solve_mip(solver.model_for(cost[0], lower[0], upper[0], shadows))
            assert cost[0] @ ours == pytest.approx(best.objective, rel=1e-7)
        lower[
            0, np.where(shadows.chosen & ~lower, cost[:, : program.n_binary], -1)[0, : len(pool)].argmax()
        ] = 1


@pytest.mark.parametrize("seed", range(24))
def test_each_examinee_is_held_to_their_own_row_bounds(seed, monkeypatch):
    rng, n = np.random.default_rng(seed), 4
    pool, blueprint = random_case(rng)
    extra = [sc.Sum("TIME", ub=1000, id="time"), sc.Number(pool.ids[:6], 0, 6, id="first")]
    program = compile_blueprint(pool, sc.Blueprint([*blueprint.rules, *extra]))
    varying = [number for number, row in enumerate(program.rows) if row.rule in ("time", "first")]
    limit_effort(monkeypatch, EFFORTS[seed % 4], 400 if seed % 3 else 0)
    solver, loss = ShadowSolver(program, 60, varying=varying), brute_force(pool, blueprint)
    totals = np.stack(
        [SUBSETS @ pool.attributes.frame["TIME"].to_numpy(), SUBSETS[:, :6].sum(axis=1)], axis=1
    )
    shadows, values = solver.blank(n), rng.uniform(0, 2, (n, N))
    for _ in range(3):
        shadows.row_upper[:] = np.c_[rng.choice([12.05, 20.05, np.inf], n), rng.uniform(2, 5, n)]
        shadows.row_lower[:] = np.c_[rng.choice([8.05, -np.inf], n), rng.integers(0, 3, n)]
        shadows = solver.solve(plain_costs(program, values), *bounds(program, n), shadows)
        for row, chosen in enumerate(shadows.chosen[:, :N]):
            within = ((shadows.row_lower[row] <= totals) & (totals <= shadows.row_upper[row])).all(axis=1)
            merit = np.where(within, SUBSETS @ values[row] - loss, -np.inf)
            assert chosen.any() == (merit.max() > -np.inf)
            if chosen.any():
                assert merit[chosen @ 2 ** np.arange(N) - 1] == pytest.approx(merit.max(), abs=1e-5)


@pytest.mark.parametrize("gap", [0.02, 0.5])
def test_a_gap_costs_at_most_its_share_of_the_value_and_no_priority(gap):
    pool, blueprint = slow_design("timed")
    program, rng, n = compile_blueprint(pool, blueprint), np.random.default_rng(1), 6
    exact, loose, limits = ShadowSolver(program, 60), ShadowSolver(program, 60, gap), bounds(program, n)
    start, shortfalls = exact.blank(n), []
    for theta in (0, 0.1, 0.2, 1.5):
        values, banned = pool.items.information(np.full(n, theta)), rng.random((n, len(pool))) < 0.01
        objective = ShadowObjective(values, tiers=(-banned.view(np.int8),))
        best, start = (solve_by_priority(solver, objective, limits, start)[0] for solver in (exact, loose))
        assert program.model.satisfied_by(start.chosen * 1.0).all() and not (start.chosen & banned).any()
        shortfalls.append((values * best.chosen).sum(axis=1) / (values * start.chosen).sum(axis=1) - 1)
    assert 1e-6 < np.max(shortfalls) <= gap + 1e-6


def test_shadow_gap_reaches_the_solver_and_is_a_share():
    design = sc.Design(*slow_design("timed"))
    exact, loose = (sc.simulate(design.replace(shadow_gap=gap), 2, seed=1).responses for gap in (0, 0.5))
    assert list(exact["item_id"]) != list(loose["item_id"])
    with pytest.raises(sc.InputError, match="shadow_gap"):
        design.replace(shadow_gap=-0.1)


@pytest.mark.parametrize("passages", [0, 20])
@pytest.mark.parametrize("selector", ["max-info", "urry", "linear", "a-strat"])
def test_tied_items_come_the_same_live_and_in_any_batch(selector, passages):
    made = sc.generate_pool(
        160, "2PL", attributes={"AREA": list("abc"), "DOK": [1, 2]}, passages=passages, seed=3
    )
    items = sc.Items.of(a=np.tile([1.0, 1.5], 80), b=made.items.difficulty.round(0))
    frame = made.attributes.frame[["AREA", "DOK", *["STID"] * bool(passages)]].reset_index(drop=True)
    rules = [sc.Length(8, 12), sc.Number("AREA", 2, 4), sc.Number("DOK", 3, 6)]
    rules += [sc.Number("Per Passage", 3, 4)] * bool(passages)
    design = sc.Design(sc.Pool(items, attributes=frame), rules, selector=selector)
    whole = sc.simulate(design, 20, seed=1).responses
    pd.testing.assert_frame_equal(whole, sc.simulate(design, 20, seed=1, batch_size=3).responses)
    for index, (_, test) in list(enumerate(whole.groupby("examinee", sort=False)))[::5]:
        session = design.start(seed=1, index=index)
        for item, score in zip(test["item_id"], test["score"], strict=True):
            assert session.next_item() == item
            session.record(int(score))


def test_among_many_passages_check_finds_the_items_that_no_test_can_hold():
    pool = sc.generate_pool(360, "2PL", attributes={"AREA": list("abc")}, passages=60, seed=1)
    sizes = np.array([len(items) for items in pool.passage_items])
    crowded = [pool.ids[item] for item in pool.passage_items[sizes.argmin()]]
    rules = [sc.Length(12), sc.Number("Per Passage", 3, 4), sc.Number("AREA", 4, 4), sc.Number(crowded, 0, 2)]
    verdict = sc.check(pool, rules)
    assert verdict.feasible and sizes.min() >= 3 and set(verdict.unusable["item_id"]) == set(crowded)
    assert not sc.check(pool, [*rules, sc.Include(crowded[:1])]).feasible


def test_the_shortest_test_under_a_sum_is_proved_without_the_mip_solver(monkeypatch):
    """A Sum of points can be reached with part of an item less, which outweighs all values."""
    rng = np.random.default_rng(4)
    made = sc.generate_pool(150, "2PL", seed=4)
    points = rng.choice([1, 2, 3], 150, p=[0.75, 0.17, 0.08])
    pool = sc.Pool(
        made.items, attributes=pd.DataFrame({"AREA": rng.choice(list("abcde"), 150), "POINTS": points})
    )
    rules = [
        sc.Length(1, 30),
        sc.Number("AREA", 3, 7),
        sc.Sum("POINTS", 37, 42),
        sc.Number("POINTS > 2", 1, 2),
    ]
    program = compile_blueprint(pool, sc.Blueprint(rules))
    solver, limits = ShadowSolver(program, 60), bounds(program, 1)
    monkeypatch.setattr(solver, "_hand_over", lambda *_: pytest.fail("handed to the MIP solver"))
    for theta in (-1, 0, 1):
        values = pool.items.information([theta])
        cost = plain_costs(program, values, np.ones_like(values))
        found = solver.solve(cost, *limits, solver.blank(1))
        best = solve_mip(solver.model_for(cost[0], limits[0][0], limits[1][0], found))
        assert found.chosen.sum() == best.x.sum() == 18
        assert cost[0] @ found.chosen[0] == pytest.approx(best.objective, rel=1e-9)


@pytest.mark.parametrize("seed", range(16))
def test_random_designs_match_a_cold_mip_where_bans_must_be_given_up(seed):
    pool, rules, _ = random_design(seed, sizes=(80, 120))
    program, rng = compile_blueprint(pool, sc.Blueprint(rules)), np.random.default_rng(seed)
    solver, (lower, upper) = ShadowSolver(program, 60), bounds(program, 1)
    shadows = solver.blank(1)
    for share in (0.3, 0.85):
        values = pool.items.information([rng.normal()])
        cost = plain_costs(program, values, rng.random(values.shape) < share)
        shadows = solver.solve(cost, lower, upper, shadows)
        best = solve_mip(solver.model_for(cost[0], lower[0], upper[0], shadows))
        assert shadows.chosen.any() == (best.x is not None)
        if best.x is not None:
            ours = solver.completed(shadows)[0]
            assert program.model.satisfied_by(ours, 1e-6)
            assert cost[0] @ ours == pytest.approx(best.objective, abs=1e-2)
            lower[0, shadows.chosen.argmax()] = True
