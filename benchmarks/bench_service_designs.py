"""Each kind of design through the service's engine and SQLite, against the same tests in a `Session`.

HTTP is left out: it costs the same for every design, and `service` measures it.
"""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

import shadowcat as sc
from benchmarks.bench_licensure import SHARES
from benchmarks.bench_panels import panel
from benchmarks.harness import Figure, cpu_seconds, run_shadowcat
from shadowcat import data
from shadowcat.data import make_summative
from shadowcat.service import protocol
from shadowcat.service.database import TESTS
from shadowcat.service.engine import Engine
from shadowcat.service.server import prepare
from shadowcat.service.settings import Settings
from tests.service.servers import CLIENT, Server, item_result, items_of, submission, write_study

SECONDS = 40  # that each response takes
SCALE = {"slope": 100, "intercept": 2500, "cuts": [2450, 2550], "levels": ["below", "at", "above"]}


def synthetic(folder: Path, items: int, length: int | None, *rules: str) -> dict[str, Any]:
    """The files of a 3PL pool in eight areas, each of which has its share of the test."""
    rng, ids = np.random.default_rng(items), [f"I{i}" for i in range(items)]
    pool = {
        "a": rng.lognormal(0, 0.3, items),
        "b": rng.normal(0, 1.1, items),
        "c": rng.uniform(0, 0.25, items),
    }
    attributes = {"AREA": rng.choice(list(SHARES), items, p=list(SHARES.values()))}
    attributes |= {"BETA": rng.normal(3.6, 0.4, items), "ALPHA": rng.uniform(1.5, 2.5, items)}
    rows = [*rules, *([f"Number,Item,,{length},{length}"] if length else [])]
    for area, share in SHARES.items():
        rows.append(f"Number,Item,AREA == '{area}',{100 * share - 4:.0f}%,{100 * share + 4:.0f}%")
    folder.mkdir()
    files = {name: folder / f"{name}.csv" for name in ("pool", "attributes", "constraints")}
    pd.DataFrame({"id": ids} | pool).to_csv(files["pool"], index=False)
    pd.DataFrame({"id": ids} | attributes).to_csv(files["attributes"], index=False)
    numbered = [f"C{number},{row}\n" for number, row in enumerate(rows)]
    files["constraints"].write_text("".join(["ID,TYPE,WHAT,CONDITION,LB,UB\n", *numbered]))
    return files


def studies(folder: Path) -> dict[str, dict[str, Any]]:
    usual, bank = synthetic(folder / "usual", 1000, 40), folder / "bank"
    controlled = usual | {"exposure": 0.25}
    bank.mkdir()
    make_summative.write(bank, items=1500, size=2)
    tables = ("pool", "attributes", "passages", "constraints", "enemies")
    modules = panel(sc.read_pool(usual["pool"]), 12).modules
    rows = [(module.name, module.stage, item) for module in modules for item in module.items]
    pd.DataFrame(rows, columns=["module", "stage", "item_id"]).to_csv(folder / "panel.csv", index=False)
    return {
        "40 of 1,000 items": usual,
        "the same, exposure control": controlled,
        "the same, every result sent again": controlled,
        "the same, exposure prices": usual | {"exposure": {"method": "price", "max_rate": 0.25}},
        "the same, 200 items withdrawn": controlled | {"withdrawn": [f"I{i}" for i in range(200)]},
        "the same, a time limit": controlled | {"testing_time": 1700},
        "forms on the fly": controlled | {"selector": "loft"},
        "a 1-3-3 panel": {"pool": usual["pool"], "panel_file": folder / "panel.csv"},
        "passages": data.files("passages") | {"exposure": 0.25},
        "passages, field tests, a scale and subscores": {name: bank / f"{name}.csv" for name in tables}
        | {"exposure": 0.3, "scale": SCALE, "subscores": "CLAIM"},
        "20 to 60 items, stopped by the SE": synthetic(folder / "varied", 1000, None, "Number,Item,,20,60")
        | {"stop": [{"name": "se", "threshold": 0.25}]},
        "60 to 135 items, pass or fail": synthetic(folder / "exam", 1500, None, "Number,Item,,60,135")
        | {"stop": [{"name": "glr", "cuts": [0]}], "estimator": "mle"},
        "40 of 10,000 items": synthetic(folder / "large", 10_000, 40) | {"exposure": 0.25},
        "150 of 2,000 items": synthetic(folder / "long", 2000, 150) | {"exposure": 0.25},
    }


def engine_of(folder: Path, name: str, settings: dict[str, Any]) -> Engine:
    study = write_study(folder, name, **settings, seed=1)
    options = Settings(configs=[study], database=str(study.with_suffix(".sqlite")), clients=[])
    return prepare(options, lambda notice: None)


def score_of(pool: sc.Pool, item: str, test: int) -> int:
    place, rng = pool.index([item]), np.random.default_rng([test, *item.encode()])
    return int(pool.items.draw_scores(place, np.array([np.sin(test) * 1.5]), rng.random(1))[0])


def serve_test(engine: Engine, test: int, sends_all: bool) -> tuple[list[float], list[tuple[str, int]]]:
    """The CPU seconds of each request, from its JSON to the reply's, and the responses."""
    ((name, served),) = engine.studies.items()
    made = engine.create_section(CLIENT, protocol.SectionDefinition(sectionConfiguration=name))
    section, responses, results, begun = made["sectionIdentifier"], [], [], time.process_time()
    reply = engine.create_session(CLIENT, section, protocol.NewSession())
    seconds, session = [time.process_time() - begun], reply["sessionIdentifier"]
    while items := items_of(reply):
        responses.append((items[0], score_of(served.design.pool, items[0], test)))
        results.append(item_result(*responses[-1], SECONDS))
        body = json.dumps(submission(reply["sessionState"], *(results if sends_all else results[-1:])))
        begun = time.process_time()
        reply = engine.submit_results(CLIENT, section, session, protocol.Submission.model_validate_json(body))
        json.dumps(reply)
        seconds.append(time.process_time() - begun)
    return seconds, responses


def compare(label: str, engine: Engine, tests: int) -> Iterator[Figure]:
    """The first test is not timed."""
    (served,) = engine.studies.values()
    design, starts, responses, ends, in_memory = served.design, [], [], [], 0.0
    state = design.exposure_state()
    for test in range(tests + 1):
        seconds, given = serve_test(engine, test, "again" in label)
        session = design.start(seed=1, index=test, exposure=state, excluded=served.withdrawn)
        session.next_item()
        begun = time.process_time()
        for item, score in given[:-1]:
            session.record(score, item, SECONDS)  # which refuses any item but its own
            session.next_item()
        used = time.process_time() - begun
        session.record(given[-1][1], given[-1][0], SECONDS)
        state = session.added_to(state)
        if test:
            starts, responses, ends = [*starts, seconds[0]], responses + seconds[1:-1], [*ends, seconds[-1]]
            in_memory += used
    own = 1000 * in_memory / len(responses)
    yield Figure(f"{label}: a response", 1000 * np.mean(responses), own, unit="ms")
    yield Figure(f"{label}: a start", 1000 * np.mean(starts), unit="ms")
    yield Figure(f"{label}: the last response", 1000 * np.mean(ends), unit="ms")


def stored(engine: Engine, n: int) -> Iterator[Figure]:
    """Start-up, expiry and export, once the tests that were given have been copied `n` times."""
    (served,) = engine.studies.values()
    database, rows = engine.database, [row._asdict() for row in engine.database.read(sa.select(TESTS))]
    for first in range(len(rows), n, 1000):
        numbers = range(first, min(first + 1000, n))
        copies = [rows[k % len(rows)] | {"id": f"ses-{k:032x}", "start_number": k} for k in numbers]
        with database.transaction() as connection:
            connection.execute(TESTS.insert(), copies)
    with Server(served.path, database.url.database) as server:
        yield Figure(f"{n:,} stored tests: starting the service", server.cpu_seconds(), unit="s")
    options = "--config", served.path, "--database", database.url.database
    used = run_shadowcat("export", *options, "--out", served.path.parent / "live")
    yield Figure(f"{n:,} stored tests: export, with the report", used.cpu_seconds, unit="s")
    yield Figure(f"{n:,} stored tests: its peak memory", used.peak_mb, unit="MB")
    (section,) = {row["section"] for row in rows}
    for _ in range(100):
        engine.create_session(CLIENT, section, protocol.NewSession())
    yield Figure("a test that expires", 10 * cpu_seconds(lambda: engine.expire(0)), unit="ms")


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        for number, (label, settings) in enumerate(studies(Path(scratch)).items()):
            engine = engine_of(Path(scratch), f"study{number}", settings)
            with closing(engine.database):
                yield from compare(label, engine, 1 if quick else 5)
                if label.endswith("exposure control"):
                    yield from stored(engine, 1000 if quick else 10_000)
