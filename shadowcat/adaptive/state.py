"""The tests in progress, as selectors and stoppers see them."""

from dataclasses import dataclass

from shadowcat.adaptive.examinees import Examinees
from shadowcat.arrays import Bools, Floats, RowWise
from shadowcat.irt.evidence import Evidence
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams


@dataclass(eq=False)
class State(RowWise):
    """Arrays have one row for each examinee who is still testing. Plug-ins only read it.

    `pool` is the item pool, `length` the most items in a test, and `position` the number given so far.
    `examinees` holds what was known of each beforehand, `theta` and `se` the current estimates, and
    `evidence` the responses, prior and posterior. `given` and `available` are masks shaped (examinees,
    items). `usage` counts the items of earlier examinees.

    Example:
        def values(self, state):
            return state.pool.items.information(state.theta + 0.5)
    """

    pool: Pool
    length: int  # the most items in a test
    position: int  # items given so far, the same for every row
    examinees: Examinees
    theta: Floats
    se: Floats
    evidence: Evidence  # responses, prior and posterior
    given: Bools  # (examinees, items)
    available: Bools  # (examinees, items): scored, not given, and not barred by what has been given
    usage: "Usage"

    def __len__(self) -> int:
        return len(self.theta)

    def information(self) -> Floats:
        """Of every item at each examinee's estimate."""
        return self.pool.items.information(self.theta)

    def streams(self, purpose: str) -> Streams:
        """Random streams that are new at each position."""
        return self.examinees.streams.fork(purpose, self.position)


@dataclass(frozen=True, eq=False)
class Usage:
    """How often each item was given to the examinees before this batch."""

    counts: Floats
    tests: int  # finished so far
    planned: int  # in the whole run; 0 where that is open

    @property
    def rates(self) -> Floats:
        return self.counts / max(self.tests, self.planned, 1)
