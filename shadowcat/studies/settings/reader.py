"""Reads a study file into one command's settings."""

import importlib
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from shadowcat.errors import InputError, refuse, require_choice, unknown
from shadowcat.io.limits import MAX_STUDY_BYTES, MAX_STUDY_NESTING
from shadowcat.io.tables.text import read_text
from shadowcat.studies.settings.base import OutputSettings, Study, spelled
from shadowcat.studies.settings.kinds import KINDS, REFUSED
from shadowcat.studies.settings.messages import NEEDED, Steps, causes

FORMAT_VERSION = 1
KEY_AND_DOT = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""


def settings_class(kind: str | type[Study]) -> type[Study]:
    """The class that declares the settings of a `kind` of study.

    Example: `list(settings_class("simulate").model_fields)` gives its keys.
    """
    if not isinstance(kind, str):
        return kind
    require_choice("kind of study", kind, KINDS)
    return getattr(importlib.import_module(f"{__package__}.{kind}"), f"{kind.title()}Study")


def read_study(kind: str | type[Study], path: str | Path | None = None, /, **options: Any) -> Any:
    """The checked settings of a `kind` of study, such as "simulate", from the study file at `path`.

    Each of the `options` that is not None overrides the key of its name. A path among them is relative to
    the working folder. Every fault is listed in one InputError.

    Example: `read_study("simulate", "study.toml", examinees=100).examinees`.
    """
    path = None if path is None else Path(path)
    return checked_study(settings_class(kind), {} if path is None else load_toml(path), path, options)


def checked_study(
    kind: type[Study], document: dict[str, Any], path: Path | None, options: dict[str, Any]
) -> Any:
    """As `read_study`, for the `document` that the file `path` holds or is about to hold."""
    given = {name: value for name, value in options.items() if value is not None and value != []}
    given |= {key: _as_paths(given[key]) for key in given if Path in _types(kind, key)}
    written, problems = ({}, []) if path is None else _written(kind, document, path)
    displaced = {other for key in given for other in kind.displaces.get(key, ())}
    settings = {key: value for key, value in written.items() if key not in displaced} | given
    try:
        study = kind.model_validate(settings, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        found = list(_problems(error, kind, settings, path, given))
        raise InputError(*dict.fromkeys(problems + found)) from None
    # pydantic would take true for 1.
    slips = [key for key, v in written.items() if isinstance(v, bool) and key not in {*given, *displaced}]
    problems += [
        f"{path}, key {key}: must be a number, not true or false"
        for key in slips
        if type(getattr(study, key)) in (int, float)
    ]
    refuse(problems)
    return study


def _types(kind: type[BaseModel], key: str | int) -> list[Any]:
    """Every type within the annotation of a key."""
    hints = [kind.model_fields[str(key)].annotation] if key in kind.model_fields else []
    for hint in hints:
        hints += get_args(hint)
    return hints


def _as_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_paths(entry) for entry in value]
    return Path(value) if isinstance(value, str) and value else value


def command_of(kind: type[Study]) -> str:
    return next((name for base in kind.__mro__ if (name := base.__module__.rpartition(".")[2]) in KINDS), "")


def unused_keys(kind: str | type[Study], path: str | Path) -> list[str]:
    """The keys at the top of the study file `path` that this `kind` of study does not have.

    Example: `unused_keys("check", "study.toml")` may give `["seed", "out"]`.
    """
    known = {*settings_class(kind).model_fields, *KINDS, "format_version"}
    return [key for key in map(spelled, load_toml(Path(path))) if key not in known]


def load_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path, MAX_STUDY_BYTES), path)


def parse_toml(text: str, path: Path | str) -> dict[str, Any]:
    """`path` is the file or option that errors name."""
    # The TOML parser needs memory by the square of a dotted key's length.
    dotted = re.search(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{KEY_AND_DOT}){{{MAX_STUDY_NESTING}}}", text)
    try:
        written = None if dotted else tomllib.loads(text)
    except ValueError as error:
        hint = (
            "; write a path with / or in 'single quotes'" if re.search("escape|hex", str(error), re.I) else ""
        )
        hint = hint or ("; is a text without straight quotes?" if "Invalid value" in str(error) else "")
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
    except RecursionError:
        written = None
    level: list[Any] = [written]
    for _ in range(MAX_STUDY_NESTING):
        inner = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)]
        level = [value for values in inner for value in values]
    if written is None or level:
        raise InputError(f"{path}: nested deeper than the limit of {MAX_STUDY_NESTING} levels")
    return written


def _written(kind: type[Study], document: dict[str, Any], path: Path) -> tuple[dict[str, Any], list[str]]:
    """The keys at the top that this command has, then those in its own section; and the faults among them."""
    problems: list[str] = []
    top = _respelled(document, path, problems)
    if (version := top.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path}: format_version is {version!r}, but this shadowcat reads {FORMAT_VERSION}")
    sections = {name: top.pop(name) for name in KINDS if isinstance(top.get(name), dict)}
    command = command_of(kind)
    own = _respelled(sections.get(command, {}), path, problems)
    followed = _respelled(sections.get(kind.follows, {}), path, problems)
    followed = {key: value for key, value in followed.items() if key not in OutputSettings.model_fields}
    if strange := [key for key in top if key not in kind.model_fields]:
        known = _every_key()
        problems += [
            f"{path}: {unknown('key', key, [*sorted(known), *KINDS] if n < 50 else ())}"
            for n, key in enumerate(strange)
            if key not in known
        ]
    problems += [
        f"{path}, key {key}: {command} cannot honour it; {advice}. If it is for another command, "
        "move it to that command's section"
        for key, advice in REFUSED.get(command, {}).items()
        if (top | followed).get(key, []) != []
    ]
    problems += [
        f"{path}, section [{command}]: {unknown('key', key, kind.model_fields if n < 50 else ())}"
        for n, key in enumerate(own)
        if key not in kind.model_fields
    ]
    return {key: value for key, value in (top | followed | own).items() if key in kind.model_fields}, problems


def _respelled(table: dict[str, Any], path: Path, problems: list[str]) -> dict[str, Any]:
    result = {}
    for key, value in table.items():
        if spelled(key) in result:
            problems.append(f"{path}: the key {key} is given twice")
        result[spelled(key)] = value
    return result


def _problems(
    error: ValidationError,
    kind: type[Study],
    settings: dict[str, Any],
    path: Path | None,
    given: dict[str, Any],
) -> Iterator[str]:
    for steps, cause in causes(error, settings, partial(_fields_at, kind)):
        key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        option = f"--{str(steps[0]).replace('_', '-')}" if steps else ""
        stray = re.match(r"unknown setting '(\w+)'", cause)
        if stray and stray[1] in kind.model_fields:
            cause += "; a key of the study itself goes above the first [table]"
        if not steps:
            yield cause
        elif cause == NEEDED and len(steps) == 1:
            yield f"{option} is needed, as an option or as the key {key} in the study file"
        else:
            yield f"{path}, key {key}: {cause}" if path and steps[0] not in given else f"{option}: {cause}"


def _fields_at(kind: type[BaseModel], steps: Steps) -> list[str]:
    for step in steps:
        kind = next(
            (h for h in _types(kind, step) if isinstance(h, type) and hasattr(h, "model_fields")), kind
        )
    return list(kind.model_fields)


def _every_key() -> set[str]:
    return {key for kind in KINDS for key in settings_class(kind).model_fields}
