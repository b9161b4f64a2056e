"""A conflict between rules as data, and the search for a minimal one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import Bounded, Rule
from shadowcat.errors import InfeasibleError


@dataclass(frozen=True)
class Demand:
    """What one rule of a conflict asks for. `available` is how much of it the pool holds."""

    rule: str
    text: str
    lb: float = -np.inf
    ub: float = np.inf
    available: float | None = None


@dataclass(frozen=True)
class Change:
    """New bounds for a rule or setting. With none, the rule is to be switched off."""

    rule: str
    text: str
    lb: float | None = None
    ub: float | None = None

    def applied_to(self, rule: Rule) -> Rule:
        if isinstance(rule, Bounded) and self.lb is not None and self.ub is not None:
            return replace(rule, lb=self.lb, ub=self.ub)
        return replace(rule, enabled=False)


@dataclass(frozen=True)
class Conflict:
    """Rules that cannot all hold, and changes that together mend the whole design.

    `minimal`: without any one of these rules, the rest can hold. `smallest`: no smaller change would do.
    Each is false where a solver's limit came before the proof.
    """

    demands: tuple[Demand, ...]
    changes: tuple[Change, ...] = ()
    minimal: bool = True
    smallest: bool = True
    headline: str = "no test from this pool meets the blueprint"
    hints: tuple[str, ...] = ()

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(demand.rule for demand in self.demands)

    def mend(self, blueprint: Blueprint | Iterable[Rule]) -> Blueprint:
        """The blueprint with the changes to its rules made."""
        changes = {change.rule: change for change in self.changes}
        rules = (blueprint if isinstance(blueprint, Blueprint) else Blueprint(blueprint)).rules
        return Blueprint(changes[rule.id].applied_to(rule) if rule.id in changes else rule for rule in rules)

    def __str__(self) -> str:
        if len(self.demands) == 1:
            lines = [f"{self.headline}. This rule cannot hold:"]
        else:
            tail = "; without any one of them, the rest can" if self.minimal else ""
            lines = [f"{self.headline}. These {len(self.demands)} rules cannot all hold{tail}:"]
        lines += [f"  {demand.rule}: {demand.text}" for demand in self.demands]
        if self.changes:
            lines.append(f"{'The smallest' if self.smallest else 'A'} change that mends the design:")
        for change in self.changes:
            elsewhere = "" if change.rule in self.rules else " (outside this conflict)"
            lines.append(f"  {change.rule}: {change.text}{elsewhere}")
        return "\n".join([*lines, *self.hints])

    def error(self) -> "ConflictError":
        error = ConflictError(str(self), self.rules)
        error.conflict = self
        return error


class ConflictError(InfeasibleError):
    conflict: Conflict


def minimal_conflict(
    rules: Sequence[str], feasible: Callable[[list[str]], bool | None]
) -> tuple[list[str], bool]:
    """A subset of infeasible rules that needs each of its members, and whether that was proved.

    This is Junker's QuickXplain, which favours early rules. `feasible` gives None where it cannot tell.
    """
    answers: list[bool | None] = []

    def needed(kept: list[str], grew: bool, candidates: list[str]) -> list[str]:
        if grew:
            answers.append(feasible(kept))
            if answers[-1] is False:
                return []
        if len(candidates) <= 1:
            return candidates
        early, late = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        late = needed(kept + early, True, late)
        return needed(kept + late, bool(late), early) + late

    return needed([], False, list(rules)), None not in answers
