"""The study keys that say how θ is estimated and reported."""

from typing import Annotated, Any

from pydantic import PlainValidator

from shadowcat.errors import InputError
from shadowcat.irt.estimators import Estimator
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.studies.settings.parts import build, part
from shadowcat.studies.settings.reader import Study


def table_of(kind: type[Any], short: str | None = None) -> PlainValidator:
    """A settings object from a table, or from the value of its `short` key alone."""

    def validate(value: Any) -> Any:
        if isinstance(value, kind):
            return value
        if not isinstance(value, dict) and (short is None or isinstance(value, bool)):
            raise InputError(f"needs a table of settings, not {value!r}")
        return build(kind, value if isinstance(value, dict) else {str(short): value})

    return PlainValidator(validate)


class EstimationSettings(Study):
    estimator: Annotated[Estimator, part(Estimator)] | None = None
    prior: Annotated[Prior, part(Prior)] | None = None
    grid: Annotated[Grid, table_of(Grid)] | None = None
