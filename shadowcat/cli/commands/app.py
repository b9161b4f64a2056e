"""shadowcat app"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shadowcat.errors import InputError


def command(
    folder: Annotated[
        Path,
        Argument(metavar="[FOLDER]", help="Where the files are kept. Default: here.", show_default=False),
    ] = Path(),
    port: Annotated[
        int, Option("--port", min=0, max=65535, help="Default: a free one.", show_default=False)
    ] = 0,
    example: Annotated[
        str | None, Option("--example", help="discrete or passages: a pool for a folder that has none yet.")
    ] = None,
) -> None:
    """Open the workbench: write blueprints, run studies and review forms in a browser."""
    try:
        from shadowcat.app.server import serve
    except ModuleNotFoundError as error:
        raise InputError(
            f"the workbench needs {error.name}: install shadowcat with its `app` extra"
        ) from None

    def started(link: str) -> None:
        print(f"The workbench is at {link}\nKeep the link to yourself. Ctrl-C stops it.", flush=True)

    serve(folder, port, started, example)
