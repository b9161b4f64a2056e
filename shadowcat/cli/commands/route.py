"""shadowcat route"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options


def command(
    modules: Annotated[Path | None, Option("--modules", help="The module sheet, in maat's format.")] = None,
    base: Annotated[
        Path | None, Option("--base", help="The folder that the sheet's paths start from.")
    ] = None,
    examinees: options.Examinees = None,
    thetas: Annotated[
        Path | None, Option("--thetas", help="Grade of record, true θ by test and starts, by examinee.")
    ] = None,
    responses: Annotated[
        list[Path] | None, Option("--responses", help="Responses to replay: one file, or one for each test.")
    ] = None,
    lowest_code: options.LowestCode = None,
    grade: Annotated[
        list[str] | None, Option("--grade", help="The grade of record. Repeat it to mix grades. Default: 4.")
    ] = None,
    policy: Annotated[
        str | None, Option("--policy", help="ci (the default), percentile, percentile-unseen or on-grade.")
    ] = None,
    estimator: Annotated[
        str | None, Option("--estimator", help="mle (the default), eap, map, mlef, wle, eb or fb.")
    ] = None,
    max_exposure: Annotated[
        float | None, Option("--max-exposure", help="In each module and θ segment. Default: 0.25; 1 is off.")
    ] = None,
    exposure_method: options.ExposureMethod = None,
    exposure_state: options.ExposureState = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    resume: options.Resume = None,
    no_report: options.NoReport = None,
) -> None:
    """Simulate a year of multi-stage tests, with routing between grades."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("route", config, given)
