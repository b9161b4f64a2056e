"""Exposure states as versioned JSON."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import NEVER_BANNED, ExposureState
from shadowcat.adaptive.exposure.prices import HIGHEST_PRICE
from shadowcat.adaptive.state import Usage
from shadowcat.io.atomic import write_text
from shadowcat.io.stored.documents import Document, Part, read_document
from shadowcat.named import describe

Count = Annotated[float, Field(ge=0)]


class Counts(Part):
    """Lists have one entry a segment."""

    given: list[Count]
    eligible: list[Count]
    spilled: list[Count]
    uses: list[Count] | None = None  # version 1 has none
    prices: list[Annotated[float, Field(ge=0, le=HIGHEST_PRICE)]] | None = None  # under the price method
    never_banned: bool = False


class ItemCounts(Counts):
    tests: Count  # that gave the item; never faded
    passage: str | None = None  # whose draw it takes


class SavedExposure(Document):
    FORMAT = "shadowcat exposure state"
    VERSION = 2

    control: dict[str, Any] | None
    tests: Annotated[int, Field(ge=0)]
    planned_tests: Annotated[int, Field(ge=0)]
    examinees: list[Count]
    feasible: list[Count]
    ended: list[Count] | None = None  # version 1 has none, so its quota starts from nothing
    items: Annotated[dict[str, ItemCounts], Field(min_length=1)]
    passages: dict[str, Counts]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        control = self._control()
        segments = control.n_segments if control else 0
        if {len(self.examinees), len(self.feasible), len(self.ended or self.examinees)} != {segments}:
            raise ValueError(f"examinees, feasible and ended need {segments} counts, one a segment")
        for name, counts in [*self.items.items(), *self.passages.items()]:
            uses = counts.given if self.ended is None else counts.uses or []
            if {len(counts.given), len(counts.eligible), len(counts.spilled), len(uses)} != {segments}:
                raise ValueError(f"{name} needs {segments} counts, one a segment")
            if len(counts.prices or ()) != segments * self._is_priced:
                raise ValueError(f"{name} needs one price a segment under the price method, else none")
        for name, item in self.items.items():
            if item.passage is not None and item.passage not in self.passages:
                raise ValueError(f"the passage of item {name}, {item.passage}, is not listed")
        return self

    @property
    def _is_priced(self) -> bool:
        return self.control is not None and self.control.get("method") == "price"

    def _control(self) -> ExposureControl | None:
        try:
            return None if self.control is None else ExposureControl(**self.control)
        except TypeError as error:
            raise ValueError(f"key control: {error}") from None

    @classmethod
    def of(cls, state: ExposureState) -> Self:
        ids, n_items = [label.split(" ", 1)[1] for label in state.labels], len(state.usage.counts)
        draw_of, tests = state.draw_of.tolist(), state.usage.counts.tolist()
        arrays = {name: getattr(state, name).T.tolist() for name in ("given", "eligible", "spilled", "uses")}
        if state.prices is not None:
            arrays["prices"] = state.prices.T.tolist()
        counts: list[Any] = [
            {name: values[column] for name, values in arrays.items()}
            | {"never_banned": drawn == NEVER_BANNED}
            for column, drawn in enumerate(draw_of)
        ]
        for item in range(n_items):
            counts[item] |= {
                "tests": tests[item],
                "passage": ids[draw_of[item]] if draw_of[item] >= n_items else None,
            }
        return cls(
            control=describe(state.control),
            tests=int(state.usage.tests),
            planned_tests=int(state.usage.planned),
            examinees=state.n.tolist(),
            feasible=state.feasible.tolist(),
            ended=state.ended.tolist(),
            items=dict(zip(ids[:n_items], counts[:n_items], strict=True)),
            passages=dict(zip(ids[n_items:], counts[n_items:], strict=True)),
        )

    def state(self, design: Design | None = None) -> ExposureState:
        columns = [*self.items.values(), *self.passages.values()]
        place = {name: column for column, name in enumerate(self.passages, start=len(self.items))}
        draw_of = np.arange(len(columns))
        for column, item in enumerate(self.items.values()):
            draw_of[column] = column if item.passage is None else place[item.passage]
        draw_of[[counts.never_banned for counts in columns]] = NEVER_BANNED
        nothing = [0.0] * len(self.examinees)
        state = ExposureState(
            Usage(np.array([item.tests for item in self.items.values()]), self.tests, self.planned_tests),
            np.array(self.examinees),
            np.array(self.feasible),
            np.array([counts.given for counts in columns]).T,
            np.array([counts.eligible for counts in columns]).T,
            np.array([counts.spilled for counts in columns]).T,
            np.array(self.ended or nothing),
            np.array([counts.uses if self.ended else nothing for counts in columns]).T,
            self._control(),
            (*(f"item {name}" for name in self.items), *(f"passage {name}" for name in self.passages)),
            draw_of,
            np.array([counts.prices for counts in columns]).T if self._is_priced else None,
        )
        return state if design is None else design.exposure_state(state)


def exposure_to_json(state: ExposureState) -> str:
    """The exposure counts in `state` as JSON. Every count is kept to its last digit.

    Example: `text = exposure_to_json(design.exposure_state())`.
    """
    return SavedExposure.of(state).text()


def exposure_from_json(text: str | bytes, design: Design | None = None) -> ExposureState:
    """The exposure counts that `exposure_to_json` wrote as `text`.

    With a `design`, the counts are joined to it on ID, and refused unless IDs and segments are the same.

    Example: `state = exposure_from_json(text, design)`.
    """
    return SavedExposure.parse(text).state(design)


def write_exposure(state: ExposureState, path: str | Path) -> None:
    """Save the exposure counts in `state` at `path`. Example: `write_exposure(state, "counts.json")`."""
    write_text(exposure_to_json(state), path)


def read_exposure(path: str | Path, design: Design | None = None) -> ExposureState:
    """The exposure counts saved at `path`. `design` is as for `exposure_from_json`.

    Example: `state = read_exposure("counts.json", design)`.
    """
    return read_document(path, exposure_from_json, design)
