"""Overlap control: keeps an examinee from meeting an item or a passage again."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.arrays import Ints
from shadowcat.errors import InputError, unknown

Scope = Literal["all", "within-test", "none"]
Mechanism = Literal["hard", "big-m", "decay"]

DECAY_FROM = 100.0


@dataclass(frozen=True)
class Overlap:
    """What happens to items and passages seen in `scope`: "all" of the year, "within-test" or "none".

    The `mechanism` "hard" bars them. "big-m" subtracts `big_m` from their value; without one, a repeat costs
    more than all else. "decay" subtracts `big_m` (100 by default) times exp(-`rate` × the time since they
    were seen). `times` says when each test is given; by default they are one unit apart.

    Example:
        Overlap("all", "decay", rate=0.5)
    """

    scope: Scope = "within-test"
    mechanism: Mechanism = "big-m"
    big_m: float | None = None
    rate: float | None = None
    times: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for key, choices in ("scope", get_args(Scope)), ("mechanism", get_args(Mechanism)):
            if (name := str(getattr(self, key)).lower().replace("_", "-")) not in choices:
                raise InputError(unknown(f"overlap {key}", name, choices))
            object.__setattr__(self, key, name)
        if self.big_m is not None and (self.mechanism == "hard" or not 0 < self.big_m < np.inf):
            raise InputError("the overlap penalty big_m must be above 0, and is for big-m and decay only")
        if self.mechanism != "decay":
            if self.rate is not None or self.times:
                raise InputError("an overlap rate and times are for the decay mechanism only")
        elif self.rate is None or not 0 <= self.rate < np.inf:
            raise InputError("a decaying overlap penalty needs a rate of 0 or more")
        elif self.scope != "all":
            raise InputError("no time passes within a test, so a decaying overlap penalty needs scope 'all'")
        if not (np.isfinite(self.times).all() and (np.diff(self.times) >= 0).all()):
            raise InputError("the times of the tests must be numbers that do not fall")

    def apply(self, examinees: Examinees, last_met: Ints, test: int) -> Examinees:
        """`last_met` is the latest test in which each examinee met each item or its passage; 0 for never."""
        seen = last_met >= (test if self.scope == "within-test" else 1)
        if self.scope == "none" or not seen.any():
            return examinees
        if self.mechanism == "hard":
            return replace(examinees, excluded=seen)
        if self.rate is not None:
            times = np.array(self.times or range(test))
            age = times[test - 1] - times[np.maximum(last_met, 1) - 1]
            return replace(examinees, penalty=seen * (self.big_m or DECAY_FROM) * np.exp(-self.rate * age))
        if self.big_m is not None:
            return replace(examinees, penalty=seen * float(self.big_m))
        return replace(examinees, avoided=seen if examinees.avoided is None else seen | examinees.avoided)
