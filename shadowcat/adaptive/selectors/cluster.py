"""Choose a cluster of items, and then an item in it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shadowcat.adaptive.selectors.information import MaxInfo
from shadowcat.adaptive.selectors.stratified import even_groups
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Ints
from shadowcat.errors import InputError, refuse, require_choice
from shadowcat.pool.pool import Pool

DEFAULT_BANDS = 10


@dataclass(frozen=True)
class Cluster(MaxInfo):
    """The most informative item of the best cluster that has any left (Meneghetti and Aquino).

    `clusters` is an attribute's name, or one label an item. The default is the CLUSTER attribute, or ten
    bands of difficulty in a pool without one. `method` values a cluster by its best item, its sum or its
    mean. Where all that is left of it is over quota, `r_control` takes the most informative item
    ("passive") or the least exposed ("aggressive").

    `r_max` and `update_every` set that quota, as in `MaxInfo`.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.Cluster("TOPIC", method="cluster_info"))
    """

    name: ClassVar[str] = "cluster"
    clusters: str | tuple[Any, ...] | None = None
    method: str = "item_info"
    r_control: str = "passive"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.clusters, str | None):
            object.__setattr__(self, "clusters", tuple(self.clusters))
        object.__setattr__(self, "method", str(self.method).replace("-", "_"))
        require_choice("cluster method", self.method, ("item_info", "cluster_info", "weighted_info"))
        require_choice("r_control", self.r_control, ("passive", "aggressive"))

    def check(self, pool: Pool, length: int) -> None:
        labels = self._labels(pool)
        if len(labels) != len(pool):
            raise InputError(f"there are {len(labels)} cluster labels, but the pool has {len(pool)} items")
        refuse(f"item {item} has no cluster" for item in pool.ids[labels < 0])

    def _labels(self, pool: Pool) -> Ints:
        """Numbered from 0 in order of appearance; -1 for a blank."""
        if isinstance(self.clusters, tuple):
            return pd.factorize(np.array([None if c == "" else c for c in self.clusters], dtype=object))[0]
        if self.clusters is None and not pool.attributes.has("CLUSTER"):
            return pd.factorize(even_groups(pool.items.difficulty, DEFAULT_BANDS))[0]
        return pool.attributes.codes(self.clusters or "CLUSTER")

    def mask(self, state: State) -> Bools:
        labels = self._labels(state.pool)
        order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
        starts = sizes.cumsum() - sizes
        combine = np.maximum if self.method == "item_info" else np.add
        merit = combine.reduceat(state.information()[:, order], starts, axis=1)
        if self.method == "weighted_info":
            merit /= sizes
        merit[~np.logical_or.reduceat(state.available[:, order], starts, axis=1)] = -np.inf
        left = state.available & (labels == merit.argmax(axis=1)[:, None])
        if (under_quota := super().mask(state)) is None:
            return left
        allowed = left & under_quota
        if self.r_control == "aggressive":
            least_exposed = np.where(left, state.usage.counts, np.inf).argmin(axis=1)
            left &= np.arange(len(labels)) == least_exposed[:, None]
        return np.where(allowed.any(axis=1, keepdims=True), allowed, left)
