"""Reported scores in a table of examinees."""

import pandas as pd

# The line from θ to scores is defined in `irt.scales`, which is its public path and cannot import this layer.
from shadowcat.irt.scales import ScoreScale


def with_scale(examinees: pd.DataFrame, scale: ScoreScale | None) -> pd.DataFrame:
    """Adds `scale_score` and `scale_se` to a table with `theta` and `se`, if there is a scale."""
    if scale is None:
        return examinees
    return examinees.assign(
        scale_score=scale.score(examinees["theta"]), scale_se=scale.score_se(examinees["se"])
    )
