"""Sequences a set of forms, or says which sequence rules stand in the way."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import presentation_order
from shadowcat.blueprint.sequence import DRIFT, SequenceRules, pin_rule
from shadowcat.forms.sequencing.placing import ANCHOR_WEIGHT, Unplaced, Wishes, place
from shadowcat.forms.sequencing.spacing import Spacing, spacings
from shadowcat.pool.pool import Pool

MOST_LEADERS = 4  # forms whose places for the anchors are tried on the others


@dataclass(frozen=True, eq=False)
class Sequencer:
    """`anchors` are the pool positions of the items that keep their places from form to form."""

    pool: Pool
    rules: SequenceRules
    anchors: Ints

    @cached_property
    def spacings(self) -> list[Spacing]:
        return spacings(self.pool, self.rules)

    @cached_property
    def pins(self) -> dict[str, tuple[int, int]]:
        """By rule, the item and its position from 0."""
        pinned = self.rules.positions.items()
        return {pin_rule(item): (int(self.pool.index([item])[0]), place - 1) for item, place in pinned}

    @cached_property
    def names(self) -> list[str]:
        """The rules that an order can break."""
        drift = [] if self.rules.anchor_drift is None else [DRIFT]
        return list(dict.fromkeys([*(spacing.rule for spacing in self.spacings), *self.pins, *drift]))

    def unplaced(self, blueprint: Blueprint, items: Ints) -> Unplaced:
        """A form whose `items` are in presentation order, with the order that the rules prefer."""
        if self.rules.easy_to_hard:
            difficulty = self.pool.items.difficulty[items]
            passage = blueprint.passage_of(self.pool)[items]
            mean = np.array([difficulty[passage == own].mean() for own in passage])
            by_difficulty = np.lexsort((difficulty, passage, np.where(passage >= 0, mean, difficulty)))
            items = presentation_order(self.pool, blueprint, items[by_difficulty])
        return Unplaced(self.pool, blueprint, items)

    def sequence(
        self, forms: Mapping[Any, Unplaced], names: Collection[str] | None = None
    ) -> dict[Any, Ints] | None:
        """The forms in order, under the rules in `names` or else all; None if they have no such order."""
        names = self.names if names is None else names
        if not names and (len(forms) == 1 or not len(self.anchors)):
            return {label: form.items for label, form in forms.items()}
        spaced = [spacing for spacing in self.spacings if spacing.rule in names]
        drift = self.rules.anchor_drift if DRIFT in names else None
        targets = self._common_places(list(forms.values()))
        placed: list[Ints] = []
        for form in forms.values():
            wishes = self._wishes(form, names, targets)
            if drift is not None:
                self._keep_near(wishes, placed, drift)
            if (found := place([wishes], spaced)) is None:
                break
            if not placed:
                targets |= {item: n for n, item in enumerate(found[0].tolist()) if item in targets}
            placed += found
        else:
            if drift is None and self.drift(placed):
                placed = self._aligned(list(forms.values()), placed, names, spaced) or placed
            return dict(zip(forms, placed, strict=True))
        if drift is None or not placed:
            return None
        # The first forms' places for the anchors may not suit the others, so all are placed at once.
        together = place([self._wishes(f, names, targets) for f in forms.values()], spaced, targets, drift)
        return None if together is None else dict(zip(forms, together, strict=True))

    def drift(self, forms: Collection[Ints]) -> int:
        """The most that an anchor's position differs between two of these forms."""
        places = [np.concatenate([np.flatnonzero(f == item) for f in forms]) for item in self.anchors]
        return int(max((np.ptp(own) for own in places if len(own)), default=0))

    def _aligned(
        self, forms: list[Unplaced], placed: list[Ints], names: Collection[str], spaced: list[Spacing]
    ) -> list[Ints] | None:
        """Tries the anchors' places in one form after another on all the rest.

        Placing all forms at once would be exact, but is many times slower with passages.
        """
        places = [{int(f[n]): int(n) for n in np.flatnonzero(np.isin(f, self.anchors))} for f in placed]
        leaders = [n for n, own in enumerate(places) if own not in places[:n]]
        for leader in leaders[:MOST_LEADERS]:
            aligned = []
            for form, items, own in zip(forms, placed, places, strict=True):
                if own == places[leader]:
                    aligned.append(items)
                    continue
                wishes = self._wishes(form, names, places[leader])
                self._keep_near(wishes, [placed[leader]], 0)
                if (found := place([wishes], spaced, exhaustive=False)) is None:
                    break
                aligned += found
            else:
                return aligned
        return None

    def conflict(self, forms: Mapping[Any, Unplaced]) -> list[str]:
        """Rules that these forms cannot meet together, none of which can be left out."""
        needed = self.names
        for name in self.names:
            others = [other for other in needed if other != name]
            if self.sequence(forms, others) is None:
                needed = others
        return needed

    def _common_places(self, forms: list[Unplaced]) -> dict[int, int]:
        """For each anchor, the position nearest its average that is open in the most forms."""
        places: dict[int, int] = {}
        for anchor in self.anchors.tolist() if len(forms) > 1 else ():
            held = [(form, n) for form in forms for n in np.flatnonzero(form.items == anchor)]
            if held:
                votes = np.bincount(np.concatenate([np.flatnonzero(f.open_positions[n]) for f, n in held]))
                best = np.flatnonzero(votes == votes.max())
                best = best if (free := np.setdiff1d(best, list(places.values()))).size == 0 else free
                places[anchor] = int(best[np.abs(best - np.mean([n for _, n in held])).argmin()])
        return places

    def _wishes(self, form: Unplaced, names: Collection[str], targets: Mapping[int, int]) -> Wishes:
        allowed, places = form.open_positions.copy(), np.arange(len(form.items))
        pinned = [pin for name, pin in self.pins.items() if name in names]
        for item, position in pinned:
            allowed[form.items == item] &= places == position
        wanted = np.array([({**targets} | dict(pinned)).get(item, -1) for item in form.items.tolist()])
        return Wishes(form, allowed, _around(wanted), np.where(wanted >= 0, ANCHOR_WEIGHT, 1.0))

    def _keep_near(self, wishes: Wishes, placed: list[Ints], drift: int) -> None:
        items = wishes.form.items
        for other in placed:
            for position in np.flatnonzero(np.isin(other, self.anchors)):
                wishes.allowed[items == other[position]] &= np.abs(np.arange(len(items)) - position) <= drift


def _around(wanted: Ints) -> Floats:
    """Items that want no position of their own fill the others, in their present order."""
    free = np.setdiff1d(np.arange(len(wanted)), wanted)
    wants = wanted.astype(float)
    wants[wanted < 0] = free[: (wanted < 0).sum()]
    return wants
