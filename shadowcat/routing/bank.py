"""Every pool of the year end to end, so that responses and overlap can cross from one to another."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.errors import InputError
from shadowcat.irt.items import Items
from shadowcat.pool.pool import Pool


class Bank:
    """An ID that stands in two pools has a place, and parameters, in each, but one code.

    The arrays by place have a last entry of -1, so that the -1 which pads a short test stays -1.
    """

    def __init__(self, pools: Iterable[Pool]) -> None:
        self.pools = list(dict.fromkeys(pools))
        ends = np.cumsum([len(pool) for pool in self.pools])
        self.places = {
            pool: np.arange(end - len(pool), end) for pool, end in zip(self.pools, ends, strict=True)
        }
        self.items = Items.joined([pool.items for pool in self.pools])
        self.ids = np.concatenate([pool.ids for pool in self.pools])
        passages = [np.append(pool.passages.ids, np.array([None]))[pool.passage_of] for pool in self.pools]
        self.item_code = np.append(pd.factorize(self.ids)[0], -1)
        self.passage_code = np.append(pd.factorize(np.concatenate(passages))[0], -1)

    @cached_property
    def pool(self) -> Pool:
        """Each item ID once, in the order of the codes: what a table of responses is read against."""
        first = np.unique(self.item_code[:-1], return_index=True)[1]
        return Pool(self.items.subset(first), self.ids[first])

    def codes(self, pool: Pool) -> Ints:
        return self.item_code[self.places[pool]]

    def require_same_items(self) -> None:
        """Pools that each number their items from 1 would be taken to share them."""
        items, first = self.items, self.pool.items.subset(self.item_code[:-1])
        differs = ~np.isclose(items.b, first.b, atol=1e-3, equal_nan=True).all(axis=1)
        if len(names := pd.unique(self.ids[differs])):
            raise InputError(
                f"{len(names)} item IDs, such as {names[0]}, stand in several pools with other difficulties. "
                "Overlap control and replay take each ID for one item. If they are different items, rename "
                "them; if they are the same, set `recalibrated` to true"
            )

    def place(self, pool: Pool, item: Ints) -> Ints:
        """Positions in a pool as places in the bank."""
        return np.append(self.places[pool], -1)[item]

    def last_met(self, pool: Pool, given: list[tuple[int, Ints]], n: int) -> tuple[Ints, Ints]:
        """For n examinees and each item of a pool: the last test that held it, and that held its passage.

        `given` lists, in order of time, a test and the places given in it. 0 stands for never.
        """

        def by(code: Ints) -> Ints:
            last = np.zeros((n, code.max() + 2), dtype=np.int8)
            for test, places in given:
                np.put_along_axis(last, code[places], test, axis=1)
            last[:, -1] = 0
            return last[:, code[self.places[pool]]]

        return by(self.item_code), by(self.passage_code)
