"""The files of one folder. Nothing outside it is reached, and none of its files is replaced."""

import dataclasses
import filecmp
import os
import shutil
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

from shadowcat.errors import Fault, InputError
from shadowcat.io.tables.excel import WORKBOOK, sheet_names
from shadowcat.studies.settings.base import Study

RUNS = "runs"
MAX_LISTED = 500
MAX_DEPTH = 3
NOT_TABLES = (".toml", ".html", ".png", ".py", ".pyc", ".md", ".zip", ".pdf", ".docx")


class Folder:
    """The folder `root`, and what is below it."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self._real = Path(os.path.realpath(root))

    def holds(self, path: Path) -> bool:
        """Whether the path ends up in the folder, once its symbolic links are followed."""
        book = WORKBOOK.fullmatch(str(path))
        names = [str(path), book[1]] if book else [str(path)]
        return all("\0" not in n and Path(os.path.realpath(n)).is_relative_to(self._real) for n in names)

    def require(self, path: Path) -> Path:
        if not self.holds(path):
            cause = "this leads outside the workbench's folder; copy the file into the folder"
            raise InputError(Fault(cause, str(path)))
        return path

    def path(self, *names: str) -> Path:
        return self.require(self.root.joinpath(*names))

    def require_study(self, study: Study) -> None:
        """Refuse settings that would read, write or send anything outside the folder."""
        if getattr(study, "scheduler", None):
            raise InputError("the workbench sends nothing to a cluster: take out the key scheduler")
        for path in paths_in(study):
            self.require(path)
        # Iterating adds the files that a module sheet names. That reads the sheet, so it comes second.
        for path in paths_in(dict(study)):
            self.require(path)

    def unused(self, name: str) -> Path:
        """`pool.csv` if that name is free, and otherwise `pool-2.csv`, `pool-3.csv`, ..."""
        return next(path for path in self._numbered(name) if not os.path.lexists(path))

    def _numbered(self, name: str) -> Iterator[Path]:
        first = self.root / name
        self.require(first.parent)
        return (first if n == 1 else first.with_stem(f"{first.stem}-{n}") for n in count(1))

    def add(self, source: Path, name: str, subfolder: str = "") -> str:
        """Copy a file in, under another name if a different file has its own. Returns its name."""
        bare = "".join(c for c in PureWindowsPath(name).name if c.isprintable() and c != ":").lstrip(".~ ")
        if not bare or Path(bare).suffix.lower() in NOT_TABLES:
            raise InputError(
                Fault("this is no table; bring a CSV file, a workbook or calibration output", name)
            )
        for path in self._numbered(str(Path(subfolder, bare))):
            if not os.path.lexists(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with source.open("rb") as original, path.open("xb") as copy:
                    shutil.copyfileobj(original, copy)
                break
            if self.holds(path) and filecmp.cmp(source, path, shallow=False):
                break
        return path.relative_to(self.root).as_posix()

    def tables(self) -> list[str]:
        """The files that a setting may name, with each sheet of a workbook apart."""
        found: list[str] = []
        for place, folders, files in os.walk(self.root):
            inner = Path(place).relative_to(self.root)
            deep = len(inner.parts) >= MAX_DEPTH
            folders[:] = sorted(
                f for f in folders if not (deep or f.startswith(".") or inner / f == Path(RUNS))
            )
            for file in sorted(files)[:MAX_LISTED]:
                path = Path(place, file)
                if file[0] not in ".~" and path.suffix.lower() not in NOT_TABLES and self.holds(path):
                    found += self.sheets((inner / file).as_posix())
            if len(found) >= MAX_LISTED:
                break
        return found[:MAX_LISTED]

    def sheets(self, name: str) -> list[str]:
        """`book.xlsx#Sheet` for each of a workbook's several sheets, or else the name alone."""
        path = self.path(name)
        sheets = _sheets(path.absolute(), stamp(path)) if WORKBOOK.fullmatch(name) else []
        return [f"{name}#{sheet}" for sheet in sheets] if len(sheets) > 1 else [name]


@lru_cache(MAX_LISTED)
def _sheets(path: Path, stamp: object) -> list[str]:
    return sheet_names(path)


def stamp(path: Path) -> object:
    """A value that changes whenever the file does."""
    book = WORKBOOK.fullmatch(str(path))
    try:
        status = Path(book[1] if book else path).stat()
    except OSError:
        return path, None
    return path, status.st_ino, status.st_mtime_ns, status.st_size


def paths_in(setting: Any) -> Iterator[Path]:
    """Every path within a setting, however deep."""
    if isinstance(setting, Path):
        yield setting
    elif isinstance(setting, Study):
        yield from paths_in([getattr(setting, key) for key in type(setting).model_fields])
    elif dataclasses.is_dataclass(setting):
        yield from paths_in([getattr(setting, f.name) for f in dataclasses.fields(setting) if f.init])
    elif isinstance(setting, Mapping | list | tuple):
        for part in setting.values() if isinstance(setting, Mapping) else setting:
            yield from paths_in(part)
