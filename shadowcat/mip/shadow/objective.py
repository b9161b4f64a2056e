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
    """Costs before the tiers, and then one number an examinee."""

    cost: Floats
    largest: Floats  # the largest size of a value, or 1 if all are 0
    span: Floats  # the most by which two tests can differ in these costs
    peak: Floats  # a bound on what one item can change of them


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
    cost, largest, span, peak = _merits(program, objective, count_values)
    weights = _outweighing(program, objective, span, peak)
    squeezed, cut = peak > MAX_RATIO * largest, np.empty(0)
    if some(squeezed):
        size = largest[:, None]
        active = np.array([tier.any(axis=1, keepdims=True) for tier in objective.tiers], dtype=int)
        count = active.reshape(-1, len(cost), 1).sum(axis=0)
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
        ranks = active.cumsum(axis=0)
        weights = [
            np.where(squeezed, (base * ratio**rank)[:, 0], weight)
            for rank, weight in zip(ranks, weights, strict=True)
        ]
        peak = np.where(squeezed, (base * ratio**count)[:, 0], peak)
    for tier, weight in zip(objective.tiers, weights, strict=True):
        _add_tier(cost, _signs(tier), weight)
    unit = np.empty(len(cost))
    _scale(cost, largest, peak, unit)
    return Costs(cost, unit, squeezed, cut)


def tier_costs(program: Program, objective: ShadowObjective) -> tuple[Floats, Bools]:
    """Costs that rank whole tests by the tiers, and whether the weakest tier is clear of the tolerances."""
    largest = _merits(program, objective, True).largest[:, None]
    cost = np.zeros((len(largest), len(program.model.cost)))
    cost[:, : program.n_items] = objective.values / (4 * program.longest * largest)  # only steers the search
    peak = np.ones(len(cost))
    weights = _outweighing(program, objective, np.ones(len(cost)), peak)
    for tier, weight in zip(objective.tiers, weights, strict=True):
        _add_tier(cost, _signs(tier), weight)
    return cost * (MAX_COST / peak[:, None]), peak <= MAX_TIER_RATIO


def _merits(program: Program, objective: ShadowObjective, count_values: bool) -> _Merits:
    values, penalty = np.ascontiguousarray(objective.values, dtype=float), objective.penalty
    n, columns = len(values), _columns(program)
    found = _Merits(np.empty((n, len(columns.base))), np.empty(n), np.empty(n), np.empty(n))
    penalty = np.empty((n, 0)) if penalty is None else np.ascontiguousarray(penalty, dtype=float)
    _fill_merits(values, penalty, count_values, *columns, *found)
    return found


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
    largest: Floats,
    span: Floats,
    peak: Floats,
) -> None:
    for row in range(len(values)):
        value, own, charge = values[row], cost[row], penalty[row]
        lowest, size, heaviest = 0.0, 0.0, 0.0
        for k in range(len(value)):
            lowest = value[k] if value[k] < lowest else lowest
            size = abs(value[k]) if abs(value[k]) > size else size
        size = size if size > 0 else 1.0
        for k in range(len(own)):
            own[k] = base[k]
        for k in range(len(value)):
            # A thousandth of the largest gives an order to items that are worth nothing.
            own[k] = ((abs(value[k]) + size * 1e-3) * tie_order[k] + value[k]) * count_values
        for k in range(len(charge)):
            own[k] -= charge[k]
            heaviest = abs(charge[k]) if abs(charge[k]) > heaviest else heaviest
        reach = size + 2 * heaviest
        largest[row], span[row] = size, 1.001 * longest * (reach - lowest) + all_misses
        peak[row] = reach if reach > steepest_miss else steepest_miss


def _outweighing(program: Program, objective: ShadowObjective, span: Floats, peak: Floats) -> list[Floats]:
    """A weight for each tier that exceeds `span` and all weaker tiers together. Raises `span` and `peak`."""
    weights = []
    for tier in objective.tiers:
        weights.append(span.copy())
        _widen(_signs(tier), program.longest, span, peak)
    return weights


def _signs(tier: Ints | Bools) -> Ints:
    return np.ascontiguousarray(tier, dtype=np.int8)


@loop
def _widen(tier: Ints, longest: int, span: Floats, peak: Floats) -> None:
    for row in range(len(tier)):
        count = 0
        for k in range(tier.shape[1]):
            count += tier[row, k] != 0
        if count and span[row] > peak[row]:
            peak[row] = span[row]
        # A test holds no more of a tier's columns than it has items: a passage counts in place of its items.
        span[row] *= 1 + (count if count < longest else longest)


@loop
def _add_tier(cost: Floats, tier: Ints, weight: Floats) -> None:
    for row in range(len(tier)):
        each = weight[row]
        for k in range(tier.shape[1]):
            cost[row, k] += each * tier[row, k]


@loop
def _scale(cost: Floats, largest: Floats, peak: Floats, unit: Floats) -> None:
    for row in range(len(cost)):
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
