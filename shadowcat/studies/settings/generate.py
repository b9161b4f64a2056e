"""The settings of `generate`."""

import re
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    NonNegativeInt,
    PlainValidator,
    PositiveInt,
    WithJsonSchema,
)

from shadowcat.errors import InputError, refuse
from shadowcat.named import REQUIRED, setting
from shadowcat.pool.generator import Attribute, Levels, Numeric
from shadowcat.studies.settings.base import (
    TEXT,
    AlsoWritten,
    OutputSettings,
    as_list,
)
from shadowcat.studies.settings.unions import read_table_as


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().removeprefix("-").isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{text.strip()!r} is not a number") from None


def _levels(value: Any) -> Levels:
    """A list, a table of shares, or text: `a,b,c` or `a:0.7,b:0.3`."""
    if isinstance(value, dict):
        return {level: _number(str(share)) for level, share in value.items()}
    if isinstance(value, list):
        return value
    parts = [part.partition(":") for part in str(value).split(",")]
    levels = [level.strip() for level, _, _ in parts]
    if not all(levels) or len(set(levels)) < len(levels) or len({colon for _, colon, _ in parts}) > 1:
        raise InputError(f"write {value!r} as different levels, like a,b or a:0.7,b:0.3")
    return dict(zip(levels, (_number(part[2]) for part in parts), strict=True)) if parts[0][1] else levels


def _attribute(value: Any) -> Attribute:
    """Levels; or a numeric attribute, as a table with a mean or as text: `normal(60, 15, minimum=10)`."""
    if isinstance(value, str) and (call := re.fullmatch(r"\s*(\w+)\((.*)\)\s*", value)):
        first, named = call[2].split(",")[:2], [part.partition("=") for part in call[2].split(",")[2:]]
        if call[1] != "normal" or len(first) < 2 or not all(sign for _, sign, _ in named):
            raise InputError(f"write {value!r} as normal(mean, sd), with any other setting like minimum=10")
        value = {"mean": first[0], "sd": first[1]} | {name.strip(): text for name, _, text in named}
    if isinstance(value, dict) and "mean" in value:
        return read_table_as(Numeric, {name: _number(str(number)) for name, number in value.items()})
    return _levels(value)


def _attributes(value: Any) -> dict[str, Attribute]:
    """A table by name, or options such as `AREA=a,b,c`."""
    if not isinstance(value, dict):
        pairs = [str(text).partition("=") for text in (value if isinstance(value, list) else [value])]
        refuse(f"write {name!r} as NAME=a,b,c or NAME=normal(60,15)" for name, sign, _ in pairs if not sign)
        value = {name.strip(): text for name, _, text in pairs}
        if len(value) < len(pairs):
            raise InputError("an attribute is given twice")
    return {name: _attribute(spec) for name, spec in value.items()}


def _listed(value: Any) -> Any:
    return [part for entry in as_list(value) for part in str(entry).split(",")]


_LEVELS = {"type": ["string", "array", "object"], "additionalProperties": {"type": "number"}}
Attributes = Annotated[
    Any,
    PlainValidator(_attributes),
    WithJsonSchema({"type": ["string", "array", "object"], "items": TEXT, "additionalProperties": _LEVELS}),
]


class GenerateStudy(OutputSettings):
    items: PositiveInt = setting("How many items.", REQUIRED)
    models: Annotated[Any, PlainValidator(_levels), WithJsonSchema(_LEVELS)] = setting(
        "A model or a mix: 2PL,GR or 3PL:0.8,GPC:0.2.", "4PL", usual=True, options=("--models", "--model")
    )
    correlation: float = setting("The correlation of slope and difficulty.", 0.0)
    categories: Annotated[
        tuple[int, ...], BeforeValidator(_listed), AlsoWritten({"type": ["string", "integer"]})
    ] = setting("Scores of a polytomous item, or a mix such as 3,5. Default: 4.", (4,))
    attribute: Attributes = setting(
        "AREA=a,b,c or DOK=1:0.7,2:0.3 or TIME=normal(60,15).", usual=True, repeat=True
    )
    passage_count: NonNegativeInt = setting(
        "How many passages share the items.", 0, options=("--passage-count", "--passages")
    )
    standalone: NonNegativeInt = setting("How many items stay outside the passages.", 0)
    passage_attribute: Attributes = setting("Like attribute, for passages.", repeat=True)
    seed: NonNegativeInt = setting("The same seed gives the same pool.", 0, usual=True)
