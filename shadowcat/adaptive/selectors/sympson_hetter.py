"""Sympson and Hetter's exposure control, with the simulations that calibrate it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from shadowcat import calibration
from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.checks import require_count, require_positive
from shadowcat.adaptive.state import State
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.errors import InputError, refuse
from shadowcat.irt.priors import Prior
from shadowcat.mip.model.program import Program
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams

DEFAULT_RATE = 0.25
BATCH_CELLS = 250_000
# An item that the blueprint forces is over the maximum whatever is done. This keeps its parameter sane.
LEAST_PROBABILITY = 1e-3
WIDEST_MARGIN = 0.1  # the share of the maximum that a small calibration may give up


@dataclass(frozen=True)
class Simulatable(Protocol):
    """What the calibration needs of a design: its settings, and a way to run tests under other ones."""

    pool: Pool
    blueprint: Blueprint
    selector: Selector
    prior: Prior
    exposure: ExposureControl | None
    program: Program

    def replace(self, **changes: Any) -> Self: ...

    def batch(self, examinees: Examinees) -> Any: ...


@dataclass(frozen=True)
class SympsonHetter(Selector):
    """Maximum information among the items that pass a lottery, held once for each examinee.

    `probabilities` gives each item's chance to pass, by ID; items left out always do. Without it, making a
    design calibrates it, by `rounds` simulations of `examinees` on average, with θ normal as in
    `population` (mean and SD; by default the prior's). `max_rate` defaults to the design's maximum exposure,
    or else 0.25.

    `seed` fixes the random draws of the calibration.

    Example:
        sc.Design(pool, length=20, selector=sc.selectors.SympsonHetter(max_rate=0.2))
    """

    name: ClassVar[str] = "sympson-hetter"
    max_rate: float | None = None
    probabilities: Mapping[str, float] | None = None
    population: tuple[float, float] | None = None
    rounds: int = 20
    examinees: int | None = None  # 160, or 40 with passages, whose shadow tests are slower
    seed: int = 0

    def __post_init__(self) -> None:
        if self.max_rate is not None:
            require_positive("the maximum exposure", self.max_rate, 1)
        require_count("the number of rounds", self.rounds)
        require_count("the number of examinees", self.examinees)
        given = self.population
        if given is not None and not (len(given) == 2 and np.isfinite(given).all() and given[1] > 0):
            raise InputError(f"the population needs a mean and an SD above 0, not {self.population}")
        if not isinstance(self.probabilities, Mapping | None):
            raise InputError("the probabilities must be given by item ID")
        refuse(
            f"item {item}: a probability must be from 0 to 1, not {chance}"
            for item, chance in (self.probabilities or {}).items()
            if not 0 <= chance <= 1
        )

    def check(self, pool: Pool, length: int) -> None:
        pool.index(self.probabilities or ())

    def values(self, state: State) -> Floats:
        return state.information()

    def mask(self, state: State) -> Bools | None:
        if not self.probabilities:
            return None
        items, passed = state.pool.index(self.probabilities), np.ones(state.given.shape, dtype=bool)
        # A passage's items share one draw, so that they tend to fail together and the passage gives way.
        passage = state.pool.passage_of[items]
        ticket = np.where(passage < 0, items, len(state.pool) + passage)
        draws = state.examinees.streams.fork("sympson-hetter").uniform_at(ticket)
        passed[:, items] = draws < list(self.probabilities.values())
        return passed

    def fitted(self, design: Simulatable) -> "SympsonHetter":
        return self if self.probabilities is not None else self._calibrated(design)

    def _calibrated(self, design: Simulatable) -> "SympsonHetter":
        rate, ids = self._rate(design), design.pool.ids
        counts = np.zeros((2, len(ids)))
        found: dict[str, float] = {}
        sizes, rough = self._sizes(design)
        pooled, mean_exposure = sum(sizes[rough:]), design.blueprint.total()[0] / len(ids)
        # One design serves every round, since its selector reads `found` as it changes.
        trial = design.replace(selector=SympsonHetter(probabilities=found), exposure=None)
        report = calibration.reporter()
        for number, n in enumerate(sizes):
            report(sum(sizes[:number]), sum(sizes))
            # The rough rounds are far off, and soon forgotten. The rest are pooled, to average out the noise.
            kept = 0.0 if number < 2 else 0.3 if number <= rough else 0.6 if number == rough + 1 else 1.0
            counts = counts * kept + self._trial(trial, number, sum(sizes[:number]) + np.arange(n))
            selected = counts[0] / np.maximum(counts[1], 1)
            # Aiming at the maximum itself would leave half of the controlled items above it.
            margin = np.sqrt((1 - selected).clip(0) / (rate * pooled)).clip(max=WIDEST_MARGIN)
            aim = np.maximum(rate * (1 - margin), min(mean_exposure, rate))
            chance = (aim / np.maximum(selected, aim)).clip(LEAST_PROBABILITY).round(4)
            found.clear()
            found.update(zip(ids[chance < 1], chance[chance < 1].tolist(), strict=True))
        report(sum(sizes), sum(sizes))
        return _Calibrated(
            rate, found, self._population(design), self.rounds, self.examinees, self.seed, self
        )

    def _population(self, design: Simulatable) -> tuple[float, float]:
        mean, sd = design.prior.moments()
        # A vague prior says nothing of the cohort, who will hardly spread wider than the pool.
        easiest, hardest, unit = design.pool.items.span
        widest = max((hardest - easiest) / 4, unit, 1.0)
        return self.population or (float(np.mean(mean)), min(float(np.mean(sd)), widest))

    def _sizes(self, design: Simulatable) -> tuple[list[int], int]:
        """The examinees of each round, and how many of the first are small, to find rough values."""
        mean, rough = self.examinees or (40 if design.program.n_passages else 160), self.rounds * 3 // 5
        small, fine = max(mean // 4, 1), self.rounds - rough
        return [small] * rough + [(mean * self.rounds - small * rough) // fine] * fine, rough

    def _rate(self, design: Simulatable) -> float:
        fewest, size = int(design.blueprint.total()[0]), len(design.pool)
        if self.max_rate is None:
            wanted = DEFAULT_RATE if design.exposure is None else float(np.max(design.exposure.max_rate))
            return min(max(wanted, 1.1 * fewest / size), 1.0)
        if self.max_rate * size < fewest:
            raise InputError(
                f"a maximum exposure of {self.max_rate:g} cannot hold: with {fewest} of {size} items in "
                f"every test, the mean exposure is {fewest / size:.3g}"
            )
        return self.max_rate

    def _trial(self, design: Simulatable, number: int, people: Ints) -> Floats:
        """How often each item was given, and how often it passed. Even quantiles stand for the population."""
        n, items = len(people), design.pool.items
        population = NormalDist(*self._population(design))
        shift = (number + 0.5) * 0.618034 % 1
        theta = np.array([population.inv_cdf((i + shift) / n) for i in range(n)])
        given, passed = np.zeros((2, len(items)))
        for part in np.array_split(np.arange(n), min(n * len(items) // BATCH_CELLS + 1, n)):
            index = people[part]
            batch = design.batch(Examinees(Streams.of(self.seed, index).fork("calibration"), index))
            mask = design.selector.mask(batch.state)
            passed += len(part) if mask is None else mask.sum(axis=0)
            while not batch.finished:
                given += np.bincount(batch.simulate_step(theta[part]), minlength=len(items))
        return np.stack([given, passed])


@dataclass(frozen=True)
class _Calibrated(SympsonHetter):
    """The probabilities belong to one design, so another design starts again from what was asked."""

    asked: SympsonHetter = field(default=SympsonHetter(), repr=False)

    def fitted(self, design: Simulatable) -> SympsonHetter:
        return self.asked.fitted(design)

    def check(self, pool: Pool, length: int) -> None:
        self.asked.check(pool, length)
