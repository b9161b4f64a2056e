"""A plot as SVG that can stand inside a page."""

import io
import re
import warnings

import matplotlib
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from shadowcat.report.parts import Plot

INK = "#30363d"
LOOK = {
    "svg.fonttype": "none",  # text stays text: smaller, quicker, and searchable
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "figure.facecolor": "none",
    "axes.edgecolor": "#9aa2aa",
    "axes.formatter.useoffset": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
WIDTH, HEIGHT = 4.8, 3.1  # inches; one column of the page, and about a phone's screen
# Fixed margins, because a layout engine would draw every plot twice.
LEFT, RIGHT, BOTTOM, TOP = 0.66, 0.12, 0.6, 0.36


def as_svg(plot: Plot, number: int, size: tuple[float, float] = (WIDTH, HEIGHT)) -> Markup:
    """`number` keeps the IDs in this plot apart from those in the page's other plots. `size` is in inches."""
    width, height = size[0] * (2 if plot.wide else 1), size[1]
    margins = {
        "left": LEFT / width,
        "right": 1 - RIGHT / width,
        "bottom": BOTTOM / height,
        "top": 1 - TOP / height,
    }
    text = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own style, with LaTeX say, must not reach the page
        matplotlib.rcParams.update(LOOK | {"svg.hashsalt": str(number)})  # type: ignore[arg-type]
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        figure = Figure((width, height))
        canvas = FigureCanvasSVG(figure)
        panels = figure.subplots(1, plot.panels or 1, gridspec_kw=margins, squeeze=False)[0]
        plot.draw(list(panels) if plot.panels else panels[0])
        canvas.print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    drawing = text.getvalue()
    # Matplotlib has escaped all text. Its group IDs would repeat from plot to plot, and are never used.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", drawing[drawing.index("<svg") :]))
