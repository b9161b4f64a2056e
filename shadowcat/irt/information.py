"""The information of every item at many θ, compiled since a test needs it at every position.

Each loop fills in the `members` of one family in `result`, which is (θ, items). The parameters are those of a
`Family`, and `work` has three rows more than `b`.
Short passes over the items let the processor take several at once.
"""

from shadowcat.arrays import Floats, Ints
from shadowcat.irt.exponential import exp_within
from shadowcat.irt.models import MAX_LOGIT, Graded, Logistic, PartialCredit
from shadowcat.loops import loop_if_long


@loop_if_long
def _logistic(
    result: Floats, theta: Floats, members: Ints, a: Floats, b: Floats, c: Floats, d: Floats, work: Floats
) -> None:
    for row in range(len(theta)):
        at = theta[row]
        for k in range(len(members)):
            work[0, k] = exp_within(a[0, k] * (b[0, k] - at), MAX_LOGIT)
        for k in range(len(members)):
            odds = work[0, k]
            guessed, rise = odds * c[k], odds * a[0, k] * (d[k] - c[k])
            wrong, right = odds - guessed + (1.0 - d[k]), guessed + d[k]
            work[0, k] = rise * rise / (wrong * right * ((odds + 1.0) * (odds + 1.0)))
        for k in range(len(members)):
            result[row, members[k]] = work[0, k]


@loop_if_long
def _graded(
    result: Floats, theta: Floats, members: Ints, a: Floats, b: Floats, c: Floats, d: Floats, work: Floats
) -> None:
    for row in range(len(theta)):
        at = theta[row]
        for step in range(len(b)):
            for k in range(len(members)):
                work[step, k] = 1.0 / (1.0 + exp_within(a[0, k] * (b[step, k] - at), MAX_LOGIT))
        for k in range(len(members)):
            total, at_least = 0.0, 1.0
            for step in range(len(b)):
                above = work[step, k]
                total += (at_least - above) * (1.0 - at_least - above) * (1.0 - at_least - above)
                at_least = above
            total += at_least * (1.0 - at_least) * (1.0 - at_least)
            result[row, members[k]] = a[0, k] * a[0, k] * total


@loop_if_long
def _partial_credit(
    result: Floats, theta: Floats, members: Ints, a: Floats, b: Floats, c: Floats, d: Floats, work: Floats
) -> None:
    """The variance of the scores' slopes, measured from the likeliest so that nothing cancels."""
    steps = len(b)
    for row in range(len(theta)):
        at = theta[row]
        for k in range(len(members)):
            logit = weight = top = centre = work[0, k] = 0.0
            for step in range(steps):
                work[step + 1, k] = logit = logit + a[step, k] * (at - b[step, k])
                weight += a[step, k]
                top, centre = logit if logit > top else top, weight if logit > top else centre
            work[steps + 1, k], work[steps + 2, k] = top, centre
        for score in range(steps + 1):
            for k in range(len(members)):
                work[score, k] = exp_within(work[score, k] - work[steps + 1, k], 2 * MAX_LOGIT)
        for k in range(len(members)):
            weight, mass = -work[steps + 2, k], work[0, k]
            first, second = mass * weight, mass * weight * weight
            for step in range(steps):
                p, weight = work[step + 1, k], weight + a[step, k]
                mass, first, second = mass + p, first + p * weight, second + p * weight * weight
            result[row, members[k]] = (second * mass - first * first) / (mass * mass)


FILL_INFORMATION = {Logistic: _logistic, Graded: _graded, PartialCredit: _partial_credit}
