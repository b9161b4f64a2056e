"""Fingerprints of what a resumed run must share with the first, besides its settings and its cohort."""

import hashlib
from collections.abc import Collection
from typing import Any

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.named import describe


def digests(
    designs: Collection[Design], counts: ExposureState | dict[str, ExposureState] | None
) -> dict[str, str]:
    """Keyed by the words that a refusal uses. `counts` are those that the run goes on from."""
    pools = {id(design.pool): design.pool for design in designs}.values()
    parts = {
        "items": [[pool.ids, pool.items, pool.item_errors] for pool in pools],
        "item attributes": [[p.attributes.frame.to_numpy(), p.passages.frame.to_numpy()] for p in pools],
        "rules": [[[type(r).__name__, r] for r in d.blueprint.rules] for d in designs],
        "exposure counts": _without_quota(describe(counts)),
    }
    return {name: hashlib.sha256(repr(describe(part)).encode()).hexdigest() for name, part in parts.items()}


def _without_quota(counts: Any) -> Any:
    """The counts that every checkpoint version knows. They are enough to tell two states apart."""
    if not isinstance(counts, dict):
        return counts
    later = ("ended", "uses", *(["prices"] if counts.get("prices") is None else []))
    return {key: _without_quota(part) for key, part in counts.items() if key not in later}
