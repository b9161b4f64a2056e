"""A study's exposure counts in the database, which every worker reads and adds to."""

import io
import json
import zlib
from contextlib import suppress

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


class StoredCounts:
    """Every change first updates the study's row, which holds other workers off until it is committed."""

    def __init__(self, database: Database, served: Served) -> None:
        self._database, self._served = database, served
        self._own = (STUDIES.c.name == served.name) & (STUDIES.c.design == served.digest)
        self._latest: ExposureState | None = None  # that this worker has read
        self._written: tuple[bytes, ExposureState] | None = None  # last by this worker, committed or not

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
            self._store(connection, state)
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
            row = self._advance(connection, STUDIES.c.started)
            if self._latest is None or self._latest.usage.tests != row.counted:
                self._latest = self._served.design.exposure_state(self.stored(connection))
            return row.started - 1, self._latest

    def add(self, connection: sa.Connection, session: Session) -> None:
        """Count a test, in the transaction that closes it."""
        row, latest = self._advance(connection, STUDIES.c.counted), self._latest
        is_current = latest is not None and latest.usage.tests == row.counted - 1
        self._store(connection, session.added_to(latest if is_current else self.stored(connection)))

    def _advance(self, connection: sa.Connection, counter: sa.Column) -> sa.Row:
        advance = STUDIES.update().where(self._own).values({counter: counter + 1}).returning(STUDIES)
        if not (rows := connection.execute(advance).all()):
            raise other_design()
        return rows[0]

    def stored(self, connection: sa.Connection) -> ExposureState:
        query = sa.select(EXPOSURE.c.counts).where(EXPOSURE.c.study == self._served.name)
        packed, written = connection.execute(query).scalar_one(), self._written
        return written[1] if written is not None and written[0] == packed else _unpacked(packed)

    def _store(self, connection: sa.Connection, state: ExposureState) -> None:
        own, packed = EXPOSURE.c.study == self._served.name, _packed(state)
        self._written = packed, state
        connection.execute(EXPOSURE.update().where(own).values(counts=packed))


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
