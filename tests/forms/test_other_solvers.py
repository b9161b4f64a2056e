import re
import shutil
import subprocess

import highspy
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.mip.other_solvers import available_solvers
from tests.forms.small import small_pool
from tests.support import needs_shared, real

RULES = [
    sc.Length(3),
    sc.Number("AREA", 0, 2),
    sc.Sum("WORDS", 30, 70),
    sc.Number("DOK == 1", 3, weight=0.05),
]
needs_cbc = pytest.mark.skipif(
    not {"COIN_CMD", "PULP_CBC_CMD"} & {*available_solvers()}, reason="PuLP finds no CBC"
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


EVERY_SOLVER = [*sorted({*available_solvers()} - {"GLPK_CMD"}), pytest.param("glpk", marks=needs("glpsol"))]
SETTINGS = [
    {"forms": 2, "max_overlap": 1},
    {"objective": sc.forms.TargetScore(target=[1, 1.5, 2], tolerance=0)},
    {"repair": {1: ["i0", "i1", "i2"]}, "withdrawn": ["i0"]},
]


def solved(path):
    highs = highspy.Highs()
    for option, value in {"output_flag": False, "mip_rel_gap": 0.0, "threads": 1}.items():
        highs.setOptionValue(option, value)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return highs


@pytest.mark.parametrize("solver", EVERY_SOLVER)
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_second_solver_agrees(solver, settings):
    ours, other = (sc.assemble(small_pool(11), RULES, solver=name, **settings) for name in (None, solver))
    assert other.status == "optimal"
    assert other.objective == pytest.approx(ours.objective, abs=1e-6)


@pytest.mark.parametrize("solver", EVERY_SOLVER)
@pytest.mark.parametrize("size", [5, 8])
def test_every_solver_finds_that_forms_cannot_be_had(solver, size):
    with pytest.raises(sc.InfeasibleError):
        sc.assemble(small_pool(size), length=3, forms=3, max_overlap=0, solver=solver)


@pytest.mark.parametrize("solver", EVERY_SOLVER)
def test_every_solver_keeps_to_a_gap(solver):
    best, near = (
        sc.assemble(small_pool(14), RULES, forms=2, **more) for more in ({}, {"solver": solver, "gap": 0.2})
    )
    assert best.objective / 1.2 <= near.objective <= best.objective + 1e-9 <= near.bound + 1e-6


@needs_cbc
@needs_shared
def test_cbc_agrees_on_a_real_pool():
    assert sc.assemble(*real("science"), theta=0, solver="cbc").objective == pytest.approx(19.79827462)


@pytest.mark.parametrize("solver", EVERY_SOLVER)
def test_another_solver_stopped_by_the_clock_is_not_called_optimal(solver):
    result = sc.assemble(small_pool(120), length=15, forms=4, gap=0, solver=solver, time_limit=1.5)
    assert result.status == "time limit"
    assert 0 < result.gap < 1


def by_highs(path):
    return solved(path).getObjectiveValue()


def by_glpk(path):
    report, kind = path.with_suffix(".txt"), "--lp" if path.suffix == ".lp" else "--freemps"
    subprocess.run(["glpsol", kind, path, "-o", report], check=True, capture_output=True, timeout=60)
    assert "INTEGER OPTIMAL" in report.read_text()
    return float(re.search(r"Objective: +\w+ = (\S+)", report.read_text())[1])


def by_cbc(path):
    report = path.with_suffix(".txt")
    ran = subprocess.run(
        ["cbc", path, "solve", "solution", report], capture_output=True, text=True, timeout=60
    )
    assert "###" not in ran.stdout  # how it warns of a name that it cannot take
    return float(re.match(r"Optimal - objective value (\S+)", report.read_text())[1])


@pytest.mark.parametrize(
    "reader",
    [by_highs, pytest.param(by_glpk, marks=needs("glpsol")), pytest.param(by_cbc, marks=needs("cbc"))],
)
@pytest.mark.parametrize(("ending", "sign"), [("lp", 1), ("mps", -1)])
@pytest.mark.parametrize("objective", ["information", sc.forms.TargetScore(target=[1, 1.5, 2], tolerance=0)])
def test_an_exported_model_has_our_optimum_whatever_the_ids(objective, ending, sign, reader, tmp_path):
    plain = small_pool(9)
    ids = ["a b", "a-b", "a_b", "x >= 1\nEnd", "é", "è", "1e3", "\\ c", "long" * 50]
    pool = sc.Pool(plain.items, ids, plain.attributes.frame.drop(columns="ID"))
    rules = [*RULES, sc.Enemy(ids[:2], id="Subject To: <="), sc.Enemy(ids[2:4], id="my rule")]
    rules += [sc.Number(ids[:4], 0, 3, id="x"), sc.Sum("WORDS", 10, 80, id="long" * 50)]
    path = tmp_path / f"model.{ending}"
    result = sc.assemble(pool, rules, forms=2, max_overlap=1, objective=objective, export=path)
    highs = solved(path)
    assert reader(path) == pytest.approx(result.objective * (sign if objective == "information" else -sign))
    names = pd.Series([*highs.getLp().col_names_, *highs.getLp().row_names_])
    assert names.is_unique and all(re.fullmatch(r"\w+", name, re.ASCII) for name in names)
    assert {"x_form_2_item_a_b", "r_form_1_my_rule__max"} <= set(names)


def test_an_infeasible_model_is_exported_too(tmp_path):
    with pytest.raises(sc.InfeasibleError):
        sc.assemble(small_pool(4), length=5, export=tmp_path / "model.lp")
    assert solved(tmp_path / "model.lp").getModelStatus() == highspy.HighsModelStatus.kInfeasible
