"""The settings that name a pool and a blueprint."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.errors import InputError
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.pools import Layout, read_pool
from shadowcat.io.study.reader import Study, StudyPath
from shadowcat.pool.pool import Pool


def _pairs(value: Any) -> Any:
    """The option's THEIRS=OURS, given once or more, as the study file's table."""
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple):
        return value
    columns: dict[str, str] = {}
    for pair in listed:
        theirs, equals, ours = (part.strip() for part in str(pair).rpartition("="))
        if not equals:
            raise InputError(f"write your header, = and ours, as in code=id, not {pair!r}")
        if columns.setdefault(theirs, ours) != ours:
            raise InputError(f"the column {theirs} is mapped twice")
    return columns


class PoolFormat(Study):
    """How to read a table of parameters."""

    scaling: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    pool_layout: Layout | None = None
    pool_model: Literal["GR", "GPC"] | None = None
    pool_columns: Annotated[dict[str, str], BeforeValidator(_pairs)] | None = None

    def format_arguments(self) -> dict[str, Any]:
        return {
            # Some formats need D to be stated.
            "scaling": self.scaling if "scaling" in self.model_fields_set else None,
            "layout": self.pool_layout,
            "model": self.pool_model,
            "columns": self.pool_columns,
        }


class PoolStudy(PoolFormat):
    pool: StudyPath
    attributes: StudyPath | None = None
    passages: StudyPath | None = None
    item_errors: StudyPath | None = None
    pool_steps: StudyPath | None = None

    def read_pool(self) -> Pool:
        return read_pool(
            self.pool,
            self.attributes,
            self.passages,
            errors=self.item_errors,
            steps=self.pool_steps,
            **self.format_arguments(),
        )


class DesignStudy(PoolStudy):
    constraints: StudyPath | None = None
    length: PositiveInt | None = None

    def read_blueprint(self) -> Blueprint | None:
        return None if self.constraints is None else read_blueprint(self.constraints)
