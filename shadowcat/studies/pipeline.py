"""The one way to run a study: claim its folder, read, run, save and report."""

import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shadowcat import calibration
from shadowcat.errors import InfeasibleError, InputError, ShadowcatError
from shadowcat.io.checkpoints import LONG_TABLES, Checkpoint, fingerprint, holds_run
from shadowcat.io.results import COMPANIONS, claimed, publish, read_results, spare_files
from shadowcat.io.stored.locks import locked
from shadowcat.studies.kind import Block, Context, Kind
from shadowcat.studies.monitor import Monitor, Progress
from shadowcat.studies.settings.reader import read_study, unused_keys


@dataclass(frozen=True)
class Outcome:
    """A study that has ended.

    `result` is what `run_study` returns, and `summary` is what the command prints: texts and `SummaryTable`s.
    `passed` is False if the design is infeasible or a test breaks a hard rule.

    Example:
        outcome = carry_out("study.toml", "check")
        print(outcome.passed, *outcome.summary)
    """

    result: Any
    summary: list[Block]
    passed: bool


def run_study(
    path: str | Path | None,
    kind: str,
    *,
    progress: Callable[[Progress], object] | None = None,
    cancelled: Callable[[], bool] | None = None,
    **overrides: Any,
) -> Any:
    """Run the study file at `path` as the command `kind` does, write the same files, and return the result.

    `overrides` are study keys, which replace the file's; with all that are needed, `path` may be None.
    `progress` is called with each `Progress`. Once `cancelled` returns True, `CancelledError` is raised.

    Example:
        result = sc.run_study("study.toml", "simulate", examinees=500, out="run")
    """
    return carry_out(path, kind, overrides, Monitor(progress, cancelled)).result


def carry_out(
    path: str | Path | None, kind: str, overrides: Mapping[str, Any] = {}, monitor: Monitor | None = None
) -> Outcome:
    """Do what `run_study` does, and return the `Outcome`: the result with its summary and verdict.

    `path`, `kind` and `overrides` are as in `run_study`. The `monitor` follows the run and can cancel it.

    Example:
        outcome = carry_out("study.toml", "assemble", {"forms": 2}, Monitor(progress=print))
    """
    study: Any = read_study(kind, path, **overrides)
    monitor = monitor or Monitor()
    if path is not None and (unused := unused_keys(kind, path)):
        monitor.announce(f"Not used by {kind}, from {path}: {', '.join(unused)}")
    # Only the kind that runs is imported, which keeps the start of a command short.
    steps: Kind = importlib.import_module(f"shadowcat.studies.kinds.{kind}").KIND
    monitor.report(Progress("reading"))
    monitor.stop_if_cancelled()
    if not steps.tables:
        with calibration.following(monitor.calibrating):
            product = steps.run(study, Context(monitor, overrides))
        summary = [*product.remarks, *steps.summarize(study, product.result)]
        return Outcome(product.result, summary, steps.passed(product.result))
    with _claim(steps, study, monitor, overrides) as context, calibration.following(monitor.calibrating):
        if context is None:
            monitor.announce("This run is already finished.")
            result = read_results(study.out)
        else:
            result = _run_and_save(steps, study, context)
    summary = [*steps.summarize(study, result), f"Results are in {study.out}"]
    return Outcome(result, summary, steps.passed(result))


@contextmanager
def _claim(
    kind: Kind, study: Any, monitor: Monitor, overrides: Mapping[str, Any]
) -> Iterator[Context | None]:
    """Hold the study's folder. Gives None if it is to be resumed, and nothing is left to do."""
    inputs, seed, resume = kind.inputs(study), getattr(study, "seed", None), study.resume
    with locked(study.out):
        saved = resume and holds_run(study.out, inputs, seed, study.overwrite)
        if saved and _is_whole(kind, study):
            yield None
        elif not kind.checkpointed:
            with claimed(study.out, study.overwrite or saved, inputs, kind.tables):
                yield Context(monitor, overrides, study.overwrite or saved)
        else:
            store = Checkpoint(
                study.out, inputs, seed=seed, resume=resume, overwrite=study.overwrite, tables=kind.tables
            )
            try:
                with store:
                    yield Context(monitor, overrides, checkpoint=store)
            except (KeyboardInterrupt, ShadowcatError, OSError) as error:
                # Bad input and impossible exclusions would stop a resumed run at the same place.
                if store.resumable and not isinstance(error, InputError | InfeasibleError):
                    error.add_note(
                        "The work so far is saved. To finish, give the same command with --resume."
                    )
                raise


def _is_whole(kind: Kind, study: Any) -> bool:
    """A run without a checkpoint may have been stopped in its search, or before its last files."""
    if kind.checkpointed:
        return True
    saved = read_results(study.out)
    last = [COMPANIONS[table] for table in saved.tables() if table in COMPANIONS]
    last += ["report.html"] if kind.reported and not study.no_report else []
    status = saved.summary()["statistics"].get("status")
    return status != "interrupted" and all((study.out / name).exists() for name in last)


def _run_and_save(kind: Kind, study: Any, context: Context) -> Any:
    product, monitor, inputs = kind.run(study, context), context.monitor, kind.inputs(study)
    result, advice = product.result, product.advice
    monitor.stop_if_cancelled()
    monitor.report(Progress("saving"))
    if kind.checkpointed:
        context.store.write(result, product.files)
        # Only the saved result has the long tables. It reads each when asked, which also frees memory.
        result = read_results(study.out)
        del product
    else:
        spare_files(study.out, context.overwrite, inputs, result.tables())
        publish(result, study.out, inputs, files=product.files, fingerprint=fingerprint(inputs))
    if kind.companion is not None:
        kind.companion(result, study.out)
    if kind.reported and not study.no_report:
        from shadowcat.report.page import write_report  # matplotlib is slow to import

        monitor.report(Progress("reporting"))
        items = result.tables().get("items")
        used = None if items is None else set(items.query("exposure_rate > 0")["item_id"])
        write_report(study.out, advice and advice(used))
    for name in set(result.tables()).difference(LONG_TABLES):
        result.table(name)  # read now, since a later run may replace the folder
    return result
