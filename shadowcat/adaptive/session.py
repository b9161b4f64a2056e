"""One live test."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.adaptive.exposure.counts import ExposureState, ExposureUpdate
from shadowcat.adaptive.live.batch import LiveBatch
from shadowcat.adaptive.live.course import ENDED_EARLY, Answer, Course
from shadowcat.adaptive.live.inputs import checked_score, checked_seconds, one_examinee, whole
from shadowcat.adaptive.live.terms import Terms
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.multistage.paths import Path
from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Floats
from shadowcat.errors import InfeasibleError, InputError
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import MISSING, Responses

LARGEST_INDEX = 2**53 - 1  # JSON readers keep whole numbers up to this exact


class Session:
    """Call `next_item` and `record` in turn until `finished`.

    With `seed` and `index`, this is the test of that examinee, from 0, in a simulation with that seed.
    Without a seed, a new one is drawn, so that examinees do not share eligibility draws or field-test items.

    `excluded` items and passages are never given, and `avoided` ones only where the blueprint leaves no
    choice. Both take IDs, or conditions such as "BRAILLE == 0".
    `penalty` is subtracted from the selector's values. `earlier` responses count in every estimate:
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
        exposure: ExposureState | Terms | None = None,
    ) -> None:
        seed = secrets.randbelow(LARGEST_INDEX) if seed is None else whole(seed, "the seed", np.inf)
        index = None if index is None else whole(index, "the examinee's index", LARGEST_INDEX)
        inputs = start_theta, prior, excluded, avoided, penalty, earlier
        self._begin(LiveBatch(design, one_examinee(design.pool, seed, index, *inputs), exposure), seed, index)

    @classmethod
    def of(cls, batch: LiveBatch) -> Self:
        """The live view of a batch of one. It has no seed, so whoever made the batch must save it."""
        session = cls.__new__(cls)
        session._begin(batch, None, None)
        return session

    def _begin(self, batch: LiveBatch, seed: int | None, index: int | None) -> None:
        self.design, self.examinee, self._batch = batch.design, batch.examinees, batch
        self.seed, self.index = seed, index
        self._waiting: int | None = None
        self._seconds: list[float | None] = []
        self._amended = False
        self._withdrawn: list[str] = []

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

    def record(self, score: int | None, item: str | None = None, seconds: float | None = None) -> None:
        """Take the score on the item that is waiting; None is no response. A refusal changes nothing.

        Name the `item` to guard against a request that arrives twice or late. `seconds` is the time that
        the response took, which a design with `testing_time` needs.
        """
        if item is not None and str(item) in self.items:
            raise InputError(f"the response to item {item} is already recorded")
        if self.finished:
            raise InputError("the test is finished, so it takes no more responses")
        if self._waiting is None:
            raise InputError("no item is waiting for a response: ask for the next item first")
        if item is not None and str(item) != self.waiting:
            raise InputError(f"item {self.waiting} is waiting for a response, not item {item}")
        self._take(checked_score(self.design.pool, self._waiting, score), checked_seconds(seconds))

    def _take(self, score: int, seconds: float | None) -> None:
        self._batch.record(np.array([score]), None if seconds is None else np.array([seconds]))
        self._seconds.append(seconds)
        self._waiting = None

    def end(self, reason: str = ENDED_EARLY) -> None:
        """End the test now, as at a time-out or a walk-out, and score what was answered.

        A waiting item counts as given and unanswered. `reason` becomes the `stop_reason`. A finished test
        stays as it is.
        """
        if not (isinstance(reason, str) and reason):
            raise InputError(f"the reason for ending a test must be some text, not {reason!r}")
        if self.finished:
            return
        self._amended = True
        if self._waiting is not None:
            self._batch.may_stop = False
            self._take(MISSING, None if self.design.testing_time is None else 0.0)
        self._batch.end(reason)

    def rescore(self, item: str, score: int | None) -> None:
        """Replace the recorded score on `item`, during the test or after it. None takes the response away.

        Every estimate follows. The items given, and one that is waiting, stay as they are.
        """
        if str(item) not in (items := self.items):
            raise InputError(f"no response to item {item} is recorded")
        position = items.index(str(item))
        self._batch.rescore(position, checked_score(self.design.pool, self.log.item[0, position], score))
        self._amended = True

    def withdraw(self, items: Iterable[object]) -> None:
        """Give none of these `items` or passages from now on. One that is given or waiting stays.

        If no valid test is left without them, InfeasibleError is raised and nothing changes.
        """
        mask = self.design.pool.mask(items)
        try:
            self._batch.withdraw(mask)
        except InfeasibleError:
            raise InfeasibleError("without the withdrawn items, no test meets the blueprint") from None
        self._withdrawn = sorted({*self._withdrawn, *self.design.pool.ids[mask]})

    def course(self) -> Course:
        """All that has happened so far, for `resume`."""
        answers = list(map(Answer, self.items, self.scores, self._seconds))
        chosen = None if self._batch.chosen is None else self.design.pool.ids[self._batch.chosen]
        parts = answers, self.waiting, chosen, self.stop_reason, self._amended, self._withdrawn
        return Course(*parts, self._batch.snapshot(Course(*parts).text()))

    def resume(self, course: Course) -> None:
        """Bring a test that has just begun to the end of a `course`: at once if its snapshot fits."""
        pool, self._amended = self.design.pool, course.amended
        chosen = pool.attributes.row_of.get(course.chosen or "")
        if self._batch.restore(course.snapshot, course.text(), chosen, course.stop_reason):
            self._waiting = None if course.waiting is None else chosen
            self._seconds = [answer.seconds for answer in course.answers]
        else:
            met = {course.waiting, *(answer.item for answer in course.answers)}
            self.withdraw([item for item in course.withdrawn if item not in met])
            if not course.amended:
                self.retrace(course.answers, course.waiting)
            else:
                self._follow(course.answers, course.waiting, may_stop=False)
                if course.stop_reason:
                    self._batch.end(course.stop_reason)
        self._withdrawn = course.withdrawn

    def retrace(self, answers: Iterable[tuple[Any, ...]], waiting: str | None = None) -> None:
        """Go through (item ID, score) pairs that were already given, up to an item that is still waiting."""
        for answer in starmap(Answer, answers):
            self._insist(answer.item)
            self.record(answer.score, answer.item, answer.seconds)
        if waiting is not None:
            self._insist(waiting)

    def catch_up(self, answers: Sequence[Answer]) -> None:
        """Record `answers` to items that were given without asking for each, as from `remaining`.

        Only the last of them can stop the test.
        """
        self._amended = True
        self._follow(answers, None, may_stop=True)

    def _follow(self, answers: Sequence[Answer], waiting: str | None, may_stop: bool) -> None:
        pool, batch = self.design.pool, self._batch
        items = pool.index([answer.item for answer in answers] + ([] if waiting is None else [waiting]))
        try:
            for at, item in enumerate(items.tolist()):
                if self.finished:
                    raise InputError(f"the test is finished before item {pool.ids[item]}")
                batch.follow(items[at:])
                self._waiting, batch.may_stop = item, may_stop and at == len(items) - 1
                if at < len(answers):
                    self.record(answers[at].score, seconds=answers[at].seconds)
        except InfeasibleError:
            raise InputError(f"no valid test goes on with items {', '.join(pool.ids[items])}") from None
        finally:
            batch.may_stop = True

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
        return float((self.log.final if self.finished else self._batch.state).theta[0])

    @property
    def se(self) -> float:
        """The standard error of `theta`."""
        return float((self.log.final if self.finished else self._batch.state).se[0])

    @property
    def at_bound(self) -> bool:
        """Whether the final estimate has no finite maximum, as a perfect score's MLE, or a grid cuts it."""
        return bool(self.log.final.flagged[0])

    @property
    def stop_reason(self) -> str | None:
        """The name of the stopper that ended the test, "length" or "blueprint"; None until the end."""
        return self.log.stop_reason[0] or None

    @property
    def decision(self) -> int | None:
        """The number of cuts passed, by the design's SPRT or GLR. None until the end, or with no answer."""
        made = self.log.decision
        return None if made is None or not self.finished or made[0] < 0 else int(made[0])

    @property
    def speed(self) -> float | None:
        """Under `testing_time`, the estimate of the examinee's speed so far."""
        return self._batch.speed

    @property
    def seconds_left(self) -> float | None:
        """Under `testing_time`, what the recorded responses leave of the limit; below 0 once it is passed."""
        timing = self.design.testing_time
        return None if timing is None else timing.limit - sum(seconds or 0.0 for seconds in self._seconds)

    @property
    def items(self) -> list[str]:
        """The items whose responses are recorded, in order."""
        given = self.log.item[0]
        return self.design.pool.ids[given[given >= 0]].tolist()

    @property
    def scores(self) -> list[int | None]:
        """The scores on `items`; None is no response."""
        return [None if s == MISSING else s for s in self.log.score[0, self.log.item[0] >= 0].tolist()]

    @property
    def responses(self) -> pd.DataFrame:
        """One row an item, with the interim estimate after it. Field-test items are not `scored`."""
        log, n = self._batch.log, len(self.items)
        scores = pd.array(self.scores, "Int64")
        head = {"position": np.arange(1, n + 1), "item_id": self.items, "score": scores}
        logged = {name: getattr(log, name)[0, :n] for name in ("scored", "theta", "se", "ban_relaxed")}
        if log.seconds is not None or set(self._seconds) - {None}:
            logged["seconds"] = np.array(self._seconds, dtype=float)
        modules = {} if self._path is None else {"module": self._path.module_of_items[:n]}
        return pd.DataFrame(head | logged | modules)

    @property
    def _path(self) -> Path | None:
        paths, place = self.design.paths, self.log.path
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
    def remaining(self) -> list[str]:
        """The next item and the rest of the shadow test, in an order that would complete a valid test."""
        return [] if self.finished else list(self.design.pool.ids[self._batch.rest_of_shadow_test()])

    @property
    def terms(self) -> Terms:
        """What this test keeps of the exposure counts at its start."""
        return self._batch.terms

    @property
    def log(self) -> Log:
        """The loop's record of this test, as a batch of one."""
        return self._batch.log

    def exposure_update(self) -> ExposureUpdate:
        """What this finished test adds to an exposure state."""
        if not self.finished:
            raise InputError("the test is not finished, so it cannot count towards exposure yet")
        return self._batch.exposure_update()

    def added_to(self, exposure: ExposureState | None) -> ExposureState:
        """The state with this finished test counted. Other tests may have been added since this one began."""
        return self.design.exposure_state(exposure).after(self.exposure_update())
