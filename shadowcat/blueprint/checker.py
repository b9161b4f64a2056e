"""Audits finished tests against a blueprint by counting. It shares no code with `rows`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint import curves, rules, shares
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS, PASSAGE_LINK, Blueprint
from shadowcat.blueprint.ordering import OrderLevel, levels
from shadowcat.pool.pool import Pool

REPEATS = "no repeats"
TOLERANCE = 1e-9  # relative; for sums of decimals
_RESOLVED: WeakKeyDictionary[Pool, dict[tuple[rules.Rule, str], Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Finding:
    """One quantity that a rule bounds, for each test. NaN where it does not apply."""

    rule: str
    quantity: str
    value: Floats | Ints
    lb: float
    ub: float
    soft: bool = False

    @property
    def met(self) -> Bools:
        return within(self.value, self.lb, self.ub)


def within(value: Floats, lb: float | Floats, ub: float | Floats) -> Bools:
    """Whether each value meets its bounds. NaN does."""
    slack = TOLERANCE * np.maximum(1, np.abs(value))
    return ~((value < lb - slack) | (value > ub + slack))


class Tests:
    """Tests as pool positions in the order given, shaped (tests, longest) and padded with -1."""

    __test__ = False

    def __init__(self, pool: Pool, blueprint: Blueprint, items: Ints) -> None:
        self.pool, self.blueprint, self.items = pool, blueprint, items
        test, position = np.nonzero(items >= 0)
        self.given = np.zeros((len(pool), len(items)), dtype=bool)
        self.given[items[test, position], test] = True
        self.unscored = blueprint.unscored(pool)
        self.scored = self.given & ~self.unscored[:, None]
        self.unscored_passages = blueprint.unscored_passages(pool)
        self.in_unscored_passage = np.append(self.unscored_passages, False)[pool.passage_of]
        passage_of = np.where(self.in_unscored_passage, pool.passage_of, blueprint.passage_of(pool))
        self.passage = np.append(passage_of, -1)[items]
        counts = np.zeros((len(pool.passages) + 1, len(items)), dtype=int)
        np.add.at(counts, (self.passage[test, position], test), 1)
        self.levels = levels(pool, blueprint)
        self.passage_sizes = counts[:-1]
        self.given_passages = self.passage_sizes > 0
        self.has_passage = self.given_passages & ~self.unscored_passages[:, None]  # the scored ones
        self.per_passage = np.where(self.has_passage, counts[:-1], np.nan)

    def resolved(self, rule: rules.Rule, method: Literal["groups", "pairs", "positions"]) -> Any:
        """What the rule refers to in the pool. It is kept, since a simulation audits many small batches."""
        known = _RESOLVED.setdefault(self.pool, {})
        if (key := (rule, method)) not in known:
            known[key] = getattr(rule, method)(self.pool)
        return known[key]

    def chosen(self, rule: rules.Rule) -> Bools:
        """Shaped (items or passages, tests)."""
        if rule.what == "passage":
            return self.given_passages if rule.covers_field_test else self.has_passage
        return self.given if rule.covers_field_test else self.scored

    def count(self, rule: rules.Rule) -> Ints:
        return self.chosen(rule)[self.resolved(rule, "positions")].sum(axis=0)

    def size(self, rule: rules.Rule) -> int:
        return int((~self.is_unscored(rule)[self.resolved(rule, "positions")]).sum())

    def is_unscored(self, rule: rules.Rule) -> Bools:
        """Of the items or the passages, whichever the rule is about."""
        return self.unscored_passages if rule.what == "passage" else self.unscored


def findings(pool: Pool, blueprint: Blueprint, items: Ints) -> Iterator[Finding]:
    """Every bounded quantity of these tests: pool positions shaped (tests, longest), padded with -1."""
    tests = Tests(pool, blueprint, items)
    for rule in blueprint.active:
        for quantity, value, lb, ub in _measure(rule, tests):
            yield Finding(rule.id, quantity, value, lb, ub, rule.weight is not None)
    yield Finding(REPEATS, "repeated items", (items >= 0).sum(axis=1) - tests.given.sum(axis=0), 0, 0)
    if blueprint.uses_passages:
        opens = (tests.passage >= 0) & (np.diff(tests.passage, axis=1, prepend=-1) != 0)
        splits = opens.sum(axis=1) - tests.given_passages.sum(axis=0)
        yield Finding(PASSAGE_LINK, "breaks within a passage", splits, 0, 0)
        if (bounds := blueprint.table_bounds(pool)) is not None:
            for name, count, lb, ub in zip(pool.passages.ids, tests.per_passage, *bounds, strict=True):
                yield Finding(PASSAGE_BOUNDS, f"items from {name}", count, lb, ub)


def audit(pool: Pool, blueprint: Iterable[rules.Rule], item_ids: Iterable[object]) -> pd.DataFrame:
    """Check one test against `blueprint`. `item_ids` are its items from `pool`, in the order given.

    There is one row for each bounded quantity, with the columns rule, quantity, value, lb, ub, soft and met.

    Example: `audit(pool, blueprint, ["I001", "I002"]).query("not met")`.
    """
    blueprint = Blueprint(blueprint)
    blueprint.validate(pool)
    rows = [
        (f.rule, f.quantity, float(f.value[0]), f.lb, f.ub, f.soft, bool(f.met[0]))
        for f in findings(pool, blueprint, pool.index(item_ids)[None])
        if not np.isnan(f.value[0])
    ]
    return pd.DataFrame(rows, columns=["rule", "quantity", "value", "lb", "ub", "soft", "met"])


Measures = Iterator[tuple[str, Floats | Ints, float, float]]


@singledispatch
def _measure(rule: rules.Rule, tests: Tests) -> Measures:
    raise NotImplementedError(f"{type(rule).__name__} rules cannot be audited")


@_measure.register
def _number(rule: rules.Number, tests: Tests) -> Measures:
    if rule.is_per_passage:
        for name, count in zip(tests.pool.passages.ids, tests.per_passage, strict=True):
            yield f"items from {name}", count, rule.lb, rule.ub
        return
    if rule.counted_in_passages:
        yield from _counts_in_passages(rule, tests)
        return
    chosen = tests.chosen(rule)
    for label, members in tests.resolved(rule, "groups").items():
        if not (label and tests.is_unscored(rule)[members].all()):
            quantity = f"{rule.what}s" if rule.is_total else f"{rule.what}s with {label or rule.text}"
            yield quantity, chosen[members].sum(axis=0), rule.lb, rule.ub


def _counts_in_passages(rule: rules.Number, tests: Tests) -> Measures:
    passage_of = tests.blueprint.passage_of(tests.pool)
    for label, members in tests.resolved(rule, "groups").items():
        inside = members[passage_of[members] >= 0]
        if label and not len(inside):
            continue
        counts = np.zeros(tests.has_passage.shape)
        np.add.at(counts, passage_of[inside], tests.given[inside])
        counts[~tests.has_passage] = np.nan
        for name, count in zip(tests.pool.passages.ids, counts, strict=True):
            yield f"items with {label or rule.counted_in_passages} from {name}", count, rule.lb, rule.ub


@_measure.register
def _total(rule: rules.Total, tests: Tests) -> Measures:
    chosen = tests.chosen(rule)
    member, test = np.nonzero(chosen)
    total = np.bincount(test, rule.values(tests.pool)[member], minlength=chosen.shape[1])
    if isinstance(rule, rules.Sum):
        yield f"sum of {rule.text}", total, rule.lb, rule.ub
    else:
        count = chosen.sum(axis=0)
        yield f"mean of {rule.text}", total / np.where(count > 0, count, np.nan), rule.lb, rule.ub


@_measure.register
def _share(rule: shares.Share, tests: Tests) -> Measures:
    chosen = tests.chosen(rule)
    length = np.where(chosen.any(axis=0), chosen.sum(axis=0), np.nan)
    for label, members in tests.resolved(rule, "groups").items():
        if not (label and rule.what == "item" and tests.unscored[members].all()):
            share = chosen[members].sum(axis=0) / length
            yield f"share of {rule.what}s with {label or rule.text}", share, rule.lb, rule.ub


@_measure.register
def _curve(rule: curves.Curve, tests: Tests) -> Measures:
    item, test = np.nonzero(tests.scored)
    if isinstance(rule, curves.Score):
        chances = tests.pool.items.probabilities([rule.theta])[0]
        adds = (chances * np.arange(chances.shape[1])).sum(axis=1)
    else:
        adds = tests.pool.items.information([rule.theta])[0]
    height = np.bincount(test, adds[item], minlength=len(tests.items))
    yield f"{rule.quantity} at θ = {rule.text}", height, rule.lb, rule.ub


@_measure.register
def _include(rule: rules.Include, tests: Tests) -> Measures:
    yield f"required {rule.what}s", tests.count(rule), tests.size(rule), tests.size(rule)


@_measure.register
def _exclude(rule: rules.Exclude, tests: Tests) -> Measures:
    yield f"excluded {rule.what}s", tests.count(rule), 0, 0


@_measure.register
def _enemy(rule: rules.Enemy, tests: Tests) -> Measures:
    if (pairs := tests.resolved(rule, "pairs")) is None:
        yield f"enemy {rule.what}s", tests.count(rule), 0, 1
    else:
        yield f"pairs of enemy {rule.what}s", tests.chosen(rule)[pairs].all(axis=1).sum(axis=0), 0, 0


@_measure.register
def _pivot(rule: rules.Pivot, tests: Tests) -> Measures:
    pivots = np.flatnonzero(rule.members(tests.pool) & ~tests.unscored)
    missing = tests.has_passage[tests.pool.passage_of[pivots]] & ~tests.given[pivots]
    yield "pivot items missing from their passage", missing.sum(axis=0), 0, 0


@_measure.register
def _all_or_none(rule: rules.AllOrNone, tests: Tests) -> Measures:
    count = tests.count(rule)
    yield f"{rule.what}s missing from a begun set", np.where(count > 0, tests.size(rule) - count, 0), 0, 0


@_measure.register
def _field_test(rule: rules.FieldTest, tests: Tests) -> Measures:
    members = rule.members(tests.pool)
    if rule.what == "item":
        yield (
            "field-test items",
            tests.given[members & ~tests.in_unscored_passage].sum(axis=0),
            rule.lb,
            rule.ub,
        )
        return
    yield "field-test passages", tests.count(rule), rule.lb, rule.ub
    whole = np.bincount(tests.pool.passage_of + 1, minlength=len(members) + 1)[1:, None]
    missing = (whole - tests.passage_sizes) * tests.given_passages
    yield "items missing from a field-test passage", missing[members].sum(axis=0), 0, 0


@_measure.register
def _order(rule: rules.Order, tests: Tests) -> Measures:
    depth = next(n for n, level in enumerate(tests.levels) if level.rule is rule)
    *outer, level = nested = tests.levels[: depth + 1]
    placed = np.all([each.ranks >= 0 for each in nested], axis=0)
    if not level.spans_test:
        placed |= tests.in_unscored_passage & (level.ranks >= 0)
    test, position = np.nonzero((tests.items >= 0) & placed[tests.items])
    item = tests.items[test, position]
    # The rule holds among the items that agree in all of these.
    keys = [test, *(each.ranks[item] for each in outer)]
    keys += [] if level.spans_test else [tests.passage[test, position]]
    by_run = np.lexsort(keys)
    same_run = (np.diff(np.array(keys)[:, by_run]) == 0).all(axis=0)
    backwards = same_run & (np.diff(level.ranks[item[by_run]]) < 0)
    steps = np.bincount(test[by_run][1:][backwards], minlength=len(tests.items))
    yield _order_checked(level, outer, tests, placed), steps, 0, 0


def _order_checked(level: OrderLevel, outer: list[OrderLevel], tests: Tests, placed: Bools) -> str:
    standalone = ((tests.pool.passage_of < 0) & ~tests.unscored).any()
    words = f"steps back in {level.rule.text}"
    if not level.spans_test:
        words += " within each passage" + (" and among standalone items" if standalone else "")
    elif not outer:
        words += " over the whole test"
    if outer:
        words += f" for the same {' and '.join(each.rule.text for each in outer)}"
    if level.rule.what == "passage" and standalone:
        words += ", with standalone items last"
    return words + ("" if placed.all() else ", field-test items without a value aside")
