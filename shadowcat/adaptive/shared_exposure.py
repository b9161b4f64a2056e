"""Exposure counts that live tests on several threads share."""

import threading
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.live.course import ENDED_EARLY
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.session import Session


class SharedExposure:
    """The latest exposure state, starting from `state`, to which any thread may add a finished test.

    Example:
        shared = sc.SharedExposure(design.exposure_state())
        session = design.start(exposure=shared.state, index=shared.next_start())
        ...  # give the test
        shared.add(session)
    """

    def __init__(self, state: ExposureState) -> None:
        self._state, self._lock, self._counted = state, threading.Lock(), WeakSet[Session]()
        self._started = state.usage.tests

    @property
    def state(self) -> ExposureState:
        """The counts so far. Later additions do not change the state that is returned."""
        return self._state

    def next_start(self) -> int:
        """A start number that no other test has, to give to `design.start` as its `index`."""
        with self._lock:
            self._started = max(self._started, self._state.usage.tests) + 1
            return self._started - 1

    def add(self, session: Session) -> None:
        """Count a finished `session`. Adding the same object again changes nothing."""
        with self._lock:
            if session not in self._counted:
                self._state = session.added_to(self._state)
                self._counted.add(session)


# Kept beside the designs and not in them, since a design is copied to workers and a lock cannot be.
_OF_DESIGN: WeakKeyDictionary[Plan, SharedExposure] = WeakKeyDictionary()


class _CountedSession(Session):
    """Adds itself to its design's counts when it ends."""

    def record(self, score: int | None, item: str | None = None, seconds: float | None = None) -> None:
        super().record(score, item, seconds)
        self._count()

    def end(self, reason: str = ENDED_EARLY) -> None:
        super().end(reason)
        self._count()

    def withdraw(self, items: Iterable[object]) -> None:
        super().withdraw(items)
        self._count()

    def _count(self) -> None:
        if self.finished:
            _OF_DESIGN[self.design].add(self)


def start_counted(design: Plan, examinee: dict[str, Any]) -> Session:
    """A test that starts from the design's own counts."""
    shared = _OF_DESIGN.setdefault(design, SharedExposure(design.exposure_state()))
    arguments: dict[str, Any] = examinee | {"exposure": shared.state}
    return _CountedSession(design, **arguments)
