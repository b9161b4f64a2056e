"""Each rule as linear rows over binary columns: one an item, then one a passage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint import curves, rules, shares
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS, PASSAGE_LINK, Blueprint
from shadowcat.pool.pool import Pool


@dataclass(frozen=True, eq=False)
class Row:
    """lb <= Σ coefficients · columns <= ub"""

    columns: Ints
    coefficients: Floats
    lb: float
    ub: float
    label: str = ""  # tells the rows of one rule apart
    rule: str = ""
    weight: float | None = None
    passage: int = -1  # set where the row only bounds the number of items in this passage, or ties one to it


def _row(columns: ArrayLike, coefficients: ArrayLike, lb: float, ub: float, label: str = "") -> Row:
    index = np.asarray(columns, dtype=int)
    return Row(index, np.broadcast_to(np.asarray(coefficients, dtype=float), len(index)), lb, ub, label)


class Columns:
    """Where a pool's items and passages stand among the columns."""

    def __init__(self, pool: Pool, blueprint: Blueprint) -> None:
        self.pool, self.blueprint = pool, blueprint
        self.unscored = blueprint.unscored(pool)
        passages = pool.passage_items if blueprint.uses_passages else []
        self.passage_items = [items[~self.unscored[items]] for items in passages]
        self.unscored_passages = blueprint.unscored_passages(pool)
        # A field-test passage comes whole, so its first item stands for it, and its own column stays at 0.
        self._passage_column = len(pool) + np.arange(len(pool.passages))
        for s in np.flatnonzero(self.unscored_passages):
            self._passage_column[s] = min(pool.passage_items[s], default=self._passage_column[s])

    def seen_by(self, rule: rules.Rule, members: Ints) -> Ints:
        """Those of the rule's members that count towards it."""
        unscored = self.unscored if rule.what == "item" else self.unscored_passages
        return members if rule.covers_field_test else members[~unscored[members]]

    def of(self, rule: rules.Rule, members: Ints | None = None) -> Ints:
        members = rule.positions(self.pool) if members is None else members
        seen = self.seen_by(rule, members)
        return seen if rule.what == "item" else self._passage_column[seen]

    def per_passage(self, lb: ArrayLike, ub: ArrayLike) -> Iterator[Row]:
        """lb·z <= Σx <= ub·z for each passage."""
        least, most = (np.broadcast_to(x, len(self.passage_items)) for x in (lb, ub))
        for s, items in enumerate(self.passage_items):
            columns, ones, name = [*items, len(self.pool) + s], [1] * len(items), self.pool.passages.ids[s]
            if least[s] > 0:
                yield replace(_row(columns, [*ones, -least[s]], 0, np.inf, f"{name} at least"), passage=s)
            if most[s] < len(items):
                yield replace(_row(columns, [*ones, -most[s]], -np.inf, 0, f"{name} at most"), passage=s)


def state_rows(pool: Pool, blueprint: Blueprint) -> Iterator[Row]:
    columns = Columns(pool, blueprint)
    for rule in blueprint.active:
        yield from (replace(row, rule=rule.id, weight=rule.weight) for row in _rows(rule, columns))
    if not blueprint.uses_passages:
        return
    if (bounds := blueprint.table_bounds(pool)) is not None:
        yield from (replace(row, rule=PASSAGE_BOUNDS) for row in columns.per_passage(*bounds))
    yield from (replace(row, rule=PASSAGE_LINK) for row in columns.per_passage(1, np.inf))
    for s in np.flatnonzero(columns.unscored_passages).tolist():
        for i in pool.passage_items[s][1:]:
            tie = _row([pool.passage_items[s][0], i], [1, -1], 0, 0, f"{pool.ids[i]} with its passage")
            yield replace(tie, rule=PASSAGE_LINK)
    # One row an item: the sum of these rows is valid too, but makes a far weaker relaxation.
    link = np.array([1.0, -1.0])
    for s, items in enumerate(columns.passage_items):
        for i in items:
            yield Row(np.array([i, len(pool) + s]), link, -np.inf, 0, pool.ids[i], PASSAGE_LINK, passage=s)


@singledispatch
def _rows(rule: rules.Rule, columns: Columns) -> Iterator[Row]:
    raise NotImplementedError(f"{type(rule).__name__} rules have no rows")


@_rows.register
def _number(rule: rules.Number, columns: Columns) -> Iterator[Row]:
    if rule.is_per_passage:
        yield from columns.per_passage(rule.lb, rule.ub)
        return
    for label, members in rule.groups(columns.pool).items():
        counted = columns.of(rule, members)
        # A value that only field-test items have is no category of the scored test.
        if label and not len(counted):
            continue
        if rule.counted_in_passages:
            yield from _in_each_passage(rule, counted, label, columns)
        else:
            yield _row(counted, 1, rule.lb, rule.ub, label)


def _in_each_passage(rule: rules.Number, counted: Ints, label: str, columns: Columns) -> Iterator[Row]:
    """lb·z <= Σx <= ub·z over the counted items of each passage."""
    pool, is_counted = columns.pool, np.bincount(counted, minlength=len(columns.pool)) > 0
    # A value that only standalone items have is no category of the passages.
    if label and (pool.passage_of[counted] < 0).all():
        return
    for s, items in enumerate(columns.passage_items):
        inside, name = items[is_counted[items]], f"{pool.passages.ids[s]} {label}".strip()
        entries, ones = [*inside, len(pool) + s], [1] * len(inside)
        if rule.lb > 0:
            yield _row(entries, [*ones, -rule.lb], 0, np.inf, f"{name} at least")
        if rule.ub < len(inside):
            yield _row(entries, [*ones, -rule.ub], -np.inf, 0, f"{name} at most")


@_rows.register
def _total(rule: rules.Total, columns: Columns) -> Iterator[Row]:
    values = rule.values(columns.pool)
    everything = np.arange(len(values))
    counted, values = columns.of(rule, everything), values[columns.seen_by(rule, everything)]
    if isinstance(rule, rules.Sum):
        yield _row(counted, values, rule.lb, rule.ub)
    else:
        yield from _mean(rule, counted, values, columns)


@_rows.register
def _share(rule: shares.Share, columns: Columns) -> Iterator[Row]:
    counted = columns.of(rule, np.arange(len(rule.table(columns.pool))))
    for label, members in rule.groups(columns.pool).items():
        is_member = np.isin(counted, columns.of(rule, members))
        if is_member.any() or not label:
            for row in _mean(rule, counted, 1.0 * is_member, columns):
                yield replace(row, label=f"{label} {row.label}".strip())


def _mean(rule: rules.Bounded, counted: Ints, values: Floats, columns: Columns) -> Iterator[Row]:
    fewest, most = columns.blueprint.total(rule.what)
    if fewest == most > 0:
        yield _row(counted, values / most, rule.lb, rule.ub)
    else:
        # A miss is then priced per unit of the mean of the longest test, as it is above.
        unit = most if rule.weight is not None and 0 < most < np.inf else 1
        if rule.lb > -np.inf:
            yield _row(counted, (values - rule.lb) / unit, 0, np.inf, "at least")
        if rule.ub < np.inf:
            yield _row(counted, (values - rule.ub) / unit, -np.inf, 0, "at most")


@_rows.register
def _curve(rule: curves.Curve, columns: Columns) -> Iterator[Row]:
    items, scored = columns.pool.items, columns.of(rule)
    of_items = items.information if isinstance(rule, curves.Information) else items.expected_score
    heights = of_items([rule.theta])[0, scored]
    # Far from its difficulty an item's height is under what solvers take for zero, and the checker's slack.
    yield _row(scored, np.where(heights < 1e-12, 0, heights), rule.lb, rule.ub)


@_rows.register
def _include(rule: rules.Include, columns: Columns) -> Iterator[Row]:
    members = columns.of(rule)
    yield _row(members, 1, len(members), np.inf)


@_rows.register
def _exclude(rule: rules.Exclude, columns: Columns) -> Iterator[Row]:
    yield _row(columns.of(rule), 1, -np.inf, 0)


@_rows.register
def _enemy(rule: rules.Enemy, columns: Columns) -> Iterator[Row]:
    pairs, ids = rule.pairs(columns.pool), rule.table(columns.pool).ids
    if pairs is None:
        yield _row(columns.of(rule), 1, -np.inf, 1)
        return
    for pair in pairs:
        yield _row(columns.of(rule, pair), 1, -np.inf, 1, " and ".join(ids[pair]))


@_rows.register
def _pivot(rule: rules.Pivot, columns: Columns) -> Iterator[Row]:
    pool = columns.pool
    for item in columns.of(rule):
        yield _row([item, len(pool) + pool.passage_of[item]], [1, -1], 0, np.inf, pool.ids[item])


@_rows.register
def _all_or_none(rule: rules.AllOrNone, columns: Columns) -> Iterator[Row]:
    members = columns.of(rule)
    for n, other in enumerate(members[1:], start=2):
        yield _row([members[0], other], [1, -1], 0, 0, f"member {n}")


@_rows.register
def _field_test(rule: rules.FieldTest, columns: Columns) -> Iterator[Row]:
    in_passages = columns.blueprint.unscored_passage_of(columns.pool) >= 0
    yield _row(rule.slot_fillers(columns.pool, in_passages), 1, rule.lb, rule.ub)


@_rows.register
def _order(rule: rules.Order, columns: Columns) -> Iterator[Row]:
    """Order is a matter of presentation."""
    yield from ()
