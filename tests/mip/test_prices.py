"""Shadow tests that are proved from row prices, against brute force and against HiGHS alone."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.shadow import row_prices as prices
from shadowcat.mip.shadow.count_prices import DisjointRows
from shadowcat.mip.shadow.nodes import SearchNodes
from shadowcat.mip.shadow.presolved import Presolved
from shadowcat.mip.shadow.row_prices import RowPrices
from tests.mip.test_shadow_optimal import SUBSETS, N, brute_force, plain_costs, random_case

CONTENT = [sc.Length(15), sc.Number("AREA", 3, 5), sc.Number("DOK", 5, 5)]


def roots(presolved, duals):
    columns = np.zeros((len(duals), len(presolved.reach)), dtype=bool)
    tight, test = duals != 0, np.arange(len(duals))
    masks = columns | presolved.forced, columns | presolved.allowed, *(columns.copy() for _ in range(3))
    return SearchNodes(test, *masks, tight, tight.copy(), duals, np.full(len(duals), -1))


def test_whatever_the_prices_a_proved_test_is_the_best_of_all_subsets(monkeypatch):
    # Without sweeps, the proof has to stand on the random prices that it is given.
    monkeypatch.setattr(DisjointRows, "priced", lambda self, column, loss, price, room_left, sweeps: price)
    rng, n, proved = np.random.default_rng(1), 1500, 0
    for _ in range(300):
        pool, blueprint = random_case(rng)
        if any(rule.what == "passage" for rule in blueprint.rules):
            continue
        program, values = compile_blueprint(pool, blueprint), rng.uniform(-1, 2, N)
        presolved, merit = Presolved(program), SUBSETS @ values - brute_force(pool, blueprint)
        shape = n, len(presolved.row_lower)
        nodes = roots(presolved, rng.normal(0, 400, shape) * (rng.random(shape) < 0.4))
        cost = plain_costs(program, np.tile(values, (n, 1)))
        settled = RowPrices(presolved, program.longest).settle(cost, nodes, np.arange(n))
        if settled.any():
            proved += 1
            assert np.isfinite(merit.max())
            assert merit[nodes.point[settled, :N] @ 2 ** np.arange(N) - 1] == pytest.approx(merit.max())
    assert proved >= 20


def test_one_group_of_rows_is_priced_between_the_last_item_in_and_the_first_out():
    area = pd.DataFrame({"AREA": list("aaaabbbbcccc")})
    pool = sc.Pool(sc.Items.of(b=np.zeros(12)), attributes=area)
    rules = [sc.Number(f"AREA == '{name}'", 1, 2) for name in "abc"]
    groups = DisjointRows(Presolved(compile_blueprint(pool, sc.Blueprint([*rules, sc.Length(1, 12)]))))
    worth = np.array([[900.0, 800, 700, 100, -100, -200, -300, -400, 500, -50, -60, -70]])
    fewest, most = np.array([[1.0, 1, 1]]), np.array([[2.0, 2, 2]])
    own = np.argsort(groups.rows)[:3]
    limits = np.zeros((2, 1, len(groups.rows)))
    limits[1], limits[:, :, own] = 12, (fewest, most)
    price = groups.priced(np.arange(12)[None], -worth, np.zeros_like(limits[0]), tuple(limits), 1)[0]
    full, short, free = price[own]
    assert 700 < full < 800 and -200 < short < -100 and free == 0


@pytest.mark.parametrize(
    ("rules", "settings", "least", "most"),
    [
        ([], {}, 0.8, 1),
        ([], {"exposure": 0.25}, 0.7, 1),
        ([sc.Enemy([str(k), str(k + 1)]) for k in range(1, 300, 2)], {"exposure": 0.25}, 0.6, 1),
        # Sorting prices neither a soft rule nor a Sum, so where one binds the test is left to HiGHS.
        ([sc.Number([str(k) for k in range(1, 30)], 5, 8, weight=0.1)], {}, 0, 0),
        ([sc.Sum("TIME", ub=800)], {}, 0.15, 0.5),
    ],
)
def test_prices_settle_the_expected_share_of_tests_and_change_none(rules, settings, least, most, monkeypatch):
    rng, settled, settle = np.random.default_rng(1), [], RowPrices.settle
    attributes = {"AREA": rng.integers(4, size=300), "DOK": rng.integers(3, size=300)}
    attributes["TIME"] = rng.uniform(20, 100, 300).round(1)
    items = sc.Items.of(a=rng.lognormal(0, 0.3, 300), b=rng.normal(size=300))
    design = sc.Design(sc.Pool(items, attributes=pd.DataFrame(attributes)), CONTENT + rules, **settings)

    def counted(self, cost, nodes, rows):
        found = settle(self, cost, nodes, rows)
        settled.extend(found if len(found) >= 40 else [])
        return found

    def run():
        return sc.simulate(design, 300 if settings else 120, seed=1, keep_shadow_tests=True).shadow_tests

    monkeypatch.setattr(RowPrices, "settle", counted)
    priced = run()
    assert len(settled) > 900 and least <= np.mean(settled) <= most
    monkeypatch.setattr(prices, "TESTS_PER_SWEEP", np.inf)
    pd.testing.assert_frame_equal(priced, run())
