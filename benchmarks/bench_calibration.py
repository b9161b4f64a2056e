"""Making a design with `sympson-hetter`, which simulates it to find the exposure parameters."""

from collections.abc import Iterator
from functools import partial

import shadowcat as sc
from benchmarks import cases
from benchmarks.harness import Figure, cpu_seconds
from shadowcat import data

TARGETS = {"reading": "5", "science": "", "bayes": ""}


def run(quick: bool) -> Iterator[Figure]:
    selector = sc.selectors.SympsonHetter(rounds=5 if quick else 20)
    for name in TARGETS if cases.REAL else data.POOLS:
        case = cases.from_files(name)
        sc.simulate(sc.Design(*case), 1, seed=0)  # loads the compiled code
        seconds = cpu_seconds(partial(sc.Design, *case, selector=selector))
        target = "" if quick else TARGETS.get(name, "")
        yield Figure(f"a sympson-hetter design on {name}", seconds, target=target, unit="s")
