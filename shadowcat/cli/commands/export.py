"""`shadowcat export`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from shadowcat.cli.service import DEFAULT_DATABASE, DatabaseOption, service_extra


def command(
    config: Annotated[Path, Option("--config", help="The study file that was served.")],
    out: Annotated[Path, Option("--out", help="The folder for the results.")],
    database: DatabaseOption = DEFAULT_DATABASE,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")] = False,
    no_report: Annotated[bool, Option("--no-report", help="Do not write report.html.")] = False,
) -> None:
    """Turn the tests that `serve` has stored into results and a report."""
    from shadowcat.cli.terminal import say, show_table
    from shadowcat.studies.kinds.simulate import KIND

    with service_extra():
        from shadowcat.service.database import Database
        from shadowcat.service.export import export
        from shadowcat.service.served import Served

    served = Served(config)
    with closing(Database(database)) as stored:
        result, still_open, others = export(served, stored, out, overwrite, not no_report)
    for block in KIND.summarize(served.study, result):
        say(block) if isinstance(block, str) else show_table(block.header, block.rows)
    if still_open:
        say(f"Left out: {still_open} tests that are still open.")
    if others:
        say(f"Left out: {others} tests under another design. Export them with the study file of that time.")
    say(f"Results are in {out}")
    if not KIND.passed(result):
        raise Exit(1)
