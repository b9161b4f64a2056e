"""Limits on runs and groups that are kept apart, as one kind of rule."""

from typing import NamedTuple

from shadowcat.arrays import Ints
from shadowcat.blueprint.sequence import SequenceRules, apart_rule, run_rule
from shadowcat.pool.pool import Pool


class Spacing(NamedTuple):
    """Any `window` positions in a row hold at most `most` of the `members`."""

    rule: str
    members: Ints
    window: int
    most: int


def spacings(pool: Pool, rules: SequenceRules) -> list[Spacing]:
    runs = [
        Spacing(run_rule(name), members, most + 1, most)
        for name, most in rules.max_run.items()
        for members in pool.attributes.levels(name).values()
    ]
    groups = enumerate(rules.keep_apart)
    return runs + [Spacing(apart_rule(n), pool.index(group), rules.apart_by + 1, 1) for n, group in groups]
