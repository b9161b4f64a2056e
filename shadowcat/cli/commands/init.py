"""shadowcat init"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the files.")],
    example: Annotated[str | None, Option("--example", help="A tutorial's files: summative, health.")] = None,
) -> None:
    """Write a commented study file and small tables to edit."""
    from shadowcat.cli.terminal import say
    from shadowcat.io.starter import write_starter
    from shadowcat.io.stored.locks import locked

    with locked(folder):
        study, *tables = write_starter(folder, example)
    say(f"Wrote {study}, {', '.join(table.name for table in tables)}. They run as they are:")
    for name in ("simulate",) if example else ("check", "simulate", "assemble"):
        say(f"    shadowcat {name} --config {shlex.quote(str(study))}")
