"""Chooses items that can be sequenced. docs/methods/form-assembly.md has the method."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import Ordering
from shadowcat.blueprint.sequence import DRIFT
from shadowcat.errors import InfeasibleError, ShadowcatError
from shadowcat.forms.layout import Layout
from shadowcat.forms.sequencing.placing import Unplaced
from shadowcat.forms.sequencing.sequencer import Sequencer
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.merged import is_feasible
from shadowcat.mip.model.system import System

MAX_TRIES = 40
RETRY_SECONDS = 60.0  # after the first search; no later one starts beyond this


class Cut(NamedTuple):
    """The `weights` of the items in a `block` sum to at most `most`, or else the `rules` cannot be met."""

    rules: tuple[str, ...]
    block: int
    weights: Floats
    most: float


class Sequenced(NamedTuple):
    x: Floats
    forms: dict[Any, Ints]
    notes: list[str]


def choose_and_sequence(
    layout: Layout,
    sequencer: Sequencer,
    choose: Callable[[Layout], Floats],
    earlier: Mapping[Any, Ints] | None = None,
) -> Sequenced:
    """`choose` gives the best items for a layout. It is asked again without those that have no order."""
    scopes = layout.system.scopes
    blocks = {layout.label(k, b): b for k in range(len(layout.labels)) for b in layout.delivered}
    cuts = [cut for b in layout.delivered for cut in _room_to_order(sequencer, scopes[b].blueprint, b)]
    # Unlike `cuts`, a guess at the anchors' places may rule out valid forms, so it proves no conflict.
    guess: list[Cut] = []
    guesses: Iterator[list[Cut]] | None = None
    deadline = np.inf
    for tries in range(1, MAX_TRIES + 1):
        if time.monotonic() > deadline:
            break
        try:
            x = choose(_with_cuts(layout, cuts + guess))
        except InfeasibleError as error:
            if guesses is None:
                raise _conflict(layout, cuts, error) from None
            guess = next(guesses)
            continue
        forms = {
            label: sequencer.unplaced(scopes[blocks[label]].blueprint, items)
            for label, items in layout.forms(x, earlier).items()
        }
        if (ordered := sequencer.sequence(forms)) is not None:
            return Sequenced(x, ordered, list(_notes(sequencer, ordered, tries)))
        deadline = min(deadline, time.monotonic() + RETRY_SECONDS)
        if orderless := [label for label, form in forms.items() if sequencer.sequence({label: form}) is None]:
            cuts += [_without(forms[n], blocks[n], sequencer.conflict({n: forms[n]})) for n in orderless]
        elif guesses is None:
            guesses = _anchor_places(sequencer, forms, blocks)
            guess = next(guesses)
        else:
            guess.append(_without(list(forms.values())[-1], max(blocks.values()), [DRIFT]))
    raise ShadowcatError(
        f"undecided: found no items with an order that meets {', '.join(_names(cuts + guess))}. "
        "Some may exist: loosen those rules, or add rules that fix the lengths of sections and passages"
    )


def _notes(sequencer: Sequencer, forms: Mapping[Any, Ints], tries: int) -> Iterator[str]:
    if tries > 1:
        yield "The best items had no valid order, so others were chosen. The bound is for the last try."
    moved = sequencer.drift(forms.values())
    if moved and sequencer.rules.anchor_drift is None:
        yield f"An anchor moves by up to {moved} between forms. anchor_drift would limit that."


def _with_cuts(layout: Layout, cuts: list[Cut]) -> Layout:
    own_links = layout.system.links

    def links(builder: Builder, system: System) -> None:
        if own_links is not None:
            own_links(builder, system)
        for cut in cuts:
            items = system.columns(cut.block)[: len(system.pool)]
            builder.add_rows([" and ".join(cut.rules)], (items, cut.weights), ub=cut.most)

    return replace(layout, system=replace(layout.system, links=links)) if cuts else layout


def _room_to_order(sequencer: Sequencer, blueprint: Blueprint, block: int) -> Iterator[Cut]:
    """What any items must meet to have an order, as far as counts can tell."""
    pool = sequencer.pool
    for spacing in sequencer.spacings:
        members, between = np.isin(np.arange(len(pool)), spacing.members), spacing.window - spacing.most
        for stretch in _stretches(sequencer, blueprint):
            # After each `most` members of a stretch, `between` others come before any more.
            if (members & stretch).sum() > spacing.most:
                weights = np.where(members, between, -spacing.most) * stretch
                yield Cut((spacing.rule,), block, weights, spacing.most * between)
        if sequencer.pins and (longest := blueprint.total().ub + blueprint.most_unscored(pool)) < np.inf:
            pinned = {position: bool(members[item]) for item, position in sequencer.pins.values()}
            room = spacing.room(int(longest), pinned)
            yield Cut((spacing.rule, *sequencer.pins), block, members * 1.0, room)
    for name, (item, position) in sequencer.pins.items():
        yield from _room_for(sequencer, blueprint, item, position, position, (name,), block)


def _stretches(sequencer: Sequencer, blueprint: Blueprint) -> Iterator[Bools]:
    """Sets of items that stand together in any form: the whole, each passage and each section."""
    pool = sequencer.pool
    yield np.ones(len(pool), dtype=bool)
    passage_of = blueprint.passage_of(pool)
    yield from (passage_of == passage for passage in np.unique(passage_of[passage_of >= 0]))
    sections = Ordering(pool, blueprint).outer
    if blueprint.orders and (sections.first == sections.last).all():
        yield from (sections.first == section for section in np.unique(sections.first))


def _room_for(
    sequencer: Sequencer,
    blueprint: Blueprint,
    item: int,
    earliest: int,
    latest: int,
    rules: tuple[str, ...],
    block: int,
) -> Iterator[Cut]:
    """Not too many items must come before this one, and enough may."""
    ordering, everything = Ordering(sequencer.pool, blueprint), np.arange(len(sequencer.pool))
    before = ordering.before(everything[[item]])[0]
    after = ordering.outer.first > ordering.outer.last[item]
    yield Cut(rules, block, before * 1.0, latest)
    yield Cut(rules, block, -1.0 * ~after, -1 - earliest)


def _without(form: Unplaced, block: int, rules: list[str]) -> Cut:
    """Rules out exactly these items."""
    held = np.isin(np.arange(len(form.pool)), form.items)
    return Cut(tuple(rules), block, np.where(held, 1.0, -1.0), held.sum() - 1)


def _anchor_places(
    sequencer: Sequencer, forms: Mapping[Any, Unplaced], blocks: Mapping[Any, int]
) -> Iterator[list[Cut]]:
    """Room for each anchor at its average position in these forms, and then ever further from there."""
    blueprints = {blocks[label]: form.blueprint for label, form in forms.items()}
    drift = sequencer.rules.anchor_drift or 0
    means = {
        anchor: np.concatenate([np.flatnonzero(form.items == anchor) for form in forms.values()]).mean()
        for anchor in sequencer.anchors.tolist()
    }
    for step in count():
        shift = (step + 1) // 2 * (-1) ** step
        starts = {anchor: round(mean - drift / 2) + shift for anchor, mean in means.items()}
        yield [
            cut
            for block, blueprint in blueprints.items()
            for anchor, start in starts.items()
            for cut in _room_for(sequencer, blueprint, anchor, start, start + drift, (DRIFT,), block)
        ]


def _conflict(layout: Layout, cuts: list[Cut], error: InfeasibleError) -> InfeasibleError:
    """Adds to the blueprint's rules in `error` the sequence rules without which there would be forms."""
    if not cuts or is_feasible(layout.system.model) is False:
        return error
    if is_feasible(_with_cuts(layout, cuts).system.model) is not False:
        # One form can be built, so the pool is too small for them all.
        names = _names(cuts)
        return InfeasibleError(f"{error}\nAlso in force: {', '.join(names)}.", [*error.rules, *names])
    for name in _names(cuts):
        others = [cut for cut in cuts if name not in cut.rules]
        if is_feasible(_with_cuts(layout, others).system.model) is False:
            cuts = others
    names = _names(cuts) + [rule.id for scope in layout.system.scopes for rule in scope.blueprint.orders]
    headline = f"no choice of items can be put in an order that meets {', '.join(names)}"
    message = f"{headline}. With that in force, {error}" if error.rules else headline
    return InfeasibleError(message, [*names, *error.rules])


def _names(cuts: list[Cut]) -> list[str]:
    return list(dict.fromkeys(rule for cut in cuts for rule in cut.rules))
