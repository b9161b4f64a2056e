"""All that one test needs of the exposure counts at its start: a small part of them, which it keeps."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.eligibility import Eligibility
from shadowcat.adaptive.exposure.quota import turns
from shadowcat.adaptive.live.packing import Arrays, pack, unpack
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.state import Usage
from shadowcat.arrays import Bools, Ints

_KEYS: WeakKeyDictionary[Plan, bytes] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms on which one examinee is tested. `packed` is a stored format: see `_blank`."""

    arrays: Arrays
    packed: bytes

    @classmethod
    def of(cls, design: Plan, eligibility: Eligibility | None, usage: Usage, turn: int) -> Self:
        arrays = _blank(design)
        arrays["numbers"][:] = turn, usage.tests, usage.planned
        if "counts" in arrays:
            arrays["counts"][:] = usage.counts
        if eligibility is not None:
            segments = np.arange(eligibility.control.n_segments)
            arrays["bans"][:] = eligibility.bans(np.zeros_like(segments), segments)
            arrays["over_quota"][:] = eligibility.over_quota
            if eligibility.prices is None:
                arrays["overuse"][:] = eligibility.overuse * arrays["bans"]
            else:
                arrays["prices"][:] = eligibility.prices
        return cls(arrays, pack(arrays, _key(design)))

    @classmethod
    def unpacked(cls, packed: bytes, design: Plan) -> Self | None:
        """None if they are damaged, or are those of other items or segments."""
        arrays = _blank(design)
        return cls(arrays, packed) if unpack(packed, arrays, _key(design)) else None

    @property
    def usage(self) -> Usage:
        _, tests, planned = self.arrays["numbers"].tolist()
        return Usage(self.arrays.get("counts", np.zeros(0)), tests, planned)


class KeptEligibility(Eligibility):
    """That of a resumed test, from its terms."""

    def __init__(self, control: ExposureControl, design: Plan, terms: Terms) -> None:
        kept = terms.arrays
        self.control, self.program, self.state = control, design.program, design.blank_exposure
        self._bans, self.over_quota = kept["bans"], kept["over_quota"]
        self.turns = turns(kept["numbers"][:1], self.program.n_binary)
        self.prices = kept["prices"].astype(float) if "prices" in kept else None
        self.overuse = kept["overuse"].astype(float) if "overuse" in kept else np.zeros(self._bans.shape)

    def bans(self, rows: Ints, segment: Ints) -> Bools:
        return self._bans[segment]


def _blank(design: Plan) -> Arrays:
    """Saved tests hold these names, types and shapes, so a change to them needs a migration."""
    arrays: Arrays = {"numbers": np.zeros(3, "<i8")}  # the examinee's turn, and the tests counted and planned
    if design.selector.usage_interval() is not None:
        arrays["counts"] = np.zeros(len(design.pool), "<f8")
    if (control := design.exposure) is not None:
        shape = control.n_segments, design.program.n_binary
        arrays["bans"], arrays["over_quota"] = np.zeros(shape, bool), np.zeros((1, shape[1]), bool)
        arrays["prices" if control.method == "price" else "overuse"] = np.zeros(shape, "<f2")
    return arrays


def _key(design: Plan) -> bytes:
    if design not in _KEYS:
        _KEYS[design] = "\n".join(design.blank_exposure.labels).encode()
    return _KEYS[design]
