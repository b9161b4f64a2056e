"""Scores recorded responses."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.errors import refuse
from shadowcat.irt.estimators import EAP, Estimator
from shadowcat.irt.grid import Grid, OpenGrid
from shadowcat.irt.priors import Normal, Prior
from shadowcat.irt.responses import Responses
from shadowcat.named import describe
from shadowcat.pool.pool import Pool
from shadowcat.result import Result
from shadowcat.scoring import ScoreScale, with_scale
from shadowcat.scoring.scorer import Scorer
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.carried import with_carried, with_own
from shadowcat.simulation.recorded import carried_columns, carried_setting, score_matrix
from shadowcat.simulation.reporting import Reporting
from shadowcat.streams import Streams

CELLS_AT_ONCE = 100_000  # examinees × the larger of responses and grid points; small enough to stay in cache


def score(
    pool: Pool,
    responses: ArrayLike | pd.DataFrame,
    estimator: Estimator | str = EAP(),
    *,
    prior: Prior = Normal(),
    grid: Grid | None = None,
    scale: ScoreScale | None = None,
    subscores: str | Iterable[str] | None = None,
    groups: str | Iterable[str] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Estimate θ for each row of `responses`; the scores are in the result's `.examinees`.

    `responses` has a column for each item answered, headed by its ID; NaN is no response. Its other columns
    are carried into the result, and `groups` names those to report by. `subscores` names an item attribute.
    `prior` may have one mean and SD an examinee. Only estimators that sample use `seed`.
    `estimator` is an object or a name, `grid` fixes the θ points, and `scale` adds scale scores. `progress`
    is a function that is told `(done, total)`.

    Example:
        score(pool, read_responses("answers.csv", pool), "wle").examinees
    """
    groups = one_or_more(groups)
    responses = with_own(responses, groups)
    estimator, (labels, scores) = Estimator.of(estimator), score_matrix(pool, responses)
    refuse(
        replace(fault, cause=f"{fault.cause}, so its responses cannot be scored")
        for item, fault in pool.uncalibrated.items()
        if (scores[:, item] >= 0).any()
    )
    n, count = len(scores), (scores >= 0).sum(axis=1)
    theta, se, at_bound = np.empty(n), np.empty(n), np.empty(n, dtype=bool)
    raw_score = np.empty(n, dtype=int)
    own, parts = carried_columns(pool, responses), []
    reporting = Reporting.of(pool, own, scale, subscores, groups)
    points = grid or OpenGrid.around(pool.items, prior)
    step = max(200, CELLS_AT_ONCE // max(int(count.max()), points.size))
    for first in range(0, n, step):
        rows = np.arange(first, min(n, first + step))
        scorer = Scorer(pool, estimator, prior.take(rows), points, Streams.of(seed, rows))
        answers = Responses.from_matrix(pool.items, scores[rows])
        found = scorer.estimate(answers)
        if reporting.subscores is not None:
            parts.append(reporting.subscores.table(scorer, answers, labels[rows], scale))
        theta[rows], se[rows], at_bound[rows] = found.theta, found.se, found.flagged
        raw_score[rows] = answers.score.clip(min=0).sum(axis=1)
        if progress:
            progress(first + len(rows), n)
    table = pd.DataFrame(
        {
            "examinee": labels,
            "true_theta": np.nan,
            "theta": theta,
            "se": se,
            "n_items": count,
            "stop_reason": None,
            "at_bound": at_bound,
            "raw_score": raw_score,
        }
    )
    settings = {
        "estimator": estimator,
        "prior": prior,
        "grid": grid,
        "scaling": pool.items.scaling,
        **reporting.settings(),
        **carried_setting(pool, responses),
    }
    tables = {"examinees": with_scale(table, scale)}
    tables |= {"subscores": pd.concat(parts, ignore_index=True)} if parts else {}
    evidence, figures = reporting.evidence(tables, estimator.shrinks)
    tables |= evidence | {"examinees": with_carried(tables["examinees"], own)}
    statistics = {
        "examinees": n,
        "mean_theta": table["theta"].mean(),
        "sd_theta": table["theta"].std(),
        "mean_se": table["se"].mean(),
        "mean_length": count.mean(),
        "at_bound": at_bound.sum(),
        "without_responses": (count == 0).sum(),
        **figures,
    }
    summary = {"command": "score", "seed": seed, "settings": describe(settings), "statistics": statistics}
    return Result(tables, summary)
