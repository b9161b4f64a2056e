"""Keeps each examinee's time, estimates their speed, and says how much work still fits."""

from statistics import NormalDist

import numpy as np

from shadowcat.adaptive.log import Log
from shadowcat.adaptive.testing_time import TestingTime
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError
from shadowcat.irt.response_times import ItemTimes


class Clock:
    """All that it knows is in the log, so the seconds of each response are enough to resume a test."""

    def __init__(self, settings: TestingTime, items: ItemTimes, log: Log) -> None:
        self.settings, self.items, self._log = settings, items, log
        self._seconds = log.seconds = np.zeros(log.item.shape)
        self._final_speed = log.speed = np.full(len(log.item), np.nan)

    def left(self, rows: Ints) -> Floats:
        """Seconds; below 0 for whoever has run over."""
        return self.settings.limit - self._seconds[rows].sum(axis=1)

    def spend(self, rows: Ints, position: int, seconds: Floats | None) -> Bools:
        """Returns whose response came too late to count."""
        if seconds is None:
            raise InputError("this test has a limit on testing time, so each response needs its seconds")
        self._seconds[rows, position] = seconds
        return self.left(rows) < 0

    def typical(self, item: Ints) -> Floats:
        """The expected seconds at the mean speed."""
        return self.items.mean[item] * np.exp(-self.settings.speed_mean)

    def finish(self, rows: Ints) -> None:
        self._final_speed[rows] = self.speed(rows)[0]

    def speed(self, rows: Ints) -> tuple[Floats, Floats]:
        """Its mean and variance, from the scored items: a skip shows nothing of speed."""
        seconds = self._seconds[rows] * self._log.scored[rows]
        return self.items.speed(
            self._log.item[rows], seconds, self.settings.speed_mean, self.settings.speed_sd
        )

    def allowance(self, rows: Ints, planned: Bools, to_come: Ints) -> Floats:
        """The most that `items.mean` may add up to, for each number of items `to_come`: (rows, numbers).

        Their total time is taken as lognormal (Fenton and Wilkinson), with the doubt about speed added. Items
        vary as those `planned` in the latest shadow test do, or as the pool's do if there are none.
        """
        speed, doubt = (part[:, None] for part in self.speed(rows))
        like = planned | ~planned.any(axis=1, keepdims=True)
        mean, variance = ((like * part).sum(axis=1) for part in (self.items.mean, self.items.variance))
        spread = np.log1p((like.sum(axis=1) * variance / mean**2)[:, None] / to_come.clip(min=1))
        margin = NormalDist().inv_cdf(1 - self.settings.risk) * np.sqrt(doubt + spread) - spread / 2
        return self.left(rows)[:, None] * np.exp(speed - margin)
