"""The tests of a batch that are under way, and the estimates that they start from."""

from dataclasses import dataclass

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.delivery import Commitments
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.responses import Responses
from shadowcat.mip.shadow.solver import Shadows


@dataclass(eq=False)
class OpenTests(RowWise):
    """The tests that have not ended, with one row each."""

    row: Ints  # in the batch
    state: State
    fixed: Commitments
    shadows: Shadows
    rank: Floats  # the costs of the latest solve
    assembled_at: Floats  # θ at the latest solve
    segment: Ints  # the exposure segment at the latest solve
    bans: Bools  # the items and passages that are ineligible in that segment
    stopper_met: Bools  # a stopper is met, so the shadow test is the shortest that the blueprint allows
    stale: Bools  # `stopper_met` has changed since the latest solve
    no_test_of: Bools  # (tests, lengths), where the design is solved by length: those found impossible

    def place_in(self, log: Log) -> tuple[Ints | slice, int]:
        """The cells of this position. While no test has ended, a slice spares the cost of listing rows."""
        return slice(None) if len(self.row) == len(log.item) else self.row, self.state.position


def first_estimates(design: Plan, examinees: Examinees) -> tuple[Evidence, Floats, Floats]:
    """θ starts at the examinee's own value, else their earlier responses', the design's or the prior mean."""
    none = np.empty((len(examinees), 0), dtype=int)
    evidence = Evidence.of(
        *examinees.earlier,
        Responses(design.pool.items, none, none),
        prior=examinees.prior or design.prior,
        grid=design.theta_grid,
        streams=examinees.streams,
        item_errors=design.pool.item_errors,
    )
    theta, se = evidence.previous, evidence.previous_se
    if design.start_theta is not None:
        theta = design.start_theta.draw(examinees.streams.fork("start"))
    if examinees.earlier:
        mean, se = evidence.moments()
        theta = np.where(evidence.count > 0, mean, theta)
    if examinees.start_theta is not None:
        theta = np.where(np.isnan(examinees.start_theta), theta, examinees.start_theta)
    return evidence, theta, se
