"""Compiles plain loops with Numba. Importing it takes half a second, so import its users only when needed."""

import inspect
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

_njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """For a function that Python calls. It is compiled once and kept on disk."""
    # Numba notices a change to the function's own file, but not to the files of those that it calls.
    sources = sorted(Path(inspect.getfile(function)).parent.glob("*.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(path.read_bytes() for path in sources)):x}"
    try:
        return _njit(function, cache=True, **options)
    except RuntimeError:  # no folder can be written to
        return _njit(function, **options)


def inner(function: Callable[..., Any], **options: Any) -> Any:
    """For a function that only compiled code of the same folder calls. It compiles sooner."""
    return _njit(function, no_cpython_wrapper=True, no_rewrites=True, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """For a large inner function with one caller, which would otherwise optimise all of it once more."""
    return inner(function, inline="always")


def vectorised(function: Callable[..., Any]) -> Any:
    """For an inner function whose sums may be taken in any order, and so several terms at a time."""
    return inner(function, fastmath={"reassoc", "contract", "nsz"})
