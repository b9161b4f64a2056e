"""Names the items that make a form miss a rule, which a count alone leaves the reviewer to look for."""

from itertools import groupby

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.blueprint.rules import Enemy, Exclude, Include, Rule
from shadowcat.blueprint.sequence import run_rule
from shadowcat.forms.reviewing.specification import Specification
from shadowcat.forms.tables import Forms
from shadowcat.pool.pool import Pool


def culprits(spec: Specification, forms: Forms, audit: pd.DataFrame) -> list[str]:
    """A text for each row of the `audit`. It is blank if the row is met, or no single item is to blame."""
    rules = {rule.id: rule for rule in spec.rules.active}
    runs = {run_rule(name): (name, most) for name, most in spec.sequence.max_run.items()}
    texts = []
    for form, rule, met in audit[["form", "rule", "met"]].to_numpy():
        if not met and rule in runs:
            texts.append(_long_runs(spec.pool, forms[form], *runs[rule]))
        elif not met and rule in rules:
            texts.append(_members(spec.pool, forms[form], rules[rule]))
        else:
            texts.append("")
    return texts


def _members(pool: Pool, form: Ints, rule: Rule) -> str:
    if not isinstance(rule, Enemy | Exclude | Include):
        return ""
    ids, held = rule.table(pool).ids, pool.passage_of[form] if rule.what == "passage" else form
    if isinstance(rule, Enemy) and (pairs := rule.pairs(pool)) is not None:
        return "; ".join(" with ".join(ids[pair]) for pair in pairs[np.isin(pairs, held).all(axis=1)])
    if isinstance(rule, Include):
        return "lacks " + ", ".join(ids[np.setdiff1d(rule.positions(pool), held)])
    return ", ".join(ids[np.intersect1d(rule.positions(pool), held)])


def _long_runs(pool: Pool, form: Ints, name: str, most: int) -> str:
    found, first = [], 1
    for code, run in groupby(pool.attributes.codes(name)[form]):
        size = len(list(run))
        if code >= 0 and size > most:  # a blank makes no run
            found.append(f"positions {first} to {first + size - 1}")
        first += size
    return "; ".join(found)
