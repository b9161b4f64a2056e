"""Bias, RMSE and standard error along θ."""

from functools import partial
from typing import Any

from shadowcat.errors import counted
from shadowcat.report.columns import EXAMINEES, MODULE, USE, precision_columns
from shadowcat.report.parts import (
    Column,
    Plot,
    Section,
    TableView,
)
from shadowcat.report.plots.routes import plot_correlation
from shadowcat.report.plots.simulations import FEW, drawn_bands, plot_precision
from shadowcat.result import Result

MAX_PANELS = 6
MAX_POINTS = 1000  # examinees in the plot of routing θ against true θ


def precision_section(results: Result) -> Section:
    table = results.precision
    scaled = "scale_score" in table
    band = Column("scale_score", "Score", ".6g") if scaled else Column("theta", "θ", ".1f")
    columns = [MODULE[0], band, Column("examinees", "Examinees"), *precision_columns(table)]
    columns.append(Column("mean_length", "Items", ".1f"))
    left: list[Any] = [
        Plot(f"Error along the {'reporting' if scaled else 'θ'} scale", partial(plot_precision, table))
    ]
    right = [
        TableView(
            "precision",
            table,
            columns,
            f"By band of {'score' if scaled else 'θ'}",
            shown=10 if "test" in table else 17,
        )
    ]
    if "classification" in results.tables() and results.classification["accuracy"].notna().any():
        shares = {
            "accuracy": "Placed rightly",
            "false_positive": "Wrongly passed",
            "false_negative": "Wrongly failed",
        }
        cut = Column("scale_cut" if scaled else "cut", "Cut score", "g")
        columns = [cut, *(Column(*pair, ".1%") for pair in shares.items())]
        left.append(TableView("classification", results.classification, columns, "Decisions at each cut"))
    text = (
        "θ is the trait that the test measures. RMSE is the typical distance of a score from the true θ, "
        "bias is the average of that error with its sign, and SE is the error that the test itself reports."
    )
    if scaled:
        text += " All three are in points of the reporting scale; the SE of a band is its conditional SE."
    if len(drawn_bands(table)) < len(table):
        text += f" The plot leaves out bands with under {FEW} examinees."
    return Section(
        "Precision", text, [left, right, *(_by_test(results) if "by_test" in results.tables() else [])]
    )


def _by_test(results: Result) -> list[Any]:
    """For a routed year."""
    columns = [EXAMINEES, *precision_columns(results.by_test), Column("correlation", "r with true θ")]
    columns += [Column("adaptivity_r", "Adaptivity r"), *USE, Column("repeats", "Repeated items")]
    blocks: list[Any] = [
        TableView("by_test", results.by_test, [MODULE[0], *columns], "By test"),
        TableView("by_grade", results.by_grade, [*MODULE, *columns], "By test and grade"),
    ]
    if results.summary()["statistics"]["rmse"] is not None and (tests := len(results.by_test)) <= MAX_PANELS:
        first = results.table("tests", MAX_POINTS * tests)
        caption = f"Routing θ against true θ, for the first {counted(len(first) // tests, 'examinee')}"
        blocks.insert(0, Plot(caption, partial(plot_correlation, {"tests": first}), tests, wide=tests > 1))
    return blocks
