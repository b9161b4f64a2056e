"""Running panels, against the exact recursion and against routing worked out from the responses."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc

POOL = sc.Pool(
    sc.Items.of(a=np.tile([0.9, 1.4, 1.1, 1.7], 12), b=np.tile(np.linspace(-2.3, 2.3, 24), 2), c=0.1),
    [f"i{n}" for n in range(48)],
)
LAYOUT = {"R": (1, 10), "H2": (2, 15), "E2": (2, 5), "M3": (3, 34), "H3": (3, 43), "E3": (3, 25)}
ROUTES = [["R", "E2", "E3"], ["R", "E2", "M3"], ["R", "H2", "M3"], ["R", "H2", "H3"]]


def modules(panel="1", shift=0):
    return [
        sc.FixedModule(name, stage, POOL.ids[(first + shift + np.arange(4)) % 48], panel)
        for name, (stage, first) in LAYOUT.items()
    ]


PANELS = sc.Panels(modules(), ROUTES)
TWO = sc.Panels(modules("A") + modules("B", 24), ROUTES)


def of(*names):
    return POOL.items.subset(np.concatenate([LAYOUT[name][1] + np.arange(4) for name in names]))


def right(items, theta):
    return items.c + (1 - items.c) / (1 + np.exp(-items.a[:, 0] * (theta - items.b[:, 0])))


def exact_shares(theta, first_cut, later_cuts):
    """Lord and Wingersky's recursion, carried along each route for the sums that stay on it."""

    def extended(chances, name):
        for p in right(of(name), theta):
            chances = np.convolve(chances, [1 - p, p])
        return chances

    shares, router = {}, extended([1.0], "R")
    up = np.arange(5) >= right(of("R"), first_cut).sum()
    for second, stays, cut, thirds in [("E2", ~up, 0, ("E3", "M3")), ("H2", up, 1, ("M3", "H3"))]:
        chances = extended(router * stays, second)
        high = np.arange(9) >= right(of("R", second), later_cuts[cut]).sum()
        shares |= {f"R+{second}+{m}": chances[on].sum() for m, on in zip(thirds, (~high, high), strict=True)}
    return pd.Series(shares)


@pytest.mark.parametrize("theta", [-1.0, 0.6])
def test_route_shares_agree_with_the_exact_recursion(theta):
    design = sc.Design(POOL, panels=PANELS, route_by="number-correct", routing_cuts=[[0.1], [-0.8, 0.7]])
    routes = sc.simulate(design, thetas=np.full(6000, theta), seed=1, workers=1).routes.set_index("route")
    exact = exact_shares(theta, 0.1, (-0.8, 0.7))
    assert (np.abs(routes["share"] - exact) <= 3.5 * np.sqrt(exact * (1 - exact) / 6000)).all()
    assert set(routes.index) == set(exact.index) and routes["examinees"].sum() == 6000


@pytest.mark.parametrize("cuts", [None, {"2": 0.3, "3": [-0.2, 0.9]}])
def test_information_routing_follows_the_interim_estimate(cuts):
    result = sc.simulate(sc.Design(POOL, panels=PANELS, routing_cuts=cuts), 40, seed=2)
    for _, test in result.responses.groupby("examinee"):
        second, third = test["module"].iloc[[4, 8]]
        later = (("E3", "M3"), -0.2) if second == "E2" else (("M3", "H3"), 0.9)
        for taken, at, (pair, cut) in [(second, 3, (("E2", "H2"), 0.3)), (third, 7, later)]:
            theta = test["theta"].iloc[at]
            given = test.iloc[: at + 1]
            scores = np.full((1, len(POOL)), np.nan)
            scores[0, POOL.index(given["item_id"])] = given["score"]
            assert theta == pytest.approx(sc.score(POOL, scores).examinees["theta"][0], abs=1e-6)
            gain = of(pair[1]).information(theta).sum() - of(pair[0]).information(theta).sum()
            assert taken == pair[int(theta >= cut if cuts else gain > 0)]
        assert list(test["item_id"]) == [
            f"i{LAYOUT[m][1] + k}" for m in ("R", second, third) for k in range(4)
        ]
    assert result.examinees["route"].nunique() == 4 and set(result.examinees["stop_reason"]) == {"length"}


def test_default_cuts_are_where_information_crosses():
    routing = sc.simulate(sc.Design(POOL, panels=PANELS, route_by="number-correct"), 5, seed=1).routing
    cuts = routing.dropna(subset="lowest_theta")
    for easier, row in zip(["E2", "E3", "M3"], cuts.itertuples(), strict=True):
        heights = [of(name).information(row.lowest_theta).sum() for name in (easier, row.module)]
        assert heights[0] == pytest.approx(heights[1])
        assert row.lowest_score == np.ceil(right(of(*row.taken.split("+")), row.lowest_theta).sum())


def test_panels_rotate_and_give_way_to_exclusions():
    design = sc.Design(POOL, panels=TWO)
    people = pd.DataFrame({"true_theta": 0.0, "excluded": ["", "", "i18", "", "", ""]})
    result = sc.simulate(design, thetas=people, seed=1, batch_size=4)
    assert "".join(result.examinees["panel"]) == "ABBBAB"
    assert result.panel_modules.query("module == 'R'")["exposure_rate"].tolist() == [2 / 6, 4 / 6]
    assert design.start(index=0, avoided=["i18"]).panel == "B"
    with pytest.raises(sc.InfeasibleError, match="every panel"):
        design.start(excluded=["i10"])


@pytest.mark.parametrize("route_by", ["information", "number-correct"])
def test_a_live_test_saved_at_every_item_is_the_simulated_one(route_by):
    design = sc.Design(POOL, panels=TWO, route_by=route_by)
    result = sc.simulate(design, thetas=[-2, 2], seed=3)
    for index, (_, rows) in enumerate(result.responses.groupby("examinee")):
        test = design.start(seed=3, index=index)
        for item, score in zip(rows["item_id"], rows["score"], strict=True):
            test = sc.io.session_from_json(sc.io.session_to_json(test), design)
            assert test.next_item() == item
            test = sc.io.session_from_json(sc.io.session_to_json(test), design)
            test.record(score, item)
        assert test.finished and test.theta == pytest.approx(result.examinees["theta"][index])
        assert list(test.responses["module"]) == list(rows["module"])
        assert "+".join(test.route) == result.examinees["route"][index]
    with pytest.raises(sc.InputError, match="another design"):
        sc.io.session_from_json(sc.io.session_to_json(test), design.replace(panels=PANELS))
    with pytest.raises(sc.InputError, match="cannot come at position 1"):
        design.start(index=0).retrace([("i11", 1)])


def test_skips_and_field_test_items_add_nothing_and_routes_may_differ_in_length():
    parts = [("R", 1, ["i11", "i12", "i13"]), ("E", 2, ["i1"]), ("H", 2, ["i20", "i21"])]
    panels = sc.Panels([sc.FixedModule(*part) for part in parts])
    design = sc.Design(
        POOL, [sc.FieldTest(["i12"], 1)], panels=panels, route_by="number-correct", routing_cuts=0
    )
    for scores, route in [([1, 1, None, 0], "E"), ([1, 0, 1, 0, 0], "H")]:
        test = design.start()
        for score in scores:
            test.record(score, test.next_item())
        assert test.finished and test.route == ["R", route]


def test_a_module_that_ends_on_a_skip_still_moves_theta():
    test = sc.Design(POOL, panels=PANELS, routing_cuts=[[0.3], [-1, 1]]).start()
    for score in (1, 1, 1, None):
        test.record(score, test.next_item())
    assert list(test.responses["theta"][:3]) == pytest.approx([0, 0, 0]) and test.next_item() == "i15"


def test_every_route_must_meet_the_blueprint():
    with pytest.raises(sc.InfeasibleError, match=r"route R\+H2\+H3 of panel 1 breaks rule pair") as error:
        sc.Design(POOL, [sc.Enemy(["i15", "i43"], id="pair")], panels=PANELS)
    assert error.value.rules == ("pair",)
    with pytest.raises(sc.InfeasibleError, match="items is 12, not 10 to 10"):
        sc.Design(POOL, length=10, panels=PANELS)
    # Stage 2 and stage 3 run against the pool's order, but each module follows it.
    ordered = sc.Design(POOL, [sc.Order("INDEX")], length=12, panels=PANELS)
    assert not sc.simulate(ordered, 9, seed=1).summary()["statistics"]["broken_rules"]
    assert ordered.replace(panels=None).blueprint.orders
    with pytest.raises(sc.InfeasibleError, match="module M of panel 1"):
        sc.Design(POOL, [sc.Order("INDEX")], panels=sc.Panels([sc.FixedModule("M", 1, ["i2", "i1"])]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure": 0.3}, "several panels rotate"),
        ({"selector": "urry"}, "no `selector`"),
        ({"stop": "se"}, "no `stop`"),
        ({"route_by": "luck"}, "unknown way of routing"),
        ({"routing_cuts": [0]}, "stage 3 has 3 modules"),
        ({"routing_cuts": [[0]]}, r"each stage with a choice of modules \(2, 3\)"),
        ({"routing_cuts": [[0], [1, -1]]}, "rise"),
        ({"panels": None, "length": 3, "routing_cuts": [0]}, "needs panels"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(settings, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Design(POOL, **{"panels": PANELS} | settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module,item_id\nR,i1", "no column is headed stage"),
        ("module,stage,item_id\nR,1,i1\nR,2,i2", "row 3.*another stage"),
        ("module,stage,item_id\nR,0.5,i1", "row 2.*whole number"),
        ("module,stage,item_id\nR,1,i1\nE,2,i1", r"route R\+E would give item i1 twice"),
        ("module,stage,item_id\nR,1,i1\nr,1,i2", "2 modules called r"),
        ("panel,module,stage,item_id\nA,R,1,i1\nA,E,2,i2\nAA,E,2,i3", "panel AA has the shape 1, but"),
        ("module,stage,item_id\nR,1,i100", "row 2.*unknown item"),
        ("module,stage,item_id,pannel\nR,1,i1,1\nR,1,i2,2", "did you mean 'panel'"),
    ],
)
def test_a_bad_panel_file_says_where(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(sc.InputError, match=message):
        sc.read_panels(tmp_path / "p.csv", POOL)


def test_a_study_runs_a_panel_and_compares_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": POOL.ids, "a": POOL.items.a[:, 0], "b": POOL.items.b[:, 0]}).to_csv(
        "pool.csv", index=False
    )
    rows = [f"{m.name};{m.stage};{item}" for m in modules() for item in m.items]
    Path("panel.csv").write_text("\n".join(["Module;Stage;Item ID", *rows]))
    routes = "".join(f"[[panel.routes]]\nmodules = {route}\n" for route in ROUTES)
    designs = '[designs.cat]\n[designs.mst]\npanel_file = "panel.csv"\n'
    Path("s.toml").write_text(
        f'pool = "pool.csv"\nlength = 12\nroute_by = "number-correct"\n{routes}{designs}'
    )
    common = ["--config", "s.toml", "--examinees", 40, "--seed", 1]
    cuts = ["--routing-cuts", "[[0], [-0.5, 0.5]]"]
    run = cli("simulate", *common, *cuts, "--panel-file", "panel.csv", "--out", "run")
    assert run.status == 0 and "R+H2+H3" in run.out, run.err
    assert list(pd.read_csv("run/routes.csv")["route"]) == ["+".join(route) for route in ROUTES]
    assert set(pd.read_csv("run/responses.csv")["module"]) == set(LAYOUT)
    assert "Routes through the panel" in Path("run/report.html").read_text("utf-8")
    assert cli("compare", *common, *cuts, "--no-report", "--out", "both").status == 0
    compared = pd.read_csv("both/examinees.csv").query("design == 'mst'")
    assert list(compared["route"]) == list(pd.read_csv("run/examinees.csv")["route"])

    Path("s.toml").write_text('pool = "pool.csv"\n[[panel.routes]]\nmodules = ["R", "E2", "E3"]\ntheta = 0\n')
    assert "H2 is on no route" in cli("simulate", *common, "--panel-file", "panel.csv", "--out", "x").err
    listed = [f'{{name = "{name}", stage = {stage}, length = 5}}' for name, (stage, _) in LAYOUT.items()]
    Path("s.toml").write_text(f'pool = "pool.csv"\npanel.modules = [{", ".join(listed)}]')
    run = cli("simulate", *common, "--panel-file", "panel.csv", "--out", "x")
    assert run.status == 1 and "module R of panel 1 breaks" in run.err
