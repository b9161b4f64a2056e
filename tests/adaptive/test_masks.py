"""A selector's mask outranks its values, whether it passes few items or most."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.adaptive.incidence import Incidence


@pytest.mark.parametrize("seed", range(12))
def test_the_shadow_test_has_the_most_passed_items_and_then_the_most_value(seed):
    rng = np.random.default_rng(seed)
    worth, area = rng.random(10), np.arange(10) % 2
    passed = np.where(area == 0, rng.random(10) < seed / 12, rng.random(10) < 0.2 + seed % 2)

    class Masked(sc.Selector):
        def values(self, state):
            return worth

        def mask(self, state):
            return passed

    pool = sc.Pool(sc.Items.of(b=np.zeros(10)), attributes=pd.DataFrame({"AREA": area}))
    session = sc.Design(pool, [sc.Length(6), sc.Number("AREA == 0", 3, 4)], selector=Masked()).start(seed=1)
    valid = [list(test) for test in combinations(range(10), 6) if 2 <= area[list(test)].sum() <= 3]
    best = max(valid, key=lambda test: (passed[test].sum(), worth[test].sum()))
    assert sorted(pool.index(session.shadow_test)) == best
    assert session.next_item() == pool.ids[max(best, key=lambda item: (passed[item], worth[item]))]


def test_sparse_rows_agree_with_dense_products():
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(7, 20)) * (rng.random((7, 20)) < 0.3)
    given, rows = rng.random((5, 23)) < 0.4, rng.random((5, 7)) < 0.3
    np.testing.assert_allclose(Incidence(matrix).totals(given), given[:, :20] @ matrix.T, atol=1e-14)
    np.testing.assert_array_equal(Incidence(matrix).members(rows), rows @ (matrix != 0))
