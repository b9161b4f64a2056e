"""What the runner and its workers need of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.simulation.statistics.tally import Tally

Exposures = dict[str, ExposureState]  # by module; a plain simulation has one


class BatchResults(NamedTuple):
    """Of some examinees who follow each other. A table has the same columns each time."""

    tables: dict[str, Any]  # rows to add, by table name: DataFrames, until they are packed for the store
    tallies: dict[str, Tally]  # by module


@dataclass(frozen=True, eq=False)
class BatchOutcome:
    """What one batch of examinees produced. A worker sends `results` in place of the `record`."""

    updates: dict[str, ExposureUpdate]  # by module
    record: Any  # what the job needs for the results
    results: BatchResults | None = None


class BatchJob(Protocol):
    """A study that can be run a batch at a time. It is sent to the workers, so it must pickle."""

    def initial_exposures(self) -> Exposures: ...

    def run(self, examinees: range, exposures: Exposures) -> BatchOutcome: ...

    def results_of(self, examinees: range, records: Sequence[Any]) -> BatchResults:
        """Of one batch, or of several small ones: a table or an audit costs much the same for either."""
