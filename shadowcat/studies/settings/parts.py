"""Selectors, estimators and the like in a study file: a name, or a table with a name and settings."""

import dataclasses
import reprlib
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import PlainValidator

from shadowcat.errors import InputError, refuse, unknown
from shadowcat.named import Named

SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "a text in quotes"}


def build(kind: type[Any], settings: dict[str, Any]) -> Any:
    """A settings dataclass from a table, checked against its type annotations."""
    fields = {f.name: f for f in dataclasses.fields(kind) if f.init} if dataclasses.is_dataclass(kind) else {}
    hints, arguments = get_type_hints(kind), {}
    given = {spelled(key): value for key, value in settings.items()}
    problems = [
        f"the setting {name} is needed"
        for name, f in fields.items()
        if name not in given and f.default is f.default_factory is dataclasses.MISSING
    ]
    problems += ["a setting is given twice, in two spellings"] if len(given) < len(settings) else []
    for name, value in given.items():
        if name not in fields:
            problems.append(unknown("setting", name, fields) + ("" if fields else "; it has no settings"))
            continue
        try:
            arguments[name] = _converted(value, hints[name])
        except InputError as error:
            problems += [f"{name}: {problem}" for problem in error.problems]
    refuse(problems)
    try:
        return kind(**arguments)
    except (TypeError, OverflowError) as error:
        raise InputError(f"a setting has the wrong type: {error}") from None


def spelled(key: str) -> str:
    """`max-exposure` and `Max_Exposure` are `max_exposure`."""
    return key.strip().lower().replace("-", "_")


def part(base: type[Named]) -> PlainValidator:
    """For `Annotated[Selector, part(Selector)]`."""
    return PlainValidator(lambda value: _part(base, value))


def _part(base: type[Named], value: Any) -> Any:
    if isinstance(value, base):
        return value
    if not isinstance(value, str | dict):
        raise InputError(f"the {base.kind} must be a name, or a table with a name, not {reprlib.repr(value)}")
    settings = {"name": value} if isinstance(value, str) else {spelled(key): v for key, v in value.items()}
    if "name" not in settings:
        raise InputError(f"the {base.kind} needs a name; choose from {', '.join(base.choices())}")
    return build(base.find(str(settings.pop("name"))), settings)


def _converted(value: Any, hint: Any) -> Any:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    for option in options:
        origin, arguments = get_origin(option), get_args(option)
        if option in SCALARS and _is_scalar(value, option):
            return value
        if origin is Literal:
            if (word := value.lower() if isinstance(value, str) else value) not in arguments:
                raise InputError(unknown("value", str(value), arguments))
            return word
        if origin is tuple and isinstance(value, list | tuple):
            return _listed(value, arguments)
        if origin in (dict, Mapping) and isinstance(value, dict):
            return dict(zip(value, _listed(list(value.values()), (arguments[1], ...)), strict=True))
        if origin is None and isinstance(option, type) and issubclass(option, Named):
            return _part(option, value)
        if dataclasses.is_dataclass(option) and isinstance(option, type) and isinstance(value, dict):
            return build(option, value)
    if value is None and NoneType in options:
        return None
    wanted = [
        SCALARS.get(o) or {tuple: "a list", dict: "a table", Mapping: "a table"}.get(get_origin(o))
        for o in options
    ]
    if any(wanted):
        raise InputError(f"must be {' or '.join(filter(None, wanted))}, not {reprlib.repr(value)}")
    return _frozen(value)


def _is_scalar(value: Any, kind: type) -> bool:
    """TOML's true is no number, and nor is its nan."""
    if isinstance(value, bool):
        return kind is bool
    return isinstance(value, int | float if kind is float else kind) and value == value


def _listed(values: Any, hints: tuple[Any, ...]) -> tuple[Any, ...]:
    if hints[-1] is ...:
        hints = hints[:1] * len(values)
    if len(values) != len(hints):
        raise InputError(f"must list {len(hints)} values, not {len(values)}")
    found, problems = [], []
    for n, (value, hint) in enumerate(zip(values, hints, strict=True), start=1):
        try:
            # Item IDs are text, but people write 1 for "1".
            found.append(_converted(str(value) if hint is str and type(value) is int else value, hint))
        except InputError as error:
            problems += [f"entry {n}: {problem}" for problem in error.problems]
    refuse(problems)
    return tuple(found)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
