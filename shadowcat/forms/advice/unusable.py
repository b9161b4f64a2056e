"""Items that no test can hold, with the rules that keep each one out, and items that every test must."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import Rule
from shadowcat.mip.conflicts.search import minimal_conflict
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.forced import forced_columns
from shadowcat.mip.model.merged import is_feasible, solve_merged
from shadowcat.mip.model.program import Model, Program, compile_blueprint
from shadowcat.mip.model.swaps import Swaps
from shadowcat.mip.model.system import Scope, System
from shadowcat.mip.shadow.valid_tests import MANY_PASSAGES, quick_test
from shadowcat.pool.pool import Pool


def unusable_items(pool: Pool, blueprint: Iterable[Rule]) -> pd.DataFrame:
    """For a feasible blueprint: item_id, and the IDs of rules that are proved to bar it."""
    blueprint = Blueprint(blueprint)
    system = System(pool, (Scope(blueprint),)).separable
    program = compile_blueprint(pool, blueprint) if len(pool.passages) >= MANY_PASSAGES else None
    unexplained = _never(system.model, np.ones(len(pool), dtype=bool), program)
    reasons = np.full(len(pool), "", dtype=object)
    barred = unexplained.copy()
    while unexplained.any():
        first = np.arange(len(pool)) == unexplained.argmax()
        rules, _ = minimal_conflict(
            _suspects(system, int(first.argmax())),
            lambda some, first=first: is_feasible(_holding(system.with_only(some), first)),  # type: ignore[misc]
        )
        explained = first | _never(system.with_only(rules), unexplained)
        reasons[explained], unexplained = ", ".join(rules), unexplained & ~explained
    return pd.DataFrame({"item_id": pool.ids[barred], "rules": reasons[barred]})


def unavoidable_items(pool: Pool, blueprint: Blueprint) -> Bools:
    """The items that are proved to be in every valid test, whether or not a rule names them."""
    return forced_columns(System(pool, (Scope(blueprint),)).separable.model, len(pool))


def _suspects(system: System, item: int) -> list[str]:
    """A rule that allows none of a set with this item in it needs no help from others."""
    for row in system.rows:
        if row.ub < 1 and item in row.columns and (row.coefficients == 1).all():
            return [row.rule]
    return list(system.rows_of)


def _holding(model: Model, items: Bools) -> Model:
    builder = Builder(model)
    builder.add_rows(["one of these"], (np.flatnonzero(items), 1), lb=1)
    return builder.build()


def _never(model: Model, doubtful: Bools, program: Program | None = None) -> Bools:
    """Each test found clears its own items, and all that could take the place of one of them.

    A `program` with the same hard rules lets the shadow-test search find the tests.
    """
    doubtful, items = doubtful.copy(), np.arange(len(doubtful))
    swaps = Swaps(model, items)
    while doubtful.any():
        quick = None if program is None else quick_test(program, doubtful)
        if quick is not None:
            x = np.pad(1.0 * quick, (0, len(model.cost) - len(quick)))
        else:
            greedy = replace(
                _holding(model, doubtful), cost=np.pad(1.0 * doubtful, (0, len(model.cost) - len(items)))
            )
            found = solve_merged(greedy, options={"mip_max_improving_sols": 1})
            if found.x is None:
                return doubtful & (found.status == "infeasible")
            x = found.x
        held = np.flatnonzero(x[items] > 0.5)
        doubtful[held] = False
        doubtful &= ~swaps.allowed(x, held[:100]).any(axis=0)
    return doubtful
