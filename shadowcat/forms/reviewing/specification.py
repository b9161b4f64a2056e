"""What forms under review were meant to be: their rules, the limits between them, and their objective."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.checker import Finding, findings
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.forms.conversion import Converter
from shadowcat.forms.inputs import excluded_by, listed_rules
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import Limits
from shadowcat.forms.objectives import Objective
from shadowcat.forms.problem import Goal
from shadowcat.forms.sharing import Sharing
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool

SLACK = 1e-6  # relative; wider than the checker's, so that the rows never turn away what it would pass


@dataclass(frozen=True, eq=False)
class Specification:
    """All the versions of one review share it, so its costly parts are worked out once."""

    pool: Pool
    blueprint: Blueprint
    labels: tuple[str, ...]
    objectives: tuple[Objective, ...]
    limits: Limits
    anchors: list[str]
    withdrawn: list[str]
    sequence: SequenceRules
    converter: Converter

    def assemble_arguments(self) -> dict[str, Any]:
        listed = {"anchors": self.anchors, "withdrawn": self.withdrawn, "sequence": self.sequence}
        return {"objective": self.objectives, **self.limits.caps, **listed}

    @cached_property
    def rules(self) -> Blueprint:
        """The blueprint, with the anchors and the withdrawn items."""
        return Blueprint([*self.blueprint, *listed_rules(self.pool, self.anchors, self.withdrawn)])

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(
            self.pool,
            self.limits,
            self.pool.mask(self.anchors),
            self.sequence,
            excluded_by(self.pool, self.rules),
        )

    @cached_property
    def layout(self) -> Layout:
        return Layout(System(self.pool, (Scope(self.rules),)), self.labels, (self.objectives,))

    @cached_property
    def goal(self) -> Goal:
        return self.layout.problem().goal

    @cached_property
    def points(self) -> Ints:
        """What each item adds to a form's maximum score."""
        return self.pool.points * ~self.rules.unscored(self.pool)

    def findings(self, versions: Ints, others: Sequence[Ints]) -> Iterator[Finding]:
        """Every bounded quantity of each version of a form, beside the `other` forms."""
        yield from findings(self.pool, self.rules, versions)
        yield from self.sharing.findings(versions, others)

    @cached_property
    def _item_rows(self) -> tuple[Ints, sparse.csr_array]:
        """The model's hard rows that hold items alone."""
        matrix, size = self.layout.system.model.matrix, len(self.pool)
        rows = np.flatnonzero(abs(matrix[:, size:]).sum(axis=1) == 0)
        return rows, sparse.csr_array(matrix[rows][:, :size])

    def might_replace(self, form: Ints, leaving: int) -> Bools:
        """A quick sieve before the checker: the items that break no row which the form meets now."""
        (rows, matrix), model = self._item_rows, self.layout.system.model
        slack = SLACK * np.maximum(1, abs(matrix).max(axis=1).toarray().ravel())
        lower, upper = model.row_lower[rows] - slack, model.row_upper[rows] + slack
        x = np.bincount(form, minlength=len(self.pool)).astype(float)
        met = (lower <= matrix @ x) & (matrix @ x <= upper)
        lower, upper = np.where(met, lower, -np.inf), np.where(met, upper, np.inf)
        x[leaving] -= 1
        rest, entries = matrix @ x, matrix.tocoo()
        broken = (rest < lower) | (rest > upper)
        # An item changes only the rows in which it has an entry.
        row, after = entries.row, rest[entries.row] + entries.data
        change = ((after < lower[row]) | (after > upper[row])).astype(int) - broken[row]
        return broken.sum() + np.bincount(entries.col, change, len(self.pool)) == 0
