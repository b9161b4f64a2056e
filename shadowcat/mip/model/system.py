"""Several blueprints over shared columns, as in a multistage panel. A plain form is the case of one."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import PASSAGE_BOUNDS, PASSAGE_LINK, Blueprint
from shadowcat.blueprint.checker import REPEATS, Finding, findings
from shadowcat.blueprint.rows import Row
from shadowcat.blueprint.rules import Number, Rule
from shadowcat.mip.model.extend import Builder, only_rows
from shadowcat.mip.model.program import Model, compile_blueprint
from shadowcat.pool.pool import Pool


@dataclass(frozen=True)
class Scope:
    """A blueprint that the items of some blocks must meet together."""

    blueprint: Blueprint
    blocks: tuple[int, ...] = (0,)
    name: str = ""
    less: tuple[int, ...] = ()  # blocks whose items count against the rules, which then bound a difference

    def findings(self, pool: Pool, tests: Ints, others: Ints) -> Iterator[Finding]:
        """The checker's audit of `tests`, less that of `others`, which hold the items of `less`."""
        found = findings(pool, self.blueprint, tests)
        if not self.less:
            return found
        return (
            replace(one, quantity=f"difference in {one.quantity}", value=one.value - other.value)
            for one, other in zip(found, findings(pool, self.blueprint, others), strict=True)
            if one.rule != REPEATS
        )


class _Compiled(NamedTuple):
    model: Model
    rows: list[Row]


@dataclass(frozen=True, eq=False)
class System:
    """Columns: for each block, one an item and one a passage; then the misses of soft rules.

    Scopes that use the same rule ID mean the same rule. `links` adds rows that belong to no rule.
    """

    pool: Pool
    scopes: tuple[Scope, ...]
    blocks: tuple[str, ...] = ("",)
    links: Callable[[Builder, "System"], None] | None = None

    @cached_property
    def width(self) -> int:
        with_passages = any(scope.blueprint.uses_passages for scope in self.scopes)
        return len(self.pool) + len(self.pool.passages) * with_passages

    @cached_property
    def names(self) -> list[str]:
        """Of a block's columns."""
        names = [f"item {i}" for i in self.pool.ids] + [f"passage {s}" for s in self.pool.passages.ids]
        return names[: self.width]

    def columns(self, block: int) -> Ints:
        return block * self.width + np.arange(self.width)

    def items(self, x: Floats, block: int) -> Ints:
        return np.flatnonzero(x[self.columns(block)[: len(self.pool)]] > 0.5)

    @cached_property
    def _compiled(self) -> _Compiled:
        builder, rows = Builder(), list[Row]()
        for block in self.blocks:
            builder.add_columns(_within(block, self.names), upper=1, integer=True)
        for scope in self.scopes:
            program = compile_blueprint(self.pool, scope.blueprint)
            needed = ~self._implied(scope, program.rows)
            model, n = only_rows(program.model, needed), program.n_binary
            misses = builder.add_columns(
                _within(scope.name, model.column_names[n:]), model.cost[n:], upper=model.upper[n:]
            )
            builder.add_rows(
                _within(scope.name, model.row_names),
                *((self.columns(block)[:n], model.matrix[:, :n]) for block in scope.blocks),
                *((self.columns(block)[:n], -model.matrix[:, :n]) for block in scope.less),
                (misses, model.matrix[:, n:]),
                lb=model.row_lower,
                ub=model.row_upper,
            )
            rows += compress(program.rows, needed)
        if self.links is not None:
            self.links(builder, self)
        return _Compiled(builder.build(), rows)

    def _implied(self, scope: Scope, rows: tuple[Row, ...]) -> Bools:
        """A row bounded by 0 holds for several blocks together once it holds for each of them."""
        own = {s.blocks[0]: s.blueprint for s in self.scopes if len(s.blocks) == 1 and not s.less}
        if len(scope.blocks) == 1 or not own.keys() >= set(scope.blocks):
            return np.zeros(len(rows), dtype=bool)
        hard = ({rule.id for rule in own[b].active if rule.weight is None} for b in scope.blocks)
        in_each = set.intersection(*hard) | {PASSAGE_LINK}
        return np.array(
            [r.rule in in_each and {r.lb, r.ub} <= {0, -np.inf, np.inf} for r in rows], dtype=bool
        )

    @property
    def model(self) -> Model:
        return self._compiled.model

    @property
    def rows(self) -> list[Row]:
        """The model's first rows; those of `links` follow."""
        return self._compiled.rows

    @cached_property
    def rules(self) -> dict[str, Rule]:
        return {rule.id: rule for scope in self.scopes for rule in scope.blueprint.active}

    @cached_property
    def rows_of(self) -> dict[str, list[int]]:
        """The rows of each rule that a user can change."""
        found: dict[str, list[int]] = {}
        for n, row in enumerate(self.rows):
            if row.rule in self.rules or row.rule == PASSAGE_BOUNDS:
                found.setdefault(row.rule, []).append(n)
        return found

    def with_only(self, rules: Collection[str]) -> Model:
        """The model without the rows of any other rule."""
        keep, kept = np.ones(len(self.model.row_lower), dtype=bool), set(rules)
        keep[[n for rule, rows in self.rows_of.items() if rule not in kept for n in rows]] = False
        return only_rows(self.model, keep)

    @cached_property
    def separable(self) -> "System":
        """The hard rules, each stated so that it means the same whichever others are dropped or changed."""
        scopes = (replace(s, blueprint=Blueprint(map(_separable, s.blueprint.rules))) for s in self.scopes)
        return replace(self, scopes=tuple(scopes))


def _separable(rule: Rule) -> Rule:
    if rule.weight is not None:
        return replace(rule, enabled=False)
    if isinstance(rule, Number) and rule.is_total:
        # The rows of an Average divide by a fixed length, unless the length is a count like any other.
        return replace(rule, condition="INDEX > 0" if rule.what == "item" else "STINDEX > 0")
    return rule


def _within(prefix: str, names: Collection[str]) -> list[str]:
    return [f"{prefix} {name}" for name in names] if prefix else list(names)
