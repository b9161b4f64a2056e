"""The loop's arrays for one test, so that resuming it repeats none of its work.

A snapshot only saves time. One that does not fit, as after a change to the loop's fields, is passed over,
and the test is retraced from its responses.
"""

from dataclasses import fields, replace
from functools import cache
from typing import Any

import numpy as np

from shadowcat.adaptive.live.packing import Arrays, pack, unpack
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.state import State
from shadowcat.arrays import RowWise
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.responses import MISSING, Responses

Place = tuple[Any, str]  # a record, and one of its fields
_KEPT_OTHERWISE = ("rank", "examinees", "evidence", "grid", "stop_reason", "last_posterior")


def take_snapshot(test: OpenTests, log: Log, key: bytes) -> bytes:
    return pack(_arrays(test, _places(test, log)), key)


def restore_snapshot(packed: bytes, test: OpenTests, log: Log, key: bytes) -> bool:
    """Fill in a test that has just begun. False, with nothing changed, if the snapshot does not fit it."""
    places, state = _places(test, log), test.state
    if (arrays := unpack(packed, _arrays(test, places), key)) is None:
        return False
    for name, (record, field) in places.items():
        if isinstance(record, State):  # its first estimates are shared with the evidence
            setattr(record, field, arrays[name])
        else:  # in place, since other parts of the loop may hold the same array
            getattr(record, field)[...] = arrays[name]
    chosen = np.flatnonzero(test.shadows.chosen)
    test.rank[0, chosen] = arrays["rank"][: len(chosen)]
    state.position = int((log.item >= 0).sum())
    state.evidence = _with_responses(state.evidence, log, state.position, arrays)
    return True


def _arrays(test: OpenTests, places: dict[str, Place]) -> Arrays:
    evidence = test.state.evidence
    arrays = {name: getattr(record, field) for name, (record, field) in places.items()}
    # Until the next solve, only the shadow test's own items and passages are ranked.
    chosen, rank = np.flatnonzero(test.shadows.chosen), np.zeros(2 * test.state.length)
    rank[: len(chosen)] = test.rank[0, chosen]
    return arrays | {"rank": rank, "previous": evidence.previous, "previous_se": evidence.previous_se}


def _places(test: OpenTests, log: Log) -> dict[str, Place]:
    """Every array of numbers that changes during a test. The solver's prices only save it time."""
    places: dict[str, Place] = {}
    records: list[tuple[str, Any]] = [("test", test), ("log", log)]
    for path, record in records:
        for name, field in _fields(path, record.__class__):
            if type(value := getattr(record, field)) is np.ndarray:
                places[name] = record, field
            elif isinstance(value, RowWise):
                records.append((name, value))
    return places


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
    return replace(
        first,
        responses=(*earlier, Responses(own.items, item, score)),
        on_grid=np.concatenate([first.on_grid, terms]).cumsum(axis=0)[-1:],
        previous=arrays["previous"],
        previous_se=arrays["previous_se"],
    )
