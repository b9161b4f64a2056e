"""Our own PostgreSQL cluster, on loopback. `python -m tests.service.postgres COMMAND` runs beside one."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

URL_VARIABLE = "SHADOWCAT_TEST_POSTGRES"


def programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(program).resolve().parent for program in found if program), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __enter__(self):
        self.folder, self.port, password = Path(tempfile.mkdtemp()), free_port(), secrets.token_hex(8)
        self.url = f"postgresql://shadowcat:{password}@127.0.0.1:{self.port}/postgres"
        (self.folder / "password").write_text(password)
        # PostgreSQL refuses to run as root.
        self._how = {"cwd": self.folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in self._how:
            shutil.chown(self.folder, "nobody")
        options = "-D data -U shadowcat -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs() / "initdb", *options.split()], check=True, capture_output=True, **self._how
        )
        self.start()
        return self

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=200"
        ask = [programs() / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        self._process, deadline = None, time.monotonic() + 60
        with (self.folder / "log").open("ab") as log:
            while self._process is None or subprocess.run(ask).returncode:
                assert time.monotonic() < deadline, (self.folder / "log").read_text()
                # After a kill, it refuses to start until the last of the old processes has noticed.
                if self._process is None or self._process.poll() is not None:
                    command = [programs() / "postgres", *options.split()]
                    self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._how)
                time.sleep(0.2)

    @property
    def pid(self):
        return self._process.pid

    def kill(self):
        """As a crash does: no process gets to write anything more."""
        for pid in [*children(self.pid), self.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait()

    def __exit__(self, *error):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)
        shutil.rmtree(self.folder)


def children(pid):
    return [child.pid for child in psutil.Process(pid).children()]


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with Postgres() as cluster:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {URL_VARIABLE: cluster.url}).returncode)
