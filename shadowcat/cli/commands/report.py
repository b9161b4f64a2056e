"""shadowcat report"""

from pathlib import Path
from typing import Annotated

from typer import Argument


def command(folder: Annotated[Path, Argument(metavar="DIR", help="A folder of results.")]) -> None:
    """Rebuild report.html from saved results."""
    from shadowcat.cli.terminal import say
    from shadowcat.io.stored.locks import locked
    from shadowcat.report.page import write_report

    with locked(folder):
        say(f"The report is {write_report(folder)}")
