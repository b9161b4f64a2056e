"""The MIP of several forms at once."""

from collections.abc import Sequence
from itertools import combinations
from typing import Self

import numpy as np
from scipy import sparse

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError
from shadowcat.forms.problem import Problem
from shadowcat.mip.model.extend import Builder

MAX_COLUMNS = 3_000_000


def _refuse_beyond_limit(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"a model of all these forms has over {MAX_COLUMNS:,} columns: take fewer forms at once"
        )


class JointModel(Builder):
    """Columns: those of the problem's model for each part, then the goal's levels, then overlaps.

    A part of size r stands for the sum of r forms, which is a relaxation for r > 1. So sizes [1] * K give
    the textbook model, and [K] the union of the forms. `fixed` holds the forms that are in no part.
    `lower` and `upper` narrow the columns of each part, or of all.
    """

    def __init__(
        self,
        problem: Problem,
        sizes: Sequence[int],
        fixed: Floats | None = None,
        lower: Floats | float = 0.0,
        upper: Floats | float = np.inf,
    ) -> None:
        super().__init__()
        _refuse_beyond_limit(len(sizes) * len(problem.model.cost))
        self.problem, self.sizes, model = problem, sizes, problem.model
        self.fixed_uses = problem.uses(np.empty((0, len(model.cost))) if fixed is None else fixed)
        self.spare = problem.most_uses - self.fixed_uses.sum(axis=0)
        self.upper = np.minimum(np.outer(sizes, model.upper), upper)
        for block in problem.counted:
            columns = problem.system.columns(block)
            self.upper[:, columns] = np.minimum(self.upper[:, columns], self.spare.clip(min=0))
        self.labels = [f"form {n + 1} " if len(sizes) > 1 else "" for n in range(len(sizes))]
        self.parts = [
            self._add_part(n, least) for n, least in enumerate(np.broadcast_to(lower, self.upper.shape))
        ]
        self._add_goal()
        self._add_use_limits()
        if problem.max_overlap is not None and problem.forms_per_copy > 1:
            self._add_overlap_of_blocks(problem.max_overlap)
        elif problem.max_overlap is not None:
            self._add_overlap_limits(problem.max_overlap)

    @classmethod
    def whole(cls, problem: Problem) -> Self:
        return cls(problem, [1] * problem.copies)

    def forms(self, x: Floats) -> Floats:
        return x[np.array(self.parts)]

    def _add_part(self, n: int, lower: Floats) -> Ints:
        model, size, label = self.problem.model, self.sizes[n], self.labels[n]
        cost = model.cost / self.problem.copies
        columns = self.add_columns(
            [label + c for c in model.column_names], cost, lower, self.upper[n], model.integer
        )
        self.add_rows(
            [label + row for row in model.row_names],
            (columns, model.matrix),
            lb=size * model.row_lower,
            ub=size * model.row_upper,
        )
        return columns

    def _add_goal(self) -> None:
        goal = self.problem.goal
        self.levels = self.add_columns(goal.names, goal.weight, -np.inf, goal.cap)
        own = np.eye(len(goal.names))[goal.level]
        for columns, size, label in zip(self.parts, self.sizes, self.labels, strict=True):
            self.add_rows(
                [label + goal.names[level] for level in goal.level],
                (columns[: self.problem.n_binary], goal.slopes),
                (self.levels, -size * own),
                lb=-size * goal.offsets,
            )

    def _reach(self, parts: Sequence[int]) -> Floats:
        """The most uses that these parts could make of each item and passage."""
        uses = self.problem.uses(self.upper[list(parts)])
        return np.minimum(uses, np.array(self.sizes)[list(parts), None]).sum(axis=0)

    def _uses(self, parts: Sequence[int], members: Ints) -> list[tuple[Ints, sparse.csr_array]]:
        usage = self.problem.usage[members]
        return [(self.parts[n], usage) for n in parts]

    def _named(self, prefix: str, members: Ints) -> list[str]:
        return [f"{prefix} {self.problem.system.names[member]}" for member in members]

    def _add_use_limits(self) -> None:
        parts, due = range(len(self.parts)), self.problem.least_uses - self.fixed_uses.sum(axis=0)
        members = np.flatnonzero((self.problem.uses(self.upper).sum(axis=0) > self.spare) | (due > 0))
        lb, ub = np.where(due > 0, due, -np.inf)[members], self.spare[members]
        self.add_rows(self._named("uses of", members), *self._uses(parts, members), lb=lb, ub=ub)

    def add_shares(
        self, name: str, parts: Sequence[int], among: int, price: float = 0.0
    ) -> tuple[Ints, Floats]:
        """A term that sums what each pair of these forms shares of the first `among` items and passages.

        The j-th use beyond the first makes j more pairs. That is convex, so continuous steps suffice.
        """
        extra = (np.minimum(self._reach(parts), self.spare)[:among] - 1).clip(min=0).astype(int)
        members = np.flatnonzero(extra)
        row = np.repeat(np.arange(len(members)), extra[members])
        _refuse_beyond_limit(len(self.column_names) + len(row))
        pairs = np.arange(len(row)) - np.searchsorted(row, row) + 1.0
        steps = self.add_columns(self._named(f"{name} share", members[row]), -price * pairs, upper=1)
        beyond = sparse.coo_array((-np.ones(len(row)), (row, np.arange(len(row)))), (len(members), len(row)))
        self.add_rows(self._named(f"{name} use", members), *self._uses(parts, members), (steps, beyond), ub=1)
        return steps, pairs

    def _add_overlap_of_blocks(self, cap: int) -> None:
        system, n_items = self.problem.system, self.problem.n_items
        each = sparse.eye_array(n_items)
        for pair in combinations(self.problem.counted, 2):
            name = "forms " + " ".join(system.blocks[block] for block in pair)
            _refuse_beyond_limit(len(self.column_names) + n_items)
            shared = self.add_columns(self._named(f"{name} share", np.arange(n_items)), upper=1)
            uses = [(self.parts[0][system.columns(block)[:n_items]], each) for block in pair]
            self.add_rows(self._named(f"{name} use", np.arange(n_items)), *uses, (shared, -each), ub=1)
            self.add_rows([f"overlap of {name}"], (shared, 1), ub=cap)

    def _add_overlap_limits(self, cap: int) -> None:
        n_items, parts = self.problem.n_items, range(len(self.parts))
        held = sparse.csr_array(self.fixed_uses[:, :n_items]) @ self.problem.usage[:n_items]
        for columns, size in zip(self.parts, self.sizes, strict=True):
            self.add_rows(["overlap with a fixed form"] * held.shape[0], (columns, held), ub=size * cap)
        groups: list[Sequence[int]] = list(combinations(parts, 2)) if max(self.sizes) == 1 else [parts]
        for group in groups:
            name, size = "forms " + " ".join(str(n + 1) for n in group), sum(self.sizes[n] for n in group)
            shared = self.add_shares(name, group, n_items)
            self.add_rows([f"overlap of {name}"], shared, ub=cap * size * (size - 1) // 2)
