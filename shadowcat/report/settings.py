"""A run's settings, for reading and for running it again."""

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import tomli_w


def flat(settings: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value, on a line of its own. What several designs share is said once."""
    parts = list(settings.values()) if isinstance(settings, dict) else []
    if name and len(parts) > 1 and all(isinstance(part, dict) for part in parts):
        shared = {key: value for key, value in parts[0].items() if all(p.get(key) == value for p in parts)}
        yield from (line for key, value in shared.items() for line in flat(value, f"{name} › all › {key}"))
        for label, part in settings.items():
            yield from flat(
                {key: value for key, value in part.items() if key not in shared}, f"{name} › {label}"
            )
    elif not name or any(isinstance(part, dict) for part in parts):
        for key, value in settings.items():
            yield from flat(value, f"{name} › {key}" if name else key)
    elif settings not in (None, [], {}):
        yield name, _words(settings)


def _words(value: Any) -> str:
    if isinstance(value, dict):
        rest = ", ".join(
            f"{k} = {_words(v)}" for k, v in value.items() if k != "name" and v not in (None, [])
        )
        return rest if "name" not in value else f"{value['name']} ({rest})" if rest else str(value["name"])
    if isinstance(value, list):
        return f"[{', '.join(map(_words, value[:40]))}{', …' if len(value) > 40 else ''}]"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def study_file(inputs: dict[str, Any]) -> str:
    """The inputs as TOML. Paths start at the files' common folder: the page is sent on, and says no more."""
    paths = [text for text in _texts(inputs) if PurePath(text).is_absolute()]
    try:
        folder = os.path.commonpath([PurePath(path).parent for path in paths])
    except ValueError:  # there are none, or they are on several drives
        folder = None
    short = {path: PurePath(path).relative_to(folder).as_posix() for path in paths if folder}
    # The inputs of a routed run also list the files that its module sheet names, which are no study keys.
    keys = {key: value for key, value in inputs.items() if key.isidentifier() and value not in ([], {})}
    return tomli_w.dumps(_with_paths(keys, short)).strip()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _with_paths(value: Any, short: dict[str, str]) -> Any:
    """The value with its paths shortened, and without None, which TOML lacks."""
    if isinstance(value, dict):
        return {key: _with_paths(part, short) for key, part in value.items() if part is not None}
    if isinstance(value, list):
        return [_with_paths(part, short) for part in value]
    return short.get(value, value) if isinstance(value, str) else value
