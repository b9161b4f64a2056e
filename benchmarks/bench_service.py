"""`shadowcat serve` under load, on loopback, with each database.

The load comes from this process, on the same cores as the two workers and the database.
"""

import asyncio
import json
import secrets
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil
import sqlalchemy as sa

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure, note
from shadowcat.service.database import STUDIES, TESTS, Database
from tests.service.postgres import Postgres, programs
from tests.service.servers import PREFIX, Platform, Server, item_result, items_of, submission, write_study

CONNECTIONS = 32
# A connection stays with the worker that accepted it, and one worker may accept a whole burst of them.
REQUESTS_A_CONNECTION = 20  # on average


class Size(NamedTuple):
    open_tests: int
    distinct: int  # tests that are really given up to some position; the other open ones are their copies
    rate: int  # responses a second
    seconds: float


class Load:
    """Examinees who answer in turn. One who finishes is replaced by a new one."""

    def __init__(self, server: Server, platform: Platform, pool: sc.Pool) -> None:
        self.port, self.platform, self.pool, self.rng = server.port, platform, pool, np.random.default_rng(1)
        self.tests: deque[tuple[str, dict, float]] = deque()  # path, latest reply and true θ

    async def __aenter__(self) -> "Load":
        # As a proxy does, it opens a connection when one is needed, and reuses the one last freed.
        self._free: asyncio.Queue = asyncio.LifoQueue()
        for _ in range(CONNECTIONS):
            self._free.put_nowait(None)
        return self

    async def __aexit__(self, *error: object) -> None:
        while not self._free.empty():
            if connection := self._free.get_nowait():
                connection[1].close()

    async def post(self, path: str, content: object) -> dict:
        """An HTTP library would take a third of a core from the server."""
        reader, writer = await self._free.get() or await asyncio.open_connection("127.0.0.1", self.port)
        body, token = json.dumps(content), self.platform.headers["Authorization"]
        head = f"POST {PREFIX}{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        text = await reader.readexactly(int(answer.lower().split(b"content-length:")[1].split()[0]))
        if is_spent := self.rng.random() < 1 / REQUESTS_A_CONNECTION:
            writer.close()
        self._free.put_nowait(None if is_spent else (reader, writer))
        if answer.split()[1] != b"201":
            raise RuntimeError(text.decode())
        return json.loads(text)

    async def start(self) -> tuple[str, dict, float]:
        reply = await self.post(f"{self.platform.section}/sessions", {})
        return f"{self.platform.section}/sessions/{reply['sessionIdentifier']}", reply, self.rng.normal()

    async def answer(self, path: str, reply: dict, theta: float) -> tuple[str, dict, float]:
        item = items_of(reply)[0]
        place = self.pool.attributes.row_of[item]
        top, location = self.pool.items.max_score[place], self.pool.items.difficulty[place]
        score = self.rng.binomial(top, 1 / (1 + np.exp(location - theta)))
        body = submission(reply["sessionState"], item_result(item, score))
        return path, await self.post(f"{path}/results", body), theta

    async def respond(self, due: float) -> float:
        """The seconds from when the next examinee's response was due until its reply."""
        test = await self.answer(*self.tests.popleft())
        waited = time.perf_counter() - due
        self.tests.append(test if items_of(test[1]) else await self.start())
        return waited

    async def open_tests(self, n: int) -> None:
        """Spread evenly over the positions."""

        async def one(number: int) -> None:
            test = await self.start()
            for _ in range(number % len(items_of(test[1]))):
                test = await self.answer(*test)
            self.tests.append(test)

        await asyncio.gather(*map(one, range(n)))

    async def at_rate(self, rate: int, seconds: float) -> list[float]:
        """Responses arrive at random, whether or not the earlier ones have been answered."""
        arrivals = time.perf_counter() + self.rng.exponential(1 / rate, int(rate * seconds)).cumsum()
        tasks = []
        for due in arrivals:
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(self.respond(due)))
        return await asyncio.gather(*tasks)

    async def flat_out(self, seconds: float) -> float:
        """Responses a second."""
        begun = time.perf_counter()

        async def one() -> int:
            done = 0
            while time.perf_counter() < begun + seconds:
                await self.respond(0)
                done += 1
            return done

        return sum(await asyncio.gather(*(one() for _ in range(CONNECTIONS // 2)))) / (
            time.perf_counter() - begun
        )


def copy_tests(database: Database, load: Load, n: int) -> None:
    """A worker keeps nothing of a test, so a copy costs it as much as any other."""
    rows, originals, copies = {row.id: row for row in database.read(sa.select(TESTS))}, list(load.tests), []
    for number in load.rng.integers(len(originals), size=n - len(originals)):
        path, reply, theta = originals[number]
        (sessions, _, original), name = path.rpartition("/"), f"ses-{secrets.token_hex(16)}"
        copies.append(rows[original]._asdict() | {"id": name})
        load.tests.append((f"{sessions}/{name}", reply, theta))
    with database.transaction() as connection:
        connection.execute(TESTS.insert(), copies)
    load.rng.shuffle(load.tests)


def cpu_seconds(pid: int | None) -> float:
    total = 0.0
    for process in [psutil.Process(pid), *psutil.Process(pid).children()] if pid else ():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def measure(label: str, study: Path, url: str, size: Size, database_pid: int | None) -> list[Figure]:
    pool = sc.studies.StudyInputs(study).pool
    # A reply may be as late as it likes: its lateness is what is measured.
    with (
        Server(study, url, "--workers", 2, "--timeout", 600) as server,
        server.http() as http,
        closing(Database(url)) as database,
    ):
        # The kernel shares connections out among the workers that are ready, so wait for both.
        await asyncio.sleep(2)
        database.write(STUDIES.update().values(started=STUDIES.c.started + size.open_tests - size.distinct))
        async with Load(server, Platform(http, study.stem), pool) as load:
            await load.open_tests(size.distinct)
            copy_tests(database, load, size.open_tests)
            pids = [database_pid, *(worker.pid for worker in server.workers())]
            before = [time.process_time(), *map(cpu_seconds, pids)]
            waits = 1000 * np.array(await load.at_rate(size.rate, size.seconds))
            used = np.subtract([time.process_time(), *map(cpu_seconds, pids)], before)
            generator, postgres, *workers = 1000 * used / len(waits)
            most = await load.flat_out(size.seconds / 3)
    at = f"{label}, {size.open_tests:,} open tests, {size.rate} responses a second"
    figures = [
        Figure(f"{at}: median", float(np.median(waits)), unit="ms, wall"),
        Figure(
            f"{at}: 99th percentile", float(np.percentile(waits, 99)), target="under 100", unit="ms, wall"
        ),
        Figure(f"{label}: the most responses", most, target="over 300", unit="a second, wall"),
        Figure(f"{label}: the server's CPU time", sum(workers), unit="ms a response"),
        Figure(f"{label}: the busier worker's part of it", max(workers), unit="ms a response"),
        Figure(f"{label}: the load generator's CPU time", generator, unit="ms a response"),
    ]
    if database_pid:
        figures.append(Figure(f"{label}: the database's CPU time", postgres, unit="ms a response"))
    return figures


def run(quick: bool) -> Iterator[Figure]:
    name = "science" if cases.REAL else "discrete"
    size = Size(5000, 30, 100, 3) if quick else Size(5000, 60, 300, 10)
    with TemporaryDirectory() as scratch:
        folder, design = Path(scratch), sc.Design(*cases.from_files(name), exposure=0.25)
        sc.io.write_exposure(sc.simulate(design, 100, seed=1).exposure_state, folder / "counts.json")
        study = write_study(folder, name, **cases.files(name), exposure=0.25, exposure_state="counts.json")
        yield from asyncio.run(measure(f"{name}, SQLite", study, str(folder / "tests.sqlite"), size, None))
        if programs() is None:
            note("PostgreSQL is not installed, so it is left out.")
            return
        with Postgres() as cluster:
            yield from asyncio.run(measure(f"{name}, PostgreSQL", study, cluster.url, size, cluster.pid))
