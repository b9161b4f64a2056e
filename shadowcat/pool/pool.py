"""An item pool: parameters, attributes and passages, joined on their IDs."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools, Ints
from shadowcat.errors import Fault, InputError, counted, refuse, unknown
from shadowcat.irt.items import Items
from shadowcat.pool.attributes import Attributes, Passages, column_name

NO_PASSAGE = ("", "NA", "N/A", "n/a")


class Pool:
    """The `items` in pool order, with their `ids`, which are 1, 2, 3, ... unless given.

    `attributes` has one row an item: matched on its ID column if it has one, else in pool order. An STID
    column names each item's passage. `passages` has one row a passage, with an STID column. `origin` says
    where the items came from, for `describe`. `item_errors` holds the standard errors of the parameters.
    Without `items`, the pool is classical: it has IDs and attributes, and serves only to assemble forms.

    Example: `Pool(Items.of(b=[-1.0, 0.5]), ["Q1", "Q2"])`.
    """

    def __init__(
        self,
        items: Items | None,
        ids: Iterable[object] | None = None,
        attributes: pd.DataFrame | None = None,
        passages: pd.DataFrame | None = None,
        item_errors: Items | None = None,
        *,
        origin: str = "",
    ) -> None:
        self.origin = origin
        self._items = items
        # Field-test items that were read without parameters and hold stand-ins: where each is, by position.
        self.uncalibrated: dict[int, Fault] = {}
        self.item_errors = item_errors  # standard errors, laid out like the parameters
        names = range(1, len(items or ()) + 1) if ids is None else ids
        self.ids = np.array([_id_text(name) for name in names], dtype=object)
        if not (size := len(self.ids if items is None else items)) or len(self.ids) != size:
            raise InputError(f"a pool needs items, each with an ID: got {size} and {len(self.ids)} IDs")
        refuse(f"item number {n} has a blank ID" for n, name in enumerate(self.ids, 1) if not name.strip())
        refuse(_repeats("item", self.ids))
        if item_errors is not None and item_errors.b.shape != self.items.b.shape:
            raise InputError("the standard errors need the same items and steps as the parameters")
        refuse(f"item {self.ids[item]}: {cause}" for item, _, cause in (items.faults() if items else ()))
        self.attributes = Attributes(self._item_table(attributes), "ID")
        self.passages = self._passage_table(passages)

    @property
    def items(self) -> Items:
        if self._items is None:
            raise InputError(
                "this needs item parameters, and the pool has none. It can be assembled into forms with a "
                "target on a sum or a mean, under rules on its attributes"
            )
        return self._items

    @property
    def is_classical(self) -> bool:
        return self._items is None

    @property
    def scaling(self) -> float | None:
        return None if self._items is None else self._items.scaling

    @property
    def points(self) -> Ints:
        """Each item's highest score; 0 in a classical pool, which does not say."""
        return np.zeros(len(self), dtype=int) if self._items is None else self._items.max_score

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Pool({len(self)} item{'s' * (len(self) != 1)}, {counted(len(self.passages), 'passage')})"

    def describe(self) -> str:
        """One line: the items of each model, D, and what each column of the file was read as.

        Example: `print(pool.describe())` gives `Pool: 2 items (2 1PL); D = 1; from p.csv; columns id, b`.
        """
        if self.is_classical:
            return "; ".join(
                filter(
                    None, [f"Pool: {len(self)} item{'s' * (len(self) != 1)} without parameters", self.origin]
                )
            )
        kinds = []
        for model, count in sorted(
            Counter(np.delete(self.items.model, list(self.uncalibrated)).tolist()).items()
        ):
            categories = self.items.max_score[self.items.model == model] + 1
            fewest, most = categories.min(), categories.max()
            span = f"{most}" if fewest == most else f"{fewest} to {most}"
            kinds.append(f"{count} {model}" + (f" with {span} categories" if most > 2 else ""))
        size = f"{len(self)} item{'s' * (len(self) > 1)} ({', '.join(kinds)})"
        passages = f" and {counted(len(self.passages), 'passage')}" if len(self.passages) else ""
        blank = f"{len(self.uncalibrated)} without parameters" if self.uncalibrated else ""
        parts = [f"Pool: {size}{passages}", blank, f"D = {self.items.scaling:g}", self.origin]
        return "; ".join(filter(None, parts))

    def _item_table(self, given: pd.DataFrame | None) -> pd.DataFrame:
        table = pd.DataFrame({"ID": self.ids}) if given is None else given.rename(columns=column_name)
        refuse(_repeats("attribute", table.columns))
        if "ID" in table:
            listed = [_id_text(name) for name in table["ID"]]
            refuse(_repeats("in the attributes, item", listed))
            have, want = set(listed), set(self.ids)
            refuse(
                [f"item {i} has no row in the attributes" for i in self.ids if i not in have]
                + [f"item {i} has attributes but is not in the pool" for i in listed if i not in want]
            )
            table = table.set_axis(pd.Index(listed)).loc[self.ids]
        elif len(table) != len(self):
            raise InputError(f"the attributes have {len(table)} rows and no ID, the pool {len(self)} items")
        table = table.reset_index(drop=True).assign(ID=self.ids, INDEX=np.arange(1, len(self) + 1))
        if "STID" in table:
            names = [None if pd.isna(s) or str(s) in NO_PASSAGE else _id_text(s) for s in table["STID"]]
            table["STID"] = pd.Series(names, dtype=object)
        return table

    def _passage_table(self, given: pd.DataFrame | None) -> Attributes:
        used = list(dict.fromkeys(self.attributes.frame.get("STID", pd.Series([])).dropna()))
        table = pd.DataFrame({"STID": used}) if given is None else given.rename(columns=column_name)
        if "STID" not in table:
            raise InputError("the passage table needs an STID column")
        refuse(_repeats("passage attribute", table.columns))
        names = [_id_text(name) for name in table["STID"]]
        listed = set(names)
        refuse(f"passage number {n} has no STID" for n, name in enumerate(names, 1) if name in NO_PASSAGE)
        refuse(_repeats("passage", names))
        refuse(f"passage {s} has items but no row in the passage table" for s in used if s not in listed)
        table = table.reset_index(drop=True)
        return Passages(table.assign(STID=names, STINDEX=np.arange(1, len(table) + 1)), self.attributes)

    @cached_property
    def passage_of(self) -> Ints:
        """Each item's passage, as a row of `passages`; -1 for a standalone item."""
        if "STID" not in self.attributes.frame:
            return np.full(len(self), -1)
        return pd.Index(self.passages.ids).get_indexer(self.attributes.frame["STID"])

    @cached_property
    def passage_items(self) -> list[Ints]:
        """The pool positions of each passage's items."""
        sizes = np.bincount(self.passage_of + 1, minlength=len(self.passages) + 1)
        return np.split(np.argsort(self.passage_of, kind="stable"), sizes.cumsum()[:-1])[1:]

    def index(self, ids: Iterable[object]) -> Ints:
        """The pool positions of these item IDs."""
        return self.attributes.index(ids)

    def mask(self, ids: Iterable[object]) -> Bools:
        """The items named, where a passage ID stands for all its items."""
        chosen = np.zeros(len(self), dtype=bool)
        for name in map(str, [ids] if isinstance(ids, str) else ids):
            if name in self.attributes.row_of:
                chosen[self.attributes.row_of[name]] = True
            elif name in self.passages.row_of:
                chosen[self.passage_items[self.passages.row_of[name]]] = True
            else:
                raise InputError(unknown("item or passage", name, [*self.ids, *self.passages.ids]))
        return chosen


def _id_text(value: object) -> str:
    """pandas turns a column of whole numbers with gaps into floats."""
    if not isinstance(value, str) and pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _repeats(kind: str, names: Iterable[str]) -> list[str]:
    return [f"{kind} {name} appears {count} times" for name, count in Counter(names).items() if count > 1]
