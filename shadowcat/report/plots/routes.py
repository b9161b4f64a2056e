"""The plots of a routed year. Each takes the result's tables, draws on the axes given, and returns them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shadowcat.errors import InputError
from shadowcat.report.plots.simulations import rows_of
from shadowcat.report.plots.style import COLOURS, GREY, axes, legend, plain

Tables = Mapping[str, pd.DataFrame]

MAX_POINTS = 2000
BAND = "#f1f3f5"
MOVE_COLOURS = {0: COLOURS[0], 1: COLOURS[2], -1: COLOURS[1]}


def plot_routes(tables: Tables, ax: Axes | None = None) -> Axes:
    """Plot how many examinees took each module and each move, from a routed year's `tables`.

    An allowed move that nobody made is dotted. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_routes(year.tables())`.
    """
    ax, modules = axes(ax), tables["modules"]
    stages = list(modules.groupby(["test", "phase"]).groups)
    moves = tables["moves"].groupby(["test", "phase", "grade", "next_grade"])["n"].sum()
    most = max(modules["n"].max(), 1)
    for (test, phase, grade, following), n in moves.items():
        x, rise = stages.index((test, phase)), following - grade
        colour = MOVE_COLOURS[np.sign(rise)] if n else GREY
        look = (
            {"linewidth": 0.7 + 5 * np.sqrt(n / most), "alpha": 0.5} if n else {"linewidth": 0.7, "ls": ":"}
        )
        ax.plot([x, x + 1], [grade, following], color=colour, solid_capstyle="butt", **look)
        if n:
            # Moves that cross meet halfway, so a sloping one is labelled nearer its start.
            along = 0.33 if rise else 0.5
            box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
            place = x + along, grade + along * rise
            ax.text(*place, _count(n), color=colour, size="x-small", ha="center", va="center", bbox=box)
    for test, phase, grade, n in modules[["test", "phase", "grade", "n"]].itertuples(index=False):
        ink = COLOURS[-1] if n else GREY
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": ink, "linewidth": 0.7}
        place = stages.index((test, phase)), grade
        ax.text(*place, _count(n), color=ink, size="small", ha="center", va="center", bbox=box)
    for x, (test, _) in enumerate(stages):
        if test % 2 == 0:
            ax.axvspan(x - 0.5, x + 0.5, color=BAND, linewidth=0, zorder=0)
    grades = np.unique(modules["grade"])
    ax.set_xticks(range(len(stages)), [f"T{test}\nP{phase}" for test, phase in stages])
    ax.set_yticks(grades, [f"G{grade}" for grade in grades])
    ax.set(xlim=(-0.5, len(stages) - 0.5), ylim=(grades[0] - 0.35, grades[-1] + 0.35))
    ax.set(xlabel="Test and phase", ylabel="Grade")
    ax.grid(False)
    return ax


def _count(n: int) -> str:
    return f"{n:,}" if n < 10_000 else f"{n / 1000:,.0f}k"


def plot_correlation(tables: Tables, panels: Sequence[Axes] | None = None) -> list[Axes]:
    """Plot each test's last routing θ against true θ, from a routed year's `tables`.

    Each test has a panel, with the identity line and r. It draws on the axes in `panels`, or on a new figure,
    and returns them.

    Example: `sc.report.plot_correlation(year.tables())`.
    """
    by_test = tables["tests"].groupby("test")
    if panels is None:
        from matplotlib import pyplot

        size = 2.6 * len(by_test) + 0.4, 3
        grid = pyplot.subplots(
            1, len(by_test), figsize=size, sharey=True, layout="constrained", squeeze=False
        )
        panels = list(grid[1][0])
    if len(panels) != len(by_test):
        raise InputError(f"the correlation plot needs axes for each of {len(by_test)} tests")
    values = tables["tests"][["true_theta", "routing_theta"]].to_numpy(dtype=float)
    ends = np.nanmin(values) - 0.2, np.nanmax(values) + 0.2
    for ax, (test, rows) in zip(map(axes, panels), by_test, strict=True):
        pairs = rows[["true_theta", "routing_theta"]].dropna()
        true, routed = pairs.iloc[:: len(pairs) // MAX_POINTS + 1].to_numpy().T
        ax.plot(ends, ends, color=GREY, linewidth=0.8)
        ax.scatter(true, routed, s=6, color=COLOURS[0], alpha=0.4, linewidths=0, rasterized=len(pairs) > 300)
        r = f": r = {pairs.corr().iloc[0, 1]:.3f}" if (pairs.nunique() > 1).all() else ""
        ax.set(xlim=ends, ylim=ends, aspect="equal", xlabel="True θ")
        ax.set_title(f"Test {test}{r if len(pairs) else ': no true θ'}", size="medium")
    panels[0].set_ylabel("Routing θ")
    return list(panels)


def plot_audit(tables: Tables, examinee: object = None, ax: Axes | None = None) -> Axes:
    """Plot the year of one `examinee`, the first by default, from a routed year's `tables`.

    It shows the interim θ with its SE, the true θ, each module's grade and outer cuts, and the scores. It
    draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_audit(year.tables(), 1)`.
    """
    label = str(tables["examinees"]["examinee"].iloc[0] if examinee is None else examinee)
    modules, responses = (rows_of(tables[name], label) for name in ("examinees", "responses"))
    ax, start = axes(ax), 0.5
    for number, module in enumerate(modules.itertuples()):
        given = responses[(responses["test"] == module.test) & (responses["phase"] == module.phase)]
        x, end = start + 0.5 + np.arange(len(given)), start + len(given)
        theta, se = given["theta"].to_numpy(dtype=float), np.minimum(given["se"].to_numpy(dtype=float), 10)
        names = ["θ ± SE", "True θ", "Cuts"] if number == 0 else [""] * 3
        ax.fill_between(x, theta - se, theta + se, color=COLOURS[0], alpha=0.18, linewidth=0)
        ax.plot(x, theta, color=COLOURS[0], linewidth=1.2, label=names[0])
        if np.isfinite(module.true_theta):
            ax.hlines(module.true_theta, start, end, color=COLOURS[-1], linewidth=1, label=names[1])
        if np.isfinite(cuts := [module.low_cut, module.high_cut]).all():
            ax.hlines(cuts, start, end, color=COLOURS[4], linewidth=1, linestyles="--", label=names[2])
        ax.axvline(end, color=GREY, linewidth=0.4)
        if module.test % 2 == 0:
            ax.axvspan(start, end, color=BAND, linewidth=0, zorder=0)
        title = f"T{module.test} P{module.phase}\nG{module.grade}"
        along = ax.get_xaxis_transform()
        ax.text((start + end) / 2, 0.99, title, transform=along, size="small", ha="center", va="top")
        start = end
    _score_bars(ax, responses["score"].to_numpy(dtype=float, na_value=np.nan))

    levels = [responses["theta"], *(modules[name] for name in ("true_theta", "low_cut", "high_cut"))]
    low, high = np.nanmin(np.concatenate(levels)) - 0.3, np.nanmax(np.concatenate(levels)) + 0.3
    ax.set(xlim=(0.5, start), ylim=(low - 0.16 * (high - low), high + 0.16 * (high - low)), ylabel="θ")
    ax.set_xlabel(f"Items given to examinee {plain(label)}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax


def _score_bars(ax: Axes, score: np.ndarray) -> None:
    """Along the foot of the plot; taller for a higher score."""
    height = 0.02 + 0.07 * score / max(np.nan_to_num(score).max(), 1)
    for rows, colour, name in (score > 0, COLOURS[2], "Score>0"), (score == 0, COLOURS[1], "Score 0"):
        x = np.flatnonzero(rows) + 1
        ax.vlines(
            x, 0, height[rows], color=colour, linewidth=1.3, transform=ax.get_xaxis_transform(), label=name
        )
