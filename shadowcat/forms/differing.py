"""Forms that each have their own length, rules or objective."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.rules import FieldTest, Rule
from shadowcat.errors import InputError, refuse
from shadowcat.forms.balance import Balance
from shadowcat.forms.inputs import owned_by
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import whole_number
from shadowcat.forms.objectives import Numbers, Objective, objectives_of
from shadowcat.mip.model.system import Scope, System
from shadowcat.pool.pool import Pool


@dataclass(frozen=True)
class Form:
    """One of several forms that differ, with its `name`.

    `length` replaces the blueprint's, and `rules` hold beside it. `objective` and `theta` are as for
    `assemble`, whose own are the default.

    Example: `sc.assemble(pool, blueprint, forms=[Form("easy", 20, theta=-1), Form("hard", 30, theta=1)])`.
    """

    name: str
    length: int | None = None
    objective: Objective | str | Sequence[Objective | str] | None = None
    theta: Numbers | None = None
    rules: Iterable[Rule] = ()


def differing_layout(
    pool: Pool,
    blueprint: Blueprint,
    forms: Sequence[Form],
    default: tuple[Objective, ...],
    balance: Balance,
    uses: int | None,
) -> Layout:
    """The forms are the blocks of one system, and the sum of their objectives is optimised."""
    names = tuple(str(form.name) for form in forms)
    if not names or "" in names:
        raise InputError("forms that differ need a name each")
    refuse(f"form {name} appears {count} times" for name, count in Counter(names).items() if count > 1)
    scopes = []
    for block, (name, form) in enumerate(zip(names, forms, strict=True)):
        try:
            rules = for_pool(pool, _own_rules(blueprint, form))
        except InputError as error:
            raise error.within(f"form {name}") from None
        # A rule that the forms do not share needs an ID of its own.
        own = [
            rule if any(rule is shared for shared in blueprint) else owned_by(name, [rule])[0]
            for rule in rules
        ]
        own += owned_by(name, balance.for_forms(pool, rules, len(forms), uses))
        scopes.append(Scope(Blueprint(own), (block,), name))
    if len({scope.blueprint.uses_passages for scope in scopes}) > 1:
        raise InputError("forms with passages need a passage rule in the blueprint that they all share")
    objectives = tuple(objectives_of(form.objective or default, form.theta, pool) for form in forms)
    return Layout(System(pool, tuple(scopes), names), ("",), objectives)


def _own_rules(blueprint: Blueprint, form: Form) -> Blueprint:
    own = Blueprint(form.rules)
    if any(isinstance(rule, FieldTest) for rule in own.active):
        raise InputError("a FieldTest rule belongs in the blueprint that all forms share")
    rules = Blueprint([*blueprint, *owned_by("own", own)])
    return rules if form.length is None else rules.with_length(whole_number("its length", form.length, 1))
