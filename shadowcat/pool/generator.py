"""Synthetic item pools."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shadowcat.arrays import Floats
from shadowcat.errors import InputError, refuse, unknown
from shadowcat.irt.items import Items
from shadowcat.irt.models import FAMILIES
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool

MAX_ITEMS = 200_000  # the most that a pool file may hold
MAX_CATEGORIES = 20
RESERVED = ("ID", "INDEX", "STID", "STINDEX")


@dataclass(frozen=True)
class Numeric:
    """A normal attribute with this `mean` and `sd`, for `generate_pool`.

    It is clipped to `minimum` and `maximum`, and rounded to `decimals`. `correlation` ties it to the slope,
    as when the most discriminating items take longest.

    Example: `Numeric(60, 15, minimum=10, decimals=0)`.
    """

    mean: float = 0.0
    sd: float = 1.0
    minimum: float = -np.inf
    maximum: float = np.inf
    decimals: int = 2
    correlation: float = 0.0

    def __post_init__(self) -> None:
        if not (np.isfinite(self.mean) and 0 <= self.sd < np.inf):
            raise InputError(
                f"a numeric attribute needs a mean and an sd of 0 or more, not {self.mean}, {self.sd}"
            )
        if not self.minimum <= self.maximum:
            raise InputError(f"the minimum {self.minimum} is above the maximum {self.maximum}")
        if self.decimals not in range(-9, 16):
            raise InputError(f"decimals must be a whole number from -9 to 15, not {self.decimals}")
        _check_correlation(self.correlation)

    def draw(self, rng: np.random.Generator, slope: Floats) -> NDArray[Any]:
        spread = slope.std()
        tied = (slope - slope.mean()) / spread if spread > 0 else rng.standard_normal(len(slope))
        values = self.mean + self.sd * _correlated(rng, tied, self.correlation)
        values = values.clip(self.minimum, self.maximum).round(int(self.decimals))
        return values.astype(int) if self.decimals <= 0 else values


Levels = Sequence[Any] | Mapping[Any, float]  # equally common, or each with its share
Attribute = Levels | Numeric


def generate_pool(
    items: int,
    model: str | Sequence[str] | Mapping[str, float] = "4PL",
    *,
    correlation: float = 0.0,
    categories: int | Sequence[int] = 4,
    attributes: Mapping[str, Attribute] | None = None,
    passages: int = 0,
    standalone: int = 0,
    passage_attributes: Mapping[str, Attribute] | None = None,
    seed: int = 0,
) -> Pool:
    """A synthetic pool of so many `items`, with a ~ N(1.2, 0.25), b ~ N(0, 1), c ~ N(0.25, 0.02)
    and d ~ U(0.94, 1).

    `model` is one model or a mix, such as `{"3PL": 0.8, "GPC": 0.2}`. `correlation` is that of a and b.
    `categories` is the number of scores of a polytomous item, or several numbers to mix. An attribute is a
    list of levels, levels with their shares, or a `Numeric`. With `passages`, all items but the last
    `standalone` are split evenly among them, and they get `passage_attributes`. The same `seed` gives the
    same pool. Adding to `attributes` changes no parameter and no other attribute.

    Example: `generate_pool(400, "3PL", attributes={"AREA": ["algebra", "geometry"]}, seed=1)`.
    """
    counts = [categories] if isinstance(categories, int | np.integer) else list(categories)
    refuse(_faults(items, counts, passages, standalone, bool(passage_attributes), seed))
    _check_correlation(correlation)
    mix = [model] if isinstance(model, str) else model
    models = np.char.upper(_allot("model", mix, items, seed).astype(str))
    refuse(unknown("model", str(name), FAMILIES) for name in np.unique(models) if name not in FAMILIES)
    scores = _allot("categories", counts, items, seed).astype(int)
    steps = np.where(np.char.endswith(models, "PL"), 1, scores - 1)
    parameters = _parameters(models, steps, correlation, _rng(seed, "parameters"))

    ids, slope = _labels("I", items), parameters.a[:, 0]
    table = pd.DataFrame({"ID": ids})
    passage_table = None
    if passages:
        names, in_passages = _labels("P", passages), items - standalone
        passage_of = np.arange(in_passages) * passages // in_passages
        table["STID"] = [names[number] for number in passage_of] + [None] * standalone
        mean_slope = np.bincount(passage_of, slope[:in_passages]) / np.bincount(passage_of)
        columns = _columns("passage", passage_attributes, mean_slope, seed)
        passage_table = pd.DataFrame({"STID": names, **columns})
    return Pool(parameters, ids, table.assign(**_columns("item", attributes, slope, seed)), passage_table)


def _faults(
    items: int, categories: list[int], passages: int, standalone: int, described: bool, seed: int
) -> Iterator[str]:
    if not 1 <= items <= MAX_ITEMS:
        yield f"a synthetic pool has 1 to {MAX_ITEMS:,} items, not {items:,}"
    if not all(2 <= count <= MAX_CATEGORIES for count in categories):
        yield f"an item has 2 to {MAX_CATEGORIES} categories, not {', '.join(map(str, categories))}"
    if min(passages, standalone) < 0:
        yield "the numbers of passages and standalone items must be 0 or more"
    if passages and passages + standalone > items:
        wanted = f"{passages} passages and {standalone} standalone items"
        yield f"{wanted} need at least {passages + standalone} items, but the pool has {items}"
    if described and passages <= 0:
        yield "passage attributes need passages"
    if seed < 0:
        yield f"the seed must be 0 or more, not {seed}"


def _check_correlation(correlation: float) -> None:
    if not -1 <= correlation <= 1:
        raise InputError(f"a correlation must be from -1 to 1, not {correlation}")


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, *purpose.encode()])


def _labels(prefix: str, count: int) -> list[str]:
    width = len(str(count))
    return [f"{prefix}{number:0{width}}" for number in range(1, count + 1)]


def _correlated(rng: np.random.Generator, z: Floats, correlation: float) -> Floats:
    return correlation * z + np.sqrt(1 - correlation**2) * rng.standard_normal(len(z))


def _allot(name: str, levels: Levels, count: int, seed: int) -> NDArray[Any]:
    """The levels in random order, each as near its share as whole numbers allow."""
    shares = np.array(list(levels.values()), float) if isinstance(levels, Mapping) else np.ones(len(levels))
    if isinstance(levels, str) or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise InputError(f"{name} needs a list of levels, or levels with shares of 0 or more, not {levels!r}")
    ends = np.rint(shares.cumsum() / shares.sum() * count).astype(int)
    order = _rng(seed, name).permutation(np.repeat(np.arange(len(shares)), np.diff(ends, prepend=0)))
    return pd.Series(list(levels)).to_numpy()[order]


def _parameters(
    models: NDArray[np.str_], steps: NDArray[Any], correlation: float, rng: np.random.Generator
) -> Items:
    count = len(models)
    z = rng.standard_normal(count)
    while (flat := 1.2 + 0.25 * z <= 0).any():
        z[flat] = rng.standard_normal(flat.sum())
    location = _correlated(rng, z, correlation)
    c, d = rng.normal(0.25, 0.02, count).clip(0), rng.uniform(0.94, 1, count)
    # Steps rise by 0.4 to 1.2 each and average to the item's location.
    offsets = rng.uniform(0.4, 1.2, (count, steps.max())).cumsum(axis=1)
    offsets[np.arange(steps.max()) >= steps[:, None]] = np.nan
    return Items.of(
        a=np.where(np.isin(models, ["1PL", "PC"]), 1.0, 1.2 + 0.25 * z),
        b=location[:, None] + (offsets - np.nanmean(offsets, axis=1, keepdims=True)),
        c=np.where(np.isin(models, ["3PL", "4PL"]), c, 0.0),
        d=np.where(models == "4PL", d, 1.0),
        model=models,
    )


def _columns(
    kind: str, wanted: Mapping[str, Attribute] | None, slope: Floats, seed: int
) -> dict[str, NDArray[Any]]:
    columns = {}
    for given, attribute in (wanted or {}).items():
        name = column_name(given)
        if not name or name in RESERVED or name in columns:
            raise InputError(f"the {kind} attribute name {given!r} is empty or already taken")
        purpose = f"{kind} attribute {name}"
        if isinstance(attribute, Numeric):
            columns[name] = attribute.draw(_rng(seed, purpose), slope)
        else:
            columns[name] = _allot(purpose, attribute, len(slope), seed)
    return columns
