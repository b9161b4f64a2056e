"""Marks the small loops that Numba compiles. It is imported only when one of them is first needed."""

import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

Loop = Callable[..., Any]
# Python takes about a tenth of a second over this many cells, and Numba half a second to load.
FEW_CELLS = 20_000
ROUNDER = 1.5 * 2.0**52  # adding it rounds a number to a whole one, which the sum holds in its last bits
# Without reference counts a loop cannot make an array, but it compiles sooner and is quicker to call.
_OPTIONS = {"_nrt": False, "no_rewrites": True}
_new_helpers: list[Loop] = []
_PREPARING = threading.Lock()  # a server's threads may all want their first loop at once


def loop(function: Loop) -> Loop:
    """For a loop that makes no array. Give it contiguous ones, or it is compiled again for each layout."""
    machine_code = None

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code is None:
            with _PREPARING:
                machine_code = machine_code or _compiled(function)
        return machine_code(*arguments)

    return run


def loop_if_long(function: Loop) -> Loop:
    """For a loop over the cells of its first array. Python runs it until it is worth loading Numba."""
    fast, cells = loop(function), 0

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal cells
        cells += arguments[0].size
        return fast(*arguments) if cells > FEW_CELLS or "numba" in sys.modules else function(*arguments)

    return run


def helper(function: Loop) -> Loop:
    """For a function that the loops of its own folder call."""
    _new_helpers.append(function)
    return function


def two_to(whole: float) -> float:
    """2 to a whole power from -1022 to 1023. In a compiled loop, it only moves bits."""
    return 2.0**whole


def _compiled(function: Loop) -> Loop:
    from numba.extending import register_jitable

    from shadowcat.compiled import compiled

    _teach_two_to()
    for each in _new_helpers:
        register_jitable(forceinline=True, error_model="numpy", **_OPTIONS)(each)
    _new_helpers.clear()
    return compiled(function, **_OPTIONS)


@cache
def _teach_two_to() -> None:
    from numba import float64, int64
    from numba.extending import lower_builtin, type_callable

    type_callable(two_to)(lambda context: lambda whole: float64)

    def from_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, integer = context.get_value_type(float64), context.get_value_type(int64)
        exponent = builder.bitcast(builder.fadd(arguments[0], real(ROUNDER + 1023)), integer)
        return builder.bitcast(builder.shl(exponent, integer(52)), real)

    lower_builtin(two_to, float64)(from_bits)
