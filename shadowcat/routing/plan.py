"""The checked parts of an assessment, which are all that routing needs of it."""

from dataclasses import dataclass, field
from typing import Any

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.arrays import Ints
from shadowcat.errors import refuse
from shadowcat.named import describe
from shadowcat.routing.bank import Bank
from shadowcat.routing.modules import Module
from shadowcat.routing.overlap import Overlap
from shadowcat.routing.policies import Policy
from shadowcat.routing.priors import PriorPolicy
from shadowcat.routing.structure import Slot, Structure


@dataclass(frozen=True, eq=False)
class YearPlan:
    """The base of `Assessment`, which makes one from the user's arguments and starts live years on it."""

    grades: tuple[int, ...]
    structure: Structure
    cuts: dict[int, tuple[float, ...]]
    policy: Policy
    combine: str
    prior: PriorPolicy
    overlap: Overlap
    modules: dict[Slot, Module]  # those that can be reached, in order of time
    designs: dict[Slot, Design]
    paths: dict[Slot, set[int]] = field(repr=False)  # the grades that can follow each of those modules
    bank: Bank = field(repr=False)
    # The counts of the live years that were started with neither exposures nor a seed.
    live_exposures: dict[str, ExposureState] = field(default_factory=dict, repr=False)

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
