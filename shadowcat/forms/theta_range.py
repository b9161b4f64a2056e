"""Where on the θ scale a pool lies, so that curves and advice cover it."""

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.irt.items import Items

USUAL_CENTRE = 2.0  # at most this far from 0
USUAL_UNITS = 0.25, 3.0
IQR_OF_NORMAL = 1.349


def centre_and_unit(items: Items) -> tuple[float, float]:
    """0 and 1 for a pool on the usual scale. For any other, round numbers near its middle and its spread."""
    lower, centre, upper = np.nanquantile(items.b, [0.25, 0.5, 0.75])
    logit = items.span[2]  # the least unit, for a pool whose items are all alike
    unit = max((upper - lower) / IQR_OF_NORMAL, logit)
    if USUAL_UNITS[0] <= unit <= USUAL_UNITS[1]:
        return (0.0 if abs(centre) <= USUAL_CENTRE else float(round(centre))), 1.0
    round_units = 10 ** np.floor(np.log10(unit)) * np.array([1, 2, 5, 10])
    unit = round_units[np.abs(np.log(round_units / unit)).argmin()]
    return float(round(2 * centre / unit) * unit / 2), float(unit)


def theta_points(items: Items, reach: float, size: int) -> Floats:
    """`size` evenly spaced points: from -`reach` to `reach` on the usual scale, or likewise on the pool's."""
    centre, unit = centre_and_unit(items)
    return (centre + unit * np.linspace(-reach, reach, size)).round(10)


def curve_points(items: Items) -> Floats:
    """Where the curves of forms are tabled: -4 to 4 in steps of 0.1 on the usual scale."""
    return theta_points(items, 4, 81)
