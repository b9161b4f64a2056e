"""shadowcat shorten"""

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
    anchors: options.Anchors = None,
    withdrawn: options.Withdrawn = None,
    method: Annotated[
        str | None, Option("--method", help="optimal (the default), or greedy: bench, theta-target or isa.")
    ] = None,
    aim: Annotated[
        str | None,
        Option("--aim", help="What optimal solves: population (default), bench, theta-target or isa."),
    ] = None,
    thetas: Annotated[Path | None, Option("--thetas", help="The population's θ. Default: N(0, 1).")] = None,
    theta_targets: Annotated[
        str | None,
        Option("--theta-targets", help="For theta-target: equal, clusters, or θ values as -1,0,1."),
    ] = None,
    target_curve: Annotated[
        Path | None,
        Option("--target-curve", help="For isa: theta and mean information. Default: the pool's."),
    ] = None,
    min_items: Annotated[int | None, Option("--min-items", help="For isa: the fewest items.")] = None,
    time_limit: Annotated[float | None, Option("--time-limit", help="In seconds. Default: 30.")] = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    no_report: options.NoReport = None,
) -> None:
    """Pick a short form from a pool, and say what it loses."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("shorten", config, given)
