"""Branching in a large pool, first on its shortlist: the columns that are nearest to changing."""

from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats
from shadowcat.mip.shadow.branching import Incumbents, branch
from shadowcat.mip.shadow.nodes import Relaxed, SearchNodes
from shadowcat.mip.shadow.presolved import Presolved
from shadowcat.mip.shadow.relaxation import TOLERANCE, Relaxation

LARGE_POOL = 1500  # items
SHORTLISTED = 64  # for each test


def branch_shortlist_first(
    relaxation: Relaxation,
    cost: Floats,
    roots: SearchNodes,
    relaxed: Relaxed,
    best: Incumbents,
    time_limit: float,
) -> None:
    """As `branch`, each of whose nodes would price the whole pool."""
    presolved = relaxation.presolved
    if presolved.passages is None and presolved.n_items >= LARGE_POOL:
        shortlist = np.asarray((roots.point | roots.basic).any(axis=0))
        shortlist[: presolved.n_items] |= best.chosen.any(axis=0)
        shortlist[np.argpartition(relaxed.margin, SHORTLISTED, axis=1)[:, :SHORTLISTED]] = True
        shortlist[relaxed.split[relaxed.split >= 0]] = shortlist[presolved.n_items :] = True
        _branch_within(shortlist, presolved, cost, roots, relaxed, best, time_limit)
        # A test with any other column falls short of the bound by at least that column's margin.
        least = relaxed.margin.min(axis=1, initial=np.inf, where=~shortlist)
        doubtful = best.proved & ~(relaxed.bound - best.value + TOLERANCE < least)
        best.proved[doubtful], roots, relaxed = False, roots.take(doubtful), relaxed.take(doubtful)
    if len(roots.test):
        branch(relaxation, cost, roots, relaxed, best, time_limit)


def _branch_within(
    shortlist: Bools,
    presolved: Presolved,
    cost: Floats,
    roots: SearchNodes,
    relaxed: Relaxed,
    best: Incumbents,
    limit: float,
) -> None:
    column = np.flatnonzero(shortlist)
    narrow, row = presolved.narrowed(column, np.asarray(roots.tight.any(axis=0)))
    masks = (
        a.take(column, axis=1) for a in (roots.lower, roots.upper, roots.point, roots.working, roots.basic)
    )
    basis = (a.take(row, axis=1) for a in (roots.tight, roots.artificial, roots.duals))
    parts = [roots.test, *masks, *basis, roots.branched]
    split = np.where(relaxed.split < 0, -1, np.searchsorted(column, relaxed.split))
    relaxed = replace(relaxed, split=split, margin=relaxed.margin.take(column, axis=1))
    items = column[: narrow.n_items]
    inside = replace(best, chosen=best.chosen[:, items])  # shares all else with `best`
    branch(Relaxation(narrow), cost.take(column, axis=1), SearchNodes(*parts), relaxed, inside, limit)
    best.chosen[:, items] = inside.chosen
