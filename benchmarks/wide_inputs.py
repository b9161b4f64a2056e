"""The synthetic files that the wide benchmark runs on, at a small and at a large size."""

from pathlib import Path

import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.cases import enemies, generated
from shadowcat.data import make_summative
from shadowcat.io import write_starter, write_workbook
from shadowcat.studies.kinds.generate import pool_tables

RULES = """\
ID,TYPE,WHAT,CONDITION,LB,UB
areas,Number,Item,AREA,5,7
depth,Number,Item,DOK,8,12
drag,Number,Item,FORMAT == 'drag',2,10
words,Average,Item,WORDS,25,55
"""
PASSAGE_RULES = """\
passages,Number,Passage,,6,6
size,Number,Item,Per Passage,4,6
genres,Number,Passage,GENRE,2,2
"""
SHARES = "TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,AREA,15%,25%\n"
BANDS = "TYPE,WHAT,CONDITION,LB,UB\nInformation,Item,0,6,7\nScore,Item,0,20,22\n"
CONFLICT = "TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,AREA == 'A' | AREA == 'B',16,30\n"


def write_inputs(folder: Path, large: bool, seed: int) -> None:
    rng = np.random.default_rng(seed)
    bank = _write_pool(folder / "bank", "discrete", 5_000 if large else 400, seed)
    _write_pool(folder / "reading", "passages", 1_600 if large else 320, seed)
    _write_rules(folder, bank, large, rng)
    _write_people(folder, bank, 300 if large else 50, 100 if large else 3, rng)
    _write_responses(folder, 20_000 if large else 200, 60 if large else 20, rng)
    _write_forms(folder, bank, 40 if large else 3, rng)
    _write_calibrations(folder, 20_000 if large else 300, rng)
    write_starter(folder / "summative", "summative")
    if large:
        make_summative.write(folder / "summative", items=1500, size=2)


def _write_pool(folder: Path, kind: str, size: int, seed: int) -> sc.Pool:
    pool = generated(kind, size, seed)[0]
    tables, rng = pool_tables(pool), np.random.default_rng(seed)
    tables["attributes"] = tables["attributes"].assign(
        KEY=rng.choice(list("ABCD"), size),
        STANDARD=[f"S{n}" for n in rng.integers(size // 20, size=size)],
        ANCHOR=(rng.permutation(size) < 3).astype(int),
        BETA=rng.normal(4, 0.4, size),
        ALPHA=rng.uniform(1.5, 2.5, size),
    )
    folder.mkdir(parents=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    write_workbook(tables, folder / "bank.xlsx")
    return pool


def _write_rules(folder: Path, bank: sc.Pool, large: bool, rng: np.random.Generator) -> None:
    caps = (f"Number,Item,STANDARD == 'S{n}' & DOK >= 2,0,2\n" for n in range(len(bank) // 20))
    modules = (
        f"G{grade},P{phase},route.csv,bank/pool.csv,bank/attributes.csv\n"
        for grade in range(3, 9 if large else 6)
        for phase in (1, 2)
    )
    texts = {
        "rules": RULES,
        "route": f"{RULES}length,Number,Item,,30,30\n",
        "passage_rules": RULES + PASSAGE_RULES,
        "shares": SHARES,
        "bands": BANDS,
        "conflict": CONFLICT,
        "caps": "TYPE,WHAT,CONDITION,LB,UB\n" + "".join(caps),
        "modules": "Grade,Phase,Constraints,ItemPool,ItemAttrib\n" + "".join(modules),
    }
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    pd.DataFrame(enemies(bank, len(bank), 2, rng)).to_csv(folder / "enemies.csv", index=False, header=False)


def _write_people(folder: Path, bank: sc.Pool, count: int, schools: int, rng: np.random.Generator) -> None:
    people = {
        "examinee": [f"P{n}" for n in range(count)],
        "true_theta": rng.normal(0.3, 1.1, count),
        "school": rng.integers(schools, size=count),
        "language": rng.choice(["en", "es", "zh"], count),
    }
    pd.DataFrame(people).to_csv(folder / "people.csv", index=False)
    people["excluded"] = rng.choice(["", "WORDS > 60", "SECONDS > 100"], count)
    people["avoided"] = [";".join(rng.choice(bank.ids, 30, replace=False)) for _ in range(count)]
    pd.DataFrame(people).to_csv(folder / "accommodated.csv", index=False)


def _write_responses(folder: Path, count: int, length: int, rng: np.random.Generator) -> None:
    """Responses to one fixed form: wide, wide for a tenth of the examinees, and long for a quarter."""
    form = _write_pool(folder / "form", "discrete", length, int(rng.integers(10**6)))
    below = form.items.probabilities(rng.normal(size=count)).cumsum(axis=2)[..., :-1]
    scores = pd.DataFrame((rng.random((count, length, 1)) > below).sum(axis=2), columns=form.ids)
    scores = scores.mask(rng.random(scores.shape) < 0.02).astype("Int64").rename_axis("examinee")
    long = scores[: count // 4].reset_index().melt("examinee", var_name="item_id", value_name="score")
    long.dropna().to_csv(folder / "long.csv", index=False)
    scores[: count // 10].fillna(0).to_csv(folder / "few.csv")
    scores.assign(school=rng.integers(count // 50, size=count)).to_csv(folder / "wide.csv")


def _write_forms(folder: Path, bank: sc.Pool, count: int, rng: np.random.Generator) -> None:
    """Forms of six items from each area, and a 1-3-3 panel."""
    areas = [rng.permutation(bank.ids[bank.attributes.frame["AREA"] == area]) for area in "ABCDE"]
    rows = [(n + 1, item) for n in range(count) for area in areas for item in area[6 * n : 6 * n + 6]]
    pd.DataFrame(rows, columns=["form", "item_id"]).to_csv(folder / "forms.csv", index=False)
    (folder / "areas.csv").write_text("TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,AREA,5,7\n")
    thirds = [rng.permutation(part) for part in np.array_split(bank.ids[bank.items.difficulty.argsort()], 3)]
    modules = [(1, 1), *((stage, level) for stage in (2, 3) for level in range(3))]
    rows = [(f"M{s}{level}", s, item) for s, level in modules for item in thirds[level][12 * s : 12 * s + 12]]
    pd.DataFrame(rows, columns=["module", "stage", "item_id"]).to_csv(folder / "panel.csv", index=False)


def _write_calibrations(folder: Path, size: int, rng: np.random.Generator) -> None:
    """One set of items, as each calibration program writes it."""
    ids, a, b = [f"Q{n}" for n in range(size)], rng.lognormal(0, 0.3, size), rng.normal(size=size)
    pd.DataFrame({"a1": a, "d": -a * b, "g": 0.2, "u": 1}, index=ids).to_csv(folder / "mirt.csv")
    winsteps = {"ENTRY": np.arange(size) + 1, "MEASURE": b, "NAME": ids}
    pd.DataFrame(winsteps).to_csv(folder / "winsteps.csv", index=False)
    items = list(zip(ids, a, b, strict=True))
    lines = (f"1\t{item}\t1\t1\t1\t2\t-1.4\t{-slope * place}\t{slope}\n" for item, slope, place in items)
    (folder / "flexmirt-prm.txt").write_text("".join(lines))
