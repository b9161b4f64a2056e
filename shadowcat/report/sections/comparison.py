"""Designs side by side."""

from functools import partial

import pandas as pd

from shadowcat.report.columns import ACCURACY, precision_columns, scale_format
from shadowcat.report.parts import (
    Column,
    Plot,
    Section,
    TableView,
)
from shadowcat.report.plots.simulations import compared_error, plot_comparison
from shadowcat.report.sections.licensure import COMPARED
from shadowcat.result import Result

DESIGN = Column("design", "Design")
FIGURES = [DESIGN, Column("selector", "Selector"), *ACCURACY[:2], Column("mean_sem", "Mean SE")]
FIGURES += [Column("mean_length", "Items", ".1f"), Column("overlap", "Overlap", ".1%")]
FIGURES += [Column("max_exposure", "Top exposure", ".1%"), Column("unused_items", "Unused items")]


def comparison_section(results: Result) -> Section:
    table, gaps = results.comparison, [DESIGN]
    measures = (*compared_error(table), ".4f"), ("mean_length", "items", ".2f"), ("overlap", "overlap", ".2%")
    for measure, heading, spec in measures:
        gaps.append(Column(f"{measure}_diff", f"Change in {heading}", spec))
        gaps.append(Column(f"{measure}_diff_se", "Paired SE", spec))
    text = (
        "Lower and further left is better. The square is the baseline. Each bar is one paired standard "
        "error of the gap to it: pairing removes the luck of who was tested and how they answered."
    )
    blocks = [
        Plot("Against overlap between tests", partial(plot_comparison, table)),
        Plot("Against the most exposed item", partial(plot_comparison, table, exposure="max_exposure")),
        TableView("comparison", table, FIGURES + COMPARED, "Each design"),
        TableView("comparison", table[1:], gaps, "Against the baseline"),
    ]
    if "scale_mean_se" in table:
        blocks.append(TableView("comparison", table, _scale_columns(table), "In scale points"))
    return Section("Precision against exposure", text, blocks)


def _scale_columns(table: pd.DataFrame) -> list[Column]:
    measure, heading = ("scale_rmse", "RMSE") if table["rmse"].notna().any() else ("scale_mean_se", "mean SE")
    return [
        DESIGN,
        *precision_columns(table),
        Column(f"{measure}_diff", f"Change in {heading}", scale_format(table)),
        Column(f"{measure}_diff_se", "Paired SE", scale_format(table)),
        Column("level_accuracy", "Placed rightly", ".1%"),
        Column("level_consistency", "Consistency", ".1%"),
    ]
