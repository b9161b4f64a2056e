"""The one optimiser behind ML, MAP, MLEF and WLE: scan a grid, then refine the highest peak."""

from collections.abc import Callable

import numpy as np

from shadowcat.arrays import Bools, Floats, filled
from shadowcat.loops import loop_if_long

TOLERANCE = 1e-7
MAX_STEPS = 60
PROBES = 12  # each four times as far past the grid as the last
LEVEL = 1e-11  # heights this close differ by rounding alone
FLAT = -1e-12  # the least curvature that a step assumes
THETA, LOW, HIGH, CURVATURE, SLOPE, MOVE = range(6)  # the rows of a search, which has a column an examinee


def maximise(grid: Floats, heights: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
    """The maximum within the grid's range of one function an examinee, given its heights on the grid."""
    search, moving = np.empty((6, len(heights))), filled(len(heights), True)
    _start_at_peaks(np.ascontiguousarray(heights, dtype=float), grid, search)
    for _ in range(MAX_STEPS):
        if not _step(np.ascontiguousarray(gradient(search[THETA].copy()), dtype=float), search, moving):
            break
    return search[THETA]


@loop_if_long
def _start_at_peaks(heights: Floats, grid: Floats, search: Floats) -> None:
    last, step = len(grid) - 1, grid[1] - grid[0]
    for row in range(len(heights)):
        height = heights[row]
        # A curve that climbs to an asymptote looks level long before the end, where it is highest.
        peak, best = 0, height[0] + LEVEL
        for k in range(1, last):
            if height[k] > -np.inf and height[k] >= height[k - 1] and height[k] >= height[k + 1]:
                # Peaks are compared at the top of their parabolas, since the grid may straddle the higher.
                rise, bend = height[k + 1] - height[k - 1], height[k - 1] - 2 * height[k] + height[k + 1]
                top = height[k] - rise * rise / (8 * (bend if bend < FLAT else FLAT))
                if top > best:
                    peak, best = k, top
        if height[last] + LEVEL > best:
            peak = last
        left, right = height[peak - 1 if peak else 1], height[peak + 1 if peak < last else last - 1]
        bend = left - 2 * height[peak] + right
        search[CURVATURE, row] = curvature = (bend if bend < FLAT else FLAT) / (step * step)
        search[THETA, row] = grid[peak] - (right - left) / (2 * step * curvature)
        search[LOW, row], search[HIGH, row] = grid[peak - (peak > 0)], grid[peak + (peak < last)]
        search[MOVE, row] = 0.0


@loop_if_long
def _step(slopes: Floats, search: Floats, moving: Bools) -> bool:
    """One secant step, or half the bracket if that would leave it. Returns whether anyone is still moving."""
    any_moving = False
    for row in range(len(slopes)):
        if not moving[row]:
            continue
        theta, slope = search[THETA, row], slopes[row]
        if search[MOVE, row]:
            curvature = (slope - search[SLOPE, row]) / search[MOVE, row]
            search[CURVATURE, row] = curvature if curvature < FLAT else FLAT
        search[LOW, row] = low = theta if slope >= 0 else search[LOW, row]
        search[HIGH, row] = high = theta if slope <= 0 else search[HIGH, row]
        secant = theta - slope / search[CURVATURE, row]
        move = (secant if low <= secant <= high else (low + high) / 2) - theta
        search[THETA, row], search[SLOPE, row], search[MOVE, row] = theta + move, slope, move
        moving[row] = abs(move) > TOLERANCE
        any_moving |= moving[row]
    return any_moving


def maximise_beyond(end: Floats, step: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
    """The first maximum from `end` in the direction of `step`, or NaN where the curve never turns down."""
    near, far = end, np.full(len(end), np.nan)
    for distance in 4.0 ** np.arange(PROBES):
        probe = end + step * distance
        slope, searching = gradient(probe) * step, np.isnan(far)
        far = np.where(searching & (slope < -LEVEL), probe, far)
        near = np.where(searching & (slope > 0), probe, near)
        if not np.isnan(far).any():
            break
    if not (found := ~np.isnan(far)).any():
        return far
    far = np.where(found, far, near)
    for _ in range(MAX_STEPS):
        middle = (near + far) / 2
        if ((middle == near) | (middle == far)).all():  # no number lies between them
            break
        rising = gradient(middle) * step > 0
        near, far = np.where(rising, middle, near), np.where(rising, far, middle)
    return np.where(found, near, np.nan)
