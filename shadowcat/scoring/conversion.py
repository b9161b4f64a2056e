"""Tables that turn the raw score on a fixed form into θ and a reported score."""

from typing import Literal

import numpy as np
import pandas as pd

from shadowcat.arrays import Floats
from shadowcat.errors import InputError, unknown
from shadowcat.irt.evidence import Evidence
from shadowcat.irt.grid import Grid, OpenGrid
from shadowcat.irt.items import Items
from shadowcat.irt.maximise import maximise_beyond
from shadowcat.irt.priors import Normal, Prior
from shadowcat.irt.scales import ScoreScale, standard_error
from shadowcat.irt.summed import Sums
from shadowcat.scoring.scale import theta_range, with_scale

Conversion = Literal["eap", "tcc"]
ROUNDING = 1e-9  # a raw score this near the sum of the asymptotes is on it


def conversion_table(
    items: Items,
    method: Conversion = "eap",
    *,
    prior: Prior = Normal(),
    grid: Grid | None = None,
    scale: ScoreScale | None = None,
) -> pd.DataFrame:
    """`raw_score`, `theta` and `se` for every summed score on a form of these `items`.

    The `method` "eap" gives the summed-score EAP under `prior`. "tcc" inverts the test characteristic curve,
    and takes the SE from the test information. There, a raw score that no θ gives takes the end of the
    `scale`, or else of the θ range, which `grid` can fix. A `scale` also adds its scores and levels.

    >>> sc.conversion_table(sc.Items.of(b=[-1, 0, 1]))["theta"].round(2).tolist()
    [-0.96, -0.32, 0.32, 0.96]
    """
    if method not in ("eap", "tcc"):
        raise InputError(unknown("conversion", str(method), ("eap", "tcc")))
    if not len(items):
        raise InputError("a conversion table needs at least one scored item")
    raw = np.arange(items.max_score.sum() + 1)
    if method == "eap":
        # Any pattern with the right sum will do: these fill the items up in turn.
        score = (raw[:, None] - (items.max_score.cumsum() - items.max_score)).clip(0, items.max_score)
        sums = Sums(items, np.broadcast_to(np.arange(len(items)), score.shape), score)
        theta, se = Evidence.of(sums, prior=prior, grid=grid or _fine_grid(items, prior)).moments()
    else:
        theta = _inverse_tcc(items, raw, grid or OpenGrid.around(items, prior), scale)
        se = standard_error(items.information(theta).sum(axis=1))
    return with_scale(pd.DataFrame({"raw_score": raw, "theta": theta, "se": se}), scale)


def _fine_grid(items: Items, prior: Prior) -> Grid:
    """Points that resolve every raw score's posterior. Any that they miss needs recursions of its own."""
    usual, (mean, sd) = OpenGrid.around(items, prior), prior.moments()
    reach = 3 * min(float(sd), usual.high - usual.low)
    low, high = min(usual.low, mean - 2 * reach) - reach, max(usual.high, mean + 2 * reach) + reach
    most = items.information(usual.points).sum(axis=1).max() + sd**-2
    step = min(usual.step, 0.7 / np.sqrt(most), 1 / (items.scaling * np.nanmax(items.a)))
    return OpenGrid(float(low), float(high), int(min((high - low) / step + 2, 2001)))


def _inverse_tcc(items: Items, raw: Floats, grid: Grid, scale: ScoreScale | None) -> Floats:
    too_low = raw <= items.c.sum() + ROUNDING
    solvable = ~too_low & (raw < (items.d * items.max_score).sum() - ROUNDING)

    def shortfall(theta: Floats) -> Floats:
        return raw[solvable] - items.expected_score(theta).sum(axis=1)

    start = np.full(solvable.sum(), np.median(items.difficulty))
    solved = maximise_beyond(start, np.copysign(grid.step, shortfall(start)), shortfall)
    # The ends give way to a solved θ beyond them, so that the table never falls.
    low, high = theta_range(scale, grid)
    theta = np.where(too_low, solved.min(initial=low), solved.max(initial=high))
    theta[solvable] = solved
    return theta.clip(grid.low, grid.high) if grid.fixed else theta
