"""Runs a study for a command, and shows its progress and its summary."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import typer
from rich import progress as bars

from shadowcat.cli.terminal import console, say, show_table
from shadowcat.studies.kind import Block, figure
from shadowcat.studies.monitor import Monitor, Progress
from shadowcat.studies.pipeline import carry_out

LOG_INTERVAL = 2.0  # seconds between the lines of a search, where there is no terminal to redraw


def run(kind: str, config: Path | None, overrides: Mapping[str, Any]) -> None:
    """Exits with status 1, after saving any results, if the design is infeasible or a hard rule is broken."""
    try:
        with _progress_display() as display:
            outcome = carry_out(config, kind, overrides, Monitor(display, notice=_show))
    except BaseException as error:
        for note in getattr(error, "__notes__", ()):
            say(note, stderr=True)
        raise
    for block in outcome.summary:
        _show(block)
    if not outcome.passed:
        raise typer.Exit(1)


def _show(block: Block) -> None:
    if isinstance(block, str):
        say(block)
    else:
        show_table(block.header, block.rows)


@contextmanager
def _progress_display() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal. Elsewhere, only a search is logged."""
    screen, begun = console(stderr=True), time.monotonic()
    label = bars.TextColumn("{task.description}", markup=False)
    columns = label, bars.BarColumn(), bars.TimeElapsedColumn(), bars.TimeRemainingColumn()
    bar = bars.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
    task, logged = bar.add_task("", total=None), begun

    def display(at: Progress) -> None:
        nonlocal logged
        text = f"{at.done} of {at.total}" if at.total else at.step.capitalize()
        if at.step == "calibrating":
            text = f"Calibrating: {text}"
        if at.best is not None:
            text = f"best {figure(at.best)}, bound {figure(at.bound)}"
            if not screen.is_terminal and time.monotonic() >= logged + LOG_INTERVAL:
                logged = time.monotonic()
                say(f"{logged - begun:.0f} s: {text}", stderr=True)
            text += ". Ctrl-C keeps the best."
        bar.update(task, description=text, completed=at.done, total=at.total)
        # Notices are printed while the inputs are read, so the bar waits until then.
        if at.step == "reading":
            shown.close()
        elif screen.is_terminal and not bar.live.is_started:
            shown.enter_context(bar)

    with ExitStack() as shown:
        yield display
