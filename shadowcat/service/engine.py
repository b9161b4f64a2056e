"""The six operations of the binding, on the database. A worker keeps nothing of a test between requests."""

import base64
import logging
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from shadowcat.adaptive.live.course import ENDED_EARLY, EXPIRED
from shadowcat.adaptive.session import Session
from shadowcat.errors import InfeasibleError, InputError, unknown
from shadowcat.io.stored.sessions import SavedSession, session_from_json, session_to_json
from shadowcat.service import protocol, steps
from shadowcat.service.counts import StoredCounts
from shadowcat.service.database import ENDED, FINISHED, OPEN, SECTIONS, TESTS, Database
from shadowcat.service.errors import RefusedError, other_design, unknown_object
from shadowcat.service.served import Served
from shadowcat.service.steps import Exchange

log = logging.getLogger("shadowcat.service")
Reply = dict[str, Any]
MOST_STEPS = 2000  # of one test, changed scores included
LONGEST_LABEL = 255
EXPIRED_AT_ONCE = 200
_IDENTIFIER = re.compile("se[cs]-[0-9a-f]{32}")

_COLUMNS = [
    TESTS.c[name] for name in ("id", "study", "design", "status", "step", "changed_at", "examinee", "saved")
]
_OWN_SECTION = (SECTIONS.c.id == sa.bindparam("section")) & (SECTIONS.c.client == sa.bindparam("client"))
_THE_TEST = TESTS.c.id == sa.bindparam("test")
_FIND_SECTION = sa.select(SECTIONS.c.study).where(_OWN_SECTION)
_FIND_TEST = (
    sa.select(*_COLUMNS).join(SECTIONS, SECTIONS.c.id == TESTS.c.section).where(_OWN_SECTION, _THE_TEST)
)
_EXCHANGES = sa.select(TESTS.c.exchanges).where(_THE_TEST)
_STEP = (
    TESTS.update()
    .where(_THE_TEST, TESTS.c.step == sa.bindparam("from_step"))
    .values(step=TESTS.c.step + 1, exchanges=TESTS.c.exchanges + sa.bindparam("line", type_=sa.Text))
    .values({name: sa.bindparam(name) for name in ("changed_at", "saved", "examinee")})
)


class Engine:
    """Any number of threads may call it, beside any number of other workers."""

    def __init__(self, database: Database, studies: dict[str, Served], tao: bool = False) -> None:
        self.database, self.studies, self._tao = database, studies, tao
        self._counts = {name: StoredCounts(database, served) for name, served in studies.items()}
        self._find_section, self._find_test = database.reader(_FIND_SECTION), database.reader(_FIND_TEST)
        self._step = database.writer(_STEP)

    def create_section(self, client: str, request: protocol.SectionDefinition) -> Reply:
        """A client has one section of each study."""
        own = {"client": client, "study": self._study_named(request.sectionConfiguration)}
        while not (rows := self.database.read(sa.select(SECTIONS.c.id).filter_by(**own))):
            with suppress(sa.exc.IntegrityError):  # another request has just made it
                self.database.write(SECTIONS.insert(), id=_new_identifier("sec"), **own)
        return {"sectionIdentifier": rows[0].id}

    def _study_named(self, configuration: str) -> str:
        """The name is only ever looked up among those given at start-up."""
        name = configuration.strip()
        if name not in self.studies:
            with suppress(ValueError):
                name = base64.b64decode(name).decode("utf-8-sig").strip()
        if name not in self.studies:
            raise InputError(f"sectionConfiguration: {unknown('study', name[:80], self.studies)}")
        return name

    def get_section(self, client: str, section: str) -> Reply:
        served = self._served(client, section)
        configuration = base64.b64encode(served.name.encode()).decode()
        items = list(served.design.pool.ids)
        return {"section": {"sectionConfiguration": configuration}, "items": {"itemIdentifiers": items}}

    def end_section(self, client: str, section: str) -> None:
        """Its open tests expire at once."""
        self._served(client, section)
        with self.database.transaction() as connection:
            connection.execute(SECTIONS.delete().where(SECTIONS.c.id == section))
            connection.execute(TESTS.update().filter_by(section=section, status=OPEN).values(changed_at=0))

    def create_session(self, client: str, section: str, request: protocol.NewSession) -> Reply:
        served = self._served(client, section)
        inputs = steps.examinee_inputs(served, request)
        label = next((datum.value for datum in request.priorData if datum.key.lower() == "examinee"), None)
        label = _label(label)
        number, exposure = self._counts[served.name].next_start()
        try:
            session = steps.begin(served, inputs, number, exposure)
        except InfeasibleError as error:
            raise InputError(str(error)) from None
        test, first = _new_identifier("ses"), Exchange("", time.time(), {}, session.remaining, {})
        self.database.write(
            TESTS.insert(),
            id=test,
            section=section,
            study=served.name,
            design=served.digest,
            status=OPEN,
            step=0,
            start_number=number,
            started_at=first.at,
            changed_at=first.at,
            examinee=label,
            saved=session_to_json(session),
            exchanges=first.line(),
        )
        return {"sessionIdentifier": test} | protocol.next_items(0, first.items, self._tao)

    def submit_results(self, client: str, section: str, test: str, request: protocol.Submission) -> Reply:
        """The reply is made only once the results are stored."""
        results, context = request.results(), request.assessmentResult.context
        label = _label(context and context.sourcedId)
        while True:  # again if another request changed the test meanwhile
            row = self._test(client, section, test)
            if (found := self._try(row, request.sessionState, results, label)) is not None:
                step, exchange = found
                scores = protocol.scores(section, exchange.outcomes, exchange.at, self._tao)
                return protocol.next_items(step, exchange.items, self._tao) | scores

    def _try(
        self, row: sa.Row, state: str | None, results: list[protocol.ReportedAnswer], label: str
    ) -> tuple[int, Exchange] | None:
        served, saved = self.studies[row.study], SavedSession.parse(row.saved)
        earlier = cache(partial(self._exchanges, row))
        digest, is_current = steps.request_digest(state, results), state == protocol.state_of(row.step)
        if not is_current:
            for step, exchange in enumerate(earlier()):
                if exchange.request == digest:
                    return step, exchange
            if state not in (None, *map(protocol.state_of, range(row.step))):
                raise InputError("this sessionState is not one that the session has had")
        if row.status == ENDED or row.design != served.digest:
            raise unknown_object()
        if served.design.testing_time is not None:
            results = steps.timed(results, saved, time.time() - row.changed_at)
        if (advanced := steps.advance(served, saved, results, is_current or not state, earlier)) is None:
            return row.step, earlier()[row.step]
        if row.step >= MOST_STEPS:
            raise InputError(f"a session takes at most {MOST_STEPS} changes")
        session, taken = advanced
        stamps = {result.item: result.at for result in taken}
        exchange = Exchange(digest, time.time(), stamps, session.remaining, steps.outcomes(served, session))
        is_stored = self._store(row, session, FINISHED if session.finished else OPEN, exchange, label)
        return (row.step + 1, exchange) if is_stored else None

    def end_session(self, client: str, section: str, test: str) -> None:
        while (row := self._test(client, section, test)).status == OPEN:
            self._end(row, ENDED_EARLY)

    def expire(self, idle_seconds: float) -> int:
        """End and count some of the tests that have been left for this long. Returns how many."""
        idle = (TESTS.c.status == OPEN) & (TESTS.c.changed_at < time.time() - idle_seconds)
        own = TESTS.c.design.in_([served.digest for served in self.studies.values()])
        query = sa.select(*_COLUMNS).where(idle, own, TESTS.c.study.in_(self.studies)).limit(EXPIRED_AT_ONCE)
        ended = 0
        for row in self.database.read(query):
            try:
                ended += self._end(row, EXPIRED)
            except InputError:
                log.error("The stored test %s cannot be read, so it stays open.", row.id)
        return ended

    def _end(self, row: sa.Row, reason: str) -> bool:
        session = session_from_json(row.saved, self.studies[row.study].design)
        session.end(reason)
        return self._store(row, session, ENDED, Exchange("", time.time(), {}, [], {}), "")

    def _store(self, row: sa.Row, session: Session, status: str, exchange: Exchange, label: str) -> bool:
        """False if the test is no longer at the step that was read. It is counted as it leaves OPEN."""
        values = {"test": row.id, "from_step": row.step, "line": exchange.line(), "changed_at": exchange.at}
        values |= {"saved": session_to_json(session), "examinee": row.examinee or label}
        if status == row.status:  # it is left out, since SQLite rewrites the index of any column that is set
            return bool(self._step(**values))
        counts = self._counts[row.study]
        expected = counts.with_test(session)
        with self.database.transaction() as connection:
            if is_stored := bool(connection.execute(_STEP, values | {"status": status}).rowcount):
                counts.add(connection, session, expected)
        return is_stored

    def _exchanges(self, row: sa.Row) -> list[Exchange]:
        return steps.exchanges_in(self.database.read(_EXCHANGES, test=row.id)[0].exchanges)

    def _served(self, client: str, section: str) -> Served:
        return self.studies[self._own(self._find_section, client, section=section).study]

    def _test(self, client: str, section: str, test: str) -> sa.Row:
        row = self._own(self._find_test, client, section=section, test=test)
        if row.status == OPEN and row.design != self.studies[row.study].digest:
            raise other_design()
        return row

    def _own(self, find: Callable[..., list[sa.Row]], client: str, **identifiers: str) -> sa.Row:
        is_well_formed = all(map(_IDENTIFIER.fullmatch, identifiers.values()))
        if not (rows := find(client=client, **identifiers) if is_well_formed else []):
            raise unknown_object()
        if rows[0].study not in self.studies:
            raise RefusedError(404, "Unknown Object: this section's study is no longer served")
        return rows[0]


def _new_identifier(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(16)}"


def _label(value: object) -> str:
    label = "" if value is None else str(value)
    if len(label) > LONGEST_LABEL or "\0" in label:
        raise InputError(f"an examinee's label must be text of at most {LONGEST_LABEL} characters")
    return label
