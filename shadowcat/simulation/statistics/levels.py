"""How well examinees were placed in levels: counted from true θ, and expected from the SEs (Rudner)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats, Ints
from shadowcat.scoring import ScoreScale
from shadowcat.simulation.statistics.columns import numbers


class Placement(NamedTuple):
    """Of each examinee who has a score. Levels are numbered from 0."""

    true: Ints  # the level of true θ; without that, of the estimate
    reported: Ints
    chances: Floats  # (examinees, levels): where a score with this SE would fall
    is_counted: bool  # everyone's true θ is known

    @classmethod
    def of(cls, examinees: pd.DataFrame, scale: ScoreScale) -> "Placement":
        from scipy.special import ndtr  # slow to import, and only a study with levels needs it

        true, theta, se = numbers(examinees, "true_theta", "theta", "se")
        scored = ~np.isnan(theta) & ~np.isnan(se)
        true, theta, se = true[scored], theta[scored], se[scored].clip(min=1e-12)
        is_counted = len(true) > 0 and not np.isnan(true).any()
        centre = true if is_counted else theta
        below = ndtr((scale.theta_cuts - centre[:, None]) / se[:, None])
        chances = np.diff(below, axis=1, prepend=0, append=1)
        return cls(scale.level_number(centre), scale.level_number(theta), chances, is_counted)

    def statistics(self) -> dict[str, Any]:
        if not len(self.true):
            return dict.fromkeys(("level_accuracy", "expected_level_accuracy", "level_consistency"), np.nan)
        return {
            "level_accuracy": (self.true == self.reported).mean() if self.is_counted else np.nan,
            "expected_level_accuracy": self.chances[np.arange(len(self.true)), self.true].mean(),
            "level_consistency": (self.chances**2).sum(axis=1).mean(),
        }

    def tables(self, names: tuple[str, ...]) -> dict[str, pd.DataFrame]:
        """`levels`, with a row a level, and `level_table`, with one for each true and reported level."""
        size, n = len(names), len(self.true) or np.nan
        counts = np.bincount(self.true * size + self.reported, minlength=size**2).reshape(size, size)
        expected, agreed = np.zeros((size, size)), (self.chances**2).sum(axis=1)
        np.add.at(expected, self.true, self.chances)
        truly = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
        counted = counts if self.is_counted else np.full(counts.shape, np.nan)
        levels = {
            "level": names,
            "examinees": counts.sum(axis=0),
            "share": counts.sum(axis=0) / n,
            "true_share": counted.sum(axis=1) / n,
            "accuracy": counted.diagonal() / truly,
            "expected_accuracy": expected.diagonal() / truly,
            "consistency": np.bincount(self.true, agreed, minlength=size) / truly,
        }
        cells = {
            "true_level": np.repeat(names, size),
            "level": np.tile(names, size),
            "examinees": counted.ravel(),
            "share": counted.ravel() / n,
            "expected_share": expected.ravel() / n,
        }
        return {"levels": pd.DataFrame(levels), "level_table": pd.DataFrame(cells)}
