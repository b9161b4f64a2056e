"""The assignment of chosen items to positions, as a MIP with one binary for each item and position."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.ordering import Ordering
from shadowcat.errors import ShadowcatError
from shadowcat.forms.sequencing.spacing import Spacing
from shadowcat.mip.model.extend import Builder
from shadowcat.mip.model.highs import solve_mip
from shadowcat.pool.pool import Pool

# Most orders need only small moves, and a model that allows no others is solved many times sooner.
REACHES = (0, 3, 10)
NODES = 200
GAP = 0.2  # any valid order will do, so it need only be near the best
TIME_LIMIT = 60.0
ANCHOR_WEIGHT = 1000  # of an anchor's distance from its place, against another item's


@dataclass(frozen=True, eq=False)
class Unplaced:
    """One form's `items`, in the order that is preferred. The other arrays go with them."""

    pool: Pool
    blueprint: Blueprint
    items: Ints

    @cached_property
    def precedes(self) -> Bools:
        """Shaped (later, earlier), by the Order rules."""
        return Ordering(self.pool, self.blueprint).before(self.items)[:, self.items]

    @cached_property
    def open_positions(self) -> Bools:
        """Shaped (items, positions). A field-test item is not moved to the start."""
        places, n = np.arange(len(self.items)), len(self.items)
        earliest, latest = self.precedes.sum(axis=1), n - 1 - self.precedes.sum(axis=0)
        unscored = self.blueprint.unscored(self.pool)[self.items]
        earliest = np.maximum(earliest, unscored & ~unscored[0])
        return (places >= earliest[:, None]) & (places <= latest[:, None])


@dataclass(frozen=True, eq=False)
class Wishes:
    """For one form: the positions `allowed` to each item, and the one that it `wants` with its `weight`."""

    form: Unplaced
    allowed: Bools
    wants: Floats
    weight: Floats


def place(
    forms: Sequence[Wishes],
    spacings: Iterable[Spacing],
    tied: Iterable[int] = (),
    drift: int = 0,
    exhaustive: bool = True,
) -> list[Ints] | None:
    """The forms in order, or None if there is none. Each `tied` item moves by at most `drift` among them.

    Unless the search is `exhaustive`, it tries only small moves, and None proves nothing.
    """
    spacings, tied = list(spacings), list(tied)
    for reach in (*REACHES, None) if exhaustive else REACHES:
        builder = Builder()
        cells = [_add_form(builder, wishes, spacings, reach) for wishes in forms]
        if any((row < 0).all() for cell in cells for row in cell):
            continue
        for item in tied:
            _add_tie(builder, [c[w.form.items == item] for w, c in zip(forms, cells, strict=True)], drift)
        options = {"mip_max_improving_sols": 3} | ({} if reach is None else {"mip_max_nodes": NODES})
        found = solve_mip(builder.build(), time_limit=TIME_LIMIT, gap=GAP, options=options)
        if found.x is not None:
            taken = np.append(found.x > 0.5, False)
            return [w.form.items[taken[c].argmax(axis=0)] for w, c in zip(forms, cells, strict=True)]
        if reach is None and found.status == "stopped":
            raise ShadowcatError(f"undecided: in {TIME_LIMIT:g} s no order was found, nor proved impossible")
    return None


def _add_form(builder: Builder, wishes: Wishes, spacings: list[Spacing], reach: int | None) -> Ints:
    """Returns the column of each item and position; -1 where the item cannot stand."""
    form, n = wishes.form, len(wishes.form.items)
    distance = np.abs(np.arange(n) - wishes.wants[:, None])
    allowed = wishes.allowed if reach is None else wishes.allowed & (distance <= reach)
    item, position = np.nonzero(allowed)
    cost = wishes.weight[item] * distance[item, position] ** 2
    columns = builder.add_columns([""] * len(item), -cost, upper=1, integer=True)
    # Both are shaped (items or positions, columns).
    of_item, at = (
        sparse.csr_array((np.ones(len(item)), (index, np.arange(len(item)))), (n, len(item)))
        for index in (item, position)
    )
    builder.add_rows([""] * n, (columns, of_item), lb=1, ub=1)
    builder.add_rows([""] * n, (columns, at), lb=1, ub=1)

    for spacing in spacings:
        if (members := np.isin(form.items, spacing.members)).sum() > spacing.most:
            windows = _windows(n, spacing.window)
            builder.add_rows(
                [""] * windows.shape[0], (columns, windows @ (at * members[item])), ub=spacing.most
            )

    passage_of = form.blueprint.passage_of(form.pool)[form.items]
    for passage in np.unique(passage_of[passage_of >= 0]):
        members = passage_of == passage
        covers = _windows(n, int(members.sum()))
        starts = builder.add_columns([""] * covers.shape[0], upper=1, integer=True)
        builder.add_rows([""] * n, (columns, at * members[item]), (starts, -covers.T), lb=0, ub=0)

    # The open positions settle every other pair.
    first, last = allowed.argmax(axis=1), n - 1 - allowed[:, ::-1].argmax(axis=1)
    later, earlier = np.nonzero(form.precedes & (first[:, None] <= last))
    stands = sparse.csr_array(of_item * position)
    builder.add_rows([""] * len(later), (columns, stands[later] - stands[earlier]), lb=1)

    cells = np.full((n, n), -1)
    cells[item, position] = columns
    return cells


def _windows(n: int, size: int) -> sparse.csr_array:
    """One row for each run of `size` positions."""
    offset = np.arange(n) - np.arange(max(n - size, 0) + 1)[:, None]
    return sparse.csr_array(((offset >= 0) & (offset < size)).astype(float))


def _add_tie(builder: Builder, cells: list[Ints], drift: int) -> None:
    """`cells` has, for each form, the item's row of columns if the form holds it."""
    earliest = builder.add_columns([""])
    for row in (row for rows in cells for row in rows):
        positions = np.flatnonzero(row >= 0)
        builder.add_rows([""], (row[positions], positions), (earliest, -1), lb=0, ub=drift)
