"""`help()` is enough: every public class and function names its parameters and shows an example."""

import importlib
import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = [".".join(stub.parent.relative_to(ROOT).parts) for stub in ROOT.glob("shadowcat/**/__init__.pyi")]


def parameters(public):
    """Those that a user gives: a dataclass field that its repr hides is for the readers' own bookkeeping."""
    hidden = {field.name for field in fields(public) if not field.repr} if is_dataclass(public) else set()
    try:
        return [name for name in inspect.signature(public).parameters if name not in hidden]
    except ValueError:  # an exception that keeps the built-in constructor
        return []


def missing(public):
    own = public.__doc__ or ""
    if not own or own.startswith(f"{public.__name__}("):  # a dataclass without one gets its signature
        return ["a docstring"]
    # A parameter that a family of classes shares is described once, on their base class.
    bases = [base for base in getattr(public, "__mro__", ())[1:] if base.__module__.startswith("shadowcat")]
    inherited = [
        base.__doc__ for base in bases if base.__doc__ and not base.__doc__.startswith(f"{base.__name__}(")
    ]
    prose = re.sub(r"^ *(>>>|\.\.\.) .*", "", "\n".join([own, *inherited]), flags=re.M)
    unnamed = [name for name in parameters(public) if not re.search(rf"\b{name}\b", prose)]
    return (
        unnamed if re.search(r"^ *(>>> |Example)|Example: `", own, flags=re.M) else [*unnamed, "an example"]
    )


@pytest.mark.parametrize("path", sorted(PACKAGES))
def test_public_names_are_documented(path):
    package = importlib.import_module(path)
    exported = {name: getattr(package, name) for name in package.__all__}
    faults = [
        f"{name} ({public.__module__}) lacks {', '.join(lacking)}"
        for name, public in exported.items()
        if callable(public) and (lacking := missing(public))
    ]
    assert not faults, "\n".join(faults)


def test_what_is_missing_is_found():
    def shift(theta, by):
        """Moves `theta`."""

    assert missing(shift) == ["by", "an example"]
    assert missing(lambda: None) == ["a docstring"]
