"""The normal prior that each test begins with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.errors import InputError, unknown
from shadowcat.irt.priors import Normal
from shadowcat.pool.pool import Pool

MeanPolicy = Literal["mean-difficulty", "carryover", "user"]
ByGrade = float | Mapping[int, float]


@dataclass(frozen=True)
class PriorPolicy:
    """Each test's prior. By `policy`, its mean is the pool's "mean-difficulty", the last routing θ
    ("carryover"), or `mean` ("user").

    Under carryover the first test takes `mean`, or else the mean difficulty. `mean` and `sd` are one number,
    or one a grade.

    Example:
        PriorPolicy("user", mean={4: 0.0, 5: 0.4}, sd=1.2)
    """

    policy: MeanPolicy = "mean-difficulty"
    mean: ByGrade | None = None
    sd: ByGrade = 1.0

    def __post_init__(self) -> None:
        if (name := self.policy.lower().replace("_", "-")) not in get_args(MeanPolicy):
            raise InputError(unknown("prior mean policy", name, get_args(MeanPolicy)))
        object.__setattr__(self, "policy", name)
        if name == "user" and self.mean is None:
            raise InputError("the prior mean policy 'user' needs a prior mean")
        if name == "mean-difficulty" and self.mean is not None:
            raise InputError("a prior mean is used only by the prior mean policies 'user' and 'carryover'")
        mean, sd = (list(x.values()) if isinstance(x, Mapping) else x or 0.0 for x in (self.mean, self.sd))
        Normal(np.array(mean), np.array(sd))

    def missing(self, grade: int, test: int) -> list[str]:
        """What a test that begins in this grade needs, and is not given."""
        used = {"SD": self.sd, "mean": self.mean if self.policy == "user" or test == 1 else None}
        return [
            f"no prior {name} for grade G{grade}"
            for name, values in used.items()
            if isinstance(values, Mapping) and grade not in values
        ]

    def prior(self, pool: Pool, grade: int, n: int, last_theta: Floats | None) -> Normal:
        if self.policy == "carryover" and last_theta is not None:
            mean: Floats | float = last_theta
        else:
            mean = float(np.nanmean(pool.items.b)) if self.mean is None else _of_grade(self.mean, grade)
        return Normal(np.full(n, mean, dtype=float), np.full(n, _of_grade(self.sd, grade)))


def _of_grade(values: ByGrade, grade: int) -> float:
    return float(values[grade] if isinstance(values, Mapping) else values)
