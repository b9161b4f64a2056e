"""Limits on what forms may share."""

from dataclasses import dataclass, fields, replace
from numbers import Integral

import numpy as np

from shadowcat.arrays import Bools
from shadowcat.errors import InputError
from shadowcat.forms.problem import Problem


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class Limits:
    max_overlap: int | None = None
    max_uses: int | None = None
    max_passage_uses: int | None = None
    min_uses: int | None = None
    min_passage_uses: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.caps.items():
            object.__setattr__(self, name, whole_number(name, value, 0 if name == "max_overlap" else 1))

    @property
    def caps(self) -> dict[str, int]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}

    def imposed_on(self, problem: Problem, anchors: Bools, required: Bools, excluded: Bools) -> Problem:
        """The masks cover items, then passages. `required` is in every form.

        Anchors are free of the caps on use, and what is `excluded` is free of the minimums.
        """
        count, n_items = problem.n_forms, problem.n_items
        if self.min_passage_uses and problem.system.width == n_items:
            raise InputError("min_passage_uses needs a blueprint with passage rules")
        least = np.full(problem.system.width, self.min_passage_uses or 0)
        least[:n_items] = self.min_uses or 0
        most = np.full(problem.system.width, self.max_passage_uses or count)
        most[:n_items] = self.max_uses or count
        most[anchors] = count
        overlap = self.max_overlap if count > 1 else None
        if overlap == required[:n_items].sum() * (problem.forms_per_copy == 1):
            # No room is left for anything else to be shared, which is far easier to state.
            most[:n_items][~required[:n_items] | (overlap == 0)], overlap = 1, None
        most, least = np.minimum(problem.most_uses, most), np.maximum(problem.least_uses, least * ~excluded)
        return replace(problem, most_uses=most, least_uses=least, max_overlap=overlap)
