"""Refuse a blueprint that no test can meet, and say why."""

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.mip.conflicts.explanations import demand_of
from shadowcat.mip.conflicts.repairs import smallest_change
from shadowcat.mip.conflicts.search import Conflict, minimal_conflict
from shadowcat.mip.model.merged import is_feasible
from shadowcat.mip.model.program import Program
from shadowcat.mip.model.system import Scope, System
from shadowcat.mip.shadow.valid_tests import quick_test
from shadowcat.pool.pool import Pool


def require_feasible(pool: Pool, blueprint: Blueprint, program: Program) -> None:
    """Raises `ConflictError`. A blueprint too hard to decide is left to the solver that will use it."""
    if quick_test(program) is None and is_feasible(program.model) is False:
        raise explain(System(pool, (Scope(blueprint),))).error()


def explain(system: System) -> Conflict:
    """The conflict in a system that is known to be infeasible."""
    hard = system.separable
    model = hard.model
    # A rule that the pool cannot supply even alone is the plainest conflict there is.
    most, least = model.matrix.maximum(0).sum(axis=1), model.matrix.minimum(0).sum(axis=1)
    beyond = (most < model.row_lower - 1e-6) | (least > model.row_upper + 1e-6)
    if impossible := [rule for rule, rows in hard.rows_of.items() if beyond[rows].any()]:
        rules, minimal = impossible[:1], True
    else:
        rules, minimal = minimal_conflict(list(hard.rows_of), lambda some: is_feasible(hard.with_only(some)))
    changes, smallest = smallest_change(system, rules)
    return Conflict(tuple(demand_of(system, rule) for rule in rules), changes, minimal, smallest)
