"""Item parameters as a file gives them, each with the cell that it came from."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError, unknown
from shadowcat.io.limits import MAX_CELLS, MAX_STEPS, within
from shadowcat.io.tables.cells import Texts
from shadowcat.io.tables.table import Row, Table, key
from shadowcat.irt.items import Items
from shadowcat.irt.models import FAMILIES

ITEM_ID = ("id", "item_id", "item", "item_name", "name", "label", "")
MODELS = {
    **{spelling: name for name in FAMILIES for spelling in (name.lower(), f"{name.lower()}m")},
    **dict(zip("123456", ("1PL", "2PL", "3PL", "PC", "GPC", "GR"), strict=True)),  # TestDesign's codes
    "rasch": "1PL",
    "graded": "GR",
}


@dataclass(eq=False)
class Parameters:
    """NaN stands for a parameter that the item's model lacks. An empty model is the simplest that fits."""

    table: Table
    ids: Texts | None
    model: Texts
    a: Floats  # (items, 1), or a slope for each step
    b: Floats  # (items, steps)
    c: Floats
    d: Floats
    # Each parameter's column in the table; for a and b, any shape that broadcasts to b's.
    places: dict[str, Any] = field(default_factory=dict)
    logit_source: str = ""  # the program, if its format fixes D at 1
    remark: str = ""  # what else the file holds, for the line that says what was read

    def items(self, scaling: float | None) -> Items:
        """Raises every fault of the table."""
        if self.logit_source and scaling not in (None, 1):
            raise self.table.error(
                f"{self.logit_source} writes its parameters with D = 1, so a scaling of "
                f"{scaling:g} would change every item; leave the scaling out"
            )
        a, c, d = (np.where(np.isnan(x), usual, x) for x, usual in ((self.a, 1), (self.c, 0), (self.d, 1)))
        simplest = Items.of(a=a, b=self.b, c=c, d=d, scaling=1.0 if scaling is None else scaling)
        # A common slope other than 1 is still a slope.
        sloped = np.isin(self.model, ["1PL", "PC"]) & (a != 1).any(axis=1)
        model = np.where(sloped, np.where(self.model == "PC", "GPC", "2PL"), self.model)
        model = np.where(model == "", simplest.model, model).astype(str)
        items = Items(model, simplest.a, simplest.b, c, d, simplest.scaling)
        # Where the model's cell is at fault, nothing is known of what the others mean.
        has_models = self.table.find("model") is not None
        with np.errstate(all="ignore"):
            faults = list(items.faults())
        faulty = {item for item, _, _ in faults if self.table.has_fault(item)}
        for item, parameter, cause in faults:
            if not (has_models and self.model[item] == "" and item in faulty):
                self.fault(item, parameter, cause)
        self.table.refuse()
        return items

    def fault(self, item: Row, parameter: str, cause: str) -> None:
        place = self.places.get(parameter)
        if place is not None and parameter in "ab":
            place = np.broadcast_to(place, self.b.shape)[item, self._suspect_step(item, parameter)]
        name = item + 1 if self.ids is None else self.ids[item]
        self.table.fault(item, None if place is None else int(place), f"item {name}: {cause}")

    def faults(self, items: ArrayLike, parameter: str, cause: str) -> None:
        for item in np.flatnonzero(items):
            self.fault(item, parameter, cause)

    def _suspect_step(self, item: Row, parameter: str) -> int:
        if parameter == "a":
            return int(np.argmax(~(self.a[item] > 0)))
        b = self.b[item]
        suspect = ~np.isfinite(b) & (np.isinf(b) | (np.cumsum(~np.isnan(b[::-1]))[::-1] > 0))
        suspect[1:] |= (b[1:] < b[:-1]) & (self.model[item] == "GR")
        return int(np.argmax(suspect))


def population(mean: str, variance: str) -> str:
    """A calibration's population is a fact about its sample, so it is stated and the prior is left alone."""
    return f"its population (mean {mean[:7]}, variance {variance[:7]}) does not set the prior"


def item_ids(table: Table) -> Texts | None:
    place = table.find(*ITEM_ID)
    return None if place is None else table.labels(place, "item")


def model_named(name: str) -> str:
    if key(name) not in MODELS or (name[0].isdigit() and not name.isalnum()) or name[0] == "-":
        raise InputError(unknown("model", name, FAMILIES) if name else "the model is missing")
    return MODELS[key(name)]


def models(table: Table, place: int) -> Texts:
    """Empty where the cell is at fault."""
    rows, names = pd.factorize(table.text(place))
    found, causes = np.full(len(names), "", dtype=object), dict[int, str]()
    for n, name in enumerate(names):
        try:
            # Suggestions are slow, so only the first few get one.
            found[n] = model_named(name) if len(causes) < 50 else MODELS[key(name)]
        except (InputError, KeyError) as error:
            causes[n] = str(error)
    for row in np.flatnonzero(found[rows] == ""):
        table.fault(row, place, causes[rows[row]])
    return found[rows]


def numbered(table: Table, stem: str, first: int = 1) -> list[int]:
    """The places of the columns b1, b2, ... in the order of their numbers."""
    found = {m[1] for name in table.header if (m := re.fullmatch(rf"{stem}(\d{{1,9}})", key(name)))}
    last = min(max(map(int, found), default=first - 1), first + len(found))  # enough to show a gap
    names = [f"{stem}{n}" for n in range(first, last + 1)]
    table.expect(names)
    return [place for name in names if (place := table.find(name)) is not None]


def matrix(table: Table, places: list[int] | Ints) -> Floats:
    within(MAX_STEPS + 1, len(places), "parameter columns", table.name)
    within(MAX_CELLS // 10, len(places) * len(table), "parameter cells", table.name)
    return np.array([table.numbers(int(place)) for place in places]).reshape(len(places), len(table)).T


def trimmed(steps: Floats) -> Floats:
    """Without the columns that no item uses."""
    return steps[:, : np.flatnonzero(~np.isnan(steps).all(axis=0)).max(initial=0) + 1]


def difficulties(slope: Floats, intercept: Floats) -> Floats:
    """b in a(θ - b), from aθ + intercept. An impossible slope is left for `Items.faults` to name."""
    with np.errstate(all="ignore"):
        return -intercept / np.where((slope > 0) & (slope < np.inf), slope, 1) + 0.0
