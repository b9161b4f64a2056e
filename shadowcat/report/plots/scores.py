"""Plots of reported scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shadowcat.report.plots.style import COLOURS, GREY, axes, legend, plain
from shadowcat.scoring import ScoreScale

BARS = 40


def plot_scores(examinees: pd.DataFrame, scale: ScoreScale, ax: Axes | None = None) -> Axes:
    """A histogram of the scale scores, coloured by level."""
    ax, scored = axes(ax), examinees.dropna(subset="scale_score")
    scores = scored["scale_score"].to_numpy(dtype=float)
    # Each bar holds equally many of the scores that rounding allows, or some would stand out for no reason.
    step = 0.0 if scale.decimals is None else 10.0**-scale.decimals
    low, high = scores.min(initial=scale.cuts[0]), scores.max(initial=scale.cuts[-1])
    width = max(high - low, step) / BARS or 1
    width = step * np.ceil(width / step) if step else width
    edges = np.arange(low - step / 2, high + 1.5 * width, width)
    below = np.zeros(len(edges) - 1)
    for n, name in enumerate(scale.level_names):
        top = below + np.histogram(scores[(scored["level"] == name).to_numpy()], edges)[0]
        ax.stairs(top, edges, baseline=below, fill=True, color=COLOURS[n % len(COLOURS)], label=plain(name))
        below = top
    for cut in scale.cuts:
        ax.axvline(cut - step / 2, color=GREY, linestyle="--", linewidth=1)
    ax.set(xlabel="Scale score", ylabel="Examinees")
    legend(ax)
    return ax


def plot_full_bank(examinees: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each replayed examinee's adaptive score against their score on all of their responses."""
    column, name = ("scale_score", "score") if "scale_score" in examinees else ("theta", "θ")
    ax, pairs = axes(ax), examinees[[f"full_{column}", column]].dropna().to_numpy(dtype=float)
    ax.plot(*pairs.T, ".", color=COLOURS[0], markersize=3, alpha=0.5)
    if len(pairs):
        ax.axline(np.full(2, pairs.mean()).tolist(), slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel=f"Full-bank {name}", ylabel=f"Adaptive {name}")
    return ax
