"""Panels assembled to their routes, against brute force."""

from itertools import permutations

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.forms import Module, Panel, Route, TargetScore

MODULES = [Module("R", 1, 1), Module("H", 2, 2), Module("E", 2, 2)]
POINTS = {"E": [-1.5, -0.5], "H": [0.5, 1.5]}
ROUTES = [Route(["R", name], objective="maximin", theta=theta) for name, theta in POINTS.items()]
EVERY = np.array(list(permutations(range(8), 5)))  # R, H, H, E, E
ON_ROUTE = {"E": EVERY[:, [0, 3, 4]], "H": EVERY[:, :3]}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("tolerance", [np.inf, 0.02])
def test_the_weakest_route_is_best_with_modules_equal_at_the_cut(seed, tolerance):
    pool = sc.generate_pool(8, "2PL", seed=seed)
    information = pool.items.information
    least = np.min([information(t)[ON_ROUTE[m]].sum(axis=1) for m in POINTS for t in POINTS[m]], axis=0)
    lead = information(0.2)[EVERY[:, 1:]] @ [1, 1, -1, -1]
    result = sc.assemble(pool, panel=Panel(MODULES, ROUTES, [[0.2]], tolerance))
    assert result.objective == pytest.approx(least[np.abs(lead) <= tolerance].max())
    assert result.targets["value"].min() == pytest.approx(result.objective)
    heights = {name: information(0.2)[pool.index(result.items[f"1-{name}"])].sum() for name in "HE"}
    (reported,) = result.rules.query("rule == 'routing H minus E'")["value"]
    assert reported == pytest.approx(heights["H"] - heights["E"])


def test_route_targets_and_a_modules_own_objective_are_summed():
    pool = sc.generate_pool(8, "2PL", seed=3)
    routes = [
        Route(["R", m], objective=TargetScore(theta=0, target=t, tolerance=0))
        for m, t in (("E", 3), ("H", 0))
    ]
    result = sc.assemble(pool, panel=Panel([Module("R", 1, 1, theta=0), *MODULES[1:]], routes))
    score = pool.items.expected_score(0)
    miss = np.maximum(3 - score[ON_ROUTE["E"]].sum(axis=1), score[ON_ROUTE["H"]].sum(axis=1))
    assert result.objective == pytest.approx((pool.items.information(0)[EVERY[:, 0]] - miss).max())
    assert any("on route R+E missed" in warning for warning in result.warnings)


def test_assembled_panels_run():
    pool = sc.generate_pool(14, "2PL", seed=3)
    built = sc.assemble(pool, panel=Panel(MODULES, ROUTES), forms=2, gap=0.2)
    assert dict(zip(built.forms["module"], built.forms["stage"], strict=True)) == {"R": 1, "H": 2, "E": 2}
    result = sc.simulate(sc.Design(pool, panels=sc.read_panels(built.forms)), 10, seed=1)
    for person, (_, ids) in zip(
        result.examinees.itertuples(), result.responses.groupby("examinee")["item_id"], strict=True
    ):
        assert list(ids) == [
            item for m in person.route.split("+") for item in built.items[f"{person.panel}-{m}"]
        ]


def test_modules_that_cannot_be_equal_are_named():
    pool = sc.Pool(sc.Items.of(a=[1.0, 2.0, 3.0], b=[0.0, 0.0, 0.0]))
    panel = Panel([Module("R", 1, 1), Module("E", 2, 1), Module("H", 2, 1)], (), [0], 0.1)
    with pytest.raises(sc.InfeasibleError, match="routing H minus E"):
        sc.assemble(pool, panel=panel)
