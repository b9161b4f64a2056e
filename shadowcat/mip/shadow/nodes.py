"""The state of many linear relaxations, one row each."""

from dataclasses import dataclass

from shadowcat.arrays import Bools, Floats, Ints, RowWise


@dataclass(eq=False)
class SearchNodes(RowWise):
    """Masks are over all columns; `tight`, `artificial` and `duals` are over rows."""

    test: Ints  # its row of the costs
    lower: Bools
    upper: Bools
    point: Bools  # the values of the columns outside the working set; after a solve, the rounded solution
    working: Bools  # must make the restricted program feasible
    basic: Bools
    tight: Bools
    artificial: Bools  # tight rows whose dual is a price that no basic column accounts for
    duals: Floats
    branched: Ints  # the column just fixed, or -1. It may be undone at a cost, so no block is infeasible


@dataclass(eq=False)
class Relaxed(RowWise):
    bound: Floats  # NaN where HiGHS found no optimum
    solved: Bools  # the rounded solution is valid and reaches the bound
    split: Ints  # a fractional column to branch on, or -1
    margin: Floats  # the least that the bound falls if a column moves; inf if fixed; 0 once solved
