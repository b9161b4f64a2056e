"""Starts the service: checks the studies and the database once, and then runs the workers."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing import parent_process

import sqlalchemy as sa
import uvicorn
from fastapi import FastAPI

from shadowcat.service.app import PREFIX, log_fault, make_app
from shadowcat.service.counts import StoredCounts
from shadowcat.service.database import Database
from shadowcat.service.engine import Engine
from shadowcat.service.served import read_served
from shadowcat.service.settings import Settings

# Uvicorn starts each worker afresh, and passes it nothing. It needs no database to start.
_SETTINGS_VARIABLE, _KEY_VARIABLE = "SHADOWCAT_WORKER_SETTINGS", "SHADOWCAT_WORKER_KEY"
SWEEP_SECONDS = 5
IDLE_CONNECTION_SECONDS = 75  # longer than a proxy's usual 60, so that the proxy is the one to close


def prepare(settings: Settings, say: Callable[[str], object]) -> Engine:
    """Read the studies, and enter them in the database."""
    studies, database = read_served(settings.configs), Database(settings.database)
    database.set_up()
    for served in studies.values():
        for notice in filter(None, [*served.notices(), StoredCounts(database, served).register()]):
            say(notice)
        say("Warming up. The first start after installing compiles the solver, which may take a minute.")
        served.warm_up()  # what has to be compiled is then on disk for every worker
    return Engine(database, studies, settings.tao)


def serve(settings: Settings, host: str, port: int, workers: int, say: Callable[[str], object]) -> None:
    """Runs until it is interrupted."""
    engine = prepare(settings, say)
    key = engine.database.token_key()
    say(f"Serving {', '.join(engine.studies)} at http://{host}:{port}{PREFIX}, from {engine.database}")
    if host not in ("127.0.0.1", "::1", "localhost"):
        say("warning: the service speaks plain HTTP, so let only a proxy that adds TLS reach this port")
    if workers > 1:
        engine.database.close()
        os.environ |= {_SETTINGS_VARIABLE: settings.model_dump_json(), _KEY_VARIABLE: key}
    uvicorn.run(
        f"{__name__}:worker" if workers > 1 else lambda: _running(engine, settings, key),
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,  # nothing here depends on the caller's address
        ws="none",
        timeout_keep_alive=IDLE_CONNECTION_SECONDS,
        timeout_graceful_shutdown=int(settings.timeout) + 1,
        timeout_worker_healthcheck=60,  # a worker that is loading a large pool is not a hung one
    )


def worker() -> FastAPI:
    settings = Settings.model_validate_json(os.environ[_SETTINGS_VARIABLE])
    threading.Thread(target=_end_with_parent, daemon=True).start()
    studies = read_served(settings.configs)
    for served in studies.values():
        served.warm_up()
    engine = Engine(Database(settings.database), studies, settings.tao)
    return _running(engine, settings, os.environ[_KEY_VARIABLE])


def _running(engine: Engine, settings: Settings, token_key: str) -> FastAPI:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    app = make_app(engine, settings, token_key)
    threading.Thread(target=_sweep, args=(engine, settings.expire_after), daemon=True).start()
    gc.freeze()  # otherwise each full collection walks every library's objects, and holds up all requests
    return app


def _sweep(engine: Engine, idle_seconds: float) -> None:
    while True:
        time.sleep(min(SWEEP_SECONDS, idle_seconds / 2))
        try:
            while engine.expire(idle_seconds):
                pass
        except (sa.exc.OperationalError, sa.exc.TimeoutError):
            continue  # requests and the health check report it
        except Exception as error:
            log_fault(error)


def _end_with_parent() -> None:
    """A worker that outlived a killed server would keep its port from the next."""
    if (parent := parent_process()) is not None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
