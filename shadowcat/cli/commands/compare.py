"""shadowcat compare"""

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
    selectors: Annotated[
        list[str] | None, Option("--selector", help="One design each; the first is the baseline. Repeatable.")
    ] = None,
    examinees: options.Examinees = None,
    thetas: Annotated[Path | None, Option("--thetas", help="True θ by examinee.")] = None,
    responses: options.Replay = None,
    lowest_code: options.LowestCode = None,
    estimator: Annotated[str | None, Option("--estimator", help="For every design. Default: eap.")] = None,
    stop_se: options.StopSE = None,
    min_length: options.MinLength = None,
    max_exposure: Annotated[
        float | None, Option("--max-exposure", help="Control exposure in every design.")
    ] = None,
    exposure_method: options.ExposureMethod = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    no_report: options.NoReport = None,
) -> None:
    """Run several designs on the same examinees and responses."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("compare", config, given)
