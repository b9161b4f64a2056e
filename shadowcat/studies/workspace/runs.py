"""A workspace's runs. Each has a folder of its own, with its study file, and works in its own process."""

import multiprocessing
import re
import secrets
import shutil
import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from shadowcat.errors import Fault, InputError, ShadowcatError
from shadowcat.io.results import CHECKPOINT, EXPOSURE_STATE, SUMMARY
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.studies.monitor import CancelledError, Monitor, Progress
from shadowcat.studies.pipeline import carry_out
from shadowcat.studies.settings.base import as_list
from shadowcat.studies.settings.kinds import KINDS
from shadowcat.studies.settings.reader import read_study
from shadowcat.studies.settings.writer import write_study
from shadowcat.studies.workspace.draft import own_rules
from shadowcat.studies.workspace.folder import RUNS, Folder

NAME = re.compile(r"(\d{3,9})-([a-z]+)")
LARGEST_SEED = 1_000_000


@dataclass(eq=False)
class Run:
    """The folder `runs/NAME`. Its `progress` and `faults` are known only to the program that started it."""

    folder: Folder
    name: str
    kind: str
    progress: Progress | None = None  # None unless it is running
    faults: list[Fault] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cancelled: bool = False
    _connection: Any = None
    _follower: threading.Thread | None = None

    def path(self, *names: str) -> Path:
        return self.folder.path(RUNS, self.name, *names)

    @property
    def study_file(self) -> Path:
        return self.path("study.toml")

    @property
    def begun(self) -> datetime:
        return datetime.fromtimestamp(self.study_file.stat().st_mtime)

    def files(self) -> dict[str, Path]:
        """The files of its results, by name."""
        paths = sorted(self.path("results").glob("[!.]*"))
        return {path.name: path for path in paths if self.folder.holds(path) and path.is_file()}

    @property
    def status(self) -> str:
        if self.progress is not None:
            return "running"
        if self.faults:
            return "failed"
        if SUMMARY in self.files() and CHECKPOINT not in self.files():
            return "finished"
        return "cancelled" if self.cancelled else "unfinished"

    def study(self, kind: str = "", **overrides: Any) -> Any:
        """Its settings, as its own kind or another reads them."""
        study = read_study(kind or self.kind, self.study_file, **overrides)
        self.folder.require_study(study)
        return study

    def start(self, resume: bool = False) -> None:
        if self.progress is not None:
            return
        overrides: dict[str, Any] = {"out": self.path("results"), "overwrite": False, "resume": resume}
        self.study(**overrides)
        for path in self.path("results").glob("*"):
            self.folder.require(path)
        # A new process keeps the pages quick, and shares no state of a solver or a plot with them.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self.study_file, self.kind, overrides, theirs))
        process.start()
        theirs.close()
        self.progress, self.faults, self.warnings, self.cancelled = Progress("starting"), [], [], False
        self._follower = threading.Thread(target=self._follow, args=(process,), daemon=True)
        self._follower.start()

    def _follow(self, process: Any) -> None:
        try:
            while True:
                news = self._connection.recv()
                if isinstance(news, Progress):
                    self.progress = news
                elif isinstance(news, Fault):
                    self.faults.append(news)
                else:
                    self.warnings.append(news)
        except (EOFError, OSError):
            process.join()
        if process.exitcode:
            self.faults.append(Fault(f"the run ended with status {process.exitcode}; see the terminal"))
        self.progress = None

    def cancel(self) -> None:
        if self.progress is not None and not self.cancelled:
            self.cancelled = True
            try:
                self._connection.send("cancel")
            except OSError:  # it has just ended
                self.cancelled = False

    def wait(self) -> None:
        if self._follower is not None:
            self._follower.join()


def _work(study_file: Path, kind: str, overrides: dict[str, Any], connection: Any) -> None:
    """The connection has something to read once the run is cancelled, or once its starter is gone."""
    warnings.showwarning = lambda message, *_, **__: connection.send(str(message))
    try:
        carry_out(study_file, kind, overrides, Monitor(connection.send, connection.poll))
    except (CancelledError, KeyboardInterrupt, BrokenPipeError):
        pass
    except (ShadowcatError, OSError) as error:
        for fault in error.faults if isinstance(error, InputError) else [Fault(str(error))]:
            connection.send(fault)
    with suppress(EOFError, OSError):
        if connection.poll():  # closing with an unread message would lose those just sent
            connection.recv_bytes()


class Runs:
    """The runs in a folder, earlier ones included."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._known: dict[str, Run] = {}

    def listed(self) -> list[Run]:
        """The newest first."""
        found = []
        for path in self._folder.path(RUNS).glob("*/study.toml"):
            name = NAME.fullmatch(path.parent.name)
            if (
                name
                and name[2] in KINDS
                and self._folder.holds(path)
                and self._folder.holds(path.parent / "results")
            ):
                found.append(
                    (int(name[1]), self._known.setdefault(name[0], Run(self._folder, name[0], name[2])))
                )
        return [run for _, run in sorted(found, key=lambda pair: -pair[0])]

    def reusable(self) -> list[str]:
        """The results that a later study may go on from, by their paths in the folder."""
        files = ((run, name) for run in self.listed() for name in run.files())
        return [
            f"{RUNS}/{run.name}/results/{name}"
            for run, name in files
            if name in (EXPOSURE_STATE, "forms.csv")
        ]

    def named(self, name: str) -> Run:
        if (run := next((run for run in self.listed() if run.name == name), None)) is None:
            raise InputError(f"there is no run called {name!r}")
        return run

    def start(self, kind: str, study: Any, tables: Mapping[str, pd.DataFrame] = {}) -> Run:
        """Save all that the command needs to repeat the study, and start it. `tables` are inputs, by key."""
        names = (NAME.match(path.name) for path in self._folder.path(RUNS).glob("*"))
        name = f"{max((int(found[1]) for found in names if found), default=0) + 1:03}-{kind}"
        run = self._known[name] = Run(self._folder, name, kind)
        run.path().mkdir(parents=True)
        changes: dict[str, Any] = {"out": run.path("results"), "overwrite": None, "resume": None}
        if getattr(study, "seed", 0) is None:
            changes["seed"] = secrets.randbelow(LARGEST_SEED)
        if edited := own_rules(getattr(study, "constraints", None)):
            copy = Path(shutil.copyfile(edited, run.path("blueprint.csv")))
            paths = tuple(copy if path == edited else path for path in as_list(study.constraints))
            changes["constraints"] = paths if len(paths) > 1 else copy
        for key, table in tables.items():
            changes[key] = run.path(f"{key}.csv")
            write_csv(table, changes[key])
        write_study(study.model_copy(update=changes), run.study_file)
        run.start()
        return run

    def stop(self) -> None:
        """Cancel those that are running, and wait until their work so far is saved."""
        for run in self._known.values():
            run.cancel()
        for run in self._known.values():
            run.wait()
