"""shadowcat score"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options


def command(
    pool: options.Pool = None,
    attributes: options.Attributes = None,
    constraints: Annotated[
        list[Path] | None, Option("--constraints", help="A blueprint, whose field-test items are not scored.")
    ] = None,
    responses: Annotated[
        Path | None, Option("--responses", help="One row an examinee and one column an item.")
    ] = None,
    lowest_code: options.LowestCode = None,
    estimator: Annotated[
        str | None, Option("--estimator", help="eap, map, mle, mlef, wle, eb or fb. Default: eap.")
    ] = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
) -> None:
    """Estimate θ and its standard error from a response file."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("score", config, given)
