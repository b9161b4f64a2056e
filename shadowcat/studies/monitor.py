"""How a caller follows a running study, and stops it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from shadowcat.errors import ShadowcatError


class CancelledError(ShadowcatError):
    """The caller's `cancelled` function stopped a study. With `resume=True` it can be finished.

    Example: `sc.run_study("study.toml", "simulate", cancelled=lambda: True)` raises it.
    """


class Progress(NamedTuple):
    """Where a study stands. Its `step` is "reading", "calibrating", "running", "saving" or "reporting".

    A study of examinees counts `done` out of `total`. A search for forms gives its `best` objective so far
    and the `bound` on it, which are infinite until they are known.

    Example:
        sc.run_study("study.toml", "simulate", progress=lambda at: print(at.step, at.done, at.total))
    """

    step: str
    done: int | None = None
    total: int | None = None
    best: float | None = None
    bound: float | None = None


@dataclass(frozen=True)
class Monitor:
    """The functions that a study calls as it runs.

    `progress` is given each `Progress`. `cancelled` is asked whether to stop, until the saving begins.
    `notice` is given each text or `SummaryTable` that is worth showing before the study ends.

    Example:
        carry_out("study.toml", "simulate", monitor=Monitor(progress=print, cancelled=stop.is_set))
    """

    progress: Callable[[Progress], object] | None = None
    cancelled: Callable[[], bool] | None = None
    notice: Callable[[Any], object] | None = None

    def report(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)

    def announce(self, *blocks: Any) -> None:
        if self.notice is not None:
            for block in blocks:
                self.notice(block)

    def stop_if_cancelled(self) -> None:
        if self.cancelled is not None and self.cancelled():
            raise CancelledError("the study was cancelled")

    def calibrating(self, done: int, total: int) -> None:
        self.report(Progress("calibrating", done, total) if done < total else Progress("reading"))
        self.stop_if_cancelled()

    def running(self, done: int | None = None, total: int | None = None) -> None:
        self.report(Progress("running", done, total))
        self.stop_if_cancelled()
