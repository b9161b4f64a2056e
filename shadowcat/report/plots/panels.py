"""The plots of multistage panels and of on-the-fly forms. Each takes a simulation's tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shadowcat.errors import require_choice
from shadowcat.report.plots.forms import QUANTITIES
from shadowcat.report.plots.style import COLOURS, GREY, MAX_LEGEND, axes, legend, line_style, plain

Tables = Mapping[str, pd.DataFrame]


def plot_panel(tables: Tables, ax: Axes | None = None) -> Axes:
    """Draw the modules and moves of a multistage simulation's `tables`, with the share who took each.

    Harder modules stand higher, and a move that nobody made is dotted. Modules of one name in several panels
    are counted together. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_panel(result.tables())`.
    """
    ax, total = axes(ax), tables["routes"]["examinees"].sum()
    modules = tables["panel_modules"].groupby("module", sort=False)
    boxes = modules.agg(stage=("stage", "first"), low=("n_items", "min"), high=("n_items", "max"))
    boxes = boxes.assign(share=modules["examinees"].sum() / total)
    stages = boxes.groupby("stage")["share"]
    boxes = boxes.assign(x=stages.ngroup(), y=stages.cumcount() - (stages.transform("size") - 1) / 2)
    places = dict(zip(boxes.index, boxes[["x", "y"]].to_numpy(dtype=float), strict=True))
    moves = tables["routing"].groupby(["from_module", "module"])["examinees"].sum()
    for (before, after), n in zip(moves.index, moves, strict=True):
        start, end = places[before], places[after]
        look: dict[str, Any] = {"color": COLOURS[0], "lw": 0.7 + 7 * np.sqrt(n / total), "alpha": 0.45}
        ax.plot(*zip(start, end, strict=True), **look if n else {"color": GREY, "lw": 0.7, "ls": ":"})
        if n:
            # Moves that cross meet halfway, so each is labelled nearer its start.
            x, y = start + 0.36 * (end - start)
            white = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
            ax.text(x, y, f"{n / total:.1%}", size="x-small", ha="center", va="center", bbox=white)
    for name, box in zip(boxes.index, boxes.to_dict("records"), strict=True):
        size = box["low"] if box["low"] == box["high"] else f"{box['low']} to {box['high']}"
        frame = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": COLOURS[-1], "lw": 0.7}
        text = f"{plain(name)}\n{size} items, {box['share']:.0%}"
        ax.text(box["x"], box["y"], text, size="small", ha="center", va="center", bbox=frame)
    ax.set_xticks(range(stages.ngroups), [f"Stage {stage}" for stage in stages.groups])
    reach = boxes["y"].max() + 0.4
    ax.set(xlim=(-0.4, stages.ngroups - 0.6), ylim=(-reach, reach), yticks=[])
    ax.spines["left"].set_visible(False)
    return ax


def plot_route_curves(tables: Tables, ax: Axes | None = None, *, quantity: str = "information") -> Axes:
    """Plot a curve for each route in a multistage simulation's `tables`. A route has one look in every panel.

    `quantity` is "information", "expected_score" or "se". It draws on `ax`, or on a new figure, and returns
    the axes.

    Example: `sc.report.plot_route_curves(result.tables(), quantity="se")`.
    """
    require_choice("curve", quantity, QUANTITIES)
    ax, routes = axes(ax), tables["route_curves"].groupby("route", sort=False)
    for n, (route, rows) in enumerate(routes):
        look: dict[str, Any] = (
            line_style(n) if len(routes) <= MAX_LEGEND else {"color": COLOURS[0], "alpha": 0.4}
        )
        curves = rows.pivot_table(quantity, "theta", "panel")
        ax.plot(curves.index, curves.to_numpy(), linewidth=1.3, **look)[0].set_label(plain(route))
    top = 5 * tables["route_curves"]["se"].min() if quantity == "se" else None
    ax.set(xlabel="θ", ylabel=QUANTITIES[quantity], ylim=(0, top))
    legend(ax)
    return ax


def plot_form_spread(tables: Tables, ax: Axes | None = None, *, quantity: str = "information") -> Axes:
    """Plot the mean curve and the range of the on-the-fly forms in a simulation's `tables`, with any bands.

    `quantity` is "information" or "expected_score". It draws on `ax`, or on a new figure, and returns the
    axes.

    Example: `sc.report.plot_form_spread(result.tables())`.
    """
    require_choice("curve", quantity, ("information", "expected_score"))
    ax, table = axes(ax), tables["form_curves"]
    curve = table[table["quantity"] == quantity]
    ax.fill_between(
        curve["theta"], curve["min"], curve["max"], color=COLOURS[5], alpha=0.4, lw=0, label="All forms"
    )
    ax.plot(curve["theta"], curve["mean"], color=COLOURS[0], linewidth=1.3, label="Mean")
    bounds = curve.melt("theta", ["lb", "ub"])
    if len(bounds := bounds[np.isfinite(bounds["value"]) & (bounds["value"] > 0)]):
        ax.plot(bounds["theta"], bounds["value"], "_", markersize=10, color=COLOURS[1], label="Bounds")
    ax.set(xlabel="θ", ylabel=QUANTITIES[quantity], ylim=(0, 1.15 * curve["max"].max()))
    legend(ax)
    return ax
