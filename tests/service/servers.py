"""Servers that the tests and the benchmark start, and a delivery platform to call them."""

import base64
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import tomli_w

from tests.service.postgres import free_port

PREFIX = "/ims/cat/v1p0"
CLIENT, SECRET = "platform", "s3cret+of/the platform"


def write_study(folder, name, **settings):
    path = folder / f"{name}.toml"
    path.write_text(
        tomli_w.dumps({k: str(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()})
    )
    return path


class Server:
    """`shadowcat serve` in processes of its own, on loopback."""

    def __init__(self, study, database, *options):
        self.port, self.log = free_port(), study.with_suffix(".log")
        self.url = f"http://127.0.0.1:{self.port}"
        self._words = ["serve", "--config", study, "--database", database, "--port", self.port, *options]

    def __enter__(self):
        env = os.environ | {"SHADOWCAT_CLIENT_ID": CLIENT, "SHADOWCAT_CLIENT_SECRET": SECRET}
        command = [sys.executable, "-m", "shadowcat", *map(str, self._words)]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log, process_group=0)
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError), self.http() as http:
                if http.get("/health").is_success:
                    return self
            time.sleep(0.3)
        self.__exit__()
        raise AssertionError(self.log.read_text())

    def http(self):
        return httpx.Client(base_url=self.url, timeout=30, trust_env=False, verify=False)

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    def __exit__(self, *error):
        """Kills every process of the server."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def item_result(item, score, seconds=None, **fields):
    """As the schema has it."""
    outcomes = [
        {"identifier": name, "cardinality": "single", "baseType": "float", "value": [{"value": str(value)}]}
        for name, value in (("SCORE", score), ("DURATION", seconds))
        if value is not None
    ]
    head = {"identifier": item, "datestamp": "2027-03-01T09:00:41Z"}
    return (
        head
        | {"sessionStatus": "initial" if score is None else "final", "outcomeVariables": outcomes}
        | fields
    )


def submission(state, *results):
    return {"sessionState": state, "assessmentResult": {"itemResult": list(results)}}


def items_of(reply):
    return reply.get("nextItems", {}).get("itemIdentifiers", [])


def outcomes_of(reply):
    found = {}
    for outcome in reply["assessmentResult"]["testResult"]["outcomeVariables"]:
        kind = float if outcome["baseType"] == "float" else str
        found[outcome["identifier"]] = kind(outcome["value"][0]["value"]) if outcome["value"] else None
    return found


class Platform:
    """A client with a token and a section of one study. With `patience`, it repeats a failed call."""

    def __init__(self, http, study, client=CLIENT, secret=SECRET, patience=0):
        self.http, self.patience = http, patience
        token = http.post("/oauth/token", data={"grant_type": "client_credentials"}, auth=(client, secret))
        self.headers = {"Authorization": f"Bearer {token.json()['access_token']}"}
        made = self.post("/sections", {"sectionConfiguration": base64.b64encode(study.encode()).decode()})
        self.section = f"/sections/{made['sectionIdentifier']}"

    def call(self, method, path, body=None):
        return self.http.request(method, PREFIX + path, json=body, headers=self.headers)

    def post(self, path, body):
        deadline = time.monotonic() + self.patience
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if (reply := self.call("POST", path, body)).status_code not in (429, 503):
                    break
            time.sleep(0.2)
        else:
            reply = self.call("POST", path, body)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def start(self, **prior):
        """The session's path, and the reply."""
        data = [{"key": key, "value": str(value)} for key, value in prior.items()]
        reply = self.post(f"{self.section}/sessions", {"priorData": data})
        return f"{self.section}/sessions/{reply['sessionIdentifier']}", reply

    def answer(self, path, reply, score, seconds=None):
        """Answer the first item of a reply."""
        result = item_result(items_of(reply)[0], score, seconds)
        return self.post(f"{path}/results", submission(reply["sessionState"], result))

    def finish(self, path, reply, scores=(1, 0, 1, 1, 0), seconds=None):
        """The items given, and the last reply."""
        given = []
        while items_of(reply):
            given.append(items_of(reply)[0])
            reply = self.answer(path, reply, scores[(len(given) - 1) % len(scores)], seconds)
        return given, reply
