"""The lowest maximum exposure that a pool can hold, and the rules that set it."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from scipy import sparse

from shadowcat.adaptive.design import Design
from shadowcat.arrays import Bools
from shadowcat.blueprint.blueprint import PASSAGE_LINK
from shadowcat.mip.conflicts.search import minimal_conflict
from shadowcat.mip.model.extend import Builder, only_rows
from shadowcat.mip.model.highs import solve_mip

SECONDS = 10.0  # for one linear program; past that, the answer is unknown
TOLERANCE = 1e-6


class Floor:
    """For the `controlled` items, of which a test held `per_test` on average.

    Exposure rates are a mean of valid tests, so they meet every linear row of the blueprint. The least
    highest rate among all that meet the rows is therefore a bound that no method of control can beat.
    """

    def __init__(self, design: Design, controlled: Bools, per_test: float) -> None:
        self._program, self._columns, self._per_test = design.program, np.flatnonzero(controlled), per_test
        rows = self._program.rows
        self._rules = list(dict.fromkeys(r.rule for r in rows if r.weight is None and r.rule != PASSAGE_LINK))
        self.by_size = per_test / max(len(self._columns), 1)

    @cached_property
    def lowest(self) -> float | None:
        """None where it is unknown."""
        return self._under(self._rules) if self._per_test else 0.0

    def narrow_rules(self) -> list[str]:
        """Rules that together set the floor, none of which can be spared. None if the pool's size sets it."""
        lowest = self.lowest
        if lowest is None or lowest <= self.by_size + TOLERANCE:
            return []

        def allow_less(rules: list[str]) -> bool | None:
            found = self._under(rules)
            return None if found is None else found < lowest - TOLERANCE

        return minimal_conflict(self._rules, allow_less)[0]

    def _under(self, rules: Collection[str]) -> float | None:
        """Rates are multiplied by a scale, which is made as large as it can be while none passes 1.

        The floor is 1 over that scale. This needs no row for each item, as rate ≤ floor would.
        """
        kept = {*rules, PASSAGE_LINK}
        model = only_rows(self._program.model, np.array([row.rule in kept for row in self._program.rows]))
        width, builder = len(model.cost), Builder()
        controlled = np.isin(np.arange(width), self._columns)
        rates = builder.add_columns([""] * width, upper=np.where(controlled, 1, np.inf))
        scale = builder.add_columns(["scale"], cost=1, lower=1)
        free = sparse.eye_array(width, format="csr")[np.flatnonzero(~controlled)]
        for matrix, bound in (
            (model.matrix, model.row_upper),
            (-model.matrix, -model.row_lower),
            (free, model.upper[~controlled]),
        ):
            rows = np.flatnonzero(np.isfinite(bound))
            builder.add_rows([""] * len(rows), (rates, matrix[rows]), (scale, -bound[rows, None]), ub=0)
        builder.add_rows(["length"], (self._columns, 1), (scale, -self._per_test), lb=0)
        found = solve_mip(builder.build(), time_limit=SECONDS)
        return 1 / found.objective if found.status == "optimal" else None
