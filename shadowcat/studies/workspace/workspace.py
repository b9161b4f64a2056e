"""A folder's working study: its settings, and the pool that they name."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shadowcat.errors import InputError
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import spelled
from shadowcat.studies.settings.design import PoolStudy, RulesStudy
from shadowcat.studies.settings.kinds import KINDS
from shadowcat.studies.settings.reader import checked_study, load_toml, settings_class
from shadowcat.studies.settings.writer import write_study
from shadowcat.studies.workspace.folder import RUNS, Folder, paths_in, stamp

STUDY = "workbench.toml"
USERS_STUDY = "study.toml"
EXAMPLES = "examples"
# The keys that say what the pool and the rules are. They stand at the top of the file, for every kind.
SHARED = tuple(RulesStudy.model_fields)
# What a file's name suggests that it holds. The first that fits counts.
ROLES = {
    "constraints": "constr|rule|blueprint",
    "passages": "passage|stim",
    "attributes": "attrib",
    "item_errors": r"error|[_-]se\b",
    "pool": "pool|param|bank|item|prm",
}


class Workspace:
    """The settings are in workbench.toml. Until that is first saved, a study.toml stands in for it."""

    def __init__(self, root: str | Path) -> None:
        self.folder = Folder(root)
        self._pool: tuple[object, Pool] | None = None

    @property
    def _source(self) -> Path:
        own = self.folder.path(STUDY)
        return (
            own
            if own.exists() or not (self.folder.root / USERS_STUDY).exists()
            else self.folder.path(USERS_STUDY)
        )

    def settings(self) -> dict[str, Any]:
        """The study file's keys and sections, as written."""
        return _respelled(load_toml(self._source)) if self._source.exists() else {}

    def change(self, changes: Mapping[str, Any]) -> None:
        """Set keys at the top of the file. None takes a key out."""
        write_study(self.settings() | dict(changes), self.folder.path(STUDY))

    def settings_for(self, kind: str) -> dict[str, Any]:
        """What the file says to this kind of study, but for the shared keys at its top."""
        settings, keys = self.settings(), settings_class(kind).model_fields
        section = settings.get(kind)
        top = {key: value for key, value in settings.items() if key in keys and key not in SHARED}
        return top | (_respelled(section) if isinstance(section, dict) else {})

    def change_for(self, kind: str, section: Mapping[str, Any]) -> None:
        """Make `section` all that the file says to this kind, once the settings prove good."""
        settings = self.settings()
        cleared = [key for key in self.settings_for(kind) if key in settings and key not in section]
        changes = dict.fromkeys(key for key in cleared if key not in SHARED)
        changes[kind] = {
            k: value for k, value in section.items() if k not in settings or settings[k] != value
        }
        self._study(kind, {key: value for key, value in (settings | changes).items() if value is not None})
        self.change(changes)

    def study(self, kind: str) -> Any:
        """The checked settings of a kind of study. Every file that they name is in the folder."""
        return self._study(kind, self.settings())

    def _study(self, kind: str, settings: dict[str, Any]) -> Any:
        keys = settings_class(kind).model_fields
        # A routed year takes its pools and rules from its module sheet.
        settings = {key: value for key, value in settings.items() if key in keys or key not in SHARED}
        own = {"out": self.folder.root / RUNS, "overwrite": False, "resume": False}
        study = checked_study(settings_class(kind), settings, self._source, own if "out" in keys else {})
        self.folder.require_study(study)
        return study

    def pool(self) -> Pool:
        """It is read again only when its settings or its files have changed."""
        study = self.study("check")
        settings = study.given(*PoolStudy.model_fields)
        others = {key: value for key, value in self.settings().items() if key not in ("constraints", *KINDS)}
        state = others, settings, list(map(stamp, paths_in(settings)))
        if self._pool is None or self._pool[0] != state:
            try:
                study.read_constraints()
            except InputError:  # the rules only say whether items may lack parameters
                study = study.model_copy(update={"constraints": None})
            self._pool = state, study.read_pool()
        return self._pool[1]

    def state(self, kind: str) -> object:
        """A value that changes whenever this kind's settings or files do."""
        study = self.study(kind)
        return self.settings_for(kind), study.format_arguments(), list(map(stamp, paths_in(study)))

    def use_example(self, files: Mapping[str, Path]) -> None:
        """Copy a synthetic pool's `files`, given by key, into the folder, and work on them."""
        copies = {key: self.folder.add(p, p.name, f"{EXAMPLES}/{p.parent.name}") for key, p in files.items()}
        self.change(dict.fromkeys(SHARED) | copies)

    def bring(self, files: Sequence[tuple[str, Path]]) -> dict[str, str]:
        """Copy in files, given as (name, path), and use those whose names say what they hold.

        Returns the table that each key now names. Where two names suggest one key, neither is chosen.
        """
        tables = [table for name, path in files for table in self.folder.sheets(self.folder.add(path, name))]
        suggested: dict[str, list[str]] = {}
        for table in tables:
            name = table.rpartition("#")[2].lower()
            role = next((role for role, words in ROLES.items() if re.search(words, name)), "")
            suggested.setdefault(role, []).append(table)
        pool = self.settings().get("pool")
        is_example = str(pool).startswith(f"{EXAMPLES}/")
        if "pool" not in suggested and "" in suggested and (pool is None or is_example):
            suggested["pool"] = suggested[""]
        chosen = {role: found[0] for role, found in suggested.items() if role and len(found) == 1}
        self.change((dict.fromkeys(SHARED) if is_example and "pool" in chosen else {}) | chosen)
        return chosen


def _respelled(table: dict[str, Any]) -> dict[str, Any]:
    return {spelled(key): value for key, value in table.items()}
