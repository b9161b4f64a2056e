"""The settings of `shadowcat shorten`."""

from typing import Annotated, Any

import pandas as pd
from pydantic import PlainValidator, PositiveFloat, PositiveInt, WithJsonSchema

from shadowcat.errors import InputError
from shadowcat.forms.short.shorten import PLACEMENTS
from shadowcat.forms.short.targets import finite
from shadowcat.io.examinees import read_thetas
from shadowcat.io.tables.table import Source, read_table
from shadowcat.named import setting
from shadowcat.studies.settings.base import (
    ReportSettings,
    StudyPath,
)
from shadowcat.studies.settings.export import ExportStudy


def _targets(value: Any) -> str | tuple[float, ...]:
    if isinstance(value, str) and value in PLACEMENTS:
        return value
    try:
        return tuple(finite(value.split(",") if isinstance(value, str) else value, "targets").tolist())
    except InputError:
        raise InputError(
            f"give {' or '.join(PLACEMENTS)}, or θ values such as -1,0,1.5; not {value!r}"
        ) from None


def read_target_curve(source: Source) -> pd.DataFrame:
    """The columns theta and information; the second may be headed mean_tif or tif, as in shortIRT."""
    table = read_table(source, "target", ["theta", "information", "mean_tif", "tif"])
    height = table.find("information", "mean_tif", "tif")
    table.expect(["theta"] if height is not None else ["theta", "information"])
    assert height is not None
    curve = {
        "theta": table.numbers("theta", required=True),
        "information": table.numbers(height, required=True),
    }
    table.faults(curve["information"] < 0, height, "information cannot be negative")
    if not len(table):
        table.fault(None, None, "there are no rows below the header")
    table.refuse()
    return pd.DataFrame(curve)


class ShortenStudy(ReportSettings, ExportStudy):
    method: str = setting("optimal, or greedy: bench, theta-target or isa.", "optimal", usual=True)
    aim: str | None = setting(
        "What optimal solves: population (the default), bench, theta-target or isa.", usual=True
    )
    thetas: StudyPath | None = setting(
        "The population's θ. Default: N(0, 1) on the pool's scale.", title="Examinee table"
    )
    theta_targets: (
        Annotated[
            str | tuple[float, ...],
            PlainValidator(_targets),
            WithJsonSchema({"type": ["string", "number", "array"], "items": {"type": "number"}}),
        ]
        | None
    ) = setting("For theta-target: equal, clusters, or θ values as -1,0,1.", title="θ targets")
    target_curve: StudyPath | None = setting("For isa: theta and mean information. Default: the pool's.")
    min_items: PositiveInt | None = setting("For isa: the fewest items.")
    time_limit: PositiveFloat | None = setting("In seconds. Default: 30.")

    def shorten_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `shorten` that the study sets."""
        given = self.given("length", "method", "aim", "theta_targets", "min_items", "time_limit")
        if self.thetas is not None:
            given["thetas"] = read_thetas(self.thetas)
        if self.target_curve is not None:
            given["target_curve"] = read_target_curve(self.target_curve)
        return given | self.conversion_arguments()
