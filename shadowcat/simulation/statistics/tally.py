"""Counts over finished tests. They add up batch by batch, so statistics never need the responses again."""

from typing import Any

import numpy as np

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.live.course import CUT_SHORT
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.testing_time import OUT_OF_TIME
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS, PASSAGE_LINK
from shadowcat.blueprint.checker import REPEATS, findings, within
from shadowcat.blueprint.rules import Enemy, Exclude, Number, Order
from shadowcat.simulation.statistics.curves import curve_tally
from shadowcat.simulation.statistics.target import target_tally

# Arrays by name. Those named "least_..." and "most_..." are extremes; the others are sums.
Tally = dict[str, Any]


def merged(first: Tally, second: Tally) -> Tally:
    def merge(name: str) -> Any:
        how = np.fmin if name.startswith("least_") else np.fmax if name.startswith("most_") else np.add
        return how(first[name], second[name])

    return first | second | {name: merge(name) for name in second if name in first}


def segments_of(design: Plan) -> ExposureControl:
    """Exposure is reported by θ segment even where it is not controlled."""
    return design.exposure or ExposureControl()


def tally(design: Plan, log: Log, true_theta: Floats) -> Tally:
    """Counts the items and passages given, and puts every test through the checker."""
    control, known = segments_of(design), ~np.isnan(true_theta)
    tests, given = _exposure(design, log.item, control.segment_of(np.nan_to_num(log.final.theta)))
    true_tests, true_given = _exposure(design, log.item[known], control.segment_of(true_theta[known]))
    return {
        "tests": tests,
        "given": given,
        "true_tests": true_tests,
        "true_given": true_given,
        "bans_relaxed": np.bincount(log.item[log.ban_relaxed], minlength=len(design.pool)),
        "tests_relaxed": log.ban_relaxed.any(axis=1).sum(),
        "timed_out": log.timed_out.sum(),
        "unanswered": ((log.item >= 0) & (log.score < 0)).sum(),
        **_attainment(design, log.item, np.isin(log.stop_reason, (OUT_OF_TIME, *CUT_SHORT))),
        **target_tally(design, log),
        **curve_tally(design, log),
    }


def _exposure(design: Plan, items: Ints, segment: Ints) -> tuple[Ints, Ints]:
    """The tests in each segment, and how many of them held each item and then each passage."""
    pool, n_segments = design.pool, segments_of(design).n_segments
    test, position = np.nonzero(items >= 0)
    item, width = items[test, position], len(pool) + len(pool.passages)
    passage = pool.passage_of[item]
    opened = np.unique((test * width + len(pool) + passage)[passage >= 0])
    cells = np.concatenate([segment[test] * width + item, segment[opened // width] * width + opened % width])
    given = np.bincount(cells, minlength=n_segments * width).reshape(n_segments, width)
    return np.bincount(segment, minlength=n_segments), given


def _attainment(design: Plan, items: Ints, cut_short: Bools) -> Tally:
    """One entry for each of the checker's findings, in its order.

    A test that was `cut_short` counts only where it is over a bound, and no further item could mend that.
    """
    found = list(findings(design.pool, design.blueprint, items))
    value = np.array([finding.value for finding in found], dtype=float)
    lb, ub = np.array([[f.lb] for f in found]), np.array([[f.ub] for f in found])
    rule, soft = np.array([f.rule for f in found]), np.array([f.soft for f in found])
    counts = [r.id for r in design.blueprint.active if isinstance(r, Number | Exclude | Enemy | Order)]
    only_rises = np.isin(rule, [*counts, REPEATS, PASSAGE_LINK, PASSAGE_BOUNDS])
    value[cut_short & ~(only_rises[:, None] & (value > ub))] = np.nan
    missed = ~within(value, lb, ub)
    by_rule = np.zeros(len(found), dtype=int)
    for name in set(rule[missed.any(axis=1)]):
        by_rule[rule == name] = missed[rule == name].any(axis=0).sum()
    return {
        "measured": (~np.isnan(value)).sum(axis=1),
        "value": np.nansum(value, axis=1),
        "least_value": np.fmin.reduce(value, axis=1),
        "most_value": np.fmax.reduce(value, axis=1),
        "missed": missed.sum(axis=1),
        "rule_missed": by_rule,
        "tests_broken": missed[~soft].any(axis=0).sum(),
    }
