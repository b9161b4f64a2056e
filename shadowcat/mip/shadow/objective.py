"""What a shadow test maximises, folded into one cost a column."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints, RowWise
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


def merits(program: Program, objective: ShadowObjective, count_values: bool = True) -> Floats:
    """What each column adds below the tiers: its value, less its penalty or the weight of its miss."""
    return _merits(program, objective, _extent(objective.values)[0], count_values)


def costs(
    program: Program, objective: ShadowObjective, count_values: bool = True, may_cut: bool = True
) -> Costs:
    """Weigh each tier above all that comes before it. Where that would drown the values, squeeze the weights.

    Squeezing also cuts very large penalties and weights of misses, if it `may_cut`.
    `priorities.solve_by_priority` makes up for both.
    """
    largest, lowest = _extent(objective.values)
    cost, peak = _merits(program, objective, largest, count_values), largest
    if objective.penalty is not None:
        peak = peak + 2 * np.abs(objective.penalty).max(axis=1, keepdims=True)
    # The most by which two tests can differ in all that is counted so far.
    span = 1.001 * program.longest * (peak - lowest) - program.model.cost @ program.model.upper
    peak = np.maximum(peak, (-program.model.cost * _steps(program)).max())
    weights, peak = _outweighing(program, objective, span, peak)

    squeezed, cut = (peak > MAX_RATIO * largest)[:, 0], np.empty(0)
    if squeezed.any():
        active = np.array([tier.any(axis=1, keepdims=True) for tier in objective.tiers], dtype=int)
        count = active.reshape(-1, len(cost), 1).sum(axis=0)
        cap = largest * np.maximum(MAX_RATIO / LEAST_RATIO**count, 2) / _steps(program)
        cap[~(squeezed & may_cut)] = np.inf
        penalty = objective.penalty
        if penalty is not None:
            penalty = penalty.clip(-cap[:, :1], cap[:, :1])
        kept = _merits(program, replace(objective, penalty=penalty), largest, count_values)
        misses = slice(program.n_binary, None)
        kept[:, misses] = np.maximum(kept[:, misses], -cap[:, misses])
        cost, cut = kept, cost - kept
        base = np.abs(cost * _steps(program)).max(axis=1, keepdims=True).clip(min=largest)
        ratio = np.maximum((MAX_RATIO * largest / base) ** (1 / count.clip(min=1)), LEAST_RATIO)
        ranks = active.cumsum(axis=0)
        weights = [
            np.where(squeezed[:, None], base * ratio**rank, weight)
            for rank, weight in zip(ranks, weights, strict=True)
        ]
        peak = np.where(squeezed[:, None], base * ratio**count, peak)
    for tier, weight in zip(objective.tiers, weights, strict=True):
        cost[:, : tier.shape[1]] += weight * tier
    unit = np.minimum(VALUE_SCALE / largest, MAX_COST / peak)
    cost *= unit
    return Costs(cost, unit[:, 0], squeezed, cut)


def tier_costs(program: Program, objective: ShadowObjective) -> tuple[Floats, Bools]:
    """Costs that rank whole tests by the tiers, and whether the weakest tier is clear of the tolerances."""
    largest = _extent(objective.values)[0]
    cost = np.zeros((len(largest), len(program.model.cost)))
    cost[:, : program.n_items] = objective.values / (
        4 * program.longest * largest
    )  # only to steer the search
    one = np.ones_like(largest)
    weights, peak = _outweighing(program, objective, one, one)
    for tier, weight in zip(objective.tiers, weights, strict=True):
        cost[:, : tier.shape[1]] += weight * tier
    return cost * (MAX_COST / peak), peak[:, 0] <= MAX_TIER_RATIO


def _extent(values: Floats) -> tuple[Floats, Floats]:
    """The largest size of a value, or 1 if all are 0; and the lowest value, or 0 if none is below it."""
    lowest = values.min(axis=1, keepdims=True, initial=0)
    largest = np.maximum(values.max(axis=1, keepdims=True), -lowest)
    largest[largest == 0] = 1.0
    return largest, lowest


def _merits(program: Program, objective: ShadowObjective, largest: Floats, count_values: bool) -> Floats:
    values, n_items = objective.values, program.n_items
    cost = np.empty((len(values), len(program.model.cost)))
    item_cost = np.abs(values, out=cost[:, :n_items])
    item_cost += largest * 1e-3  # so that items worth nothing have an order too
    item_cost *= _tie_order(program)
    item_cost += values
    if not count_values:
        item_cost[:] = 0
    cost[:, n_items:] = program.model.cost[n_items:]
    if objective.penalty is not None:
        cost[:, : objective.penalty.shape[1]] -= objective.penalty
    return cost


def _outweighing(
    program: Program, objective: ShadowObjective, span: Floats, peak: Floats
) -> tuple[list[Floats], Floats]:
    """A weight for each tier that exceeds `span` and all weaker tiers together; and the largest cost then."""
    weights = []
    for tier in objective.tiers:
        # A test holds no more of a tier's columns than it has items: a passage counts in place of its items.
        most = np.minimum(np.abs(tier.sum(axis=1, keepdims=True, dtype=np.int32)), program.longest)
        weights.append(span)
        peak, span = np.where(most > 0, np.maximum(span, peak), peak), span * (1 + most)
    return weights, peak


def _steps(program: Program) -> Floats:
    """How far one item can move each column: 1 for a binary one, and its row's largest entry for a miss."""
    if "steps" not in program.cache:
        matrix, steps = abs(program.model.matrix), np.ones(len(program.model.cost))
        if len(steps) > program.n_binary:
            entries = matrix[:, program.n_binary :].tocoo()
            steps[program.n_binary + entries.col] = matrix.max(axis=1).toarray().ravel()[entries.row]
        program.cache["steps"] = steps
    return program.cache["steps"]


def _tie_order(program: Program) -> Floats:
    """Falls with the pool position, unevenly, so that different sets of items have different sums."""
    if "tie order" not in program.cache:
        place = np.arange(program.n_items)
        jitter = np.sqrt(place + 2.0) * 1e3 % 1
        program.cache["tie order"] = TIE_BREAK * (1 - (place + jitter / 2) / program.n_items)
    return program.cache["tie order"]
