"""What has happened in one live test."""

from dataclasses import dataclass, field
from typing import NamedTuple

CUT_SHORT = ENDED_EARLY, EXPIRED = "ended early", "expired"  # stop reasons that only a live test has


class Answer(NamedTuple):
    item: str
    score: int | None  # None is no response
    seconds: float | None = None


@dataclass(frozen=True)
class Course:
    """With the design and the examinee's inputs, it is enough to bring a test back to where it was."""

    answers: list[Answer]
    waiting: str | None = None  # an item that was shown and has no response yet
    chosen: str | None = None  # the next item, if it is settled but has not been asked for
    stop_reason: str | None = None
    amended: bool = False  # its items may not follow from its scores, so the stopping rules do not retrace it
    withdrawn: list[str] = field(default_factory=list)
    snapshot: bytes = field(default=b"", compare=False, repr=False)

    def text(self) -> str:
        """All but the snapshot, which is known by it. Plain tuples are written several times as fast."""
        answers = list(map(tuple, self.answers))
        return repr((answers, self.waiting, self.chosen, self.stop_reason, self.amended, self.withdrawn))
