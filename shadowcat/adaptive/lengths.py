"""The program of each length that a test may have.

At an open length a share is the row Σ (member - share)·x >= 0, whose relaxation is nearly always fractional.
At one length it is a whole count, and as quick as any other.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shadowcat.adaptive.incidence import Incidence
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rows import Row
from shadowcat.blueprint.rules import Average, Number
from shadowcat.blueprint.shares import Share
from shadowcat.loops import loop
from shadowcat.mip.model.program import ROW_TOLERANCE, Program
from shadowcat.pool.pool import Pool


class Count(NamedTuple):
    """How many of some items a test of each length may have."""

    rule: str
    members: Ints
    least: Ints
    most: Ints


class Lengths:
    """Lengths count scored items. An array over lengths runs from the shortest to the longest."""

    def __init__(self, pool: Pool, blueprint: Blueprint, program: Program) -> None:
        self._whole, self._programs = program, dict[int, Program]()
        self._scored, self._slots = ~blueprint.unscored(pool), blueprint.most_unscored(pool)
        fewest, most = blueprint.total()
        self.lengths = np.arange(int(max(fewest, 1)), int(min(most, self._scored.sum())) + 1)
        self.longest = self.lengths + self._slots  # with the unscored items
        rules = [rule for rule in blueprint.active if rule.what == "item" and rule.weight is None]
        shares = {rule.id for rule in rules if isinstance(rule, Share | Average)}
        totals = {rule.id for rule in rules if isinstance(rule, Number) and rule.is_total}
        counts: dict[bytes, Count] = {}
        self._kept = []
        for n, row in enumerate(program.rows):
            is_count = row.rule in shares | totals and len(row.columns) == self._scored.sum()
            if not is_count or len(np.unique(row.coefficients)) != 1 + (row.rule in shares):
                self._kept.append(n)
                continue
            count = self._as_count(row)
            same = counts.get(count.members.tobytes(), count)
            least, most_ = np.maximum(count.least, same.least), np.minimum(count.most, same.most)
            counts[count.members.tobytes()] = count._replace(least=least, most=most_)
        self.other_rows = np.isin(np.arange(len(program.rows)), self._kept)
        self.counts = list(counts.values())
        self.has_shares = any(count.rule in shares for count in self.counts)
        self._members = np.zeros((len(self.counts), len(pool)))
        for members, count in zip(self._members, self.counts, strict=True):
            members[count.members] = 1
        self._least = np.column_stack([count.least for count in self.counts]).astype(float)
        self._most = np.column_stack([count.most for count in self.counts]).astype(float)
        self._apart, self._counted = self._disjoint(), Incidence(self._members)
        self._scored_items = Incidence(self._scored[None])
        self._selective = self._members.sum(axis=1) < self._scored.sum()
        self._fillable = np.ones(len(self.lengths), dtype=bool)
        if self._members[self._apart].sum() == self._scored.sum():
            self._fillable = self._most[:, self._apart].sum(axis=1) >= self.lengths

    def _as_count(self, row: Row) -> Count:
        """The row sums to low · length + (high - low) · count. With one coefficient, it is the length."""
        low, high = row.coefficients.min(), row.coefficients.max()
        if low == high:
            return Count(row.rule, row.columns, self.lengths, self.lengths)
        least, most = ((bound - low * self.lengths) / (high - low) for bound in (row.lb, row.ub))
        least, most = np.ceil(least - ROW_TOLERANCE), np.floor(most + ROW_TOLERANCE)
        members = row.columns[row.coefficients == high]
        return Count(row.rule, members, least.clip(min=0), np.minimum(most, self.lengths))

    def _disjoint(self) -> Bools:
        """Some counts that share no item, so that what they lack adds up."""
        apart, taken = np.zeros(len(self.counts), dtype=bool), np.zeros(len(self._scored), dtype=bool)
        for n in np.argsort(self._members.sum(axis=1), kind="stable"):
            if not taken[members := self.counts[n].members].any():
                apart[n] = taken[members] = True
        return apart

    def program(self, length: int) -> Program:
        """The blueprint at one length, on the same columns."""
        if length not in self._programs:
            whole, model, at = self._whole, self._whole.model, length - self.lengths[0]
            rows = [
                Row(
                    count.members,
                    np.ones(len(count.members)),
                    count.least[at],
                    count.most[at],
                    rule=count.rule,
                )
                for count in self.counts
            ]
            counted = sparse.csr_array(self._members)
            counted.resize(len(rows), len(model.cost))
            model = replace(
                model,
                matrix=sparse.vstack([model.matrix[np.array(self._kept, dtype=int)], counted], format="csr"),
                row_lower=np.append(model.row_lower[self._kept], self._least[at]),
                row_upper=np.append(model.row_upper[self._kept], self._most[at]),
                row_names=(*(model.row_names[n] for n in self._kept), *(row.rule for row in rows)),
            )
            rows = [*(whole.rows[n] for n in self._kept), *rows]
            self._programs[length] = replace(
                whole, model=model, rows=tuple(rows), longest=length + self._slots, cache={}
            )
        return self._programs[length]

    def within_reach(self, given: Bools) -> Bools:
        """(examinees, lengths): where the counts alone do not rule a length out."""
        return self._reach(self._counted.totals(given))

    def _reach(self, have: Floats) -> Bools:
        possible = np.empty((len(have), len(self.lengths)), dtype=bool)
        _find_reach(have, self.lengths, self._least, self._most, self._apart, possible)
        return possible & self._fillable

    def urgent(self, given: Bools) -> Bools:
        """The items that keep the counts nearest to those of the next length at which the test could end."""
        have = self._counted.totals(given)
        at = (self._reach(have) & (self.to_come(given) > 0)).argmax(axis=1)
        under, full = (have < self._least[at]) & self._selective, have >= self._most[at]
        helps = self._counted.members(under)
        helps[~under.any(axis=1)] = True
        return helps > self._counted.members(full)

    def to_come(self, given: Bools) -> Ints:
        """(examinees, lengths): the scored items that a test of each length has yet to give."""
        return self.lengths - self._scored_items.totals(given).astype(int)


@loop
def _find_reach(
    have: Floats, lengths: Ints, least: Floats, most: Floats, apart: Bools, possible: Bools
) -> None:
    for test in range(len(have)):
        for at in range(len(lengths)):
            fits, total = True, 0.0
            for count in range(len(apart)):
                needed = have[test, count] if have[test, count] > least[at, count] else least[at, count]
                fits &= needed <= most[at, count]
                total += needed * apart[count]
            possible[test, at] = fits & (total <= lengths[at])
