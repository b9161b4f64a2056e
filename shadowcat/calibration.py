"""Lets a program follow a calibration, which runs while a design is made and so takes no arguments."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], object]  # told the simulated examinees done, and their total
_listener: ContextVar[Listener | None] = ContextVar("calibration listener", default=None)


@contextmanager
def following(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(done: int, total: int) -> None:
    if (listener := _listener.get()) is not None:
        listener(done, total)
