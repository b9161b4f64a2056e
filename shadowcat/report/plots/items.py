"""Plots of items and pools. `items` are IDs; without them, the whole pool is drawn."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError, require_choice
from shadowcat.forms.short.population import InformationSummary
from shadowcat.forms.theta_range import centre_and_unit
from shadowcat.irt.scales import information_peak, standard_error
from shadowcat.pool.pool import Pool
from shadowcat.report.plots.style import (
    COLOURS,
    MAX_LEGEND,
    axes,
    legend,
    line_style,
    plain,
    right_axis,
)

Ids = Iterable[object] | None

MAX_PANELS = 60


def _chosen(pool: Pool, items: Ids) -> Ints:
    chosen = (
        np.arange(len(pool)) if items is None else pool.index([items] if isinstance(items, str) else items)
    )
    if not len(chosen):
        raise InputError("there are no items to plot")
    return chosen


def _grid(pool: Pool, theta: ArrayLike | None) -> Floats:
    """By default -5 to 5, or the pool's own range where it reaches further."""
    if theta is not None:
        return np.sort(np.array(theta, dtype=float, ndmin=1))
    low, high, unit = pool.items.span
    return (
        np.linspace(-5, 5, 201)
        if low >= -5 and high <= 5
        else np.linspace(low - 3 * unit, high + 3 * unit, 201)
    )


def plot_item(pool: Pool, item: object, ax: Axes | None = None, *, show: str = "both") -> Axes:
    """Plot one `item` of the `pool`.

    `show` is "probability" for each score's, "information" with its peak marked, or "both". It draws on `ax`,
    or on a new figure, and returns the axes.

    Example: `sc.report.plot_item(pool, "I001", show="information")`.
    """
    require_choice("curve", show, ("probability", "information", "both"))
    own = pool.items.subset(pool.index([item]))
    margin = 4 * centre_and_unit(pool.items)[1]
    theta, ax = np.linspace(np.nanmin(own.b) - margin, np.nanmax(own.b) + margin, 201), axes(ax)
    ax.set(xlabel=f"θ (item {plain(item)})", xlim=theta[[0, -1]])
    if show != "information":
        top, probabilities = own.max_score[0], own.probabilities(theta)[:, 0]
        for n, score in enumerate([1] if top == 1 else range(top + 1)):
            ax.plot(theta, probabilities[:, score], label=f"Score {score}", **line_style(n))
        ax.set(ylabel="Probability", ylim=(0, 1.02))
    other = right_axis(ax, "Information") if show == "both" else ax
    if show != "probability":
        (place,), (peak,) = information_peak(own)
        other.plot(
            theta, own.information(theta)[:, 0], color=COLOURS[-1], linestyle="--", label="Information"
        )
        other.plot(place, peak, "o", color=COLOURS[-1])
        note = f"{peak:.3g} at θ = {place:.2f}"
        other.annotate(note, (place, peak), (0, 6), textcoords="offset points", ha="center", size="small")
        other.set(ylabel="Information", ylim=(0, 1.2 * peak))
    legend(ax, [other] if other is not ax else [])
    return ax


def plot_item_information(
    pool: Pool, items: Ids = None, ax: Axes | None = None, *, theta: ArrayLike | None = None
) -> Axes:
    """Plot the items' information curves, overlaid. Up to ten are named.

    `items` are IDs in the `pool`, all by default, and `theta` the points to draw. It draws on `ax`, or on a
    new figure, and returns the axes.

    Example: `sc.report.plot_item_information(pool, ["I001", "I002"])`.
    """
    chosen, points, ax = _chosen(pool, items), _grid(pool, theta), axes(ax)
    curves = pool.items.subset(chosen).information(points).T
    if len(chosen) <= MAX_LEGEND:
        for n, (name, curve) in enumerate(zip(pool.ids[chosen], curves, strict=True)):
            ax.plot(points, curve, label=plain(name), **line_style(n))
        legend(ax)
    else:
        lines: Any = np.stack(np.broadcast_arrays(points, curves), axis=-1)
        alpha = np.clip(4 / np.sqrt(len(chosen)), 0.1, 0.8)
        ax.add_collection(LineCollection(lines, colors=COLOURS[0], linewidths=0.8, alpha=alpha))
        ax.autoscale_view()
    ax.set(xlabel="θ", ylabel="Information", ylim=(0, None))
    return ax


def plot_item_panels(
    pool: Pool, items: Ids = None, panels: Sequence[Axes] | None = None, *, theta: ArrayLike | None = None
) -> list[Axes]:
    """Plot each item's information curve in a panel of its own, all on one scale.

    `items` are IDs in the `pool`, all by default, and `theta` the points to draw. It draws on the axes in
    `panels`, or on a new figure, and returns them.

    Example: `sc.report.plot_item_panels(pool, ["I001", "I002"])`.
    """
    chosen, points = _chosen(pool, items), _grid(pool, theta)
    if panels is None:
        from matplotlib import pyplot

        if len(chosen) > MAX_PANELS:
            raise InputError(f"{len(chosen)} panels are too many to read; name at most {MAX_PANELS} items")
        across = min(len(chosen), int(np.ceil(np.sqrt(1.5 * len(chosen)))))
        down = -(-len(chosen) // across)
        figure = pyplot.figure(figsize=(1.8 * across + 0.5, 1.5 * down + 0.4), layout="constrained")
        panels = [figure.add_subplot(down, across, n + 1) for n in range(len(chosen))]
        figure.supxlabel("θ", size="medium")
        figure.supylabel("Information", size="medium")
    if len(panels) < len(chosen):
        raise InputError(f"{len(chosen)} items need as many axes, not {len(panels)}")
    curves = pool.items.subset(chosen).information(points).T
    for ax, name, curve in zip(map(axes, panels), pool.ids[chosen], curves, strict=False):
        ax.plot(points, curve, color=COLOURS[0])
        ax.set_ylim(0, 1.05 * curves.max())
        ax.set_title(plain(name), size="medium")
    return list(panels)


def plot_test_information(
    pool: Pool,
    items: Ids = None,
    ax: Axes | None = None,
    *,
    mean: bool = False,
    se: bool = False,
    theta: ArrayLike | None = None,
    label: str | None = None,
) -> Axes:
    """Plot the sum of the items' information, or its `mean`; with `se`, the standard error too.

    `items` are IDs in the `pool`, all by default, and `theta` the points to draw. `label` names the curve. It
    draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_test_information(pool, form.item_ids, se=True)`.
    """
    chosen, points, ax = _chosen(pool, items), _grid(pool, theta), axes(ax)
    total = InformationSummary.of(pool.items.subset(chosen), points).total
    name = plain(label) if label else "Information" if se else None
    ax.plot(points, total / len(chosen) if mean else total, label=name, **line_style(len(ax.lines)))
    ax.set(xlabel="θ", ylabel="Mean information of an item" if mean else "Test information")
    ax.set_ylim(bottom=0, top=1.05 * ax.dataLim.ymax)
    others = [right_axis(ax, "Standard error")] if se else []
    for other in others:
        other.plot(points, standard_error(total), color=COLOURS[-1], linestyle="--", label="Standard error")
        other.set_ylim(0, 5 * float(standard_error(total.max())))
    legend(ax, others)
    return ax


def plot_test_score(
    pool: Pool,
    items: Ids = None,
    ax: Axes | None = None,
    *,
    theta: ArrayLike | None = None,
    label: str | None = None,
) -> Axes:
    """Plot the test characteristic curve.

    `items` are IDs in the `pool`, all by default, and `theta` the points to draw. `label` names the curve. It
    draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_test_score(pool, form.item_ids, label="Form A")`.
    """
    own, points, ax = pool.items.subset(_chosen(pool, items)), _grid(pool, theta), axes(ax)
    score = [own.expected_score(point).sum() for point in points]
    ax.plot(points, score, label=label and plain(label), **line_style(len(ax.lines)))
    ax.set(xlabel="θ", ylabel="Expected score", ylim=(0, max(own.max_score.sum(), ax.dataLim.ymax)))
    legend(ax)
    return ax


def plot_parameters(pool: Pool, items: Ids = None, ax: Axes | None = None) -> Axes:
    """Plot slope against difficulty, shaded by c where it varies. On 3-D axes, c is the third dimension.

    `items` are IDs in the `pool`, all by default. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_parameters(pool)`.
    """
    own = pool.items.subset(_chosen(pool, items))
    slope = np.nanmean(np.where(np.isnan(own.b), np.nan, own.a), axis=1)
    names = {"xlabel": "Difficulty b", "ylabel": "Slope a"}
    if ax is not None and ax.name == "3d":
        ax.scatter(own.difficulty, slope, own.c, color=COLOURS[0], alpha=0.6)
        ax.set(**names, zlabel="Lower asymptote c")
        return ax
    ax = axes(ax)
    look: dict[str, Any] = {"c": own.c} if np.ptp(own.c) else {"color": COLOURS[0]}
    dots = ax.scatter(own.difficulty, slope, s=16, alpha=0.75, linewidths=0, **look)
    if "c" in look:
        ax.figure.colorbar(dots, ax=ax, label="Lower asymptote c")
    ax.set(**names)
    return ax
