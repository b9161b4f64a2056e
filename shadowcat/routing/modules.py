"""Modules, and the one for each slot of the year."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import Rule
from shadowcat.pool.pool import Pool
from shadowcat.routing.structure import Slot


@dataclass(frozen=True, eq=False)
class Module:
    """A `pool` and a `blueprint` for one `phase` of one `grade`. Without `test`, it serves every test.

    `name` labels it in the results.

    Example:
        Module(grade=4, phase=1, pool=pool, blueprint=read_blueprint("constraints.csv"))
    """

    grade: int
    phase: int
    pool: Pool
    blueprint: Blueprint | Iterable[Rule] | None = None
    test: int | None = None
    name: str = ""
    source: str = field(default="", repr=False)  # where it was written, for messages

    def __post_init__(self) -> None:
        if not isinstance(self.blueprint, Blueprint | None):
            object.__setattr__(self, "blueprint", Blueprint(self.blueprint))

    def load(self) -> "Module":
        return self


class Listed(Protocol):
    """A module, or a row of a sheet whose files are read only if the module is needed."""

    @property
    def grade(self) -> int: ...
    @property
    def test(self) -> int | None: ...
    @property
    def phase(self) -> int: ...
    @property
    def source(self) -> str: ...

    def load(self) -> Module: ...


L = TypeVar("L", bound=Listed)


@dataclass(frozen=True, eq=False)
class ModuleSettings:
    """`design` holds arguments of `Design` for the modules of this `grade`, `test` and `phase`.

    None matches any grade, test or phase.

    Example:
        ModuleSettings({"estimator": "eap"}, phase=2)
    """

    design: Mapping[str, Any]
    grade: int | None = None
    test: int | None = None
    phase: int | None = None

    def covers(self, slot: Slot) -> bool:
        return all(getattr(self, key) in (None, value) for key, value in slot._asdict().items())


def assign(modules: Sequence[L], slots: Sequence[Slot]) -> tuple[dict[Slot, L], list[str]]:
    """The one module of each slot, and what is wrong with the slots that have none or several."""
    listed = {module.grade for module in modules}
    have = ", ".join(f"G{grade}" for grade in sorted(listed)) or "no grade"
    problems = [
        f"no module for grade G{grade}, which the grades of record and routing limits need (there are {have})"
        for grade in sorted({slot.grade for slot in slots} - listed)
    ]
    assigned = {}
    for slot in slots:
        found = [
            (number, module)
            for number, module in enumerate(modules, start=1)
            if (module.grade, module.phase) == (slot.grade, slot.phase) and module.test in (None, slot.test)
        ]
        if len(found) == 1:
            assigned[slot] = found[0][1]
        elif found:
            places = " and ".join(module.source or f"module {number}" for number, module in found)
            problems.append(f"{slot} has {len(found)} modules: {places}")
        elif slot.grade in listed:
            problems.append(f"no module for {slot}")
    return assigned, problems
