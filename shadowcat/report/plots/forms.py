"""Plots of fixed and short forms, and of what a pool can offer. Each takes tables of the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shadowcat.errors import InputError, require_choice
from shadowcat.forms.tables import form_name
from shadowcat.report.plots.style import COLOURS, GREY, MAX_LEGEND, axes, legend, line_style, plain

Tables = Mapping[str, pd.DataFrame]

QUANTITIES = {"information": "Test information", "expected_score": "Expected score", "se": "Standard error"}
MAX_NAMED = 30  # targets; more names would bury the plot


def plot_forms(tables: Tables, ax: Axes | None = None, *, quantity: str = "information") -> Axes:
    """Plot a curve for each form in a result's `tables`, with any targets set for it.

    `quantity` is "information", "expected_score" or "se". It draws on `ax`, or on a new figure, and returns
    the axes.

    Example: `sc.report.plot_forms(result.tables(), quantity="se")`.
    """
    require_choice("curve", quantity, QUANTITIES)
    ax, forms = axes(ax), tables["curves"].groupby("form", sort=False)
    for n, (form, curve) in enumerate(forms):
        look: dict[str, Any] = line_style(n) | {"label": plain(form_name(form))}
        if len(forms) >= MAX_LEGEND:
            look = {"color": COLOURS[0], "alpha": 0.4, "label": None if n else f"{len(forms)} forms"}
        ax.plot(curve["theta"], curve[quantity], linewidth=1.3, **look)
    if "targets" in tables:
        targets = tables["targets"]
        aimed = targets.loc[targets["quantity"] == quantity, ["theta", "target"]].dropna().drop_duplicates()
        if len(aimed):
            ax.plot(aimed["theta"], aimed["target"], "D", markersize=4, color=COLOURS[-1], label="Target")
    top = 5 * tables["curves"]["se"].min() if quantity == "se" else None
    ax.set(xlabel="θ", ylabel=QUANTITIES[quantity], ylim=(0, top))
    legend(ax)
    return ax


def plot_short_form(
    tables: Tables, ax: Axes | None = None, *, pool: bool = False, mean: bool = False
) -> Axes:
    """Plot a short form's `tables` against its aim: isa's curve, or the θ that each item was picked for.

    `pool` adds the whole pool's curve to isa's plot. `mean` divides the other aims' curves by the number of
    items. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_short_form(form.tables())`.
    """
    ax, picks = axes(ax), tables["picks"]
    if "target" in tables:
        curves = tables["target"]
        ax.plot(curves["theta"], curves["short_form"], color=COLOURS[0], label="Short form")
        ax.plot(curves["theta"], curves["target"], color=COLOURS[1], linestyle="--", label="Target")
        if pool:
            ax.plot(curves["theta"], curves["pool"], color=GREY, linestyle=":", label="Whole pool")
    else:
        curve = tables["curves"]
        height = curve["information"] / (len(picks) if mean else 1)
        ax.plot(curve["theta"], height, color=COLOURS[0], label="Short form")
    mean = mean or "target" in tables
    ax.set(xlabel="θ", ylabel="Mean information of an item" if mean else "Test information", ylim=(0, None))
    if "theta" in picks:
        x = picks["theta"].to_numpy()
        y = np.interp(x, curve["theta"], height)
        ax.plot(x, y, "o", markersize=4, color=COLOURS[1], label="Each item's θ")
        if len(picks) <= MAX_NAMED:
            ax.vlines(x, 0, y, color=GREY, linewidth=0.5)
            _name_below(ax, picks.sort_values("theta", kind="stable"))
    legend(ax)
    return ax


def _name_below(ax: Axes, picks: pd.DataFrame) -> None:
    """The items' names, evenly spaced in a strip under the curve, each joined to its θ."""
    (left, right), top, names = ax.get_xlim(), ax.get_ylim()[1], list(map(plain, picks["item_id"]))
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    ax.axhline(0, color=GREY, linewidth=0.8)
    places = np.linspace(left, right, len(picks) + 2)[1:-1]
    for theta, place, name in zip(picks["theta"], places, names, strict=True):
        ax.plot([theta, place], [0, -0.12 * top], color=GREY, linewidth=0.5)
        ax.text(place, -0.14 * top, name, rotation=90, ha="center", va="top", size="x-small", clip_on=True)
    ax.set(xlim=(left, right), ylim=(-top * (0.2 + 0.045 * min(max(map(len, names)), 16)), top))


def plot_target_gap(tables: Tables, ax: Axes | None = None) -> Axes:
    """Plot isa's target less the short form's mean information, from the form's `tables`.

    It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_target_gap(form.tables())`.
    """
    if "target" not in tables:
        raise InputError("only a short form made for isa's aim has a target curve")
    ax, curves = axes(ax), tables["target"]
    gap = curves["target"] - curves["short_form"]
    ax.fill_between(curves["theta"], gap.abs(), color=COLOURS[1], alpha=0.25, linewidth=0, label="Distance")
    ax.plot(curves["theta"], gap, color=COLOURS[0], label="Target − short form")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlabel="θ", ylabel="Mean information of an item")
    legend(ax)
    return ax


def plot_loss(tables: Tables, ax: Axes | None = None) -> Axes:
    """Plot the standard error of a short form and of the full pool, from the form's `tables`.

    It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_loss(form.tables())`.
    """
    ax, loss = axes(ax), tables["loss"]
    ax.plot(loss["theta"], loss["se"], color=COLOURS[0], label="Short form")
    ax.plot(loss["theta"], loss["pool_se"], color=GREY, linestyle="--", label="Full pool")
    ax.set(xlabel="θ", ylabel="Standard error", ylim=(0, max(1, 3 * loss["se"].min())))
    legend(ax)
    return ax


def plot_pool_depth(information: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the best test at each θ, with the rules and without, from the `information` table of advice.

    Thin stretches are shaded. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_pool_depth(advice.information)`.
    """
    ax, theta = axes(ax), information["theta"]
    ax.plot(theta, information["information"], color=COLOURS[0], label="Best valid test")
    ax.plot(theta, information["without_rules"], color=GREY, linestyle="--", label="Without the rules")
    half = theta.diff().min() / 2
    for n, point in enumerate(theta[information["thin"]]):
        name = None if n else "Thin"
        ax.axvspan(point - half, point + half, color=COLOURS[4], alpha=0.18, linewidth=0, label=name)
    ax.set(xlabel="θ", ylabel="Test information", ylim=(0, None), xlim=(theta.min(), theta.max()))
    legend(ax)
    return ax
