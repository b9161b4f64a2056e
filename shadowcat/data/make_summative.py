"""Makes the synthetic tables of the summative example: `python shadowcat/data/make_summative.py [FOLDER]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from shadowcat.pool.generator import Attribute, Numeric, generate_pool
from shadowcat.studies.kinds.generate import pool_tables

SECTIONS = ["no calculator", "calculator"]
PASSAGE_ITEMS = 6


def constraints(size: int) -> pd.DataFrame:
    """The blueprint of a test of 20 × `size` scored items."""
    rules = [
        ("length", "Number", "Item", "", 20 * size, 20 * size),
        ("sections", "Order", "Item", "SECTION: no calculator, calculator", None, None),
        ("first section", "Number", "Item", "SECTION == 'no calculator'", 8 * size, 8 * size),
        ("passages per section", "Number", "Passage", "SECTION", size, size),
        ("passage size", "Number", "Item", "Per Passage", 3, 4),
        ("depth in passage", "Number", "Item", "Per Passage, DOK >= 2", 1, 3),
        ("pivots", "Pivot", "Item", "PIVOT == 'yes'", None, None),
        ("claims", "Number", "Item", "CLAIM", 6 * size, 8 * size),
        ("claims at first", "Number", "Item", "CLAIM, SECTION == 'no calculator'", 2 * size, 4 * size),
        ("open items", "Number", "Item", "FORMAT == 'CR'", 2 * size, 4 * size),
        ("rival passages", "Enemy", "Passage", "RIVALS", None, None),
        ("new items", "FieldTest", "Item", "STATUS == 'new'", 2 * size, 2 * size),
        ("new passage", "FieldTest", "Passage", "STATUS == 'new'", 1, 1),
    ]
    return pd.DataFrame(rules, columns=["CONSTRAINT_ID", "TYPE", "WHAT", "CONDITION", "LB", "UB"])


def bank(items: int, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Two fifths of the items are in passages. An eighth of the passages, and of the other items, are new."""
    attributes: dict[str, Attribute] = {
        "CLAIM": ["concepts", "problem solving", "reasoning"],
        "DOK": {1: 0.3, 2: 0.45, 3: 0.25},
        "BRAILLE": {1: 0.8, 0: 0.2},
    }
    count = items * 2 // 5 // PASSAGE_ITEMS
    pool = generate_pool(
        items,
        {"3PL": 0.85, "GPC": 0.15},
        categories=3,
        attributes=attributes,
        passages=count,
        standalone=items - count * PASSAGE_ITEMS,
        passage_attributes={"WORDS": Numeric(150, 40, minimum=50, decimals=-1)},
        seed=3,
    )
    tables = pool_tables(pool)
    parameters, table, passages = tables["pool"].round(3), tables["attributes"], tables["passages"]
    in_passage = pool.passage_of >= 0
    unit = np.where(in_passage, pool.passage_of, np.arange(items))  # a passage, or an item that stands alone
    is_new = unit // 2 % 8 == 7
    table["SECTION"] = np.array(SECTIONS)[unit % 2]
    table["STATUS"] = np.where(is_new, "new", "operational")
    table["FORMAT"] = np.where(pool.items.max_score > 1, "CR", "MC")
    table["PIVOT"] = np.where(in_passage & ~table["STID"].duplicated(), "yes", "")
    table.loc[is_new & in_passage & (unit % 2 == 0), "BRAILLE"] = 1
    parameters.loc[is_new, parameters.columns[2:]] = np.nan
    passages["RIVALS"] = passages["STID"].shift(-3).where(np.arange(count) % 5 == 0)
    enemies = pd.DataFrame(rng.choice(pool.ids, (items // 6, 2), replace=False), columns=["item", "enemy"])
    return {"pool": parameters, "attributes": table, "passages": passages, "enemies": enemies}


def students(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """One in ten reads braille."""
    braille = np.arange(count) % 10 == 9
    table = {
        "student": [f"S{n:03}" for n in range(1, count + 1)],
        "true_theta": rng.normal(size=count).round(2),
        "braille": np.where(braille, "yes", "no"),
        "excluded": np.where(braille, "BRAILLE == 0", ""),
    }
    return pd.DataFrame(table)


def write(folder: Path, items: int = 450, size: int = 1, examinees: int = 100) -> None:
    rng = np.random.default_rng(3)
    tables = bank(items, rng) | {"students": students(examinees, rng)}
    tables["constraints"] = constraints(size).convert_dtypes()
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "summative")
