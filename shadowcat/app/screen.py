"""What every screen shares. A screen has parts, each drawn by a macro of its template, and it has actions."""

import json
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from shiny import App, Inputs, Outputs, Session, reactive, render, ui

from shadowcat.errors import Fault, InputError, ShadowcatError
from shadowcat.report.parts import Plot, sentence, show
from shadowcat.report.plots.svg import as_svg
from shadowcat.studies.workspace.draft import Draft
from shadowcat.studies.workspace.runs import Runs
from shadowcat.studies.workspace.workspace import Workspace

log = logging.getLogger(__name__)
MOMENT = 0.2  # seconds; a solve that ends within it needs no notice


class Bench:
    """What outlasts a page: the folder, and whatever each screen wants `kept` over a reload."""

    def __init__(self, folder: Path) -> None:
        self.workspace = Workspace(folder)
        self.draft = Draft(self.workspace)
        self.runs = Runs(self.workspace.folder)
        self.kept: dict[str, Any] = {}
        self.threads = ThreadPoolExecutor()
        self.solves: dict[str, Future[None]] = {}  # the latest of each screen

    def stop(self) -> None:
        """Wait until all work so far is saved."""
        self.runs.stop()
        self.threads.shutdown()


class Posted(dict[str, list[str]]):
    """The values of a form's controls, by name."""

    def text(self, name: str) -> str:
        return "".join(self.get(name, [])[-1:]).strip()


class Event(NamedTuple):
    """A click or a change: the `args` from the template, the control's `value`, and its whole `form`."""

    args: dict[str, Any]
    value: str
    form: Posted


def _trigger(kind: str, action: str, /, **args: Any) -> Markup:
    """The attributes from which workbench.js sends an `Event` to the screen's method `on_ACTION`."""
    return Markup('data-{}="{}"').format(kind, json.dumps({"action": action, "args": args}))


_numbers = count()
templates = Environment(
    loader=PackageLoader("shadowcat.app"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {f"on_{kind}": partial(_trigger, kind) for kind in ("click", "change", "submit")}
templates.filters |= {"show": show, "sentence": sentence}


def figure(caption: str, draw: Callable[[Any], object], size: tuple[float, float] = (3.5, 2.6)) -> Markup:
    """`size` is in inches. Near the size at which it is shown, its text is as large as the page's."""
    return _macro("shared", "figure")(caption, as_svg(Plot(caption, draw), next(_numbers), size))


def _macro(template: str, name: str) -> Callable[..., Markup]:
    return getattr(templates.get_template(f"{template}.html").module, name)


def faults_of(error: Exception) -> Sequence[Fault]:
    return error.faults if isinstance(error, InputError) else [Fault(str(error))]


class Screen:
    """One open page. Each of `parts` names a macro, and a method that gives its arguments or None."""

    name: ClassVar[str]
    title: ClassVar[str]
    parts: ClassVar[tuple[str, ...]]

    def __init__(self, bench: Bench, session: Session) -> None:
        self.bench, self.workspace, self.session = bench, bench.workspace, session
        self._versions = {part: reactive.value(0) for part in self.parts}
        self._problems: reactive.Value[Sequence[Fault]] = reactive.value(())
        self._awaited = reactive.value(self._solving())
        for part in self.parts:
            session.output(id=part, suspend_when_hidden=False)(render.ui(self._drawer(part)))

        @session.output(id="problems", suspend_when_hidden=False)
        @render.ui
        def problems() -> ui.HTML:
            return ui.HTML(_macro("shared", "problems")(self._problems(), self._awaited() is not None))

        @reactive.effect
        def follow_solve() -> None:
            if (solve := self._awaited()) is None:
                return
            if not solve.done():
                reactive.invalidate_later(MOMENT)
                return
            self._awaited.set(None)
            self.redraw()
            self.attempt(solve.result)

        @reactive.effect
        @reactive.event(session.input.event)
        def act() -> None:
            if solve := self._solving():  # the click was made on a page that is about to change
                self._awaited.set(solve)
                return
            sent = session.input.event()
            self.attempt(
                getattr(self, f"on_{sent['action']}"),
                Event(sent["args"], sent["value"], Posted(sent["form"])),
            )

        self.opened()

    def opened(self) -> None:
        """Set up the page's own state."""

    @property
    def has_pool(self) -> bool:
        return "pool" in self.workspace.settings()

    def redraw(self, *parts: str) -> None:
        """These parts, or all."""
        for part in parts or self.parts:
            self._versions[part].set(next(_numbers) + 1)

    def solve(self, work: Callable[[], None]) -> None:
        """Do slow `work` in a thread, and then redraw. Only this screen waits, in every tab that shows it."""
        solve = self.bench.solves[self.name] = self.bench.threads.submit(work)
        if wait([solve], MOMENT).done:
            self.redraw()
            solve.result()
        else:
            self._awaited.set(solve)

    def _solving(self) -> Future[None] | None:
        solve = self.bench.solves.get(self.name)
        return None if solve is None or solve.done() else solve

    def attempt(self, action: Callable[..., None], *arguments: Any) -> None:
        """An action that fails says why, and leaves the page working."""
        self._problems.set(())
        try:
            action(*arguments)
        except (ShadowcatError, OSError) as error:
            self._problems.set(faults_of(error))
        except Exception as error:
            log.exception("An action of the workbench failed")
            self._problems.set([Fault(f"an unexpected {type(error).__name__}; the terminal has the details")])

    def on_dismiss(self, event: Event) -> None:
        """Like any action, this clears the problems."""

    def _drawer(self, part: str) -> Callable[[], ui.HTML]:
        def draw() -> ui.HTML:
            self._versions[part]()
            if solve := self._solving():  # its thread is changing what would be drawn
                self._awaited.set(solve)
                return ui.HTML("")
            try:
                arguments = getattr(self, part)()
            except (ShadowcatError, OSError) as error:
                return ui.HTML(_macro("shared", "fault_list")(faults_of(error)))
            return ui.HTML("" if arguments is None else _macro(self.name, part)(**arguments))

        return draw


def shiny_app(screen: type[Screen], screens: Sequence[type[Screen]], bench: Bench) -> App:
    def server(input: Inputs, output: Outputs, session: Session) -> None:
        screen(bench, session)

    folder, layout = bench.workspace.folder.root.resolve(), _macro(screen.name, "layout")()
    return App(ui.page_html(str(_macro("shared", "page")(screen, screens, folder, layout))), server)
