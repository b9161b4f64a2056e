"""A run in progress, on disk, so that memory stays bounded and an interrupted run can be finished.

It is one SQLite file, whose transactions keep the rows and the counts in step through any crash.
It holds CSV text, JSON and plain arrays; nothing in it is pickled.
"""

import dataclasses
import hashlib
import io
import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from shadowcat.errors import Fault, InputError, ShadowcatError
from shadowcat.io.results import (
    CHECKPOINT,
    SUMMARY,
    claimed,
    file_of,
    library_versions,
    publish,
    read_results,
    settings_of,
    spare_files,
)
from shadowcat.io.stored.checksums import Seal, check_unsealed_rows
from shadowcat.io.tables import typed_csv
from shadowcat.io.tables.typed_csv import Written
from shadowcat.result import Result, json_ready
from shadowcat.simulation import reporting
from shadowcat.simulation.cohort import chosen_seed
from shadowcat.simulation.runner import Totals

FORMAT_VERSION = 3
FIRST_SEALED = 3
# What reading a damaged file can raise, from SQLite, JSON, the archive of arrays or a cell of another type.
DAMAGE = (
    sqlite3.Error,
    BadZipFile,
    EOFError,
    RuntimeError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
)
SAVE_EVERY = 0.5  # seconds; the most work that is lost, besides the batches under way
VERSIONS, EARLIER_VERSIONS, STAGE = "library versions", "earlier versions", "stage "  # keys of the identity
LONG_TABLES = ("responses", "shadow_tests")  # never read back into memory
OTHER_TABLES = (
    "examinees",
    "items",
    "passages",
    "precision",
    "exposure",
    "segments",
    "rules",
    "classification",
    *reporting.TABLES,
    "decisions",
    "timing",
    "routes",
    "routing",
    "route_curves",
    "panel_modules",
    "form_curves",
)


def _pack(table: pd.DataFrame) -> tuple[str, int, bytes]:
    return json.dumps(typed_csv.column_kinds(table)), len(table), b"".join(typed_csv.rows(table))


def _pack_for_stage(table: pd.DataFrame) -> tuple[str, int, bytes]:
    """A comparison reads only the item of each response. Writing the rest would slow it by about 9%."""
    return _pack(table[["item_id"]] if {"position", "item_id"} <= set(table) else table)


class Checkpoint:
    """The `store` of a run in `folder`. Use it in a `with` block, run with its `seed`, and then call `write`.

    `inputs` is the study, or a mapping of settings; a path in it stands for that file's content.
    With `resume`, a folder without an unfinished run starts from the first examinee. `tables` are those
    that the run may write. Earlier results are replaced only with `overwrite`.

    Example:
        with Checkpoint("long", seed=1, resume=True) as store:
            store.write(sc.simulate(design, examinees=100, seed=store.seed, store=store))
    """

    def __init__(
        self,
        folder: str | Path,
        inputs: Any = None,
        *,
        seed: int | None = None,
        resume: bool | None = False,
        overwrite: bool | None = False,
        tables: Collection[str] = LONG_TABLES + OTHER_TABLES,
    ) -> None:
        self.folder, self._inputs, self._resume = Path(folder), inputs, resume
        self._path, self._saved_at, self._written = self.folder / CHECKPOINT, -np.inf, False
        self._identity = _identity(inputs)
        self._overwrite = overwrite or (resume and self._path.exists())
        # With `resume`, whether the folder already holds this very run, finished.
        self.finished = bool(resume) and holds_run(self.folder, inputs, seed, overwrite)
        if self.finished:
            self._overwrite, seed = True, read_results(self.folder).summary()["seed"]
        self._stage: tuple[str, ...] = ()  # empty unless the run is one of several
        self._earlier_versions: list[dict[str, str]] = []
        self._seal, self._version = Seal(), FORMAT_VERSION
        self._earlier: dict[str, Any] | None = None
        self._arrays: dict[tuple[str, ...], Any] = {}
        with ExitStack() as stack:
            stack.enter_context(claimed(self.folder, self._overwrite, inputs, tables))
            self._db = sqlite3.connect(self._path, timeout=0.5, isolation_level=None)
            stack.callback(self._db.close)
            self._open()
            self.seed: int = self._earlier["seed"] if self._earlier and seed is None else chosen_seed(seed)
            self._has_work = self._earlier is not None
            self._spare = bool(self._path.stat().st_size)  # it holds a run that this one has yet to replace
            self._held = stack.pop_all()

    @property
    def pack(self) -> Callable[[pd.DataFrame], tuple[str, int, bytes]]:
        return _pack_for_stage if self._stage else _pack

    def stage(self, name: str) -> Self:
        """Move on to one of several runs that share this checkpoint, such as the designs of a comparison.

        A stage's tables, the responses among them, are for the caller to read; `write` saves none of them.
        """
        self._stage = (f"{STAGE}{name}",)
        return self

    def _open(self) -> None:
        db = self._db
        try:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("BEGIN EXCLUSIVE")
            # Like all else, changes to the tables take effect only at the first save.
            if self._resume and db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                self._load()
            else:
                db.execute("DROP TABLE IF EXISTS state")
                db.execute("DROP TABLE IF EXISTS parts")
                db.execute("CREATE TABLE state (identity, arrays, seal)")
                db.execute("CREATE TABLE parts (name, kinds, n, content)")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        except InputError:
            raise
        except DAMAGE as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise InputError(f"another run is writing to {self.folder}") from None
            raise self._damaged(error) from None

    def _load(self) -> None:
        """Check the whole of the earlier run before any work is added to it."""
        db = self._db
        self._version = db.execute("PRAGMA user_version").fetchone()[0]
        if self._version > FORMAT_VERSION:
            raise InputError(
                Fault(
                    f"it has format version {self._version}; upgrade shadowcat to resume it", str(self._path)
                )
            )
        if self._version < 1 or db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise self._damaged("its structure is broken")
        self._seal = Seal.of_stored(db)
        ((identity, content),) = db.execute("SELECT identity, arrays FROM state")
        if self._version < FIRST_SEALED:
            check_unsealed_rows(db)
            db.execute("ALTER TABLE state ADD COLUMN seal")
        elif db.execute("SELECT seal FROM state").fetchone()[0] != self._seal.over(identity, content):
            raise self._damaged("its checksum differs")
        if ZipFile(io.BytesIO(content)).testzip():
            raise self._damaged("the checksum of its counts differs")
        with np.load(io.BytesIO(content), allow_pickle=False) as saved:
            self._arrays = {tuple(json.loads(name)): saved[name] for name in saved.files}
        earlier = json.loads(identity)
        if self._version == 1:  # it also held how a round is split, which may differ on resuming
            del earlier["batches"][2]
        ran_under = [*earlier.pop(EARLIER_VERSIONS, []), earlier.pop(VERSIONS)]
        self._earlier_versions = ran_under[:-1] if ran_under[-1] == library_versions() else ran_under
        self._earlier = earlier | {"seed": int(earlier["seed"])}

    def _damaged(self, sign: object) -> InputError:
        return InputError(
            Fault(f"it is damaged and cannot be read ({sign}); delete it to start again", str(self._path))
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        with self._held:
            self._db.close()
            # A run that failed by itself before it saved anything has nothing to resume.
            barren = not (self._has_work or self._spare or isinstance(error, KeyboardInterrupt))
            if (self._written and error is None) or barren or not self._path.stat().st_size:
                self._path.unlink()
        if getattr(error, "sqlite_errorname", "") == "SQLITE_CORRUPT":
            raise self._damaged(error) from None
        if isinstance(error, sqlite3.Error):
            raise ShadowcatError(f"{self._path}: {error}") from None

    @property
    def resumable(self) -> bool:
        return self._has_work and self._path.exists()

    def begin(self, identity: Mapping[str, Any], fresh: Totals) -> Totals:
        run = {f"run {key}" if key in self._identity else key: value for key, value in identity.items()}
        run = json_ready({self._stage[0]: run} if self._stage else run)
        stages = {key: value for key, value in (self._earlier or {}).items() if key.startswith(STAGE)}
        whole = stages | run | self._identity | {"seed": self.seed}
        self._whole = json.dumps(
            whole | {VERSIONS: library_versions(), EARLIER_VERSIONS: self._earlier_versions}
        )
        if self._earlier is None:
            self._db.execute("INSERT INTO state DEFAULT VALUES")
            self.save(fresh, last=True)
            self._earlier, self._spare = whole, False
            return fresh
        if self._stage and self._stage[0] not in stages:
            self._earlier |= run
        self._refuse_changes(whole, self._earlier)
        depth = len(self._stage)
        arrays = {
            path[depth:]: self._arrays.pop(path) for path in list(self._arrays) if path[:depth] == self._stage
        }
        if not arrays:
            return fresh
        totals = _filled(Totals(fresh.done, fresh.exposures, {}), arrays, ())
        for path, array in arrays.items():
            if path[0] == "tallies":
                totals.tallies.setdefault(path[1], {})[path[2]] = array
        self._arrays |= dict(_leaves(totals, self._stage))
        return totals

    def _refuse_changes(self, whole: dict[str, Any], earlier: dict[str, Any]) -> None:
        releases = {versions["shadowcat"] for versions in [*self._earlier_versions, library_versions()]}
        if self._version < FORMAT_VERSION or len(releases) > 1:
            # A new setting that the user now states is a change all the same.
            stated = getattr(self._inputs, "model_fields_set", self._identity)
            whole = {key: whole[key] for key in stated if whole.get(key)} | _known_then(whole, earlier)
        if self._version < FORMAT_VERSION:
            # That digest was of another layout. The checkpoint's own counts replace the starting ones anyway.
            whole.pop("exposure counts", None)
            earlier.pop("exposure counts", None)
        changed = [key for key in whole | earlier if whole.get(key) != earlier.get(key)]
        if changed:
            named = [key for key in changed if key in self._identity or key == "seed"] or changed
            raise InputError(
                f"the run in {self.folder} cannot be resumed, because these have changed since it began: "
                f"{', '.join(named)}. Put them back, or start again with --overwrite"
            )

    def add(self, name: str, packed: tuple[str, int, bytes]) -> None:
        name = "/".join([*self._stage, name])
        self._db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", [name, *packed])
        self._seal.add(name, *packed)

    def save(self, totals: Totals, last: bool) -> None:
        if last or time.monotonic() - self._saved_at > SAVE_EVERY:
            self._arrays |= dict(_leaves(totals, self._stage))
            arrays, content = {json.dumps(path): value for path, value in self._arrays.items()}, io.BytesIO()
            np.savez(content, **arrays)
            state = self._whole, content.getvalue()
            self._db.execute(
                "UPDATE state SET identity = ?, arrays = ?, seal = ?", [*state, self._seal.over(*state)]
            )
            self._db.execute("COMMIT")
            self._db.execute("BEGIN")
            self._saved_at, self._has_work = time.monotonic(), totals.done > 0

    def _names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM parts GROUP BY 1 ORDER BY min(rowid)")]

    def _table(self, name: str) -> Written:
        parts = self._db.execute(
            "SELECT kinds, sum(n) FROM parts WHERE name = ? GROUP BY 1", [name]
        ).fetchall()
        filled = [json.loads(kinds) for kinds, n in parts if n] or [json.loads(parts[0][0])]
        if any(list(other) != list(filled[0]) for other in filled):
            raise ShadowcatError(f"the batches of table {name} have different columns")
        # A column of whole numbers can have fractions, or text, in another batch.
        widest = ["text", "number", "integer", "boolean"].index
        kinds = {column: min((other[column] for other in filled), key=widest) for column in filled[0]}
        found = self._db.execute("SELECT content FROM parts WHERE name = ? ORDER BY rowid", [name])
        content = chain([typed_csv.header(kinds)], (rows for (rows,) in found))
        return Written(kinds, sum(n for _, n in parts), content)

    def tables(self) -> dict[str, pd.DataFrame]:
        if Seal.of_stored(self._db).over() != self._seal.over():
            raise self._damaged("its rows changed during the run")
        tables = {}
        for stored in self._names():
            stage, _, name = stored.rpartition("/")
            if stage == "".join(self._stage) and stored not in LONG_TABLES:
                kinds, _, content = self._table(stored)
                tables[name] = typed_csv.parse(io.BytesIO(b"".join(content)), kinds)
        return tables

    def write(self, result: Result, files: Mapping[str, str] = {}) -> None:
        """Save the result with the long tables, and any text `files` by name.

        The checkpoint goes when the `with` block ends well."""
        streamed = {name: self._table(name) for name in self._names() if name in LONG_TABLES}
        spare_files(self.folder, self._overwrite, self._inputs, [*result.tables(), *streamed])
        notes: dict[str, Any] = {"fingerprint": _digest(self._identity, library_versions())}
        if self._earlier_versions:
            notes["earlier_versions"] = self._earlier_versions
        publish(result, self.folder, self._inputs, streamed, files, **notes)
        self._written = True


def fingerprint(inputs: Any) -> str:
    """What a summary records, so that `holds_run` knows its run."""
    return _digest(_identity(inputs), library_versions())


def holds_run(folder: Path, inputs: Any, seed: int | None, overwrite: bool | None) -> bool:
    """Whether the folder holds this very run, saved. Another finished run is refused, without `overwrite`."""
    if (folder / CHECKPOINT).exists() or not (folder / SUMMARY).exists():
        return False
    summary = read_results(folder).summary()
    same = bool(inputs) and summary.get("fingerprint") == _digest(_identity(inputs), summary.get("versions"))
    same = same and seed in (None, summary.get("seed"))
    if not (same or overwrite):
        other = " with other inputs" if inputs else ""
        remedy = "choose another folder, or use --overwrite"
        raise InputError(f"{folder} holds a finished run{other}, so there is nothing to resume: {remedy}")
    return same


def _identity(inputs: Any) -> dict[str, Any]:
    return json_ready({key: _content(value) for key, value in settings_of(inputs).items() if key != "seed"})


def _content(value: Any, nested: bool = False) -> Any:
    """A file's digest in place of its path. A study lists the files of its own lists one by one."""
    if isinstance(value, dict):
        return {key: _content(entry, nested=True) for key, entry in value.items()}
    if isinstance(value, tuple) and nested:
        return tuple(map(_content, value))
    if isinstance(value, Path) and (path := file_of(value)).is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() + str(value).removeprefix(str(path))
    return value


def _known_then(now: Any, earlier: Any) -> Any:
    """Without the settings that came after an earlier format, which its run cannot have recorded."""
    if now is None and earlier in ({"low": -4, "high": 4, "size": 81}, [-5, 5]):
        return earlier  # the grid and the fences of mlef were then stated, and now fit the pool
    if not (isinstance(now, dict) and isinstance(earlier, dict)):
        return now
    if now.get("name") == earlier.get("name") == "sympson-hetter":  # each release calibrates it anew
        now = now | {key: earlier.get(key) for key in ("probabilities", "population")}
    return {key: _known_then(value, earlier[key]) for key, value in now.items() if key in earlier}


def _digest(identity: dict[str, Any], versions: Any) -> str:
    return hashlib.sha256(json.dumps(identity | {VERSIONS: versions}, sort_keys=True).encode()).hexdigest()


def _children(value: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return value if isinstance(value, dict) else None


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The numbers and numeric arrays in nested records. Anything else in them is the job's, and constant."""
    if (children := _children(value)) is not None:
        for name, child in children.items():
            yield from _leaves(child, (*path, name))
    elif isinstance(value, int | float | np.ndarray | np.generic) and np.asarray(value).dtype.kind in "fiub":
        yield path, value


def _filled(value: Any, arrays: dict[tuple[str, ...], Any], path: tuple[str, ...]) -> Any:
    """A record like `value`, with the saved numbers in it."""
    if (children := _children(value)) is None:
        return value if path not in arrays else arrays[path] if arrays[path].ndim else arrays[path].item()
    children = {name: _filled(child, arrays, (*path, name)) for name, child in children.items()}
    return children if isinstance(value, dict) else dataclasses.replace(value, **children)
