"""The scores that are reported for finished adaptive tests, simulated or live."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.session import Session
from shadowcat.errors import InputError
from shadowcat.irt.estimators import Carryover, Estimator
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.result import Result
from shadowcat.scoring import ScoreScale, with_scale
from shadowcat.scoring.scorer import Scorer
from shadowcat.scoring.subscores import Subscores


def scoring_estimator(design: Plan) -> Estimator:
    """Carryover has no estimate of its own: it reports the interim estimator's."""
    return design.interim if isinstance(design.estimator, Carryover) else design.estimator


def scorer_of(design: Plan, examinees: Examinees) -> Scorer:
    """Scores any responses of these examinees as the design scores their tests."""
    prior = examinees.prior or design.prior
    return Scorer(design.pool, scoring_estimator(design), prior, design.theta_grid, examinees.streams)


def scored_responses(design: Plan, log: Log) -> Responses:
    return Responses(design.pool.items, log.item, np.where(log.scored, log.score, MISSING))


def reported_scores(
    session: Session, *, scale: ScoreScale | None = None, subscores: str | Iterable[str] | None = None
) -> Result:
    """The scores of the finished live test in `session`, as `simulate` reports them.

    The table `examinees` has one row, with the score and level on the `scale`. If `subscores` names an item
    attribute, the table `subscores` has a row for each of its values, in which any `earlier` responses to
    the pool's items count.

    Example:
        sc.reported_scores(session, scale=sc.ScoreScale(slope=10, intercept=50)).examinees["scale_score"]
    """
    if not session.finished:
        raise InputError("the test is not finished, so it has no scores to report yet")
    design, given = session.design, session.responses
    row = {
        "theta": session.theta,
        "se": session.se,
        "n_items": len(given),
        "stop_reason": session.stop_reason,
        "at_bound": session.at_bound,
        "n_scored": int(given["scored"].sum()),
    }
    tables = {"examinees": with_scale(pd.DataFrame([row]), scale)}
    if parts := Subscores.of(design.pool, subscores):
        given = given[given["scored"]]
        item, score = design.pool.index(given["item_id"]), given["score"].to_numpy(dtype=int)
        # Items of another pool have no attribute here, and so belong to no subscore.
        earlier = [part for part in session.examinee.earlier if part.items is design.pool.items]
        responses = Responses(
            design.pool.items,
            np.hstack([*(part.item for part in earlier), item[None]]),
            np.hstack([*(part.score for part in earlier), score[None]]),
        )
        table = parts.table(scorer_of(design, session.examinee), responses, [0], scale)
        tables["subscores"] = table.drop(columns="examinee")
    return Result(tables, {"command": "live", "settings": {"scale": scale}})
