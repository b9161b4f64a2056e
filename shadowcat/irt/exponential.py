"""An exponential that a compiled loop can work out four at a time, as it cannot the C library's."""

from shadowcat.loops import ROUNDER, helper, two_to

# ln 2 in two parts. The first has so few digits that its multiples are exact.
LN2_HEAD, LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
LOG2_E = 1.4426950408889634


@helper
def exp_within(z: float, limit: float) -> float:
    """e to the z, to 15 digits, with z held within ±`limit`, which is at most 700.

    It takes out a power of 2, and uses the (5, 5) Padé approximant on the rest.
    """
    z = limit if z > limit else z
    z = -limit if z < -limit else z
    power = z * LOG2_E + ROUNDER - ROUNDER
    rest = z - power * LN2_HEAD - power * LN2_TAIL
    square = rest * rest
    even, odd = 30240.0 + square * (3360.0 + square * 30.0), rest * (15120.0 + square * (420.0 + square))
    return (even + odd) / (even - odd) * two_to(power)
