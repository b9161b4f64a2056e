"""Shadow tests against brute force and against a plain MIP."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

import shadowcat as sc
from shadowcat.blueprint.checker import findings
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.shadow import relaxation
from shadowcat.mip.shadow import solver as solving
from shadowcat.mip.shadow.objective import ShadowObjective, costs
from shadowcat.mip.shadow.solver import ShadowSolver
from tests.support import REAL_POOLS, needs_shared, real

N = 12
SUBSETS = (np.arange(1, 2**N)[:, None] >> np.arange(N) & 1).astype(bool)


def random_case(rng):
    """A pool of N items and a blueprint that draws on every rule type."""
    with_passages, length = rng.random() < 0.5, int(rng.integers(3, 8))
    attributes = {"AREA": rng.choice(list("abc"), N), "TIME": rng.uniform(-1, 9, N).round(1)}
    attributes["FOES"] = [", ".join(map(str, rng.integers(1, N + 1, rng.poisson(0.4)))) for _ in range(N)]
    attributes["FOES"][0] = "7"
    passage = np.repeat(["P", "Q", "R", "S", ""], [[3, 2, 3, 2, 2], [4, 1, 3, 4, 0]][rng.integers(2)])
    passages = pd.DataFrame(
        {"STID": list("PQRS"), "WORDS": rng.integers(1, 9, 4), "LB": 1, "UB": [2, 2, 3, 1]}
    )
    pool = sc.Pool(
        sc.Items.of(b=np.linspace(-2, 2, N)), None, pd.DataFrame(attributes | {"STID": passage}), passages
    )

    def some(k, among=pool.ids):
        return list(rng.choice(list(among), k, replace=False))

    options = [
        sc.Number("AREA", int(rng.integers(2)), 3),
        sc.Number(some(5), 2, int(rng.integers(2, 4))),
        sc.Number(some(6), 1.5, 3.5),
        sc.Number(pool.ids[:5], *[int(rng.integers(2, 5))] * 2),
        sc.Sum("TIME", ub=length * rng.uniform(2, 5)),
        sc.Sum("TIME, AREA != 'a'", length * 1.5, length * 4),
        sc.Average("TIME", 3, 4.5),
        sc.Share(pool.ids[3:8], 0.3, 0.6),
        sc.Information(0.5, length * 0.16, length * 0.2),
        sc.Score(-1, length * 0.25, length * 0.4),
        sc.Include(some(1)),
        sc.Exclude(some(2)),
        sc.AllOrNone(some(3)),
        sc.Enemy("FOES"),
        *(sc.Enemy(some(int(rng.integers(2, 4)))) for _ in range(3)),
        *(sc.Enemy(some(2, pool.ids[2:6])) for _ in range(8)),
    ]
    if with_passages:
        options += [
            sc.Number("Per Passage", 2, int(rng.integers(2, 4))),
            sc.Number("Per Passage, AREA", 0, 1),
            sc.Number("Per Passage, INDEX %% 2 == 1", 1, int(rng.integers(1, 3))),
            sc.Pivot(some(2, pool.ids[:10])),
            sc.Sum("WORDS", ub=11, what="passage"),
            sc.Average("WORDS", 3, 6, what="passage"),
            sc.Include(some(1, "PQRS"), what="passage"),
            sc.Exclude(some(1, "PQRS"), what="passage"),
            sc.Enemy(some(2, "PQRS"), what="passage"),
            sc.AllOrNone(some(2, "PQRS"), what="passage"),
        ]
    rules = [rule for rule in options if rng.random() < 0.3]
    can_miss = (sc.Sum, sc.Number, sc.Enemy, sc.Include, sc.Pivot)
    rules = [replace(r, weight=0.4) if type(r) in can_miss and rng.random() < 0.15 else r for r in rules]
    rules.append(sc.Length(length - int(rng.random() < 0.3) * 2, length))
    if with_passages:
        rules.append(sc.Number("", 1, int(rng.integers(2, 5)), what="passage"))
    return pool, sc.Blueprint(rules)


def brute_force(pool, blueprint):
    """For every subset of the pool: what its soft misses cost, or inf if the checker rejects it."""
    order = np.argsort(~SUBSETS, axis=1, kind="stable")
    tests = np.where(np.take_along_axis(SUBSETS, order, axis=1), order, -1)
    weights, loss = {rule.id: rule.weight for rule in blueprint.rules}, np.zeros(len(tests))
    for found in findings(pool, blueprint, tests):
        miss = np.nan_to_num(np.maximum(found.lb - found.value, found.value - found.ub), neginf=0).clip(min=0)
        loss += weights[found.rule] * miss if found.soft else np.where(found.met, 0, np.inf)
    return loss


def bounds(program, n):
    return np.zeros((n, program.n_binary), dtype=bool), np.ones((n, program.n_binary), dtype=bool)


def plain_costs(program, values, banned=None):
    return costs(program, ShadowObjective(values, tiers=() if banned is None else (-banned.astype(int),)))[0]


def limit_effort(patch, effort, max_branches):
    """Small limits send small cases through the counts, the simplex, the branches and the MIP solver too."""
    if effort:
        for name, wide in (("FIRST_EFFORT", 1), ("FULL_EFFORT", np.inf), ("BRANCH_EFFORT", np.inf)):
            patch.setattr(solving, name, np.array([(*effort, wide)], solving.EFFORT))
        patch.setattr(solving, "WIDE", 1)
        patch.setattr(relaxation, "WORKING_COLUMNS", 1)
        patch.setattr(solving, "MAX_UNSOLVED", 2)
    patch.setattr(solving, "MAX_BRANCHES", max_branches)


# With no steps, a proof has to stand on whatever prices it starts from.
EFFORTS = [None, (0, 4000, 4000, 2048), (1, 2, 16, 8), (2, 3, 3, 2)]


@settings(max_examples=400, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from(EFFORTS), st.sampled_from([0, 2, 400, 400]), st.booleans())
def test_each_shadow_test_is_the_best_of_all_subsets(seed, effort, max_branches, random_prices):
    rng, n = np.random.default_rng(seed), 5
    pool, blueprint = random_case(rng)
    loss, program = brute_force(pool, blueprint), compile_blueprint(pool, blueprint)
    lower, upper = bounds(program, n)
    upper[:, :N] = rng.random((n, N)) > 0.07
    with pytest.MonkeyPatch.context() as patch:
        limit_effort(patch, effort, max_branches)
        solver = ShadowSolver(program, 60)
        shadows, values = solver.blank(n), rng.uniform(-0.2, 2, (n, N))
        for _ in range(4):
            values = values + rng.normal(0, rng.choice([0.01, 0.5]), (n, N))
            banned = rng.random((n, N)) < rng.choice([0, 0.3])
            if random_prices:
                shadows.prices[:] = rng.normal(0, 400, shadows.prices.shape)
            shadows = solver.solve(plain_costs(program, values, banned), lower, upper, shadows)
            for row, chosen in enumerate(shadows.chosen[:, :N]):
                within = ((lower[row, :N] <= SUBSETS) & (upper[row, :N] >= SUBSETS)).all(axis=1)
                valid = within & (loss < np.inf)
                assert chosen.any() == valid.any()
                if not valid.any():
                    continue
                bans, merit = SUBSETS @ banned[row].astype(int), SUBSETS @ values[row] - loss
                ours = chosen @ 2 ** np.arange(N) - 1
                assert valid[ours]
                assert bans[ours] == bans[valid].min()
                assert merit[ours] == pytest.approx(
                    merit[valid & (bans == bans[ours])].max(), rel=1e-6, abs=1e-6
                )
                lower[row, rng.choice(np.flatnonzero(chosen))] = True


@needs_shared
@pytest.mark.parametrize(("ban_rate", "n"), [(0, 4), (0.3, 8)])
@pytest.mark.parametrize("name", REAL_POOLS)
def test_real_pools_match_a_plain_mip(name, ban_rate, n):
    pool, blueprint = real(name)
    program, rng = compile_blueprint(pool, blueprint), np.random.default_rng(1)
    model, solver = program.model, ShadowSolver(program, 60)
    (lower, upper), shadows, theta = bounds(program, n), solver.blank(n), np.zeros(n)
    banned = rng.random(lower.shape) < ban_rate
    for position in range(program.longest):
        values = pool.items.information(theta)
        shadows = solver.solve(plain_costs(program, values, banned), lower, upper, shadows)
        assert model.satisfied_by(shadows.chosen * 1.0).all()
        row = position % n
        plain = np.append(values[row], np.zeros(program.n_passages)) - 100 * banned[row]
        best = milp(
            -plain,
            constraints=LinearConstraint(model.matrix, model.row_lower, model.row_upper),
            integrality=1,
            bounds=Bounds(lower[row], upper[row]),
            options={"mip_rel_gap": 0},
        )
        information = values[row] @ shadows.chosen[row, : len(pool)]
        assert plain @ shadows.chosen[row] == pytest.approx(-best.fun, abs=1e-6 * information)
        unused = (shadows.chosen & ~lower)[:, : len(pool)]
        lower[np.arange(n), np.where(unused, values, -1).argmax(axis=1)] = True
        theta = theta + rng.normal(0, 1 / (1 + position), n)


@pytest.mark.parametrize("seed", range(8))
def test_ties_break_the_same_way_from_any_start_and_in_the_mip_solver(seed, monkeypatch):
    rng, n = np.random.default_rng(seed), 120
    attributes = {"AREA": rng.integers(0, 4, n), "KIND": rng.integers(0, 3, n), "T": rng.integers(1, 5, n)}
    pool = sc.Pool(sc.Items.of(b=rng.choice([-1.0, 0.0, 1.0], n)), attributes=pd.DataFrame(attributes))
    rules = [sc.Length(12), sc.Number("AREA", 3, 3), sc.Number("KIND", 4, 4), sc.Sum("T", 19, 21)]
    program = compile_blueprint(pool, sc.Blueprint(rules))
    solver, (lower, upper) = ShadowSolver(program, 60), bounds(program, 6)
    elsewhere = solver.solve(plain_costs(program, rng.random((6, n))), lower, upper, solver.blank(6))
    cost = plain_costs(program, pool.items.information([0.0]))
    answers = [solver.solve(cost, lower[:1], upper[:1], elsewhere.take([row])).chosen for row in range(6)]
    limit_effort(monkeypatch, EFFORTS[-1], 0)
    answers += [solver.solve(cost, lower[:1], upper[:1], elsewhere.take([row])).chosen for row in range(6)]
    assert len({answer.tobytes() for answer in answers}) == 1


@pytest.mark.parametrize("rules", [[], [sc.Enemy(["1", "2"])]])
def test_ties_keep_pool_order(rules):
    pool = sc.Pool(sc.Items.of(b=np.zeros(500)))
    program = compile_blueprint(pool, sc.Blueprint([sc.Length(4), *rules]))
    solver, cost = ShadowSolver(program, 60), plain_costs(program, pool.items.information([0.0]))
    chosen = solver.solve(cost, *bounds(program, 1), solver.blank(1)).chosen
    assert list(np.flatnonzero(chosen)) == ([0, 2, 3, 4] if rules else [0, 1, 2, 3])


def test_a_solve_out_of_time_keeps_a_valid_test_and_says_so(monkeypatch):
    rng = np.random.default_rng(0)
    time = rng.uniform(1, 9, 200)
    pool = sc.Pool(sc.Items.of(b=np.zeros(200)), attributes=pd.DataFrame({"T": time}))
    program = compile_blueprint(pool, sc.Blueprint([sc.Length(20), sc.Sum("T", ub=100)]))
    patient, limits = ShadowSolver(program, 60), bounds(program, 1)
    first = patient.solve(plain_costs(program, -time[None]), *limits, patient.blank(1))
    hard = plain_costs(program, time[None] + rng.normal(0, 0.01, 200))
    limit_effort(monkeypatch, EFFORTS[-1], 400)
    hurried = ShadowSolver(program, 1e-9).solve(hard, *limits, first)
    assert hurried.timed_out.all() and not first.timed_out.any()
    assert hurried.chosen.sum() == 20 and time @ hurried.chosen[0] <= 100
