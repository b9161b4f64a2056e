"""Checks a design before any form is built, or audits given forms."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.rules import Rule
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.errors import ShadowcatError
from shadowcat.forms.advice.unusable import unusable_items
from shadowcat.forms.inputs import (
    ExistingForms,
    ItemList,
    anchor_ids,
    excluded_by,
    forms_by_label,
    listed_rules,
    pool_and_rules,
)
from shadowcat.forms.limits import Limits
from shadowcat.forms.sharing import Sharing
from shadowcat.mip.conflicts.feasibility import explain
from shadowcat.mip.conflicts.search import Conflict
from shadowcat.mip.model.merged import TIME_LIMIT, is_feasible
from shadowcat.mip.model.program import compile_blueprint
from shadowcat.mip.model.system import Scope, System
from shadowcat.mip.shadow.valid_tests import MANY_PASSAGES, quick_test
from shadowcat.pool.pool import Pool


@dataclass(frozen=True, eq=False)
class Verdict:
    """The result of `check`: whether the blueprint is `feasible`.

    If it is not, `conflict` holds the rules that cannot be met together. If it is, `unusable` lists the items
    that can never be chosen, with the columns item_id and rules.

    Example: `verdict = sc.check(pool, blueprint); verdict.feasible, verdict.unusable`.
    """

    conflict: Conflict | None
    unusable: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["item_id", "rules"]))

    @property
    def feasible(self) -> bool:
        return self.conflict is None


def check(pool: Pool | Any, blueprint: Iterable[Rule] | None = None, *, length: int | None = None) -> Verdict:
    """Say whether any test from the `pool` meets the hard rules of the `blueprint`.

    `pool` may also be a Design. `length` replaces the blueprint's.

    Example: `sc.check(pool, blueprint, length=20).feasible`.
    """
    pool, rules = pool_and_rules(pool, blueprint)
    rules = for_pool(pool, rules, length)
    system = System(pool, (Scope(rules),))
    found = len(pool.passages) >= MANY_PASSAGES and quick_test(compile_blueprint(pool, rules)) is not None
    if (feasible := found or is_feasible(system.model)) is None:
        raise ShadowcatError(
            f"undecided: in {TIME_LIMIT:g} s the solver found neither a valid test nor a conflict"
        )
    return Verdict(None, unusable_items(pool, rules)) if feasible else Verdict(explain(system))


def audit_forms(
    pool: Pool | Any,
    blueprint: Iterable[Rule] | None,
    forms: ExistingForms,
    *,
    length: int | None = None,
    max_overlap: int | None = None,
    max_uses: int | None = None,
    max_passage_uses: int | None = None,
    min_uses: int | None = None,
    min_passage_uses: int | None = None,
    anchors: ItemList = (),
    withdrawn: ItemList = (),
    sequence: SequenceRules = SequenceRules(),
) -> pd.DataFrame:
    """Audit existing `forms` from the `pool` against the `blueprint`, one row for each form and rule.

    `forms` is a table with form and item_id, a result, or a mapping from labels to item IDs. `length`,
    `max_overlap`, `max_uses`, `max_passage_uses`, `min_uses`, `min_passage_uses`, `anchors`, `withdrawn` and
    `sequence` are as for `assemble`, and are audited too. The columns are form, rule, quantity, value, lb,
    ub, soft, met and miss.

    Example: `audit_forms(pool, blueprint, {"A": ["I001", "I002"]}).query("not met")`.
    """
    pool, rules = pool_and_rules(pool, blueprint)
    rules = rules if length is None else for_pool(pool, rules, length)
    common = pool.mask(anchor_ids(pool, anchors, sequence))
    rules = Blueprint([*rules, *listed_rules(pool, pool.ids[common], withdrawn)])
    rules.validate(pool)
    positions = {label: pool.index(ids) for label, ids in forms_by_label(forms).items()}
    limits = Limits(max_overlap, max_uses, max_passage_uses, min_uses, min_passage_uses)
    return Sharing(pool, limits, common, sequence, excluded_by(pool, rules)).audit(rules, positions)
