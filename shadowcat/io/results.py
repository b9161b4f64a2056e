"""A folder of results: one CSV file a table, and summary.json, which is written last."""

import json
import platform
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from shadowcat.errors import Fault, InputError, refuse
from shadowcat.io.atomic import atomic, remove_abandoned
from shadowcat.io.stored.locks import locked
from shadowcat.io.tables import typed_csv
from shadowcat.io.tables.typed_csv import Written, written
from shadowcat.result import Result, json_ready

FORMAT_VERSION = 1
SUMMARY, CHECKPOINT = "summary.json", "unfinished.sqlite"
EXPOSURE_STATE = "exposure_state.json"
# Files made from a folder's results: from any, and from those with a certain table. They go with them.
REPORT = ("report.html", *(f"advice_{name}.csv" for name in ("rules", "information", "content", "unused")))
COMPANIONS = {
    "responses": EXPOSURE_STATE,
    "comparison": "comparison.png",
    "forms": "forms.xlsx",
    "qti": "qti.zip",
}
TABLES = ("examinees", "responses", "items", "forms")
# Settings that cannot change a result. They are left out of it, so that equal runs give equal files.
INCIDENTAL = ("out", "overwrite", "resume", "workers", "scheduler", "no_report")


def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "highspy")}
    return {"shadowcat": version("shadowcat-engine"), "python": platform.python_version(), **libraries}


def settings_of(inputs: Any) -> dict[str, Any]:
    """`inputs` is a study or a mapping."""
    return {key: value for key, value in dict(inputs or {}).items() if key not in INCIDENTAL}


@contextmanager
def claimed(
    folder: str | Path, overwrite: bool | None = False, inputs: Any = None, tables: Collection[str] = TABLES
) -> Iterator[None]:
    """Hold a folder for one run, from before its work until its last file is written.

    It is refused if another run holds it, or if these `tables` would replace one of the `inputs` or, without
    `overwrite`, earlier results.

        with claimed("run"):
            write_results(simulate(design, 1000), "run")
    """
    folder = Path(folder)
    with locked(folder):
        if not overwrite and (folder / CHECKPOINT).exists():
            raise InputError(f"{folder} holds an unfinished run: finish it with --resume, or use --overwrite")
        spare_files(folder, overwrite, inputs, tables)
        yield


def _files(folder: Path, tables: Collection[str]) -> list[Path]:
    """All that belongs to results with these tables, the summary first."""
    companions = [name for table, name in COMPANIONS.items() if table in tables]
    return [folder / name for name in (SUMMARY, *(f"{name}.csv" for name in tables), *REPORT, *companions)]


def spare_files(folder: Path, overwrite: bool | None, inputs: Any, tables: Collection[str]) -> None:
    present = [path for path in _files(folder, tables) if path.exists()]
    refuse(
        f"{path} is an input, and the results would replace it: choose another folder"
        for path in present
        if _is_input(path, inputs)
    )
    if not overwrite and present:
        # Without a summary they may well be the user's own files, so each is named.
        names = ", ".join(path.name for path in present)
        held = (
            "earlier results" if present[0].name == SUMMARY else f"{names}, which the results would replace"
        )
        raise InputError(f"{folder} holds {held}: choose another folder, or use --overwrite")


def file_of(path: Path) -> Path:
    """Without the "#Sheet" that may follow a workbook's name."""
    return path if path.exists() else Path(str(path).rpartition("#")[0] or path)


def _is_input(path: Path, inputs: Any) -> bool:
    return any(given.exists() and given.samefile(path) for given in _named_files(settings_of(inputs)))


def _named_files(setting: Any) -> Iterator[Path]:
    if isinstance(setting, Path):
        yield file_of(setting)
    elif isinstance(setting, Mapping | list | tuple):
        for part in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _named_files(part)


def write_results(
    result: Result, folder: str | Path, overwrite: bool | None = False, inputs: Any = None
) -> None:
    """Save the tables and summary of `result` in `folder`. Earlier results go only with `overwrite`.

    `inputs` is the study, or its settings as given; the summary records them.

    Example: `sc.write_results(sc.simulate(design, 100), "run")`
    """
    with claimed(folder, overwrite, inputs, result.tables()):
        publish(result, Path(folder), inputs)


def publish(
    result: Result,
    folder: Path,
    inputs: Any,
    streamed: Mapping[str, Written] = {},
    files: Mapping[str, str] = {},
    **notes: Any,
) -> None:
    """Earlier results stand until every new table is whole, and there is no summary while they change.

    The caller holds the folder.
    """
    remove_abandoned(folder)
    tables = {name: written(table) for name, table in result.tables().items()} | dict(streamed)
    summary: dict[str, Any] = {"format_version": FORMAT_VERSION} | result.summary()
    given = settings_of(inputs) or summary.get("inputs", {})
    summary |= {
        "format_version": FORMAT_VERSION,
        "inputs": given | ({"seed": summary.get("seed")} if "seed" in given else {}),
        "versions": library_versions(),
        "tables": {name: {"rows": n, "columns": kinds} for name, (kinds, n, _) in sorted(tables.items())},
        **notes,
    }
    text = json.dumps(json_ready(summary), indent=2, ensure_ascii=False)
    contents: dict[str, Iterable[bytes]] = {SUMMARY: [f"{text}\n".encode()]}
    contents |= {name: [text.encode()] for name, text in files.items()}
    contents |= {f"{name}.csv": content for name, (_, _, content) in tables.items()}
    with ExitStack() as stack:
        # The stack unwinds backwards, so the summary gets its name last.
        for name, content in contents.items():
            file = stack.enter_context(atomic(folder / name))
            file.writelines(content)
            file.flush()
        for stale in _earlier(folder):
            if stale.exists() and not _is_input(stale, inputs):
                stale.unlink()


def _earlier(folder: Path) -> list[Path]:
    try:
        return _files(folder, read_results(folder).tables())
    except InputError:
        return [folder / SUMMARY]


class SavedTables(Mapping[str, pd.DataFrame]):
    """Reads a table when it is first asked for: a long run's responses may not fit in memory."""

    def __init__(self, folder: Path, listed: dict[str, Any], summary: bytes) -> None:
        self._summary = summary
        self._folder, self._read = folder, dict[str, pd.DataFrame]()
        self._listed = {name: entry for name, entry in listed.items() if re.fullmatch(r"[\w-]+", name)}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            self._read[name] = self.first_rows(name, None)
        return self._read[name]

    def first_rows(self, name: str, rows: int | None) -> pd.DataFrame:
        entry, path = self._listed[name], self._folder / f"{name}.csv"
        if not (self._folder / SUMMARY).is_file() or (self._folder / SUMMARY).read_bytes() != self._summary:
            raise InputError(
                Fault("these results were replaced or removed after they were opened", str(path))
            )
        try:
            table, count = typed_csv.parse(path, entry["columns"], rows), entry["rows"]
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(Fault(f"not the table that {SUMMARY} describes: {error}", str(path))) from None
        if len(table) not in (count, rows):
            raise InputError(Fault(f"it has {len(table)} rows, but {count} were written", str(path)))
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._listed

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


class SavedResult(Result):
    _tables: SavedTables

    def table(self, name: str, rows: int | None = None) -> pd.DataFrame:
        return self._tables[name] if rows is None else self._tables.first_rows(name, rows)


def read_results(folder: str | Path) -> Result:
    """The results saved in `folder`, with the same `tables()`, `summary()` and table attributes as new ones.

    Example: `sc.read_results("run").examinees`
    """
    path = Path(folder) / SUMMARY
    if not path.is_file():
        unfinished = path.with_name(CHECKPOINT).exists()
        cause = "its run is unfinished; finish it with --resume" if unfinished else f"it has no {SUMMARY}"
        raise InputError(f"{folder} holds no results: {cause}")
    try:
        content = path.read_bytes()
        summary = json.loads(content)
        newer = summary["format_version"] > FORMAT_VERSION
        tables = SavedTables(Path(folder), {} if newer else summary["tables"], content)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            Fault("it is damaged, or is not a summary of shadowcat results", str(path))
        ) from None
    if newer:
        cause = f"it has format version {summary['format_version']}, and this shadowcat reads up to"
        raise InputError(Fault(f"{cause} {FORMAT_VERSION}: upgrade it", str(path)))
    return SavedResult(tables, summary)
