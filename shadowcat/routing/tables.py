"""What happened to each examinee, as tidy tables."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.routing.router import Routed, Router, Sitting
from shadowcat.routing.structure import Structure
from shadowcat.simulation.tables import log_columns

YEAR_SCORE = {"year_theta": "theta", "year_se": "se", "year_at_bound": "at_bound"}
REPEATS = ["repeats", "repeats_in_test", "passage_repeats", "passage_repeats_in_test"]


Columns = dict[str, Any]  # arrays, or one value for all rows


def module_columns(router: Router, routed: Routed, true_theta: Floats) -> dict[str, Columns]:
    """A sitting's part of `module_tables`. Examinees go by their index."""
    slot, rows, batch = routed.sitting.slot, routed.sitting.rows, routed.sitting.batch
    logged = log_columns(batch.design.pool, batch.log, router.index[rows], true_theta[rows, slot.test - 1])
    given, head = batch.log.item >= 0, {"examinee": None, **slot._asdict()}
    met = at_items(routed.sitting.met_item, batch.log.item)
    extra = {"selection_theta": batch.log.selection_theta[given], "repeat": met[given] > 0}
    return {
        "examinees": head | logged["examinees"] | _routing(router, routed),
        "responses": head | logged["responses"] | extra,
    }


def module_tables(parts: Sequence[dict[str, Columns]], labels: Any, first: int) -> dict[str, pd.DataFrame]:
    """`examinees`, with a row for each module taken, and `responses`; both by examinee, then by time.

    `labels` begin at the examinee whose index is `first`.
    """
    tables = {}
    for name in "examinees", "responses":
        # A module with settings of its own may have more columns.
        runs = groupby((part[name] for part in parts), key=list)
        table = pd.concat([_joined(list(run)) for _, run in runs], ignore_index=True)
        table = table.sort_values("examinee", kind="stable", ignore_index=True)
        tables[name] = table.assign(examinee=labels[table["examinee"].to_numpy() - first])
    return tables


def _joined(parts: list[Columns]) -> pd.DataFrame:
    columns = {}
    for name, example in parts[0].items():
        if isinstance(example, pd.arrays.IntegerArray):
            columns[name] = pd.arrays.IntegerArray._concat_same_type([part[name] for part in parts])
        else:
            columns[name] = np.concatenate([np.full(len(part["examinee"]), part[name]) for part in parts])
    return pd.DataFrame(columns)


def at_items(values: Ints, item: Ints) -> Ints:
    """Each examinee's values at the items that they were given; 0 past the end of their test."""
    return np.take_along_axis(values, item, axis=1) * (item >= 0)


def _routing(router: Router, routed: Routed) -> dict[str, Any]:
    sitting, decision, year = routed.sitting, routed.decision, routed.year
    log, n = sitting.batch.log, len(sitting.rows)
    difficulty = sitting.batch.design.pool.items.difficulty[log.item]
    return {
        "grade_of_record": router.record[sitting.rows],
        "module": router.assessment.modules[sitting.slot].name or str(sitting.slot),
        "prior_mean": sitting.prior.mean,
        "prior_sd": sitting.prior.sd,
        "start_theta": log.selection_theta[:, 0],
        "phase_theta": routed.phase.theta,
        "phase_se": routed.phase.se,
        "routing_theta": routed.routing.theta,
        "routing_se": routed.routing.se,
        "routing_basis": np.where(routed.combined & (sitting.slot.phase > 1), "combined", "phase"),
        **{name: getattr(decision, name) for name in ("lower", "upper", "low_cut", "high_cut")},
        "policy_move": decision.move,
        "next_grade": pd.array([None] * n if routed.next_grade is None else routed.next_grade, "Int64"),
        "reason": routed.reason,
        "mean_difficulty": np.mean(difficulty, axis=1, where=log.item >= 0),
        **_repeats(sitting),
        "year_theta": np.nan if year is None else year.theta,
        "year_se": np.nan if year is None else year.se,
        "year_at_bound": year is not None and year.flagged,
    }


def _repeats(sitting: Sitting) -> dict[str, Ints]:
    item, test = sitting.batch.log.item, sitting.slot.test
    passage = sitting.batch.design.pool.passage_of[item]
    # A passage counts once, at its first item.
    first = ~np.tril(passage[:, :, None] == passage[:, None, :], -1).any(axis=2)
    met = at_items(sitting.met_item, item), at_items(sitting.met_passage, item) * first
    counts = [found.sum(axis=1) for last in met for found in (last > 0, last == test)]
    return dict(zip(REPEATS, counts, strict=True))


def score_tables(modules: pd.DataFrame, structure: Structure) -> dict[str, pd.DataFrame]:
    """From the rows of `module_tables`: `tests` and `years`, and `examinees` without the year scores."""
    scores = ["grade", "true_theta", "theta", "se", "at_bound", "routing_theta", "next_grade", "reason"]
    tests = _totals(modules, structure.phases, ["test", *scores])
    years = _totals(modules, len(structure.stages), ["grade", *YEAR_SCORE]).rename(columns=YEAR_SCORE)
    return {"examinees": modules.drop(columns=list(YEAR_SCORE)), "tests": tests, "years": years}


def _totals(modules: pd.DataFrame, size: int, kept: list[str]) -> pd.DataFrame:
    """One row for each whole run of `size` modules: its last row's `kept` columns, and its sums."""
    whole = modules.iloc[: len(modules) // size * size]
    counts = {name: whole[name].to_numpy().reshape(-1, size).sum(axis=1) for name in ("n_items", *REPEATS)}
    difficulty = (whole["mean_difficulty"] * whole["n_items"]).to_numpy().reshape(-1, size).sum(axis=1)
    last = whole.iloc[size - 1 :: size][["examinee", "grade_of_record", *kept]].reset_index(drop=True)
    return last.assign(**counts, mean_difficulty=difficulty / counts["n_items"])
