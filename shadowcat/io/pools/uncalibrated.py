"""Field-test items whose parameters are blank. They get stand-ins, which no score ever uses."""

import numpy as np

from shadowcat.arrays import Bools, Ints
from shadowcat.errors import Fault
from shadowcat.io.limits import MAX_STEPS
from shadowcat.io.pools.columns import CATEGORY_COUNTS
from shadowcat.io.pools.parameters import Parameters


def stand_in(found: Parameters, model: str | None) -> dict[int, Fault]:
    """Fills in each row without a slope or a difficulty. Returns the fault that each would be, if scored.

    A stand-in is an item of median slope and difficulty, so it leaves the pool's range of θ as it is.
    """
    table = found.table
    blank = np.asarray(np.isnan(found.a).all(axis=1) & np.isnan(found.b).all(axis=1))
    if blank.all() or not blank.any():
        return {}
    items = np.flatnonzero(blank)
    table.withdraw(items, lambda fault: fault.cause.endswith("is missing"))
    steps = _steps(found, blank)[items]
    wider = (0, 0), (0, max(0, steps.max() - found.b.shape[1]))
    found.a = np.pad(found.a, wider, mode="edge") if found.a.shape[1] > 1 else found.a
    found.b = np.pad(found.b, wider, constant_values=np.nan)
    if np.shape(found.places.get("b", 0))[-1:] not in ((), (1,)):
        found.places["b"] = np.pad(np.atleast_2d(found.places["b"]), wider, mode="edge")
    found.a[items] = np.median(np.nan_to_num(found.a[~blank, 0], nan=1))
    step = np.arange(found.b.shape[1])
    spread = step - (steps[:, None] - 1) / 2
    found.b[items] = np.where(step < steps[:, None], np.nanmedian(found.b) + 0.1 * spread, np.nan)
    found.c[items] = found.d[items] = np.nan
    found.model[items] = np.where(steps > 1, model or "GPC", "")
    names = items + 1 if found.ids is None else found.ids[items]
    causes = (f"item {name} has no parameters" for name in names)
    return {int(item): table.fault_at(item, None, cause) for item, cause in zip(items, causes, strict=True)}


def _steps(found: Parameters, blank: Bools) -> Ints:
    """Each item's highest score: by its count of categories, else by its model, else the pool's highest."""
    table, most = found.table, (~np.isnan(found.b)).sum(axis=1).max()
    model = found.model.astype(str)
    steps = np.select([np.char.endswith(model, "PL"), model == ""], [1, most], max(most, 2))
    if (place := table.find(*CATEGORY_COUNTS)) is None:
        return steps
    stated = table.numbers(place) - 1
    usable = np.isin(stated, np.arange(1, MAX_STEPS + 1))
    return np.where(blank & usable, stated, steps).astype(int)
