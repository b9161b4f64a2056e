"""Serves the screens of one folder, on loopback."""

import os
import secrets
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

import shadowcat.report
from shadowcat import data
from shadowcat.app.guard import LOOPBACK, Guard
from shadowcat.app.screen import Bench, Screen, shiny_app
from shadowcat.app.screens.blueprint import BlueprintScreen
from shadowcat.app.screens.pool import PoolScreen
from shadowcat.app.screens.review import ReviewScreen
from shadowcat.app.screens.run import RunScreen
from shadowcat.app.screens.trial import TrialScreen
from shadowcat.errors import InputError

SCREENS: list[type[Screen]] = [PoolScreen, BlueprintScreen, RunScreen, ReviewScreen, TrialScreen]
# A report is a file that anyone may have edited, so it gets no script and no share in the pages' origin.
REPORT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


def workbench(bench: Bench, token: str, port: int) -> ASGIApp:
    def result_file(request: Request) -> Response:
        name = request.path_params["file"]
        try:
            path = bench.runs.named(request.path_params["run"]).files()[name]
        except (InputError, KeyError):
            return PlainTextResponse("There is no such file.\n", 404)
        shown = name == "report.html" and "download" not in request.query_params
        headers = {"Content-Security-Policy": REPORT_POLICY}
        return FileResponse(path, headers=headers, filename=None if shown else name)

    styles = Path(shadowcat.report.__file__).with_name("templates") / "report.css"
    routes = [
        Route("/", lambda request: RedirectResponse(f"{SCREENS[0].name}/")),
        Route("/results/{run}/{file}", result_file),
        Route("/static/report.css", lambda request: FileResponse(styles)),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        *(Mount(f"/{screen.name}", shiny_app(screen, SCREENS, bench)) for screen in SCREENS),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token, port)


def serve(folder: Path, port: int, started: Callable[[str], object], example: str | None = None) -> None:
    """Serve until Ctrl-C. `started` is given the link. Port 0 is any free one.

    A folder without a pool starts with the `example`.
    """
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; give another --port"
        ) from None
    folder.mkdir(parents=True, exist_ok=True)
    # From within the folder, messages and results name its files as the command does there.
    with listener, chdir(folder), _temporary_files_here():
        bench, token, port = Bench(Path()), secrets.token_urlsafe(24), listener.getsockname()[1]
        if example is not None and "pool" not in bench.workspace.settings():
            bench.workspace.use_example(data.files(example))
        settings = uvicorn.Config(
            workbench(bench, token, port),
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            ws_ping_interval=None,  # a long solve would pass for a lost connection
            timeout_graceful_shutdown=2,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # it then tidies up, as after Ctrl-C
        started(f"http://{LOOPBACK}:{port}/{token}/")
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(settings).run([listener])
        finally:
            bench.stop()


@contextmanager
def _temporary_files_here() -> Iterator[None]:
    """Uploads, and the files of solvers and workers, hold the items too."""
    before = dict(os.environ), tempfile.tempdir
    with tempfile.TemporaryDirectory(
        prefix=".workbench-", dir=Path.cwd(), ignore_cleanup_errors=True
    ) as inside:
        tempfile.tempdir = inside
        os.environ.update(dict.fromkeys(["TMPDIR", "TMP", "TEMP", "JOBLIB_TEMP_FOLDER"], inside))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before[0])
            tempfile.tempdir = before[1]
