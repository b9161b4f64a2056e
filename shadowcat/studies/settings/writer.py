"""Writes settings as a study file."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from shadowcat.io.atomic import write_text
from shadowcat.named import Named, describe
from shadowcat.studies.settings.base import Study
from shadowcat.studies.settings.reader import FORMAT_VERSION


def write_study(settings: Study | Mapping[str, Any], path: str | Path) -> None:
    """Save `settings` as the study file `path`, replacing any file of that name.

    `settings` is what `read_study` gave, or a mapping of keys and sections. Each `Path` is written relative
    to the file, and text is written as it is.

    Example: `write_study({"pool": Path("pool.csv"), "simulate": {"examinees": 500}}, "study.toml")`.
    """
    path = Path(path)
    write_text(tomli_w.dumps({"format_version": FORMAT_VERSION} | _plain(settings, path.parent)), path)


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, Study):
        value = value.given(*(key for key in type(value).model_fields if key in value.model_fields_set))
    elif dataclasses.is_dataclass(value):
        name: dict[str, Any] = {"name": value.name} if isinstance(value, Named) else {}
        value = name | {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    if isinstance(value, Mapping):
        return {str(key): _plain(entry, folder) for key, entry in value.items() if entry is not None}
    if isinstance(value, list | tuple):
        return [_plain(entry, folder) for entry in value]
    if isinstance(value, Path):
        value, folder = value.resolve(), folder.resolve()
        return Path(os.path.relpath(value, folder) if value.drive == folder.drive else value).as_posix()
    return describe(value)
