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

    from shadowcat.cli.studies import read_study
    from shadowcat.cli.terminal import progress, say, show_table
    from shadowcat.io.results import claimed, write_results
    from shadowcat.simulation.scoring import score
    from shadowcat.studies.settings.score import ScoreStudy

    study = read_study(ScoreStudy, config, **given)
    with claimed(study.out, study.overwrite, study, ["examinees"]):
        items = study.read_pool()
        scores = study.read_scores(items)
        chosen = {name: getattr(study, name) for name in ("estimator", "prior", "grid", "scale")}
        with progress("Scoring") as advance:
            settings = {name: value for name, value in chosen.items() if value is not None}
            result = score(items, scores, seed=study.seed, progress=advance, **settings)
        write_results(result, study.out, study.overwrite, inputs=study)

    summary = result.summary()
    found = summary["statistics"]
    lines = {
        "examinees": found["examinees"],
        "estimator": summary["settings"]["estimator"]["name"],
        "D": study.scaling,
        "mean θ": found["mean_theta"],
        "SD of θ": found["sd_theta"],
        "mean SE": found["mean_se"],
        "at a bound": found["at_bound"],
        "without responses": found["without_responses"],
    }
    show_table((), [line for line in lines.items() if line[1] is not None])
    say(f"Results are in {study.out / 'examinees.csv'}")
