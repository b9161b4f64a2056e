"""Limits on runs and groups that are kept apart, as one kind of rule."""

from collections.abc import Mapping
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

    def room(self, length: int, pinned: Mapping[int, bool]) -> int:
        """The most members in a form where `pinned` says, by position, whether the item is one."""
        held = [pinned.get(position, False) for position in range(length)]
        for position in range(length):
            if position not in pinned:  # no member is better placed later than it could be
                starts = range(max(position - self.window + 1, 0), position + 1)
                held[position] = all(sum(held[start : start + self.window]) < self.most for start in starts)
        return sum(held)


def spacings(pool: Pool, rules: SequenceRules) -> list[Spacing]:
    runs = [
        Spacing(run_rule(name), members, most + 1, most)
        for name, most in rules.max_run.items()
        for members in pool.attributes.levels(name).values()
    ]
    groups = enumerate(rules.keep_apart)
    return runs + [Spacing(apart_rule(n), pool.index(group), rules.apart_by + 1, 1) for n, group in groups]
