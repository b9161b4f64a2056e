"""shadowcat generate"""

from typing import Annotated

from typer import Option

from shadowcat.cli import options


def command(
    items: Annotated[int | None, Option(help="How many items.")] = None,
    models: Annotated[
        str | None,
        Option("--models", "--model", help="A model or a mix: 2PL,GR or 3PL:0.8,GPC:0.2. Default: 4PL."),
    ] = None,
    correlation: Annotated[float | None, Option(help="Of slope and difficulty. Default: 0.")] = None,
    categories: Annotated[
        str | None, Option(help="Scores of a polytomous item, or a mix such as 3,5. Default: 4.")
    ] = None,
    attribute: Annotated[
        list[str] | None, Option(help="AREA=a,b,c or DOK=1:0.7,2:0.3 or TIME=normal(60,15). Repeatable.")
    ] = None,
    passage_count: Annotated[
        int | None, Option("--passage-count", "--passages", help="How many passages share the items.")
    ] = None,
    standalone: Annotated[int | None, Option(help="How many items stay outside the passages.")] = None,
    passage_attribute: Annotated[list[str] | None, Option(help="Like --attribute, for passages.")] = None,
    seed: options.Seed = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
) -> None:
    """Write a synthetic pool."""
    given = {name: value for name, value in locals().items() if name != "config"}

    from shadowcat.cli.running import run

    run("generate", config, given)
