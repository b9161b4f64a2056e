"""Small random pools, and every valid form of one by exhaustion."""

from itertools import combinations

import numpy as np
import pandas as pd

import shadowcat as sc
from shadowcat.blueprint.checker import findings
from shadowcat.blueprint.ordering import presentation_order


def small_pool(size, seed=0, passages=0):
    rng = np.random.default_rng(seed)
    attributes = pd.DataFrame(
        {
            "AREA": np.resize(["a", "b", "c"], size),
            "DOK": np.resize([1, 2], size),
            "WORDS": rng.integers(5, 30, size),
        }
    )
    if passages:
        attributes["STID"] = [f"P{n * passages // size}" for n in range(size)]
    items = sc.Items.of(a=rng.uniform(0.6, 2, size), b=rng.normal(size=size))
    return sc.Pool(items, [f"i{n}" for n in range(size)], attributes)


def valid_forms(pool, rules, sizes=None):
    """The sets of items that the checker passes, as rows of 0 and 1."""
    blueprint = sc.Blueprint(rules)
    fewest, most = blueprint.total()
    sizes = sizes or range(int(fewest), int(min(most, len(pool))) + 1)
    sets = [np.array(chosen, dtype=int) for size in sizes for chosen in combinations(range(len(pool)), size)]
    items, held = np.full((len(sets), len(pool)), -1), np.zeros((len(sets), len(pool)))
    ordered = bool(blueprint.orders)
    for n, chosen in enumerate(sets):
        items[n, : len(chosen)] = presentation_order(pool, blueprint, chosen) if ordered else chosen
        held[n, chosen] = 1
    met = np.ones(len(sets), dtype=bool)
    for finding in findings(pool, blueprint, items) if sets else ():
        met &= finding.met | finding.soft
    return held[met]


def valid_sets(forms, count, max_overlap=None, max_uses=None):
    """Every choice of `count` of these forms within the limits, shaped (choices, count, items)."""
    shared, index = forms @ forms.T, np.arange(len(forms))
    chosen = index[:, None]
    for _ in range(count - 1):
        fits = index >= chosen[:, -1:]
        if max_overlap is not None:
            fits &= (shared[chosen] <= max_overlap).all(axis=1)
        row, new = np.nonzero(fits)
        chosen = np.column_stack([chosen[row], new])
    sets = forms[chosen]
    return sets if max_uses is None else sets[(sets.sum(axis=1) <= max_uses).all(axis=1)]


def held_by(pool, result):
    return np.array([pool.mask(ids) for ids in result.items.values()], dtype=float)
