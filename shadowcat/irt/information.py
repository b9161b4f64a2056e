"""The information of every item at each θ. The test loop needs it at every position, so it is compiled."""

import math

from shadowcat.arrays import Floats, Ints
from shadowcat.irt.models import MAX_LOGIT, Graded, Logistic, PartialCredit
from shadowcat.loops import loop_if_long

KINDS = (Logistic, Graded, PartialCredit)
LOGISTIC, GRADED, PARTIAL_CREDIT = range(len(KINDS))


@loop_if_long
def fill_information(
    result: Floats, theta: Floats, kind: Ints, steps: Ints, a: Floats, b: Floats, c: Floats, d: Floats
) -> None:
    """`result` is (θ, items). `kind` is each item's place in KINDS, and `a` includes the constant D."""
    for row in range(len(theta)):
        at = theta[row]
        for item in range(len(kind)):
            slope = a[item, 0]
            if kind[item] == LOGISTIC:
                z = slope * (b[item, 0] - at)
                odds = math.exp(MAX_LOGIT if z > MAX_LOGIT else -MAX_LOGIT if z < -MAX_LOGIT else z)
                guessed, rise = odds * c[item], odds * slope * (d[item] - c[item])
                wrong, right = odds - guessed + (1 - d[item]), guessed + d[item]
                total = rise * rise / (wrong * right * (odds + 1) * (odds + 1))
            elif kind[item] == GRADED:
                total, at_least = 0.0, 1.0
                for k in range(steps[item]):
                    z = slope * (b[item, k] - at)
                    z = MAX_LOGIT if z > MAX_LOGIT else -MAX_LOGIT if z < -MAX_LOGIT else z
                    above = 1 / (1 + math.exp(z))
                    total += (at_least - above) * (1 - at_least - above) * (1 - at_least - above)
                    at_least = above
                total = slope * slope * (total + at_least * (1 - at_least) * (1 - at_least))
            else:  # the variance of the scores' slopes, measured from the likeliest so that nothing cancels
                logit, weight, top, centre = 0.0, 0.0, 0.0, 0.0
                for k in range(steps[item]):
                    logit, weight = logit + a[item, k] * (at - b[item, k]), weight + a[item, k]
                    if logit > top:
                        top, centre = logit, weight
                logit, weight, mass = 0.0, -centre, math.exp(-top)
                first, second = mass * weight, mass * weight * weight
                for k in range(steps[item]):
                    logit, weight = logit + a[item, k] * (at - b[item, k]), weight + a[item, k]
                    p = math.exp(logit - top)
                    mass, first, second = mass + p, first + p * weight, second + p * weight * weight
                total = (second - first * first / mass) / mass
            result[row, item] = total
