"""shadowcat assemble"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options

OBJECTIVES = "information (the default), maximin, target-information, target-score, target-mean or matched."


def command(
    pool: options.Pool = None,
    attributes: options.Attributes = None,
    passages: options.Passages = None,
    constraints: options.Constraints = None,
    length: options.Length = None,
    forms: Annotated[
        int | None, Option("--forms", help="How many matched forms, or panels. Default: 1.")
    ] = None,
    theta: Annotated[
        list[float] | None, Option("--theta", help="A θ point. Repeatable. Default: -1.2, 0, 1.2.")
    ] = None,
    objective: Annotated[list[str] | None, Option("--objective", help=OBJECTIVES)] = None,
    weights: Annotated[
        list[float] | None, Option("--weight", help="The weight of each θ point. Repeatable.")
    ] = None,
    target: Annotated[
        list[float] | None, Option("--target", help="The target at each θ point, or of the mean. Repeatable.")
    ] = None,
    mean_of: Annotated[str | None, Option("--mean-of", help="The attribute whose mean has a target.")] = None,
    tolerance: Annotated[
        float | None, Option("--tolerance", help="How near the target is near enough.")
    ] = None,
    max_overlap: Annotated[
        int | None,
        Option("--max-overlap", help="The most items that two forms share. Default: as few as can be."),
    ] = None,
    max_uses: Annotated[int | None, Option("--max-uses", help="The most forms that an item is in.")] = None,
    max_passage_uses: options.MaxPassageUses = None,
    anchors: options.Anchors = None,
    withdrawn: options.Withdrawn = None,
    repair: Annotated[
        Path | None, Option("--repair", help="Existing forms, to change as little as possible.")
    ] = None,
    split: Annotated[
        int | None, Option("--split", help="Split the whole pool into this many matched parts.")
    ] = None,
    balance: Annotated[
        list[str] | None,
        Option("--balance", help="Share this attribute's values evenly in a split. Repeatable."),
    ] = None,
    time_limit: Annotated[
        float | None,
        Option("--time-limit", help="Seconds to go on searching. Default: until it stalls, 60 at most."),
    ] = None,
    gap: Annotated[
        float | None, Option("--gap", help="Stop this near the bound. Default: 0; for several forms 0.0001.")
    ] = None,
    solver: Annotated[
        str | None, Option("--solver", help="Hand the whole model to a solver that PuLP finds, such as cbc.")
    ] = None,
    export: Annotated[Path | None, Option("--export", help="Also write the model, as .lp or .mps.")] = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    no_report: options.NoReport = None,
) -> None:
    """Build fixed forms: one, several matched ones, a split pool, multistage panels, or a repair."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("assemble", config, given)
