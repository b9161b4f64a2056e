"""The service's tables, in SQLite or PostgreSQL."""

import secrets
import threading
from collections import deque, namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from shadowcat.errors import InputError

SCHEMA_VERSION = 1
WAIT_SECONDS = 5  # for a connection, a lock or a statement
CONNECTIONS = 8  # a worker
_SET_UP_LOCK = 0x5CA7  # PostgreSQL's advisory lock, for servers that start together

# PostgreSQL compresses a test's long columns at every change, and its usual method is several times slower.
_QUICK_COMPRESSION = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)

_SCHEMA = sa.MetaData()


def _table(name: str, /, **columns: Any) -> sa.Table:
    """The first column is the key."""
    made = (
        sa.Column(column, kind, nullable=False, primary_key=not place, autoincrement=False)
        for place, (column, kind) in enumerate(columns.items())
    )
    return sa.Table(f"shadowcat_{name}", _SCHEMA, *made)


INSTALLATION = _table("installation", schema_version=sa.Integer, token_key=sa.Text)
STUDIES = _table("studies", name=sa.Text, design=sa.Text, started=sa.BigInteger, counted=sa.BigInteger)
# Apart from the studies, so that a start does not write the counts again.
EXPOSURE = _table("exposure", study=sa.Text, counts=sa.LargeBinary)
SECTIONS = _table("sections", id=sa.Text, client=sa.Text, study=sa.Text)
SECTIONS.append_constraint(sa.UniqueConstraint("client", "study"))
TESTS = _table(
    "tests",
    id=sa.Text,
    section=sa.Text,
    study=sa.Text,
    design=sa.Text,
    status=sa.Text,  # OPEN, FINISHED or ENDED
    step=sa.Integer,  # changes so far; a change is stored only on top of the step that it was made from
    start_number=sa.BigInteger,
    started_at=sa.Double,  # seconds since 1970
    changed_at=sa.Double,
    examinee=sa.Text,  # the platform's own label, or empty
    saved=sa.Text,  # as `session_to_json` writes it
    exchanges=sa.Text,  # a line of JSON for each step
)
sa.Index("shadowcat_tests_by_status", TESTS.c.status, TESTS.c.study)
OPEN, FINISHED, ENDED = "open", "finished", "ended"


@dataclass(eq=False)
class _Change:
    text: str
    values: dict[str, Any]
    is_taken: bool = False  # into a commit
    rows: int | None = None  # that it changed, once it is committed


class Database:
    """`url` is a postgresql:// or sqlite:/// URL, or the path of a SQLite file."""

    def __init__(self, url: str) -> None:
        self.url = _parsed(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._engine = sa.create_engine(
            self.url,
            hide_parameters=True,
            isolation_level="AUTOCOMMIT",  # most requests are one statement, which needs no BEGIN and COMMIT
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=WAIT_SECONDS,
            pool_use_lifo=True,  # the connection last used has the warmest caches
            pool_reset_on_return=None,  # only `transaction` has anything to roll back, and it does
            connect_args={"timeout" if self.is_sqlite else "connect_timeout": WAIT_SECONDS},
        )
        sa.event.listen(self._engine, "connect", self._prepare)
        # SQLite has one writer. Threads that queue here are woken at once, where SQLite would have them poll.
        self._writing = threading.Lock() if self.is_sqlite else nullcontext()
        self._waiting: deque[_Change] = deque()
        self._spare: list[sa.PoolProxiedConnection] = []
        self._driver_error = self._engine.dialect.loaded_dbapi.Error

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)

    def _prepare(self, connection: Any, _: object) -> None:
        """A commit must be on disk before it returns."""
        if self.is_sqlite:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
        else:
            connection.execute("SET synchronous_commit = on")
            connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
            connection.execute(_QUICK_COMPRESSION)
            connection.commit()

    def read(self, query: sa.Executable, **values: Any) -> list[sa.Row]:
        """A connection from before a restart of the database fails once, so a read is tried twice."""
        try:
            return self._read(query, values)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
            return self._read(query, values)

    def reader(self, query: sa.Select) -> Callable[..., list[Any]]:
        """`read` of a query that every request makes, in half the time: it goes straight to the driver.

        If that fails, SQLAlchemy runs it again, since it knows which errors call for new connections.
        """
        text, constants = self._compiled(query)
        row = namedtuple("row", query.exported_columns.keys())  # type: ignore[misc]

        def run(**values: Any) -> list[Any]:
            with suppress(self._driver_error), self._driver() as driver:
                return list(map(row._make, driver.execute(text, constants | values).fetchall()))
            return self.read(query, **values)

        return run

    def writer(self, statement: sa.Update) -> Callable[..., int]:
        """The same for `write`. The statement must be safe to repeat."""
        text, constants = self._compiled(statement)

        def run(**values: Any) -> int:
            change = _Change(text, constants | values)
            with suppress(self._driver_error):
                if self.is_sqlite:
                    self._commit_with_others(change)
                else:
                    with self._driver() as driver:
                        change.rows = driver.execute(change.text, change.values).rowcount
            return self.write(statement, **values) if change.rows is None else change.rows

        return run

    def _commit_with_others(self, own: _Change) -> None:
        """Changes that wait for SQLite's one writer share a commit, or the disk would limit their rate."""
        self._waiting.append(own)
        with self._writing:
            if own.is_taken:
                return
            changes = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for change in changes:
                change.is_taken = True
            with self._driver() as driver, driver:  # which commits, or rolls back
                if len(changes) > 1:
                    driver.execute("BEGIN IMMEDIATE")
                rows = [driver.execute(change.text, change.values).rowcount for change in changes]
            for change, count in zip(changes, rows, strict=True):
                change.rows = count

    def _compiled(self, statement: sa.Select | sa.Update) -> tuple[str, dict[str, Any]]:
        named = sqlite.dialect(paramstyle="named") if self.is_sqlite else self._engine.dialect
        compiled = statement.compile(dialect=named)
        return str(compiled), compiled.params

    @contextmanager
    def _driver(self) -> Iterator[Any]:
        """A few connections are kept out of the pool, whose bookkeeping takes longer than a query."""
        try:
            connection = self._spare.pop()
        except IndexError:
            connection = self._engine.raw_connection()
        try:
            yield connection.driver_connection
        except BaseException:
            connection.invalidate()
            raise
        if len(self._spare) < CONNECTIONS // 2:
            self._spare.append(connection)
        else:
            connection.close()

    def _read(self, query: sa.Executable, values: dict[str, Any]) -> list[sa.Row]:
        with self._engine.connect() as connection:
            return list(connection.execute(query, values))

    def write(self, statement: sa.Executable, **values: Any) -> int:
        """One statement, committed. Returns the rows that it changed."""
        with self._writing, self._engine.connect() as connection:
            return connection.execute(statement, values).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Several statements, all or none."""
        with self._writing, self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            yield connection
            connection.exec_driver_sql("COMMIT")  # otherwise closing the connection rolls it back

    def set_up(self) -> None:
        """Make the tables if there are none."""
        with self._reachable():
            if self.is_sqlite:
                Path(str(self.url.database)).touch(mode=0o600)  # it holds scores
            with self.transaction() as connection:
                if not self.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SET_UP_LOCK)))
                if not sa.inspect(connection).has_table(INSTALLATION.name):
                    _SCHEMA.create_all(connection)
                    first = {"schema_version": SCHEMA_VERSION, "token_key": secrets.token_hex(32)}
                    connection.execute(INSTALLATION.insert(), first)
        self.check()

    def check(self) -> None:
        """Refuse a database that the service has not set up, or that a later release has."""
        if self.is_sqlite and not Path(str(self.url.database)).is_file():
            raise InputError(f"there is no database at {self.url.database}")
        with self._reachable(), self._engine.connect() as connection:
            if not sa.inspect(connection).has_table(INSTALLATION.name):
                raise InputError(f"{self} holds no tests of shadowcat serve")
            version = connection.scalar(sa.select(INSTALLATION.c.schema_version))
        if version != SCHEMA_VERSION:
            raise InputError(f"{self} has schema version {version}, not {SCHEMA_VERSION}: upgrade shadowcat")

    def token_key(self) -> str:
        """The secret with which every server of this database signs its tokens."""
        return self.read(sa.select(INSTALLATION.c.token_key))[0].token_key

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise InputError(f"the database {self} cannot be used: {error.orig}") from None

    def close(self) -> None:
        while self._spare:
            self._spare.pop().close()
        self._engine.dispose()


def _parsed(text: str) -> sa.URL:
    advice = "--database takes a postgresql:// URL, a sqlite:/// URL or the path of a SQLite file"
    if "://" not in text and "=" not in text:
        text = f"sqlite:///{text}"
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(advice) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(advice)
    return url
