"""θ targets for a short form, placed from a sample of θ."""

import numpy as np
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError


def finite(values: ArrayLike, what: str) -> Floats:
    """One or more finite numbers, in one dimension."""
    try:
        numbers = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if numbers.ndim != 1 or not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"{what} must be a list of one or more finite numbers")
    return numbers


def equal_targets(thetas: ArrayLike, n: int) -> Floats:
    """The midpoints of `n` equal intervals from the lowest of the `thetas` to the highest.

    Example: `equal_targets([-2, 0.5, 2], 2)` is `[-1, 1]`.
    """
    theta = finite(thetas, "the θ values")
    return theta.min() + (np.arange(n) + 0.5) * np.ptp(theta) / n


def cluster_targets(thetas: ArrayLike, n: int) -> Floats:
    """The centres of the best k-means split of the `thetas` into `n` clusters, in rising order.

    Example: `cluster_targets([-2, -1, 1, 2], 2)` is `[-1.5, 1.5]`.
    """
    theta, count = np.unique(finite(thetas, "the θ values"), return_counts=True)
    if not 1 <= n <= len(theta):
        raise InputError(f"{n} clusters cannot be made from {len(theta)} different θ values")
    size, total = (np.append(0, np.cumsum(x)) for x in (count, count * (theta - theta.mean())))
    # The sum of squares within clusters is least where Σ total² / size is greatest.
    best = np.append(0, np.full(len(theta), -np.inf))
    starts = []
    for clusters in range(1, n + 1):
        best, start = _add_cluster(best, size, total, clusters)
        starts.append(start)
    cuts = [len(theta)]
    for start in reversed(starts):
        cuts.insert(0, start[cuts[0]])
    return np.diff(total[cuts]) / np.diff(size[cuts]) + theta.mean()


def _add_cluster(before: Floats, size: Ints, total: Floats, clusters: int) -> tuple[Floats, Ints]:
    """For each run of lowest values: the best score with one more cluster, and where that cluster starts.

    The best start never falls as the run grows. So solving the middle of a range of runs halves the starts
    left for either side, and all ranges at one depth are solved together.
    """
    best, start = np.full(len(before), -np.inf), np.zeros(len(before), dtype=int)
    last = len(before) - 1
    low, high, earliest, latest = np.array([[clusters], [last], [clusters - 1], [last - 1]])
    while len(low):
        middle = (low + high) // 2
        widths = np.minimum(latest, middle - 1) - earliest + 1
        first, owner = np.cumsum(widths) - widths, np.repeat(np.arange(len(low)), widths)
        begin, end = np.arange(len(owner)) + (earliest - first)[owner], middle[owner]
        score = before[begin] + (total[end] - total[begin]) ** 2 / (size[end] - size[begin])
        best[middle] = np.maximum.reduceat(score, first)
        start[middle] = found = np.minimum.reduceat(np.where(score == best[end], begin, last), first)
        halves = np.hstack([[low, middle - 1, earliest, found], [middle + 1, high, found, latest]])
        low, high, earliest, latest = halves[:, halves[0] <= halves[1]]
    return best, start
