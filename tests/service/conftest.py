import os
import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psycopg
import pytest
from fastapi.testclient import TestClient

from shadowcat.service.app import make_app
from shadowcat.service.server import prepare
from shadowcat.service.settings import Client, Settings
from tests.service.postgres import URL_VARIABLE
from tests.service.servers import CLIENT, SECRET, Platform, write_study


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL of an empty database."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'tests.sqlite'}"
        return
    if not (url := os.environ.get(URL_VARIABLE)):
        pytest.skip("needs PostgreSQL: run `python -m tests.service.postgres pytest tests/service`")
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{url.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def study(tmp_path):
    """study(**settings) writes maths.toml: five items from a synthetic pool of 60, two of them in area a."""
    rng, n = np.random.default_rng(0), 60
    ids = [f"I{i}" for i in range(n)]
    pool = {"id": ids, "a": rng.uniform(0.7, 2.2, n), "b": rng.normal(size=n)}
    pd.DataFrame(pool).to_csv(tmp_path / "pool.csv", index=False)
    attributes = {"id": ids, "AREA": ["a", "b"] * 30, "LOGTIME": [3.0, 3.5, 4.0] * 20, "PRECISION": 2.0}
    pd.DataFrame(attributes).to_csv(tmp_path / "attributes.csv", index=False)
    rules = "ID,TYPE,WHAT,CONDITION,LB,UB\nC1,Number,Item,,5,5\nC2,Number,Item,AREA == 'a',2,2\n"
    (tmp_path / "rules.csv").write_text(rules)
    usual = {"pool": "pool.csv", "attributes": "attributes.csv", "constraints": "rules.csv", "seed": 4}
    return lambda **settings: write_study(tmp_path, "maths", **usual | settings)


@pytest.fixture
def serve(study, database):
    """serve(**study keys) runs one worker in this process. Each call is another, on the same database."""
    with ExitStack() as stack:

        def start(service=None, connect=True, **settings):
            clients = [
                Client(id=CLIENT, secret=SECRET),
                Client(id="other", secret="another"),
                Client(id="proctor", secret="a third", scopes=("deliver",)),
            ]
            path, notices = study(**settings), []
            options = Settings(configs=[path], database=database, clients=clients, **service or {})
            engine = prepare(options, notices.append)
            stack.callback(engine.database.close)
            http = stack.enter_context(TestClient(make_app(engine, options, engine.database.token_key())))
            platform = Platform(http, "maths") if connect else None
            return SimpleNamespace(platform=platform, http=http, engine=engine, study=path, notices=notices)

        yield start
