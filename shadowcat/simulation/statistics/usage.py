"""What the tests were made of: exposure, overlap and the rules, from a design and its tally."""

from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.design import Design
from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.checker import findings
from shadowcat.simulation.statistics.exposure_verdict import exposure_verdict
from shadowcat.simulation.statistics.tally import Tally, segments_of
from shadowcat.simulation.statistics.target import target_statistics


def _rate(count: Ints | Floats, tests: Any) -> Floats:
    return count / np.where(tests > 0, tests, np.nan)


def item_table(design: Design, tally: Tally) -> pd.DataFrame:
    pool = design.pool
    count = tally["given"].sum(axis=0)[: len(pool)]
    return pd.DataFrame(
        {
            "item_id": pool.ids,
            "exposure_rate": _rate(count, tally["tests"].sum()),
            "count": count,
            "bans_relaxed": tally["bans_relaxed"],
            "field_test": design.blueprint.unscored(pool),
            "passage_id": np.append(np.asarray(pool.passages.ids, dtype=object), [None])[pool.passage_of],
        }
    )


def passage_table(design: Design, tally: Tally) -> pd.DataFrame:
    count = tally["given"].sum(axis=0)[len(design.pool) :]
    rate = _rate(count, tally["tests"].sum())
    return pd.DataFrame({"passage_id": design.pool.passages.ids, "exposure_rate": rate, "count": count})


def segment_table(design: Design, tally: Tally) -> pd.DataFrame:
    """One row a segment of the final estimate, numbered from 1. A θ on a cut belongs to the lower one."""
    control, tests = segments_of(design), tally["tests"]
    given = tally["given"][:, : len(design.pool)] * ~design.blueprint.unscored(design.pool)
    unforced = given * ~design.pool.mask(design.forced_items() if design.exposure else ())
    return pd.DataFrame(
        {
            "segment": np.arange(1, len(tests) + 1),
            "low": [-np.inf, *control.cuts],
            "high": [*control.cuts, np.inf],
            "examinees": tests,
            "max_rate": np.broadcast_to(control.max_rate if design.exposure else np.nan, len(tests)) * 1.0,
            "max_exposure": _rate(given.max(axis=1), tests),
            "max_unforced_exposure": _rate(unforced.max(axis=1), tests),
            "items_used": (given > 0).sum(axis=1),
            "overlap_rate": [overlap_rate(*pair) for pair in zip(given, tests, strict=True)],
        }
    )


def exposure_table(design: Design, tally: Tally) -> pd.DataFrame:
    """One row an item and segment. `true_exposure_rate` sorts examinees by true θ, not by the estimate."""
    n, segments = len(design.pool), segment_table(design, tally)
    table = segments.loc[segments.index.repeat(n), ["segment", "low", "high", "examinees", "max_rate"]]
    table.insert(0, "item_id", np.tile(design.pool.ids, len(segments)))
    return table.reset_index(drop=True).assign(
        count=tally["given"][:, :n].ravel(),
        exposure_rate=_rate(tally["given"][:, :n], tally["tests"][:, None]).ravel(),
        true_exposure_rate=_rate(tally["true_given"][:, :n], tally["true_tests"][:, None]).ravel(),
    )


def overlap_rate(count: Ints, tests: int) -> float:
    """The mean number of items that two tests share, over the mean length. Exact, from the counts."""
    return float((count * (count - 1.0)).sum() / ((tests - 1) * count.sum())) if tests > 1 else np.nan


def exposure_statistics(count: Ints, tests: int) -> dict[str, Any]:
    """From how many of `tests` held each operational item."""
    rate = count / tests
    return {
        "max_exposure": float(rate.max()),
        "mean_exposure": float(rate.mean()),
        "items_used": int((count > 0).sum()),
        "items_unused": int((count == 0).sum()),
        "pool_use": float((count > 0).mean()),
        "overlap_rate": overlap_rate(count, tests),
        "chi_square": float(((rate - rate.mean()) ** 2).sum() / rate.mean()),
    }


def rule_table(design: Design, tally: Tally) -> pd.DataFrame:
    """One row for each quantity that a rule bounds: its range over the tests, and how many missed."""
    found = findings(design.pool, design.blueprint, np.full((1, 1), -1))
    rows = [(f.rule, f.quantity, float(f.lb), float(f.ub), f.soft) for f in found]
    return pd.DataFrame(rows, columns=["rule", "quantity", "lb", "ub", "soft"]).assign(
        tests=tally["measured"],
        min=tally["least_value"],
        mean=_rate(tally["value"], tally["measured"]),
        max=tally["most_value"],
        missed=tally["missed"],
        share_met=1 - _rate(tally["missed"], tally["measured"]),
    )


def usage_tables(design: Design, tally: Tally) -> dict[str, pd.DataFrame]:
    """`items`, `exposure`, `segments`, `rules`, and `passages` if the pool has any."""
    makers = {"items": item_table, "exposure": exposure_table, "segments": segment_table, "rules": rule_table}
    makers |= {"passages": passage_table} if len(design.pool.passages) else {}
    return {name: make(design, tally) for name, make in makers.items()}


def _rules_missed(design: Design, tally: Tally) -> tuple[dict[str, int], dict[str, int]]:
    """The tests that missed each hard rule, and each soft one."""
    hard, soft = dict[str, int](), dict[str, int]()
    if tally["rule_missed"].any():
        for rule, n in zip(
            rule_table(design, tally).itertuples(), tally["rule_missed"].tolist(), strict=True
        ):
            if n:
                (soft if rule.soft else hard)[rule.rule] = n
    return hard, soft


def usage_statistics(design: Design, tally: Tally) -> dict[str, Any]:
    tests, count = int(tally["tests"].sum()), tally["given"].sum(axis=0)[: len(design.pool)]
    hard, soft = _rules_missed(design, tally)
    return exposure_statistics(count[~design.blueprint.unscored(design.pool)], tests) | {
        "bans_relaxed": int(tally["bans_relaxed"].sum()),
        "tests_with_bans_relaxed": int(tally["tests_relaxed"]),
        "timed_out": int(tally["timed_out"]),
        "tests_with_broken_rules": int(tally["tests_broken"]),
        "broken_rules": hard,
        "soft_rules_missed": soft,
        **target_statistics(design, tally),
        "exposure_control": design.exposure and exposure_verdict(design, tally),
    }
