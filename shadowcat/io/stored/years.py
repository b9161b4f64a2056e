"""A student's live year, and the exposure counts of a year's modules, as versioned JSON."""

import copy
import json
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field

from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.errors import InputError
from shadowcat.io.atomic import write_text
from shadowcat.io.stored.documents import Document, Part, read_document
from shadowcat.io.stored.exposure import SavedExposure
from shadowcat.io.stored.sessions import SavedCourse
from shadowcat.routing.assessment import Assessment
from shadowcat.routing.structure import Slot
from shadowcat.routing.year import Taken, Year

Exposures = MutableMapping[str, ExposureState]


class SavedStart(Part):
    test: int
    phase: int
    theta: float


class SavedModule(SavedCourse):
    test: int
    phase: int
    grade: int
    routing_theta: float | None


class SavedYear(Document):
    """It holds no item parameters, so a pool may gain items between administrations."""

    FORMAT = "shadowcat year"
    VERSION = 2

    examinee: str
    grade_of_record: int
    seed: int
    index: int
    starts: list[SavedStart]
    modules: list[SavedModule]
    next_grade: int
    withdrawn: list[str] = Field(default_factory=list)
    first_method: bool = True  # version 1 has no such key; see `Design.under_first_method`

    @classmethod
    def of(cls, year: Year) -> Self:
        return cls(
            examinee=year.examinee,
            grade_of_record=int(year.grade_of_record),
            seed=year.seed,
            index=year.index,
            starts=[SavedStart(test=t, phase=p, theta=float(theta)) for (t, p), theta in year.starts.items()],
            modules=[
                SavedModule(
                    **module.slot._asdict(),
                    **SavedCourse.keys_of(module.course),
                    terms=module.terms,
                    routing_theta=module.routing_theta,
                )
                for module in year.history()
            ],
            next_grade=year.grade,
            withdrawn=year.withdrawn,
            first_method=any(design.first_method for design in year.assessment.designs.values()),
        )

    def year(self, assessment: Assessment, exposures: Exposures | None) -> Year:
        if self.first_method:
            designs = {slot: design.under_first_method() for slot, design in assessment.designs.items()}
            assessment = copy.copy(assessment)
            object.__setattr__(assessment, "designs", designs)
        year = Year(
            assessment,
            examinee=self.examinee,
            grade=self.grade_of_record,
            seed=self.seed,
            index=self.index,
            starts={(start.test, start.phase): start.theta for start in self.starts},
            exposures=exposures,
        )
        year.retrace(
            [
                Taken(
                    Slot(module.test, module.phase, module.grade),
                    module.course(),
                    module.routing_theta,
                    module.terms,
                )
                for module in self.modules
            ]
        )
        year.withdrawn = self.withdrawn
        if year.grade != self.next_grade and all(m.routing_theta is not None for m in self.modules):
            raise InputError(
                f"the student was routed to G{self.next_grade}, but would now go to G{year.grade}"
            )
        return year


def year_to_json(year: Year) -> str:
    """A live `year` as JSON, for any store that holds text. Example: `text = year_to_json(year)`."""
    return SavedYear.of(year).text()


def year_from_json(text: str | bytes, assessment: Assessment, exposures: Exposures | None = None) -> Year:
    """The year that was saved as `text`. It is refused if `assessment` would now score or route it otherwise.

    `exposures` holds each module's exposure counts, as for `Year`.

    Example: `year_from_json(text, assessment).next_item()`.
    """
    return SavedYear.parse(text).year(assessment, exposures)


def write_year(year: Year, path: str | Path) -> None:
    """Save a live `year` at `path`. Example: `write_year(year, "ann.json")`."""
    write_text(year_to_json(year), path)


def read_year(path: str | Path, assessment: Assessment, exposures: Exposures | None = None) -> Year:
    """The year saved at `path`. `assessment` and `exposures` are as for `year_from_json`.

    Example: `year = read_year("ann.json", assessment)`.
    """
    return read_document(path, year_from_json, assessment, exposures)


class SavedModuleExposures(Document):
    FORMAT = "shadowcat module exposure states"
    VERSION = 1

    modules: dict[str, SavedExposure]


def module_exposures_to_json(exposures: Mapping[str, ExposureState]) -> str:
    modules = {key: SavedExposure.of(state) for key, state in exposures.items()}
    return SavedModuleExposures(modules=modules).text()


def write_module_exposures(exposures: Mapping[str, ExposureState], path: str | Path) -> None:
    """Save `exposures`, each module's exposure counts, at `path`.

    Example: `write_module_exposures(states, "year.json")`.
    """
    write_text(module_exposures_to_json(exposures), path)


def holds_module_exposures(path: str | Path) -> bool:
    """Whether a saved exposure state is a year's rather than a single test's."""
    with suppress(ValueError, RecursionError, AttributeError):
        return bool(json.loads(Path(path).read_bytes()).get("format") == SavedModuleExposures.FORMAT)
    return False


def read_module_exposures(path: str | Path) -> dict[str, ExposureState]:
    """The exposure counts saved at `path`, by module. Each is checked against its module when it is used.

    Example: `states = read_module_exposures("year.json")`.
    """
    saved = read_document(path, SavedModuleExposures.parse)
    return {key: counts.state() for key, counts in saved.modules.items()}
