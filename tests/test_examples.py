"""Every example runs from any folder, and the synthetic pools are what their script makes."""

import subprocess
import sys
from pathlib import Path

import pytest

from shadowcat import data
from shadowcat.io.starter import example_files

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


def test_the_health_example_comes_from_its_script_and_is_the_tutorials(tmp_path):
    run(ROOT / "shadowcat/data/make_health.py", tmp_path, cwd=tmp_path)
    study, *tables = example_files("health")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {p.name: p.read_text() for p in tables}
    page = (ROOT / "docs/tutorials/health-measure.md").read_text(encoding="utf-8")
    shown = [block.partition("```")[0] for block in page.split("```toml\n")[1:]]
    assert "\n".join(shown) == study.read_text().partition("\n")[2]
