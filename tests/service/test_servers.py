"""Real servers: killed under load, started by a crowd, and sent generated requests."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest
import sqlalchemy as sa

from shadowcat.io.stored.sessions import SavedSession
from shadowcat.service.counts import StoredCounts
from shadowcat.service.database import TESTS, Database
from shadowcat.service.served import Served
from tests.service.postgres import Postgres
from tests.service.servers import SECRET, Platform, Server, items_of


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored(url, study):
    """The responses by session, and the exposure counts."""
    with closing(Database(url)) as database:
        saved = {row.id: SavedSession.parse(row.saved) for row in database.read(sa.select(TESTS))}
        with database.transaction() as connection:
            state = StoredCounts(database, Served(study)).stored(connection)
    return {name: [(r.item, r.score) for r in test.responses] for name, test in saved.items()}, state


def test_killing_a_worker_the_server_or_the_database_loses_nothing_and_counts_nothing_twice(study, database):
    path, acknowledged, stop = study(exposure=0.3), {}, []

    def examinees(platform):
        while not stop:
            session, reply = platform.start()
            answers = acknowledged[session.rpartition("/")[2]] = []
            while items_of(reply):
                answer = items_of(reply)[0], (len(acknowledged) + len(answers)) % 2
                reply = platform.answer(session, reply, answer[1])
                answers.append(answer)

    def work_goes_on():
        wanted = len(acknowledged) + 8
        wait_for(lambda: len(acknowledged) >= wanted or any(run.done() for run in runs))

    with ExitStack() as stack:
        cluster = stack.enter_context(Postgres()) if database.startswith("postgresql") else None
        url = cluster.url if cluster else database
        server = stack.enter_context(Server(path, url, "--workers", 2))
        platform = Platform(stack.enter_context(server.http()), "maths", patience=180)
        threads = stack.enter_context(ThreadPoolExecutor(6))
        stack.callback(stop.append, True)
        runs = [threads.submit(examinees, platform) for _ in range(6)]
        work_goes_on()
        server.workers()[0].kill()
        work_goes_on()
        if cluster:
            cluster.kill()
            with server.http() as http:
                assert http.get("/health").status_code == 503
            cluster.start()
            work_goes_on()
        server.__exit__()
        server.__enter__()
        work_goes_on()
        stop.append(True)
        for run in runs:
            run.result()
        responses, state = stored(url, path)

        # Its workers go with a server, and leave the port free.
        workers = server.workers()
        server.process.kill()
        wait_for(lambda: not any(map(is_alive, workers)))

    # A start whose reply was lost leaves a test without responses, which would expire.
    assert {name: answers for name, answers in responses.items() if answers} == acknowledged
    given = Counter(item for answers in acknowledged.values() for item, _ in answers)
    assert state.usage.tests == len(acknowledged) >= 24
    assert state.overall().query("given > 0").set_index("id")["given"].to_dict() == given
    assert SECRET not in server.log.read_text()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_exposure_maximum_holds_when_a_thousand_tests_start_together(serve, database):
    """Everyone gets the same first shadow test unless it is banned, and nobody has been counted yet."""
    workers = [serve(exposure=0.25, service={"timeout": 120}) for _ in range(2)]
    with ThreadPoolExecutor(16) as threads:
        replies = list(threads.map(lambda n: workers[n % 2].platform.start()[1], range(1000)))
    numbers = workers[0].engine.database.read(sa.select(TESTS.c.start_number))
    assert sorted(number for (number,) in numbers) == list(range(1000))
    uses = Counter(item for reply in replies for item in items_of(reply))
    assert 200 < max(uses.values()) <= 250 + 2 * np.sqrt(1000 * 0.25 * 0.75)


def test_generated_requests_meet_no_server_error(study, database, tmp_path):
    pytest.importorskip("schemathesis")
    with Server(study(exposure=0.3), database, "--expire-after", 3600) as server, server.http() as http:
        platform = Platform(http, "maths")
        section, session = platform.start()[0].split("/")[2::2]
        # With a real section and session, requests get past the lookup. DELETE would end them.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\nsection = "{section}"\nsession = "{session}"\n'
        )
        checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
        words = [
            "run",
            f"{server.url}/openapi.json",
            "-H",
            f"Authorization: {platform.headers['Authorization']}",
        ]
        words += ["-c", checks, "-n", os.environ.get("SHADOWCAT_TEST_EXAMPLES", "15"), "--seed", "1"]
        words += ["--phases", "fuzzing", "--exclude-method", "DELETE"]
        command = [sys.executable, "-m", "schemathesis.cli", *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 and "Tested: 6" in done.stdout, done.stdout + done.stderr
        assert "ERROR" not in server.log.read_text()


def test_an_idle_test_expires_by_itself(study, tmp_path):
    path, url = study(), f"sqlite:///{tmp_path / 'tests.sqlite'}"
    with (
        Server(path, url, "--expire-after", 0.2) as server,
        server.http() as http,
        closing(Database(url)) as database,
    ):
        Platform(http, "maths").start()
        wait_for(lambda: database.read(sa.select(TESTS.c.status))[0].status == "ended")
        listening = psutil.Process(server.process.pid).net_connections()
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    assert stored(url, path)[1].usage.tests == 1
