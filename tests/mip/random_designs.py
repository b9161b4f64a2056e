"""Designs of real size, drawn at random on synthetic pools. The benchmarks use them too."""

import numpy as np

import shadowcat as sc
from shadowcat.pool.generator import Numeric

SELECTORS = ("urry", "a-strat", "randomesque", "random", "linear")


def random_design(seed: int, sizes=(120, 300, 800, 2500)) -> tuple[sc.Pool, list, dict]:
    """A pool, its rules and the other arguments of a design."""
    rng = np.random.default_rng(seed)

    def sometimes(share):
        return rng.random() < share

    def count(name, levels):
        weight = float(rng.choice([0.05, 0.5, 5])) if sometimes(0.15) else None
        return sc.Number(name, max(fewest // levels - slack, 0), -(-most // levels) + slack, weight=weight)

    size, has_passages, slack = int(rng.choice(sizes)), sometimes(0.35), int(rng.integers(3))
    most = min(int(rng.choice([12, 24, 40, 60])), size // 5)
    fewest = most * 2 // 3 if sometimes(0.3) else most
    pool = sc.generate_pool(
        size,
        ["3PL", "2PL", "1PL", {"3PL": 0.8, "GPC": 0.2}][rng.integers(4)],
        attributes={
            "AREA": list("abcd"),
            "DOK": [1, 2, 3],
            "FORMAT": list("xyz"),
            "STANDARD": [f"s{n}" for n in range(most // 2)],
            "POINTS": [1, 2, 3],
            "SECONDS": Numeric(60, 15, correlation=0.5, decimals=int(rng.choice([0, 2]))),
        },
        passages=size // 8 * has_passages,
        passage_attributes={"GENRE": list("ab"), "WORDS": Numeric(500, 100)} if has_passages else None,
        seed=seed,
    )
    by_difficulty = pool.ids[np.argsort(pool.items.difficulty)]
    pairs = [start + rng.choice(15, 2, replace=False) for start in rng.integers(size - 15, size=size // 3)]
    options = [
        (1, [sc.Length(fewest, most), count("AREA", 4)]),
        (0.7, [count("DOK", 3)]),
        (0.4, [count("FORMAT", 3)]),
        (0.3, [sc.Number("STANDARD", 1, 4)]),
        (0.3, [sc.Sum("SECONDS", 50 * fewest, 60 * most)]),
        (0.25, [sc.Sum("POINTS", 2 * fewest + 1, 2 * most + 1)]),
        (0.2, [sc.Average("SECONDS", 55, 60)]),
        (0.3, [sc.Enemy(by_difficulty[pair]) for pair in pairs]),
        (has_passages, [sc.Number("Per Passage", 3, int(rng.choice([4, 6])))]),
        (0.5 * has_passages, [sc.Number("GENRE", 1, most // 5 + 1, what="passage")]),
        (0.3 * has_passages, [sc.Sum("WORDS", 0, 120 * most, what="passage")]),
    ]
    rules = [rule for share, some in options if sometimes(share) for rule in some]
    settings = {"stop": sc.StopAtSE(0.33)} if fewest < most else {}
    if sometimes(0.6):
        method = "hard" if sometimes(0.7) else "big-m"
        settings["exposure"] = sc.ExposureControl(float(rng.choice([0.15, 0.3])), method=method)
    if sometimes(0.25):
        settings["selector"] = str(rng.choice(SELECTORS))
    return pool, rules, settings
