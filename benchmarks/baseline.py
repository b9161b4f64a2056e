"""The plain way to assemble shadow tests: one HiGHS MIP kept alive, with its costs and bounds changed."""

import highspy
import numpy as np
import pandas as pd

import shadowcat as sc
from benchmarks.harness import cpu_seconds
from shadowcat.mip.model.program import Model


def _load(model: Model) -> highspy.Highs:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}.items():
        highs.setOptionValue(name, value)
    columns, matrix = np.arange(len(model.cost), dtype=np.int32), model.matrix
    highs.addVars(len(columns), model.lower, model.upper)
    highs.changeColsIntegrality(len(columns), columns, model.integer.astype(np.uint8))
    rows = len(model.row_lower), model.row_lower, model.row_upper
    highs.addRows(*rows, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
    return highs


def baseline_ms(design: sc.Design, responses: pd.DataFrame, seconds: float) -> float:
    """Solve time a position, retracing these simulated tests one by one until `seconds` are used."""
    program, pool = design.program, design.pool
    highs, model, times = _load(program.model), program.model, []
    columns = np.arange(len(model.cost), dtype=np.int32)
    for _, test in responses.groupby("examinee", sort=False):
        cost, lower, upper = model.cost.copy(), model.lower.copy(), model.upper.copy()
        items, open_passage = pool.index(test["item_id"]), -1
        for item, theta in zip(items, [0.0, *test["theta"][:-1]], strict=True):
            passage = program.passage_of[item]
            if open_passage not in (-1, passage):
                finished = np.flatnonzero(program.passage_of == open_passage)
                upper[finished] = lower[finished]
            cost[: len(pool)] = pool.items.information(theta)
            highs.changeColsCost(len(columns), columns, cost)
            highs.changeColsBounds(len(columns), columns, lower, upper)
            times.append(cpu_seconds(highs.run))
            if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                raise RuntimeError(f"the baseline ended with {highs.getModelStatus()}")
            lower[item], open_passage = 1, passage
        if sum(times) >= seconds:
            break
    return 1000 * float(np.mean(times))
