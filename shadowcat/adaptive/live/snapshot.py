"""The loop's arrays for one test, so that resuming it repeats none of its work.

A snapshot only saves time. One that does not fit, as after a change to the loop's fields, is passed over,
and the test is retraced from its responses.
"""

from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from shadowcat.adaptive.live.packing import Arrays, pack, unpack
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.arrays import RowWise
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.responses import MISSING, Responses

_KEPT_OTHERWISE = ("rank", "examinees", "evidence", "grid", "stop_reason", "last_posterior")


def take_snapshot(test: OpenTests, log: Log, key: bytes) -> bytes:
    return pack(_arrays(test, log), key)


def restore_snapshot(packed: bytes, test: OpenTests, log: Log, key: bytes) -> bool:
    """Fill in a test that has just begun. False, with nothing changed, if the snapshot does not fit it."""
    state = test.state
    state.theta, state.se = state.theta.copy(), state.se.copy()  # the first ones may be shared
    arrays = _arrays(test, log) | {name: np.empty(1) for name in ("previous", "previous_se")}
    if not unpack(packed, arrays, key):
        return False
    chosen = test.shadows.chosen[0].nonzero()[0]
    test.rank[0, chosen] = arrays["rank"][: len(chosen)]
    state.position = int(np.count_nonzero(log.item >= 0))
    state.evidence = _with_responses(state.evidence, log, state.position, arrays)
    return True


def _arrays(test: OpenTests, log: Log) -> Arrays:
    """Every array of numbers that changes during a test, the solver's prices among them."""
    arrays: Arrays = {}
    records: list[tuple[str, Any]] = [("test", test), ("log", log)]
    for path, record in records:
        for name, field in _fields(path, record.__class__):
            if type(value := getattr(record, field)) is np.ndarray:
                arrays[name] = value
            elif isinstance(value, RowWise):
                records.append((name, value))
    # Until the next solve, only the shadow test's own items and passages are ranked.
    chosen, rank = test.shadows.chosen[0].nonzero()[0], np.zeros(2 * test.state.length)
    rank[: len(chosen)] = test.rank[0, chosen]
    evidence = test.state.evidence
    return arrays | {"rank": rank, "previous": evidence.previous, "previous_se": evidence.previous_se}


@cache
def _fields(path: str, kind: Any) -> list[tuple[str, str]]:
    """The full name and the own name of each field that may be kept."""
    names = [field.name for field in fields(kind)]
    return [(f"{path}.{name}", name) for name in names if name not in _KEPT_OTHERWISE]


def _with_responses(first: Evidence, log: Log, given: int, arrays: Arrays) -> Evidence:
    """The likelihood is summed in the order of the items, as in the loop, so every digit is the same."""
    *earlier, own = first.responses
    item, score = log.item[:, :given].copy(), np.where(log.scored, log.score, MISSING)[:, :given]
    terms = own.items.table("log_likelihood", first.grid.points)[item[0], score[0]]
    on_grid = np.concatenate([first.on_grid, terms]).cumsum(axis=0)[-1:]
    responses, previous = (*earlier, Responses(own.items, item, score)), arrays["previous"]
    return Evidence(
        responses,
        first.prior,
        first.grid,
        on_grid,
        previous,
        arrays["previous_se"],
        first.streams,
        first.item_errors,
    )
