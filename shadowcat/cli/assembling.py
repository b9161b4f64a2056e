"""What `assemble`, `shorten` and `check` print."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite
from typing import Any

import pandas as pd
from rich.live import Live
from rich.text import Text

from shadowcat.cli.terminal import console, say, show_table
from shadowcat.forms.result import Assembly

LOG_INTERVAL = 2.0  # seconds between lines, where there is no terminal to redraw
ROWS_SHOWN = 40


def _figure(value: float) -> str:
    return f"{value:.6g}" if isfinite(value) else "none yet"


@contextmanager
def search_progress() -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with the best value and the bound."""
    screen, begun = console(stderr=True), time.monotonic()
    latest, logged = [float("inf")] * 2, begun

    def line() -> str:
        return f"{time.monotonic() - begun:.0f} s: best {_figure(latest[0])}, bound {_figure(latest[1])}"

    def show(value: float, bound: float) -> None:
        nonlocal logged
        latest[:] = value, bound
        if not screen.is_terminal and time.monotonic() >= logged + LOG_INTERVAL:
            logged = time.monotonic()
            say(line(), stderr=True)

    if not screen.is_terminal:
        yield show
        return
    with Live(
        console=screen, transient=True, get_renderable=lambda: Text(f"{line()}. Ctrl-C keeps the best.")
    ):
        yield show


def show_assembly(result: Assembly) -> None:
    summary = result.summary()
    found = summary["statistics"]
    lines = {
        "status": status_line(result.status, result.targets_met),
        "D": result.settings["scaling"],
        "objective": f"{_figure(result.objective)} (to {result.settings['sense']})",
        "bound": _figure(result.bound),
        "gap": f"{100 * result.gap:.3g}%" if isfinite(result.gap) else "unknown",
        "largest overlap": found["largest_overlap"] if len(result.overlap) else None,
    }
    show_table((), [line for line in lines.items() if line[1] is not None])

    targets = result.targets
    names = [
        q if pd.isna(theta) else f"{q.replace('_', ' ')} at {theta:g}"
        for q, theta in targets[["quantity", "theta"]].to_numpy()
    ]
    values = dict(zip(zip(targets["form"], names, strict=True), targets["value"], strict=True))
    header = list(dict.fromkeys(names))[:7]
    rows = [
        [form, len(ids), result.max_scores[form], *(values.get((form, name), "") for name in header)]
        for form, ids in result.items.items()
    ]
    say("")
    show_table(["form", "items", "max score", *header], rows[:ROWS_SHOWN])
    if len(rows) > ROWS_SHOWN:
        say(f"... and {len(rows) - ROWS_SHOWN} more in targets.csv")
    if len(result.misses):
        say("\nSoft rules missed:")
        show_audit(result.misses)
    if result.changes is not None:
        say("\nChanges:" if len(result.changes) else "\nNo change was needed.")
        for (form, change), ids in result.changes.groupby(["form", "change"], sort=False)["item_id"]:
            say(f"  form {form}: {change} {', '.join(ids)}")
    show_targets(summary)
    for note in result.notes:
        say(f"note: {note}")


def status_line(status: str, targets_met: bool) -> str:
    return status if targets_met else f"target missed (search: {status})"


def show_targets(summary: dict[str, Any]) -> None:
    """The targets that were met, and then the warnings, which hold those that were missed."""
    lines = [target["text"] for target in summary["targets"] if target["met"]]
    lines += [f"warning: {warning}" for warning in summary["warnings"]]
    if lines:
        say("\n" + "\n".join(lines))


def show_audit(audit: pd.DataFrame) -> None:
    def bound(value: float) -> str:
        return f"{value:.10g}" if isfinite(value) else ""

    rows = [
        (r.form, r.rule, r.quantity, bound(r.value), bound(r.lb), bound(r.ub), _verdict(r.met, r.soft))
        for r in audit.itertuples()
    ]
    show_table(("form", "rule", "quantity", "value", "LB", "UB", "verdict"), rows)


def _verdict(met: bool, soft: bool) -> str:
    return "met" if met else "missed (soft)" if soft else "BROKEN"
