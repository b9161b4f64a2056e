"""Every selector under content rules, passages and exposure control."""

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.adaptive import selectors
from tests.selectors.running import CLASSIC, run
from tests.support import broken_rules, needs_shared, real

EVERY = [*CLASSIC, "sympson-hetter"]
POOL = sc.generate_pool(
    72,
    ["2PL", "3PL", "GPC", "GR"],
    attributes={"area": ["x", "y"], "level": [1, 2, 3]},
    passages=12,
    standalone=12,
)
RULES = [
    sc.Length(8),
    sc.Number("", 2, 2, what="passage"),
    sc.Number("Per Passage", 2, 3),
    sc.Number("AREA", 4, 4),
    sc.Enemy(["I01", "I02", "I70"]),
]


def quick(name):
    return selectors.SympsonHetter(rounds=2, examinees=4) if name == "sympson-hetter" else name


def assert_valid(design, items):
    assert not broken_rules(design.pool, design.blueprint, items)


@needs_shared
@pytest.mark.parametrize("pool", ["naep_math", "mars", "reading"])
@pytest.mark.parametrize("name", EVERY)
def test_real_blueprints_pass_the_checker(name, pool):
    design = sc.Design(*real(pool), selector=quick(name))
    assert_valid(design, run(design, 2).item)


@pytest.mark.parametrize("name", EVERY)
def test_mixed_pool_with_passages_and_exposure_control(name):
    def simulate(exposure):
        design = sc.Design(POOL, RULES, selector=quick(name), exposure=exposure)
        return sc.simulate(design, thetas=np.zeros(40), seed=1).summary()["statistics"]

    free, controlled = simulate(None), simulate(sc.ExposureControl(0.4, cuts=()))
    assert free["tests_with_broken_rules"] == controlled["tests_with_broken_rules"] == 0
    assert controlled["max_exposure"] < 0.7


@pytest.mark.parametrize("name", ["randomesque", "54321", "a-strat-b-block", "cluster", "linear"])
@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ([sc.Order("LEVEL")], {}),
        ([sc.Order("STINDEX", what="passage")], {}),
        ([sc.FieldTest(["I71", "I72"], 1)], {}),
        ([sc.Order("LEVEL")], {"refresh": "passage"}),
        ([], {"refresh": "none"}),
        ([sc.Length(8, 11)], {"stop": sc.StopAtSE(0.45)}),
    ],
    ids=["item order", "passage order", "field test", "by passage", "one shadow test", "variable length"],
)
def test_other_kinds_of_design(name, rules, settings):
    others = [sc.Number("AREA", 4, 6), *RULES[1:3]] if "stop" in settings else RULES
    design = sc.Design(POOL, [*rules, *others], selector=name, **settings)
    assert_valid(design, run(design, 6).item)


def test_a_mask_gives_way_before_a_rule():
    pool = sc.generate_pool(40, "2PL")
    steep = pool.ids[np.argsort(pool.items.a[:, 0])[20:]]
    rules = [sc.Length(4), sc.Number(steep, 3, 4)]
    log = run(sc.Design(pool, rules, selector=selectors.AStrat(strata=2)), 5)
    assert (np.isin(pool.ids[log.item], steep) == [False, True, True, True]).all()


def test_a_list_gives_way_before_a_rule():
    pool = sc.generate_pool(9)
    rules = [sc.Length(3), sc.Enemy(["I5", "I2"])]
    items = run(sc.Design(pool, rules, selector=selectors.Linear(["I5", "I2", "I8"])), 1).item
    assert pool.ids[items[0]].tolist() == ["I5", "I8", "I1"]


@pytest.mark.parametrize("name", EVERY)
def test_defaults_work_from_the_command_line(name, cli, tmp_path):
    made = cli("generate", "--items", 40, "--model", "3PL,GPC,GR", "--out", tmp_path / "pool")
    words = ["--pool", tmp_path / "pool/pool.csv", "--length", 4, "--examinees", 5, "--no-report"]
    done = cli("simulate", *words, "--selector", name, "--out", tmp_path / "run")
    assert (made.status, done.status) == (0, 0), done.err
    assert f'"{name}"' in (tmp_path / "run/summary.json").read_text()


def test_every_named_selector_is_exported():
    own = {kind for kind in sc.Selector.choices().values() if kind.__module__.startswith("shadowcat.")}
    assert own <= {getattr(selectors, name) for name in selectors.__all__}
