"""The settings of `generate`, and the files that it writes."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, NonNegativeInt, PlainValidator, PositiveInt

from shadowcat.errors import InputError, refuse
from shadowcat.io.results import claimed
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.pool.generator import Attribute, Levels, Numeric, generate_pool
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.parts import build
from shadowcat.studies.settings.reader import Study, StudyPath

FILES = ("pool", "attributes", "passages")


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().removeprefix("-").isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{text.strip()!r} is not a number") from None


def _levels(value: Any) -> Levels:
    """A list, a table of shares, or text: `a,b,c` or `a:0.7,b:0.3`."""
    if isinstance(value, dict):
        return {level: _number(str(share)) for level, share in value.items()}
    if isinstance(value, list):
        return value
    parts = [part.partition(":") for part in str(value).split(",")]
    levels = [level.strip() for level, _, _ in parts]
    if not all(levels) or len(set(levels)) < len(levels) or len({colon for _, colon, _ in parts}) > 1:
        raise InputError(f"write {value!r} as different levels, like a,b or a:0.7,b:0.3")
    return dict(zip(levels, (_number(part[2]) for part in parts), strict=True)) if parts[0][1] else levels


def _attribute(value: Any) -> Attribute:
    """Levels; or a numeric attribute, as a table with a mean or as text: `normal(60, 15, minimum=10)`."""
    if isinstance(value, str) and (call := re.fullmatch(r"\s*(\w+)\((.*)\)\s*", value)):
        first, named = call[2].split(",")[:2], [part.partition("=") for part in call[2].split(",")[2:]]
        if call[1] != "normal" or len(first) < 2 or not all(sign for _, sign, _ in named):
            raise InputError(f"write {value!r} as normal(mean, sd), with any other setting like minimum=10")
        value = {"mean": first[0], "sd": first[1]} | {name.strip(): text for name, _, text in named}
    if isinstance(value, dict) and "mean" in value:
        return build(Numeric, {name: _number(str(number)) for name, number in value.items()})
    return _levels(value)


def _attributes(value: Any) -> dict[str, Attribute]:
    """A table by name, or options such as `AREA=a,b,c`."""
    if not isinstance(value, dict):
        pairs = [str(text).partition("=") for text in (value if isinstance(value, list) else [value])]
        refuse(f"write {name!r} as NAME=a,b,c or NAME=normal(60,15)" for name, sign, _ in pairs if not sign)
        value = {name.strip(): text for name, _, text in pairs}
        if len(value) < len(pairs):
            raise InputError("an attribute is given twice")
    return {name: _attribute(spec) for name, spec in value.items()}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else str(value).split(",")


class GenerateStudy(Study):
    items: PositiveInt
    out: StudyPath
    models: Annotated[Any, PlainValidator(_levels)] = "4PL"
    correlation: float = 0.0
    categories: Annotated[tuple[int, ...], BeforeValidator(_listed)] = (4,)
    attribute: Annotated[Any, PlainValidator(_attributes)] = None
    passage_count: NonNegativeInt = 0
    standalone: NonNegativeInt = 0
    passage_attribute: Annotated[Any, PlainValidator(_attributes)] = None
    seed: NonNegativeInt = 0
    overwrite: bool = False

    def run(self) -> tuple[Pool, list[Path]]:
        """The pool, and the files that it is now in."""
        with claimed(self.out, self.overwrite, tables=FILES):
            pool = generate_pool(
                self.items,
                self.models,
                correlation=self.correlation,
                categories=self.categories,
                attributes=self.attribute,
                passages=self.passage_count,
                standalone=self.standalone,
                passage_attributes=self.passage_attribute,
                seed=self.seed,
            )
            tables = pool_tables(pool)
            for name in FILES:
                if name in tables:
                    write_csv(tables[name], self.out / f"{name}.csv")
                else:
                    (self.out / f"{name}.csv").unlink(missing_ok=True)  # it described the pool just replaced
        return pool, [self.out / f"{name}.csv" for name in tables]


def pool_tables(pool: Pool) -> dict[str, pd.DataFrame]:
    """The parameters in TestDesign's layout, and the attribute tables that hold anything."""
    items = pool.items
    cells = np.column_stack(
        [
            np.where(np.isin(items.model, ["1PL", "PC"]), np.nan, items.a[:, 0]),
            items.b,
            np.where(np.isin(items.model, ["3PL", "4PL"]), items.c, np.nan),
            np.where(items.model == "4PL", items.d, np.nan),
        ]
    )
    cells = np.take_along_axis(cells, np.isnan(cells).argsort(axis=1, kind="stable"), axis=1)
    parameters = {f"PAR{n}": column for n, column in enumerate(cells.T, 1) if not np.isnan(column).all()}
    tables = {"pool": pd.DataFrame({"ID": pool.ids, "MODEL": items.model, **parameters})}
    if len((attributes := pool.attributes.frame.drop(columns="INDEX")).columns) > 1:
        tables["attributes"] = attributes
    if len(pool.passages):
        tables["passages"] = pool.passages.frame.drop(columns="STINDEX")
    return tables
