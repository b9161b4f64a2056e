"""Curves and advice cover the pool, wherever on the θ scale it lies."""

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.forms.theta_range import centre_and_unit
from tests.support import needs_shared, real

B = np.linspace(-1.4, 1.4, 24)
A = np.resize([0.9, 1.3, 1.0], 24)


def pool_on(centre, unit):
    """The same items, with θ shifted and stretched."""
    return sc.Pool(sc.Items.of(a=A / unit, b=centre + unit * B))


@pytest.mark.parametrize(("centre", "unit"), [(0, 1), (7, 1), (-3, 1), (200, 10), (500, 100), (0.5, 0.1)])
def test_a_change_of_scale_moves_advice_and_curves_with_it(centre, unit):
    usual, moved = pool_on(0, 1), pool_on(centre, unit)
    rules = [sc.Length(4), sc.Include([usual.ids[0]], id="easiest")]
    before, after = (sc.forms.advise(pool, rules) for pool in (usual, moved))
    assert after.information["theta"].tolist() == pytest.approx(centre + unit * np.linspace(-3, 3, 13))
    assert after.information["se"].tolist() == pytest.approx(unit * before.information["se"], rel=1e-4)
    assert after.rules["gain"].tolist() == pytest.approx(before.rules["gain"], rel=1e-3)

    points = pytest.approx(centre + unit * np.linspace(-4, 4, 81))
    assert sc.assemble(moved, rules, theta=centre).curves["theta"].tolist() == points
    assert sc.shorten(moved, length=4, thetas=centre + unit * B).loss["theta"].tolist() == points


@pytest.mark.parametrize(("centre", "unit"), [(7, 1), (500, 100), (0.5, 0.1)])
@pytest.mark.parametrize("method", ["optimal", "theta-target"])
def test_a_short_forms_default_population_follows_the_scale(centre, unit, method):
    usual, moved = (sc.shorten(p, length=4, method=method) for p in (pool_on(0, 1), pool_on(centre, unit)))
    assert set(moved.item_ids) == set(usual.item_ids)
    assert moved.settings["population"] == f"N({centre}, {unit})"
    reliabilities = [name for name in usual.statistics if "reliability" in name]
    assert reliabilities
    for name in reliabilities:
        assert moved.statistics[name] == pytest.approx(usual.statistics[name])


@pytest.mark.parametrize(("centre", "unit"), [(1.8, 1), (-1, 2), (0.5, 0.4)])
def test_a_pool_near_the_usual_scale_keeps_it(centre, unit):
    assert centre_and_unit(pool_on(centre, unit).items) == (0, 1)


@needs_shared
@pytest.mark.parametrize("name", ["science", "reading", "fatigue", "bayes"])
def test_real_pools_keep_the_usual_scale(name):
    assert centre_and_unit(real(name)[0].items) == (0, 1)


def test_the_report_names_the_range_that_advice_used(tmp_path):
    pool = pool_on(500, 100)
    sc.write_results(sc.shorten(pool, length=4, thetas=500 + 100 * B), tmp_path)
    page = sc.report.write_report(tmp_path, sc.forms.advise(pool, length=4)).read_text(encoding="utf-8")
    assert "θ from 300 to 700" in page
