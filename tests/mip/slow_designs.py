"""Blueprints whose Sum of seconds binds, on synthetic pools. The benchmarks use them too."""

import shadowcat as sc
from shadowcat.pool.generator import Numeric

SLOW_DESIGNS = ("timed", "long", "soft", "passages")


def slow_design(name: str) -> tuple[sc.Pool, sc.Blueprint]:
    with_passages = name == "passages"
    pool = sc.generate_pool(
        2000 if name in ("long", "passages") else 1000,
        "3PL",
        attributes={
            "AREA": list("ABCDEF"),
            "DOK": [1, 2, 3],
            "STANDARD": [f"S{n}" for n in range(60)],
            "SEC": Numeric(60, 15, correlation=0.5),
        },
        passages=200 * with_passages,
        passage_attributes={"GENRE": list("abc"), "WORDS": Numeric(600, 150)} if with_passages else None,
        seed=1,
    )
    rules = {
        "timed": [sc.Number("AREA", 6, 7), sc.Number("DOK", 12, 15), sc.Sum("SEC", 2200, 2400)],
        "long": [sc.Number("AREA", 24, 26), sc.Number("STANDARD", 2, 4), sc.Sum("SEC", 8500, 9000)],
        "soft": [
            sc.Number("AREA", 7, 7, weight=0.3),
            sc.Number("DOK", 13, 13, weight=0.2),
            sc.Number("STANDARD", 1, 1, weight=0.1),
            sc.Sum("SEC", 2200, 2400, weight=0.01),
        ],
        "passages": [
            sc.Number("Per Passage", 4, 6),
            sc.Number("GENRE", 2, 3, what="passage"),
            sc.Number("AREA", 5, 8),
            sc.Number("DOK", 12, 15),
            sc.Sum("WORDS", 4000, 4500, what="passage"),
            sc.Sum("SEC", 2200, 2450),
        ],
    }[name]
    return pool, sc.Blueprint([sc.Length(150 if name == "long" else 40), *rules])
