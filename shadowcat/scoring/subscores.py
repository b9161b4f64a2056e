"""Estimates from the items that share a value of an attribute, such as a claim."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.arrays import Bools
from shadowcat.errors import InputError
from shadowcat.irt.estimators import Estimate
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.irt.scales import ScoreScale, standard_error
from shadowcat.pool.attributes import natural
from shadowcat.pool.pool import Pool
from shadowcat.scoring.scale import with_scale
from shadowcat.scoring.scorer import Scorer

MAX_SUBSCORES = 200


def one_or_more(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def value_name(value: Any) -> str:
    """A column of whole numbers with blanks holds floats, but its user wrote 1, not 1.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


@dataclass(frozen=True, eq=False)
class Subscores:
    members: dict[str, Bools]  # the items of each subscore

    @classmethod
    def of(cls, pool: Pool, attributes: str | Iterable[str] | None) -> Self | None:
        """One subscore for each value. With several attributes, a subscore is named as in `CLAIM: 1`."""
        names, members = one_or_more(attributes), {}
        for name in names:
            try:
                levels = {value_name(value): rows for value, rows in pool.attributes.levels(name).items()}
            except InputError as error:
                raise InputError(f"subscores: {error}") from None
            if not 0 < len(levels) <= MAX_SUBSCORES:
                raise InputError(
                    f"subscores: {name} needs 1 to {MAX_SUBSCORES} values, and has {len(levels)}"
                )
            for value in sorted(levels, key=natural):
                label = f"{name}: {value}" if len(names) > 1 else value
                members[label] = np.isin(np.arange(len(pool)), levels[value])
        return cls(members) if names else None

    def table(
        self, scorer: Scorer, responses: Responses, labels: Any, scale: ScoreScale | None
    ) -> pd.DataFrame:
        """One row an examinee and subscore. Without a response to any of its items, θ is NaN."""
        parts = [_only(responses, items) for items in self.members.values()]
        found = [_on_scale(scorer.estimate(part), part, scale) for part in parts]
        columns = {
            "theta": [estimate.theta for estimate in found],
            "se": [estimate.se for estimate in found],
            "n_items": [part.count for part in parts],
            "at_bound": [estimate.flagged for estimate in found],
            "raw_score": [part.score.clip(min=0).sum(axis=1, dtype=int) for part in parts],
        }
        keys = {
            "examinee": np.repeat(labels, len(parts)),
            "subscore": np.tile(np.array(list(self.members), dtype=object), len(labels)),
        }
        table = pd.DataFrame(
            keys | {name: np.column_stack(values).ravel() for name, values in columns.items()}
        )
        # The cuts were set for the total score.
        return with_scale(table, scale).drop(columns="level", errors="ignore")


def _only(responses: Responses, items: Bools) -> Responses:
    score = np.where(items[responses.item], responses.score, MISSING)
    missing = score == MISSING
    kept = np.argsort(missing, axis=1, kind="stable")[:, : (~missing).sum(axis=1).max(initial=0)]
    item, score = (np.take_along_axis(values, kept, axis=1) for values in (responses.item, score))
    return Responses(responses.items, item, score)


def _on_scale(found: Estimate, responses: Responses, scale: ScoreScale | None) -> Estimate:
    """An estimate without a finite maximum, as of a perfect pattern, is brought in to the scale's end."""
    if scale is None or not found.flagged.any():
        return found
    theta = found.theta.clip(*scale.to_theta(scale.ends))
    moved = found.flagged & (theta != found.theta)
    se = standard_error(responses.information(np.nan_to_num(theta)))
    return Estimate(np.where(moved, theta, found.theta), np.where(moved, se, found.se), found.flagged)
