"""pydantic's errors in the user's words."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError

from shadowcat.errors import InputError, unknown

Steps = tuple[str | int, ...]
NEEDED = "is needed"
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "a text in quotes",
    "tuple": "a list",
    "list": "a list",
    "dict": "a table",
    "model": "a table",
}


def causes(
    error: ValidationError, written: Any, keys_at: Callable[[Steps], list[str]]
) -> Iterator[tuple[Steps, str]]:
    """The keys that lead to each fault in what was written, and its cause. `keys_at` gives the valid keys."""
    places = defaultdict(list)
    for found in error.errors():
        places[_steps(found, written)].append(found)
    for steps, errors in places.items():
        # A union fails once for each of its members. One that had the right type has the most to say.
        telling = [found for found in errors if not _wanted(found)]
        for found in telling:
            yield from ((steps, cause) for cause in _causes(found, keys_at))
        if not telling and not any(
            len(other) > len(steps) and other[: len(steps)] == steps for other in places
        ):
            wanted = " or ".join(dict.fromkeys(map(_wanted, errors)))
            yield steps, f"must be {wanted}, not {reprlib.repr(errors[0]['input'])}"


def _wanted(error: Any) -> str:
    """The type that the value should have had, if that is its fault."""
    kind, _, fault = error["type"].partition("_")
    return _WANTED.get(kind, "") if fault in ("type", "parsing", "from_float") else ""


def _steps(error: Any, value: Any) -> Steps:
    """The keys that lead to the error, without the names that pydantic gives to the members of a union."""
    steps = []
    for step in error["loc"]:
        if (isinstance(value, dict) and step in value) or (
            isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
        ):
            steps.append(step)
            value = value[step]
    return (*steps, error["loc"][-1]) if error["type"] == "missing" else tuple(steps)


def _causes(error: Any, keys_at: Callable[[Steps], list[str]]) -> list[str]:
    context = error.get("ctx", {})
    if isinstance(context.get("error"), InputError):
        return list(context["error"].problems)
    match error["type"]:
        case "missing" if isinstance(error["loc"][-1], int):
            return [f"is missing; the list has only {len(error['input'])}"]
        case "missing":
            return [NEEDED]
        case "extra_forbidden":
            return [unknown("setting", str(error["loc"][-1]), keys_at(error["loc"][:-1]))]
        case "literal_error" | "enum":
            return [unknown("value", str(error["input"]), re.findall(r"'([^']*)'", context["expected"]))]
        case "too_long":
            return [f"must list {context['max_length']} values, not {context['actual_length']}"]
        case "value_error":
            return [error["msg"].removeprefix("Value error, ")]
    return [f"{error['msg'].replace('Input should', 'must')}, not {reprlib.repr(error['input'])}"]
