"""Lets a program follow a calibration, which runs while a design is made and so takes no arguments."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], object]  # told the simulated examinees done, and their total
QUIET_SECONDS = 1.0  # a quicker calibration shows nothing by itself
_listener: ContextVar[Listener | None] = ContextVar("calibration listener", default=None)


@contextmanager
def following(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def reporter() -> Listener:
    """For one calibration: whoever follows it, or else a line for someone at a terminal or in a notebook."""
    if (listener := _listener.get()) is not None:
        return listener
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    begun = time.monotonic()

    def show(done: int, total: int) -> None:
        if watched and time.monotonic() - begun > QUIET_SECONDS:
            line = f"\rCalibrating the selector: {done:,} of {total:,} simulated examinees"
            print(line, end="\n" if done == total else "", file=sys.stderr, flush=True)

    return show
