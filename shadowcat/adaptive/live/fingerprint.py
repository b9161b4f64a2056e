"""Digests by which a saved test knows its design again."""

import hashlib
import json
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from shadowcat.adaptive.plan import Plan
from shadowcat.blueprint.ordering import levels
from shadowcat.named import describe

_KNOWN: WeakKeyDictionary[Plan, dict[str, str]] = WeakKeyDictionary()


def design_digests(design: Plan) -> dict[str, str]:
    """Of each part that decides the next item, and of nothing else: file names and rule IDs may change."""
    if design not in _KNOWN:
        _KNOWN[design] = _worked_out(design)
    return dict(_KNOWN[design])


def _worked_out(design: Plan) -> dict[str, str]:
    pool, blueprint, model = design.pool, design.blueprint, design.program.model
    parameters = [[x.model, x.a[~np.isnan(x.b)], x.b, x.c, x.d] for x in (pool.items, pool.item_errors) if x]
    rows = [model.matrix.indptr, model.matrix.indices, model.matrix.data, model.row_lower, model.row_upper]
    orders: list[Any] = [[level.ranks, level.spans_test] for level in levels(pool, blueprint)]
    if design.first_method:
        ranks = {rule.what: rule.ranks(pool) for rule in blueprint.orders}
        orders = [ranks.get("item"), ranks.get("passage")]
    parts = design.settings() | {
        "pool": [pool.ids, parameters],
        "blueprint": [rows, model.cost, orders, blueprint.unscored(pool)],
    }
    del parts["time_limit"]
    if (times := design.item_times) is not None:
        parts["testing_time"] = [parts["testing_time"], times.intensity, times.discrimination]
    texts = {name: json.dumps(_as_floats(describe(part))) for name, part in parts.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def _as_floats(value: Any) -> Any:
    """A setting of 1 from Python and of 1.0 from a study file are the same setting."""
    return json.loads(json.dumps(value), parse_int=float)
