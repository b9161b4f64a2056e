"""A study's exposure counts in the database, which every worker reads and adds to."""

import io
import json
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import BY_COLUMN, BY_SEGMENT, ExposureState
from shadowcat.adaptive.session import Session
from shadowcat.adaptive.state import Usage
from shadowcat.errors import InputError
from shadowcat.io.stored.exposure import read_exposure
from shadowcat.named import describe
from shadowcat.service.database import EXPOSURE, OPEN, STUDIES, TESTS, Database
from shadowcat.service.errors import other_design
from shadowcat.service.served import Served


class Counts(NamedTuple):
    state: ExposureState
    packed: bytes


class StoredCounts:
    """Every change first updates the study's row, which holds other workers off until it is committed.

    In SQLite that holds off every response too, so counts are packed and unpacked outside transactions.
    """

    def __init__(self, database: Database, served: Served) -> None:
        self._database, self._served = database, served
        own = STUDIES.update().filter_by(name=served.name, design=served.digest).returning(STUDIES)
        self._start = own.values(started=STUDIES.c.started + 1)
        self._count = own.values(counted=STUDIES.c.counted + 1)
        self._counts = sa.select(EXPOSURE.c.counts).filter_by(study=served.name)
        self._latest: ExposureState | None = None  # that this worker has started a test from
        self._known: Counts | None = None  # last read or written by this worker, committed or not

    def register(self) -> str | None:
        """At start-up: enter a new study, or carry the counts to a changed one. Says what was carried."""
        served, design, named = self._served, self._served.design, STUDIES.c.name == self._served.name
        if not self._database.read(sa.select(STUDIES.c.name).where(named)):
            self._enter()
        with self._database.transaction() as connection:
            if connection.scalar(sa.select(STUDIES.c.design).where(named).with_for_update()) == served.digest:
                return None
            under_way = (TESTS.c.study == served.name) & (TESTS.c.status == OPEN)
            if n := connection.scalar(sa.select(sa.func.count()).where(under_way)):
                raise InputError(
                    f"the design of {served.name} has changed, and {n} of its tests are open: let them "
                    "end or expire under the earlier design, or serve this one under another name"
                )
            stored = self.stored(connection)
        try:
            state = design.carry_exposure(stored)
        except InputError as error:
            raise InputError(f"{served.name}: {error}; serve this design under another name") from None
        with self._database.transaction() as connection:
            unchanged = named & (STUDIES.c.counted == stored.usage.tests)
            if not connection.execute(
                STUDIES.update().where(unchanged).values(design=served.digest)
            ).rowcount:
                raise InputError(
                    f"{served.name} is still being served under its earlier design: stop that first"
                )
            self._store(connection, Counts(state, _packed(state)))
        return f"The design of {served.name} has changed. Its exposure counts are carried over."

    def _enter(self) -> None:
        served, path = self._served, self._served.study.exposure_state
        state = served.design.exposure_state() if path is None else read_exposure(path, served.design)
        row = {"name": served.name, "design": served.digest} | dict.fromkeys(
            ("started", "counted"), state.usage.tests
        )
        # Another server may be starting too.
        with suppress(sa.exc.IntegrityError), self._database.transaction() as connection:
            connection.execute(STUDIES.insert(), row)
            connection.execute(EXPOSURE.insert(), {"study": served.name, "counts": _packed(state)})

    def next_start(self) -> tuple[int, ExposureState]:
        """A start number that no other test has, and the counts at that moment."""
        with self._database.transaction() as connection:
            row, latest = self._advance(connection, self._start), self._latest
            if latest is not None and latest.usage.tests == row.counted:
                return row.started - 1, latest
            packed = connection.execute(self._counts).scalar_one()
        self._latest = latest = self._served.design.exposure_state(self._state_of(packed))
        return row.started - 1, latest

    def with_test(self, session: Session) -> Counts:
        """The counts as they would now be with this test, for `add`."""
        return _with_test(self._state_of(self._database.read(self._counts)[0].counts), session)

    def add(self, connection: sa.Connection, session: Session, expected: Counts) -> None:
        """Count a test, in the transaction that closes it. `expected` holds unless another came first."""
        if self._advance(connection, self._count).counted != expected.state.usage.tests:
            expected = _with_test(self.stored(connection), session)
        self._store(connection, expected)

    def _advance(self, connection: sa.Connection, counter: sa.Executable) -> sa.Row:
        if not (rows := connection.execute(counter).all()):
            raise other_design()
        return rows[0]

    def stored(self, connection: sa.Connection) -> ExposureState:
        return self._state_of(connection.execute(self._counts).scalar_one())

    def _state_of(self, packed: bytes) -> ExposureState:
        if (known := self._known) is None or known.packed != packed:
            self._known = known = Counts(_unpacked(packed), packed)
        return known.state

    def _store(self, connection: sa.Connection, counts: Counts) -> None:
        self._known = counts
        connection.execute(EXPOSURE.update().filter_by(study=self._served.name), {"counts": counts.packed})


def _with_test(state: ExposureState, session: Session) -> Counts:
    state = session.added_to(state)
    return Counts(state, _packed(state))


def _packed(state: ExposureState) -> bytes:
    """As NumPy's .npz, since JSON would take longer than a whole test's other work."""
    about = {"control": describe(state.control), "labels": state.labels, "tests": int(state.usage.tests)}
    arrays = {name: getattr(state, name) for name in (*BY_SEGMENT, *BY_COLUMN, "draw_of", "prices")}
    arrays |= {"counts": state.usage.counts, "about": np.frombuffer(json.dumps(about).encode(), np.uint8)}
    np.savez(file := io.BytesIO(), **{name: array for name, array in arrays.items() if array is not None})
    return zlib.compress(file.getvalue(), 1)


def _unpacked(packed: bytes) -> ExposureState:
    arrays = dict(np.load(io.BytesIO(zlib.decompress(packed)), allow_pickle=False))
    about = json.loads(arrays.pop("about").tobytes())
    return ExposureState(
        usage=Usage(arrays.pop("counts"), about["tests"], 0),
        control=about["control"] and ExposureControl(**about["control"]),
        labels=tuple(about["labels"]),
        **arrays,
    )
