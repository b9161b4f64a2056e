"""What every plot shares: colours, a default axes, and safe labels."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from shadowcat.arrays import Floats

# Okabe and Ito's colours, which stay distinct for colour-blind readers, without their yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
GREY = "#7a828a"
MAX_LEGEND = 10
MAX_LABEL = 40


def axes(ax: Axes | None = None) -> Axes:
    """The axes given, or those of a new pyplot figure; either way with a light frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="y", color="#e6e9ec", linewidth=0.6)
    return ax


def plain(text: object) -> str:
    """A user's text as a label: never mathtext, never hidden from a legend, and short enough to fit."""
    label = "".join(c if c.isprintable() else " " for c in str(text))
    label = label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 1]}…"
    return (f" {label}" if label.startswith("_") else label).replace("$", r"\$")


def line_style(n: int) -> dict[str, Any]:
    """The look of the nth line: the colours, then the colours again with dashes."""
    return {"color": COLOURS[n % len(COLOURS)], "linestyle": ("-", "--", ":")[n // len(COLOURS) % 3]}


def legend(ax: Axes, others: Sequence[Axes] = ()) -> None:
    """A legend above the plot, where it hides no data. With many entries it would tell nothing apart."""
    handles = [handle for part in (ax, *others) for handle in part.get_legend_handles_labels()[0]]
    if 0 < len(handles) <= MAX_LEGEND:
        widths = [len(str(handle.get_label())) + 6 for handle in handles]
        room = 16 * ax.bbox.width / ax.figure.dpi  # in letters
        ax.legend(
            handles=handles,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=len(handles) if sum(widths) <= room else max(1, int(room // max(widths))),
            frameon=False,
            fontsize="small",
            borderaxespad=0.2,
            borderpad=0,
            columnspacing=1.2,
            handlelength=1.6,
            handletextpad=0.5,
        )


def right_axis(ax: Axes, label: str) -> Axes:
    """A second y axis, for a quantity in other units."""
    twin = ax.twinx()
    twin.spines["top"].set_visible(False)
    twin.set_ylabel(label)
    return twin


def label_points(ax: Axes, x: Floats, y: Floats, names: Iterable[object]) -> None:
    """Name each point, on the side that has room, moving a name up or down if it would cover another."""
    ax.autoscale_view()
    size = FontProperties(size="small").get_size_in_points()
    places = ax.transData.transform(np.column_stack([x, y])) * 72 / ax.figure.dpi
    middle = ax.transAxes.transform((0.7, 0))[0] * 72 / ax.figure.dpi
    # Each is (left, right, height), in points.
    boxes = [(across - 3, across + 3, up) for across, up in places]
    for point, (across, up), name in zip(zip(x, y, strict=True), places, map(plain, names), strict=True):
        side, width = -1 if across > middle else 1, 0.6 * size * len(name)
        left, right = sorted([across + 6 * side, across + (6 + width) * side])
        rivals = [height for start, end, height in boxes if start < right and end > left]
        shifts = (step * sign * size * 1.1 for step in count() for sign in (1, -1))
        shift = next(s for s in shifts if not any(abs(up + s - height) < size for height in rivals))
        boxes.append((left, right, up + shift))
        line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "relpos": (side < 0, 0.5), "shrinkA": 0}
        ax.annotate(
            name,
            point,
            (6 * side, shift),
            textcoords="offset points",
            size=size,
            ha="left" if side > 0 else "right",
            va="center",
            arrowprops=line if shift else None,
        )
