"""Maximum likelihood that steps by Dodd's rule until the responses are mixed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shadowcat.arrays import some
from shadowcat.irt.estimators import MLE, Estimate, Estimator
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.scales import standard_error


@dataclass(frozen=True)
class Dodd(Estimator):
    """While every score is the highest, θ moves halfway to the pool's hardest step; the lowest, its easiest.

    The rule only steers. What is reported is the ML estimate, flagged where it lies at a bound.

    >>> design = sc.Design(sc.generate_pool(50), length=10, interim=sc.Dodd())
    """

    name: ClassVar[str] = "dodd"

    def estimate(self, evidence: Evidence) -> Estimate:
        return MLE().estimate(evidence)

    def interim(self, evidence: Evidence) -> Estimate:
        found, lowest, highest = MLE().interim(evidence), evidence.all_lowest, evidence.all_highest
        if not some(lowest | highest):
            return found
        steps, previous = evidence.responses[-1].items.b, evidence.previous
        # Before the first response a pattern is both, and θ stays.
        goal = np.where(lowest & highest, previous, np.where(highest, np.nanmax(steps), np.nanmin(steps)))
        theta = np.where(lowest | highest, (previous + goal) / 2, found.theta)
        return Estimate(theta, standard_error(evidence.information(theta)), found.flagged)
