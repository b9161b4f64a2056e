"""Makes the synthetic pools beside this file: `python shadowcat/data/make_pools.py [FOLDER]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from shadowcat.pool.generator import Attribute, Numeric, generate_pool
from shadowcat.pool.pool import Pool
from shadowcat.studies.kinds.generate import pool_tables

HEADER = ["TYPE", "WHAT", "CONDITION", "LB", "UB"]

DISCRETE_RULES = [
    ("Number", "Item", "", 20, 20),
    ("Number", "Item", 'AREA == "algebra"', 5, 7),
    ("Number", "Item", 'AREA == "geometry"', 4, 6),
    ("Number", "Item", 'AREA == "number"', 4, 6),
    ("Number", "Item", 'AREA == "statistics"', 3, 5),
    ("Number", "Item", "DOK", 3, 10),
    ("Number", "Item", 'FORMAT == "CR"', 2, 4),
    ("Number", "Item", 'AREA %in% c("algebra", "number") & DOK == 3', 1, 4),
    ("Sum", "Item", "SECONDS", 0, 1800),
    ("Average", "Item", "WORDS", 25, 55),
    ("Enemy", "Item", 'ID %in% c("I010", "I011", "I012")', None, None),
    ("Enemy", "Item", 'ID %in% c("I120", "I340")', None, None),
    ("AllOrNone", "Item", 'ID %in% c("I200", "I201")', None, None),
    ("Exclude", "Item", "WORDS > 75", None, None),
]

PASSAGE_RULES = [
    ("Number", "Item", "", 20, 20),
    ("Number", "Passage", "", 4, 4),
    ("Number", "Item", "Per Passage", 4, 6),
    ("Number", "Passage", "GENRE", 2, 2),
    ("Sum", "Passage", "WORDS", 0, 2800),
    ("Number", "Item", "is.na(STID)", 0, 2),
    ("Number", "Item", "SKILL", 3, 8),
    ("Number", "Item", "DOK >= 2", 10, 20),
    ("Number", "Item", 'FORMAT == "CR"', 1, 3),
    ("Enemy", "Passage", 'STID %in% c("P03", "P17")', None, None),
]


def discrete() -> Pool:
    """A mathematics pool."""
    attributes: dict[str, Attribute] = {
        "AREA": {"algebra": 0.3, "geometry": 0.25, "number": 0.25, "statistics": 0.2},
        "DOK": {1: 0.3, 2: 0.45, 3: 0.25},
        "SECONDS": Numeric(75, 20, minimum=20, decimals=0, correlation=0.3),
        "WORDS": Numeric(40, 15, minimum=5, decimals=0),
    }
    return generate_pool(500, {"3PL": 0.85, "GPC": 0.15}, categories=(3, 4), attributes=attributes, seed=1)


def passages() -> Pool:
    """A reading pool: 36 passages of 8 items, and 12 items that stand alone."""
    return generate_pool(
        300,
        {"3PL": 0.88, "GPC": 0.12},
        categories=3,
        attributes={"SKILL": ["detail", "inference", "structure", "vocabulary"], "DOK": {1: 3, 2: 5, 3: 2}},
        passages=36,
        standalone=12,
        passage_attributes={
            "GENRE": ["informational", "literary"],
            "WORDS": Numeric(600, 120, minimum=300, decimals=-1),
        },
        seed=2,
    )


def write(folder: Path, pool: Pool, rules: list[tuple]) -> None:
    constraints = pd.DataFrame(rules, columns=HEADER).convert_dtypes().assign(ONOFF="")
    constraints.insert(0, "CONSTRAINT_ID", [f"C{n}" for n in range(1, len(rules) + 1)])
    tables = pool_tables(pool) | {"constraints": constraints}
    tables["pool"] = tables["pool"].round(3)
    tables["attributes"]["FORMAT"] = np.where(pool.items.max_score > 1, "CR", "MC")
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    write(target / "discrete", discrete(), DISCRETE_RULES)
    write(target / "passages", passages(), PASSAGE_RULES)
