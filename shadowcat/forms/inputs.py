"""What callers hand in: a pool with its rules, lists of items, and existing forms."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.conditions import select
from shadowcat.blueprint.rules import Exclude, Include, Rule
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.errors import InputError, refuse
from shadowcat.pool.pool import Pool

ANCHORS, WITHDRAWN = "anchors", "withdrawn"  # the IDs of the rules that these settings become

ItemList = Iterable[object] | str  # item or passage IDs, or a condition
ExistingForms = pd.DataFrame | Mapping[Any, Iterable[object]]


def pool_and_rules(source: Any, blueprint: Iterable[Rule] | None) -> tuple[Pool, Blueprint]:
    """`source` is a pool, or anything with a pool and a blueprint, such as a Design."""
    if isinstance(source, Pool):
        return source, Blueprint(() if blueprint is None else blueprint)
    if not (hasattr(source, "pool") and hasattr(source, "blueprint")):
        raise InputError(f"the first argument must be a Pool or a Design, not {type(source).__name__}")
    return source.pool, Blueprint(source.blueprint if blueprint is None else blueprint)


def is_condition(pool: Pool, text: str) -> bool:
    return bool(re.search(r"[=<>%(!&|]", text) or pool.attributes.has(text))


def named_items(pool: Pool, items: ItemList) -> list[str]:
    """The IDs in a list. A text is one ID, IDs between commas, or a condition."""
    if not isinstance(items, str):
        return [str(name) for name in items]
    if items in pool.attributes.row_of or items in pool.passages.row_of:
        return [items]
    if not is_condition(pool, items):
        return [name.strip() for name in items.split(",")]
    if not len(found := pool.ids[select(pool.attributes, items)]):
        raise InputError(f"{items!r} matches no item")
    return list(found)


def anchor_ids(pool: Pool, anchors: ItemList, sequence: SequenceRules) -> list[str]:
    """The items that are in every form: the anchors, and those that are pinned to a position."""
    named = named_items(pool, anchors)
    sequence.validate(pool, has_anchors=bool(named))
    return list(pool.ids[pool.mask([*named, *sequence.positions])])


def listed_rules(pool: Pool, anchors: ItemList = (), withdrawn: ItemList = ()) -> list[Rule]:
    """The rules that put the anchors in every test, and the withdrawn items in none."""
    rules: list[Rule] = []
    for kind, name, items in ((Include, ANCHORS, anchors), (Exclude, WITHDRAWN, withdrawn)):
        if ids := list(pool.ids[pool.mask(named_items(pool, items))]):
            rules.append(kind(ids, id=name))
    return rules


def excluded_by(pool: Pool, blueprint: Blueprint) -> Bools:
    """The items, and then the passages, that hard Exclude rules bar."""
    items = np.zeros(len(pool), dtype=bool)
    for rule in blueprint.active:
        if isinstance(rule, Exclude) and rule.weight is None:
            named = rule.positions(pool)
            items[np.isin(pool.passage_of, named) if rule.what == "passage" else named] = True
    return np.append(items, np.array([items[own].all() for own in pool.passage_items], dtype=bool))


def owned_by(owner: str, rules: Iterable[Rule]) -> list[Rule]:
    """The rules of one form, module or route, under IDs that no other shares."""
    return [replace(rule, id=f"{owner} {rule.id}", numbered=False) for rule in rules]


def forms_by_label(forms: Any) -> dict[Any, list[str]]:
    """From a table with form, item_id and perhaps position, from a result, or from lists of IDs by label."""
    forms = getattr(forms, "forms", forms) if not isinstance(forms, pd.DataFrame) else forms
    if isinstance(forms, pd.DataFrame):
        refuse(f"the forms need a column {name}" for name in ("form", "item_id") if name not in forms)
        ordered = forms.sort_values("position", kind="stable") if "position" in forms else forms
        groups = ordered.groupby("form", dropna=False)["item_id"].agg(list)
        forms = {label: groups[label] for label in forms["form"].drop_duplicates().tolist()}
    if not isinstance(forms, Mapping) or any(isinstance(ids, str) for ids in forms.values()):
        raise InputError("give forms as a table, or as a mapping from each form's label to its item IDs")
    found = {label: [str(name) for name in ids] for label, ids in forms.items()}
    if not found:
        raise InputError("there are no forms")
    refuse(f"form {label} has no items" for label, ids in found.items() if not ids)
    return found
