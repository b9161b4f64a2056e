"""A live test as versioned JSON: its inputs and its responses, from which the rest is worked out again."""

import hashlib
import json
from pathlib import Path
from typing import Any, Self

import numpy as np

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.selectors.sympson_hetter import SympsonHetter
from shadowcat.adaptive.session import Session
from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.ordering import levels
from shadowcat.errors import InputError, refuse
from shadowcat.io.atomic import write_text
from shadowcat.io.stored.documents import Document, Part, read_document
from shadowcat.io.stored.exposure import SavedExposure
from shadowcat.irt.items import Items
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.named import describe


class Response(Part):
    item: str
    score: int | None


class EarlierResponse(Part):
    """It carries its item's parameters, as the item may be of another pool."""

    model: str
    a: list[float]
    b: list[float]
    c: float
    d: float
    score: int


class EarlierTest(Part):
    scaling: float
    responses: list[EarlierResponse]

    @classmethod
    def of(cls, part: Responses) -> Self:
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
                )
                for i, score in zip(part.item[0], part.score[0], strict=True)
                if score != MISSING
            ],
        )

    def restored(self) -> Responses:
        given = self.responses
        if not all(0 <= r.score <= len(r.b) == len(r.a) > 0 for r in given):
            raise InputError("an earlier response needs an a and a b for each step, and a score within them")
        a, b = np.full((2, len(given), max(len(r.b) for r in given)), np.nan)
        for row, r in enumerate(given):
            a[row, : len(r.a)], b[row, : len(r.b)] = r.a, r.b
        c, d, model = [r.c for r in given], [r.d for r in given], [r.model for r in given]
        items = Items.of(a=a, b=b, c=c, d=d, model=model, scaling=self.scaling)
        refuse(f"earlier item {item + 1}: {cause}" for item, _, cause in items.faults())
        return Responses(items, np.arange(len(given))[None], np.array([[r.score for r in given]]))


class SavedSession(Document):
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
    exposure: SavedExposure | None
    responses: list[Response]
    waiting: str | None
    first_method: bool = True  # version 1 has no such key; see `Design.under_first_method`

    @classmethod
    def of(cls, session: Session) -> Self:
        if session.seed is None:
            raise InputError("this test is part of a routed year, so save the year instead")
        design, examinee, ids = session.design, session.examinee, session.design.pool.ids

        def named(mask: Bools | None) -> list[str]:
            return [] if mask is None else list(ids[mask[0]])

        def costs(penalty: Floats) -> dict[str, float]:
            return {ids[i]: float(penalty[i]) for i in np.flatnonzero(penalty)}

        penalty, prior = examinee.penalty, describe(examinee.prior)
        if prior is not None:
            _prior(prior)  # one that could not be read back is refused now, while the test is still in memory
        reads_counts = design.exposure is not None or design.selector.usage_interval() is not None
        return cls(
            design=_digests(design),
            seed=session.seed,
            index=session.index,
            start_theta=None if examinee.start_theta is None else float(examinee.start_theta[0]),
            prior=prior,
            excluded=named(examinee.excluded),
            avoided=named(examinee.avoided),
            penalty=None if penalty is None else costs(penalty[0]),
            earlier=[EarlierTest.of(part) for part in examinee.earlier if part.count[0]],
            exposure=SavedExposure.of(session.exposure) if reads_counts else None,
            responses=[Response(item=i, score=s) for i, s in zip(session.items, session.scores, strict=True)],
            waiting=session.waiting,
            first_method=design.first_method,
        )

    def session(self, design: Design) -> Session:
        if self.first_method:
            design = design.under_first_method()
        digests = _digests(design)
        if self.first_method and isinstance(design.selector, SympsonHetter):
            del digests["selector"]  # it is calibrated by simulation, which 0.1.0 ran otherwise
        if changed := [part for part, digest in digests.items() if self.design.get(part) != digest]:
            raise InputError(f"the test began under another design; these differ: {', '.join(changed)}")
        session = Session(
            design,
            seed=self.seed,
            index=self.index,
            start_theta=self.start_theta,
            prior=None if self.prior is None else _prior(self.prior),
            excluded=self.excluded,
            avoided=self.avoided,
            penalty=self.penalty,
            earlier=[test.restored() for test in self.earlier if test.responses],
            exposure=None if self.exposure is None else self.exposure.state(),
        )
        session.retrace(((r.item, r.score) for r in self.responses), self.waiting)
        return session


def _prior(described: dict[str, Any]) -> Prior:
    settings = {
        key: np.array(x) if isinstance(x, list) else x for key, x in described.items() if key != "name"
    }
    kind = Prior.find(str(described.get("name")))
    try:
        return kind(**settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"the prior cannot be rebuilt from {described}: {error}") from None


def _digests(design: Plan) -> dict[str, str]:
    """Of all that decides the next item, and of nothing else: file names and rule IDs may change."""
    pool, blueprint, model = design.pool, design.blueprint, design.program.model
    parameters = [[x.model, x.a[~np.isnan(x.b)], x.b, x.c, x.d] for x in (pool.items, pool.item_errors) if x]
    rows = [model.matrix.indptr, model.matrix.indices, model.matrix.data, model.row_lower, model.row_upper]
    orders: list[Any] = [[level.ranks, level.spans_test] for level in levels(pool, blueprint)]
    if design.first_method:
        ranks = {rule.what: rule.ranks(pool) for rule in blueprint.orders}
        orders = [ranks.get("item"), ranks.get("passage")]
    parts = design.settings() | {
        "pool": [pool.ids, parameters],
        "blueprint": [rows, model.cost, orders, blueprint.unscored(pool)],
    }
    del parts["time_limit"]
    texts = {name: json.dumps(_as_floats(describe(part))) for name, part in parts.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def _as_floats(value: Any) -> Any:
    """A setting of 1 from Python and of 1.0 from a study file are the same setting."""
    return json.loads(json.dumps(value), parse_int=float)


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
