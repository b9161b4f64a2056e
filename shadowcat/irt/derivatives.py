"""Item information and the likelihood's gradient, compiled since a test needs them at every position."""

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


@loop_if_long
def add_gradients(
    given: Ints,
    scores: Ints,
    theta: Floats,
    total: Floats,
    kind: Ints,
    steps: Ints,
    a: Floats,
    b: Floats,
    c: Floats,
    d: Floats,
) -> None:
    """Adds P'/P of each response to its examinee's `total`. A score below 0 is no response."""
    for row in range(len(given)):
        at = theta[row]
        for place in range(given.shape[1]):
            item, score = given[row, place], scores[row, place]
            if score < 0:
                continue
            slope = a[item, 0]
            if kind[item] == LOGISTIC:
                z = slope * (b[item, 0] - at)
                odds = math.exp(MAX_LOGIT if z > MAX_LOGIT else -MAX_LOGIT if z < -MAX_LOGIT else z)
                guessed, rise = odds * c[item], odds / (odds + 1) * slope * (d[item] - c[item])
                total[row] += rise / (guessed + d[item] if score else guessed - odds - (1 - d[item]))
            elif kind[item] == GRADED:
                rest = 1.0 if score else 0.0  # 1 less the chances of at least this score and of more
                for k in range(score - 1, score + 1):
                    if 0 <= k < steps[item]:
                        z = slope * (b[item, k] - at)
                        rest -= 1 / (1 + math.exp(MAX_LOGIT if z > MAX_LOGIT else z))
                total[row] += slope * rest
            else:  # the slope of this score's logit, less the mean of all
                logit, top, own = 0.0, 0.0, 0.0
                for k in range(steps[item]):
                    logit += a[item, k] * (at - b[item, k])
                    top, own = logit if logit > top else top, own + a[item, k] * (k < score)
                logit, weight, mass = 0.0, 0.0, math.exp(-top)
                lead = mass * own
                for k in range(steps[item]):
                    logit, weight = logit + a[item, k] * (at - b[item, k]), weight + a[item, k]
                    p = math.exp(logit - top)
                    mass, lead = mass + p, lead + p * (own - weight)
                total[row] += lead / mass
