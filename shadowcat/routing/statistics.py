"""Precision, pool use, adaptivity and routes, by test, grade and module."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.routing.plan import YearPlan
from shadowcat.routing.structure import Slot
from shadowcat.routing.tables import REPEATS
from shadowcat.scoring import ScoreScale
from shadowcat.simulation.statistics.accuracy import accuracy, precision_table
from shadowcat.simulation.statistics.exposure_verdict import exposure_warnings, verdict_of_modules
from shadowcat.simulation.statistics.reliability import scale_statistics
from shadowcat.simulation.statistics.tally import Tally
from shadowcat.simulation.statistics.target import target_warnings
from shadowcat.simulation.statistics.usage import usage_statistics, usage_tables
from shadowcat.simulation.tables import stacked

Tables = dict[str, pd.DataFrame]

SLOT = list(Slot._fields)
PER_MODULE = ["max_exposure", "pool_use", "overlap_rate", "bans_relaxed"]
COUNTS = ["bans_relaxed", "timed_out", "tests_with_broken_rules"]


def analyse(
    assessment: YearPlan, people: Tables, tallies: Mapping[str, Tally], scale: ScoreScale | None = None
) -> tuple[Tables, dict[str, Any], list[str]]:
    """The summary tables, the headline statistics and any warnings, from `score_tables` and the tallies."""
    used = {slot: tallies[str(slot)] for slot in assessment.designs if str(slot) in tallies}
    usage = {slot: usage_statistics(assessment.designs[slot], tally) for slot, tally in used.items()}
    tables, taken, tests = _usage_tables(assessment, used), people["examinees"], people["tests"]
    scored = tables["items"][~tables["items"]["field_test"]]
    tables |= {
        "by_test": _by(["test"], tests, scored),
        "by_grade": _by(["test", "grade"], _in_each_grade(taken, tests), scored, scale),
        "by_record": _by(["test", "grade_of_record"], tests),
        "modules": _modules(assessment, taken, usage),
        "moves": _moves(assessment, taken),
        "precision": stacked(
            {(t,): precision_table(rows, scale) for t, rows in tests.groupby("test")}, ["test"]
        ),
    }
    years = people["years"]
    statistics = _measures(tests) | {"examinees": len(years), "mean_length": years["n_items"].mean()}
    statistics |= scale_statistics(tests, scale)
    statistics |= {f"rmse_test{row.test}": row.rmse for row in tables["by_test"].itertuples()}
    statistics |= {
        "max_exposure": tables["modules"]["max_exposure"].max(),
        "exposure_control": verdict_of_modules(
            {
                str(slot): found["exposure_control"]
                for slot, found in usage.items()
                if found["exposure_control"]
            }
        ),
        "pool_use": scored.groupby("item_id")["count"].any().mean(),
        "at_bound": tests["at_bound"].sum(),
        "unanswered": sum(tally["unanswered"] for tally in used.values()),
        **{name: sum(found[name] for found in usage.values()) for name in COUNTS},
        **{name: _rules(usage, name) for name in ("broken_rules", "soft_rules_missed")},
        **{name: tables[name].to_dict("records") for name in ("by_test", "by_grade", "modules")},
    }
    warnings = [
        f"module {slot}: {warning}"
        for slot, found in usage.items()
        for warning in exposure_warnings(assessment.designs[slot], found) + target_warnings(found)
    ]
    return tables, statistics, warnings


def _usage_tables(assessment: YearPlan, used: Mapping[Slot, Tally]) -> Tables:
    parts: dict[str, dict[Any, pd.DataFrame]] = {}
    for slot, tally in used.items():
        tables = usage_tables(assessment.designs[slot], tally)
        tables["items"]["repeats_in_test"] = tally["repeats_in_test"]
        for name, table in tables.items():
            parts.setdefault(name, {})[tuple(slot)] = table
    return {name: stacked(tables, SLOT) for name, tables in parts.items()}


def _measures(tests: pd.DataFrame) -> dict[str, Any]:
    """Adaptivity compares each examinee's mean item difficulty with their estimate."""
    pairs = tests[["mean_difficulty", "theta"]].dropna()
    varies = bool((pairs.max() - pairs.min() > 1e-12).all())
    return accuracy(tests) | {
        "adaptivity_r": pairs.corr().iloc[0, 1] if varies else np.nan,
        "adaptivity_sd_ratio": pairs["mean_difficulty"].std() / pairs["theta"].std() if varies else np.nan,
        **{name: tests[name].sum() for name in REPEATS},
    }


def _by(
    keys: list[str], tests: pd.DataFrame, items: pd.DataFrame | None = None, scale: ScoreScale | None = None
) -> pd.DataFrame:
    rows, names = [], ["bias", "rmse", "mean_se", "correlation", "adaptivity_r", "adaptivity_sd_ratio"]
    for values, group in tests.groupby(keys):
        found = _measures(group)
        row = dict(zip(keys, values, strict=True)) | {"n": len(group)} | {name: found[name] for name in names}
        row |= scale_statistics(group, scale)
        if items is not None:
            own = items[(items[keys] == list(values)).all(axis=1)].groupby("item_id")
            # An examinee counts once for an item, though two phases may have given it.
            count, again = own["count"].sum(), own["repeats_in_test"].sum()
            row |= {"pool_use": (count > 0).mean(), "max_exposure": (count - again).max() / len(group)}
        rows.append(row | {name: found[name] for name in ("repeats", "repeats_in_test", "passage_repeats")})
    return pd.DataFrame(rows)


def _in_each_grade(taken: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """Each test's score, once for every grade in which a part of it was taken, with the repeats there."""
    test_row = np.arange(len(taken)) // (len(taken) // len(tests))
    repeats = taken.groupby([test_row, "grade"])[REPEATS].sum()
    rows, grades = (repeats.index.get_level_values(level) for level in (0, 1))
    return tests.iloc[rows].assign(grade=grades, **{name: repeats[name].to_numpy() for name in REPEATS})


def _modules(assessment: YearPlan, taken: pd.DataFrame, usage: Mapping[Slot, Any]) -> pd.DataFrame:
    """Every module that can be reached, even if nobody reached it."""
    sizes, repeats = taken.groupby(SLOT).size(), taken.groupby(SLOT)["repeats"].sum()
    everyone = len(taken) // len(assessment.structure.stages)
    return pd.DataFrame(
        slot._asdict()
        | {
            "module": module.name or str(slot),
            "n": sizes.get(slot, 0),
            "share": sizes.get(slot, 0) / everyone,
        }
        | {name: usage[slot][name] if slot in usage else np.nan for name in PER_MODULE}
        | {"repeats": repeats.get(slot, 0)}
        for slot, module in assessment.modules.items()
    )


def _moves(assessment: YearPlan, taken: pd.DataFrame) -> pd.DataFrame:
    """How many made each move, by reason. An allowed move that nobody made has a row too."""
    made = taken.groupby([*SLOT, "next_grade", "reason"]).size()
    counts = Counter(made.to_dict())
    seen = {move[:-1] for move in counts}
    for slot, grades in assessment.paths.items():
        counts.update({(*slot, grade, "not taken"): 0 for grade in grades if (*slot, grade) not in seen})
    rows = [(*move, n) for move, n in sorted(counts.items())]
    return pd.DataFrame(rows, columns=[*SLOT, "next_grade", "reason", "n"])


def _rules(usage: Mapping[Slot, Any], name: str) -> dict[str, int]:
    return {f"{slot}: {rule}": n for slot, found in usage.items() for rule, n in found[name].items()}
