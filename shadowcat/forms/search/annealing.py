"""Improves forms by way of invalid ones, where an overlap cap or passages leave valid swaps little room.

docs/methods/form-assembly.md explains the method.
"""

from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.state import SearchState
from shadowcat.forms.search.walk import moves

SIMILAR = 60  # items that are proposed in the place of one
CANDIDATES = 2000  # the most items that these are drawn from
SWAPS = 15  # tried in a stage, for each item of each form
MOST_SWAPS = 5000
PASSAGE_MOVES = 10  # tried in a stage, for each passage of each form
MEND = 600  # swaps that are tried in a form whose passage has moved, before that move is judged
SOFTNESS = 3.0, 0.2  # of the minimum, from the first stage to the last, in what an item adds to a form


class Cooling(NamedTuple):
    """Pairs run from the first stage to the last. The unit is what an average item adds to the value."""

    heat: tuple[float, float]
    broken: tuple[float, float]  # the share of forms that fines aim to leave breaking each limit
    surcharge: tuple[float, float]  # for a stage that ends with this form breaking this limit
    first_fine: float
    least_fine: float  # times the heat
    reach: float  # a swap that adds more in fines is not scored


ITEMS = Cooling((0.15, 0.02), (0.05, 0.001), (0.02, 0.6), 1.0, 3.0, 4.0)
PASSAGES = Cooling((0.03, 0.01), (0.003, 0.001), (0.05, 0.05), 0.3, 6.0, 2.0)
RATE = 0.4  # at which a fine follows the share of forms that break its limit
FADING = 0.96  # of a surcharge, at each stage


class Annealer:
    """Simulated annealing in which a broken rule or overlap cap costs a fine that adapts to it."""

    def __init__(self, problem: Problem, forms: Floats) -> None:
        self.problem, goal, n_items = problem, problem.goal, problem.n_items
        slopes = goal.slopes[:, : problem.n_binary]
        self.height = np.abs(slopes[:, forms[:, : slopes.shape[1]].sum(axis=0) > 0]).mean() or 1.0
        self.unit = self.height * goal.weight.sum() / problem.copies
        # Each row is scaled so that one item moves it by about 1, which lets all fines start alike.
        matrix = problem.model.matrix
        counted, total = np.diff(matrix.indptr), abs(matrix).sum(axis=1)
        scale = np.divide(counted, total, out=np.ones(len(total)), where=total > 0)
        self.matrix = (matrix * scale[:, None]).tocsc()
        passage_of = np.full(n_items, -1)
        if problem.n_binary > n_items:
            own = problem.system.pool.passage_of
            passage_of[own >= 0] = n_items + own[own >= 0]
        members = np.lexsort((-slopes[:, :n_items].mean(axis=0), passage_of))
        self.tables = moves.Tables(
            self.matrix.indptr.astype(np.int64),
            self.matrix.indices.astype(np.int64),
            self.matrix.data,
            problem.model.row_lower * scale,
            problem.model.row_upper * scale,
            problem.least_uses.astype(np.int64),
            problem.most_uses.astype(np.int64),
            n_items if problem.max_overlap is None else int(problem.max_overlap),
            np.ascontiguousarray(slopes.T),
            goal.level,
            goal.weight.astype(float),
            self._similar(forms),
            passage_of,
            members,
            np.searchsorted(passage_of[members], np.arange(problem.n_binary + 1)),
        )

    def _similar(self, forms: Floats) -> Ints:
        """For each item, those that are in much the same rules and are not much less informative."""
        goal, n_items = self.problem.goal, self.problem.n_items
        worth = (goal.slopes[:, :n_items].mean(axis=0) / self.height).astype(np.float32)
        counts = self.matrix[:, :n_items].tocsr()
        counts = (counts[np.diff(counts.indptr) > 5] != 0).T.toarray().astype(np.float32)
        chosen = np.lexsort((-worth, ~forms[:, :n_items].any(axis=0)))[:CANDIDATES]
        similar = []
        for part in np.array_split(np.arange(n_items), n_items // CANDIDATES + 1):
            distance = counts[chosen].sum(axis=1) - 2 * counts[part] @ counts[chosen].T
            distance += 4 * (worth[part, None] - worth[chosen]).clip(min=0) - worth[chosen].clip(max=1.5)
            similar.append(chosen[np.argsort(distance, axis=1, kind="stable")[:, :SIMILAR]])
        return np.ascontiguousarray(np.vstack(similar))

    def _start(self, forms: Floats) -> moves.Walk:
        problem = self.problem
        items = forms[:, : problem.n_items].astype(np.int64)
        place = forms.astype(np.int64) - 1
        place[:, : problem.n_items] = np.where(items, items.cumsum(axis=1) - 1, -1)
        shared = items @ items.T
        np.fill_diagonal(shared, 0)
        activity = np.ascontiguousarray((self.matrix @ forms.T).T)
        return moves.Walk(
            np.argsort(-items, axis=1, kind="stable"),
            items.sum(axis=1),
            place,
            activity,
            shared,
            problem.goal.heights(forms),
            (place >= 0).sum(axis=0),
            np.zeros((*activity.shape, 2)),
            np.zeros(shared.shape),
            np.zeros((4 * MEND + 2 * problem.n_binary + 4, 3), dtype=np.int64),
            np.zeros(3, dtype=np.int64),
            place.copy(),
            np.array([problem.value(forms)]),
        )

    def improve(self, state: SearchState, stages: int) -> None:
        """Cool once, from the best forms so far."""
        assert state.best is not None
        problem, tables, now = self.problem, self.tables, self._start(state.best)
        passage_moves = PASSAGE_MOVES * int(state.best[:, problem.n_items :].sum())
        cooling = PASSAGES if passage_moves else ITEMS
        swaps, reach = min(SWAPS * int(now.length.sum()), MOST_SWAPS), cooling.reach * self.unit
        fines = Fines(tables, now, cooling, self.unit)
        moves.seed(stages)
        first, last = np.transpose([cooling.heat, cooling.broken, cooling.surcharge, SOFTNESS])
        schedule = np.geomspace(first, last, stages)
        for heat, broken, surcharge, softness in schedule:
            if state.over:
                return
            fines.adapt(heat, broken, surcharge)
            settings = heat * self.unit, softness * self.height, reach
            if passage_moves:
                moves.move_passages(tables, now, min(passage_moves, MOST_SWAPS // 20), MEND, *settings)
            moves.swap_items(tables, now, swaps, *settings)
            if now.best_value[0] > state.value + 1e-9:
                forms = (now.best >= 0).astype(float)
                if problem.model.satisfied_by(forms).all():  # the walk's running sums may have drifted
                    state.offer(problem, forms)


class Fines:
    """What breaking each limit costs: a part that all forms pay, and each form's fading surcharge."""

    def __init__(self, tables: moves.Tables, now: moves.Walk, cooling: Cooling, unit: float) -> None:
        self.tables, self.now, self.cooling, self.unit = tables, now, cooling, unit
        self.rules, self.overlap = np.full(now.rule_fines.shape[1:], cooling.first_fine), cooling.first_fine
        self.rule_surcharges, self.overlap_surcharges = (
            np.zeros(now.rule_fines.shape),
            np.zeros(now.shared.shape),
        )

    def adapt(self, heat: float, aim: float, surcharge: float) -> None:
        tables, now, least = self.tables, self.now, self.cooling.least_fine * heat
        broken = np.stack([now.activity - tables.upper, tables.lower - now.activity], axis=2) > moves.SLACK
        over = now.shared > tables.max_overlap
        self.rules += RATE * (broken.mean(axis=0) - aim)
        # One side of an exact count may have a negative fine, which offsets what the objective loses there.
        exact = (tables.lower == tables.upper)[:, None]
        self.rules += (least - np.where(exact, self.rules.mean(axis=1, keepdims=True), self.rules)).clip(
            min=0
        )
        self.overlap = max(self.overlap + RATE * (over.mean() - aim) / 3, heat)
        self.rule_surcharges = FADING * self.rule_surcharges + surcharge * broken
        self.overlap_surcharges = FADING * self.overlap_surcharges + surcharge * over
        now.rule_fines[:] = self.unit * (self.rules + self.rule_surcharges)
        now.overlap_fines[:] = self.unit * (self.overlap + self.overlap_surcharges)
