"""The search for the best forms: first forms, swaps, annealing, small MIPs on pairs, and the whole MIP.

docs/methods/form-assembly.md explains each step.
"""

from dataclasses import replace

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.first_forms import FIRST_SOLUTION, first_forms
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.state import PROVED, SearchState
from shadowcat.forms.search.swap_search import SwapSearch

SMALL = 150  # binary columns of a whole model that is simply solved
PROVABLE = 300  # and of one that is worth a try at a proof
PROOF_WORK = 2_000_000  # nodes times columns, for a proof that is likely to succeed
NEWCOMERS = 30  # items from the pool that a pair's MIP may take
STAGES = 1000  # of the first cooling; each later one has twice as many
WIDE = 0.005  # a gap that is worth annealing for
LEAST_TIME = 15.0  # a shorter time limit could go on compiling the annealer, which cannot be stopped
MOST_ANNEALED = 30  # forms; with more, a cooling would outlast the usual time limit


def is_small(problem: Problem) -> bool:
    return problem.copies * problem.n_binary <= SMALL


def search(problem: Problem, state: SearchState, persist: bool) -> bool:
    """Leaves the best forms in `state`, starting from any there. False if it is proved that none exist.

    It ends when a round brings little, unless it is to `persist` until the gap or the time limit is reached.
    """
    if state.solver is not None:
        # PuLP passes on no bound.
        relaxed = JointModel(problem, [problem.copies]).build()
        if (
            found := state.solve(replace(relaxed, integer=np.zeros_like(relaxed.integer)))
        ).status == "optimal":
            state.tighten(found.bound)
    if state.solver is not None or (problem.copies == 1 and problem.goal.is_linear):
        return _solve_whole(problem, state)
    if problem.forms_per_copy > 1 and problem.max_overlap is not None:
        # Swaps do not count what the blocks of one copy share.
        _solve_whole(problem, state, nodes=None if persist else PROOF_WORK // problem.n_binary + 1)
        return state.best is not None or _solve_whole(problem, state, first_only=True)
    if state.best is None:
        first = first_forms(problem, state)
        if first.status == "infeasible":
            return False
        state.tighten(first.bound)
        if first.x is not None:
            state.offer(problem, first.x)
        elif not _solve_whole(problem, state, first_only=True):
            return False
    if state.best is None:
        return True

    rng, size = np.random.default_rng(0), problem.copies * problem.n_binary
    swaps, effort, stages = SwapSearch(problem, rng), 1, STAGES
    # A union that is only just within the targets would have to be divided exactly, where others have room.
    if problem.copies > 1 and state.bound < problem.goal.weight @ problem.goal.cap - PROVED:
        swaps.improve(state, patience=5 + 2 * problem.copies, keep_union=True)
    while not state.over:
        before = state.value
        swaps.improve(state, patience=effort * min(5 + size // 15, 60 + 5 * problem.copies))
        if is_small(problem):
            return _solve_whole(problem, state, nodes=None if persist else PROOF_WORK // size)
        if (persist or stages == STAGES) and _suits_annealing(problem, state):
            from shadowcat.forms.search.annealing import Annealer

            Annealer(problem, state.best).improve(state, stages)
            swaps.improve(state, patience=5 + 2 * problem.copies)
            stages *= 2
        _improve_pairs(problem, state, rng, effort)
        if state.value - before > (min(state.bound, before + 1 + abs(before)) - before) / 5:
            continue
        if problem.copies == 1:
            _solve_whole(problem, state, nodes=effort * PROOF_WORK // size + 1)
        elif size <= PROVABLE * effort:
            _solve_whole(problem, state, nodes=effort * PROOF_WORK // (20 * size) + 1)
        if not persist:
            break
        effort *= 2
    return True


def _suits_annealing(problem: Problem, state: SearchState) -> bool:
    """Whether valid swaps have little room, and the annealer knows every part of the problem."""
    if state.over or state.within(WIDE) or state.time_limit < LEAST_TIME:
        return False
    cramped = bool(problem.max_overlap) or problem.system.width > problem.n_items
    plain = len(problem.model.cost) == problem.system.width  # no panels, and no soft rules
    return (
        cramped and plain and 1 < problem.copies <= MOST_ANNEALED and bool(np.isinf(problem.goal.cap).all())
    )


def _solve_whole(
    problem: Problem, state: SearchState, nodes: int | None = None, first_only: bool = False
) -> bool:
    if state.over:
        return True
    joint = JointModel.whole(problem)
    found = state.solve(joint.build(), **FIRST_SOLUTION) if first_only else state.improve(joint, nodes)
    if first_only and found.x is not None:
        state.offer(problem, joint.forms(found.x))
    return found.status != "infeasible" or state.best is not None


def _improve_pairs(problem: Problem, state: SearchState, rng: np.random.Generator, effort: int) -> None:
    """Rebuild the weakest form with another. This moves what swaps cannot: passages, sets, crossed counts."""
    goal, count = problem.goal, problem.copies
    idle, patience = 0, 12 * effort if problem.system.width > problem.n_items else effort
    while idle < patience and not state.over and count > 1:
        assert state.best is not None
        forms, before = state.best.copy(), state.value
        heights = goal.heights(forms)
        excess = np.array([goal.weight @ goal.reached(row[None]) for row in heights])
        weakest = int(excess.argmin())
        pair = [weakest, (weakest + int(rng.integers(1, count))) % count]
        others = np.delete(forms, pair, axis=0)
        upper = _neighbourhood(problem, forms, pair, NEWCOMERS * effort, rng)
        joint = JointModel(problem, [1, 1], others, _kept(problem, forms[pair], effort, rng), upper)
        if len(others):
            # The pair gains nothing by lowering a level that the other forms are above.
            joint.add_rows(
                goal.names, (joint.levels, np.eye(len(goal.names))), lb=goal.reached(heights) - 1e-9
            )
        found = state.solve(joint.build(), effort**2, state.gap, forms[pair].ravel(), mip_allow_restart=False)
        if found.x is not None:
            forms[pair] = joint.forms(found.x)
            state.offer(problem, forms, ties=True)
        idle = 0 if state.value - before > (state.bound - before) / 20 else idle + 1


def _kept(problem: Problem, forms: Floats, effort: int, rng: np.random.Generator) -> Floats:
    """Lower bounds that hold all but a few of each form's passages: with all free, the MIP is slow."""
    system, kept = problem.system, np.zeros_like(forms)
    passages = np.concatenate([system.columns(block)[problem.n_items :] for block in problem.counted])
    for lower, form in zip(kept, forms, strict=True):
        lower[rng.permutation(passages[form[passages] > 0])[1 + effort :]] = 1
    return kept


def _neighbourhood(
    problem: Problem, forms: Floats, pair: list[int], newcomers: int, rng: np.random.Generator
) -> Floats:
    """Upper bounds that admit the pair's own items, and some with a use to spare."""
    system = problem.system
    uses = problem.uses(forms)[:, : problem.n_items]
    admitted = uses[pair].sum(axis=0) > 0
    spare = np.flatnonzero(~admitted & (uses.sum(axis=0) < problem.most_uses[: problem.n_items]))
    if system.width > problem.n_items:
        # Newcomers come by the passage, those of the pair's own passages first.
        passage = system.pool.passage_of
        rank = np.where(passage >= 0, rng.random(system.width)[passage], rng.random(len(passage)))
        rank -= (own := np.isin(passage, passage[admitted]) & (passage >= 0))
        newcomers += int(own[spare].sum())
    else:
        rank = rng.random(problem.n_items)
    admitted[spare[np.argsort(rank[spare], kind="stable")[:newcomers]]] = True
    upper = np.full(forms.shape[1], np.inf)
    for block in range(len(system.blocks)):
        upper[system.columns(block)[: problem.n_items][~admitted]] = 0
    return upper
