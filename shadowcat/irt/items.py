"""The parameters of a set of items, in any mix of models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.errors import InputError, refuse, unknown
from shadowcat.irt.derivatives import KINDS, add_derivatives, fill_draws, packed
from shadowcat.irt.information import FILL_INFORMATION
from shadowcat.irt.models import FAMILIES, Family

# The log probability of a score between tied graded thresholds. It is finite, so it cannot spread NaN.
IMPOSSIBLE = -1e6
# Far past any calibration, and far short of overflow.
MAX_SLOPE = 1e3
MAX_LOCATION = 1e6
MAX_LOGITS_A_STEP = 1.5  # of a grid that still follows an item's curve

Quantity = Literal["log_likelihood", "information", "warm_term"]


@dataclass(frozen=True, eq=False)
class Items:
    """The parameters of a set of items. Build them with `Items.of`.

    `model` names each item's response model. `a` and `b` are the slopes and steps, one row an item. `c` and
    `d` are the lower and upper asymptotes, and `scaling` is the constant D. Methods of θ add an item axis to
    θ's shape.

    >>> sc.Items.of(a=[1, 2], b=[0, 0]).information(0).tolist()
    [0.25, 1.0]
    """

    model: NDArray[np.str_]
    a: Floats  # (items, steps): a slope for each step, which only GPC lets differ
    b: Floats  # (items, steps): NaN past an item's last step
    c: Floats
    d: Floats
    scaling: float = 1.0  # D
    _tables: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        *,
        b: ArrayLike,
        a: ArrayLike = 1.0,
        c: ArrayLike = 0.0,
        d: ArrayLike = 1.0,
        model: str | Sequence[str] | NDArray[np.str_] | None = None,
        scaling: float = 1.0,
    ) -> "Items":
        """`b` has one value an item, or one row of steps an item. Without `model`, the simplest that fits."""
        steps, slopes = _by_step(b, "b"), _by_step(a, "a")
        try:
            slopes = np.broadcast_to(slopes, steps.shape)
            lower, upper = (np.broadcast_to(np.asarray(x, dtype=float), len(steps)).copy() for x in (c, d))
        except ValueError:
            raise InputError(f"a, c and d need one value, or one for each of {len(steps)} items") from None
        if model is None:
            several, sloped = np.isfinite(steps).sum(axis=1) > 1, ((slopes != 1) & np.isfinite(steps)).any(1)
            kinds = [several & sloped, several, upper != 1, lower != 0, sloped]
            model = np.select(kinds, ["GPC", "PC", "4PL", "3PL", "2PL"], "1PL")
        if np.shape(model) not in ((), (len(steps),)):
            raise InputError(f"give one model, or one for each of {len(steps)} items")
        models = np.broadcast_to(np.asarray(model, dtype=str), len(steps)).copy()
        refuse(unknown("model", str(name), FAMILIES) for name in np.unique(models) if name not in FAMILIES)
        if not 0 < scaling <= MAX_SLOPE:
            raise InputError(f"the scaling constant D must be above 0 and at most 1,000, not {scaling}")
        return cls(models, slopes.copy(), steps, lower, upper, float(scaling))

    @classmethod
    def joined(cls, parts: Sequence["Items"]) -> "Items":
        """The items of all the `parts`, end to end. Each part's D goes into its slopes."""
        steps = max(part.b.shape[1] for part in parts)

        def stack(arrays: list[np.ndarray], fill: float) -> np.ndarray:
            return np.vstack(
                [np.pad(x, ((0, 0), (0, steps - x.shape[1])), constant_values=fill) for x in arrays]
            )

        return cls(
            np.concatenate([part.model for part in parts]),
            stack([part.a * part.scaling for part in parts], 1.0),
            stack([part.b for part in parts], np.nan),
            np.concatenate([part.c for part in parts]),
            np.concatenate([part.d for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.model)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_tables": {}}  # workers rebuild the tables, which are large

    def subset(self, items: Ints | Bools) -> "Items":
        return Items(
            self.model[items], self.a[items], self.b[items], self.c[items], self.d[items], self.scaling
        )

    def faults(self) -> Iterator[tuple[int, str, str]]:
        """Each impossible parameter, as (item index, parameter, cause)."""
        filled = ~np.isnan(self.b)
        single = np.char.endswith(self.model, "PL")
        graded = self.model == "GR"
        with np.errstate(invalid="ignore", over="ignore"):
            falling = (np.diff(self.b) < 0).any(axis=1)
        checks = [
            ("b", ~filled[:, 0], "b is missing"),
            ("b", (filled[:, 1:] & ~filled[:, :-1]).any(axis=1), "there is a gap between its steps"),
            ("b", (np.abs(self.b) > MAX_LOCATION).any(axis=1), "b must be finite, and within ±1,000,000"),
            ("b", single & (self.max_score > 1), "a 1PL to 4PL item has one b"),
            ("b", graded & falling, "GR thresholds must not decrease"),
            ("a", (filled & ~(self.a > 0)).any(axis=1), "the slope a must be above 0"),
            ("a", (filled & (self.a > MAX_SLOPE)).any(axis=1), "the slope a must be at most 1,000"),
            ("a", graded & (filled & (self.a > 0) & (self.a != self.a[:, :1])).any(1), "GR has one slope"),
            ("c", ~((self.c >= 0) & (self.c < 1)), "c must be at least 0 and below 1"),
            ("d", (self.c < 1) & ~((self.d > self.c) & (self.d <= 1)), "d must be above c and at most 1"),
            ("c", ~single & ((self.c != 0) | (self.d != 1)), "a polytomous item has no asymptotes c and d"),
        ]
        for parameter, faulty, cause in checks:
            yield from ((int(item), parameter, cause) for item in np.flatnonzero(faulty))

    @cached_property
    def max_score(self) -> Ints:
        return (~np.isnan(self.b)).sum(axis=1)

    @cached_property
    def difficulty(self) -> Floats:
        """b, or the mean of an item's steps."""
        return np.nanmean(self.b, axis=1)

    @cached_property
    def span(self) -> tuple[float, float, float]:
        """The lowest and highest steps, outliers apart, and the θ that makes one logit of a typical item."""
        filled = ~np.isnan(self.b)
        steps = np.sort(self.b[filled])
        outliers, slope = len(steps) // 100, np.median(self.a[filled]) * self.scaling
        return float(steps[outliers]), float(steps[-1 - outliers]), float(1 / slope)

    @cached_property
    def _groups(self) -> tuple[list[tuple[Ints, Family]], Ints, Ints]:
        """Items by family and step count; then each item's group and its place in it."""
        groups: list[tuple[Ints, Family]] = []
        group_of, place = np.empty(len(self), dtype=int), np.empty(len(self), dtype=int)
        for family in dict.fromkeys(FAMILIES.values()):
            in_family = np.isin(self.model, [name for name, f in FAMILIES.items() if f is family])
            for steps in np.unique(self.max_score[in_family]):
                members = np.flatnonzero(in_family & (self.max_score == steps))
                a, b = (np.ascontiguousarray(x[members, :steps].T) for x in (self.a * self.scaling, self.b))
                group_of[members], place[members] = len(groups), np.arange(len(members))
                groups.append((members, family(a, b, self.c[members], self.d[members])))
        return groups, group_of, place

    @cached_property
    def _packed(self) -> Floats:
        kind = np.array([KINDS.index(FAMILIES[name]) for name in self.model.tolist()], dtype=int)
        return packed(kind, self.max_score, self.a * self.scaling, self.b, self.c, self.d)

    def by_family(self, item: Ints) -> Iterator[tuple[Ints, Family]]:
        """Split a flat list of item indices: the places in the list, and the items there."""
        groups, group_of, place = self._groups
        if len(groups) == 1:
            yield np.arange(len(item)), groups[0][1].take(item)
            return
        group = group_of[item]
        for number, (_, family) in enumerate(groups):
            if len(where := (group == number).nonzero()[0]):
                yield where, family.take(place[item[where]])

    def information(self, theta: ArrayLike) -> Floats:
        points = np.asarray(theta, dtype=float)
        result = np.empty((points.size, len(self.model)))
        flat = points.flatten()
        for members, family in self._groups[0]:
            work, fill = np.empty((len(family.b) + 3, len(members))), FILL_INFORMATION[type(family)]
            fill(result, flat, members, family.a, family.b, family.c, family.d, work)
        return result if points.ndim == 1 else result.reshape(*points.shape, len(self))

    def derivatives(self, item: Ints, score: Ints, theta: ArrayLike) -> Floats:
        """The log likelihood's gradient and the information, of each row of responses at that row's θ.

        It is shaped (2, rows). A score of -1 is no response.
        """
        totals, points, work = np.zeros((2, len(item))), np.empty(len(item)), self._work()
        points[:] = theta
        item, score = np.ascontiguousarray(item, dtype=int), np.ascontiguousarray(score, dtype=int)
        if score.shape != item.shape or not add_derivatives(item, score, points, self._packed, work, totals):
            raise InputError("each response needs an item of this set, and one score that the item has")
        return totals

    def _work(self) -> Floats:
        return np.empty((2, self.b.shape[1] + 1))

    def log_probabilities(self, theta: ArrayLike) -> Floats:
        """Shaped (*θ, items, scores); -inf for a score that an item does not have."""
        points = np.asarray(theta, dtype=float)
        result = np.full((*points.shape, len(self), self.b.shape[1] + 1), -np.inf)
        for members, family in self._groups[0]:
            log_p = family.log_probabilities(points[..., None])
            result[..., members, : len(log_p)] = np.moveaxis(log_p, 0, -1)
        return result

    def probabilities(self, theta: ArrayLike) -> Floats:
        return np.exp(self.log_probabilities(theta))

    def expected_score(self, theta: ArrayLike) -> Floats:
        return self.probabilities(theta) @ np.arange(self.b.shape[1] + 1.0)

    def draw_scores(self, item: Ints, theta: Floats, uniform: Floats) -> Ints:
        """The score that each U(0, 1) draw gives. The three arguments are flat and equally long."""
        if not len(item) == len(theta) == len(uniform):
            raise InputError("each draw needs one item, one θ and one uniform number")
        scores, parameters = np.empty(len(item), dtype=int), self._packed.take(item, axis=0)
        fill_draws(scores, np.array(theta, float), np.array(uniform, float), parameters, self._work())
        return scores

    def table(self, quantity: Quantity, grid: Floats) -> Floats:
        """Shaped (items, scores + 1, grid). The last score, -1, stands for no response and is all zeros."""
        key = (quantity, grid.tobytes())
        if key not in self._tables:
            table = np.zeros((len(self), self.b.shape[1] + 2, len(grid)))
            for members, family in self._groups[0]:
                if quantity == "log_likelihood":
                    log_p = np.maximum(family.log_probabilities(grid[:, None]), IMPOSSIBLE)
                    table[members, : len(log_p)] = np.moveaxis(log_p, -1, 0)
                else:
                    table[members, :-1] = getattr(family, quantity)(grid[:, None]).T[:, None]
            self._tables[key] = table
        return self._tables[key]

    def hidden_rise(self, low: float, high: float, step: float) -> Floats | None:
        """How far each item's log likelihood could climb where this grid does not look; None if none can.

        Only items with asymptotes can hide anything: every other likelihood is log-concave.
        """
        if (key := (low, high, step)) not in self._tables:
            steep = self.a[:, 0] > MAX_LOGITS_A_STEP / (self.scaling * step)
            unseen = steep | (self.b[:, 0] < low) | (self.b[:, 0] > high)
            floor = np.where(self.c > 0, self.c, 1) * np.where(self.d < 1, 1 - self.d, 1)
            rise = np.where(steep & (floor < 1), np.inf, -np.log(floor) * unseen)
            self._tables[key] = rise if rise.any() else None
        return self._tables[key]


def _by_step(values: Any, name: str) -> Floats:
    """One row an item. Rows of unequal length are padded with NaN."""
    try:
        if isinstance(values, list | tuple):
            rows = [np.atleast_1d(np.asarray(row, dtype=float)) for row in values]
            table = np.full((len(rows), max([1, *map(len, rows)])), np.nan)
            for padded, row in zip(table, rows, strict=True):
                padded[: len(row)] = row
            return table
        table = np.array(values, dtype=float, ndmin=1)
        return table if table.ndim == 2 else table.reshape(len(table), 1)
    except (TypeError, ValueError):
        raise InputError(f"{name} needs one number an item, or one row of numbers an item") from None
