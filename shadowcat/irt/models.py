"""The three families of response model.

Each object holds items with the same number of steps. θ broadcasts against the item axis, which is last, and
results by score put the score on the first axis. Slopes already include the scaling constant D.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shadowcat.arrays import Floats, Ints

# Keeps products of four exponentials finite. Past it, information is below 1e-65.
MAX_LOGIT = 150.0


def _log_logistic(z: Floats) -> Floats:
    return -np.logaddexp(0.0, -z)


def _log(x: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(x)


def _odds_against(a: Floats, b: Floats, theta: Floats) -> Floats:
    z = b - theta
    z *= a
    return np.exp(np.minimum(np.maximum(z, -MAX_LOGIT, out=z), MAX_LOGIT, out=z), out=z)  # clip is slower


@dataclass(frozen=True, eq=False)
class Family(ABC):
    a: Floats  # (steps, items)
    b: Floats  # (steps, items)
    c: Floats
    d: Floats

    def take(self, items: Ints) -> Self:
        return type(self)(
            self.a.take(items, axis=1), self.b.take(items, axis=1), self.c[items], self.d[items]
        )

    @abstractmethod
    def log_probabilities(self, theta: Floats) -> Floats: ...

    def log_probability(self, theta: Floats, score: Ints) -> Floats:
        """Of one score an item."""
        log_p = self.log_probabilities(theta)
        return np.take_along_axis(log_p, np.broadcast_to(score, (1, *log_p.shape[1:])), axis=0)[0]

    @abstractmethod
    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """P and P'/P for each score."""

    @abstractmethod
    def warm_term(self, theta: Floats) -> Floats:
        """Σ P'P''/P over scores: the J of Warm's weighted likelihood."""

    def information(self, theta: Floats) -> Floats:
        p, slope = self.derivatives(theta)
        return np.einsum("k...,k...,k...->...", p, slope, slope)


class Logistic(Family):
    """1PL to 4PL. It works out only the score that was given, which halves the cost of a likelihood."""

    def log_probabilities(self, theta: Floats) -> Floats:
        return np.stack([self.log_probability(theta, np.array(score)) for score in (0, 1)])

    def log_probability(self, theta: Floats, score: Ints) -> Floats:
        z = np.where(score, self.a[0], -self.a[0]) * (theta - self.b[0])
        asymptote = np.where(score, self.c, 1 - self.d)
        return np.logaddexp(_log(asymptote), np.log(self.d - self.c) + _log_logistic(z))

    def _parts(self, theta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Q, P and P', each times their common denominator, and that denominator."""
        odds = _odds_against(self.a[0], self.b[0], theta)
        right = odds * self.c
        wrong = odds - right
        wrong += 1 - self.d
        right += self.d
        denominator = odds + 1
        odds /= denominator
        odds *= self.a[0] * (self.d - self.c)
        return wrong, right, odds, denominator

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        wrong, right, rise, denominator = self._parts(theta)
        return np.stack([wrong, right]) / denominator, np.stack([-rise / wrong, rise / right])

    def information(self, theta: Floats) -> Floats:
        wrong, right, rise, _ = self._parts(theta)
        rise *= rise
        wrong *= right
        rise /= wrong
        return rise

    def warm_term(self, theta: Floats) -> Floats:
        return -self.information(theta) * self.a[0] * np.tanh(self.a[0] * (theta - self.b[0]) / 2)


class PartialCredit(Family):
    """Partial credit and generalised partial credit, with a slope for each step."""

    @cached_property
    def _weights(self) -> Floats:
        """The slope of each score's logit."""
        return np.vstack([np.zeros_like(self.c), self.a.cumsum(axis=0)])

    def _logits(self, theta: Floats) -> Floats:
        logits = np.zeros((len(self.b) + 1, *np.broadcast_shapes(theta.shape, self.c.shape)))
        for k, (a, b) in enumerate(zip(self.a, self.b, strict=True)):
            logits[k + 1] = logits[k] + a * (theta - b)
        logits -= logits.max(axis=0)
        return logits

    def log_probabilities(self, theta: Floats) -> Floats:
        logits = self._logits(theta)
        return logits - np.log(np.exp(logits).sum(axis=0))

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        p = np.exp(self._logits(theta))
        p /= p.sum(axis=0)
        weight = self._weights.reshape(len(p), *[1] * (p.ndim - 2), -1)
        return p, weight - (p * weight).sum(axis=0)

    def warm_term(self, theta: Floats) -> Floats:
        p, slope = self.derivatives(theta)
        return (p * slope**3).sum(axis=0)


class Graded(Family):
    """Samejima's graded response model."""

    def log_probabilities(self, theta: Floats) -> Floats:
        # S(k) - S(k+1) as a product, which neither cancels nor underflows.
        z = np.stack([self.a[0] * (theta - b) for b in self.b])
        log_p = np.zeros((len(z) + 1, *z.shape[1:]))
        log_p[1:] += _log_logistic(z)
        log_p[:-1] += _log_logistic(-z)
        for k, gap in enumerate(np.diff(self.b, axis=0), start=1):
            log_p[k] += _log(-np.expm1(-self.a[0] * gap))
        return log_p

    def _at_least(self, theta: Floats) -> Floats:
        s = np.zeros((len(self.b) + 2, *np.broadcast_shapes(theta.shape, self.c.shape)))
        s[0] = 1
        for k, b in enumerate(self.b, start=1):
            np.reciprocal(1 + _odds_against(self.a[0], b, theta), out=s[k])
        return s

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        s = self._at_least(theta)
        return s[:-1] - s[1:], self.a[0] * (1 - s[:-1] - s[1:])

    def warm_term(self, theta: Floats) -> Floats:
        s = self._at_least(theta)
        bend = self.a[0] ** 2 * s * (1 - s) * (1 - 2 * s)
        return (self.derivatives(theta)[1] * (bend[:-1] - bend[1:])).sum(axis=0)


FAMILIES: dict[str, type[Family]] = {
    "1PL": Logistic,
    "2PL": Logistic,
    "3PL": Logistic,
    "4PL": Logistic,
    "PC": PartialCredit,
    "GPC": PartialCredit,
    "GR": Graded,
}
