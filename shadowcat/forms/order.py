"""The order in which a form's items are presented."""

import numpy as np

from shadowcat.arrays import Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import Ordering
from shadowcat.pool.pool import Pool


def presentation_order(pool: Pool, blueprint: Blueprint, items: Ints) -> Ints:
    """These pool positions with passages together, Order rules met and field-test items spaced out.

    Whatever that leaves open stays in the order given.
    """
    ordering = Ordering(pool, blueprint)
    unscored, passage_of = blueprint.unscored(pool), blueprint.passage_of(pool)
    items = np.asarray(items, dtype=int)
    items = items[np.argsort((ordering.inner.first + ordering.inner.last)[items], kind="stable")]
    form, field_test = items[~unscored[items]], items[unscored[items]]
    # A passage stands where its first item does.
    _, first, which = np.unique(passage_of[form], return_index=True, return_inverse=True)
    form = form[
        np.argsort(np.where(passage_of[form] >= 0, first[which], np.arange(len(form))), kind="stable")
    ]

    slots = np.arange(1, len(field_test) + 1) * len(form) // (len(field_test) + 1)
    for item, slot in zip(field_test, slots, strict=True):
        passage, scored = passage_of[form], ~unscored[form]
        opens = scored & ((passage < 0) | (np.diff(passage, prepend=-1) != 0))
        due = min(np.flatnonzero(opens & (scored.cumsum() > slot)), default=len(form))
        earliest = max(np.flatnonzero(ordering.before(item[None])[0, form]) + 1, default=0)
        latest = min(np.flatnonzero(ordering.before(form)[:, item]), default=len(form))
        form = np.insert(form, np.clip(due, earliest, latest), item)
    return form
