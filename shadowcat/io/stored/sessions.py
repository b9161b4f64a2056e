"""A live test as versioned JSON: its inputs, its responses, and a snapshot from which it goes on at once."""

from base64 import b64decode, b64encode
from dataclasses import fields
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.live.course import Answer, Course
from shadowcat.adaptive.live.fingerprint import design_digests
from shadowcat.adaptive.live.inputs import earlier_responses
from shadowcat.adaptive.live.terms import Terms
from shadowcat.adaptive.selectors.sympson_hetter import SympsonHetter
from shadowcat.adaptive.session import Session
from shadowcat.arrays import Bools, Floats
from shadowcat.errors import InputError, refuse
from shadowcat.io.atomic import write_text
from shadowcat.io.stored.documents import Document, Part, read_document
from shadowcat.io.stored.exposure import SavedExposure
from shadowcat.irt.items import Items
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.named import describe
from shadowcat.pool.pool import Pool

Packed = Annotated[
    bytes,
    BeforeValidator(lambda value: b64decode(value) if isinstance(value, str) else value),
    PlainSerializer(lambda value: b64encode(value).decode()),
]


class Response(Part):
    item: str
    score: int | None


class SavedCourse(Part):
    """Version 1 has only the responses and the waiting item."""

    responses: list[Response]
    waiting: str | None
    seconds: list[float | None] = Field(default_factory=list)  # of each response, if any was timed
    chosen: str | None = None
    stop_reason: str | None = None
    amended: bool = False
    withdrawn: list[str] = Field(default_factory=list)
    terms: Packed | None = None
    snapshot: Packed = b""

    @staticmethod
    def keys_of(course: Course) -> dict[str, Any]:
        seconds = [answer.seconds for answer in course.answers]
        return {name: getattr(course, name) for name in _AS_THEY_ARE} | {
            "responses": [{"item": answer.item, "score": answer.score} for answer in course.answers],
            "seconds": seconds if set(seconds) - {None} else [],
        }

    def course(self) -> Course:
        seconds = chain(self.seconds, repeat(None))
        answers = [Answer(response.item, response.score, next(seconds)) for response in self.responses]
        return Course(answers, **{name: getattr(self, name) for name in _AS_THEY_ARE})


_AS_THEY_ARE = [field.name for field in fields(Course) if field.name != "answers"]


class EarlierResponse(Part):
    """It carries its item's parameters, as the item may be of another pool."""

    model: str
    a: list[float]
    b: list[float]
    c: float
    d: float
    score: int
    item_id: str | None = None  # for an item of the design's own pool


class EarlierTest(Part):
    scaling: float
    responses: list[EarlierResponse]

    @classmethod
    def of(cls, part: Responses, pool: Pool | None = None) -> Self:
        items = part.items
        return cls(
            scaling=items.scaling,
            responses=[
                EarlierResponse(
                    model=str(items.model[i]),
                    a=items.a[i, : items.max_score[i]].tolist(),
                    b=items.b[i, : items.max_score[i]].tolist(),
                    c=float(items.c[i]),
                    d=float(items.d[i]),
                    score=int(score),
                    item_id=pool.ids[i] if pool is not None and items is pool.items else None,
                )
                for i, score in zip(part.item[0], part.score[0], strict=True)
                if score != MISSING
            ],
        )

    def restored(self, pool: Pool | None = None) -> Responses:
        given = self.responses
        if pool is not None and all(r.item_id is not None for r in given):
            return earlier_responses(pool, [(r.item_id, r.score) for r in given])
        if not all(0 <= r.score <= len(r.b) == len(r.a) > 0 for r in given):
            raise InputError("an earlier response needs an a and a b for each step, and a score within them")
        a, b = np.full((2, len(given), max(len(r.b) for r in given)), np.nan)
        for row, r in enumerate(given):
            a[row, : len(r.a)], b[row, : len(r.b)] = r.a, r.b
        c, d, model = [r.c for r in given], [r.d for r in given], [r.model for r in given]
        items = Items.of(a=a, b=b, c=c, d=d, model=model, scaling=self.scaling)
        refuse(f"earlier item {item + 1}: {cause}" for item, _, cause in items.faults())
        return Responses(items, np.arange(len(given))[None], np.array([[r.score for r in given]]))


class SavedSession(Document, SavedCourse):
    FORMAT = "shadowcat session"
    VERSION = 2

    design: dict[str, str]  # a digest of each part, so that a refusal can name the one that differs
    seed: int
    index: int | None
    start_theta: float | None
    prior: dict[str, Any] | None
    excluded: list[str]
    avoided: list[str]
    penalty: dict[str, float] | None
    earlier: list[EarlierTest]
    exposure: SavedExposure | None = None  # version 1 has these whole counts, in place of the terms
    first_method: bool = True  # version 1 has no such key; see `Design.under_first_method`

    @classmethod
    def of(cls, session: Session) -> Self:
        if session.seed is None:
            raise InputError("this test is part of a routed year, so save the year instead")
        design, examinee, ids = session.design, session.examinee, session.design.pool.ids

        def named(mask: Bools | None) -> list[str]:
            return [] if mask is None else ids[mask[0]].tolist()

        def costs(penalty: Floats) -> dict[str, float]:
            return {ids[i]: float(penalty[i]) for i in np.flatnonzero(penalty)}

        penalty, prior = examinee.penalty, describe(examinee.prior)
        if prior is not None:
            _prior(prior)  # one that could not be read back is refused now, while the test is still in memory
        return cls(
            design=design_digests(design),
            seed=session.seed,
            index=session.index,
            start_theta=None if examinee.start_theta is None else float(examinee.start_theta[0]),
            prior=prior,
            excluded=named(examinee.excluded),
            avoided=named(examinee.avoided),
            penalty=None if penalty is None else costs(penalty[0]),
            earlier=[EarlierTest.of(part, design.pool) for part in examinee.earlier if part.count[0]],
            terms=session.terms.packed,
            **cls.keys_of(session.course()),
            first_method=design.first_method,
        )

    def session(self, design: Design) -> Session:
        session = self.begun(design)
        session.resume(self.course())
        return session

    def begun(self, design: Design) -> Session:
        """The test as it was before its first item."""
        if self.first_method:
            design = design.under_first_method()
        digests = design_digests(design)
        if self.first_method and isinstance(design.selector, SympsonHetter):
            del digests["selector"]  # it is calibrated by simulation, which 0.1.0 ran otherwise
        if changed := [part for part, digest in digests.items() if self.design.get(part) != digest]:
            raise InputError(f"the test began under another design; these differ: {', '.join(changed)}")
        terms = None if self.terms is None else Terms.unpacked(self.terms, design)
        if self.terms is not None and terms is None:
            raise InputError("key terms: the test's share of the exposure counts is damaged")
        return Session(
            design,
            seed=self.seed,
            index=self.index,
            start_theta=self.start_theta,
            prior=None if self.prior is None else _prior(self.prior),
            excluded=design.pool.mask(self.excluded),
            avoided=design.pool.mask(self.avoided),
            penalty=self.penalty,
            earlier=[test.restored(design.pool) for test in self.earlier if test.responses],
            exposure=terms if self.exposure is None else self.exposure.state(),
        )


def _prior(described: dict[str, Any]) -> Prior:
    settings = {
        key: np.array(x) if isinstance(x, list) else x for key, x in described.items() if key != "name"
    }
    kind = Prior.find(str(described.get("name")))
    try:
        return kind(**settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"the prior cannot be rebuilt from {described}: {error}") from None


def session_to_json(session: Session) -> str:
    """A live `session` as JSON, for any store that holds text. Example: `text = session_to_json(session)`."""
    return SavedSession.of(session).text()


def session_from_json(text: str | bytes, design: Design) -> Session:
    """The test that was saved as `text`, with the same next item. Any `design` but its own is refused.

    Example: `session_from_json(text, design).next_item()`.
    """
    return SavedSession.parse(text).session(design)


def write_session(session: Session, path: str | Path) -> None:
    """Save a live `session` at `path`. Example: `write_session(session, "ann.json")`."""
    write_text(session_to_json(session), path)


def read_session(path: str | Path, design: Design) -> Session:
    """The test saved at `path`, under its own `design`. Example: `read_session("ann.json", design)`."""
    return read_document(path, session_from_json, design)
