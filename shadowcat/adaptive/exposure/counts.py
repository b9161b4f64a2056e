"""The exposure counts so far, and what finished tests add to them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.prices import moved
from shadowcat.adaptive.state import Usage
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError, refuse
from shadowcat.loops import loop_if_long
from shadowcat.mip.model.program import Program

NEVER_BANNED = -1
CHANCE_USES = 4  # over the maximum, which are put down to chance; it matters in thin segments
# The counts of a state: one number a segment, or one for each segment and column.
BY_SEGMENT = ("n", "feasible", "ended")
BY_COLUMN = ("given", "eligible", "spilled", "uses")


@dataclass(frozen=True, eq=False, repr=False)
class ExposureState:
    """The counts so far. Two-dimensional arrays are (segments, columns): the items and then the passages.

    Get one from `design.exposure_state()`, from a result or from `sc.io.read_exposure`, and read it with
    `segments()`, `table()` and `overall()`.

    `usage` counts each item overall. By segment, and faded, `n` counts the examinees, `feasible` the tests
    that kept every ban, `given` and `eligible` the times that each column was so, and `spilled` its uses
    while the estimate was in another segment. `ended` and `uses` are the tests and uses without fading.
    `control` holds the settings, `labels` names the columns, `draw_of` says whose eligibility each column
    shares, and `prices` are those of the price method.

    Example:
        sc.simulate(design, examinees=100).exposure_state.segments()
    """

    usage: Usage
    n: Floats  # examinees
    feasible: Floats  # tests that gave up no ban
    given: Floats  # times given, α
    eligible: Floats  # times drawn eligible, ρ
    spilled: Floats  # times given while the examinee was in another segment
    ended: Floats  # for the quota: tests by the segment of the final estimate, never faded
    uses: Floats  # the times that those tests gave each column
    control: ExposureControl | None  # None where only `usage` is kept
    labels: tuple[str, ...]  # "item ID" or "passage ID", for each column
    draw_of: Ints  # the column whose draw each one takes: its own, its passage's, or NEVER_BANNED
    prices: Floats | None = None  # under the price method

    @classmethod
    def fresh(cls, control: ExposureControl | None, program: Program, planned: int = 0) -> "ExposureState":
        shape = control.n_segments if control else 0, program.n_binary
        draw_of = np.arange(program.n_binary)
        inside = np.flatnonzero(program.passage_of >= 0)
        draw_of[inside] = program.n_items + program.passage_of[inside]
        return cls(
            usage=Usage(np.zeros(program.n_items), 0, planned),
            **{name: np.zeros(shape[0]) for name in BY_SEGMENT},
            **{name: np.zeros(shape) for name in BY_COLUMN},
            control=control,
            labels=program.model.column_names[: program.n_binary],
            draw_of=draw_of,
        )

    def __repr__(self) -> str:
        return (
            f"ExposureState({self.usage.tests} tests, {len(self.usage.counts)} items, {len(self.n)} segments)"
        )

    @cached_property
    def draws_itself(self) -> Bools:
        """The columns that can be banned or priced: standalone items and passages, unless forced."""
        return np.equal(self.draw_of, np.arange(len(self.draw_of)))

    def probabilities(self, control: ExposureControl | None = None) -> Floats:
        """The probability that each item and passage is eligible, by segment."""
        if (control := control or self.control) is None or control.method == "price":
            return np.ones_like(self.given)
        p, counts = np.empty(self.given.shape), (self.given, self.eligible, self.spilled, self.n)
        settings = control.rates, float(control.acceleration), bool(control.spill_correction)
        _fill_probabilities(
            p, *(np.ascontiguousarray(x, dtype=float) for x in counts), self.draw_of, *settings
        )
        return p

    def after(self, update: "ExposureUpdate") -> "ExposureState":
        add, fade, usage = update.added, update.fade, self.usage
        return replace(
            add,
            usage=replace(usage, counts=usage.counts + add.usage.counts, tests=usage.tests + add.usage.tests),
            n=fade * self.n + add.n,
            feasible=fade * self.feasible + add.feasible,
            given=fade[:, None] * self.given + add.given,
            eligible=fade[:, None] * self.eligible + add.eligible,
            spilled=fade[:, None] * self.spilled + add.spilled,
            ended=self.ended + add.ended,
            uses=self.uses + add.uses,
            prices=self._prices_after(update),
        )

    def _prices_after(self, update: "ExposureUpdate") -> Floats | None:
        """Prices move test by test, so that they do not depend on how the tests were batched."""
        if self.prices is None or (control := self.control) is None:
            return None
        rate = control.rates
        prices, ended, uses, n = self.prices.copy(), self.ended.copy(), self.uses.copy(), self.n.copy()
        for k, given in update.tests:
            prices[k] = moved(prices[k], rate[k], given, ended[k], uses[k], n[k])
            ended[k] += 1
            uses[k] += given
            n[k] = control.fading * n[k] + 1
        return prices * self.draws_itself

    def with_counts_of(self, other: "ExposureState") -> "ExposureState":
        """These settings with another state's counts, joined on ID. Its segments and IDs must be the same."""
        wanted, found = (state.control and state.control.cuts for state in (self, other))
        if wanted != found:
            raise InputError(f"the exposure state has {_segments(found)}, but the design {_segments(wanted)}")
        order: Ints | slice = slice(None)
        counts = other.usage.counts
        if self.labels != other.labels:
            own, place = set(self.labels), {label: column for column, label in enumerate(other.labels)}
            missing = [f"{label} is not in the exposure state" for label in self.labels if label not in place]
            extra = [f"{x} is in the exposure state but not the design" for x in place if x not in own]
            refuse(missing + extra)
            order = np.array([place[label] for label in self.labels])
            counts = counts[order[: len(counts)]]
        # Prices hold the maximum that they were found for, and no other.
        aims = {state.control and (state.control.method, state.control.max_rate) for state in (self, other)}
        prices = None if other.prices is None or len(aims) > 1 else other.prices[:, order] * self.draws_itself
        return replace(
            self,
            usage=replace(other.usage, counts=counts),
            **{name: getattr(other, name) for name in BY_SEGMENT},
            **{name: getattr(other, name)[:, order] for name in BY_COLUMN},
            prices=prices,
        )

    def with_columns_of(self, blank: "ExposureState") -> "ExposureState":
        """These counts for the items and passages of `blank`: removed ones are dropped, and new ones added.

        A new one starts with its quota spent. Otherwise everyone could get it until it had caught up.
        """
        place = {label: column for column, label in enumerate(self.labels)}
        order = np.array([place.get(label, -1) for label in blank.labels])
        known, items = order >= 0, slice(len(blank.usage.counts))
        counts = {name: getattr(self, name)[:, order] * known for name in BY_COLUMN}
        if self.control is not None:
            counts["uses"][:, ~known] = (np.asarray(self.control.max_rate) * self.ended)[:, None]
        return replace(
            self,
            usage=replace(self.usage, counts=np.append(self.usage.counts, 0)[order[items]]),
            **counts,
            labels=blank.labels,
            draw_of=blank.draw_of,
            prices=None if self.prices is None else self.prices[:, order] * known,
        )

    def table(self) -> pd.DataFrame:
        """One row for each segment, from 1, and item or passage. `rate` is given / examinees, both faded."""
        segment, column = np.indices(self.given.shape).reshape(2, -1)
        kind, name = np.array([label.split(" ", 1) for label in self.labels], dtype=object)[column].T
        edges, n = self._edges(), self.n[segment]
        return pd.DataFrame(
            {
                "segment": segment + 1,
                "theta_low": edges[segment],
                "theta_high": edges[segment + 1],
                "kind": kind,
                "id": name,
                "examinees": n,
                "given": self.given.ravel(),
                "eligible": self.eligible.ravel(),
                "spilled": self.spilled.ravel(),
                "rate": self.given.ravel() / np.where(n > 0, n, np.nan),
                "probability": self.probabilities().ravel(),
            }
            | ({} if self.prices is None else {"price": self.prices.ravel()})
        )

    def segments(self) -> pd.DataFrame:
        """One row a segment. `controlled` counts the items and passages with a price or a chance of a ban."""
        controlled = self.probabilities() < 1 if self.prices is None else self.prices > 0
        n, edges = np.where(self.n > 0, self.n, np.nan), self._edges()
        return pd.DataFrame(
            {
                "segment": np.arange(len(n)) + 1,
                "theta_low": edges[:-1],
                "theta_high": edges[1:],
                "examinees": self.n,
                "max_rate": np.broadcast_to(self.control.max_rate if self.control else np.nan, len(n)),
                "highest_rate": self.given[:, self.draw_of != NEVER_BANNED].max(axis=1, initial=0) / n,
                "controlled": controlled.sum(axis=1),
                "bans_kept": self.feasible / n,
            }
        )

    def overall(self) -> pd.DataFrame:
        """One row an item: the tests that gave it, whatever their segment, and without fading."""
        ids = [label.split(" ", 1)[1] for label in self.labels[: len(self.usage.counts)]]
        counts = self.usage.counts
        return pd.DataFrame(
            {"id": ids, "given": counts.astype(int), "rate": counts / max(self.usage.tests, 1)}
        )

    def _edges(self) -> Floats:
        return np.array([-np.inf, *self.control.cuts, np.inf] if self.control else [np.nan])


class EndedTest(NamedTuple):
    segment: int  # of the final estimate
    given: Bools  # the items and passages


@dataclass(frozen=True, eq=False)
class ExposureUpdate:
    """What a batch of finished tests, taken in order, does to the counts: they fade, and these are added."""

    fade: Floats
    added: ExposureState
    relaxed: Floats | float = 0  # the times that each column was given against the quota
    tests: tuple[EndedTest, ...] = ()  # kept only for prices, which move test by test


@loop_if_long
def _fill_probabilities(
    p: Floats,
    given: Floats,
    eligible: Floats,
    spilled: Floats,
    n: Floats,
    draw_of: Ints,
    rate: Floats,
    acceleration: float,
    spill_correction: bool,
) -> None:
    for column in range(len(draw_of)):
        own = draw_of[column]
        # A segment's own bans do not reach what is given elsewhere, so the others must ban it too.
        worst, least, next_least = -1, np.inf, np.inf
        for k in range(len(n) if spill_correction else 0):
            room = rate[k] * n[k] + CHANCE_USES
            if spilled[k, own] > room:
                spill = room / spilled[k, own]
                if spill < least:
                    worst, least, next_least = k, spill, least
                elif spill < next_least:
                    next_least = spill
        for k in range(len(n)):
            ratio = next_least if k == worst else least
            if given[k, own] > 0 and rate[k] * n[k] / given[k, own] < ratio:
                ratio = rate[k] * n[k] / given[k, own]
            chance = 1.0
            if own != NEVER_BANNED and ratio < np.inf:
                chance = ratio**acceleration if ratio < 1 else ratio
                chance *= eligible[k, own] / n[k] if n[k] > 0 else 1.0
            p[k, column] = chance if chance < 1 else 1.0


def _segments(cuts: object) -> str:
    return "no exposure control" if cuts is None else f"segments cut at {cuts}" if cuts else "one segment"
