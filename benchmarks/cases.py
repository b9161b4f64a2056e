"""The pools and blueprints that benchmarks run on."""

from functools import cache
from pathlib import Path

import numpy as np

import shadowcat as sc
from shadowcat import data
from shadowcat.blueprint.rules import Rule
from shadowcat.pool.generator import Numeric
from tests.support import REAL_POOLS, SHARED, real_files

KINDS = ("discrete", "passages", "enemies", "tight")
SIZES = (100, 1_000, 10_000)
REAL = REAL_POOLS if SHARED.is_dir() else []

Case = tuple[sc.Pool, sc.Blueprint]


def files(name: str) -> dict[str, Path]:
    """The files of a real pool or of an embedded one, by option."""
    return data.files(name) if name in data.POOLS else real_files(name)


@cache
def from_files(name: str) -> Case:
    paths = files(name)
    pool = sc.read_pool(paths["pool"], paths["attributes"], paths.get("passages"))
    return pool, sc.read_blueprint(paths["constraints"])


@cache
def generated(kind: str, size: int, seed: int = 1) -> Case:
    """A synthetic pool with a blueprint of one of the KINDS: 30 items long, or 15 from a small pool."""
    pool = sc.generate_pool(
        size,
        {"3PL": 0.9, "GPC": 0.1},
        attributes={
            "AREA": list("ABCDE"),
            "DOK": [1, 2, 3],
            "FORMAT": ["choice", "entry", "drag"],
            "WORDS": Numeric(40, 15, minimum=5, decimals=0),
            "SECONDS": Numeric(75, 25, minimum=15, decimals=0, correlation=0.8),
        },
        passages=size // 8 if kind == "passages" else 0,
        passage_attributes={"GENRE": ["fact", "fiction", "poem"]} if kind == "passages" else None,
        seed=seed,
    )
    length, rng = 30 if size >= 300 else 15, np.random.default_rng(seed)
    fifth, third = length // 5, length // 3
    content = [
        sc.Number("AREA", fifth - 1, fifth + 1),
        sc.Number("DOK", third - 2, third + 2),
        sc.Number('FORMAT == "drag"', 2, third),
    ]
    rules: list[Rule]
    match kind:
        case "discrete":
            rules = [*content, sc.Average("WORDS", 25, 55)]
        case "passages":
            rules = [
                *content,
                sc.Number("", fifth, fifth, what="passage"),
                sc.Number("Per Passage", 4, 6),
                sc.Number("GENRE", fifth // 3, fifth // 3, what="passage"),
            ]
        case "enemies":
            rules = [*content, *map(sc.Enemy, enemies(pool, size // 2, 3, rng))]
        case "tight":
            rules = [
                sc.Number("AREA", fifth, fifth),
                sc.Number("DOK", third, third),
                sc.Number("FORMAT", third, third),
                sc.Sum("SECONDS", 0, 75 * length),  # the pool's mean pace; the best items are far slower
                *map(sc.Enemy, enemies(pool, size // 10, 2, rng)),
            ]
        case _:
            raise ValueError(f"no kind of blueprint is called {kind}")
    return pool, sc.Blueprint([sc.Length(length), *rules])


def enemies(pool: sc.Pool, count: int, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Overlapping sets of items of like difficulty, which compete for the same tests."""
    by_difficulty, window = pool.ids[np.argsort(pool.items.difficulty)], 20
    starts = rng.integers(len(pool) - window, size=count)
    return [by_difficulty[start + rng.choice(window, size, replace=False)] for start in starts]
