"""Reads a command's settings, and says which of a study file's keys it has no use for."""

from pathlib import Path
from typing import Any

from shadowcat.cli.terminal import say
from shadowcat.studies.settings import reader
from shadowcat.studies.settings.reader import S


def read_study(kind: type[S], path: Path | None, **options: Any) -> S:
    study = reader.read_study(kind, path, **options)
    if path is not None and (unused := reader.unused_keys(kind, path)):
        say(f"Not used by {reader.command_of(kind)}, from {path}: {', '.join(unused)}")
    return study
