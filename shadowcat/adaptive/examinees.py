"""What is known about each examinee before the test."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from shadowcat.arrays import Bools, Floats, Ints, RowWise
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import Responses
from shadowcat.streams import Streams


@dataclass(frozen=True, eq=False)
class Examinees(RowWise):
    """Arrays have one row an examinee, and masks one column an item. None leaves it to the design."""

    streams: Streams
    index: Ints  # place in the cohort, from 0; field-test items rotate with it
    start_theta: Floats | None = None  # NaN leaves one examinee's to the design
    prior: Prior | None = None
    excluded: Bools | None = None  # never given
    avoided: Bools | None = None  # given only where the blueprint leaves no choice, and then as few as can be
    penalty: Floats | None = None  # subtracted from the selector's values
    earlier: tuple[Responses, ...] = ()  # responses from an earlier phase, which count in every estimate
    labels: NDArray[Any] | None = None  # the user's own, for messages
    ahead: Ints | None = None  # earlier starts not yet in the exposure counts; by default, from `index`
    turn: Ints | None = None  # the start number that eligibility rotates with; by default, `index`

    def __len__(self) -> int:
        return len(self.index)

    def name(self, row: int) -> str:
        return "the examinee" if self.labels is None else f"examinee {self.labels[row]}"
