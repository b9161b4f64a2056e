"""A blueprint: the rules that every test must meet."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from shadowcat.arrays import Bools, Ints
from shadowcat.blueprint.rule_base import Bounds
from shadowcat.blueprint.rules import FieldTest, Include, Length, Number, Order, Rule
from shadowcat.errors import Fault, InputError, first_few, refuse, shortened
from shadowcat.pool.pool import Pool

R = TypeVar("R", bound=Rule)

# The rule IDs under which the passage table's own LB and UB, and the ties of items to passages, are reported.
PASSAGE_BOUNDS = "passage LB/UB"
PASSAGE_LINK = "passages"
WARNINGS_SHOWN = 10


@dataclass(frozen=True, init=False)
class Blueprint:
    """The `rules` that every test must meet.

    Rules without an ID are called C1, C2, ... by their place, or by the next number that is free.

    Example: `Blueprint([Length(12), Number("AREA", 2, 4)])`.
    """

    rules: tuple[Rule, ...]
    # The few rules that the test loop asks about at every position, apart from what may be thousands.
    _structural: tuple[Rule, ...] = field(init=False, repr=False, compare=False)

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        given = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else list(rules)
        strays = [rule for rule in given if not isinstance(rule, Rule)]
        refuse(f"a blueprint is a list of rules, and {stray!r} is not one" for stray in strays)
        named = tuple(_numbered(given))
        uses = Counter(rule.id for rule in named)
        refuse(rule.fault("its ID is used twice", "CONSTRAINT_ID") for rule in named if uses[rule.id] > 1)
        object.__setattr__(self, "rules", named)
        object.__setattr__(self, "_structural", tuple(filter(_is_structural, named)))

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    @property
    def active(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.enabled]

    def of_type(self, kind: type[R]) -> list[R]:
        return [rule for rule in self.active if isinstance(rule, kind)]

    def _structural_of(self, kind: type[R]) -> list[R]:
        return [rule for rule in self._structural if rule.enabled and isinstance(rule, kind)]

    def _totals(self, what: str) -> list[Number]:
        return [r for r in self._structural_of(Number) if r.is_total and r.what == what and r.weight is None]

    def total(self, what: str = "item") -> Bounds:
        """The bounds on the number of scored items, or of passages."""
        rules = self._totals(what)
        return Bounds(max((r.lb for r in rules), default=0), min((r.ub for r in rules), default=np.inf))

    def with_length(self, lb: int, ub: int | None = None) -> "Blueprint":
        """The same rules with another test length. The length rule keeps its ID."""
        old = self._totals("item")
        if not old:
            return Blueprint([Length(lb, ub), *self.rules])
        new = {rule.id: replace(Length(lb, ub, id=rule.id), numbered=rule.numbered) for rule in old}
        return Blueprint(new.get(rule.id, rule) for rule in self.rules)

    @property
    def uses_passages(self) -> bool:
        """True once any rule, even one switched off, is about passages."""
        return any(rule.is_about_passages for rule in self._structural)

    @property
    def orders(self) -> list[Order]:
        return self._structural_of(Order)

    @property
    def field_test_slots(self) -> int:
        """How many field-test items and field-test passages a test has."""
        return int(sum(rule.lb for rule in self._structural_of(FieldTest)))

    def most_unscored(self, pool: Pool) -> int:
        """The most field-test items in a test, which is where its field-test passages are the longest."""
        most = self.field_test_slots
        for rule in self._structural_of(FieldTest):
            if rule.what == "passage":
                sizes = sorted((len(pool.passage_items[s]) for s in rule.positions(pool)), reverse=True)
                most += sum(size - 1 for size in sizes[: int(rule.lb)])
        return most

    def unscored_passages(self, pool: Pool) -> Bools:
        """The field-test passages."""
        unscored = np.zeros(len(pool.passages), dtype=bool)
        for rule in self._structural_of(FieldTest):
            if rule.what == "passage":
                unscored[rule.positions(pool)] = True
        return unscored

    def unscored_passage_of(self, pool: Pool) -> Ints:
        """Each item's field-test passage, or -1."""
        return np.where(np.append(self.unscored_passages(pool), False)[pool.passage_of], pool.passage_of, -1)

    def unscored(self, pool: Pool) -> Bools:
        """The field-test items."""
        unscored = np.zeros(len(pool), dtype=bool)
        for rule in self._structural_of(FieldTest):
            members = rule.members(pool)
            unscored |= members if rule.what == "item" else np.append(members, False)[pool.passage_of]
        return unscored

    def passage_of(self, pool: Pool) -> Ints:
        """Each item's scored passage, or -1 where it has none under this blueprint."""
        return np.where(self.uses_passages & ~self.unscored(pool), pool.passage_of, -1)

    def table_bounds(self, pool: Pool) -> tuple[Ints, Ints] | None:
        """The passage table's LB and UB, which apply where no rule counts items per passage."""
        table = pool.passages
        if any(r.is_per_passage for r in self._structural_of(Number)) or not (
            table.has("LB") and table.has("UB")
        ):
            return None
        try:
            lb, ub = (table.column(name).to_numpy(dtype=float, na_value=np.nan) for name in ("LB", "UB"))
        except ValueError:
            raise InputError("the passage table's LB and UB must be numbers") from None
        valid = (lb >= 0) & (lb <= ub) & (ub < np.inf)
        refuse(Fault(f"passage {s} needs 0 <= LB <= UB", rule=PASSAGE_BOUNDS) for s in table.ids[~valid])
        return np.ceil(lb).astype(int), np.floor(ub).astype(int)

    def validate(self, pool: Pool) -> None:
        """Refuse, in one go, every rule that does not fit the pool. Rules that are off are checked too."""
        about_passages = next((rule for rule in self._structural if rule.is_about_passages), None)
        if about_passages is not None and (pool.passage_of < 0).all():
            cause = "the blueprint has passage rules, but no item has a passage in an STID column"
            raise InputError(about_passages.fault(cause, None))
        faults = []
        for rule in self.rules:
            try:
                rule.validate(pool)
            except InputError as error:
                hint = "".join(f"; {doubt}" for doubt in rule.table(pool).doubts.get(rule.text, ()))
                faults += [
                    # A fault in the pool's own file stays there.
                    replace(f, rule=rule.id)
                    if f.file
                    else rule.fault(f.cause + hint, f.column or "CONDITION")
                    for f in error.faults
                ]
        refuse(faults)
        self._warn_of_spellings(pool)
        refuse(self._gaps(pool))
        refuse(self._unscored_yet_required(pool))
        refuse(self._scored_yet_uncalibrated(pool))
        per_passage = any(isinstance(rule, Number) and rule.is_per_passage for rule in self.rules)
        needs_sizes = about_passages is not None and (self.passage_of(pool) >= 0).any()
        if about_passages is not None and needs_sizes and self.table_bounds(pool) is None and not per_passage:
            remedy = "add a 'Per Passage' Number rule, or LB and UB columns to the passage table"
            raise InputError(about_passages.fault(f"say how many items a passage gives: {remedy}", None))

    def _warn_of_spellings(self, pool: Pool) -> None:
        """No error, since one blueprint often serves several pools, of which each lacks some values."""
        found = (str(rule.fault(doubt)) for rule in self.active for doubt in rule.doubts(pool))
        if new := [doubt for doubt in found if doubt not in pool.attributes.warned]:
            pool.attributes.warned.update(new)
            warnings.warn("\n".join(shortened(new, WARNINGS_SHOWN)), stacklevel=3)

    def _unscored_yet_required(self, pool: Pool) -> Iterator[Fault]:
        """Include passes over field-test items, which is no way to treat those that it names."""
        unscored = {"item": self.unscored(pool), "passage": self.unscored_passages(pool)}
        if not unscored["item"].any():
            return
        for rule in self.of_type(Include):
            members = rule.positions(pool)
            ids = rule.table(pool).ids[members[unscored[rule.what][members]]]
            if len(ids) and (len(ids) == len(members) or not isinstance(rule.condition, str)):
                yield rule.fault(f"{ids[0]} is a field-test {rule.what}, so it cannot be required")

    def _scored_yet_uncalibrated(self, pool: Pool) -> Iterator[Fault]:
        if pool.uncalibrated:
            unscored, cause = self.unscored(pool), "only the items of a FieldTest rule may lack parameters"
            for item, fault in pool.uncalibrated.items():
                if not unscored[item]:
                    yield replace(fault, cause=f"{fault.cause}; {cause}")

    def _gaps(self, pool: Pool) -> Iterator[Fault]:
        """Field-test items need no values, since they are not summed, and are then free of Order."""
        scored = {"item": ~self.unscored(pool), "passage": ~self.unscored_passages(pool)}
        for rule in self.rules:
            if (gaps := rule.gaps(pool)) is None:
                continue
            if len(ids := rule.table(pool).ids[gaps & scored[rule.what]]):
                yield rule.fault(f"{rule.text!r} has no value for {rule.what} {first_few(list(ids))}")


def _numbered(rules: list[Rule]) -> Iterator[Rule]:
    """A rule keeps the number that it had in another blueprint, unless that is taken here."""
    taken = {rule.id for rule in rules if not rule.numbered} | {""}
    held, number = taken | {rule.id for rule in rules}, 0
    for place, rule in enumerate(rules, start=1):
        if not rule.id or (rule.numbered and rule.id in taken):
            number = max(number + 1, place)
            while f"C{number}" in held:
                number += 1
            yield replace(rule, id=f"C{number}", numbered=True)
        else:
            taken.add(rule.id)
            yield rule


def _is_structural(rule: Rule) -> bool:
    is_total = isinstance(rule, Number) and rule.is_total
    return is_total or rule.is_about_passages or isinstance(rule, FieldTest | Order)


def for_pool(
    pool: Pool, blueprint: Blueprint | Iterable[Rule] | None, length: int | None = None
) -> Blueprint:
    """The validated blueprint of a test from this pool. `length` replaces the blueprint's own."""
    rules = blueprint if isinstance(blueprint, Blueprint) else Blueprint(blueprint or ())
    if length is not None:
        if not 1 <= length < np.inf or length % 1:
            raise InputError(f"the test length must be a whole number from 1, not {length}")
        rules = rules.with_length(length)
    rules.validate(pool)
    refuse(r.fault("the test length must be 1 or more", "UB") for r in rules._totals("item") if r.ub < 1)
    if rules.total().ub == np.inf:
        raise InputError("the test has no length: give one, or add a Number rule with no condition")
    return rules
