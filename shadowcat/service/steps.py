"""What a request does to a live test. Nothing here touches the database."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.live.course import Answer
from shadowcat.adaptive.live.inputs import checked_score
from shadowcat.adaptive.scores import reported_scores
from shadowcat.adaptive.session import Session
from shadowcat.errors import InfeasibleError, InputError
from shadowcat.io.stored.sessions import SavedSession
from shadowcat.irt.priors import Normal
from shadowcat.service.protocol import NewSession, Outcomes, ReportedAnswer, number
from shadowcat.service.served import Served

log = logging.getLogger("shadowcat.service")
TAO_START = "0.0"  # TAO sends this initialEstimatedAbility for everyone, so it says nothing
_ON_SCALE = ("scale_score", "scale_se", "level")


class Exchange(NamedTuple):
    """One step of a test: the request that made it, and the reply."""

    request: str  # a digest
    at: float  # seconds since 1970
    stamps: dict[str, float | None]  # the platform's datestamps of the results that it brought
    items: list[str]
    outcomes: Outcomes

    def line(self) -> str:
        return json.dumps(self, separators=(",", ":")) + "\n"


def exchanges_in(text: str) -> list[Exchange]:
    return [Exchange(*json.loads(line)) for line in text.splitlines()]


def request_digest(state: str | None, results: Sequence[ReportedAnswer]) -> str:
    """A platform may stamp a repeated request anew, so datestamps are left out."""
    content = state, [(result.item, result.score) for result in results]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def examinee_inputs(served: Served, request: NewSession) -> dict[str, Any]:
    """The arguments of `Session` in the prior data. Keys that mean nothing here are another engine's."""
    given: dict[str, list[Any]] = {}
    for datum in request.priorData:
        if datum.value is not None:
            given.setdefault(datum.key.lower(), []).append(datum.value)

    def single(key: str, largest: float = 1000) -> float | None:
        if len(given.get(key, ())) > 1:
            raise InputError(f"the prior datum {key} is given twice")
        if (value := number(given[key][0], key) if key in given else None) and abs(value) > largest:
            raise InputError(f"{key} must be within ±{largest}, not {value}")
        return value

    if given.get("initialestimatedability") == [TAO_START]:
        del given["initialestimatedability"]
    start = single("start_theta" if "start_theta" in given else "initialestimatedability")
    inputs: dict[str, Any] = {"start_theta": start}
    mean, sd = single("prior_mean"), single("prior_sd")
    if mean is not None or sd is not None:
        usual_mean, usual_sd = served.design.prior.moments()
        inputs["prior"] = Normal(usual_mean if mean is None else mean, usual_sd if sd is None else sd)
    for key in "excluded", "avoided":
        inputs[key] = served.design.pool.mask(set(map(str, given.get(key, ()))))
    return inputs


def begin(served: Served, inputs: dict[str, Any], index: int, exposure: ExposureState) -> Session:
    inputs = inputs | {"excluded": inputs["excluded"] | served.is_withdrawn}
    session = Session(served.design, seed=served.study.seed, index=index, exposure=exposure, **inputs)
    session.next_item()
    return session


def timed(results: Sequence[ReportedAnswer], saved: SavedSession, elapsed: float) -> list[ReportedAnswer]:
    """New results without a DURATION share what the others leave of the seconds since the last step."""
    known = {response.item for response in saved.responses}
    seconds = [result.seconds for result in results if result.item not in known]
    each = max(elapsed - sum(filter(None, seconds)), 0) / max(seconds.count(None), 1)
    return [result._replace(seconds=each) if result.seconds is None else result for result in results]


def advance(
    served: Served,
    saved: SavedSession,
    results: Sequence[ReportedAnswer],
    saw_latest_reply: bool,
    earlier: Callable[[], list[Exchange]],
) -> tuple[Session, list[ReportedAnswer]] | None:
    """The test after these results, and those of them that it took. None if they bring nothing new."""
    known = {response.item: response.score for response in saved.responses}
    new = [result for result in results if result.item not in known]
    # A result without a score never erases one.
    changed = [r for r in results if r.item in known and r.score is not None and r.score != known[r.item]]
    if changed:
        stamps = {item: at for exchange in earlier() for item, at in exchange.stamps.items()}
        changed = [r for r in changed if r.at is None or r.at >= (stamps.get(r.item) or 0)]
    if not new and not changed:
        return None
    if new and saved.waiting is None:
        raise InputError(f"the test is finished, so it takes no result for item {new[0].item:.80}")
    is_usual = [result.item for result in new] in ([], [saved.waiting])
    if not is_usual:
        offered = {item for exchange in earlier() for item in exchange.items}
        if strays := [result.item for result in new if result.item not in offered]:
            raise InputError(f"item {strays[0]:.80} was not offered in this session")
        if saw_latest_reply and saved.waiting and all(result.item != saved.waiting for result in new):
            # TAO leaves out a skipped item. Its time is unknown, or is already in that of the others.
            new.insert(0, ReportedAnswer(saved.waiting, None, served.design.testing_time and 0.0, None))

    session, course = saved.begun(served.design), saved.course()
    answers, corrected = ([_answer(session, result) for result in part] for part in (new, changed))
    if is_usual:
        session.resume(course)
        for answer in corrected:
            session.rescore(answer.item, answer.score)
        for answer in answers:
            session.record(answer.score, answer.item, answer.seconds)
    else:
        # The platform went down an earlier list. The engine's later choices are void, so it starts again.
        known |= {answer.item: answer.score for answer in corrected}
        session.catch_up([answer._replace(score=known[answer.item]) for answer in course.answers] + answers)
    _withdraw(served, session, course.withdrawn if is_usual else [])
    if not session.finished:
        session.next_item()
    return session, changed + new


def _answer(session: Session, result: ReportedAnswer) -> Answer:
    pool, score = session.design.pool, result.score
    whole = None if score is None else checked_score(pool, pool.index([result.item])[0], score)
    return Answer(result.item, whole, result.seconds)


def _withdraw(served: Served, session: Session, already: list[str]) -> None:
    """Items that were withdrawn after the test began. One that the test cannot do without stays."""
    if not served.withdrawn:
        return
    pool, excluded = served.design.pool, session.examinee.excluded
    new = served.is_withdrawn & ~pool.mask(already) & (True if excluded is None else ~excluded[0])
    if not new.any():
        return
    for item in served.withdrawn:  # or a passage
        if not (pool.mask([item]) & new).any():
            continue
        try:
            session.withdraw([item])
        except InfeasibleError:
            log.warning("A test of %s cannot meet its blueprint without the withdrawn %s.", served.name, item)


def outcomes(served: Served, session: Session) -> Outcomes:
    """The estimate so far and, at the end, what the study reports besides."""
    found: dict[str, Any] = {"THETA": session.theta, "SE": session.se}
    if session.finished:
        found["STOP_REASON"] = session.stop_reason
        if session.decision is not None:
            found["DECISION"] = session.decision
        if served.study.scale is not None or served.study.subscores:
            tables = reported_scores(session, **served.study.given("scale", "subscores")).tables()
            found |= {name.upper(): v for name, v in tables["examinees"].iloc[0].items() if name in _ON_SCALE}
            for part in tables["subscores"].to_dict("records") if "subscores" in tables else ():
                prefix = re.sub(r"[^\w.-]", "_", str(part["subscore"]), flags=re.ASCII)
                found |= {f"{n.upper()}.{prefix}": part[n] for n in ("theta", "se", *_ON_SCALE) if n in part}
    return {
        name: None if pd.isna(value) else value if isinstance(value, str) else float(value)
        for name, value in found.items()
    }
