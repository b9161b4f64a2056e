"""What a cohort must not get, or has already seen. Both are settled before the first test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.arrays import Bools
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.named_items import named_mask
from shadowcat.blueprint.rules import Exclude
from shadowcat.errors import InfeasibleError, InputError, first_few
from shadowcat.mip.conflicts.feasibility import explain
from shadowcat.mip.model.merged import any_solution
from shadowcat.mip.model.system import Scope, System
from shadowcat.result import Result
from shadowcat.simulation.cohort import Cohort

RULE = "excluded for the examinee"


def accommodated(design: Design, cohort: Cohort, seen: Result | pd.DataFrame | None) -> Cohort:
    """The cohort, each of whom avoids what they have `seen`. Raises if someone's exclusions leave no test."""
    if "excluded" in cohort.people:
        _require_tests(design, cohort.people)
    if seen is None:
        return cohort
    return replace(cohort, people=cohort.people.assign(avoided=_with_seen(design, cohort.people, seen)))


def _require_tests(design: Design, people: pd.DataFrame) -> None:
    """One valid test serves everyone who has none of its items excluded, so most people need no solve."""
    pool, model = design.pool, design.program.model
    groups: dict[tuple[str, ...], list[str]] = {}
    for label, names in zip(people["examinee"], people["excluded"], strict=True):
        groups.setdefault(names, []).append(str(label))
    groups.pop((), None)
    valid = np.zeros((0, len(pool)), dtype=bool) if design.paths is None else design.paths.holds > 0
    impossible: list[tuple[str, ...]] = []
    for names in groups:
        excluded = named_mask(pool, names)
        if not valid[:, excluded].any(axis=1).all():
            continue
        if design.paths is not None:
            raise InfeasibleError(f"every panel has an item that is excluded for {_who(groups[names])}")
        upper = model.upper.copy()
        upper[np.flatnonzero(excluded)] = 0
        found = any_solution(replace(model, upper=upper))
        if found.x is not None:
            valid = np.vstack([valid, found.x[: len(pool)] > 0.5])
        elif found.status == "infeasible":
            impossible.append(names)
    if impossible:
        first, *others = impossible
        also = [label for names in others for label in groups[names]]
        raise _refusal(design, named_mask(pool, first), first, groups[first], also)


def _refusal(
    design: Design, excluded: Bools, names: tuple[str, ...], who: list[str], also: list[str]
) -> Exception:
    rules = Blueprint([*design.blueprint, Exclude(list(design.pool.ids[excluded]), id=RULE)])
    conflict = explain(System(design.pool, (Scope(rules),)))
    headline = f"without the items excluded for {_who(who)} ({first_few(names)}), no test meets the blueprint"
    hints = (f"Other exclusions leave no test for {_who(also)}.",) if also else ()
    return replace(conflict, headline=headline, hints=hints).error()


def _who(labels: list[str]) -> str:
    return f"examinee{'s' * (len(labels) > 1)} {first_few(labels)}"


def _with_seen(design: Design, people: pd.DataFrame, seen: Result | pd.DataFrame) -> pd.Series:
    """Someone who saw part of a passage has read it, and avoids all of it. Retired items are passed over."""
    pool, table = design.pool, seen.table("responses") if isinstance(seen, Result) else seen
    if not isinstance(table, pd.DataFrame) or not {"examinee", "item_id"} <= set(table):
        raise InputError(
            "avoid_seen needs an earlier result, or a table with the columns examinee and item_id"
        )
    person = pd.Index(people["examinee"].astype(str)).get_indexer(table["examinee"].astype(str))
    item = pd.Index(pool.ids).get_indexer(table["item_id"].astype(str))
    if (person < 0).all():
        theirs = first_few(list(table["examinee"].astype(str).unique()))
        raise InputError(
            f"avoid_seen: nobody in this cohort took the earlier run, whose examinees are {theirs}"
        )
    if (item < 0).all():
        raise InputError("avoid_seen: no item of the earlier run is in this pool")
    avoided = list(people["avoided"]) if "avoided" in people else [()] * len(people)
    known = (person >= 0) & (item >= 0)
    for row, items in pd.Series(item[known]).groupby(person[known]):
        passages = {*pool.passage_of[items].tolist()} - {-1} if design.blueprint.uses_passages else ()
        read = np.unique(np.concatenate([items, *(pool.passage_items[s] for s in passages)]))
        avoided[row] = (*avoided[row], *pool.ids[read])
    return pd.Series(avoided, people.index, dtype=object)
