"""shadowcat simulate"""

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
    examinees: options.Examinees = None,
    thetas: Annotated[
        Path | None, Option("--thetas", help="True θ, and any start, prior or exclusions, by examinee.")
    ] = None,
    responses: options.Replay = None,
    lowest_code: options.LowestCode = None,
    selector: Annotated[
        str | None, Option("--selector", help="max-info (the default), urry, random, randomesque, ...")
    ] = None,
    estimator: Annotated[
        str | None, Option("--estimator", help="eap (the default), map, mle, mlef, wle, eb or fb.")
    ] = None,
    interim: Annotated[
        str | None, Option("--interim", help="The estimator during the test, if it is another.")
    ] = None,
    start_theta: Annotated[
        float | None, Option("--start-theta", help="Where θ starts. Default: the prior mean.")
    ] = None,
    stop_se: options.StopSE = None,
    min_length: options.MinLength = None,
    max_exposure: Annotated[
        float | None, Option("--max-exposure", help="Control exposure: the highest rate in any θ segment.")
    ] = None,
    exposure_method: options.ExposureMethod = None,
    exposure_state: options.ExposureState = None,
    update_interval: Annotated[
        int | None, Option("--update-interval", help="The most examinees between exposure updates.")
    ] = None,
    cuts: Annotated[
        list[float] | None, Option("--cut", help="Report classification accuracy at this θ. Repeatable.")
    ] = None,
    item_errors: Annotated[
        Path | None, Option("--item-errors", help="Standard errors of the item parameters, for fb.")
    ] = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    keep_shadow_tests: Annotated[
        bool | None, Option("--keep-shadow-tests", help="Also write shadow_tests.csv.")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, Option("--scheduler", help="Run on the Dask cluster with this scheduler address.")
    ] = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    resume: options.Resume = None,
    no_report: options.NoReport = None,
) -> None:
    """Simulate adaptive tests, or replay recorded responses."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("simulate", config, given)
