"""An editable install finds files that a wheel would leave out, so the lists of files are checked."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_a_wheel_holds_every_file_of_the_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    packed = {
        path
        for marker in (ROOT / "shadowcat").rglob("__init__.py")
        for pattern in ("*.py", *settings["package-data"]["*"])
        for path in marker.parent.glob(pattern)
    }
    present = set((ROOT / "shadowcat").rglob("[!.]*.*"))
    assert not {path for path in present - packed if path.parent.name != "__pycache__"}
