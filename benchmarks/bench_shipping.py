"""Forms as a programme ships them: pilot blocks, sequenced forms, and forms with overlap or passages."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import shadowcat as sc
from benchmarks.bench_forms import THETA, science_like
from benchmarks.cases import from_files
from benchmarks.harness import Figure
from tests.support import SHARED, real


def pilot_study(folder: Path) -> Path:
    within = ", ".join(f'"{name} == 1" = 1' for name in ["short_answer", *(f"diff_{n}" for n in range(1, 6))])
    (folder / "rules.csv").write_text("ID,TYPE,WHAT,CONDITION,LB,UB\nenemies,Enemy,Item,exclusions,,\n")
    (folder / "pilot.toml").write_text(f"""
        pool = '{SHARED / "data/eatata/pilot_items.csv"}'
        constraints = "rules.csv"
        out = "blocks"
        forms = 14
        min_uses = 1
        max_uses = 1
        sum_of = "time"
        target = 10
        balance = ["MC == 1", "open == 1", "MC == 0 & open == 0", "CMC"]
        balance_within = {{ {within} }}
    """)
    return folder / "pilot.toml"


def gaps(quick: bool) -> Iterator[Figure]:
    """The proved gap where an overlap cap or passages leave little room. The time limit is in wall time."""
    cases = [("passages", 4, None)]
    if SHARED.is_dir() and not quick:
        cases += [("passages", 3, None), ("reading", 3, None), ("reading", 5, None), ("science", 10, 5)]
    seconds = 3 if quick else 30
    for name, forms, overlap in cases:
        for objective in ("information",) if quick else ("information", "maximin"):
            result = sc.assemble(
                *from_files(name), forms=forms, objective=objective, max_overlap=overlap, time_limit=seconds
            )
            work = f"{forms} forms from {name}, overlap {overlap or 0}, {objective}: gap after {seconds} s"
            yield Figure(work, 100 * result.gap, target="< 1", unit="%")


def run(quick: bool) -> Iterator[Figure]:
    if SHARED.is_dir():
        with tempfile.TemporaryDirectory() as folder:
            begun = time.process_time()
            result = sc.run_study(pilot_study(Path(folder)), "assemble", no_report=True)
            work = f"pilot blocks: {result.objective:g} from the target, {result.status}"
            yield Figure(work, time.process_time() - begun, target="0.5 in < 5", unit="s")

    name, (pool, blueprint) = (
        ("science", real("science")) if SHARED.is_dir() else ("synthetic", science_like())
    )
    rng, count = np.random.default_rng(1), 2 if quick else 6
    keyed = pool.attributes.frame.assign(KEY=rng.choice(list("ABCD"), len(pool)))
    pool = sc.Pool(pool.items, pool.ids, keyed)
    pairs = [rng.choice(pool.ids, 2, replace=False) for _ in range(400)]
    rules = [
        *blueprint,
        sc.Number("KEY", 7, 8),
        *(sc.Enemy(pair, id=f"enemies {n}") for n, pair in enumerate(pairs)),
    ]
    anchors = sc.assemble(pool, rules, theta=0).items[1][::8]
    target = sc.forms.TargetInformation(THETA, target=8, tolerance=0.25)
    sequence = sc.SequenceRules({"KEY": 2}, anchor_drift=0, easy_to_hard=True)
    begun = time.process_time()
    result = sc.assemble(pool, rules, forms=count, objective=target, anchors=anchors, sequence=sequence)
    work = f"{count} anchored, sequenced forms from {name} with 400 enemy pairs: {result.status}"
    work += f", {result.objective:.2f} from the target"
    yield Figure(work, time.process_time() - begun, target="< 30", unit="s")
    yield from gaps(quick)
