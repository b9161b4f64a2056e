"""How a cohort is divided: into rounds between exposure updates, and each round into batches."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """It depends on the study alone, so results are the same for any number of workers."""

    n_examinees: int
    batch_size: int  # the most examinees in a batch
    update_interval: int | None  # the most in a round; None where examinees do not affect each other
    # A round is split among workers into batches of about this size. Smaller ones pay too much overhead.
    share: int = 256
    # Until it reaches the interval, a round holds max(first_round, the examinees so far // growth_divisor).
    first_round: int = 2
    growth_divisor: int = 4

    @property
    def small_batch(self) -> int:
        """Small rounds wait until they have this many examinees, and then share their tables and audit."""
        return min(self.batch_size, self.share // 4)

    def settings(self) -> dict[str, int | None]:
        return {"update_interval": self.update_interval, "batch_size": self.batch_size}

    def identity(self) -> dict[str, object]:
        """What a resumed run must share with the first."""
        batches = [self.batch_size, self.update_interval, self.first_round, self.growth_divisor]
        return {"examinees": self.n_examinees, "batches": batches}

    def rounds(self, first: int = 0) -> Iterator[list[range]]:
        """The batches that may run side by side, as planned from examinee `first` on."""
        total = self.n_examinees
        if self.update_interval is None:
            yield [batch for batch in _split(0, total, self.batch_size, whole=8) if batch.start >= first]
            return
        while first < total:
            size = min(self.update_interval, max(self.first_round, first // self.growth_divisor))
            yield self.batches(first, min(total, first + size))
            first += size

    def batches(self, first: int, last: int) -> list[range]:
        """Those of one round."""
        return _split(first, last, min(self.batch_size, self.share), whole=self.share // 4)


def _split(first: int, last: int, most: int, whole: int) -> list[range]:
    """One batch of up to `whole`, or an even number of equal ones, so that no worker of a pair waits."""
    size = last - first
    count = 1 if size <= min(most, whole) else min(size, 2 * math.ceil(size / most / 2))
    return [range(*ends) for ends in itertools.pairwise(first + size * k // count for k in range(count + 1))]
