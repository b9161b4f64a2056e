"""Every example runs from any folder, and the synthetic pools are what their script makes."""

import subprocess
import sys
from pathlib import Path

import pytest

from shadowcat import data

ROOT = Path(__file__).resolve().parents[1]


def run(script, *arguments, cwd):
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.stem)
def test_example_runs(script, tmp_path):
    assert run(script, cwd=tmp_path).strip()


def test_the_synthetic_pools_come_from_their_script(tmp_path):
    run(ROOT / "shadowcat/data/make_pools.py", tmp_path, cwd=tmp_path)
    for name in data.POOLS:
        made = {path.stem: path.read_text() for path in (tmp_path / name).iterdir()}
        assert made == {option: path.read_text() for option, path in data.files(name).items()}
