"""The engine's dataclasses as pydantic types: a table for each, and a union tagged by `name` for a family.

A selector, say, is declared by its dataclass alone. These types check a study file's table against that
dataclass's annotations, and give its JSON schema.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache, partial
from math import inf
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    Tag,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    WrapValidator,
    with_config,
)
from pydantic_core import PydanticKnownError
from typing_extensions import TypedDict

from shadowcat.errors import InputError, unknown
from shadowcat.named import Named, Short
from shadowcat.studies.settings.base import Text, spelled
from shadowcat.studies.settings.messages import NEEDED, causes

# Stands for "$ref" until `study_schema` has defined each family, since pydantic refuses an undefined one.
FAMILY_REF = "$family"


class _AsWritten:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler.generate_schema(written_type(source))


T = TypeVar("T")
AS_WRITTEN = _AsWritten()
# `Part[Selector]` or `Part[Grid]` is the type of a study's key that holds one of the engine's objects.
Part = Annotated[T, AS_WRITTEN]


def _number(value: Any) -> float:
    """TOML's true is no number, and nor is its nan. A whole number stays one, as saved runs recorded it."""
    if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
        raise PydanticKnownError("float_type")
    return value


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


_ANYTHING = Annotated[Any, BeforeValidator(_tuples)]
_SCALARS = {
    bool: StrictBool,
    int: StrictInt,
    str: StrictStr,
    float: Annotated[float, PlainValidator(_number), WithJsonSchema({"type": "number"})],
    NoneType: NoneType,
}


def written_type(hint: Any) -> Any:
    """The pydantic type that reads a value of this annotation from a study file."""
    origin: Any = get_origin(hint)
    inner: Any = get_args(hint)
    if origin is Annotated:
        return _or_short(*inner) if isinstance(inner[1], Short) else hint
    if origin in (Union, UnionType):
        # A member that no file can hold, such as an array, is left out.
        members = tuple(member for member in map(written_type, inner) if member is not _ANYTHING)
        return Union[members] if set(members) - {NoneType} else _ANYTHING  # noqa: UP007
    if origin is Literal:
        return Annotated[hint, BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)]
    if origin in (tuple, Sequence):
        entries = inner if origin is tuple else (inner[0], ...)
        return tuple[*(e if e is ... else Text if e is str else written_type(e) for e in entries)]  # type: ignore[misc]
    if origin in (dict, Mapping):
        return dict[Any, written_type(inner[1])]  # type: ignore[misc]
    if isinstance(hint, type) and issubclass(hint, Named):
        reference = WithJsonSchema({FAMILY_REF: f"#/$defs/{hint.__name__}"})
        return Annotated[hint, PlainValidator(partial(read_part, hint)), reference]
    table = dataclasses.is_dataclass(hint)
    return _table(hint) if table else _SCALARS.get(hint, _ANYTHING)


def _fields(kind: Any) -> list[dataclasses.Field[Any]]:
    return (
        [field for field in dataclasses.fields(kind) if field.init] if dataclasses.is_dataclass(kind) else []
    )


def needed(kind: Any) -> list[str]:
    """The settings of a dataclass that have no default."""
    return [f.name for f in _fields(kind) if f.default is f.default_factory is dataclasses.MISSING]


@cache
def _table(kind: Any) -> Any:
    hints, keys, label = get_type_hints(kind, include_extras=True), {}, kind.__name__
    if issubclass(kind, Named):
        keys["name"], label = Literal[kind.name], f"{kind.kind}-{kind.name}".replace(" ", "-")
    for field in _fields(kind):
        plain = isinstance(field.default, str | int | float) and field.default not in (inf, -inf)
        shown: Any = {"default": field.default} if plain else {}
        about = Field(description=field.metadata.get("description"), json_schema_extra=shown)
        key: Any = Annotated[written_type(hints[field.name]), about]
        keys[field.name] = key if field.name in needed(kind) else NotRequired[key]
    table: Any = cast(Any, TypedDict)(label, keys)
    table.__doc__ = (kind.__doc__ or "").partition("\n\n")[0]
    table = with_config(ConfigDict(extra="forbid", arbitrary_types_allowed=True))(table)
    return Annotated[table, WrapValidator(partial(_construct, kind))]


def _construct(kind: Any, value: Any, check: Any) -> Any:
    if isinstance(value, kind):
        return value
    if not isinstance(value, dict):
        raise InputError(f"needs a table of settings, not {value!r}")
    table, names = _respelled(value), [field.name for field in _fields(kind)]
    try:
        settings = check(table)
    except ValidationError as error:
        problems = []
        for steps, cause in causes(error, table, lambda _: names):
            place = [f"entry {step + 1}" if isinstance(step, int) else step for step in steps]
            if len(steps) == 1 and steps[0] not in names:
                problems.append(
                    unknown("setting", place[0], names) + ("" if names else "; it has no settings")
                )
            elif len(steps) == 1 and cause == NEEDED:
                problems.append(f"the setting {place[0]} {NEEDED}")
            else:
                problems.append(": ".join([*place, cause]))
        raise InputError(*problems) from None
    try:
        return kind(**{name: settings[name] for name in names if name in settings})
    except (TypeError, OverflowError) as error:
        raise InputError(f"a setting has the wrong type: {error}") from None


def _respelled(table: dict[str, Any]) -> dict[str, Any]:
    respelled = {spelled(key): value for key, value in table.items()}
    if len(respelled) < len(table):
        raise InputError("a setting is given twice, in two spellings")
    return respelled


@cache
def tagged_union(*members: Any) -> TypeAdapter[Any]:
    """Reads a table as the member that it names."""
    tagged: Any = tuple(Annotated[_table(member), Tag(member.name)] for member in members)
    if len(tagged) == 1:
        return TypeAdapter(tagged[0])
    union: Any = Annotated[Union[tagged], Discriminator(lambda table: table["name"])]  # noqa: UP007
    return TypeAdapter(union)


def named_table(family: type[Named], value: Any) -> dict[str, Any]:
    """A name, or a table with one, as a table whose name is that of a member of the family."""
    if type(value) is int and str(value) in family.choices():  # the selector 54321
        value = str(value)
    if not isinstance(value, str | dict):
        raise InputError(f"the {family.kind} must be a name, or a table with a name, not {value!r:.60}")
    table = {"name": value} if isinstance(value, str) else _respelled(value)
    if "name" not in table:
        raise InputError(f"the {family.kind} needs a name; choose from {', '.join(family.choices())}")
    return table | {"name": family.find(str(table["name"])).name}


def read_part(family: Any, value: Any) -> Any:
    """The union is made at first use, so that a study pays only for its own, and a caller's classes join."""
    if isinstance(value, family):
        return value
    table = named_table(family, value)
    return _validated(tagged_union(*family.choices().values()), table)


def read_table_as(kind: Any, table: Any) -> Any:
    """One of the engine's dataclasses, from a table of its settings."""
    return _validated(TypeAdapter(_table(kind)), table)


def _validated(adapter: TypeAdapter[Any], table: Any) -> Any:
    try:
        return adapter.validate_python(table)
    except ValidationError as error:
        raise InputError(*(cause for _, cause in causes(error, None, lambda _: []))) from None


def _or_short(hint: Any, short: Short) -> Any:
    """The type, or a bare value for the first setting of `short.makes`."""
    first = _fields(short.makes)[0].name

    def expand(value: Any) -> Any:
        named = issubclass(hint, Named)
        if isinstance(value, hint | dict | bool) or (named and not isinstance(value, int | float)):
            return value
        if named:
            return short.makes(short.given(value))
        return {first: value}

    return Annotated[written_type(hint), BeforeValidator(expand), _ShortSchema(short.makes, first)]


@dataclasses.dataclass(frozen=True)
class _ShortSchema:
    kind: type
    first: str

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        bare = TypeAdapter(written_type(get_type_hints(self.kind)[self.first]))
        return {"anyOf": [bare.json_schema(), handler(schema)]}
