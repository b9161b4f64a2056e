"""What a test needs of the few items that each examinee is given, compiled since it does at every position.

`parameters` has a row an item, laid out by `packed`. `work` is (2, the most scores of an item).
"""

import math

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.irt.models import MAX_LOGIT, Graded, Logistic, PartialCredit
from shadowcat.loops import helper, loop_if_long

KINDS = (Logistic, Graded, PartialCredit)
LOGISTIC, GRADED, PARTIAL_CREDIT = range(len(KINDS))
KIND, STEPS, C, D, A, B = range(6)  # the columns of the parameters; A and B repeat for each step
CHANCE, RATE = range(2)  # the rows of `work`: each score's P, and its P'/P


def packed(kind: Ints, steps: Ints, a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """`kind` is each item's place in KINDS, and `a` includes the constant D."""
    by_step = np.stack([a, b], axis=2).reshape(len(b), 2 * b.shape[1])
    return np.ascontiguousarray(np.column_stack([kind, steps, c, d, by_step]), dtype=float)


@helper
def _odds_against(z: float) -> float:
    return math.exp(MAX_LOGIT if z > MAX_LOGIT else -MAX_LOGIT if z < -MAX_LOGIT else z)


@helper
def _fill_scores(parameters: Floats, item: int, theta: float, work: Floats) -> int:
    """Fills in `work` for one item, and returns its highest score."""
    steps, slope = int(parameters[item, STEPS]), parameters[item, A]
    if parameters[item, KIND] == LOGISTIC:
        c, d = parameters[item, C], parameters[item, D]
        odds = _odds_against(slope * (parameters[item, B] - theta))
        share, wrong, right = 1.0 / (odds + 1.0), odds - odds * c + (1.0 - d), odds * c + d
        rise = odds * share * slope * (d - c)
        work[CHANCE, 0], work[CHANCE, 1] = wrong * share, right * share
        work[RATE, 0], work[RATE, 1] = -rise / wrong, rise / right
    elif parameters[item, KIND] == GRADED:
        at_least = 1.0
        for k in range(steps + 1):
            above = 0.0
            if k < steps:
                above = 1.0 / (1.0 + _odds_against(slope * (parameters[item, B + 2 * k] - theta)))
            work[CHANCE, k], work[RATE, k] = at_least - above, slope * (1.0 - at_least - above)
            at_least = above
    else:  # slopes are measured from the likeliest score's, so that nothing cancels
        logit = weight = top = centre = mass = first = work[CHANCE, 0] = work[RATE, 0] = 0.0
        for k in range(steps):
            slope = parameters[item, A + 2 * k]
            work[CHANCE, k + 1] = logit = logit + slope * (theta - parameters[item, B + 2 * k])
            work[RATE, k + 1] = weight = weight + slope
            if logit > top:
                top, centre = logit, weight
        for k in range(steps + 1):
            work[CHANCE, k] = p = math.exp(work[CHANCE, k] - top)
            mass, first = mass + p, first + p * (work[RATE, k] - centre)
        for k in range(steps + 1):
            work[CHANCE, k], work[RATE, k] = work[CHANCE, k] / mass, work[RATE, k] - centre - first / mass
    return steps


@loop_if_long
def add_derivatives(
    given: Ints, scores: Ints, theta: Floats, parameters: Floats, work: Floats, totals: Floats
) -> bool:
    """Adds each response's P'/P and information to the two rows of `totals`. A score below 0 is no response.

    Returns False at an item or a score that does not exist.
    """
    for row in range(len(given)):
        for place in range(given.shape[1]):
            item, score = given[row, place], scores[row, place]
            if score < 0:
                continue
            if not -len(parameters) <= item < len(parameters) or score > parameters[item, STEPS]:
                return False
            for k in range(_fill_scores(parameters, item, theta[row], work) + 1):
                totals[1, row] += work[CHANCE, k] * work[RATE, k] * work[RATE, k]
            totals[0, row] += work[RATE, score]
    return True


@loop_if_long
def fill_draws(scores: Ints, theta: Floats, uniform: Floats, parameters: Floats, work: Floats) -> None:
    """Here `parameters` has the item of each draw."""
    for row in range(len(scores)):
        at_most, scores[row] = 0.0, 0
        for k in range(_fill_scores(parameters, row, theta[row], work)):
            at_most += work[CHANCE, k]
            scores[row] += uniform[row] > at_most
