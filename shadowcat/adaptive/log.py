"""What happened in a batch of tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowcat.arrays import Bools, Floats, Ints, filled
from shadowcat.irt.estimators import Estimate
from shadowcat.irt.responses import MISSING


class KeptShadowTests(NamedTuple):
    """The shadow tests at one position. The arrays have one entry for each item of each test."""

    position: int  # from 1
    row: Ints  # the examinee's place in the batch
    theta: Floats  # at which the shadow test was assembled
    item: Ints


@dataclass(eq=False)
class Log:
    """Two-dimensional arrays are (examinees, positions). Past the end of a test, `item` is -1."""

    item: Ints
    score: Ints  # -1 where there was no response
    scored: Bools  # false for field-test items and missing responses
    selection_theta: Floats  # the estimate before the item
    theta: Floats  # the interim estimate after it
    se: Floats
    segment: Ints  # the exposure segment whose bans applied
    ban_relaxed: Bools  # the item, or the passage it opened, was ineligible
    refreshed: Bools  # a shadow test was assembled for this position
    timed_out: Bools  # the shadow test is valid but not proved optimal
    final: Estimate
    stop_reason: NDArray[np.object_]
    last_posterior: Floats  # on `grid`
    grid: Floats
    shadow_tests: list[KeptShadowTests] = field(default_factory=list)
    path: Ints | None = None  # in a multistage test, each examinee's place among the design's paths
    decision: Ints | None = None  # of an SPRT or a GLR: the number of cuts passed, or -1 without an answer
    seconds: Floats | None = None  # under a limit on testing time: on each item, and 0 past the end
    speed: Floats | None = None  # and the final estimate of speed

    @classmethod
    def blank(cls, n: int, positions: int, grid: Floats) -> "Log":
        shape = n, positions
        return cls(
            item=filled(shape, -1),
            score=filled(shape, MISSING),
            scored=np.zeros(shape, dtype=bool),
            selection_theta=filled(shape, np.nan),
            theta=filled(shape, np.nan),
            se=filled(shape, np.nan),
            segment=filled(shape, -1),
            ban_relaxed=np.zeros(shape, dtype=bool),
            refreshed=np.zeros(shape, dtype=bool),
            timed_out=np.zeros(shape, dtype=bool),
            final=Estimate(filled(n, np.nan), filled(n, np.nan), np.zeros(n, dtype=bool)),
            stop_reason=filled(n, "", object),
            last_posterior=np.zeros((n, len(grid))),
            grid=grid,
        )

    @classmethod
    def joined(cls, logs: Sequence["Log"]) -> "Log":
        """The logs of several batches of one design, as that of one batch. They keep no posteriors."""
        if len(logs) == 1:
            return logs[0]
        arrays = {
            name: np.concatenate([getattr(log, name) for log in logs])
            for name in (each.name for each in fields(cls) if each.name not in ("grid", "last_posterior"))
            if isinstance(getattr(logs[0], name), np.ndarray)
        }
        finals = [(log.final.theta, log.final.se, log.final.flagged) for log in logs]
        shadow_tests, first = [], 0
        for log in logs:
            shadow_tests += [kept._replace(row=kept.row + first) for kept in log.shadow_tests]
            first += len(log.item)
        final = Estimate(*map(np.concatenate, zip(*finals, strict=True)))
        return replace(
            logs[0], **arrays, final=final, shadow_tests=shadow_tests, last_posterior=np.empty((first, 0))
        )
