"""Pool advice against brute force, and against one plain MIP for each relaxed blueprint."""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms.advice import rule_costs
from shadowcat.forms.advice import rule_costs as relaxing
from shadowcat.forms.advice.advise import advise, advise_modules
from shadowcat.mip.model.highs import solve_mip
from shadowcat.mip.model.program import compile_blueprint
from tests.support import broken_rules, needs_shared, real

THETA = np.arange(-2.0, 3)
WEIGHT = np.exp(-(THETA**2) / 2) / np.exp(-(THETA**2) / 2).sum()


def by_counting(pool, rules):
    tests = np.array(list(combinations(range(len(pool)), 4)))
    broken = broken_rules(pool, sc.Blueprint(rules), tests).values()
    valid = tests[~np.any([np.zeros(len(tests), bool), *broken], axis=0)]
    return pool.items.information(THETA)[:, valid].sum(axis=2).max(axis=1)


def by_mip(pool, rules):
    model = compile_blueprint(pool, sc.Blueprint(rules)).model
    costs = np.pad(pool.items.information(THETA), ((0, 0), (0, len(model.cost) - len(pool))))
    return np.array([solve_mip(replace(model, cost=cost)).objective for cost in costs])


def check_costs(pool, rules, best, names):
    advice, base = advise(pool, rules, time_limit=600), best(pool, rules)
    costs = advice.rules.set_index("rule")
    for name in names:
        lost = (best(pool, [rule for rule in rules if rule.id != name]) - base) @ WEIGHT
        assert costs.loc[name, ["cost", "gain"]].tolist() == pytest.approx(
            [lost, lost / (base @ WEIGHT)], abs=1e-4
        )
    assert costs["exact"].all() and costs["cost"].is_monotonic_decreasing
    assert advice.information.set_index("theta").loc[THETA, "information"].tolist() == pytest.approx(base)


@pytest.mark.parametrize("seed", range(8))
def test_costs_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    attributes = pd.DataFrame({"AREA": np.arange(12) % 3, "TIME": rng.integers(1, 8, 12)})
    pool = sc.Pool(sc.Items.of(a=rng.uniform(0.5, 2.5, 12), b=rng.normal(size=12)), range(12), attributes)
    pairs = rng.permutation(12).reshape(6, 2)
    rules = [sc.Length(4), sc.Number("AREA", 1, 2), sc.Sum("TIME", ub=16), sc.AllOrNone(pairs[0])]
    rules = sc.Blueprint([*rules, *map(sc.Enemy, pairs[1:5]), sc.Exclude(pairs[5][:1])]).rules
    check_costs(pool, rules, by_counting, [rule.id for rule in rules[1:]])


def test_costs_with_passages():
    rng = np.random.default_rng(1)
    attributes = pd.DataFrame({"STID": [*"AAAABBBCCCDD", None, None], "AREA": np.arange(14) % 2})
    pool = sc.Pool(sc.Items.of(a=rng.uniform(0.5, 2.5, 14), b=rng.normal(size=14)), range(14), attributes)
    rules = [sc.Length(5), sc.Number("", 2, 2, what="passage"), sc.Number("Per Passage", 2, 3)]
    rules += [
        sc.Number("AREA", 2, 3),
        sc.Enemy(["A", "B"], what="passage"),
        sc.Exclude(["D"], what="passage"),
    ]
    rules = sc.Blueprint(rules).rules
    check_costs(pool, rules, by_mip, [rule.id for rule in rules[1:]])
    assert advise(pool, rules).unused.set_index("item_id")["reason"].to_dict() == dict.fromkeys(
        ["10", "11"], "barred by C6"
    )


def test_a_rule_that_is_slack_at_the_optimum_can_still_cost():
    """The best test uses 2 of the 5 minutes allowed, yet the better item needs 6."""
    pool = sc.Pool(sc.Items.of(a=[2, 1], b=[0, 0]), "ab", pd.DataFrame({"TIME": [6, 2]}))
    lost = np.diff(pool.items.information(THETA)[:, ::-1]).clip(min=0)[:, 0] @ WEIGHT
    assert advise(pool, [sc.Length(1), sc.Sum("TIME", ub=5)]).rules["cost"].item() == pytest.approx(lost)


def test_a_soft_rule_costs_what_is_given_up_for_it():
    pool = sc.Pool(sc.Items.of(a=[2, 1], b=[0, 0]), "ab")
    hard, heavy, light = (
        advise(pool, [sc.Length(1), sc.Include(["b"], weight=weight)]).rules["cost"].item()
        for weight in (None, 9, 1e-4)
    )
    assert heavy == pytest.approx(hard) and hard > 0.3
    assert light == 0


@needs_shared
@pytest.mark.parametrize(
    ("name", "rules"), [("science", ["C34", "C7", "C2", "C33"]), ("fatigue", ["C2", "C11", "C14", "C40"])]
)
def test_costs_on_real_pools(name, rules):
    pool, blueprint = real(name)
    check_costs(pool, blueprint.rules, by_mip, rules)


def test_enemy_rules_that_never_bind_take_no_solve(monkeypatch):
    rng, sizes, solver = np.random.default_rng(0), [], relaxing.ShadowSolver
    pool = sc.Pool(sc.Items.of(a=rng.uniform(0.5, 2, 600), b=rng.normal(size=600)))
    rules = [sc.Length(10), *(sc.Enemy(rng.choice(pool.ids, 2, replace=False)) for _ in range(2000))]
    monkeypatch.setattr(
        relaxing, "ShadowSolver", lambda p, limit: sizes.append(len(p.rows)) or solver(p, limit)
    )
    costs = advise(pool, rules, time_limit=600).rules
    assert len(costs) == 2000 and (costs["cost"] > 0).any()
    assert len(sizes) < 30 and max(sizes) < 30


def test_thin_spots_and_unused_items():
    area = ["wide"] * 20 + ["weak"] * 8 + ["rare"] * 2
    items = sc.Items.of(a=[1.5] * 20 + [0.4] * 8 + [1.5] * 2, b=[-1.0] * 30)
    pool = sc.Pool(items, range(30), pd.DataFrame({"AREA": area}))
    rules = [sc.Length(4), sc.Number("AREA", 1, 2), sc.Exclude(["0"], id="old")]
    advice = advise(pool, rules, used=[n for n in range(30) if n not in (0, 5, 21)])
    content = advice.content.set_index("content")
    assert content["thin"].to_dict() == {
        'AREA == "weak"': True,
        'AREA == "rare"': True,
        'AREA == "wide"': False,
    }
    assert content["exposure"].tolist() == pytest.approx([1 / 8, 1 / 2, 1 / 19])
    assert advice.information.query("~thin")["theta"].tolist() == [-2, -1.5, -1, -0.5, 0]
    assert advice.unused[["item_id", "reason"]].to_numpy().tolist() == [
        ["0", "barred by old"],
        ["5", "never chosen"],
        ["21", "never chosen"],
    ]
    assert advice.unused["peak_information"].tolist() == pytest.approx([0.5625, 0.5625, 0.04])
    assert advise(pool, rules).unused["item_id"].tolist() == ["0"]


def test_what_time_leaves_unmeasured_is_not_called_free():
    pool = sc.Pool(sc.Items.of(a=[2, 1], b=[0, 0]), "ab")
    advice = advise(pool, [sc.Length(1), sc.Include(["b"])], time_limit=0)
    assert advice.rules["cost"].isna().all() and not advice.rules["exact"].any()


def test_modules_that_share_a_pool_list_an_unused_item_once():
    pool = sc.Pool(sc.Items.of(a=[2, 1, 1], b=[0, 0, 0]), "abc")
    one, two = (sc.Blueprint([sc.Length(1), sc.Include([name])]) for name in "ab")
    advice = advise_modules({"easy": (pool, one), "hard": (pool, two)}, ["a", "b", "elsewhere"])
    assert advice.rules["module"].tolist() == ["hard", "easy"]
    assert advice.unused["item_id"].tolist() == ["c"]


def test_compiling_the_search_takes_none_of_the_time(monkeypatch):
    from numba.core.compiler_lock import global_compiler_lock

    pool, rules = sc.generate_pool(20, seed=1), [sc.Length(5), sc.Number("INDEX <= 3", 3, 3)]
    expected, solve, waits = sc.forms.advise(pool, rules).rules, rule_costs.solve_by_priority, [1.2]

    def compiling(*arguments):
        with global_compiler_lock:
            time.sleep(waits.pop() if waits else 0)
        return solve(*arguments)

    monkeypatch.setattr(rule_costs, "solve_by_priority", compiling)
    assert expected["cost"][0] > 0
    assert sc.forms.advise(pool, rules, time_limit=1).rules.equals(expected)
