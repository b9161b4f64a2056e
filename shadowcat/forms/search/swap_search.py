"""Improves valid forms by swapping items between a pair of them, and with the pool."""

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.forms.problem import Problem
from shadowcat.forms.search.state import SearchState
from shadowcat.mip.model.swaps import Swaps

CANDIDATES = 48  # items of a form that one step considers
SINGLES = 3000  # swaps of each kind that it scores
DOUBLES = 120  # swaps that it also scores in twos
TRIES = 12  # of the best, checked against every row
WALK = 3  # steps without a gain that end a visit
# Over the number of forms squared: the chance that a visit stays where it ends, not at its best.
WANDER = 25.0
SOFTNESS = -0.8, 0.2  # of the minimum, as powers of ten times the gap
NONE = -1


class SwapSearch:
    """A move is four columns: out of the first form, into it, out of the second, into it.

    Moves are scored by a soft minimum over the forms. The true minimum is blind to all but the weakest form.
    """

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng, goal = problem, rng, problem.goal
        self.columns = np.concatenate([problem.system.columns(b)[: problem.n_items] for b in problem.counted])
        self.item = self.columns % problem.system.width
        self.swaps = Swaps(problem.model, self.columns)
        self.slopes = np.pad(goal.slopes[:, self.columns], ((0, 0), (0, 1)))  # NONE adds nothing
        self.by_level = np.eye(len(goal.weight))[goal.level].T
        self.prices = np.zeros(len(goal.level))  # how much each row has lately held the value down
        self.first, self.second = np.triu_indices(DOUBLES, 1)

    def improve(self, state: SearchState, patience: int, keep_union: bool = False) -> None:
        """Visit pairs until `patience` visits in a row have closed less than a fiftieth of the gap."""
        assert state.best is not None
        self.forms, self.keep_union = state.best.copy(), keep_union
        self.heights, self.uses = self.problem.goal.heights(self.forms), self.problem.uses(self.forms)
        self.total = self.uses.sum(axis=0)
        mark, idle = state.value, 0
        while idle < patience and not state.over:
            gap = min(state.bound - state.value, 1 + abs(state.value))
            self.softness = gap / self.problem.goal.weight.sum() * 10 ** self.rng.uniform(*SOFTNESS)
            self._visit(self._choose_pair(), state)
            mark, idle = (state.value, 0) if state.value > mark + gap / 50 else (mark, idle + 1)

    def _shortfalls(self, heights: Floats) -> Floats:
        """Exponential weights of the rows, which are the first axis."""
        return np.exp(((self.floor[:, None] - heights) / self.softness).clip(-500, 500))

    def _choose_pair(self) -> Ints:
        """A form that holds the value down, and any other."""
        goal, count = self.problem.goal, len(self.forms)
        reached = goal.reached(self.heights)
        self.floor = reached[goal.level]
        shortfalls = self._shortfalls(self.heights.T)
        blame = goal.weight[goal.level] @ shortfalls + 1e-9
        share = shortfalls.sum(axis=1)
        share /= (self.by_level @ share + 1e-9)[goal.level]
        self.prices += (goal.weight[goal.level] * share - self.prices) / 20
        one = self.rng.choice(count, p=blame / blame.sum())
        pair = np.array([one] if count == 1 else [one, (one + self.rng.integers(1, count)) % count])
        self.others = self.by_level @ np.delete(shortfalls, pair, axis=1).sum(axis=1, keepdims=True)
        self.others += np.exp((reached - goal.cap) / self.softness)[:, None]
        return pair

    def _score(self, pair: Ints, gains: Floats) -> Floats:
        """Of gains in height, shaped (2, rows, moves)."""
        total = sum(self._shortfalls(self.heights[form, :, None] + gains[n]) for n, form in enumerate(pair))
        return -self.problem.goal.weight @ np.log(self.others + self.by_level @ total)

    def _present(self, pair: Ints) -> float:
        return float(self._score(pair, np.zeros((2, len(self.slopes), 1)))[0])

    def _visit(self, pair: Ints, state: SearchState) -> None:
        """A short tabu walk: always the best move, even downhill, but no item that has just moved."""
        goal, best, saved = self.problem.goal, self._present(pair), self.forms[pair]
        free_at, step, last = np.zeros(len(self.columns) + 1, dtype=int), 0, WALK
        stay = self.rng.random() < WANDER / len(self.forms) ** 2
        while step < min(last, 4 * WALK) and (moved := self._step(pair, free_at <= step, best)) is not None:
            step += 1
            free_at[moved[moved != NONE]] = step + self.rng.integers(1, 4)
            if (score := self._present(pair)) > best + 1e-9:
                best, saved, last = score, self.forms[pair], step + WALK
            if goal.weight @ goal.reached(self.heights) > state.value:  # soft rules only lower the value
                state.offer(self.problem, self.forms)
        if not stay:
            self._put(pair, saved)

    def _step(self, pair: Ints, free: Bools, best: float) -> Ints | None:
        """Returns the moves made."""
        replacements, exchanges = (moves[free[moves].all(axis=1)] for moves in self._moves(pair))
        moves = np.vstack([exchanges, replacements])
        gains = np.array([self.slopes[:, moves[:, n + 1]] - self.slopes[:, moves[:, n]] for n in (0, 2)])
        scores = self._score(pair, gains)
        for n in _best(scores, best + 1e-9):
            if self._make(pair, moves[[n]]):
                return moves[n]
        # Two swaps that nearly cancel make a finer step than either. Exchanges lose nothing in sum, and
        # the replacements worth pairing are those that lose least.
        worth = self.prices @ gains[..., len(exchanges) :].sum(axis=0)
        shortlist = self._some(np.arange(len(exchanges)), DOUBLES * 2 // 3)
        shortlist = np.append(
            shortlist, len(exchanges) + np.argsort(-worth, kind="stable")[: DOUBLES - len(shortlist)]
        )
        inside = self.second < len(shortlist)
        one, other = shortlist[self.first[inside]], shortlist[self.second[inside]]
        scores = np.append(scores, self._score(pair, gains.take(one, axis=2) + gains.take(other, axis=2)))
        for n in _best(scores, -np.inf):
            chosen = moves[[n] if n < len(moves) else [one[n - len(moves)], other[n - len(moves)]]]
            if self._make(pair, chosen):
                return chosen
        return None

    def _moves(self, pair: Ints) -> tuple[Ints, Ints]:
        """The valid replacements from the pool, and the valid exchanges within the pair."""
        problem, total = self.problem, self.total
        spare = (total < problem.most_uses)[self.item] & (not self.keep_union)
        dispensable = (total > problem.least_uses)[self.item]
        leaving = [np.flatnonzero(self.forms[form, self.columns]) for form in pair]
        leaving = [self._some(held, CANDIDATES) for held in leaving]
        allowed = [
            self.swaps.allowed(self.forms[form], held) for form, held in zip(pair, leaving, strict=True)
        ]
        replacements, exchanges = [], np.empty((0, 4), dtype=int)
        for n, (form, held) in enumerate(zip(pair, leaving, strict=True)):
            cells = np.flatnonzero(allowed[n] & spare & dispensable[held, None])
            if problem.max_overlap is None:  # nothing more rules any out, so the sample can be drawn now
                cells = self._some(cells, SINGLES)
            out, new = np.divmod(cells, len(spare))
            swaps = self._within_overlap(form, [form], np.column_stack([held[out], new]))
            replacements.append(np.full((min(len(swaps), SINGLES), 4), NONE))
            replacements[-1][:, 2 * n : 2 * n + 2] = self._some(swaps, SINGLES)
        if len(pair) == 2:
            out, new = np.nonzero(allowed[0][:, leaving[1]] & allowed[1][:, leaving[0]].T)
            swaps = self._within_overlap(pair[0], pair, np.column_stack([leaving[0][out], leaving[1][new]]))
            swaps = self._within_overlap(pair[1], pair, swaps[:, ::-1])
            exchanges = np.hstack([swaps[:, ::-1], swaps])
        return np.vstack(replacements), exchanges

    def _some(self, rows: Ints, most: int) -> Ints:
        return rows if len(rows) <= most else rows[self.rng.choice(len(rows), most, replace=False)]

    def _within_overlap(self, form: int, unaffected: Ints | list[int], swaps: Ints) -> Ints:
        if self.problem.max_overlap is None:
            return swaps
        items = self.uses[:, : self.problem.n_items]
        full = items[:, items[form] > 0].sum(axis=1) >= self.problem.max_overlap
        full[unaffected] = False
        held = np.packbits(items[full] > 0, axis=0)  # a bit for each form that can share no more
        return swaps[~(held[:, self.item[swaps[:, 1]]] & ~held[:, self.item[swaps[:, 0]]]).any(axis=0)]

    def _make(self, pair: Ints, moves: Ints) -> bool:
        """Make these moves together, if the forms stay valid."""
        changed = self.forms[pair]
        for move in moves:
            for n, (out, new) in enumerate(move.reshape(2, 2)):
                if out != NONE:
                    if not changed[n, self.columns[out]] or changed[n, self.columns[new]]:
                        return False
                    changed[n, self.columns[[out, new]]] = 0, 1
        if not self.problem.model.satisfied_by(changed).all():
            return False
        if not self._within_limits(pair, self.problem.uses(changed)):
            return False
        self._put(pair, self.problem.with_least_misses(changed))
        return True

    def _within_limits(self, pair: Ints, uses: Floats) -> bool:
        """With these `uses` for the pair. Only the items that it holds or has held can pass a limit."""
        touched = np.flatnonzero((uses + self.uses[pair]).any(axis=0))
        after = self.uses[:, touched]
        after[pair] = uses[:, touched]
        return self.problem.within_limits(after, touched)

    def _put(self, pair: Ints, forms: Floats) -> None:
        uses = self.problem.uses(forms)
        self.total += (uses - self.uses[pair]).sum(axis=0)
        self.forms[pair], self.uses[pair] = forms, uses
        self.heights[pair] = self.problem.goal.heights(forms)


def _best(scores: Floats, above: float) -> Ints:
    better = np.flatnonzero(scores > above)
    if len(better) > TRIES:
        better = better[scores[better] >= np.partition(scores[better], -TRIES)[-TRIES]]
    return better[np.argsort(-scores[better], kind="stable")[:TRIES]]
