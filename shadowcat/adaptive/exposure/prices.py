"""Exposure prices: what they cost an examinee, and how they move.

Prices are (segments, columns), the items and then the passages. Their unit is the mean absolute deviation of
an examinee's item values, so one set of constants serves every selector, pool and scaling constant.
"""

import numpy as np

from shadowcat.arrays import Bools, Floats

# A price moves, and varies between examinees, in proportion to itself plus this.
BASE = 0.5
# The scale of that variation. Less would give a little more precision, but rates would swing with the price.
NOISE = 0.07
HIGHEST_PRICE = 100.0  # reached only where the maximum cannot hold
# A segment's step is 1 / (FIRST_MEMORY + MEMORY × its faded count), which keeps the longest rounds stable.
FIRST_MEMORY, MEMORY = 40, 2.5
# A rate z standard errors over the maximum adds SURCHARGE × (z - FREE_ERRORS)² to the log of its price.
SURCHARGE, FREE_ERRORS = 0.2, 1.0
# It also lowers the aim by PAYBACK × (z - FREE_ERRORS) maximums. Otherwise the price of an item that the
# quota bans would fall, and the item would be over-used again as soon as the ban was lifted.
PAYBACK = 1.2
THIN_SEGMENT = 50  # one with fewer tests has the standard error of this many


def value_unit(values: Floats) -> Floats:
    """What a price of 1 costs each examinee, shaped (examinees, 1)."""
    deviation = np.abs(values - values.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
    size = np.abs(values[:, :1])
    # Equal values have no spread but rounding, and any unit shares them out.
    return np.where(deviation > 1e-9 * size, deviation, np.where(size > 0, size, 1))


def discounts(turns: Floats) -> Floats:
    """A Gumbel draw for each turn, which is a number in [0, 1). The earliest turns get the most off."""
    return NOISE * -np.log(-np.log1p(-turns.clip(min=1e-5)))


def price_costs(prices: Floats, shares: Floats, discount: Floats, values: Floats) -> Floats:
    """The cost of each column to each examinee, whose posterior weight in each segment is in `shares`."""
    # A matrix product's last digits would depend on the batch.
    price = np.einsum("ek,kc->ec", shares, prices)
    return value_unit(values) * (price - (price + BASE) * discount)


def scaled(prices: Floats, log_factor: Floats) -> Floats:
    """Prices after a proportional move, which is at most a factor of e either way."""
    return ((prices + BASE) * np.exp(log_factor.clip(-1, 1)) - BASE).clip(0, HIGHEST_PRICE)


def surcharged(prices: Floats, rate: Floats, tests: Floats, uses: Floats) -> Floats:
    """The prices to charge after these `tests` and `uses` in all, by segment.

    Prices move slowly. The surcharge acts at once, and so spares most items the quota's costlier bans.
    """
    # The overall rate is allowed half as many standard errors as a segment's.
    overall = 2 * _errors_over(rate.max(keepdims=True), tests.sum(keepdims=True), uses.sum(axis=0))
    over = np.maximum(_errors_over(rate, tests, uses), overall)
    return scaled(prices, SURCHARGE * (over - FREE_ERRORS).clip(min=0) ** 2)


def moved(prices: Floats, rate: float, given: Bools, tests: float, uses: Floats, n: float) -> Floats:
    """One segment's prices after one more test, which gave the columns in `given`.

    `tests` and `uses` are the segment's counts before it, and `n` is the faded count of tests.
    """
    aim = rate * (1 - PAYBACK * (_errors_over(rate, tests, uses) - FREE_ERRORS).clip(min=0))
    return scaled(prices, (given - aim) / (rate * (FIRST_MEMORY + MEMORY * n)))


def _errors_over(rate: Floats | float, tests: Floats | float, uses: Floats) -> Floats:
    """How far uses are over the maximum, in binomial standard errors."""
    variance = rate * (1 - rate) * np.maximum(tests, THIN_SEGMENT)
    return np.asarray((uses - rate * tests) / np.sqrt(variance).clip(min=1))
