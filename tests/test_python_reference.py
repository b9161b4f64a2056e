"""docs/reference/python.md lists every exported name, with arguments that exist."""

import importlib
import inspect
import re
from functools import reduce
from pathlib import Path

import pytest

import shadowcat as sc

ROOT = Path(__file__).resolve().parents[1]
PAGE = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
PACKAGES = [".".join(stub.parent.relative_to(ROOT).parts) for stub in ROOT.glob("shadowcat/**/__init__.pyi")]


def listed(package):
    """The names in the first column of the package's tables, each with its arguments."""
    for path, section in re.findall(r"^## [^\n]*`sc([\w.]*)`\n(.*?)(?=^## |\Z)", PAGE, flags=re.M | re.S):
        if reduce(getattr, path.split(".")[1:], sc) is package:
            for cell in re.findall(r"^\| (`.*?) \|", section, flags=re.M):
                yield from re.findall(r"`(\w+)(?:\((.*?)\))?`", cell)


@pytest.mark.parametrize("path", sorted(PACKAGES))
def test_every_export_resolves_and_is_listed(path):
    package = importlib.import_module(path)
    exported = {name: getattr(package, name) for name in package.__all__}
    modules = {name for name, value in exported.items() if inspect.ismodule(value)}
    assert {name for name, _ in listed(package)} == exported.keys() - modules
    assert not [name for name in modules if not re.search(rf"`sc\.(\w+\.)?{name}\b", PAGE)]
    for name, arguments in listed(package):
        if arguments:
            assert set(re.findall(r"\w+", arguments)) <= set(inspect.signature(exported[name]).parameters), (
                name
            )
