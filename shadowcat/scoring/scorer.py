"""Final estimates from any set of responses, by the settings of one test."""

from dataclasses import dataclass

from shadowcat.arrays import RowWise
from shadowcat.irt.estimators import Estimate, Estimator
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import Responses
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams


@dataclass(frozen=True, eq=False)
class Scorer(RowWise):
    """How a batch of examinees is scored. `streams`, and perhaps `prior`, have one row for each."""

    pool: Pool
    estimator: Estimator
    prior: Prior
    grid: Grid
    streams: Streams

    def estimate(self, responses: Responses) -> Estimate:
        evidence = Evidence.of(
            responses,
            prior=self.prior,
            grid=self.grid,
            streams=self.streams,
            item_errors=self.pool.item_errors,
        )
        return self.estimator.final(evidence)
