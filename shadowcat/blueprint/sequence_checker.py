"""Audits the order of fixed forms by reading them through. It shares no code with the search for one."""

from collections.abc import Iterator, Sequence

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.checker import Finding
from shadowcat.blueprint.sequence import DRIFT, SequenceRules, apart_rule, pin_rule, run_rule
from shadowcat.pool.pool import Pool


def sequence_findings(
    pool: Pool, rules: SequenceRules, versions: Ints, others: Sequence[Ints], anchors: Bools
) -> Iterator[Finding]:
    """Each row of `versions` is one way to write a form. Its `anchors` are compared with the `others`'."""
    for name, most in rules.max_run.items():
        longest = _longest_runs(pool.attributes.codes(name)[versions])
        yield Finding(run_rule(name), f"longest run of one {name}", longest, 0, most)
    for item, place in rules.positions.items():
        here = versions == pool.index([item])[0]
        found = (here.argmax(axis=1) + 1) * here.any(axis=1)  # 0 where it is absent
        yield Finding(pin_rule(item), "position", found, place, place)
    for n, group in enumerate(rules.keep_apart):
        fewest = _fewest_between(np.isin(versions, pool.index(group)))
        yield Finding(apart_rule(n), "fewest items between two of the group", fewest, rules.apart_by, np.inf)
    if rules.anchor_drift is not None:
        furthest = np.zeros(len(versions))
        for other in others:
            stands = np.full(len(pool), np.nan)
            stands[other] = np.where(anchors[other], np.arange(len(other)), np.nan)
            moves = np.abs(stands[versions] - np.arange(versions.shape[1]))
            furthest = np.fmax(furthest, np.fmax.reduce(moves, axis=1))
        yield Finding(DRIFT, "furthest move of an anchor from another form", furthest, 0, rules.anchor_drift)


def _longest_runs(codes: Ints) -> Ints:
    """A blank is no value, and so makes no run."""
    run = (codes >= 0).astype(int)
    for position in range(1, codes.shape[1]):
        run[:, position] *= 1 + run[:, position - 1] * (codes[:, position] == codes[:, position - 1])
    return run.max(axis=1)


def _fewest_between(members: Bools) -> Floats:
    """NaN where a form has fewer than two."""
    places = np.where(members, np.arange(members.shape[1]), np.nan)
    latest = np.fmax.accumulate(places, axis=1)
    return np.fmin.reduce(places[:, 1:] - latest[:, :-1] - 1, axis=1, initial=np.nan)
