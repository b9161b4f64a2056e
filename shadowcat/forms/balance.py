"""Rules that give each form an even share of an attribute."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.conditions import select
from shadowcat.blueprint.rules import Number, Rule
from shadowcat.errors import InputError, refuse
from shadowcat.forms.inputs import excluded_by
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool


@dataclass(frozen=True)
class Balance:
    """Each name is a column, which stands for each of its values, or a condition.

    A form holds the floor or the ceiling of its share of those that are `even`, and is `within` so many
    items of its share of the others.
    """

    even: tuple[str, ...]
    within: Mapping[str, float]

    @classmethod
    def of(cls, even: Iterable[str] | str, within: Mapping[str, float] | None) -> "Balance":
        refuse(
            f"balance_within: {name} needs a number of items from 1, not {distance!r}"
            for name, distance in (within or {}).items()
            if not (isinstance(distance, Real) and float(distance) >= 1)
        )
        return cls(tuple(dict.fromkeys([even] if isinstance(even, str) else even)), within or {})

    def __bool__(self) -> bool:
        return bool(self.even or self.within)

    def rules(self, pool: Pool, shares: Floats, play: int = 0) -> Iterator[Rule]:
        """`shares` is how much of each item the average form holds. `play` widens each bound."""
        for name in dict.fromkeys([*self.even, *self.within]):
            for label, members in _groups(pool, name).items():
                share = round(shares[members].sum(), 9)
                if name in self.even:
                    fewest, most = np.floor(share), np.ceil(share)
                else:
                    fewest, most = np.ceil(share - self.within[name]), np.floor(share + self.within[name])
                ids = list(pool.ids[members])
                yield Number(ids, max(fewest - play, 0), most + play, id=f"balance {label}")

    def for_forms(self, pool: Pool, blueprint: Blueprint, forms: int, uses: int | None) -> list[Rule]:
        """A form of fixed length mirrors the pool. Otherwise the `forms` share out `uses` of each item."""
        if not self:
            return []
        usable = ~blueprint.unscored(pool) & ~excluded_by(pool, blueprint)[: len(pool)]
        fewest, most = blueprint.total()
        share = most / usable.sum() if fewest == most else (uses or 1) / forms
        return list(self.rules(pool, share * usable))


def _groups(pool: Pool, name: str) -> dict[str, Ints]:
    if pool.attributes.has(name):
        return {f"{column_name(name)} {value}": rows for value, rows in pool.attributes.levels(name).items()}
    if not len(members := np.arange(len(pool))[select(pool.attributes, name)]):
        raise InputError(f"balance: {name!r} matches no item")
    return {name: members}
