"""The 1-2-3 reading panel of mstATA's vignette, which reaches 8.941 there in about two minutes."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import shadowcat as sc
from benchmarks.harness import Figure, note
from tests.support import SHARED

POOL = SHARED / "data/mstata/reading_itempool.csv"
PUBLISHED = 8.941
ROUTE_RULES = """\
ID,TYPE,WHAT,CONDITION,LB,UB
content,Number,Item,content,7,11
enemy items,Enemy,Item,enemy_item,,
enemy passages,Enemy,Passage,enemy_stimulus,,
passage size,Number,Item,Per Passage,4,8
pivots,Pivot,Item,pivot_item == 'Yes',,
words,Exclude,Passage,stimulus_words < 90 | stimulus_words > 150,,
"""
MODULE_RULES = """\
ID,TYPE,WHAT,CONDITION,LB,UB
TEI,Number,Item,itemtype == 'TEI',2,2
types,Number,Passage,stimulus_type,1,1
time,Sum,Item,time,1320,1560
"""
STAGES = {"R": 1, "E2": 2, "H2": 2, "E3": 3, "M3": 3, "H3": 3}
ROUTES = {
    ("R", "E2", "E3"): [-1.39, -0.97, -0.68],
    ("R", "E2", "M3"): [-0.43, -0.21, 0],
    ("R", "H2", "M3"): [0, 0.21, 0.43],
    ("R", "H2", "H3"): [0.68, 0.97, 1.39],
}


def write_study(folder: Path) -> Path:
    (folder / "route.csv").write_text(ROUTE_RULES)
    (folder / "module.csv").write_text(MODULE_RULES)
    modules = [{"name": m, "stage": n, "length": 12, "constraints": "module.csv"} for m, n in STAGES.items()]
    study = {
        "pool": str(POOL),
        "pool_columns": {"stimulus": "stid"},
        "scaling": 1.7,
        "constraints": "route.csv",
        "objective": "maximin",
        "weights": [1, 1.5, 1],
        "routing_cuts": [[0], [-0.43, 0.43]],
        "routing_tolerance": 0.1,
        "panel": {"modules": modules, "routes": [{"modules": r, "theta": t} for r, t in ROUTES.items()]},
    }
    sc.studies.write_study(study, folder / "study.toml")
    return folder / "study.toml"


def run(quick: bool) -> Iterator[Figure]:
    if quick or not POOL.exists():
        note("the reading panel is left out: it needs a full run and ../shared")
        return
    for name, gap in {"to a gap of 5%": 0.05, "by default": None}.items():
        with tempfile.TemporaryDirectory() as folder:
            study, begun = write_study(Path(folder)), time.process_time()
            result = sc.run_study(study, "assemble", gap=gap, out=Path(folder) / "out", no_report=True)
            seconds = time.process_time() - begun
        yield Figure(f"reading panel, {name}", seconds, target="12" if gap else "", unit="s")
        yield Figure(f"reading panel, {name}: objective", result.objective, target=f"{PUBLISHED} or more")
