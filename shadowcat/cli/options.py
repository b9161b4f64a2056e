"""Options that several commands share. None means: take it from the study file, or use the default."""

from pathlib import Path
from typing import Annotated

from typer import Option

Pool = Annotated[Path | None, Option("--pool", help="Item parameters.")]
Attributes = Annotated[Path | None, Option("--attributes", help="Item attributes.")]
Passages = Annotated[Path | None, Option("--passages", help="Passage attributes.")]
Constraints = Annotated[
    list[Path] | None, Option("--constraints", help="The blueprint. Repeat it to join several files.")
]
Anchors = Annotated[
    list[str] | None, Option("--anchors", help="Items for every test: IDs as A,B,C, or a condition.")
]
Withdrawn = Annotated[
    list[str] | None, Option("--withdrawn", help="Items for no test: IDs as A,B,C, or a condition.")
]
MaxPassageUses = Annotated[
    int | None, Option("--max-passage-uses", help="The most forms that a passage is in.")
]
Length = Annotated[int | None, Option("--length", help="Test length; replaces the blueprint's.")]
Scaling = Annotated[float | None, Option("--scaling", help="The scaling constant D. Default: 1.")]
PoolColumns = Annotated[
    list[str] | None,
    Option(
        "--pool-columns", help='One of your headers and ours, such as code=id or "d#=b-step#". Repeat it.'
    ),
]
PoolModel = Annotated[str | None, Option("--pool-model", help="GR or GPC, where no column says which.")]
PoolLayout = Annotated[
    str | None, Option("--pool-layout", help="testdesign (by position), mirt, shortirt or catsim.")
]
Config = Annotated[Path | None, Option("--config", help="A study file. Options override it.")]
Out = Annotated[Path | None, Option("--out", help="The folder for the results.")]
Overwrite = Annotated[bool | None, Option("--overwrite", help="Replace earlier results in that folder.")]
NoReport = Annotated[bool | None, Option("--no-report", help="Do not write report.html.")]
Examinees = Annotated[int | None, Option("--examinees", help="How many examinees to simulate.")]
Seed = Annotated[int | None, Option("--seed", help="The same seed gives the same results.")]
Workers = Annotated[int | None, Option("--workers", help="Processes to use. Results do not depend on it.")]
Resume = Annotated[bool | None, Option("--resume", help="Finish an interrupted run in that folder.")]
LowestCode = Annotated[
    int | None, Option("--lowest-code", help="What the responses write for the lowest score. Default: 0.")
]
Replay = Annotated[Path | None, Option("--responses", help="Recorded responses to replay.")]
StopSE = Annotated[
    float | None, Option("--stop-se", help="Stop below this SE; the length becomes the maximum.")
]
MinLength = Annotated[int | None, Option("--min-length", help="The fewest items before a stop.")]
ExposureMethod = Annotated[
    str | None, Option("--exposure-method", help="hard (the default), big-m, bayesian or price.")
]
ExposureState = Annotated[
    Path | None, Option("--exposure-state", help="Go on from an earlier run's exposure_state.json.")
]
