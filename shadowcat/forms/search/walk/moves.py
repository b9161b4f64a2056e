"""The annealer's inner loop. It is compiled, as it must try millions of moves a second."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.compiled import compiled, inner

SLACK = 1e-10
PASSAGE_HEAT = 10  # times that of a swap

# Nothing here allocates. Passing the arrays from call to call, and counting references to them, would take
# most of the time.
inlined = partial(inner, _nrt=False, forceinline=True)
called = partial(inner, _nrt=False)


class Tables(NamedTuple):
    """What a walk never changes. Columns are the items and then the passages."""

    starts: Ints  # the rules' matrix, by column
    rows: Ints
    entries: Floats
    lower: Floats
    upper: Floats
    least_uses: Ints
    most_uses: Ints
    max_overlap: int
    slopes: Floats  # (columns, rows of the goal)
    level: Ints
    weight: Floats
    similar: Ints  # for each item, those most likely to be able to replace it
    passage_of: Ints  # each item's passage as a column, or -1
    members: Ints  # the items by passage, the best first
    first_member: Ints  # where each column's start


class Walk(NamedTuple):
    """The forms as they stand, valid or not, with their running totals. Each array has a row for a form."""

    held: Ints  # a form's items, in its first `length` places
    length: Ints
    place: Ints  # of each column in `held`; -1 if the form lacks it
    activity: Floats
    shared: Ints
    heights: Floats
    uses: Ints
    rule_fines: Floats  # (forms, rows, 2): for each unit over a row's bounds, and under them
    overlap_fines: Floats
    journal: Ints  # the form and two columns of each swap that may yet be undone
    tally: Ints  # the length of the journal, the limits now broken, and the uses past their limits
    best: Ints  # `place` for the best valid forms
    best_value: Floats


WRITTEN, BROKEN, MISUSED = range(3)


@inlined
def _below(size: int) -> int:
    return int(np.random.random() * size)  # noqa: NPY002


@inlined
def _chance() -> float:
    return np.random.random()  # noqa: NPY002


@compiled
def seed(number: int) -> None:
    """Numba's generator is its own, so this leaves NumPy's alone."""
    np.random.seed(number)  # noqa: NPY002


@inlined
def _flip(t: Tables, w: Walk, form: int, column: int) -> float:
    """Put the column into the form or take it out, and return the rise in fines."""
    is_item, at = column < len(t.passage_of), w.place[form, column]
    sign = 1 if at < 0 else -1
    if is_item and at < 0:
        w.held[form, w.length[form]], w.place[form, column] = column, w.length[form]
    elif is_item:
        last = w.held[form, w.length[form] - 1]
        w.held[form, at], w.place[form, last] = last, at
        w.place[form, column] = -1
    else:
        w.place[form, column] = -1 - at
    w.length[form] += sign * is_item
    fines, broken = 0.0, 0
    for n in range(t.starts[column], t.starts[column + 1]):
        row = t.rows[n]
        old = w.activity[form, row]
        w.activity[form, row] = new = old + sign * t.entries[n]
        upper, lower = t.upper[row], t.lower[row]
        fines += w.rule_fines[form, row, 0] * (max(new - upper, 0.0) - max(old - upper, 0.0))
        fines += w.rule_fines[form, row, 1] * (max(lower - new, 0.0) - max(lower - old, 0.0))
        broken += int(max(new - upper, lower - new) > SLACK) - int(max(old - upper, lower - old) > SLACK)
    if is_item and w.uses[column] > (at >= 0):
        for other in range(len(w.length)):
            if other != form and w.place[other, column] >= 0:
                if w.shared[form, other] + (at < 0) > t.max_overlap:
                    fines += sign * w.overlap_fines[form, other]
                    broken += sign
                w.shared[form, other] += sign
                w.shared[other, form] += sign
    for row in range(len(t.level)):
        w.heights[form, row] += sign * t.slopes[column, row]
    w.tally[MISUSED] -= not t.least_uses[column] <= w.uses[column] <= t.most_uses[column]
    w.uses[column] += sign
    w.tally[MISUSED] += not t.least_uses[column] <= w.uses[column] <= t.most_uses[column]
    w.tally[BROKEN] += broken
    return fines


@inlined
def _swap(t: Tables, w: Walk, form: int, out: int, new: int) -> float:
    n = w.tally[WRITTEN]
    w.journal[n, 0], w.journal[n, 1], w.journal[n, 2] = form, out, new
    w.tally[WRITTEN] += 1
    return _flip(t, w, form, out) + _flip(t, w, form, new)


@inlined
def _undo(t: Tables, w: Walk, written: int) -> None:
    for n in range(w.tally[WRITTEN] - 1, written - 1, -1):
        _flip(t, w, w.journal[n, 0], w.journal[n, 2])
        _flip(t, w, w.journal[n, 0], w.journal[n, 1])
    w.tally[WRITTEN] = written


@inlined
def _value(t: Tables, w: Walk, softness: float) -> float:
    """The goal, with a soft minimum over the forms unless `softness` is 0."""
    value, first = 0.0, 0
    for level in range(len(t.weight)):
        least, end = np.inf, first
        while end < len(t.level) and t.level[end] == level:
            for form in range(len(w.length)):
                least = min(least, w.heights[form, end])
            end += 1
        if softness:
            total = 0.0
            for row in range(first, end):
                for form in range(len(w.length)):
                    total += np.exp((least - w.heights[form, row]) / softness)
            least -= softness * np.log(total)
        value, first = value + t.weight[level] * least, end
    return value


@inlined
def _holder(w: Walk, column: int, lacking: int) -> int:
    """Some form that has the one column and lacks the other, or -1."""
    count = len(w.length)
    start = _below(count)
    for n in range(start - count, start):
        if w.place[n, column] >= 0 and w.place[n, lacking] < 0:
            return n + count * (n < 0)
    return -1


@inlined
def _member(t: Tables, passage: int) -> int:
    first = t.first_member[passage]
    return t.members[first + _below(t.first_member[passage + 1] - first)]


@inlined
def _swap_items(t: Tables, w: Walk, form: int) -> float:
    """Replace an item from the pool, or exchange it with another form. Returns the rise in fines."""
    out, draw = w.held[form, _below(w.length[form])], _chance()
    passage = t.passage_of[out if draw < 0.6 else w.held[form, _below(w.length[form])]]
    if passage >= 0:
        new = _member(t, passage)
    elif draw < 0.85:
        new = t.similar[out, int(_chance() ** 2 * t.similar.shape[1])]
    else:
        other = _below(len(w.length))
        new = w.held[other, _below(w.length[other])]
    if w.place[form, new] >= 0:
        return np.inf
    if w.uses[new] and (w.uses[new] >= t.most_uses[new] or _chance() < 0.6):
        other = _holder(w, new, out)
        return np.inf if other < 0 else _swap(t, w, form, out, new) + _swap(t, w, other, new, out)
    return _swap(t, w, form, out, new)


@called
def _replace_passage(t: Tables, w: Walk, form: int, out: int, new: int) -> float:
    """The form keeps its length, mostly with the best items of the new passage."""
    fines, wanted = _swap(t, w, form, out, new), 0
    for n in range(t.first_member[out], t.first_member[out + 1]):
        wanted += w.place[form, t.members[n]] >= 0
    at, end = t.first_member[new], t.first_member[new + 1]
    for n in range(t.first_member[out], t.first_member[out + 1]):
        if w.place[form, t.members[n]] >= 0:
            while end - at > wanted and _chance() < 0.25:
                at += 1
            if at == end or w.place[form, t.members[at]] >= 0:
                return np.inf
            fines += _swap(t, w, form, t.members[n], t.members[at])
            at, wanted = at + 1, wanted - 1
    return fines


@inlined
def _keep_if_best(t: Tables, w: Walk) -> None:
    value = -np.inf if w.tally[BROKEN] else _value(t, w, 0.0)
    if value > w.best_value[0] + 1e-12:
        w.best_value[0] = value
        for form in range(len(w.length)):
            for column in range(len(w.uses)):
                w.best[form, column] = w.place[form, column]


@called
def _swaps(
    t: Tables, w: Walk, one: int, other: int, tries: int, heat: float, softness: float, reach: float
) -> float:
    """Swaps in these two forms, or with -1 in any and for good. Returns the value less the rise in fines."""
    value, paid = _value(t, w, softness), 0.0
    for n in range(tries):
        if one < 0:
            w.tally[WRITTEN] = 0
        written = w.tally[WRITTEN]
        fines = _swap_items(t, w, _below(len(w.length)) if one < 0 else one if n % 2 else other)
        if fines < reach and not w.tally[MISUSED]:
            after = _value(t, w, softness)
            if after - fines > value + heat * np.log(_chance()):
                value, paid = after, paid + fines
                _keep_if_best(t, w)
                continue
        _undo(t, w, written)
    return value - paid


@compiled
def swap_items(t: Tables, w: Walk, tries: int, heat: float, softness: float, reach: float) -> None:
    """Swaps by the Metropolis rule. One that adds over `reach` in fines is not worth scoring."""
    _swaps(t, w, np.int64(-1), np.int64(-1), tries, heat, softness, reach)


@compiled
def move_passages(
    t: Tables, w: Walk, tries: int, mend: int, heat: float, softness: float, reach: float
) -> None:
    """Replace or exchange a passage, mend the forms by swaps, and only then apply the Metropolis rule."""
    n_items = len(t.passage_of)
    for _ in range(tries):
        w.tally[WRITTEN] = 0
        form, new = _below(len(w.length)), n_items + _below(len(w.uses) - n_items)
        out, other = t.passage_of[w.held[form, _below(w.length[form])]], form
        if out < 0 or w.place[form, out] < 0 or w.place[form, new] >= 0:
            continue
        if w.uses[new] and (w.uses[new] >= t.most_uses[new] or _chance() < 0.5):
            other = _holder(w, new, out)
            if other < 0:
                continue
        needed = _value(t, w, softness) + PASSAGE_HEAT * heat * np.log(_chance())
        fines = _replace_passage(t, w, form, out, new)
        if other != form:
            fines += _replace_passage(t, w, other, new, out)
        value = _value(t, w, softness)
        if fines > 3 * reach or value < needed - reach / 2 or w.tally[MISUSED]:  # past mending
            _undo(t, w, 0)
            continue
        swaps = mend if other == form else 2 * mend
        if _swaps(t, w, form, other, swaps, heat, softness, reach) - fines < needed:
            _undo(t, w, 0)
