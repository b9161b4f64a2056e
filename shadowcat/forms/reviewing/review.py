"""Forms under review. Each edit gives a new review, so the earlier one serves to undo it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.arrays import Ints
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.rules import Exclude, Include, Rule
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.errors import InfeasibleError, InputError, first_few, refuse, require_choice
from shadowcat.forms.assemble import assemble
from shadowcat.forms.balance import Balance
from shadowcat.forms.checking import check
from shadowcat.forms.conversion import Converter, Method
from shadowcat.forms.inputs import (
    ExistingForms,
    ItemList,
    anchor_ids,
    forms_by_label,
    is_condition,
    listed_rules,
    named_items,
    pool_and_rules,
)
from shadowcat.forms.limits import Limits
from shadowcat.forms.objectives import Numbers, Objective, objectives_of
from shadowcat.forms.reviewing.account import LOCKED, REJECTED, Decisions, account
from shadowcat.forms.reviewing.replacements import ranked, with_item
from shadowcat.forms.reviewing.specification import Specification
from shadowcat.forms.search.repair import Revision
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.pool.pool import Pool
from shadowcat.result import Result
from shadowcat.scoring import ScoreScale


@dataclass(frozen=True, eq=False, repr=False)
class Review(Result):
    """The result of `review`: forms with an account of them, and the means to change them.

    `items` holds the item IDs of each form, in order. The tables are one line of `verdicts` for each form,
    the `decisions` on items, the `changes` since the review began, and those of an `Assembly`. Form labels
    are text. Every edit returns a new review, and leaves this one as it is.

    Example: `sc.review(pool, blueprint, forms).lock("I001").reject("I002", form=2).rebuild().forms`.
    """

    items: Mapping[str, list[str]]
    spec: Specification = field(repr=False)
    original: Mapping[str, list[str]] = field(repr=False)
    decided: Decisions = field(repr=False)

    @cached_property
    def _positions(self) -> dict[str, Ints]:
        return {label: self.spec.pool.index(ids) for label, ids in self.items.items()}

    @cached_property
    def _account(self) -> Result:
        return account(self.spec, self._positions, self.original, self.decided)

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return self._account.tables()

    def summary(self) -> dict[str, Any]:
        return self._account.summary()

    @property
    def passed(self) -> bool:
        """Whether every form meets every hard rule, and holds no item that was rejected for it."""
        return not self.summary()["statistics"]["broken_rules"]

    def replacements(self, item: str, form: object = None) -> pd.DataFrame:
        """The items that can replace `item` and keep every rule, ranked within each form that holds it.

        `form` narrows that to one form. See the manual's page on reviewing forms for the columns.
        """
        pool = self.spec.pool
        leaving = int(pool.index([item])[0])
        tables = [
            ranked(self.spec, self._positions, label, leaving, pool.index(self._marked(label, REJECTED)))
            for label in self._unlocked(str(item), form)
        ]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)

    def swap(self, item: str, new: str, form: object = None) -> "Review":
        """Put `new` in the place of `item`, in one `form` or in each that holds it.

        One of the `replacements` goes to the position that they list. Any other item is taken too, and the
        new review shows the rules that it breaks.
        """
        pool, edited = self.spec.pool, self
        leaving, coming = pool.index([item, new])
        for label in self._unlocked(str(item), form):
            if str(new) in self.items[label]:
                raise InputError(f"form {label} already has item {new}")
            if str(new) in self._marked(label, REJECTED):
                raise InputError(f"item {new} was rejected for form {label}")
            held = self._positions[label]
            place = int(np.flatnonzero(held == leaving)[-1])
            listed = edited.replacements(item, label).set_index("item_id")["position"]
            position = listed.get(str(new), place + 1) - 1
            (version,) = with_item(held, place, np.array([coming]), np.array([position]))
            edited = replace(edited, items={**edited.items, label: list(pool.ids[version])})
        return edited

    def lock(self, items: ItemList, form: object = None) -> "Review":
        """Keep `items` in one `form`, or in each that holds them. They are IDs or a condition."""
        named = dict.fromkeys(self._named(items))
        held = [(label, item) for label in self._labels(form) for item in self.items[label] if item in named]
        # Every ID must be in a form. Of a passage or a condition, some items are enough.
        asked = [self._named([name]) for name in named_items(self.spec.pool, items)]
        if isinstance(items, str) and is_condition(self.spec.pool, items):
            asked = [list(named)]
        found = {item for _, item in held}
        refuse(
            f"{first_few(ids)} cannot be locked: {self._lacks(form)} it"
            for ids in asked
            if found.isdisjoint(ids)
        )
        refuse(
            f"item {item} was rejected for form {label}, so it cannot be locked there"
            for label, item in held
            if self.decided.get((label, item)) == REJECTED
        )
        return replace(self, decided={**self.decided, **dict.fromkeys(held, LOCKED)})

    def reject(self, items: ItemList, form: object = None) -> "Review":
        """Bar `items` from one `form`, or from all. They stay there until a `swap` or a `rebuild`."""
        pairs = [(label, item) for label in self._labels(form) for item in self._named(items)]
        refuse(
            f"item {item} is locked in form {label}, so it cannot be rejected there"
            for label, item in pairs
            if self.decided.get((label, item)) == LOCKED
        )
        return replace(self, decided={**self.decided, **dict.fromkeys(pairs, REJECTED)})

    def unlock(self, items: ItemList, form: object = None) -> "Review":
        """Lift the lock or the rejection of `items`, in one `form` or in all."""
        lifted = {(label, item) for label in self._labels(form) for item in self._named(items)}
        return replace(
            self, decided={pair: word for pair, word in self.decided.items() if pair not in lifted}
        )

    def rebuild(self, change: str = "needed", **search: Any) -> "Review":
        """Forms that meet every rule, keep the locked items and lose the rejected ones.

        With `change` as "needed", as few items as possible change. With "unlocked", any item that is not
        locked may give way to a better one. `search` are the `time_limit`, `progress` and `cancelled` of
        `assemble`. Raises `InfeasibleError` with the rules in conflict.
        """
        require_choice("kind of rebuild", change, ("needed", "unlocked"))
        spec = self.spec
        locked, rejected = ({f: self._marked(f, word) for f in self.items} for word in (LOCKED, REJECTED))
        revision = Revision(self.items, locked, rejected, free=change == "unlocked")
        try:
            built = assemble(
                spec.pool,
                spec.blueprint,
                repair=revision,
                conversion="none",
                **spec.assemble_arguments(),
                **search,
            )
        except InfeasibleError:
            self._refuse_decisions_on_one_form()
            raise
        return replace(self, items=built.items)

    def _refuse_decisions_on_one_form(self) -> None:
        """Names the rules in conflict, where the other forms play no part in it."""
        for label in self.items:
            marks = {word: self._marked(label, word) for word in (LOCKED, REJECTED)}
            kinds = {LOCKED: Include, REJECTED: Exclude}
            scored = ~self.spec.rules.unscored(self.spec.pool)
            marks[LOCKED] = list(self.spec.pool.ids[self.spec.pool.mask(marks[LOCKED]) & scored])
            own = [kinds[word](ids, id=f"{word} in form {label}") for word, ids in marks.items() if ids]
            if own and (conflict := check(self.spec.pool, [*self.spec.rules, *own]).conflict):
                raise replace(conflict, headline=f"form {label} cannot be rebuilt").error() from None

    def _labels(self, form: object) -> list[str]:
        if form is None:
            return list(self.items)
        require_choice("form", str(form), self.items)
        return [str(form)]

    def _lacks(self, form: object) -> str:
        return "no form has" if form is None else f"form {form} does not have"

    def _named(self, items: ItemList) -> list[str]:
        pool = self.spec.pool
        return list(pool.ids[pool.mask(named_items(pool, items))])

    def _marked(self, label: str, word: str) -> list[str]:
        return [item for (form, item), decision in self.decided.items() if (form, decision) == (label, word)]

    def _unlocked(self, item: str, form: object) -> list[str]:
        """The forms in which this item may be replaced."""
        holders = [label for label in self._labels(form) if item in self.items[label]]
        if not holders:
            raise InputError(f"{self._lacks(form)} item {item}")
        if not (free := [label for label in holders if self.decided.get((label, item)) != LOCKED]):
            raise InputError(f"item {item} is locked in form {', '.join(holders)}")
        return free


def review(
    pool: Pool | Any,
    blueprint: Iterable[Rule] | None,
    forms: ExistingForms | Result,
    *,
    length: int | None = None,
    objective: Objective | str | Sequence[Objective | str] | None = None,
    theta: Numbers | None = None,
    max_overlap: int | None = None,
    max_uses: int | None = None,
    max_passage_uses: int | None = None,
    min_uses: int | None = None,
    min_passage_uses: int | None = None,
    balance: Iterable[str] | str = (),
    balance_within: Mapping[str, float] | None = None,
    anchors: ItemList = (),
    withdrawn: ItemList = (),
    sequence: SequenceRules = SequenceRules(),
    conversion: Method = "eap",
    scale: ScoreScale | None = None,
    prior: Prior | None = None,
    grid: Grid | None = None,
) -> Review:
    """Open `forms` from the `pool` for review against the `blueprint`.

    `forms` is a table with form and item_id, a result, or a mapping from labels to item IDs. `length`,
    `objective`, `theta`, `max_overlap`, `max_uses`, `max_passage_uses`, `min_uses`, `min_passage_uses`,
    `balance`, `balance_within`, `anchors`, `withdrawn`, `sequence`,
    `conversion`, `scale`, `prior` and `grid` are as for `assemble`. Where nothing gives a length, it is that
    of the forms.

    Example: `sc.review(pool, blueprint, result, max_overlap=2).replacements("I001")`.
    """
    pool, rules = pool_and_rules(pool, blueprint)
    items = {str(label): ids for label, ids in forms_by_label(forms).items()}
    rules.validate(pool)
    if length is None and rules.total().ub == np.inf:
        scored = ~rules.unscored(pool)
        sizes = [int(scored[pool.index(ids)].sum()) for ids in items.values()]
        rules = Blueprint(rules).with_length(max(min(sizes), int(rules.total().lb)), max(sizes))
    anchors = anchor_ids(pool, anchors, sequence)
    gone = list(pool.ids[pool.mask(named_items(pool, withdrawn))])
    objectives = objectives_of(objective, theta, pool)
    limits = Limits(max_overlap, max_uses, max_passage_uses, min_uses, min_passage_uses)
    converter = Converter(conversion, scale, prior, grid).for_pool(pool)
    rules = for_pool(pool, rules, length)
    listed = Blueprint([*rules, *listed_rules(pool, withdrawn=gone)])
    rules = Blueprint(
        [*rules, *Balance.of(balance, balance_within).for_forms(pool, listed, len(items), min_uses)]
    )
    spec = Specification(
        pool,
        rules,
        tuple(items),
        objectives,
        limits,
        anchors,
        gone,
        sequence,
        converter,
    )
    spec.rules.validate(pool)
    pool.index(item for ids in items.values() for item in ids)  # refuses those that are not in the pool
    return Review(items, spec, items, {})
