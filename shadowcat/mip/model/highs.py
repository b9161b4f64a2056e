"""The one module that talks to HiGHS."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import highspy
import numpy as np
from highspy import HighsModelStatus as Status

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import ShadowcatError
from shadowcat.mip.model.program import ROW_TOLERANCE, Model, Solution

# Told the best value and the bound while a MIP runs. Returning True stops it.
Watch = Callable[[float, float], bool]

# HiGHS's ratio test fails or loops once this vanishes in rounding, so costs must stay within 1e14 times it.
DUAL_TOLERANCE = 5e-9
SIMPLEX_PIVOTS = 20_000  # without cost perturbation the simplex could cycle
SIMPLEX_SECONDS = 5.0  # far past what any call needs; the caller then falls back to the MIP solver

INFEASIBLE = (Status.kInfeasible, Status.kUnboundedOrInfeasible)


def _new(options: Mapping[str, Any]) -> highspy.Highs:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(name, value)
    return highs


def _run(highs: highspy.Highs) -> Status:
    highs.run()
    if highs.getModelStatus() == Status.kNotset:
        # Other code in this process has started HiGHS with another number of threads.
        highspy.Highs.resetGlobalScheduler(True)
        highs.run()
    return highs.getModelStatus()


def _load(highs: Any, model: Model) -> None:
    matrix = model.matrix
    highs.passModel(
        *matrix.shape[::-1],
        matrix.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMaximize),
        0.0,
        *(model.cost, model.lower, model.upper, model.row_lower, model.row_upper),
        *(matrix.indptr, matrix.indices, matrix.data),
        model.integer.astype(np.int32),
    )


def solve_mip(
    model: Model,
    *,
    time_limit: float = np.inf,
    start: Floats | None = None,
    gap: float = 0.0,
    watch: Watch | None = None,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve to within the relative `gap`. A solution comes back rounded, and checked against the rows."""
    # Both gaps are set: next to a big-M term, the default relative gap would swallow the information.
    highs = _new(
        {"mip_rel_gap": gap, "mip_abs_gap": 0.0, "time_limit": max(time_limit, 0.0), **(options or {})}
    )
    _load(highs, model)
    if watch is not None:

        def report(event: Any) -> None:
            event.data_in.user_interrupt = watch(
                event.data_out.mip_primal_bound, event.data_out.mip_dual_bound
            )

        highs.cbMipInterrupt.subscribe(report)
    for last_try in (False, True):
        if start is not None:
            highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        status, found = _run(highs), highs.getSolution()
        if status in INFEASIBLE and last_try:
            return Solution("infeasible")
        if status in (Status.kOptimal, Status.kTimeLimit, Status.kInterrupt, Status.kSolutionLimit):
            bound = highs.getInfo().mip_dual_bound
            if not found.value_valid:
                return Solution("stopped")
            x = np.where(model.integer, np.round(found.col_value), found.col_value)
            if _holds(model, x):
                value = float(model.cost @ x)
                optimal = status == Status.kOptimal
                bound = value if optimal and not model.integer.any() else max(bound, value)
                return Solution("optimal" if optimal else "stopped", x, value, bound)
        # Presolve has been known to misjudge feasibility, and rounding can break a row with large entries.
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("mip_feasibility_tolerance", 1e-10)
        highs.clearSolver()
    raise ShadowcatError(f"HiGHS found no valid solution: {highs.modelStatusToString(status)}")


def _holds(model: Model, x: Floats) -> bool:
    """Rows of integer columns must hold exactly, and the others to the solver's tolerance."""
    loose = abs(model.matrix) @ ~model.integer > 0
    return bool(model.satisfied_by(x, np.where(loose, 1e-5, ROW_TOLERANCE)))


class SimplexError(ShadowcatError):
    """The simplex ended with neither a solution nor a proof that there is none."""


class Vertex(NamedTuple):
    """An optimal basic solution of a linear program."""

    x: Floats
    duals: Floats


class Simplex:
    """HiGHS's dual simplex, for many small programs whose rows are equations."""

    def __init__(self) -> None:
        self._highs: Any = _new(
            {
                # For a few pivots, presolve, scaling and edge weights cost more than they save.
                "presolve": "off",
                "solver": "simplex",
                "simplex_scale_strategy": 0,
                "simplex_dual_edge_weight_strategy": 0,
                "dual_simplex_cost_perturbation_multiplier": 0.0,
                "simplex_iteration_limit": SIMPLEX_PIVOTS,
                "primal_feasibility_tolerance": 1e-9,
                "dual_feasibility_tolerance": DUAL_TOLERANCE,
            }
        )

    def solve(
        self, cost: Floats, lower: Floats, upper: Floats, totals: Floats, by_column: tuple[Ints, Ints, Floats]
    ) -> Vertex | None:
        """Maximise, with each row equal to its total. None if that is infeasible."""
        highs, n, m = self._highs, len(cost), len(totals)
        layout = n, m, len(by_column[2]), int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMaximize)
        highs.passModel(*layout, 0.0, cost, lower, upper, totals, totals, *by_column, np.zeros(n, np.int32))
        highs.setOptionValue("time_limit", highs.getRunTime() + SIMPLEX_SECONDS)  # its clock never restarts
        if (status := _run(highs)) == Status.kInfeasible:
            return None
        if status != Status.kOptimal:
            raise SimplexError(highs.modelStatusToString(status))
        found = highs.getSolution()
        return Vertex(np.array(found.col_value), np.array(found.row_dual))
