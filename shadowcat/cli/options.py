"""Makes a study's command, with an option for each of its settings."""

from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter, Signature
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin

from typer import Option

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

Config = Annotated[Path | None, Option("--config", help="A study file. Options override it.")]
# For `demo`, which is no study.
Examinees = Annotated[int | None, Option("--examinees", help="How many examinees to simulate.")]
Seed = Annotated[int | None, Option("--seed", help="The same seed gives the same results.")]
Overwrite = Annotated[bool | None, Option("--overwrite", help="Replace earlier results in that folder.")]
NoReport = Annotated[bool | None, Option("--no-report", help="Do not write report.html.")]

METAVARS = {Path: "PATH", float: "NUMBER", int: "INTEGER"}


def study_command(kind: str) -> Callable[..., None]:
    """The function from whose signature Typer reads the options. This imports the study's settings."""
    from shadowcat.studies.settings.reader import settings_class

    fields = settings_class(kind).model_fields

    def command(config: Path | None, **typed: Any) -> None:
        from shadowcat.cli.running import run

        given = {key: value for key, value in typed.items() if value is not None and value != []}
        run(kind, config, {key: _parsed(key, value, fields[key]) for key, value in given.items()})

    spellings = _spellings(fields)
    keys = sorted(
        spellings, key=lambda key: (not fields[key].is_required(), not _about(fields[key])["usual"])
    )
    hints = {"config": Config} | {key: _option(fields[key], spellings[key]) for key in keys}
    command.__annotations__ = hints
    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=hint) for key, hint in hints.items()]
    )
    return command


def _about(field: "FieldInfo") -> Any:
    return field.json_schema_extra


def _spellings(fields: dict[str, "FieldInfo"]) -> dict[str, tuple[str, ...]]:
    """The options of each key that has any. A declared spelling displaces the one that a name gives."""
    declared = {key: _about(field)["options"] for key, field in fields.items()}
    taken = {option for options in declared.values() for option in options or ()}
    for key, options in declared.items():
        if options is None and (own := f"--{key.replace('_', '-')}") not in taken:
            declared[key] = (own,)
    return {key: options for key, options in declared.items() if options}


def _members(hint: Any) -> list[Any]:
    """The types that an annotation allows, None aside."""
    if get_origin(hint) is Annotated:
        return _members(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [member for inner in get_args(hint) for member in _members(inner)]
    return [] if hint is NoneType else [hint]


def _entry_type(field: "FieldInfo") -> Any:
    """The type of one value, where the setting is a list of them."""
    first = _members(field.annotation)[0]
    return _members(get_args(first)[0])[0] if get_origin(first) is tuple else first


def _option(field: "FieldInfo", spellings: tuple[str, ...]) -> Any:
    entry, text = _entry_type(field), str(field.description)
    if entry is bool:
        flags = [f"{name}/--no-{name[2:]}" for name in spellings] if field.default is True else spellings
        return Annotated[bool | None, Option(*flags, help=text, show_default=False)]
    hint: Any = Path if entry is Path else str
    if isinstance(field.default, str | int | float):
        text += f" Default: {field.default}."
    if _about(field)["repeat"] or all(get_origin(member) is tuple for member in _members(field.annotation)):
        hint, text = list[hint], f"{text} Repeatable."
    return Annotated[hint | None, Option(*spellings, help=text, metavar=METAVARS.get(entry, "TEXT"))]


def _parsed(key: str, value: Any, field: "FieldInfo") -> Any:
    """A typed number, [list] or {table} as a study file would give it. The study checks every value."""
    from shadowcat.studies.settings.reader import parse_toml

    if isinstance(value, list):
        return [_parsed(key, entry, field) for entry in value]
    if not isinstance(value, str) or _entry_type(field) is str:
        return value
    if value.startswith(("{", "[")):
        return parse_toml(f"value = {value}", f"--{key.replace('_', '-')}")["value"]
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return value
