"""Makes the synthetic health measure's tables: `python shadowcat/data/make_health.py [FOLDER]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from shadowcat.irt.items import Items

BANKS = {"depression": ("DEP", 30), "anxiety": ("ANX", 28), "sleep": ("SLP", 26)}
FACETS = ("mood", "thoughts", "interest")
RESPONDENTS = 300


def bank(random: np.random.Generator, prefix: str, size: int) -> pd.DataFrame:
    """Graded items with five answers. As with most symptoms, they say little about those who have none."""
    first = random.normal(-0.4, 0.6, (size, 1))
    steps = first + np.column_stack([np.zeros(size), random.uniform(0.5, 1, (size, 3)).cumsum(axis=1)])
    table = {"id": [f"{prefix}{n:02}" for n in range(1, size + 1)], "model": "GR"}
    parameters = {"a": random.uniform(1.5, 3, size)} | {f"b{n + 1}": steps[:, n] for n in range(4)}
    return pd.DataFrame(table | parameters).round(2)


def answers(random: np.random.Generator, items: pd.DataFrame) -> pd.DataFrame:
    """To every item, coded from 1, by people of whom a third are patients."""
    is_patient = random.random(RESPONDENTS) < 1 / 3
    theta = random.normal(np.where(is_patient, 0.9, -0.2), 0.9)
    model = Items.of(a=items["a"], b=items.filter(regex=r"^b\d").to_numpy(), model="GR")
    below = model.probabilities(theta).cumsum(axis=2)[..., :-1]
    codes = 1 + (random.random((*below.shape[:2], 1)) > below).sum(axis=2)
    people = {
        "respondent": [f"R{n:03}" for n in range(1, RESPONDENTS + 1)],
        "sample": np.where(is_patient, "clinic", "community"),
        "age": random.integers(18, 85, RESPONDENTS),
    }
    return pd.DataFrame(people).join(pd.DataFrame(codes, columns=items["id"]))


def write(folder: Path) -> None:
    random = np.random.default_rng(1)
    tables = {name: bank(random, *shape) for name, shape in BANKS.items()}
    items = tables["depression"]
    tables["facets"] = pd.DataFrame({"ID": items["id"], "FACET": np.resize(FACETS, len(items))})
    rule = {
        "CONSTRAINT_ID": "facets",
        "TYPE": "Number",
        "WHAT": "Item",
        "CONDITION": "FACET",
        "LB": 1,
        "UB": 5,
    }
    tables |= {"rules": pd.DataFrame([rule]), "answers": answers(random, items)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "health")
