"""What a shadow test maximises, folded into one cost a column."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise, some
from shadowcat.loops import loop
from shadowcat.mip.model.program import Program

# The largest item value is scaled to this, far above the solver's tolerances, unless that would take the
# largest cost past MAX_COST, where rounding errors would reach them.
VALUE_SCALE = 1e3
MAX_COST = 1e5
MAX_RATIO = 1e5  # of the largest cost to the largest value; past it, values would sink towards the tolerances
LEAST_RATIO = 4.0  # between the weights of squeezed tiers: enough to keep single columns in order
MAX_TIER_RATIO = 1e9  # of the strongest tier to the weakest, where the tiers alone count
# Values are raised by up to this share, most for early items. Ties then break in pool order whatever path
# the solver takes, and the test is still optimal to this share.
TIE_BREAK = 5e-7
_NO_CUT = np.empty(0)


@dataclass(frozen=True, eq=False)
class ShadowObjective(RowWise):
    """One row an examinee."""

    values: Floats  # of the items
    penalty: Floats | None = None  # subtracted from the values, for items or for all binary columns
    # Preferences for items or for all binary columns, weakest first. A row of a tier holds 0 and +1, or 0
    # and -1. One unit of a tier outweighs everything before it.
    tiers: tuple[Ints | Bools, ...] = ()


class Costs(NamedTuple):
    """One row an examinee."""

    cost: Floats  # of every column
    unit: Floats  # the cost of one unit of value
    squeezed: Bools  # the costs still rank single columns rightly, but may not rank whole tests so
    cut: Floats  # what squeezing took from each column's penalty or weight; empty where no row is squeezed


class _Merits(NamedTuple):
    """The last axis of `weights`, `largest` and `peak` has one number an examinee."""

    cost: Floats  # before the tiers
    weights: Floats  # for each tier, more than two tests can differ in all that comes before it
    largest: Floats  # the largest size of a value, or 1 if all are 0
    peak: Floats  # a bound on what one item can change, the tiers included
    squeezed: Bools  # the peak would drown the values
    tiers: Ints  # (tiers, examinees, columns)


class _Columns(NamedTuple):
    """What the costs need of a program."""

    base: Floats  # the costs of the misses
    tie_order: Floats
    longest: int
    all_misses: float  # the most that they can cost together
    steepest_miss: float  # the most that one item can change of one


def merits(program: Program, objective: ShadowObjective, count_values: bool = True) -> Floats:
    """What each column adds below the tiers: its value, less its penalty or the weight of its miss."""
    return _merits(program, objective, count_values).cost


def costs(
    program: Program, objective: ShadowObjective, count_values: bool = True, may_cut: bool = True
) -> Costs:
    """Weigh each tier above all that comes before it. Where that would drown the values, squeeze the weights.

    Squeezing also cuts very large penalties and weights of misses, if it `may_cut`.
    `priorities.solve_by_priority` makes up for both.
    """
    cost, weights, largest, peak, squeezed, tiers = _merits(program, objective, count_values)
    cut, unit = _NO_CUT, np.empty(len(cost))
    if some(squeezed):
        size = largest[:, None]
        active = tiers.any(axis=2, keepdims=True)
        count = active.sum(axis=0)
        cap = size * np.maximum(MAX_RATIO / LEAST_RATIO**count, 2) / _steps(program)
        cap[~(squeezed & may_cut)] = np.inf
        penalty = objective.penalty
        if penalty is not None:
            penalty = penalty.clip(-cap[:, :1], cap[:, :1])
        kept = _merits(program, replace(objective, penalty=penalty), count_values).cost
        misses = slice(program.n_binary, None)
        kept[:, misses] = np.maximum(kept[:, misses], -cap[:, misses])
        cost, cut = kept, cost - kept
        base = np.abs(cost * _steps(program)).max(axis=1, keepdims=True).clip(min=size)
        ratio = np.maximum((MAX_RATIO * size / base) ** (1 / count.clip(min=1)), LEAST_RATIO)
        weights = np.where(squeezed, (base * ratio ** active.cumsum(axis=0))[:, :, 0], weights)
        peak = np.where(squeezed, (base * ratio**count)[:, 0], peak)
    _add_tiers(cost, tiers, weights, largest, peak, unit)
    return Costs(cost, unit, squeezed, cut)


def tier_costs(program: Program, objective: ShadowObjective) -> tuple[Floats, Bools]:
    """Costs that rank whole tests by the tiers, and whether the weakest tier is clear of the tolerances."""
    found = _merits(program, objective, True)
    cost = np.zeros(found.cost.shape)
    # The values only steer the search.
    cost[:, : program.n_items] = objective.values / (4 * program.longest * found.largest[:, None])
    weights = (found.weights / found.weights[:1]).round()
    peak = (weights * found.tiers.any(axis=2)).max(axis=0, initial=1)
    _add_tiers(cost, found.tiers, weights, np.zeros(len(cost)), peak, np.empty(len(cost)))
    return cost, peak <= MAX_TIER_RATIO


def _merits(program: Program, objective: ShadowObjective, count_values: bool) -> _Merits:
    values, penalty = np.ascontiguousarray(objective.values, dtype=float), objective.penalty
    n, columns, tiers = len(values), _columns(program), _stacked(objective.tiers, len(values))
    cost, weights = np.empty((n, len(columns.base))), np.empty((len(tiers), n))
    found = _Merits(cost, weights, np.empty(n), np.empty(n), np.empty(n, dtype=bool), tiers)
    penalty = np.empty((n, 0)) if penalty is None else np.ascontiguousarray(penalty, dtype=float)
    _fill_merits(values, penalty, count_values, *columns, *found)
    return found


def _stacked(tiers: tuple[Ints | Bools, ...], n: int) -> Ints:
    if len(tiers) == 1:
        return np.ascontiguousarray(tiers[0], dtype=np.int8)[None]
    stack = np.zeros((len(tiers), n, max((tier.shape[1] for tier in tiers), default=0)), dtype=np.int8)
    for layer, tier in zip(stack, tiers, strict=True):
        layer[:, : tier.shape[1]] = tier
    return stack


@loop
def _fill_merits(
    values: Floats,
    penalty: Floats,
    count_values: bool,
    base: Floats,
    tie_order: Floats,
    longest: int,
    all_misses: float,
    steepest_miss: float,
    cost: Floats,
    weights: Floats,
    largest: Floats,
    peak: Floats,
    squeezed: Bools,
    tiers: Ints,
) -> None:
    n_items, counted = values.shape[1], 1.0 if count_values else 0.0
    for row in range(len(values)):
        lowest, highest, heaviest = 0.0, 0.0, 0.0
        for k in range(n_items):
            value = values[row, k]
            lowest, highest = value if value < lowest else lowest, value if value > highest else highest
        size = highest if highest > -lowest else -lowest if lowest else 1.0
        for k in range(n_items):
            # A thousandth of the largest gives an order to items that are worth nothing.
            cost[row, k] = ((abs(values[row, k]) + size * 1e-3) * tie_order[k] + values[row, k]) * counted
        for k in range(n_items, len(base)):
            cost[row, k] = base[k]
        for k in range(penalty.shape[1]):
            cost[row, k] -= penalty[row, k]
        for k in range(penalty.shape[1]):
            heaviest = abs(penalty[row, k]) if abs(penalty[row, k]) > heaviest else heaviest
        reach = size + 2.0 * heaviest
        span = 1.001 * longest * (reach - lowest) + all_misses  # the most by which two tests can differ
        top = reach if reach > steepest_miss else steepest_miss
        for tier in range(len(tiers)):
            count, weights[tier, row] = 0, span
            for k in range(tiers.shape[2]):
                count += tiers[tier, row, k] != 0
            top = span if count and span > top else top
            # A test holds no more of a tier's columns than it has items: a passage stands for its items.
            span *= 1 + (count if count < longest else longest)
        largest[row], peak[row], squeezed[row] = size, top, top > MAX_RATIO * size


@loop
def _add_tiers(
    cost: Floats, tiers: Ints, weights: Floats, largest: Floats, peak: Floats, unit: Floats
) -> None:
    """Then scales each row as far as its `largest` value and its `peak` allow, by the factor in `unit`."""
    for row in range(len(cost)):
        for tier in range(len(tiers)):
            weight = weights[tier, row]
            for k in range(tiers.shape[2]):
                cost[row, k] += weight * tiers[tier, row, k]
        wanted, most = VALUE_SCALE / largest[row], MAX_COST / peak[row]
        unit[row] = factor = wanted if wanted < most else most
        for k in range(cost.shape[1]):
            cost[row, k] *= factor


def _columns(program: Program) -> _Columns:
    if "cost columns" not in program.cache:
        model = program.model
        program.cache["cost columns"] = _Columns(
            model.cost.astype(float),
            _tie_order(program.n_items),
            int(program.longest),
            float(-model.cost @ model.upper),
            float((-model.cost * _steps(program)).max()),
        )
    return program.cache["cost columns"]


def _steps(program: Program) -> Floats:
    """How far one item can move each column: 1 for a binary one, and its row's largest entry for a miss."""
    if "steps" not in program.cache:
        matrix, steps = abs(program.model.matrix), np.ones(len(program.model.cost))
        if len(steps) > program.n_binary:
            entries = matrix[:, program.n_binary :].tocoo()
            steps[program.n_binary + entries.col] = matrix.max(axis=1).toarray().ravel()[entries.row]
        program.cache["steps"] = steps
    return program.cache["steps"]


def _tie_order(n_items: int) -> Floats:
    """Falls with the pool position, unevenly, so that different sets of items have different sums."""
    place = np.arange(n_items)
    jitter = np.sqrt(place + 2.0) * 1e3 % 1
    return TIE_BREAK * (1 - (place + jitter / 2) / n_items)
