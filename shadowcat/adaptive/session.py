"""One live test."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.multistage.paths import Path
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Bools, Floats
from shadowcat.errors import InfeasibleError, InputError
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams

LARGEST_INDEX = 2**53 - 1  # JSON readers keep whole numbers up to this exact


class Session:
    """Call `next_item` and `record` in turn until `finished`.

    With `seed` and `index`, this is the test of that examinee, from 0, in a simulation with that seed.
    Without a seed, a new one is drawn, so that examinees do not share eligibility draws or field-test items.

    `excluded` items and passages are never given, and `avoided` ones only where the blueprint leaves no
    choice. `penalty` is subtracted from the selector's values. `earlier` responses count in every estimate:
    a mapping of this pool's item IDs to scores, whose items are then avoided, or `Responses` to any pool.
    `exposure` holds the counts of the examinees so far; without it, this examinee is the first.

    `design` is the `Design` to deliver. `start_theta` and `prior` replace the design's for this examinee.

    Example:
        session = sc.Session(design, seed=1)
        while not session.finished:
            session.record(1, session.next_item())
    """

    def __init__(
        self,
        design: Plan,
        *,
        seed: int | None = None,
        index: int | None = None,
        start_theta: float | None = None,
        prior: Prior | None = None,
        excluded: Iterable[object] = (),
        avoided: Iterable[object] = (),
        penalty: Mapping[str, float] | Floats | None = None,
        earlier: Mapping[str, int | None] | Responses | Sequence[Responses] = (),
        exposure: ExposureState | None = None,
    ) -> None:
        pool, self.design = design.pool, design
        self.seed: int | None
        self.seed = seed = (
            secrets.randbelow(LARGEST_INDEX) if seed is None else _whole(seed, "the seed", np.inf)
        )
        self.index = None if index is None else _whole(index, "the examinee's index", LARGEST_INDEX)
        streams = Streams.of(seed, [self.index or 0])
        # Field-test items rotate with the index. Someone who has none gets a place by chance.
        place = int(streams.fork("place").uniform(1)[0, 0] * 2**40) if self.index is None else self.index
        if prior is not None and (
            not isinstance(prior, Prior) or len(prior.log_density(np.zeros((1, 1)))) != 1
        ):
            raise InputError(f"the prior must be one examinee's, such as Normal(0.5, 1), not {prior!r}")
        avoid = _mask(pool, avoided)
        if isinstance(earlier, Mapping):
            earlier = _responses(pool, earlier)
            avoid[earlier.item] = True
        parts = (earlier,) if isinstance(earlier, Responses) else tuple(earlier)
        if not all(isinstance(part, Responses) and len(part.item) == 1 for part in parts):
            raise InputError(
                "earlier responses are a mapping of item IDs to scores, or one examinee's Responses"
            )
        self.examinee = Examinees(
            streams,
            np.array([place]),
            start_theta=None if start_theta is None else np.array([_finite(start_theta, "the starting θ")]),
            prior=prior,
            excluded=_mask(pool, excluded)[None],
            avoided=avoid[None] if avoid.any() else None,
            penalty=None if penalty is None else _penalties(pool, penalty)[None],
            earlier=parts,
        )
        self._batch = Batch(design, self.examinee, exposure)
        self._waiting: int | None = None

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """The live view of a batch of one. It has no seed, so whoever made the batch must save it."""
        session = cls.__new__(cls)
        session.design, session.examinee, session._batch = batch.design, batch.examinees, batch
        session.seed = session.index = session._waiting = None
        return session

    def __repr__(self) -> str:
        status = f"stopped by {self.stop_reason}" if self.finished else "in progress"
        return f"Session({len(self.items)} items, θ {self.theta:.3f}, SE {self.se:.3f}, {status})"

    @property
    def finished(self) -> bool:
        """Whether the test has ended."""
        return self._batch.finished

    def next_item(self) -> str:
        """The ID of the item to give. It stays the same until its score is recorded."""
        if self.finished:
            raise InputError("the test is finished, so there is no next item")
        try:
            self._waiting = int(self._batch.next_items()[0])
        except InfeasibleError:
            raise InfeasibleError(
                "without this examinee's excluded items, no test meets the blueprint"
            ) from None
        return self.design.pool.ids[self._waiting]

    def record(self, score: int | None, item: str | None = None) -> None:
        """Take the score on the item that is waiting; None is no response. A refusal changes nothing.

        Name the `item` to guard against a request that arrives twice or late.
        """
        if item is not None and str(item) in self.items:
            raise InputError(f"the response to item {item} is already recorded")
        if self.finished:
            raise InputError("the test is finished, so it takes no more responses")
        if self._waiting is None:
            raise InputError("no item is waiting for a response: ask for the next item first")
        if item is not None and str(item) != self.waiting:
            raise InputError(f"item {self.waiting} is waiting for a response, not item {item}")
        self._batch.record(np.array([_score(self.design.pool, self._waiting, score)]))
        self._waiting = None

    def retrace(self, responses: Iterable[tuple[str, int | None]], waiting: str | None = None) -> None:
        """Go through (item ID, score) pairs that were already given, up to an item that is still waiting."""
        for item, score in responses:
            self._insist(item)
            self.record(score, item)
        if waiting is not None:
            self._insist(waiting)

    def _insist(self, item: str) -> None:
        if self.finished:
            raise InputError(f"the test is finished before item {item}")
        wanted = self.design.pool.index([item])
        try:
            if self._batch.next_items(wanted)[0] != wanted[0]:
                raise InputError(f"another item was already chosen, so item {item} cannot come next")
        except InfeasibleError:
            raise InputError(f"no valid test has item {item} at position {len(self.items) + 1}") from None
        self._waiting = int(wanted[0])

    @property
    def waiting(self) -> str | None:
        """The item that has been asked for and has no response yet."""
        return None if self._waiting is None else self.design.pool.ids[self._waiting]

    @property
    def theta(self) -> float:
        """The interim estimate, and the final one once the test is finished: NaN if nothing was answered."""
        return float((self._batch.log.final if self.finished else self._batch.state).theta[0])

    @property
    def se(self) -> float:
        """The standard error of `theta`."""
        return float((self._batch.log.final if self.finished else self._batch.state).se[0])

    @property
    def at_bound(self) -> bool:
        """Whether the final estimate has no finite maximum, as a perfect score's MLE, or a grid cuts it."""
        return bool(self._batch.log.final.flagged[0])

    @property
    def stop_reason(self) -> str | None:
        """The name of the stopper that ended the test, "length" or "blueprint"; None until the end."""
        return self._batch.log.stop_reason[0] or None

    @property
    def items(self) -> list[str]:
        """The items whose responses are recorded, in order."""
        given = self._batch.log.item[0]
        return list(self.design.pool.ids[given[given >= 0]])

    @property
    def scores(self) -> list[int | None]:
        """The scores on `items`; None is no response."""
        return [None if s == MISSING else int(s) for s in self._batch.log.score[0, : len(self.items)]]

    @property
    def responses(self) -> pd.DataFrame:
        """One row an item, with the interim estimate after it. Field-test items are not `scored`."""
        log, n = self._batch.log, len(self.items)
        scores = pd.array(self.scores, "Int64")
        head = {"position": np.arange(1, n + 1), "item_id": self.items, "score": scores}
        logged = {name: getattr(log, name)[0, :n] for name in ("scored", "theta", "se", "ban_relaxed")}
        modules = {} if self._path is None else {"module": self._path.module_of_items[:n]}
        return pd.DataFrame(head | logged | modules)

    @property
    def _path(self) -> Path | None:
        paths, place = self.design.paths, self._batch.log.path
        return None if paths is None or place is None else paths[place[0]]

    @property
    def panel(self) -> str | None:
        """The panel of a multistage test, and otherwise None."""
        return None if self._path is None else self._path.panel

    @property
    def route(self) -> list[str]:
        """The modules of a multistage test that have been begun, in order."""
        return [] if self._path is None else [module.name for module in self._path.modules]

    @property
    def shadow_test(self) -> list[str]:
        """The latest shadow test: the items given, in order, and then the others, in pool order."""
        if self.finished:
            return self.items
        if not self._batch.shadow_tests.any():
            self._batch.next_items()
        return [*self.items, *self.design.pool.ids[self._batch.shadow_tests[0] & ~self._batch.state.given[0]]]

    @property
    def exposure(self) -> ExposureState:
        """The exposure state that this test began with."""
        return self._batch.exposure

    def exposure_update(self) -> ExposureUpdate:
        """What this finished test adds to an exposure state."""
        if not self.finished:
            raise InputError("the test is not finished, so it cannot count towards exposure yet")
        return self._batch.exposure_update()

    def added_to(self, exposure: ExposureState) -> ExposureState:
        """The state with this finished test counted. Other tests may have been added since this one began."""
        return self.design.exposure_state(exposure).after(self.exposure_update())


def _finite(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def _whole(value: Any, what: str, most: float) -> int:
    is_number = isinstance(value, Real | np.bool_)
    if not (is_number and 0 <= value <= most and value < np.inf and int(value) == value):
        limit = f"0 to {most}" if most < np.inf else "0"
        raise InputError(f"{what} must be a whole number from {limit}, not {value!r}")
    return int(value)


def _score(pool: Pool, item: int, score: Any) -> int:
    if score is None:
        return MISSING
    return _whole(score, f"the score on item {pool.ids[item]}", int(pool.items.max_score[item]))


def _responses(pool: Pool, scores: Mapping[str, int | None]) -> Responses:
    items = pool.index(scores)
    checked = [_score(pool, item, score) for item, score in zip(items, scores.values(), strict=True)]
    return Responses(pool.items, np.array([items], dtype=int), np.array([checked], dtype=int))


def _mask(pool: Pool, named: Iterable[object]) -> Bools:
    """From item and passage IDs, or a mask over the pool."""
    if isinstance(named, np.ndarray) and named.dtype == bool and named.shape == (len(pool),):
        return named.copy()
    return pool.mask(named)


def _penalties(pool: Pool, penalty: Mapping[str, float] | Floats) -> Floats:
    if isinstance(penalty, np.ndarray) and penalty.shape == (len(pool),) and np.isfinite(penalty).all():
        return penalty.astype(float)
    if not isinstance(penalty, Mapping):
        raise InputError(
            "a penalty maps item or passage IDs to numbers, or is an array of one number an item"
        )
    total = np.zeros(len(pool))
    for name, amount in penalty.items():
        total[pool.mask([name])] += _finite(amount, f"the penalty on {name}")
    return total
