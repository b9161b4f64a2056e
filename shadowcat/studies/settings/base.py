"""The base of every study's settings, and the types of value that studies share."""

import os
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationInfo, WithJsonSchema
from pydantic_core import core_schema

from shadowcat.errors import InputError
from shadowcat.named import REQUIRED, setting

TEXT = {"type": "string"}


class Study(BaseModel):
    """The settings of one kind of study, or of a table within one. Each field is declared with `setting`.

    `data` are the keys and their values.

    Example: `read_study("simulate", "study.toml").examinees`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    # By option, the keys of the study file that say the same in another way, and so give way to it.
    displaces: ClassVar[dict[str, tuple[str, ...]]] = {}

    # The command whose section of the study file supplies the keys that this one's own section leaves out.
    follows: ClassVar[str] = ""

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these settings that have a value, as keyword arguments."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def spelled(key: str) -> str:
    """`max-exposure` and `Max_Exposure` are `max_exposure`."""
    return key.strip().lower().replace("-", "_")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class OneOrMore:
    """In `Annotated[tuple[X, ...], OneOrMore()]`, lets a single X stand for a list of one."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_before_validator_function(as_list, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        listed = handler(schema)
        return {"anyOf": [listed["items"], listed]}


@dataclass(frozen=True, eq=False)
class AlsoWritten:
    """Adds to a type's JSON schema another spelling that its validator takes."""

    other: dict[str, Any]

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return {"anyOf": [handler(schema), self.other]}


def _beside_study(path: Any, info: ValidationInfo) -> Any:
    """A path from an option is a `Path` already, and stays as it was typed."""
    if not isinstance(path, str | Path) or "\0" in str(path) or path == "":
        raise InputError(f"must be the path of a file or folder, in quotes, not {reprlib.repr(path)}")
    folder = (info.context or {}).get("folder", Path()) if isinstance(path, str) else Path()
    return folder / os.path.expanduser(path)  # noqa: PTH111, since Path's own fails on an unknown user


def _rule_files(value: Any, info: ValidationInfo) -> Path | tuple[Path, ...]:
    paths = tuple(_beside_study(path, info) for path in as_list(value))
    if not paths:
        raise InputError("the list names no file")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is named twice")
    return paths[0] if len(paths) == 1 else paths


# A path in a study file is relative to that file.
StudyPath = Annotated[Path, BeforeValidator(_beside_study)]
_PATH = TEXT | {"format": "path"}
RuleFiles = Annotated[
    Path | tuple[Path, ...],
    PlainValidator(_rule_files),
    WithJsonSchema({"anyOf": [_PATH, {"type": "array", "items": _PATH}]}),
]
# IDs are text, but people write 1 for "1".
Text = Annotated[
    str, BeforeValidator(lambda v: str(v) if type(v) is int else v), AlsoWritten({"type": "integer"})
]
Texts = Annotated[tuple[Text, ...], OneOrMore()]


class OutputSettings(Study):
    out: StudyPath = setting("The folder for the results.", REQUIRED, title="Results folder")
    overwrite: bool = setting("Replace earlier results in that folder.", False, usual=True)
    resume: bool = setting("Finish an interrupted run in that folder.", False, usual=True)


class ReportSettings(OutputSettings):
    no_report: bool = setting("Do not write report.html.", False)
