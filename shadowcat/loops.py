"""Marks the small loops that Numba compiles. It is imported only when one of them is first needed."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

Loop = Callable[..., Any]
# Python takes about a tenth of a second over this many cells, and Numba half a second to load.
FEW_CELLS = 30_000


def loop(function: Loop) -> Loop:
    """For a loop that calls no other. Give it contiguous arrays, or it is compiled again for each layout."""

    @cache
    def machine_code() -> Any:
        from shadowcat.compiled import compiled

        return compiled(function)

    return wraps(function)(lambda *arguments: machine_code()(*arguments))


def loop_if_long(function: Loop) -> Loop:
    """For a loop over the cells of its first array. Python runs it until it is worth loading Numba."""
    fast, cells = loop(function), 0

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal cells
        cells += arguments[0].size
        return fast(*arguments) if cells > FEW_CELLS or "numba" in sys.modules else function(*arguments)

    return run
