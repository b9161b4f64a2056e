"""shadowcat init"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument


def command(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the files.")]) -> None:
    """Write a commented study file and small tables to edit."""
    from shadowcat.cli.terminal import say
    from shadowcat.io.starter import write_starter
    from shadowcat.io.stored.locks import locked

    with locked(folder):
        study, *tables = write_starter(folder)
    say(f"Wrote {study}, {', '.join(table.name for table in tables)}. They run as they are:")
    for name in ("check", "simulate", "assemble"):
        say(f"    shadowcat {name} --config {shlex.quote(str(study))}")
