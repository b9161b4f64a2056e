"""Takes a batch through its panels. The route fixes every item, so no shadow test needs solving."""

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.log import Log
from shadowcat.adaptive.loop.open_tests import OpenTests
from shadowcat.adaptive.multistage.paths import Path, Paths
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InfeasibleError, InputError


class PanelRouter:
    """Keeps each examinee's place among the `paths` in `log.path`."""

    def __init__(self, paths: Paths, route_by: str, examinees: Examinees, log: Log) -> None:
        if examinees.penalty is not None:
            raise InputError("a panel fixes the items of each module, so it takes no penalties")
        self._paths, self._by_score, self._log = paths, route_by == "number-correct", log
        self._at = log.path = np.array(paths.starts)[_panel_of(paths, examinees)]

    def next_items(self, tests: OpenTests, insist: Ints | None) -> Ints:
        """Whoever has finished a module moves to the next. `insist` are the items of a retraced test."""
        paths, position, at = self._paths, tests.state.position, self._at[tests.row]
        between = paths.items[at, position] < 0
        for number in np.unique(at[between]):
            rows, path = np.flatnonzero(between & (at == number)), paths[number]
            choice = self._choice(path, tests.row[rows], tests.state.theta[rows])
            at[rows] = np.array(path.following)[choice]
        item = paths.items[at, position]
        if insist is not None and (wrong := item != insist).any():
            stray = tests.state.pool.ids[insist[wrong][0]]
            raise InputError(f"item {stray} cannot come at position {position + 1} of this panel")
        self._at[tests.row] = at
        for number in np.unique(at[between]):
            # The shadow test is a whole route, so the loop ends the test when that is used up.
            rows = np.flatnonzero(between & (at == number))
            tests.shadows.chosen[rows] = False
            tests.shadows.chosen[rows[:, None], paths.likely_route(number).items] = True
        tests.assembled_at[between] = tests.state.theta[between]
        return item

    def likely_items(self) -> Ints:
        """In a batch of one: the modules begun, and the middle module of each later stage."""
        return self._paths.likely_route(self._at[0]).items

    def reachable(self) -> Ints:
        """In a batch of one: the items of every route that is still open."""
        paths = [self._paths[self._at[0]]]
        for path in paths:
            paths += [self._paths[number] for number in path.following]
        return np.concatenate([path.items for path in paths])

    def steer(self, test: OpenTests, items: Ints) -> None:
        """In a batch of one, between modules: take the module that starts with these items, if any does."""
        position, path = test.state.position, self._paths[self._at[0]]
        for number in path.following if position == len(path.items) else ():
            module = self._paths[number].items[position : position + len(items)]
            if np.array_equal(module, items[: len(module)]):
                self._at[0], test.shadows.chosen[0] = number, False
                test.shadows.chosen[0, self.likely_items()] = True
                return

    def ends_module(self, rows: Ints, position: int) -> Bools:
        """Whether the item at this position, from 0, was the last of a module for these rows of the batch."""
        return self._paths.ends[self._at[rows], position]

    def _choice(self, path: Path, rows: Ints, theta: Floats) -> Ints:
        """Each examinee's next module, by its place among those that may follow."""
        if self._by_score and path.modules:
            score = (self._log.score[rows] * self._log.scored[rows]).sum(axis=1)
            return np.searchsorted(path.lowest_scores, score, side="right")
        if self._paths.stated or len(path.following) == 1:
            return np.searchsorted(path.cuts, theta, side="right")
        information = [self._paths[number].last.information(theta).sum(axis=1) for number in path.following]
        return np.argmax(information, axis=0)


def _panel_of(paths: Paths, examinees: Examinees) -> Ints:
    """Panels take turns. One with an excluded item is passed over, and so is one with more avoided items."""
    n = len(paths.starts)
    cost = (np.arange(n) - examinees.index[:, None]) % n * 1.0
    if examinees.avoided is not None:
        cost += n * (examinees.avoided @ paths.holds.T.astype(np.float32))
    if examinees.excluded is not None:
        barred = examinees.excluded @ paths.holds.T.astype(np.float32) > 0
        if (stuck := barred.all(axis=1)).any():
            raise InfeasibleError(
                f"every panel has an item that is excluded for {examinees.name(int(stuck.argmax()))}"
            )
        cost[barred] = np.inf
    return cost.argmin(axis=1)
