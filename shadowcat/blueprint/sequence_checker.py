"""Audits the order of fixed forms by reading them through. It shares no code with the search for one."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from shadowcat.arrays import Ints
from shadowcat.blueprint.checker import Finding
from shadowcat.blueprint.sequence import DRIFT, SequenceRules, apart_rule, pin_rule, run_rule
from shadowcat.pool.pool import Pool


def sequence_findings(
    pool: Pool, rules: SequenceRules, forms: Sequence[Ints], anchors: Ints
) -> Iterator[Finding]:
    """Each form is its pool positions in order, and `anchors` are pool positions too."""
    for name, most in rules.max_run.items():
        codes = pool.attributes.codes(name)
        longest = np.array([_longest_run(codes[form]) for form in forms])
        yield Finding(run_rule(name), f"longest run of one {name}", longest, 0, most)
    for item, place in rules.positions.items():
        found = np.nan_to_num(_positions(forms, pool.index([item])[0]))  # 0 where it is absent
        yield Finding(pin_rule(item), "position", found, place, place)
    for n, group in enumerate(rules.keep_apart):
        gaps = [np.diff(np.flatnonzero(np.isin(form, pool.index(group)))) - 1 for form in forms]
        fewest = np.array([min(between, default=np.nan) for between in gaps], dtype=float)
        yield Finding(apart_rule(n), "fewest items between two of the group", fewest, rules.apart_by, np.inf)
    if rules.anchor_drift is not None:
        places = np.array([_positions(forms, anchor) for anchor in anchors]).reshape(-1, len(forms))
        distance = np.nan_to_num(np.abs(places[:, :, None] - places[:, None, :]))
        quantity = "furthest move of an anchor from another form"
        yield Finding(DRIFT, quantity, distance.max(axis=(0, 2), initial=0), 0, rules.anchor_drift)


def _longest_run(codes: Ints) -> int:
    """A blank is no value, and so makes no run."""
    return max((len(list(run)) for code, run in groupby(codes) if code >= 0), default=0)


def _positions(forms: Sequence[Ints], item: int) -> np.ndarray:
    return np.array([min(np.flatnonzero(form == item) + 1, default=np.nan) for form in forms], dtype=float)
