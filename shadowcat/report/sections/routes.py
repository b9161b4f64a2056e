"""The routes that examinees took through a year's modules."""

from functools import partial

from shadowcat.report.columns import EXAMINEES, MODULE, MOVE
from shadowcat.report.parts import (
    Plot,
    Section,
    TableView,
)
from shadowcat.report.plots.routes import plot_routes
from shadowcat.result import Result


def routes_section(results: Result) -> Section:
    blocks = [
        Plot("Examinees in each module and on each move", partial(plot_routes, results.tables()), wide=True),
        TableView("moves", results.moves, [*MODULE, *MOVE, EXAMINEES], "Each move", 0),
    ]
    text = "T is the test, P its phase and G the grade of the module. A dotted move was never made."
    return Section("Routes", text, blocks)
