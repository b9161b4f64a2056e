"""Plots of simulated or replayed tests. Each takes a table of the result."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shadowcat.errors import InputError, require_choice
from shadowcat.irt.scales import reliability
from shadowcat.pool.pool import Pool
from shadowcat.report.plots.style import (
    COLOURS,
    GREY,
    axes,
    label_points,
    legend,
    line_style,
    plain,
    right_axis,
)

FEW = 20  # examinees in a band or segment of θ, below which its figures are mostly noise
PROGRESS = {
    "se": ("Standard error", np.asarray),
    "variance": ("Variance", np.square),
    "information": ("Information, 1 / SE²", lambda se: se**-2.0),
    "reliability": ("Reliability, 1 − SE²", reliability),
}


def _percent(share: float, _: float) -> str:
    return f"{round(100 * share, 6):g}%"


def drawn_bands(precision: pd.DataFrame) -> pd.DataFrame:
    """Those that are not sparse; or all, in a run too small to draw a curve from those."""
    filled = precision[precision["examinees"] >= FEW]
    return filled if filled["theta"].nunique() > 2 else precision


def in_reported_units(precision: pd.DataFrame) -> pd.DataFrame:
    """With the figures on the reporting scale, if there is one, in place of those in θ."""
    if "scale_score" not in precision:
        return precision
    errors = {name: precision[f"scale_{name}"] for name in ("bias", "rmse", "mean_se")}
    return precision.assign(theta=precision["scale_score"], **errors)


def plot_precision(precision: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot RMSE, mean SE and bias along θ from a result's `precision` table.

    For a routed year it plots each test's RMSE. Sparse bands are left out. With a reporting scale, it is in
    that scale's units. It draws on `ax`, or on a new
    figure, and returns the axes.

    Example: `sc.report.plot_precision(result.precision)`.
    """
    ax, rows, known = axes(ax), drawn_bands(precision), precision["rmse"].notna().any()
    rows, scaled = in_reported_units(rows), "scale_score" in rows
    if "test" in rows:
        for n, (test, part) in enumerate(rows.groupby("test")):
            error = part["rmse" if known else "mean_se"]
            ax.plot(part["theta"], error, marker="o", markersize=3, label=f"Test {test}", **line_style(n))
        top = np.fmax(rows["rmse" if known else "mean_se"].max(), 0.01)  # NaN where nobody has a score
        ax.set(ylabel="RMSE" if known else "Mean SE", ylim=(0, 1.1 * top))
    else:
        names = {"mean_se": "Mean SE"} | ({"rmse": "RMSE", "bias": "Bias"} if known else {})
        for n, (column, name) in enumerate(names.items()):
            ax.plot(rows["theta"], rows[column], marker="o", markersize=3, label=name, **line_style(n))
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.set_ylabel("Scale points" if scaled else "θ units")
    ax.set_xlabel(f"{'True' if known else 'Estimated'} {'scale score' if scaled else 'θ'}")
    legend(ax)
    return ax


def plot_exposure(
    items: pd.DataFrame,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    pool: Pool | None = None,
    limit: float | None = None,
) -> Axes:
    """Plot a histogram of the exposure rates in a result's `items` table.

    With `by`, it plots a line, sorted by "rate" or by the `pool`'s "a", "b", "c" or "d". `limit` marks a
    maximum rate. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_exposure(result.items, by="rate", limit=0.25)`.
    """
    ax, rates = axes(ax), items["exposure_rate"].to_numpy(dtype=float)
    if by is None:
        used = rates[rates > 0]
        counts, edges = np.histogram(used, np.linspace(0, np.max(used, initial=0.01), 21))
        ax.stairs(counts, edges, fill=True, color=COLOURS[0])
        ax.set(xlabel=f"Exposure rate ({len(rates) - len(used):,} unused items not shown)", ylabel="Items")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        require_choice("order", by, ("rate", "a", "b", "c", "d"))
        key = -rates
        if by != "rate":
            if pool is None:
                raise InputError(f"sorting by {by} needs the pool")
            own = pool.items.subset(pool.index(items["item_id"]))
            key = {"a": own.a[:, 0], "b": own.difficulty, "c": own.c, "d": own.d}[by]
        ranks, ordered = np.arange(1, len(rates) + 1), rates[np.argsort(key, kind="stable")]
        ax.plot(ranks, ordered, color=COLOURS[0], linewidth=1.5 if by == "rate" else 0.8, clip_on=False)
        name = "most exposed first" if by == "rate" else f"by rising {by}"
        ax.set(xlabel=f"Items, {name}", ylabel="Exposure rate", xlim=(0, len(rates) + 1))
    if limit is not None:
        line = ax.axvline if by is None else ax.axhline
        line(limit, color=COLOURS[1], linestyle="--", linewidth=1, label="Limit")
        legend(ax)
    (ax.xaxis if by is None else ax.yaxis).set_major_formatter(_percent)
    ax.set_ylim(bottom=0)
    return ax


def segment_name(low: float, high: float) -> str:
    name = f"≤ {high:g}" if low == -np.inf else f"> {low:g}" if high == np.inf else f"{low:g} to {high:g}"
    return "all" if np.isinf([low, high]).all() else name.replace("-", "−")


def plot_segments(segments: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the highest exposure rate in each of a result's θ `segments`, against its limit.

    A sparse segment is pale. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_segments(result.segments)`.
    """
    ax, x, rates = axes(ax), np.arange(len(segments)), segments["max_exposure"].fillna(0)
    bars = ax.bar(x, rates, width=0.7, color=COLOURS[0])
    for bar, n in zip(bars, segments["examinees"], strict=True):
        bar.set_alpha(1 if n >= FEW else 0.3)
    ax.bar_label(bars, [f"n = {n:,}" for n in segments["examinees"]], size="x-small", padding=2)
    if (limits := segments["max_rate"]).notna().any():
        ax.hlines(limits, x - 0.5, x + 0.5, color=COLOURS[1], linestyles="--", linewidth=1, label="Limit")
    names = map(segment_name, segments["low"], segments["high"])
    ax.set_xticks(x, [name.replace(" to ", "\nto ") for name in names], size="small")
    ax.set(xlabel="Segment of estimated θ", ylabel="Exposure rate")
    ax.yaxis.set_major_formatter(_percent)
    ax.set_ylim(0, 1.12 * max(rates.max(), limits.fillna(0).max(), 0.01))
    legend(ax)
    return ax


def plot_segment_sizes(segments: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the highest exposure rate in each of many `segments` against its number of examinees.

    Chance decides the rate in a small one. It draws on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_segment_sizes(year.segments)`.
    """
    ax, filled = axes(ax), segments[segments["examinees"] > 0]
    ax.plot(filled["examinees"], filled["max_exposure"], "o", markersize=4, alpha=0.6, color=COLOURS[0])
    for n, limit in enumerate(filled["max_rate"].dropna().unique()):
        ax.axhline(limit, color=COLOURS[1], linestyle="--", linewidth=1, label=None if n else "Limit")
    ax.set(xlabel="Examinees in the segment", ylabel="Highest exposure rate", xlim=(0, None), ylim=(0, 1.05))
    ax.yaxis.set_major_formatter(_percent)
    legend(ax)
    return ax


def rows_of(table: pd.DataFrame, examinee: object) -> pd.DataFrame:
    """The examinee's rows, whether the label is given as text or as a number."""
    labels = [label for label in table["examinee"].unique() if str(label) == str(examinee)]
    if not labels:
        raise InputError(f"there is no examinee {str(examinee)!r} in these results")
    return table[table["examinee"] == labels[0]]


def plot_progress(
    responses: pd.DataFrame,
    examinee: object,
    ax: Axes | None = None,
    *,
    true_theta: float | None = None,
    pool: Pool | None = None,
    also: str | None = None,
) -> Axes:
    """Plot one `examinee`'s estimate after each item, from a result's `responses`.

    A filled dot is a score above 0. `true_theta` is drawn as a line, and with the `pool` each item's
    difficulty is drawn. `also` adds "se", "variance", "information" or "reliability". It draws on `ax`, or on
    a new figure, and returns the axes.

    Example: `sc.report.plot_progress(result.responses, 1, pool=pool, also="se")`.
    """
    rows, ax = rows_of(responses, examinee), axes(ax)
    x, theta, se, score = (
        rows[name].to_numpy(dtype=float, na_value=np.nan) for name in ("position", "theta", "se", "score")
    )
    reach = np.minimum(se, 2)  # an early ML standard error can be enormous
    ax.fill_between(x, theta - reach, theta + reach, color=COLOURS[0], alpha=0.15, linewidth=0)
    ax.plot(x, theta, color=COLOURS[0], linewidth=1.2, label="Estimate ± SE")
    for which, face in (score > 0, COLOURS[0]), (score == 0, "white"):
        ax.plot(x[which], theta[which], "o", markersize=4, color=COLOURS[0], markerfacecolor=face)
    if pool is not None:
        difficulty = pool.items.difficulty[pool.index(rows["item_id"])]
        ax.plot(x, difficulty, "x", markersize=4, color=COLOURS[1], label="Item difficulty")
    if true_theta is not None and np.isfinite(true_theta):
        ax.axhline(true_theta, color=COLOURS[-1], linewidth=1, linestyle="--", label="True θ")
    others = []
    if also is not None:
        require_choice("quantity", also, PROGRESS)
        name, of_se = PROGRESS[also]
        others = [right_axis(ax, name)]
        others[0].plot(x, of_se(se), color=COLOURS[2], linewidth=1.2, label=name)  # type: ignore[operator]
    ax.set(xlabel=f"Items given to examinee {plain(examinee)}", ylabel="θ")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax, others)
    return ax


def compared_error(comparison: pd.DataFrame) -> tuple[str, str]:
    """The column that designs are compared by, and its name: RMSE, unless the true θ is unknown."""
    return ("rmse", "RMSE") if comparison["rmse"].notna().any() else ("mean_sem", "mean SE")


def plot_comparison(comparison: pd.DataFrame, ax: Axes | None = None, *, exposure: str = "overlap") -> Axes:
    """Plot each design's precision against its exposure, from a result's `comparison` table.

    `exposure` is "overlap" or "max_exposure". Bars are ± 1 paired SE of the gap to the first design. It draws
    on `ax`, or on a new figure, and returns the axes.

    Example: `sc.report.plot_comparison(result.comparison, exposure="max_exposure")`.
    """
    require_choice("measure of exposure", exposure, ("overlap", "max_exposure"))
    ax, error = axes(ax), compared_error(comparison)[0]
    x, y = comparison[exposure].to_numpy(dtype=float), comparison[error].to_numpy(dtype=float)
    ax.axhline(y[0], color=GREY, linewidth=0.8, linestyle=":")
    ax.errorbar(x[1:], y[1:], comparison[f"{error}_diff_se"][1:], fmt="o", color=COLOURS[0], elinewidth=1)
    ax.plot(x[0], y[0], "s", color=COLOURS[1])
    name = "Overlap: share of items common to two tests" if exposure == "overlap" else "Highest exposure rate"
    ax.set(xlabel=name, ylabel="RMSE" if error == "rmse" else "Mean SE")
    ax.margins(0.15)
    ax.xaxis.set_major_formatter(_percent)
    ax.locator_params(nbins=6)
    label_points(ax, x, y, comparison["design"])
    return ax
