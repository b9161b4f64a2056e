"""The log of a batch as tidy tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.log import Log
from shadowcat.arrays import Floats
from shadowcat.irt.responses import MISSING
from shadowcat.pool.pool import Pool


def log_tables(pool: Pool, log: Log, labels: Any, true_theta: Floats) -> dict[str, pd.DataFrame]:
    """`examinees`, `responses`, and `shadow_tests` if they were kept. `labels` is an array of examinees."""
    tables = {
        name: pd.DataFrame(columns) for name, columns in log_columns(pool, log, labels, true_theta).items()
    }
    return tables | ({"shadow_tests": _shadow_tests(pool, log, labels)} if log.shadow_tests else {})


def log_columns(pool: Pool, log: Log, labels: Any, true_theta: Floats) -> dict[str, dict[str, Any]]:
    """Those of `examinees` and `responses`."""
    given = log.item >= 0
    row, position = np.nonzero(given)
    score = log.score[given]
    examinees = {
        "examinee": labels,
        "true_theta": true_theta,
        "theta": log.final.theta,
        "se": log.final.se,
        "n_items": given.sum(axis=1),
        "stop_reason": log.stop_reason,
        "at_bound": log.final.flagged,
        "n_scored": log.scored.sum(axis=1),
        "bans_relaxed": log.ban_relaxed.sum(axis=1),
        "timed_out": log.timed_out.sum(axis=1),
    }
    responses = {
        "examinee": labels[row],
        "position": position + 1,
        "item_id": pool.ids[log.item[given]],
        "score": pd.arrays.IntegerArray(score, score == MISSING),
        "theta": log.theta[given],
        "se": log.se[given],
        "scored": log.scored[given],
        "ban_relaxed": log.ban_relaxed[given],
    }
    if log.decision is not None:
        examinees["decision"] = pd.arrays.IntegerArray(log.decision, log.decision < 0)
    if log.seconds is not None:
        examinees |= {"seconds": log.seconds.sum(axis=1), "speed": log.speed}
        responses["seconds"] = log.seconds[given]
    return {"examinees": examinees, "responses": responses}


def stacked(parts: Mapping[Any, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    """One table, which begins with the columns `keys` that say which part a row came from."""
    return pd.concat(parts, names=keys).reset_index(keys).reset_index(drop=True)


def _shadow_tests(pool: Pool, log: Log, labels: Any) -> pd.DataFrame:
    positions, *parts = zip(*log.shadow_tests, strict=True)
    position = np.repeat(positions, [len(rows) for rows in parts[0]])
    solve = np.repeat(np.arange(len(positions)), [len(rows) for rows in parts[0]])
    row, theta, item = map(np.concatenate, parts)
    # A position can be assembled twice when a variable-length test reopens; the later one stands.
    latest = np.zeros((len(labels), position.max() + 1), dtype=int)
    np.maximum.at(latest, (row, position), solve)
    kept = np.flatnonzero(solve == latest[row, position])
    kept = kept[np.argsort(row[kept], kind="stable")]
    return pd.DataFrame(
        {
            "examinee": labels[row[kept]],
            "position": position[kept],
            "theta": theta[kept],
            "item_id": pool.ids[item[kept]],
        }
    )
