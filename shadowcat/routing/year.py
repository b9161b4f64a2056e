"""One student's live year."""

import secrets
import threading
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.live.batch import LiveBatch
from shadowcat.adaptive.live.course import ENDED_EARLY, Course
from shadowcat.adaptive.live.terms import Terms
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.session import LARGEST_INDEX, Session
from shadowcat.errors import InputError, ShadowcatError, refuse, unknown
from shadowcat.routing.plan import YearPlan
from shadowcat.routing.router import Routed, Router, Sitting
from shadowcat.routing.structure import Slot
from shadowcat.routing.tables import module_columns, module_tables, score_tables
from shadowcat.simulation.cohort import chosen_seed

# How far a θ may move when a saved year is scored again, as on another machine.
TOLERANCE = 1e-5
# Years on several threads may share any mapping of exposure states, and a mapping has no lock of its own.
_COUNTING = threading.Lock()


@dataclass(frozen=True)
class Taken:
    """One module as the student met it."""

    slot: Slot
    course: Course
    routing_theta: float | None  # None while the module is under way
    terms: bytes | None = None  # what a module under way keeps of the exposure counts


class Year:
    """One student's live year of `assessment`. Call `next_item` and `record` in turn until `finished`.

    `examinee` is the student's label.
    `grade` is the grade of record; it may be left out if the assessment serves only one. `starts` gives the
    starting θ of a module by (test, phase). With `seed` and `index`, the random draws are those of that
    examinee, from 0, in a simulation with that seed; without them, each student has draws of their own.

    `exposures` holds the exposure state of each module, and is updated whenever this student finishes one.
    Give every student the same dictionary to control exposure among them, on any number of threads.
    Without it, students share the assessment's own, but one with a `seed` stands alone, to be repeatable.

    Example:
        year = Year(assessment, examinee="Ada", grade=4)
        year.record(1, year.next_item())
    """

    def __init__(
        self,
        assessment: YearPlan,
        *,
        examinee: str = "1",
        grade: int | None = None,
        seed: int | None = None,
        index: int | None = None,
        starts: Mapping[tuple[int, int], float] | None = None,
        exposures: MutableMapping[str, ExposureState] | None = None,
    ) -> None:
        if grade is None and len(assessment.grades) > 1:
            raise InputError("this assessment serves several grades of record: say which is the student's")
        if index is None:  # field-test items rotate with it
            index = secrets.randbelow(2**40) if seed is None else 0
        if not (isinstance(index, int | np.integer) and 0 <= index <= LARGEST_INDEX):
            raise InputError(f"the student's index must be a whole number from 0, not {index!r}")
        self.assessment, self.examinee, self.starts = assessment, str(examinee), dict(starts or {})
        self.seed, self.index = chosen_seed(seed), int(index)
        self.grade_of_record = assessment.grades[0] if grade is None else grade
        stages = assessment.structure.stages
        refuse(
            f"a start needs a (test, phase) of this year and a finite θ, not {stage}: {theta}"
            for stage, theta in self.starts.items()
            if stage not in stages or not np.isfinite(theta)
        )
        start, record = [[self.starts.get(stage, np.nan) for stage in stages]], [self.grade_of_record]
        self._router = Router(assessment, self.seed, np.array([index]), np.array(record), np.array(start))
        if exposures is None:
            exposures = assessment.live_exposures if seed is None else {}
        self._exposures = exposures
        self.withdrawn: list[str] = []
        self._routed: list[Routed] = []
        self._history: list[Taken] = []
        self._open: tuple[Sitting, Session] | None = None

    @property
    def finished(self) -> bool:
        return self._router.finished

    @property
    def test(self) -> int | None:
        """The test that the next item belongs to; None once the year is over."""
        return None if self.finished else self._router.stage.test

    @property
    def phase(self) -> int | None:
        return None if self.finished else self._router.stage.phase

    @property
    def grade(self) -> int:
        """The grade of the current module, or of the last one."""
        return int(self._router.grade[0])

    def next_item(self) -> str:
        """The ID of the item to give. It stays the same until its score is recorded."""
        return self._module()[1].next_item()

    def record(self, score: int | None, item: str | None = None, seconds: float | None = None) -> None:
        """As `Session.record`. A module's last response also routes the student to the next."""
        sitting, session = self._module()
        if not session.finished:  # it is finished only if routing raised an error, and is being tried again
            session.record(score, item, seconds)
        self._route_if_finished(sitting, session)

    def end_module(self, reason: str = ENDED_EARLY) -> None:
        """As `Session.end`, for the current module. The student is then routed on what they answered."""
        sitting, session = self._module()
        session.end(reason)
        self._route_if_finished(sitting, session)

    def rescore(self, item: str, score: int | None) -> None:
        """As `Session.rescore`, within the current module. A finished one has already decided the route."""
        if self._open is None:
            raise InputError("no module is under way, and a finished one cannot be scored again")
        self._open[1].rescore(item, score)

    def withdraw(self, items: Iterable[str]) -> None:
        """As `Session.withdraw`, for the current module and all later ones. `items` are item IDs."""
        named = {items} if isinstance(items, str) else set(map(str, items))
        known = {item for design in self.assessment.designs.values() for item in design.pool.ids}
        refuse(unknown("item", item, known) for item in sorted(named - known))
        if self._open is not None:
            self._open[1].withdraw(named.intersection(self._open[1].design.pool.ids))
            self._route_if_finished(*self._open)
        self.withdrawn = sorted(named.union(self.withdrawn))

    def _route_if_finished(self, sitting: Sitting, session: Session) -> None:
        if session.finished:
            self._close()
            key = str(sitting.slot)
            with _COUNTING:
                self._exposures[key] = session.added_to(self._exposures.get(key))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The finished modules, laid out as in a simulation: `examinees`, `tests`, `years`, `responses`."""
        if not self._routed:
            raise InputError("no module is finished yet, so there are no scores")
        structure, labels = self.assessment.structure, np.array([self.examinee], dtype=object)
        unknown = np.full((1, structure.tests), np.nan)
        parts = [module_columns(self._router, routed, unknown) for routed in self._routed]
        tables = module_tables(parts, labels, self._router.index[0])
        return tables | score_tables(tables["examinees"], structure)

    def history(self) -> list[Taken]:
        """All that has happened so far. With the arguments of this Year, it is enough to `retrace` it."""
        if self._open is None:
            return list(self._history)
        sitting, session = self._open
        return [*self._history, Taken(sitting.slot, session.course(), None, session.terms.packed)]

    def retrace(self, history: Sequence[Taken]) -> None:
        """Go through a history again, adding nothing to the exposure counts.

        It is refused if it would now score or route otherwise, as after a change of parameters or cuts.
        """
        for module in history:
            try:
                self._retrace(module)
            except ShadowcatError as error:
                raise InputError(f"module {module.slot} does not fit this assessment: {error}") from None

    def _retrace(self, module: Taken) -> None:
        if self._open is not None:
            raise InputError("the module before it is unfinished")
        sitting, session = self._module(module.terms)
        if sitting.slot != module.slot:
            raise InputError(f"the route now leads to {sitting.slot}")
        session.resume(module.course)
        if session.finished and module.routing_theta is None:  # saved after routing raised an error
            self._close()
        elif module.routing_theta is not None:
            if not session.finished:
                raise InputError(f"it now has more than {len(module.course.answers)} items")
            if not abs((theta := self._close()) - module.routing_theta) <= TOLERANCE:
                raise InputError(
                    f"its routing θ was {module.routing_theta:.5f}, and would now be {theta:.5f}"
                )

    def _module(self, terms: bytes | None = None) -> tuple[Sitting, Session]:
        """Opened only when needed, so that it meets the exposure counts of that day.

        One that was saved under way keeps its `terms`, unless its pool has changed since.
        """

        def begin(design: Plan, examinee: Examinees, counts: ExposureState | None) -> LiveBatch:
            kept = None if terms is None else Terms.unpacked(terms, design)
            return LiveBatch(design, examinee, kept or counts)

        if self.finished:
            raise InputError("the year is finished")
        if self._open is None:
            (sitting,) = self._router.open(self._exposures, begin=begin)
            session = Session.of(cast(LiveBatch, sitting.batch))
            session.withdraw(set(self.withdrawn).intersection(session.design.pool.ids))
            self._open = sitting, session
        return self._open

    def _close(self) -> float:
        sitting, session = self._module()
        (routed,) = self._router.close([sitting])
        theta, self._open = float(routed.routing.theta[0]), None
        self._routed.append(routed)
        self._history.append(Taken(sitting.slot, session.course(), theta))
        return theta
