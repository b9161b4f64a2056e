"""A through-year assessment: its modules and every routing setting."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.arrays import Ints
from shadowcat.errors import InfeasibleError, InputError, refuse, unknown
from shadowcat.named import describe
from shadowcat.routing.bank import Bank
from shadowcat.routing.modules import Listed, Module, ModuleSettings, assign
from shadowcat.routing.overlap import Overlap
from shadowcat.routing.policies import ConfidenceInterval, FunctionPolicy, Policy, Standing
from shadowcat.routing.priors import PriorPolicy
from shadowcat.routing.structure import Slot, Structure

if TYPE_CHECKING:
    from shadowcat.routing.year import Year

Combine = Literal["conditional", "always", "never"]

# The cut scores of maat's example, which rise by 0.4 a grade, and how its modules are run.
MAAT_CUTS = {
    grade: tuple(round(cut + 0.4 * (grade - 3), 2) for cut in (-1.47, -0.55, 0.48)) for grade in range(3, 9)
}
MODULE_DEFAULTS = {"estimator": "mle", "exposure": 0.25}


@dataclass(frozen=True, eq=False, init=False)
class Assessment:
    """Making one checks it, and every module that an examinee can reach.

    `grades` are the grades of record that it serves. `design` holds arguments of `Design` for all modules,
    and `per_module` changes them for some; the last match wins. A `start_theta` in `design` is for the
    year's first module. `combine` says when the routing θ uses the test's earlier phases too.
    `recalibrated` allows an item to have other difficulties in other pools.
    """

    grades: tuple[int, ...]
    structure: Structure
    cuts: dict[int, tuple[float, ...]]
    policy: Policy
    combine: Combine
    prior: PriorPolicy
    overlap: Overlap
    modules: dict[Slot, Module]  # those that can be reached, in order of time
    designs: dict[Slot, Design]

    def __init__(
        self,
        modules: Iterable[Listed],
        *,
        grades: int | Iterable[int] = 4,
        structure: Structure | None = None,
        cuts: Mapping[int, Sequence[float]] | None = None,
        policy: Policy | str | Callable[[Standing], int] | None = None,
        combine: Combine = "conditional",
        prior: PriorPolicy | None = None,
        overlap: Overlap | None = None,
        design: Mapping[str, Any] | None = None,
        per_module: Iterable[ModuleSettings] = (),
        recalibrated: bool = False,
    ) -> None:
        if callable(policy) and not isinstance(policy, Policy | type):
            policy = FunctionPolicy(policy)
        vars(self).update(
            grades=tuple(
                np.unique(grades if isinstance(grades, int | np.integer) else list(grades)).tolist()
            ),
            structure=structure or Structure(),
            cuts={grade: tuple(map(float, scores)) for grade, scores in (cuts or {}).items()},
            policy=Policy.of(policy or ConfidenceInterval()),  # type: ignore[arg-type]
            combine=combine,
            prior=prior or PriorPolicy(),
            overlap=overlap or Overlap(),
        )
        changes, needed = list(per_module), self._needed()
        assigned, problems = assign(list(modules), needed)
        refuse(dict.fromkeys([*problems, *self._problems(needed, changes)]))
        loaded = _load({slot: assigned[slot] for slot in needed})
        vars(self)["modules"] = {slot: loaded[slot] for slot in self.paths}
        if not recalibrated:
            self.bank.require_same_items()
        vars(self)["designs"] = self._designs(design or {}, changes)

    @cached_property
    def paths(self) -> dict[Slot, set[int]]:
        """The slots that can be reached, each with the grades that can follow it."""
        paths: dict[Slot, set[int]] = {}
        for record in self.grades:
            for slot, following in self.structure.paths(record, self.policy.moves):
                paths.setdefault(slot, set()).update(following)
        return dict(sorted(paths.items()))

    @cached_property
    def live_exposures(self) -> dict[str, ExposureState]:
        """The counts of the live years that were started with neither exposures nor a seed."""
        return {}

    @cached_property
    def bank(self) -> Bank:
        by_grade = sorted(self.modules, key=lambda slot: slot.grade)
        return Bank(self.modules[slot].pool for slot in by_grade)

    def _needed(self) -> list[Slot]:
        """Every stage of every grade that can be reached."""
        if not self.grades:
            raise InputError("an assessment needs a grade of record")
        grades = sorted({slot.grade for slot in self.paths})
        return [Slot(*stage, grade) for grade in grades for stage in self.structure.stages]

    def _problems(self, needed: list[Slot], changes: list[ModuleSettings]) -> Iterable[str]:
        if self.combine not in get_args(Combine):
            yield unknown("combine policy", self.combine, get_args(Combine))
        if len(self.overlap.times) not in (0, self.structure.tests):
            yield f"the overlap times need one value for each of {self.structure.tests} tests"
        for grade, cuts in self.cuts.items():
            if not (cuts and np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
                yield f"the cut scores of grade G{grade} must be one or more rising numbers"
        for slot in self.paths:
            if self.policy.needs_cuts and slot.grade not in self.cuts:
                yield f"no cut scores for grade G{slot.grade}"
            if slot.phase == 1:
                yield from self.prior.missing(slot.grade, slot.test)
        for number, change in enumerate(changes, start=1):
            if not any(map(change.covers, needed)):
                yield f"module settings number {number} match no grade, test and phase of this assessment"

    def _designs(self, shared: Mapping[str, Any], changes: list[ModuleSettings]) -> dict[Slot, Design]:
        if "prior" in shared or any("prior" in change.design for change in changes):
            raise InputError("a module has no prior of its own: set the prior mean policy, mean and SD")
        later = {key: value for key, value in shared.items() if key != "start_theta"}
        made: dict[tuple[Any, ...], Design] = {}
        designs = {}
        for slot, module in self.modules.items():
            start = "start_theta" in shared and slot.test == slot.phase == 1
            matches = [change for change in changes if change.covers(slot)]
            if (key := (module, start, *matches)) not in made:
                settings = MODULE_DEFAULTS | dict(shared if start else later)
                for change in matches:
                    settings |= change.design
                made[key] = _design(slot, module, settings)
            designs[slot] = made[key]
        return designs

    def require_grades(self, record: Ints) -> None:
        refuse(
            f"this assessment serves the grades of record {list(self.grades)}, not {grade!r}"
            for grade in dict.fromkeys(record.tolist())
            if grade not in self.grades
        )

    def settings(self) -> dict[str, Any]:
        """Every setting but the pools and rules, as plain values."""
        names = "grades", "structure", "cuts", "policy", "combine", "prior", "overlap"
        modules = {str(slot): design.settings() for slot, design in self.designs.items()}
        for settings in modules.values():
            del settings["prior"]
        return {name: describe(getattr(self, name)) for name in names} | {"modules": modules}

    def start(self, **student: Any) -> "Year":
        """Begin one student's live year. Takes the arguments of `Year`."""
        from shadowcat.routing.year import Year

        return Year(self, **student)


def _load(listed: Mapping[Slot, Listed]) -> dict[Slot, Module]:
    loaded, problems = {}, list[str]()
    for row in dict.fromkeys(listed.values()):
        try:
            loaded[row] = row.load()
        except InputError as error:
            problems += error.problems
    refuse(dict.fromkeys(problems))
    return {slot: loaded[row] for slot, row in listed.items()}


def _design(slot: Slot, module: Module, settings: Mapping[str, Any]) -> Design:
    where = f"module {slot}" + (f" ({module.source})" if module.source else "")
    try:
        return Design(module.pool, module.blueprint, **settings)
    except InputError as error:
        raise InputError(*(f"{where}: {problem}" for problem in error.problems)) from None
    except InfeasibleError as error:
        raise InfeasibleError(f"{where}: {error}", error.rules) from None
