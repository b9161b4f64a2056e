"""A brief best-first branch and bound, for the shadow tests whose relaxation is fractional."""

import heapq
import itertools
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.mip.shadow.nodes import Relaxed, SearchNodes
from shadowcat.mip.shadow.relaxation import TOLERANCE, Relaxation

# Past this many nodes of one test, HiGHS's MIP solver with its cuts is the quicker.
MAX_NODES = 1000
PASSAGE_NODE = 5  # a node with passages takes as long as this many without
WAVE = 32  # nodes that are split together


@dataclass(eq=False)
class Incumbents:
    """The best valid solution of each test so far."""

    chosen: Bools
    value: Floats  # -inf where there is none
    proved: Bools
    seconds: Floats

    def offer(self, test: Ints, chosen: Bools, value: Floats) -> None:
        order = np.argsort(value, kind="stable")
        better = order[value[order] > self.value[test[order]]]
        self.chosen[test[better]] = chosen[better, : self.chosen.shape[1]]
        self.value[test[better]] = value[better]


def branch(
    relaxation: Relaxation,
    cost: Floats,
    roots: SearchNodes,
    relaxed: Relaxed,
    best: Incumbents,
    time_limit: float,
) -> None:
    """Improve `best`, and mark the tests whose optimum is proved within the limits."""
    heaps: dict[int, list[Any]] = {int(test): [] for test in roots.test}
    explored, serial = dict.fromkeys(heaps, 0), itertools.count()
    nodes, max_nodes = roots, MAX_NODES // (PASSAGE_NODE if relaxation.presolved.passages else 1)
    while True:
        best.offer(nodes.test[relaxed.solved], nodes.point[relaxed.solved], relaxed.bound[relaxed.solved])
        lead = relaxed.bound - best.value[nodes.test]
        live = ~relaxed.solved & ~(lead <= TOLERANCE)
        if len(rows := np.flatnonzero(live)):
            parents = _tightened(relaxation, cost, nodes.take(rows), relaxed.margin[rows], lead[rows])
            masks = np.stack(
                [parents.lower, parents.upper, parents.point, parents.working, parents.basic], axis=1
            )
            entries = zip(
                np.nan_to_num(-relaxed.bound[rows], nan=-np.inf).tolist(),
                serial,
                parents.test.tolist(),
                relaxed.split[rows].tolist(),
                masks,
                parents.tight,
                parents.artificial,
                parents.duals,
                strict=False,
            )
            for entry in entries:
                heapq.heappush(heaps[entry[2]], entry)

        wave, share = [], max(1, WAVE // len(heaps))
        for test, heap in list(heaps.items()):
            cutoff = -best.value[test] - TOLERANCE
            is_open = bool(heap) and heap[0][0] < cutoff
            if not is_open or heap[0][3] < 0 or explored[test] > max_nodes or best.seconds[test] > time_limit:
                best.proved[test] = not is_open
                del heaps[test]
                continue
            for _ in range(min(share, 1 + explored[test] // 4)):
                if heap and heap[0][0] < cutoff and heap[0][3] >= 0:
                    wave.append(heapq.heappop(heap))
                    explored[test] += 2
        if not wave:
            return
        began, nodes = time.perf_counter(), _children(wave)
        relaxed = relaxation.solve(cost, nodes, best.value[nodes.test] + TOLERANCE)
        np.add.at(best.seconds, nodes.test, (time.perf_counter() - began) / len(nodes.test))


def _tightened(
    relaxation: Relaxation, cost: Floats, nodes: SearchNodes, margin: Floats, lead: Floats
) -> SearchNodes:
    """Fix the columns that no better test can change, and start again from a small working set."""
    relaxation.fix_columns(nodes, margin, lead)
    nodes.working[:] = False
    relaxation.prepare(cost[nodes.test], nodes)
    return nodes


def _children(wave: list[Any]) -> SearchNodes:
    _, _, test, column, masks, tight, artificial, duals = (
        np.array(part + part) for part in zip(*wave, strict=True)
    )
    lower, upper, point, working, basic = np.ascontiguousarray(masks.transpose(1, 0, 2))
    rows = np.arange(len(test))
    lower[rows, column] = upper[rows, column] = point[rows, column] = rows < len(wave)
    return SearchNodes(test, lower, upper, point, working, basic, tight, artificial, duals, column)
