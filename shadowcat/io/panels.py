"""Multistage panels from a table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from shadowcat.adaptive.multistage.panels import FixedModule, Panels
from shadowcat.errors import InputError, unknown
from shadowcat.io.forms import ITEM
from shadowcat.io.tables.table import Source, read_table
from shadowcat.pool.pool import Pool

COLUMNS = ("module", "stage", "panel", "position", *ITEM)
ALSO_WRITTEN = ("form", "passage_id", "scored")  # by assemble
LAST_STAGE = 1000


def read_panels(source: Source, pool: Pool | None = None, routes: Iterable[Sequence[str]] = ()) -> Panels:
    """The panels in `source`, a table with the columns module, stage, item_id and perhaps panel.

    The `forms` table of `assemble` is one. Without a position column, a module's rows are in order. `routes`
    lists the allowed routes, each by its modules' names. With a `pool`, an item not in it is a fault.

    Example: `read_panels("forms.csv", pool, routes=[["router", "easy"], ["router", "hard"]])`.
    """
    table = read_table(source, "forms", COLUMNS)
    if (item := table.find(*ITEM)) is None:
        raise table.error(table.lacks(ITEM[0]))
    # A misspelt panel column would run the panels together, so without that column no other may be unknown.
    table.expect(COLUMNS[:2], [*COLUMNS, *ALSO_WRITTEN] if table.find("panel") is None else None)
    table.expect_rows("items")
    rows = pd.DataFrame(
        {
            "panel": "1" if table.find("panel") is None else table.labels("panel", "panel", unique=False),
            "module": table.labels("module", "module", unique=False),
            "stage": table.numbers("stage", required=True),
            "item": table.labels(item, "item", unique=False),
            "position": np.arange(len(table)),
        }
    )
    if table.find("position") is not None:
        rows["position"] = table.numbers("position", required=True)
    table.refuse()

    modules, keys = rows.groupby(["panel", "module"], sort=False), ["panel", "module"]
    faults: list[tuple[pd.Series, str | int, str]] = [
        (~rows["stage"].isin(range(1, LAST_STAGE + 1)), "stage", "a stage is a whole number from 1"),
        (rows["stage"] != modules["stage"].transform("first"), "stage", "this module began in another stage"),
        (rows.duplicated([*keys, "item"]), item, "the module has this item twice"),
        (rows.duplicated([*keys, "position"]), "position", "the module has this position twice"),
    ]
    for wrong, column, cause in faults:
        table.faults(wrong.to_numpy(), column, cause)
    if pool is not None:
        for n, row in enumerate(np.flatnonzero(~rows["item"].isin(pool.ids))):
            table.fault(row, item, unknown("item", rows["item"][row], pool.ids if n < 5 else ()))
    table.refuse()
    fixed = [
        FixedModule(
            str(name), int(part["stage"].iloc[0]), list(part.sort_values("position")["item"]), str(panel)
        )
        for (panel, name), part in modules
    ]
    try:
        return Panels(fixed, routes)
    except InputError as error:
        raise error.within(table.name) from None
