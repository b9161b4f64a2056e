"""shadowcat check"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options


def command(
    pool: options.Pool = None,
    attributes: options.Attributes = None,
    passages: options.Passages = None,
    constraints: options.Constraints = None,
    length: options.Length = None,
    forms_file: Annotated[
        Path | None, Option("--forms-file", help="Audit these forms, rule by rule.")
    ] = None,
    max_overlap: Annotated[
        int | None, Option("--max-overlap", help="In the audit, the most items that two forms may share.")
    ] = None,
    max_uses: Annotated[
        int | None, Option("--max-uses", help="In the audit, the most forms that an item may be in.")
    ] = None,
    max_passage_uses: options.MaxPassageUses = None,
    anchors: options.Anchors = None,
    withdrawn: options.Withdrawn = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
) -> None:
    """Say whether a design is feasible and, if not, which rules conflict. Or audit given forms."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("check", config, given)
