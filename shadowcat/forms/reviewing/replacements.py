"""Which items can replace one item of a form, and what each would change."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.checker import TOLERANCE, Finding
from shadowcat.forms.attainment import is_met
from shadowcat.forms.reviewing.specification import Specification
from shadowcat.forms.tables import Forms

CELLS = 10_000_000  # versions of a form times items of the pool that the checker gets at once


def ranked(spec: Specification, forms: Forms, label: str, leaving: int, rejected: Ints) -> pd.DataFrame:
    """The replacements for `leaving` in one form, the best first.

    They stand at its position. Only where none can are other positions tried.
    """
    form, others = forms[label], [items for other, items in forms.items() if other != label]
    place = int(np.flatnonzero(form == leaving)[-1])
    admitted = spec.might_replace(form, leaving)
    admitted[np.append(form, rejected)] = False
    items = np.flatnonzero(admitted)
    found = _keeping_rules(spec, form, others, place, items, np.array([place]))
    if found.empty:
        nearest_first = np.argsort(abs(np.arange(len(form)) - place), kind="stable")
        found = _keeping_rules(spec, form, others, place, items, nearest_first)
    found = found[found["n_broken"] == found["n_broken"].min()].drop_duplicates("item")
    return _with_effects(spec, form, others, leaving, found).assign(form=label)


def with_item(form: Ints, place: int, items: Ints, positions: Ints) -> Ints:
    """Versions of the form without its item at `place`, each with one of the `items` at its position."""
    columns = np.arange(len(form))
    versions = np.append(np.delete(form, place), -1)[columns - (columns > positions[:, None])]
    versions[np.arange(len(items)), positions] = items
    return versions


def _keeping_rules(
    spec: Specification, form: Ints, others: Sequence[Ints], place: int, items: Ints, places: Ints
) -> pd.DataFrame:
    """Each of the items at each of the places, unless it then misses a hard rule by more than now."""
    tried = pd.DataFrame({"item": np.tile(items, len(places)), "place": places.repeat(len(items))})
    step, parts = CELLS // len(spec.pool) + 1, []
    for first in range(0, max(len(tried), 1), step):
        part = tried.iloc[first : first + step]
        versions = with_item(form, place, part["item"].to_numpy(), part["place"].to_numpy())
        parts.append(part.assign(**_audited(spec, np.vstack([form, versions]), others)))
    return pd.concat(parts).query("no_worse")


def _audited(spec: Specification, versions: Ints, others: Sequence[Ints]) -> dict[str, Any]:
    """Columns for all versions but the first, which is the form as it stands."""
    weights = {rule.id: rule.weight or 0.0 for rule in spec.rules.active}
    no_worse, penalty = np.ones(len(versions), dtype=bool), np.zeros(len(versions))
    hard: dict[str, Any] = {}
    soft: dict[str, Any] = {}
    for finding in spec.findings(versions, others):
        if finding.met.all():
            continue
        miss, missed = _miss(finding), soft if finding.soft else hard
        missed[finding.rule] = missed.get(finding.rule, False) | (miss > 0)
        if finding.soft:
            penalty += weights[finding.rule] * miss
        else:
            no_worse &= miss <= miss[0] * (1 + TOLERANCE)
    rows = range(1, len(versions))

    def named(missed: dict[str, Any]) -> list[str]:
        return [", ".join(rule for rule in missed if missed[rule][n]) if no_worse[n] else "" for n in rows]

    return {
        "no_worse": no_worse[1:],
        "n_broken": sum(hard.values(), np.zeros(len(versions)))[1:],
        "penalty": penalty[1:] - penalty[0],
        "still_broken": named(hard),
        "soft_missed": named(soft),
    }


def _miss(finding: Finding) -> Floats:
    return np.where(finding.met, 0.0, np.maximum(finding.lb - finding.value, finding.value - finding.ub))


def _with_effects(
    spec: Specification, form: Ints, others: Sequence[Ints], leaving: int, found: pd.DataFrame
) -> pd.DataFrame:
    goal, items, ids = spec.goal, found["item"].to_numpy(), spec.pool.ids
    penalty = found["penalty"].to_numpy() / (len(others) + 1)

    def value(heights: Floats, cap: Floats | float) -> Floats:
        levels = [heights[:, goal.level == n].min(axis=1) for n in range(len(goal.weight))]
        return np.minimum(np.transpose(levels), cap) @ goal.weight

    now, *rest = (goal.slopes[:, held].sum(axis=1) + goal.offsets for held in (form, *others))
    weakest = np.min([np.full_like(now, np.inf), *rest], axis=0)
    after = now - goal.slopes[:, leaving] + goal.slopes[:, items].T
    before = value(np.minimum(now, weakest)[None], goal.cap)
    gain = value(np.minimum(after, weakest), goal.cap) - before - penalty
    sign = -1 if spec.layout.minimises else 1
    uses = np.bincount(np.concatenate([np.empty(0, int), *map(np.unique, others)]), minlength=len(ids))[items]
    points = spec.points[items] - spec.points[leaving]
    table = {
        "form": "",
        "item_id": ids[items],
        "rank": 0,
        "replaces": ids[leaving],
        "position": found["place"].to_numpy() + 1,
        "objective_change": sign * gain + 0.0,
        "targets_missed": np.zeros(len(items), dtype=int),
        "max_score_change": points,
        "other_forms": uses,
        "soft_missed": found["soft_missed"].to_numpy(dtype=object),
        "still_broken": found["still_broken"].to_numpy(dtype=object),
    }
    for m in (m for _, _, measures in spec.layout.measures for m in measures):
        change = m.values[items] - m.values[leaving]
        name = m.quantity.replace(" ", "_") + ("" if np.isnan(m.theta) else f"_at_{m.theta:g}")
        table[f"{name}_change"] = change
        if not np.isnan(m.target):
            reached = m.values[form].sum() + change
            table["targets_missed"] += ~is_met(reached, np.array(m.target), m.tolerance)

    # As in assembly: equal maximum scores come first, and so does little reuse where no limit is set.
    tops = [spec.points[held].sum() for held in others]
    unequal = (points != 0) & ~np.isin(spec.points[form].sum() + points, tops) & bool(others)
    reuse = uses * (spec.limits.max_overlap is None and spec.limits.max_uses is None)
    own = value(after, np.inf) - penalty
    order = np.lexsort((-own.round(12), -gain.round(12), reuse, unequal))
    return pd.DataFrame(table).iloc[order].assign(rank=np.arange(1, len(items) + 1))
