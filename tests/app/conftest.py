"""One server, started by the command, and one browser serve all the tests of the workbench."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    pytest.importorskip("shiny")
    folder = tmp_path_factory.mktemp("workbench") / "bank"
    command = [sys.executable, "-m", "shadowcat", "app", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            link = re.search(r"http://127\.0\.0\.1:(\d+)(/\S+/)", process.stdout.readline())
            yield SimpleNamespace(
                folder=folder, link=link[0], port=int(link[1]), path=link[2], pid=process.pid
            )
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert not list(folder.glob(".workbench-*"))


@pytest.fixture
def folder(server):
    """The server's folder, emptied."""
    for path in server.folder.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    return server.folder
