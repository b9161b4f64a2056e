"""A through-year assessment: its modules and every routing setting."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from shadowcat.adaptive.design import Design
from shadowcat.errors import Fault, InfeasibleError, InputError, refuse, unknown
from shadowcat.routing.bank import Bank
from shadowcat.routing.modules import Listed, Module, ModuleSettings, assign
from shadowcat.routing.overlap import Overlap
from shadowcat.routing.plan import YearPlan
from shadowcat.routing.policies import ConfidenceInterval, FunctionPolicy, Policy, Standing
from shadowcat.routing.priors import PriorPolicy
from shadowcat.routing.structure import Slot, Structure
from shadowcat.routing.year import Year

Combine = Literal["conditional", "always", "never"]

# The cut scores of maat's example, which rise by 0.4 a grade, and how its modules are run.
MAAT_CUTS = {
    grade: tuple(round(cut + 0.4 * (grade - 3), 2) for cut in (-1.47, -0.55, 0.48)) for grade in range(3, 9)
}
MODULE_DEFAULTS = {"estimator": "mle", "exposure": 0.25}


class Assessment(YearPlan):
    """A through-year assessment. Making one checks it, and every module that an examinee can reach.

    `modules` are `Module` objects or the rows of `read_modules`, and `grades` the grades of record that it
    serves. `structure` gives the tests, phases and restrictions. `policy` decides the moves: a `Policy`, its
    name, or a function of one `Standing`. `cuts` are rising cut scores by grade. `combine` says when the
    routing θ uses the test's earlier phases too. `prior` sets each test's prior, and `overlap` keeps items
    from coming twice. `recalibrated` allows an item to have other difficulties in other pools.

    `design` holds arguments of `Design` for all modules, and `per_module` changes them for some; the last
    match wins. A `start_theta` in `design` is for the year's first module.

    Example:
        assessment = Assessment(read_modules("modules.csv"), cuts=MAAT_CUTS, design={"estimator": "eap"})
    """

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
        records = tuple(np.unique(grades if isinstance(grades, int | np.integer) else list(grades)).tolist())
        structure, prior, overlap = structure or Structure(), prior or PriorPolicy(), overlap or Overlap()
        scores = {grade: tuple(map(float, values)) for grade, values in (cuts or {}).items()}
        rule = Policy.of(policy or ConfidenceInterval())  # type: ignore[arg-type]
        changes, paths = list(per_module), _paths(records, structure, rule)
        # Every stage of a grade that can be reached needs a module, even one that nobody can take.
        needed = [
            Slot(*s, grade) for grade in sorted({slot.grade for slot in paths}) for s in structure.stages
        ]
        assigned, problems = assign(list(modules), needed)
        if combine not in get_args(Combine):
            problems.append(unknown("combine policy", combine, get_args(Combine)))
        if len(overlap.times) not in (0, structure.tests):
            problems.append(f"the overlap times need one value for each of {structure.tests} tests")
        problems += _grade_problems(paths, scores, rule, prior)
        for number, change in enumerate(changes, start=1):
            if not any(map(change.covers, needed)):
                problems.append(
                    f"module settings number {number} match no grade, test and phase of this assessment"
                )
        refuse(dict.fromkeys(problems))

        loaded = _load({slot: assigned[slot] for slot in needed})
        reached = {slot: loaded[slot] for slot in paths}
        bank = Bank(reached[slot].pool for slot in sorted(paths, key=lambda slot: slot.grade))
        if not recalibrated:
            bank.require_same_items()
        designs = _designs(reached, design or {}, changes)
        super().__init__(
            records, structure, scores, rule, combine, prior, overlap, reached, designs, paths, bank
        )

    def start(self, **student: Any) -> Year:
        """Begin one student's live year. It takes the arguments of `Year`.

        Example: `year = assessment.start(examinee="Ada", grade=4)`.
        """
        return Year(self, **student)


def _paths(records: Sequence[int], structure: Structure, policy: Policy) -> dict[Slot, set[int]]:
    """The slots that can be reached, in order of time, each with the grades that can follow it."""
    if not records:
        raise InputError("an assessment needs a grade of record")
    paths: dict[Slot, set[int]] = {}
    for record in records:
        for slot, following in structure.paths(record, policy.moves):
            paths.setdefault(slot, set()).update(following)
    return dict(sorted(paths.items()))


def _grade_problems(
    slots: Iterable[Slot], cuts: Mapping[int, Sequence[float]], policy: Policy, prior: PriorPolicy
) -> Iterable[str]:
    for grade, scores in cuts.items():
        if not (scores and np.isfinite(scores).all() and (np.diff(scores) > 0).all()):
            yield f"the cut scores of grade G{grade} must be one or more rising numbers"
    for slot in slots:
        if policy.needs_cuts and slot.grade not in cuts:
            yield f"no cut scores for grade G{slot.grade}"
        if slot.phase == 1:
            yield from prior.missing(slot.grade, slot.test)


def _designs(
    modules: Mapping[Slot, Module], shared: Mapping[str, Any], changes: list[ModuleSettings]
) -> dict[Slot, Design]:
    if "prior" in shared or any("prior" in change.design for change in changes):
        raise InputError("a module has no prior of its own: set the prior mean policy, mean and SD")
    later = {key: value for key, value in shared.items() if key != "start_theta"}
    made: dict[tuple[Any, ...], Design] = {}
    designs = {}
    for slot, module in modules.items():
        start = "start_theta" in shared and slot.test == slot.phase == 1
        matches = [change for change in changes if change.covers(slot)]
        if (key := (module, start, *matches)) not in made:
            settings = MODULE_DEFAULTS | dict(shared if start else later)
            for change in matches:
                settings |= change.design
            made[key] = _design(slot, module, settings)
        designs[slot] = made[key]
    return designs


def _load(listed: Mapping[Slot, Listed]) -> dict[Slot, Module]:
    loaded, problems = {}, list[Fault]()
    for row in dict.fromkeys(listed.values()):
        try:
            loaded[row] = row.load()
        except InputError as error:
            problems += error.faults
    refuse(dict.fromkeys(problems))
    return {slot: loaded[row] for slot, row in listed.items()}


def _design(slot: Slot, module: Module, settings: Mapping[str, Any]) -> Design:
    where = f"module {slot}" + (f" ({module.source})" if module.source else "")
    if settings.get("testing_time") is not None:
        raise InputError(
            "a routed year takes no `testing_time`: simulate a module by itself to study its time"
        )
    try:
        return Design(module.pool, module.blueprint, **settings)
    except InputError as error:
        raise error.within(where) from None
    except InfeasibleError as error:
        raise InfeasibleError(f"{where}: {error}", error.rules) from None
