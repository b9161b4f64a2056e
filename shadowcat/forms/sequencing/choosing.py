"""Chooses items that can be sequenced. docs/methods/form-assembly.md has the method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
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


class Cut(NamedTuple):
    """The `weights` of the items in a `block` sum to at most `most`, or else the `rules` cannot be met."""

    rules: tuple[str, ...]
    block: int
    weights: Floats
    most: float


class Sequenced(NamedTuple):
    x: Floats
    forms: dict[Any, Ints]
    tries: int


def choose_and_sequence(
    layout: Layout,
    sequencer: Sequencer,
    choose: Callable[[Layout], Floats],
    earlier: Mapping[Any, Ints] | None = None,
) -> Sequenced:
    """`choose` gives the best items for a layout. Those that have no order are ruled out, and it goes again."""
    scopes = layout.system.scopes
    blocks = {layout.label(k, b): b for k in range(len(layout.labels)) for b in layout.delivered}
    cuts = [cut for b in layout.delivered for cut in _room_to_order(sequencer, scopes[b].blueprint, b)]
    for tries in range(1, MAX_TRIES + 1):
        try:
            x = choose(_with_cuts(layout, cuts))
        except InfeasibleError as error:
            raise _conflict(layout, cuts, error) from None
        forms = {
            label: sequencer.unplaced(scopes[blocks[label]].blueprint, items)
            for label, items in layout.forms(x, earlier).items()
        }
        if (ordered := sequencer.sequence(forms)) is not None:
            return Sequenced(x, ordered, tries)
        cuts += _ruled_out(sequencer, forms, blocks)
    raise ShadowcatError(
        f"none of {MAX_TRIES} choices of items could be put in an order that meets {', '.join(cuts[-1].rules)}. "
        "Others may exist: loosen those rules, or add rules that balance the items they name"
    )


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


def _ruled_out(sequencer: Sequencer, forms: Mapping[Any, Unplaced], blocks: Mapping[Any, int]) -> list[Cut]:
    """Cuts against each form that has no order alone, or else against anchors that cannot be aligned."""
    cuts, size = [], len(sequencer.pool)
    for label, form in forms.items():
        if sequencer.sequence({label: form}) is None:
            held = np.isin(np.arange(size), form.items)
            rules = tuple(sequencer.conflict({label: form}))
            cuts.append(Cut(rules, blocks[label], np.where(held, 1.0, -1.0), held.sum() - 1))
    if cuts:
        return cuts
    (label, first), *_, (last_label, last) = forms.items()
    order, drift = (sequencer.sequence({label: first}) or {})[label], sequencer.rules.anchor_drift or 0
    for position in np.flatnonzero(np.isin(order, sequencer.anchors)).tolist():
        reach = position - drift // 2, position + (drift + 1) // 2
        cuts += _room_for(sequencer, first.blueprint, order[position], *reach, (DRIFT,), blocks[label])
    if any(cut.weights[form.items].sum() > cut.most for cut in cuts for form in forms.values()):
        return cuts
    held = np.isin(np.arange(size), last.items)
    return [Cut((DRIFT,), blocks[last_label], np.where(held, 1.0, -1.0), held.sum() - 1)]


def _conflict(layout: Layout, cuts: list[Cut], error: InfeasibleError) -> InfeasibleError:
    """Adds to the blueprint's rules in `error` the sequence rules without which there would be forms."""
    if not cuts or is_feasible(layout.system.model) is False:
        return error
    if is_feasible(_with_cuts(layout, cuts).system.model) is False:
        for name in dict.fromkeys(rule for cut in cuts for rule in cut.rules):
            others = [cut for cut in cuts if name not in cut.rules]
            if is_feasible(_with_cuts(layout, others).system.model) is False:
                cuts = others
    names = list(dict.fromkeys(rule for cut in cuts for rule in cut.rules))
    orders = [rule.id for scope in layout.system.scopes for rule in scope.blueprint.orders]
    headline = f"no choice of items can be put in an order that meets {', '.join([*names, *orders])}"
    message = f"{headline}. With those in force, {error}" if error.rules else headline
    return InfeasibleError(message, [*names, *orders, *error.rules])
