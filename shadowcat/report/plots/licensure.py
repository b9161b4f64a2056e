"""Plots of decisions and of testing time. Each takes a table of the result."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from shadowcat.report.plots.simulations import drawn_bands
from shadowcat.report.plots.style import COLOURS, GREY, axes, legend, line_style


def plot_decisions(decisions: pd.DataFrame, column: str, label: str, cuts: Sequence[float], ax: Axes) -> None:
    """One column of the `decisions` table along θ."""
    ax, rows = axes(ax), drawn_bands(decisions)
    ax.plot(rows["theta"], rows[column], marker="o", markersize=3, color=COLOURS[0], clip_on=False)
    for n, cut in enumerate(cuts):
        ax.axvline(cut, color=GREY, linestyle="--", linewidth=1, label=None if n else "Cut score")
    known = decisions["error_rate"].notna().any()
    ax.set(xlabel="True θ" if known else "Estimated θ", ylabel=label, ylim=(0, None))
    if column == "error_rate":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)


def plot_out_of_time(timing: pd.DataFrame, label: str, risk: float, ax: Axes) -> None:
    """The share who ran out in each of these rows of the `timing` table."""
    ax = axes(ax)
    ax.plot(timing["value"], timing["out_of_time"], marker="o", markersize=4, clip_on=False, **line_style(0))
    ax.axhline(risk, color=COLOURS[1], linestyle="--", linewidth=1, label="Stated risk")
    ax.set(xlabel=label, ylabel="Ran out of time", ylim=(0, 1.15 * max(timing["out_of_time"].max(), risk)))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
