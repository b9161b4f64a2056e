"""Reads a study file into one command's settings."""

import importlib
import os
import pkgutil
import re
import reprlib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationError, ValidationInfo

from shadowcat.errors import InputError, refuse, unknown
from shadowcat.io.limits import MAX_STUDY_BYTES, MAX_STUDY_NESTING
from shadowcat.io.tables.text import read_text
from shadowcat.studies.settings.content import REFUSED
from shadowcat.studies.settings.parts import spelled

FORMAT_VERSION = 1
COMMANDS = ("simulate", "route", "assemble", "shorten", "score", "check", "compare", "generate")
KEY_AND_DOT = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""


class Study(BaseModel):
    """The settings of one command. A key has the name of its option, with _ for -."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)

    # By option, the keys of the study file that say the same in another way, and so give way to it.
    displaces: ClassVar[dict[str, tuple[str, ...]]] = {}


S = TypeVar("S", bound=Study)


def _beside_study(path: Any, info: ValidationInfo) -> Any:
    """A path from an option is a `Path` already, and stays as it was typed."""
    if not isinstance(path, str | Path) or "\0" in str(path) or path == "":
        raise InputError(f"must be the path of a file or folder, in quotes, not {reprlib.repr(path)}")
    folder = (info.context or {}).get("folder", Path()) if isinstance(path, str) else Path()
    return folder / os.path.expanduser(path)  # noqa: PTH111, since Path's own fails on an unknown user


# A path in a study file is relative to that file.
StudyPath = Annotated[Path, BeforeValidator(_beside_study)]


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_texts(value: Any) -> Any:
    """IDs are text, but people write 1 for "1"."""
    return [str(entry) if type(entry) is int else entry for entry in as_list(value)]


def _rule_files(value: Any, info: ValidationInfo) -> Path | tuple[Path, ...]:
    paths = tuple(_beside_study(path, info) for path in as_list(value))
    if not paths:
        raise InputError("the list names no file")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is named twice")
    return paths[0] if len(paths) == 1 else paths


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
RuleFiles = Annotated[Path | tuple[Path, ...], PlainValidator(_rule_files)]


def settings_class(kind: str | type[Study]) -> type[Study]:
    """The class that declares the settings of a kind of study, such as "simulate"."""
    if not isinstance(kind, str):
        return kind
    if kind not in COMMANDS:
        raise InputError(unknown("kind of study", kind, COMMANDS))
    return getattr(importlib.import_module(f"{__package__}.{kind}"), f"{kind.title()}Study")


def read_study(kind: str | type[Study], path: str | Path | None = None, /, **options: Any) -> Any:
    """The file's settings, overridden by each option that is not None. See also `unused_keys`."""
    kind = settings_class(kind)
    given = {name: value for name, value in options.items() if value is not None and value != []}
    path = None if path is None else Path(path)
    written, problems = ({}, []) if path is None else _written(kind, path)
    displaced = {other for key in given for other in kind.displaces.get(key, ())}
    settings = {key: value for key, value in written.items() if key not in displaced} | given
    try:
        study = kind.model_validate(settings, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        found = [problem for e in error.errors() for problem in _problems(e, kind, settings, path, given)]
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


def command_of(kind: type[Study]) -> str:
    return next(
        (name for base in kind.__mro__ if (name := base.__module__.rpartition(".")[2]) in COMMANDS), ""
    )


def unused_keys(kind: str | type[Study], path: str | Path) -> list[str]:
    """The keys at the top of a study file that only other commands have."""
    known = {*settings_class(kind).model_fields, *COMMANDS, "format_version"}
    return [key for key in map(spelled, _load(Path(path))) if key not in known]


def _load(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_STUDY_BYTES)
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


def _written(kind: type[Study], path: Path) -> tuple[dict[str, Any], list[str]]:
    """The keys at the top that this command has, then those in its own section; and the faults among them."""
    problems: list[str] = []
    top = _respelled(_load(path), path, problems)
    if (version := top.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path}: format_version is {version!r}, but this shadowcat reads {FORMAT_VERSION}")
    sections = {name: top.pop(name) for name in COMMANDS if isinstance(top.get(name), dict)}
    command = command_of(kind)
    own = _respelled(sections.get(command, {}), path, problems)
    if strange := [key for key in top if key not in kind.model_fields]:
        known = _every_key()
        problems += [
            f"{path}: {unknown('key', key, [*sorted(known), *COMMANDS] if n < 50 else ())}"
            for n, key in enumerate(strange)
            if key not in known
        ]
    problems += [
        f"{path}, key {key}: {command} cannot honour it; {advice}. If it is for another command, "
        "move it to that command's section"
        for key, advice in REFUSED.get(command, {}).items()
        if key in top and top[key] != []
    ]
    problems += [
        f"{path}, section [{command}]: {unknown('key', key, kind.model_fields if n < 50 else ())}"
        for n, key in enumerate(own)
        if key not in kind.model_fields
    ]
    return {key: value for key, value in (top | own).items() if key in kind.model_fields}, problems


def _respelled(table: dict[str, Any], path: Path, problems: list[str]) -> dict[str, Any]:
    result = {}
    for key, value in table.items():
        if spelled(key) in result:
            problems.append(f"{path}: the key {key} is given twice")
        result[spelled(key)] = value
    return result


def _problems(
    error: Any, kind: type[Study], settings: dict[str, Any], path: Path | None, given: dict[str, Any]
) -> Iterator[str]:
    steps = _steps(error, settings)
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    option = f"--{str(steps[0]).replace('_', '-')}" if steps else ""
    if error["type"] == "missing" and len(steps) == 1:
        yield f"{option} is needed, as an option or as the key {key} in the study file"
        return
    place = "" if not steps else f"{path}, key {key}: " if path and steps[0] not in given else f"{option}: "
    for cause in _causes(error, kind):
        stray = re.match(r"unknown setting '(\w+)'", cause)
        misplaced = stray and stray[1] in kind.model_fields
        yield (
            place + cause + ("; a key of the study itself goes above the first [table]" if misplaced else "")
        )


def _steps(error: Any, value: Any) -> list[str | int]:
    """The keys that lead to the error, without the names that pydantic gives to the members of a union."""
    steps = []
    for step in error["loc"]:
        if (isinstance(value, dict) and step in value) or (
            isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
        ):
            steps.append(step)
            value = value[step]
    return [*steps, error["loc"][-1]] if error["type"] == "missing" else steps


def _causes(error: Any, kind: type[Study]) -> list[str]:
    context = error.get("ctx", {})
    if isinstance(context.get("error"), InputError):
        return list(context["error"].problems)
    if error["type"] == "extra_forbidden":
        return [unknown("setting", str(error["loc"][-1]), _fields_at(kind, error["loc"][:-1]))]
    if error["type"] in ("literal_error", "enum"):
        return [unknown("value", str(error["input"]), re.findall(r"'([^']*)'", context["expected"]))]
    if error["type"] in ("missing", "value_error"):
        return [error["msg"].removeprefix("Value error, ").replace("Field required", "is needed")]
    wanted = error["msg"].replace("Input should", "must").replace("valid ", "").replace("tuple", "list")
    return [f"{wanted.partition(', unable')[0]}, not {reprlib.repr(error['input'])}"]


def _fields_at(kind: type[BaseModel], steps: tuple[Any, ...]) -> list[str]:
    for step in steps:
        hints = [kind.model_fields[step].annotation] if step in kind.model_fields else []
        for hint in hints:
            hints += get_args(hint)
        kind = next((h for h in hints if isinstance(h, type) and hasattr(h, "model_fields")), kind)
    return list(kind.model_fields)


def _every_key() -> set[str]:
    package = importlib.import_module(__package__)
    for module in pkgutil.iter_modules(package.__path__, f"{__package__}."):
        importlib.import_module(module.name)
    kinds: list[type[Study]] = [Study]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return {key for kind in kinds for key in kind.model_fields}
