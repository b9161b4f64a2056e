"""The shape of the year, and the restrictions on moving between grades."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowcat.arrays import Ints
from shadowcat.errors import InputError, refuse, unknown

RESTRICTIONS = ("R1", "R2", "R3")
MAX_STAGES = 100


def parse_number(text: object, letter: str) -> int:
    """A grade, test or phase, written as G4 or as 4. Tests and phases count from 1."""
    found = re.fullmatch(rf"{letter}? *(-?[0-9]{{1,4}})(\.0*)?", str(text).strip(), flags=re.I)
    if not found or (letter != "G" and int(found[1]) < 1):
        raise InputError(f"expected {letter}1, {letter}2, ... or a whole number, not {str(text)[:60]!r}")
    return int(found[1])


class Stage(NamedTuple):
    """One phase of one test, both counted from 1."""

    test: int
    phase: int

    def __str__(self) -> str:
        return f"T{self.test} P{self.phase}"


class Slot(NamedTuple):
    """A place for one module: a stage in a grade."""

    test: int
    phase: int
    grade: int

    def __str__(self) -> str:
        return f"G{self.grade} T{self.test} P{self.phase}"


@dataclass(frozen=True)
class Structure:
    """A year of `tests`, each of `phases` modules, and the moves between grades that are allowed.

    R0 always holds: from `below` grades under the grade of record to `above` over it, and never past
    `lowest` or `highest`. The other `restrictions` act between tests only:

    R1: from under the grade of record, return to it whatever the score.
    R2: from the grade of record, do not go down.
    R3: after test t, do not go up from t or more grades over the grade of record.

    Example:
        Structure(tests=2, phases=2, below=0, above=1)
    """

    tests: int = 3
    phases: int = 2
    below: int = 1
    above: int = 2
    lowest: int | None = None
    highest: int | None = None
    restrictions: tuple[str, ...] = RESTRICTIONS

    def __post_init__(self) -> None:
        names = {name.upper() for name in self.restrictions} - {"R0"}
        refuse(unknown("restriction", name, RESTRICTIONS) for name in sorted(names - {*RESTRICTIONS}))
        object.__setattr__(self, "restrictions", tuple(sorted(names)))
        if min(self.tests, self.phases) < 1 or self.tests * self.phases > MAX_STAGES:
            raise InputError(f"a year needs 1 or more tests and phases, and at most {MAX_STAGES} modules")
        if not (0 <= self.below <= MAX_STAGES and 0 <= self.above <= MAX_STAGES):
            raise InputError(f"the limits below and above the grade of record must be 0 to {MAX_STAGES}")

    @property
    def stages(self) -> list[Stage]:
        return [Stage(test + 1, phase + 1) for test, phase in np.ndindex(self.tests, self.phases)]

    def limits(self, record: Ints) -> tuple[Ints, Ints]:
        """The lowest and highest grade that R0 allows, for each grade of record."""
        low = np.maximum(record - self.below, record - self.below if self.lowest is None else self.lowest)
        high = np.minimum(record + self.above, record + self.above if self.highest is None else self.highest)
        refuse(
            f"the grade of record G{grade} is outside the lowest and highest grades"
            for grade in np.unique(record[(low > record) | (high < record)])
        )
        return low, high

    def restrict(self, stage: Stage, record: Ints, grade: Ints, move: Ints) -> tuple[Ints, NDArray[np.str_]]:
        """The grades after `stage`, given the policy's moves of -1, 0 or 1, and the reason for each."""
        low, high = self.limits(record)
        on = {name: stage.phase == self.phases and name in self.restrictions for name in RESTRICTIONS}
        wanted = grade + move
        cases = {  # the first that applies decides
            "R1: back to the grade of record": (on["R1"] & (grade < record), record),
            "R2: not down between tests": (on["R2"] & (grade == record) & (move < 0), grade),
            "R0: at the lowest grade allowed": (wanted < low, grade),
            "R0: at the highest grade allowed": (wanted > high, grade),
            "R3: not further up yet": (on["R3"] & (grade >= record + stage.test) & (move > 0), grade),
            "up": (move > 0, wanted),
            "down": (move < 0, wanted),
        }
        applies, grades = zip(*cases.values(), strict=True)
        return np.select(applies, grades, grade), np.select(applies, list(cases), "stay")

    def paths(self, record: int, moves: tuple[int, ...] = (-1, 0, 1)) -> Iterator[tuple[Slot, list[int]]]:
        """Each slot that can be reached from a grade of record, with the grades that can follow it."""
        *earlier, last = self.stages
        grades, step = {record}, np.array(moves)
        self.limits(np.array([record]))
        for stage in earlier:
            following = {
                grade: self.restrict(stage, np.full_like(step, record), np.full_like(step, grade), step)[0]
                for grade in sorted(grades)
            }
            yield from ((Slot(*stage, g), np.unique(after).tolist()) for g, after in following.items())
            grades = {int(grade) for after in following.values() for grade in after}
        yield from ((Slot(*last, grade), []) for grade in sorted(grades))
