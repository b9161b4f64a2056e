"""The annealer keeps only valid forms, and finds the best where all can be listed."""

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.forms import Maximin, MaxInformation
from shadowcat.forms.search import search
from shadowcat.forms.search.swap_search import SwapSearch
from tests.forms.small import held_by, small_pool, valid_forms, valid_sets

THETA = np.array([-1.0, 1.0])
DISCRETE = [sc.Length(3), sc.Number("AREA", 0, 2), sc.Number("DOK == 1", 1, 1), sc.Sum("WORDS", 30, 70)]
# The annealer keeps the number of passages in each form; the MIPs on pairs are what change it.
PASSAGES = [
    sc.Length(3),
    sc.Number("", 2, 2, what="passage"),
    sc.Number("Per Passage", 1, 2),
    sc.Number("DOK == 1", 1, 2),
]


@pytest.fixture
def annealing_alone(monkeypatch):
    for name, value in {"SMALL": 0, "PROVABLE": 0, "STAGES": 300, "_improve_pairs": lambda *_: None}.items():
        monkeypatch.setattr(search, name, value)
    monkeypatch.setattr(SwapSearch, "improve", lambda *_, **__: None)


@pytest.mark.usefixtures("annealing_alone")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("rules", "passages"), [(DISCRETE, 0), (PASSAGES, 4)])
def test_annealed_forms_are_valid_near_the_best_and_under_a_true_bound(seed, rules, passages):
    pool = small_pool(12, seed, passages)
    forms = valid_forms(pool, rules)
    least = (valid_sets(forms, 3, 1, 2) @ pool.items.information(THETA).T).min(axis=1)
    for objective, values in {
        MaxInformation(THETA): least.sum(axis=1),
        Maximin(THETA): least.min(axis=1),
    }.items():
        result = sc.assemble(pool, rules, forms=3, objective=objective, max_overlap=1, max_uses=2)
        held = held_by(pool, result)
        assert all((forms == form).all(axis=1).any() for form in held)
        assert np.triu(held @ held.T, 1).max() <= 1
        assert held.sum(axis=0).max() <= 2
        assert 0.98 * values.max() < result.objective <= values.max() + 1e-9 <= result.bound + 1e-6
