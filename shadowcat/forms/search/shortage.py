"""Why several forms cannot be built from a pool that can supply one."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shadowcat.blueprint.rules import Include, Number
from shadowcat.forms.inputs import ANCHORS
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import Limits
from shadowcat.forms.problem import Goal, Problem
from shadowcat.forms.search.first_forms import FIRST_SOLUTION, first_forms, union_exists, without_goal
from shadowcat.forms.search.joint import JointModel
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.conflicts.explanations import count, demand_of
from shadowcat.mip.conflicts.search import Change, Conflict, Demand, minimal_conflict

SPLIT = "split"
TIME_LIMIT = 20.0  # seconds for the whole explanation; past it, the conflict may not be minimal


class Shortage:
    """Finds the rules and caps in conflict, and the least rise of a cap that would resolve it."""

    def __init__(self, layout: Layout, limits: Limits) -> None:
        self.layout, self.limits, self.state = layout, limits, SearchState(TIME_LIMIT)
        self.hard, self.free = layout.system.separable, without_goal(layout.problem())
        self.settings = [*limits.caps, *[SPLIT] * (layout.placed is not None)]
        self._maximums = {name: cap for name, cap in limits.caps.items() if name.startswith("max")}
        self.everything = [*self.settings, *self.hard.rows_of]

    def conflict(self) -> Conflict:
        # The union of the forms is quick to test, and usually shows the conflict already.
        rules = self.everything
        required = [name for name, rule in self.hard.rules.items() if isinstance(rule, Include)]
        for suspects in ([*self.settings, *required], self.everything):
            if self._union(self._problem(suspects)) is False:
                rules = minimal_conflict(suspects, lambda some: self._union(self._problem(some)))[0]
                break
        rules, minimal = minimal_conflict(rules, lambda some: self._exists(self._problem(some)))
        changes, smallest = self._change([rule for rule in rules if rule in self._maximums])
        noun = count(self.free.n_forms, self.layout.noun)
        headline = f"the pool can supply one {self.layout.noun}, but not {noun} within these limits"
        demands = tuple(self._demand(rule) for rule in sorted(rules, key=self.settings.__contains__))
        return Conflict(
            demands, changes, minimal, smallest, headline, tuple(self._hints(rules, bool(changes)))
        )

    def _problem(self, rules: Sequence[str], copies: int | None = None, **settings: int) -> Problem:
        width, copies = self.hard.width, copies or self.free.copies
        model, goal = self.hard.with_only(rules), Goal(self.hard, [])
        problem = replace(self.free, system=self.hard, model=model, goal=goal, copies=copies)
        if SPLIT not in rules:
            problem = replace(
                problem, most_uses=np.full(width, problem.n_forms), least_uses=np.zeros(width, dtype=int)
            )
        limits = Limits(**{name: cap for name, cap in (self.limits.caps | settings).items() if name in rules})
        required = self.layout.required & (len(rules) == len(self.everything))
        return limits.imposed_on(problem, self.layout.anchors, required, self.layout.excluded)

    def _union(self, problem: Problem) -> bool | None:
        return union_exists(problem, max(self.state.time_left, 0.1))

    def _exists(self, problem: Problem) -> bool | None:
        if self._union(problem) is False:
            return False
        found = first_forms(problem, self.state)
        if found.x is None and found.status != "infeasible" and not self.state.cut_short:
            whole = JointModel.whole(problem).build()
            found = SearchState(self.state.time_left / 4).solve(whole, **FIRST_SOLUTION)
        return True if found.x is not None else False if found.status == "infeasible" else None

    def _first(self, values: range, make: Callable[[int], Problem]) -> tuple[int | None, bool]:
        """The first of these ever looser values that works, and whether all before it were proved not to."""
        start, proved = bisect_left(values, True, key=lambda v: self._union(make(v)) is not False), True
        for value in values[start:]:
            if verdict := self._exists(make(value)):
                return value, proved
            if self.state.cut_short:
                break
            proved &= verdict is False
        return None, False

    def _change(self, names: list[str]) -> tuple[tuple[Change, ...], bool]:
        """The least rise of one limit; failing that, of all limits together."""
        caps, options = self._maximums, list[tuple[int, bool, dict[str, int]]]()
        longest = int(sum(self.layout.system.scopes[n].blueprint.total()[1] for n in self.layout.delivered))
        for group in [[name] for name in names] + [list(caps)] * (len(caps) > 1):
            if len(group) > 1 and options:
                break

            def raised(rise: int, group: list[str] = group) -> dict[str, int]:
                return {name: caps[name] + rise for name in group}

            most = max(min(longest, self.free.n_items), self.free.copies)
            rise, proved = self._first(
                range(1, most + 1), lambda r: self._problem(self.everything, **raised(r))
            )
            if rise is not None:
                options.append((rise, proved and len(group) == 1, raised(rise)))
        if not options:
            return (), False
        _, proved, raised_caps = min(options, key=lambda option: option[0])
        return tuple(
            Change(n, f"raise it from {caps[n]} to {cap}", 0, cap) for n, cap in raised_caps.items()
        ), proved

    def _hints(self, rules: list[str], has_change: bool) -> Iterator[str]:
        if self.layout.placed is None:
            fewer = range(self.free.copies - 1, 1, -1)
            if (most := self._first(fewer, lambda k: self._problem(self.everything, k))[0]) is not None:
                yield f"{'Or ask' if has_change else 'Ask'} for {count(most, self.layout.noun)}."
        required = [r for r in rules if isinstance(self.hard.rules.get(r), Include) and r != ANCHORS]
        if required and "max_uses" in rules:
            yield "Required items that are also named as anchors are free of max_uses."

    def _demand(self, name: str) -> Demand:
        copies, noun = self.free.n_forms, self.layout.noun
        if name == SPLIT:
            return Demand(name, f"each item must be in exactly one of the {copies} parts, with its passage")
        if (cap := self.limits.caps.get(name)) is not None:
            shared = f"at most {count(cap, 'item')}" if cap else "no items"
            text = {
                "max_overlap": f"two {noun}s may share {shared}",
                "max_uses": f"an item may be in at most {count(cap, noun)}",
                "min_uses": f"each item must be in at least {count(cap, noun)}",
                "min_passage_uses": f"each passage must be in at least {count(cap, noun)}",
                "max_passage_uses": f"a passage may be in at most {count(cap, noun)}",
            }
            return (
                Demand(name, text[name], ub=cap)
                if name in self._maximums
                else Demand(name, text[name], lb=cap)
            )
        demand, rule = demand_of(self.layout.system, name), self.layout.system.rules.get(name)
        if self.free.copies == 1:
            return demand
        if isinstance(rule, Include):
            return replace(demand, text=f"{demand.text}, and what is required is in every {noun}")
        if isinstance(rule, Number) and rule.lb > 0 and not (rule.is_per_passage or rule.counted_in_passages):
            return replace(demand, text=f"{demand.text}, and {copies} {noun}s need {rule.lb * copies:.10g}")
        return demand
