"""Batteries: several adaptive tests in turn for one person, in which earlier scores set the next prior."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.scores import reported_scores, scoring_estimator
from shadowcat.adaptive.session import Session
from shadowcat.arrays import Floats
from shadowcat.errors import InputError, refuse, unknown
from shadowcat.irt.items import Items
from shadowcat.irt.priors import Normal
from shadowcat.pool.pool import Pool
from shadowcat.scoring import ScoreScale


class Battery:
    """The `designs` of several domains by name, in the order in which they are given.

    `correlations` are those of true θ between the domains: a matrix in that order, or one number for every
    pair. With them, each domain's prior is conditioned on the scores before it, so its test can stop sooner.
    `scale` is one reporting scale, and `subscores` one item attribute; either may be a mapping by domain.

    Example:
        battery = sc.Battery({"anxiety": first, "depression": second}, correlations=0.8)
    """

    def __init__(
        self,
        designs: Mapping[str, Design],
        correlations: ArrayLike = 0.0,
        *,
        scale: ScoreScale | Mapping[str, ScoreScale | None] | None = None,
        subscores: str | Iterable[str] | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(designs, Mapping) or not all(isinstance(d, Design) for d in designs.values()):
            raise InputError("a battery needs a mapping of domain names to designs")
        if len(designs) < 2:
            raise InputError(f"a battery needs at least 2 domains, not {len(designs)}")
        refuse(
            f"domain {name}: a battery needs a normal prior, with one mean and one SD"
            for name, design in designs.items()
            if not isinstance(design.prior, Normal) or any(map(np.ndim, design.prior.moments()))
        )
        self.designs, self.correlations = dict(designs), _matrix(correlations, len(designs))
        self.scales, self.subscores = self.by_domain(scale), self.by_domain(subscores)
        self.means, sds = np.array([design.prior.moments() for design in designs.values()], dtype=float).T
        self.covariance = self.correlations * np.outer(sds, sds)

    def by_domain(self, setting: Any) -> dict[str, Any]:
        """A setting for each domain, from one for all or a mapping of some."""
        if not isinstance(setting, Mapping):
            return dict.fromkeys(self.designs, setting)
        refuse(unknown("domain", str(name), self.designs) for name in setting if name not in self.designs)
        return {name: setting.get(name) for name in self.designs}

    @cached_property
    def pool(self) -> Pool:
        """The items of every domain: what one file of responses to the whole battery is read against."""
        pools = list(dict.fromkeys(design.pool for design in self.designs.values()))
        ids = pd.Index(np.concatenate([pool.ids for pool in pools]))
        items = Items.joined([pool.items for pool in pools])
        # Domains may draw on one bank, so an ID may stand twice, but only for one item.
        first = items.subset(np.flatnonzero(~ids.duplicated())[pd.factorize(ids)[0]])
        differs = ~np.isclose(items.b, first.b, equal_nan=True).all(axis=1)
        refuse(
            f"two domains have different items called {name}; rename one" for name in ids[differs].unique()
        )
        return Pool(items.subset(~ids.duplicated()), ids.unique())

    def next_prior(self, theta: Floats, se: Floats) -> Normal:
        """From the scores so far, shaped (examinees, domains taken). A score of NaN tells nothing.

        Each score updates a normal distribution of all the domains' θ, as a Kalman filter does.
        """
        n, taken = theta.shape
        mean, covariance = np.tile(self.means, (n, 1)), np.tile(self.covariance, (n, 1, 1))
        for k, design in enumerate(list(self.designs.values())[:taken]):
            before, shift, after = covariance[:, k, k], theta[:, k] - mean[:, k], se[:, k] ** 2
            if not scoring_estimator(design).shrinks:  # the score is an observation, not yet a posterior
                weight = before / (before + after)
                shift, after = weight * shift, (1 - weight) * before
            slope = np.where(np.isfinite(shift + after)[:, None], covariance[:, k] / before[:, None], 0)
            mean = mean + slope * np.nan_to_num(shift)[:, None]
            learnt = np.nan_to_num(before - after)
            covariance = covariance - slope[:, :, None] * slope[:, None, :] * learnt[:, None, None]
        return Normal(mean[:, taken], np.sqrt(covariance[:, taken, taken]))

    def seed_of(self, seed: int, domain: str) -> int:
        """Each domain has random draws of its own."""
        return int(np.random.SeedSequence([seed, list(self.designs).index(domain)]).generate_state(1)[0])

    def start(self, **examinee: Any) -> "BatterySession":
        """Begin one live battery. Takes the arguments of `BatterySession`."""
        return BatterySession(self, **examinee)


def _matrix(correlations: ArrayLike, size: int) -> Floats:
    wanted = f"the correlations must be one number, or {size} rows of {size} numbers in the domains' order"
    try:
        matrix = np.array(correlations, dtype=float)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if matrix.ndim == 0:
        matrix = np.where(np.eye(size, dtype=bool), 1.0, matrix)
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise InputError(wanted)
    if not (np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)):
        raise InputError("the correlations must be symmetric, with 1 on the diagonal")
    if np.linalg.eigvalsh(matrix).min() < 1e-6:
        raise InputError("no domains can have these correlations: their matrix is not positive definite")
    return matrix


class BatterySession:
    """One person's live `battery`. Call `next_item` and `record` in turn until `finished`.

    `seed` and `index` are as for `Session`. To go on with a battery, give its `sessions` so far by domain,
    each of which can be saved and read as any live test. `per_domain` maps a domain to more arguments of its
    `Session`, such as `exposure` or `excluded`.

    Example:
        live = battery.start()
        while not live.finished:
            live.record(2, live.next_item())
    """

    def __init__(
        self,
        battery: Battery,
        *,
        seed: int | None = None,
        index: int | None = None,
        sessions: Mapping[str, Session] | None = None,
        per_domain: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.battery, self._seed, self._index = battery, seed, index
        self._own, given = battery.by_domain(per_domain or {}), battery.by_domain(sessions or {})
        self.sessions: dict[str, Session] = {}
        for name, session in given.items():
            if session is not None:
                if name != self.domain or session.design is not battery.designs[name]:
                    raise InputError(
                        f"the test of {name} needs its domain's design, and all before it finished"
                    )
                self.sessions[name] = session

    @property
    def domain(self) -> str | None:
        """The domain under way, or the next to begin; None once all are finished."""
        done = [name for name, session in self.sessions.items() if session.finished]
        return next((name for name in self.battery.designs if name not in done), None)

    @property
    def finished(self) -> bool:
        """Whether the last domain's test has ended."""
        return self.domain is None

    def next_item(self) -> str:
        """The ID of the item to give, in the pool of `domain`."""
        return self._current().next_item()

    def record(self, score: int | None, item: str | None = None) -> None:
        """Take the `score` on the waiting `item`, as `Session.record` does."""
        self._current().record(score, item)

    def _current(self) -> Session:
        if (name := self.domain) is None:
            raise InputError("the battery is finished")
        if name not in self.sessions:
            theta, se = np.array([[s.theta, s.se] for s in self.sessions.values()]).reshape(-1, 2).T
            mean, sd = (
                float(np.ravel(x)[0]) for x in self.battery.next_prior(theta[None], se[None]).moments()
            )
            seed = None if self._seed is None else self.battery.seed_of(self._seed, name)
            arguments = {"seed": seed, "index": self._index, "prior": Normal(mean, sd)}
            self.sessions[name] = self.battery.designs[name].start(**arguments | dict(self._own[name] or {}))
        return self.sessions[name]

    def scores(self, table: str = "examinees") -> pd.DataFrame:
        """That `table` of `reported_scores`, "examinees" or "subscores", for the domains finished so far."""
        parts = {}
        for name, session in self.sessions.items():
            if session.finished:
                scale, subscores = self.battery.scales[name], self.battery.subscores[name]
                parts[name] = reported_scores(session, scale=scale, subscores=subscores).tables().get(table)
        if all(part is None for part in parts.values()):
            return pd.DataFrame({"domain": []})
        return pd.concat(parts, names=["domain"]).reset_index("domain").reset_index(drop=True)
