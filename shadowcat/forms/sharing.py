"""Audits the rules that hold between forms, and those on their sequence, by counting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.checker import Finding
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.blueprint.sequence_checker import sequence_findings
from shadowcat.forms.limits import Limits
from shadowcat.forms.tables import Forms, rules_table
from shadowcat.pool.pool import Pool


@dataclass(frozen=True, eq=False)
class Sharing:
    """The `limits` on what forms from a `pool` share. The `anchors` are free of the limits on use."""

    pool: Pool
    limits: Limits
    anchors: Bools
    sequence: SequenceRules
    excluded: Bools | None = None  # items and then passages, which are free of the minimums

    def findings(self, versions: Ints, others: Sequence[Ints]) -> Iterator[Finding]:
        """Each row of `versions` is one way to write a form, and is measured against the `other` forms."""
        pool, limits = self.pool, self.limits
        held = np.zeros((len(pool), len(others)), dtype=bool)
        for column, items in zip(held.T, others, strict=True):
            column[items] = True
        if limits.max_overlap is not None:
            ordered = np.sort(versions, axis=1)
            once = np.diff(ordered, axis=1, prepend=-1) != 0
            most = (held[ordered] & once[:, :, None]).sum(axis=1).max(axis=1, initial=0)
            yield Finding("max_overlap", "most items shared with another form", most, 0, limits.max_overlap)
        if limits.max_uses is not None:
            uses = (held.sum(axis=1) + 1) * ~self.anchors
            most = uses[versions].max(axis=1)
            yield Finding("max_uses", "most uses of one of its items", most, 0, limits.max_uses)
        if (cap := limits.max_passage_uses) is not None:
            by_passage = [
                0 if self.anchors[items].any() else held[items].any(axis=0).sum() + 1
                for items in pool.passage_items
            ]
            most = np.array([*by_passage, 0])[pool.passage_of[versions]].max(axis=1)
            yield Finding("max_passage_uses", "most uses of one of its passages", most, 0, cap)
        yield from self._too_few_uses(versions, held)
        yield from sequence_findings(pool, self.sequence, versions, others, self.anchors)

    def _too_few_uses(self, versions: Ints, held: Bools) -> Iterator[Finding]:
        pool = self.pool
        units = {
            "min_uses": ("items", np.arange(len(pool)), 0),
            "min_passage_uses": ("passages", pool.passage_of, len(pool)),
        }
        for name, (noun, unit_of, first) in units.items():
            if (least := self.limits.caps.get(name)) is None:
                continue
            size = len(pool.passages) if first else len(pool)
            due = np.ones(size, dtype=bool) if self.excluded is None else ~self.excluded[first : first + size]
            uses = sum(np.isin(np.arange(size), unit_of[form]) for form in held.T)
            short = [(due & (uses + np.isin(np.arange(size), unit_of[v]) < least)).sum() for v in versions]
            yield Finding(name, f"{noun} of the pool in too few forms", np.array(short), 0, 0)

    def of_each(self, forms: Forms) -> list[Finding]:
        """The findings with one value for each of these forms."""
        items = list(forms.values())
        each = [self.findings(form[None], items[:n] + items[n + 1 :]) for n, form in enumerate(items)]
        return [
            replace(same[0], value=np.concatenate([finding.value for finding in same]))
            for same in zip(*each, strict=True)
        ]

    def audit(self, blueprint: Blueprint, forms: Forms) -> pd.DataFrame:
        """The rules table of these forms: the blueprint's rules, and then those between forms."""
        return rules_table(self.pool, blueprint, forms, self.of_each(forms))
