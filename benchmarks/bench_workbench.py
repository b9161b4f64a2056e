"""How long the workbench keeps its user waiting, from an action in Chromium until its result is on the page.

Each figure is the CPU time of the server and the browser together, which a busy machine disturbs less than
the clock. It needs the `app` and `dev` extras, and Chromium.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Figure
from shadowcat.studies.workspace.workspace import Workspace
from tests.support import SHARED, real_files

ONLY_WHEN_NAMED = True


@contextmanager
def opened(files: dict[str, Path]) -> Iterator[Page]:
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        Workspace(folder).bring([(f"{role}.csv", path) for role, path in files.items()])
        command = [sys.executable, "-m", "shadowcat", "app", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = re.search(r"http\S+", server.stdout.readline())[0]
                page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
                    base_url=link
                )
                page.set_default_timeout(120_000)
                yield page
            finally:
                server.terminate()


def cpu_used() -> float:
    """By the server and the browser, without Playwright's own driver."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += 0 if re.search("node|MainThread", process.name()) else sum(process.cpu_times()[:4])
    return total


def waited(page: Page, action: Callable[[], object], shown: str) -> float:
    begun = cpu_used()
    action()
    page.wait_for_function(
        "text => [...document.querySelectorAll('h2, figcaption')].some(h => h.textContent.includes(text))",
        arg=shown,
        polling=50,
    )
    return cpu_used() - begun


def edits(page: Page, name: str, place: int, repeats: int, target: str) -> Iterator[Figure]:
    """The rule at `place` is given bounds that conflict with the others, and then its own again."""
    yield Figure(
        f"{name}: open the blueprint", waited(page, lambda: page.goto("blueprint/"), "Feasible:"), unit="s"
    )
    cell = page.locator(f"[data-key='{place} LB']")
    own = cell.input_value()
    waited(page, lambda: enter(page, f"{place} UB", "Inf"), "Feasible:")
    times: dict[str, list[float]] = {"Infeasible:": [], "Feasible:": []}
    for _ in range(repeats):
        for verdict, bound in ("Infeasible:", "29"), ("Feasible:", own):
            times[verdict].append(waited(page, lambda b=bound: enter(page, f"{place} LB", b), verdict))
    yield Figure(
        f"{name}: an edit that the last test meets", median(times["Feasible:"]), target=target, unit="s"
    )
    yield Figure(
        f"{name}: an edit, until its conflict and repair",
        median(times["Infeasible:"]),
        target=target,
        unit="s",
    )


def enter(page: Page, cell: str, text: str) -> None:
    page.locator(f"[data-key='{cell}']").fill(text)
    page.keyboard.press("Enter")


def large(folder: Path, items: int, rules: int) -> dict[str, Path]:
    """A synthetic pool for 30 items a test, with a third of its rules on content and the rest on enemies."""
    rng, ids = np.random.default_rng(1), [f"I{n}" for n in range(items)]
    columns = {"AREA": 5, "DOK": 3, "STANDARD": rules // 3}
    rows = [("Number", "", 30, 30), *(("Number", f"AREA == {n}", 4, 8) for n in range(5))]
    rows += [("Number", "DOK", 6, 14), ("Sum", "SECONDS", 0, 1800)]
    rows += [("Number", f"STANDARD == {n}", int(n < 10), 2) for n in range(columns["STANDARD"])]
    rows += [
        ("Enemy", f"ID in {rng.choice(ids, 3, False).tolist()}", "", "") for _ in range(rules - len(rows))
    ]
    tables = {
        "pool": pd.DataFrame({"id": ids, "a": rng.uniform(0.5, 2, items), "b": rng.normal(size=items)}),
        "attributes": pd.DataFrame(
            {"id": ids, "SECONDS": rng.integers(20, 120, items)}
            | {name: rng.integers(levels, size=items) for name, levels in columns.items()}
        ),
        "constraints": pd.DataFrame(rows, columns=["TYPE", "CONDITION", "LB", "UB"]).assign(WHAT="Item"),
    }
    for role, table in tables.items():
        table.to_csv(folder / f"{role}.csv", index=False)
    return {role: folder / f"{role}.csv" for role in tables}


def run(quick: bool) -> Iterator[Figure]:
    repeats = 1 if quick else 3
    if SHARED.is_dir():
        with opened(real_files("science")) as page:
            yield from edits(page, "science", 1, repeats, "< 1")
    items, rules = (1_000, 60) if quick else (10_000, 300)
    name = f"{items:,} items, {rules} rules"
    with TemporaryDirectory() as folder, opened(large(Path(folder), items, rules)) as page:
        steps = {
            "open the pool": (lambda: page.goto("pool/"), "I0: information"),
            "search the items": (lambda: page.locator("[name=search]").fill("I77"), "I77: information"),
        }
        for work, step in steps.items():
            yield Figure(f"{name}: {work}", waited(page, *step), unit="s")
        yield from edits(page, name, 1, repeats, "")
        page.goto("trial/")
        yield Figure(
            f"{name}: start a test", waited(page, page.get_by_text("Start a test").click, "Item 1:"), unit="s"
        )
        yield Figure(
            f"{name}: answer an item", waited(page, lambda: page.keyboard.press("1"), "Item 2:"), unit="s"
        )
        again = page.get_by_text("Start again").click
        yield Figure(f"{name}: start again", waited(page, again, "Item 1:"), unit="s")
