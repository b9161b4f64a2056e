"""What the runner and its workers need of a study."""

from dataclasses import dataclass, field
from typing import Protocol

import pandas as pd

from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.simulation.statistics.tally import Tally

Exposures = dict[str, ExposureState]  # by module; a plain simulation has one


@dataclass(frozen=True, eq=False)
class BatchOutcome:
    """What one batch of examinees produced. A table has the same columns in every batch."""

    tables: dict[str, pd.DataFrame]  # rows to add, by table name
    updates: dict[str, ExposureUpdate]  # by module
    tallies: dict[str, Tally] = field(default_factory=dict)  # by module


class BatchJob(Protocol):
    """A study that can be run a batch at a time. It is sent to the workers, so it must pickle."""

    def initial_exposures(self) -> Exposures: ...

    def run(self, examinees: range, exposures: Exposures) -> BatchOutcome: ...
