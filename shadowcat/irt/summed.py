"""The summed score: its distribution at each θ, and the estimate of θ from it alone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats
from shadowcat.irt.estimators import EAP, Estimate, Estimator
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.items import Items, Quantity
from shadowcat.irt.responses import MISSING, Responses

CELLS_AT_ONCE = 100_000  # tests × sums × θ points; small enough to stay in cache
SMALLEST = 1e-300  # stands for a probability that underflows, so that its log is finite


def summed_score_distribution(items: Items, theta: ArrayLike) -> Floats:
    """P(summed score = s | θ) on a test of all the `items`, shaped (*`theta`, sums), for s = 0, 1, ...

    >>> summed_score_distribution(sc.Items.of(b=[0, 0]), 0).tolist()
    [0.25, 0.5, 0.25]
    """
    by_item = np.moveaxis(items.probabilities(theta), (-2, -1), (0, 1))
    steps = [chances[: top + 1] for chances, top in zip(by_item, items.max_score, strict=True)]
    return np.moveaxis(_lord_wingersky(steps, np.shape(theta)), 0, -1)


def _lord_wingersky(items: list[Floats], shape: tuple[int, ...]) -> Floats:
    """Convolves the items' score probabilities, each shaped (scores, *shape), into (sums, *shape)."""
    sums = np.ones((1, *shape))
    for chances in items:
        before, sums = sums, np.empty((len(sums) + len(chances) - 1, *shape))
        np.multiply(before, chances[0], out=sums[: len(before)])
        sums[len(before) :] = 0
        for score in range(1, len(chances)):
            sums[score : score + len(before)] += before * chances[score]
    return sums


class Sums(Responses):
    """Responses of which only each examinee's sum is known. It gives what a posterior needs."""

    def on_grid(self, grid: Floats, quantity: Quantity = "log_likelihood") -> Floats:
        assert quantity == "log_likelihood"
        # Those who answered the same items share one recursion, so a fixed form needs only one.
        given, total = self.score != MISSING, self.score.clip(min=0).sum(axis=1)
        used = np.flatnonzero(np.bincount(self.item[given]))
        # The items with the most points come last, which keeps the sums few for as long as can be.
        used = used[np.argsort(self.items.max_score[used], kind="stable")]
        items, rank = self.items.subset(used), np.zeros(len(self.items), dtype=int)
        rank[used] = np.arange(len(used))
        answered = np.sort(np.where(given, rank[self.item], -1), axis=1)
        numbers: dict[bytes, int] = {}
        test_of = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in answered], dtype=int)
        place = answered[np.unique(test_of, return_index=True)[1]]
        # The last item, -1, stands for no response: it scores 0 for certain.
        chances, top = (
            np.zeros((items.b.shape[1] + 1, len(used) + 1, len(grid))),
            np.append(items.max_score, 0),
        )
        chances[:, :-1], chances[0, -1] = items.probabilities(grid).T, 1
        found = np.empty((len(total), len(grid)))
        step = max(1, CELLS_AT_ONCE // (len(grid) * (top[place].sum(axis=1).max(initial=0) + 1)))
        for first in range(0, len(place), step):
            some, rows = place[first : first + step], (test_of >= first) & (test_of < first + step)
            columns = [chances[: top[column].max() + 1, column] for column in some.T]
            found[rows] = _lord_wingersky(columns, (len(some), len(grid)))[total[rows], test_of[rows] - first]
        return np.log(np.maximum(found, SMALLEST))

    def curve(self, points: Floats) -> Floats:
        return self.on_grid(points)[0]


@dataclass(frozen=True)
class SummedEAP(Estimator):
    """The posterior mean and SD given only the summed score (Lord and Wingersky; Thissen and others).

    Examinees with the same items and the same sum get the same estimate. A test in progress is steered by the
    EAP of the whole pattern.

    >>> pool = sc.Pool(sc.Items.of(a=[1, 2], b=[0, 0]))
    >>> sc.score(pool, [[1, 0], [0, 1]], sc.SummedEAP()).examinees["theta"].round(2).abs().tolist()
    [0.0, 0.0]
    """

    name: ClassVar[str] = "summed-eap"

    @property
    def shrinks(self) -> bool:
        return True

    def estimate(self, evidence: Evidence) -> Estimate:
        return EAP().estimate(
            Evidence.of(_sums(evidence.responses), prior=evidence.prior, grid=evidence.grid)
        )

    def interim(self, evidence: Evidence) -> Estimate:
        return EAP().interim(evidence)


def _sums(parts: tuple[Responses, ...]) -> Sums:
    """One sum over all the parts, whose pools are laid end to end."""
    if len(parts) == 1:
        return Sums(parts[0].items, parts[0].item, parts[0].score)
    pools = [part.items for part in parts]
    firsts = np.cumsum([0, *map(len, pools[:-1])])
    item = np.hstack([part.item + first for part, first in zip(parts, firsts, strict=True)])
    return Sums(Items.joined(pools), item, np.hstack([part.score for part in parts]))
