"""A limit on the examinee's time."""

from dataclasses import dataclass

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.blueprint.rules import Sum
from shadowcat.errors import InputError, first_few
from shadowcat.irt.response_times import ItemTimes
from shadowcat.pool.pool import Pool

OUT_OF_TIME = "time"  # the stop reason
SHORT_OF_TIME = "short of time"  # that of a complete test which had no time to go on
MAX_INTENSITY = 12  # 45 hours an item; a column with more holds seconds, and not their logarithm
LEAST_DISCRIMINATION = 0.1  # at this, a third of all times are off by a factor of 20,000


@dataclass(frozen=True)
class TestingTime:
    """A `limit` in seconds on the whole test, and the lognormal model by which items are fitted into it.

    The items to come are chosen so that the chance of running over is at most `risk`. `intensity` names the
    attribute with each item's mean log seconds at speed 0, and `discrimination` the one with 1 / the SD of
    its log seconds. Speed is normal with `speed_mean` and `speed_sd`. Simulated speeds have this
    `correlation` with θ.

    Example:
        sc.TestingTime(7200, risk=0.05, intensity="BETA", discrimination="ALPHA")
    """

    __test__ = False  # for pytest, which goes by the name

    limit: float
    risk: float = 0.05
    intensity: str = "BETA"
    discrimination: str = "ALPHA"
    speed_mean: float = 0.0
    speed_sd: float = 0.3
    correlation: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.limit < np.inf:
            raise InputError(f"the limit on testing time must be above 0 seconds, not {self.limit}")
        if not 0 < self.risk < 1:
            raise InputError(f"the risk of running out of time must be between 0 and 1, not {self.risk}")
        if not (abs(self.speed_mean) <= MAX_INTENSITY and 0 < self.speed_sd <= 5):
            raise InputError("speed is in log seconds: speed_mean must be within ±12, and speed_sd in (0, 5]")
        if not -1 <= self.correlation <= 1:
            raise InputError(f"the correlation of speed with θ must be -1 to 1, not {self.correlation}")

    def item_times(self, pool: Pool) -> ItemTimes:
        """The time parameters of the pool's items."""
        intensity, discrimination = _column(pool, self.intensity), _column(pool, self.discrimination)
        if len(odd := pool.ids[np.abs(intensity) > MAX_INTENSITY]):
            raise InputError(
                f"testing_time: {self.intensity} must be the logarithm of seconds, such as 4.1 for a minute, "
                f"but is past ±{MAX_INTENSITY} for item {first_few(list(odd))}"
            )
        if len(odd := pool.ids[discrimination < LEAST_DISCRIMINATION]):
            raise InputError(
                f"testing_time: {self.discrimination} must be {LEAST_DISCRIMINATION} or more, "
                f"but is not for item {first_few(list(odd))}"
            )
        return ItemTimes(intensity, discrimination)


def _column(pool: Pool, name: str) -> Floats:
    try:
        values = Sum(name).values(pool)
    except InputError as error:
        raise InputError(f"testing_time: {error}") from None
    if len(blank := pool.ids[~np.isfinite(values)]):
        raise InputError(f"testing_time: {name} has no value for item {first_few(list(blank))}")
    return values
