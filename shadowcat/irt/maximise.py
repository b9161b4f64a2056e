"""The one optimiser behind ML, MAP, MLEF and WLE: scan a grid, then refine the highest peak."""

from collections.abc import Callable

import numpy as np

from shadowcat.arrays import Floats, places

TOLERANCE = 1e-7
MAX_STEPS = 60
PROBES = 12  # each four times as far past the grid as the last
LEVEL = 1e-11  # heights this close differ by rounding alone


def maximise(grid: Floats, heights: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
    """The maximum within the grid's range of one function an examinee, given its heights on the grid."""
    step, rows = grid[1] - grid[0], np.arange(len(heights))
    padded = np.pad(heights, ((0, 0), (1, 1)), mode="reflect")
    left, right = padded[:, :-2], padded[:, 2:]
    # Peaks are compared at the top of their parabolas, since the grid may straddle the higher one.
    peaks, tops = places((heights >= left) & (heights >= right)), np.full(heights.shape, -np.inf)
    bend = _bend(left[peaks], heights[peaks], right[peaks])
    tops[peaks] = heights[peaks] - (right[peaks] - left[peaks]) ** 2 / (8 * bend)
    # A curve that climbs to an asymptote looks level long before the end of the range, where it is highest.
    tops[:, [0, -1]] = heights[:, [0, -1]] + LEVEL
    peak = tops.argmax(axis=1)
    low, high = grid[np.maximum(peak - 1, 0)], grid[np.minimum(peak + 1, len(grid) - 1)]
    curvature = _bend(left[rows, peak], heights[rows, peak], right[rows, peak]) / step**2
    theta = grid[peak] - (right[rows, peak] - left[rows, peak]) / (2 * step * curvature)

    slope, moving = gradient(theta), np.ones(len(rows), dtype=bool)
    for _ in range(MAX_STEPS):
        low, high = np.where(slope >= 0, theta, low), np.where(slope <= 0, theta, high)
        secant = theta - slope / curvature
        move = np.where((secant >= low) & (secant <= high), secant, (low + high) / 2) - theta
        theta = np.where(moving, theta + move, theta)
        moving &= np.abs(move) > TOLERANCE
        if not moving.any():
            break
        before, slope = slope, gradient(theta)
        curvature = np.minimum((slope - before) / np.where(moving, move, 1.0), -1e-12)
    return theta


def _bend(left: Floats, middle: Floats, right: Floats) -> Floats:
    return np.minimum(left - 2 * middle + right, -1e-12)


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
