"""Odd units and many priorities, against a lexicographic comparison of all subsets."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.shadow.objective import ShadowObjective
from shadowcat.mip.shadow.priorities import solve_by_priority
from shadowcat.mip.shadow.solver import ShadowSolver
from shadowcat.mip.shadow.target import solve_to_target
from tests.mip.test_shadow_optimal import SUBSETS, N, bounds, brute_force


def odd_case(rng, n):
    unit, longest = 10.0 ** rng.choice([-6, -3, 0, 3, 6, 9]), int(rng.integers(4, 8))
    attributes = {"AREA": rng.choice(list("abc"), N), "TIME": rng.uniform(1, 9, N) * unit}
    pool = sc.Pool(sc.Items.of(b=np.zeros(N)), attributes=pd.DataFrame(attributes))
    weight, middle = rng.choice([10, 0.01, 0.1 / unit]), longest * rng.uniform(2.5, 6) * unit
    rules = [
        sc.Length(longest - int(rng.integers(3)), longest),
        sc.Number("AREA", 0, 3),
        sc.Enemy(list(rng.choice(pool.ids, 2, replace=False))),
        sc.Sum("TIME", middle * rng.choice([0, 0.9]), middle, weight=weight if rng.random() < 0.8 else None),
    ]
    tiers = [
        rng.choice([-1, 1], (n, 1)) * (rng.random((n, N)) < rng.choice([0.15, 0.5, 1]))
        for _ in range(rng.choice([0, 2, 4, 6, 14]))
    ]
    penalty = (rng.random((n, N)) < 0.2) * rng.choice([0, 0.5, 1e9])
    values = rng.uniform(1, 1 + rng.choice([1e-3, 1]), (n, N)) * rng.choice([1e-3, 1])
    return pool, sc.Blueprint(rules), ShadowObjective(values, penalty, tuple(tiers))


def best_on_the_tiers(valid, tiers):
    for tier in reversed(tiers):
        count = SUBSETS @ tier
        valid = valid & (count == count[valid].max(initial=-N))
    return valid


@pytest.mark.parametrize("seed", range(60))
def test_shadow_tests_are_lexicographically_best(seed):
    rng, n = np.random.default_rng(seed), 3
    pool, blueprint, objective = odd_case(rng, n)
    loss, program = brute_force(pool, blueprint), compile_blueprint(pool, blueprint)
    solver, (lower, upper) = ShadowSolver(program, 60), bounds(program, n)
    shadows = solver.blank(n)
    for _ in range(2):
        objective.values[:] = rng.permuted(objective.values, axis=1)
        shadows, rank = solve_by_priority(solver, objective, (lower, upper), shadows)
        for row, chosen in enumerate(shadows.chosen):
            tiers = [tier[row] for tier in objective.tiers]
            best = best_on_the_tiers((lower[row] <= SUBSETS).all(axis=1) & (loss < np.inf), tiers)
            assert chosen.any() == best.any()
            if not best.any():
                continue
            own = objective.values[row] - objective.penalty[row]
            ours, merit = chosen @ 2 ** np.arange(N) - 1, SUBSETS @ own - loss
            assert best[ours]
            assert merit[ours] == pytest.approx(merit[best].max(), rel=1e-6)
            if objective.penalty[row].max() < 1e-3:
                assert rank[row, :N].argmax() == np.lexsort([own, *tiers])[-1]
            lower[row, rng.choice(np.flatnonzero(chosen))] = True


@pytest.mark.parametrize(("items", "slack"), [(5.5, 0), (5.5, 0.3), (1, 0.1), (9, 0.1)])
@pytest.mark.parametrize("seed", range(12))
def test_a_target_is_approached_after_every_priority(seed, items, slack):
    pool, blueprint, objective = odd_case(np.random.default_rng(seed), 1)
    loss, program = brute_force(pool, blueprint), compile_blueprint(pool, blueprint)
    goal, tolerance = items * objective.values.mean(), slack * objective.values.mean()
    solver = ShadowSolver(program, 60)
    chosen = solve_to_target(
        solver, objective, (goal, tolerance), bounds(program, 1), solver.blank(1)
    ).chosen[0]
    best = best_on_the_tiers(loss < np.inf, [tier[0] for tier in objective.tiers])
    assert chosen.any() == best.any()
    if best.any():
        ours = chosen @ 2 ** np.arange(N) - 1
        distance = (
            np.abs(SUBSETS @ objective.values[0] - goal).clip(min=tolerance)
            + SUBSETS @ objective.penalty[0]
            + loss
        )
        assert best[ours]
        assert distance[ours] == pytest.approx(distance[best].min(), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-3, 1e3, 1e6])
def test_a_soft_sum_that_no_test_misses_changes_nothing(unit):
    rng = np.random.default_rng(4)
    items = sc.Items.of(a=rng.uniform(0.6, 2, 80), b=rng.normal(size=80))
    pool = sc.Pool(items, attributes=pd.DataFrame({"TIME": rng.uniform(1, 9, 80) * unit}))
    people = pd.DataFrame({"true_theta": [-1.0, 0.3, 1.5], "avoided": [list(pool.ids[:12])] * 3})
    given = [
        sc.simulate(sc.Design(pool, [sc.Length(8, 12), *more]), thetas=people, seed=1).responses["item_id"]
        for more in ([], [sc.Sum("TIME", ub=110 * unit, weight=10)])
    ]
    assert list(given[0]) == list(given[1])


@pytest.mark.parametrize("seed", range(20))
def test_fixed_and_short_forms_are_best_whatever_the_units(seed):
    rng = np.random.default_rng(seed)
    plain, blueprint, _ = odd_case(rng, 1)
    items = sc.Items.of(a=rng.uniform(1, 1.1, N), b=rng.normal(0, 0.3, N))
    pool = sc.Pool(items, attributes=plain.attributes.frame[["AREA", "TIME"]])
    merit = SUBSETS @ items.information([0.0])[0] - brute_force(pool, blueprint)
    if merit.max() == -np.inf:
        with pytest.raises(sc.InfeasibleError):
            sc.assemble(pool, blueprint)
        return
    for ids in (
        sc.assemble(pool, blueprint, theta=0).items[1],
        sc.shorten(pool, blueprint, thetas=[0]).item_ids,
    ):
        assert merit[pool.mask(ids) @ 2 ** np.arange(N) - 1] == pytest.approx(merit.max(), rel=1e-6)
