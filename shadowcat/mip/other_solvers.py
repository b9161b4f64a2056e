"""The one module that talks to PuLP: other solvers, and LP and MPS files."""

import math
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pulp

from shadowcat.errors import InputError, ShadowcatError, unknown
from shadowcat.mip.model.program import Model, Solution

NAME_LENGTH = 80  # PuLP refuses names past 100 characters
OPERATORS = {"<=": " le ", ">=": " ge ", "!=": " ne ", "==": " is ", "<": " lt ", ">": " gt "}
SHORT_NAMES = {"cbc": ["coin_cmd", "pulp_cbc_cmd"], "glpk": ["glpk_cmd"]}
WITHOUT_GAP = ("GLPK_CMD", "CHOCO_CMD", "MIPCL_CMD")  # PuLP refuses `gapRel` for these


def available_solvers() -> list[str]:
    """PuLP's names of the solvers that are installed.

    Example: `sc.assemble(pool, length=20, solver=available_solvers()[0])`.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return list(pulp.listSolvers(onlyAvailable=True))


def find_solver(name: str) -> str:
    """PuLP's name of an installed solver. Case is ignored, `cbc` is any CBC, and `glpk` is glpsol."""
    installed = available_solvers()
    wanted = SHORT_NAMES.get(name.lower(), [name.lower()])
    if matches := [solver for solver in installed if solver.lower() in wanted]:
        return matches[0]
    raise InputError(f"{unknown('solver', name, ())}; PuLP finds {', '.join(installed) or 'none'} here")


def _names(prefix: str, names: Iterable[str]) -> list[str]:
    """Unique, and made of characters that mean nothing to any LP or MPS reader."""
    taken: dict[str, None] = {}
    for n, name in enumerate(names, start=1):
        words = re.sub("|".join(OPERATORS), lambda sign: OPERATORS[sign[0]], name)
        plain = prefix + re.sub(r"[^A-Za-z0-9]+", "_", words).strip("_")[:NAME_LENGTH]
        taken[f"{plain}__{n}" if plain in taken else plain] = None
    return list(taken)


def _problem(model: Model) -> tuple[pulp.LpProblem, list[Any]]:
    problem, matrix = pulp.LpProblem("shadowcat", pulp.LpMaximize), model.matrix
    height, width = matrix.shape
    variables = [
        problem.add_variable(
            name,
            float(lower) if lower > -np.inf else None,
            float(upper) if upper < np.inf else None,
            pulp.LpInteger if integer else pulp.LpContinuous,
        )
        for name, lower, upper, integer in zip(
            _names("x_", model.column_names or [""] * width),
            model.lower,
            model.upper,
            model.integer,
            strict=True,
        )
    ]
    problem.setObjective(pulp.LpAffineExpression(zip(variables, model.cost.tolist(), strict=True)))
    for row, name in enumerate(_names("r_", model.row_names or [""] * height)):
        entries = slice(*matrix.indptr[row : row + 2])
        terms = [
            (variables[j], a)
            for j, a in zip(matrix.indices[entries], matrix.data[entries].tolist(), strict=True)
        ]
        lb, ub = float(model.row_lower[row]), float(model.row_upper[row])
        sides = [(pulp.LpConstraintGE, "__min", lb), (pulp.LpConstraintLE, "__max", ub)]
        for sense, suffix, bound in [(pulp.LpConstraintEQ, "", lb)] if lb == ub else sides:
            if np.isfinite(bound):
                problem.addConstraint(
                    pulp.LpConstraint(pulp.LpAffineExpression(terms), sense, name + suffix, bound)
                )
    return problem, variables


def export_model(model: Model, path: str | Path) -> None:
    """Write `model` as an LP or free MPS file, by the ending of `path`.

    The LP file maximises. MPS has no way to say so that all readers take, so it minimises the negated costs.
    """
    ending = Path(path).suffix.lower()
    if ending not in (".lp", ".mps"):
        raise InputError(f"{path}: a model file must end in .lp or .mps")
    problem = _problem(model)[0]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # The file gets its name only when it is whole, so two writers cannot mix their models.
    with TemporaryDirectory(prefix=".", dir=Path(path).parent) as folder:
        partial = Path(folder) / "model"
        if ending == ".lp":
            problem.writeLP(str(partial))
        else:
            problem.writeMPS(str(partial), mpsSense=pulp.LpMinimize)
        partial.replace(path)


def solve_with(solver: str, model: Model, *, time_limit: float = np.inf, gap: float = 0.0) -> Solution:
    """PuLP passes on no bound, so a solution has one only if the solver proved it to be within `gap`."""
    problem, variables = _problem(model)
    # GLPK takes only whole seconds.
    settings: dict[str, Any] = {"timeLimit": max(math.ceil(time_limit), 1) if time_limit < np.inf else None}
    if solver not in WITHOUT_GAP:
        settings["gapRel"] = gap
    elif solver == "GLPK_CMD":
        settings["options"] = ["--mipgap", str(gap)]
    try:
        # PuLP 3.3 warns of what version 4 drops, the CBC that it ships among it.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            problem.solve(pulp.getSolver(solver, msg=False, **settings))
    except pulp.PulpError as error:
        raise ShadowcatError(f"the solver {solver} failed: {error}") from None
    if problem.status == pulp.LpStatusInfeasible and problem.solutionTime < time_limit:
        return Solution("infeasible")
    # The status alone can read Optimal after a time limit, even with no solution.
    if problem.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
        return Solution("stopped")
    x = np.array([variable.varValue or 0.0 for variable in variables])
    x = np.where(model.integer, x.round(), x)
    activity = model.matrix @ x
    violation = np.abs(activity - activity.clip(model.row_lower, model.row_upper))
    if (violation > 1e-5 * (1 + abs(activity))).any():
        return Solution("stopped")
    value = float(model.cost @ x)
    if problem.sol_status == pulp.LpSolutionOptimal and problem.solutionTime < time_limit:
        return Solution("optimal", x, value, value + gap * abs(value))
    return Solution("stopped", x, value)
