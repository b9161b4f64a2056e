"""Rules on where items stand in a fixed form, beyond those of Order and passages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from shadowcat.errors import InputError, refuse
from shadowcat.pool.pool import Pool

DRIFT = "anchor_drift"


@dataclass(frozen=True)
class SequenceRules:
    """Where items may stand in a fixed form. Positions count from 1, field-test items included.

    `max_run` gives, by attribute, the most items in a row that may share a value. `positions` pins items, by
    ID; a pinned item is in every form. The items of each group in `keep_apart` have at least `apart_by`
    others between them. An anchor's position differs between forms by at most `anchor_drift`; without it,
    by as little as the other rules allow. `easy_to_hard` orders by difficulty as far as all rules allow.

    Example: `sc.assemble(pool, blueprint, sequence=SequenceRules(max_run={"KEY": 2}))`.
    """

    max_run: Mapping[str, int] = field(default_factory=dict)
    positions: Mapping[str, int] = field(default_factory=dict)
    keep_apart: Sequence[Sequence[str]] = ()
    apart_by: int = 1
    anchor_drift: int | None = None
    easy_to_hard: bool = False

    def __post_init__(self) -> None:
        counts: list[tuple[str, Any, int]] = [
            *((run_rule(name), most, 1) for name, most in self.max_run.items()),
            *((pin_rule(item), place, 1) for item, place in self.positions.items()),
            ("apart_by", self.apart_by, 1),
            (DRIFT, self.anchor_drift or 0, 0),
        ]
        problems = [
            f"{name} must be a whole number from {least}, not {value!r}"
            for name, value, least in counts
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least
        ]
        problems += [
            f"{apart_rule(n)} must list two or more different IDs, not {group!r}"
            for n, group in enumerate(self.keep_apart)
            if isinstance(group, str) or len(set(group)) < 2
        ]
        if self.apart_by != 1 and not self.keep_apart:
            problems.append("apart_by needs groups of items in keep_apart")
        refuse(problems)

    def validate(self, pool: Pool, has_anchors: bool) -> None:
        """Refuse a column or an ID that the pool lacks, and a drift with no anchors to hold."""
        for name in self.max_run:
            pool.attributes.column(name)
        pool.index([*self.positions, *(item for group in self.keep_apart for item in group)])
        if self.anchor_drift is not None and not has_anchors:
            raise InputError("anchor_drift needs anchors")


def run_rule(attribute: str) -> str:
    return f"max_run {attribute}"


def pin_rule(item: str) -> str:
    return f"position of {item}"


def apart_rule(group: int) -> str:
    return f"keep_apart {group + 1}"
