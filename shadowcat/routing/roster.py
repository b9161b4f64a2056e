"""Who is simulated: grades of record, true θ, starts and recorded responses."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shadowcat.arrays import Floats, Ints, RowWise
from shadowcat.errors import Fault, InputError, refuse, unknown
from shadowcat.routing.growth import Growth
from shadowcat.routing.people import COLUMNS, people_of_year
from shadowcat.routing.plan import YearPlan
from shadowcat.routing.structure import Structure
from shadowcat.simulation.carried import with_carried, with_own
from shadowcat.simulation.people import NUMBERS, People, require_one_source
from shadowcat.simulation.recorded import carried_columns, score_matrix
from shadowcat.streams import Streams


@dataclass(frozen=True, eq=False)
class Roster(RowWise):
    """One row an examinee."""

    labels: NDArray[Any]
    record: Ints
    true_theta: Floats  # (examinees, tests); NaN where unknown
    starts: Floats | None  # (examinees, stages)
    scores: tuple[Ints, ...]  # for each test, (examinees, item codes); empty where they are drawn
    growth: Growth | None  # where true θ was drawn from
    own: pd.DataFrame  # the user's own columns, of the whole cohort even in a part of it

    @classmethod
    def of(
        cls,
        assessment: YearPlan,
        seed: int,
        examinees: int | None,
        thetas: ArrayLike | pd.DataFrame | None,
        responses: pd.DataFrame | Sequence[pd.DataFrame] | None,
        growth: Growth | None,
        shares: Mapping[int, float] | None,
        groups: Sequence[str] = (),
    ) -> "Roster":
        tests = assessment.structure.tests
        require_one_source(examinees, thetas, responses)
        tables = [] if responses is None else [with_own(part, groups) for part in _one_each(responses, tests)]
        replayed = [score_matrix(assessment.bank.pool, part) for part in tables]
        if examinees is not None:
            thetas = pd.DataFrame(index=range(examinees))
        elif thetas is None:
            thetas = pd.DataFrame({"examinee": replayed[0].labels})
        people = people_of_year(_table(thetas, tests), groups)
        if replayed:
            people = people.named_after(replayed[0].labels)
        scores = tuple(part.scores[people.rows_in(part.labels)] for part in replayed)
        if len(scores) == 1:
            scores *= tests

        record = _grades_of_record(people.table, assessment, shares)
        true_theta, starts = _given_values(people, assessment.structure)
        if true_theta is None and not scores:
            growth = growth or Growth()
            true_theta = growth.draw(Streams.of(seed, np.arange(len(people))), record, tests)
        elif growth is not None:
            raise InputError(
                "true θ is not drawn for given thetas or responses, so leave out its distribution"
            )
        if true_theta is None:
            true_theta = np.broadcast_to(np.nan, (len(people), tests))
        own = people.table[[name for name in people.given if not COLUMNS.fullmatch(name)]]
        for table, part in zip(tables, replayed, strict=True):
            beside = carried_columns(assessment.bank.pool, table).iloc[people.rows_in(part.labels)]
            own = _with_new(own, beside.reset_index(drop=True))
        return cls(people.labels, record, true_theta, starts, scores, growth, own)

    def __len__(self) -> int:
        return len(self.labels)

    def digest(self) -> str:
        digest = hashlib.sha256(pd.util.hash_array(self.labels).tobytes())
        for part in self.record, self.true_theta, self.starts, *self.scores:
            digest.update(b"" if part is None else part.tobytes())
        return digest.hexdigest()


def grades_in_turn(shares: Mapping[int, float], n: int) -> Ints:
    """Grades of record for n examinees, in their shares and evenly mixed, as exposure control needs."""
    weights = np.array(list(shares.values()), dtype=float)
    if not (np.isfinite(weights).all() and (weights > 0).all()):
        raise InputError("the share of each grade of record must be above 0")
    # Sainte-Laguë's order: every leading part of the cohort keeps the shares too.
    turns = (np.arange(n)[:, None] + 0.5) / weights
    return np.array(list(shares))[np.argsort(turns, axis=None, kind="stable")[:n] % len(weights)]


def _grades_of_record(table: pd.DataFrame, assessment: YearPlan, shares: Mapping[int, float] | None) -> Ints:
    if "grade" in table and shares:
        raise InputError("the cohort gives each examinee's grade of record, so leave out the shares")
    record = table["grade"].to_numpy() if "grade" in table else np.array(list(shares or assessment.grades))
    assessment.require_grades(record)
    shares = shares or dict.fromkeys(assessment.grades, 1.0)
    return record.astype(int) if "grade" in table else grades_in_turn(shares, len(table))


def _theta_columns(tests: int) -> list[str]:
    return [f"true_theta_t{test + 1}" for test in range(tests)]


def _table(thetas: pd.DataFrame | ArrayLike, tests: int) -> pd.DataFrame:
    if isinstance(thetas, pd.DataFrame):
        return thetas
    values = np.asarray(thetas)
    if values.ndim == 0 or values.shape[1:] not in ((), (tests,)):
        raise InputError(f"true θ needs one value an examinee, or a row of {tests}, one for each test")
    return pd.DataFrame(values, columns=["true_theta"] if values.ndim == 1 else _theta_columns(tests))


def _given_values(people: People, structure: Structure) -> tuple[Floats | None, Floats | None]:
    """The true θ and the starts of these people, or None for what is not given."""
    thetas, given = _theta_columns(structure.tests), list(filter(NUMBERS.fullmatch, people.given))
    starts = [f"start_t{stage.test}_p{stage.phase}" for stage in structure.stages]
    known = ["true_theta", *thetas, *starts]
    refuse(Fault(unknown("cohort column", name, known), people.source) for name in given if name not in known)
    if {*thetas} & {*given}:
        refuse(
            Fault(f"the cohort has no column {name}", people.source) for name in thetas if name not in given
        )
        if "true_theta" in given:
            raise InputError("the cohort needs true_theta or a column for each test, not both")
    else:
        thetas = ["true_theta"] * structure.tests
    values = pd.DataFrame({name: people.numbers(name) for name in given})
    return (
        values[thetas].to_numpy() if thetas[0] in given else None,
        values.reindex(columns=starts).to_numpy() if {*starts} & {*given} else None,
    )


def _with_new(own: pd.DataFrame, beside: pd.DataFrame) -> pd.DataFrame:
    """A column that several tables repeat is kept once."""
    repeated = [
        name for name in beside if name in own and beside[name].astype(str).equals(own[name].astype(str))
    ]
    return with_carried(own, beside.drop(columns=repeated))


def _one_each(responses: pd.DataFrame | Sequence[pd.DataFrame], tests: int) -> Sequence[pd.DataFrame]:
    given = [responses] if isinstance(responses, pd.DataFrame) else responses
    if len(given) not in (1, tests) or not all(isinstance(part, pd.DataFrame) for part in given):
        raise InputError(f"give one table of responses for the year, or one for each of {tests} tests")
    return given
