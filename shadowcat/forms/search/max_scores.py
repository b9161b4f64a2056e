"""Gives parallel forms one maximum raw score, so that their raw scores compare."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.first_forms import union_exists
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.model.extend import Builder

SHIFTS = np.arange(-4, 5)  # the scores that are tried, about the one that the objective favours


def with_equal_max_scores(
    problem: Problem, points: Ints, caps: Ints, state: SearchState, old: Floats | None
) -> Iterator[Problem]:
    """The problem with each block's score fixed, for each likely score that the `caps` on uses may allow.

    `points` is each item's. The `old` forms of a repair keep their score, if they had just one.
    """
    if problem.copies == 1 or len(np.unique(points[points > 0])) < 2:
        return
    blocks = [problem.system.columns(block)[: problem.n_items] for block in problem.counted]
    if old is not None:
        scores = np.array([old[:, columns] @ points for columns in blocks])
        if (scores == scores[:, :1]).all():
            yield _with_scores(problem, blocks, points, scores[:, 0])
        return
    union = JointModel(replace(problem, most_uses=caps), [problem.copies])
    model = union.build()
    if (relaxed := state.solve(replace(model, integer=np.zeros_like(model.integer))).x) is None:
        return
    favoured = np.array([union.forms(relaxed)[0][columns] @ points for columns in blocks]) / problem.copies
    candidates = favoured.round() + SHIFTS[:, None]
    candidates = candidates[_can_add_up(problem, points, candidates)]
    for scores in candidates[np.abs(candidates - favoured).sum(axis=1).argsort(kind="stable")]:
        fixed = _with_scores(problem, blocks, points, scores)
        if not state.cut_short and union_exists(replace(fixed, most_uses=caps), state.time_left):
            yield fixed


def _can_add_up(problem: Problem, points: Ints, candidates: Floats) -> Bools:
    """With items of 1 and 3 points, no form of 30 has an odd score, though a union of two has twice that."""
    kinds, possible = np.unique(points[points > 0]), np.ones(len(candidates), dtype=bool)
    step = np.gcd.reduce(np.diff(kinds))
    for block, scores in zip(problem.counted, candidates.T, strict=True):
        fewest, most = problem.system.scopes[block].blueprint.total()
        if fewest == most:
            possible &= (scores - most * kinds[0]) % step == 0
    return possible


def _with_scores(problem: Problem, blocks: list[Ints], points: Ints, scores: Floats) -> Problem:
    builder = Builder(problem.model)
    for columns, score in zip(blocks, scores, strict=True):
        builder.add_rows(["maximum score"], (columns, points), lb=score, ub=score)
    return replace(problem, model=builder.build())
