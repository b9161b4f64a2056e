"""The settings of `shadowcat shorten`."""

from typing import Annotated, Any

import pandas as pd
from pydantic import PlainValidator, PositiveFloat, PositiveInt

from shadowcat.errors import InputError
from shadowcat.forms.short.shorten import PLACEMENTS
from shadowcat.forms.short.targets import finite
from shadowcat.io.examinees import read_thetas
from shadowcat.io.tables.table import Source, read_table
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.reader import StudyPath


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


class ShortenStudy(DesignStudy):
    out: StudyPath
    overwrite: bool = False
    no_report: bool = False
    method: str = "optimal"
    aim: str | None = None
    thetas: StudyPath | None = None
    theta_targets: Annotated[str | tuple[float, ...], PlainValidator(_targets)] | None = None
    target_curve: StudyPath | None = None
    min_items: PositiveInt | None = None
    time_limit: PositiveFloat | None = None

    def shorten_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `shorten` that the study sets."""
        names = ("length", "method", "aim", "theta_targets", "min_items", "time_limit")
        given = {name: getattr(self, name) for name in names}
        given["thetas"] = self.thetas and read_thetas(self.thetas)
        given["target_curve"] = self.target_curve and read_target_curve(self.target_curve)
        return {name: value for name, value in given.items() if value is not None}
