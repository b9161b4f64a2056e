"""How raw scores become reported ones, and how far the forms' raw cut scores differ."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from shadowcat.errors import counted
from shadowcat.forms.conversion import cut_ranges
from shadowcat.forms.tables import form_name
from shadowcat.report.columns import FORM
from shadowcat.report.parts import Column, Findings, Plot, Section, Severity, TableView, sentence
from shadowcat.report.plots.style import COLOURS, GREY, MAX_LEGEND, axes, legend, line_style, plain
from shadowcat.result import Result

RAW = Column("raw_score", "Raw score")
CUTS = [Column("cut", "Cut", "g"), Column("level", "Level"), Column("theta", "θ", ".2f"), FORM]
CUTS += [Column("raw_score", "Raw score needed"), Column("expected_score", "Expected score", ".2f")]
SCORES = [FORM, RAW, Column("theta", "θ"), Column("se", "SE"), Column("scale_score", "Scale score", ".6g")]
SCORES += [Column("scale_se", "Scale SE", ".3g"), Column("level", "Level")]
METHODS = {"eap": "the mean θ of those who earn it", "tcc": "the θ at which it is the expected score"}


def conversion_section(results: Result) -> Section | None:
    if "conversion" not in results.tables():
        return None
    table, cuts = results.conversion, results.raw_cuts
    text = f"Each raw score is given {METHODS[results.summary()['settings']['conversion']]}."
    findings: Findings = []
    if "cut" in cuts:
        level: Severity = "warn" if cuts["raw_score"].isna().any() else "note"
        findings = [(level, sentence("; ".join(cut_ranges(cuts))))]
    else:
        text += " No cut scores are set, so three points of θ stand in for them."
    if cuts["form"].nunique() > 1:
        by_cut = cuts.groupby("theta")["raw_score"]
        widest = int((by_cut.max() - by_cut.min()).fillna(0).max())
        spread = f"differ by up to {counted(widest, 'point')}" if widest else "are the same"
        text += f" The raw cut scores {spread} from form to form."
    blocks = [
        Plot("From raw score to reported score", partial(_plot, table, cuts)),
        [TableView("raw_cuts", cuts.sort_values("theta", kind="stable"), CUTS, "Raw cut scores", 12)],
        TableView("conversion", table, SCORES, "The conversion tables", 0),
    ]
    return Section("Raw scores", text, blocks, findings)


def _plot(table: pd.DataFrame, cuts: pd.DataFrame, ax: Axes) -> None:
    ax = axes(ax)
    scaled, forms = "scale_score" in table, table.groupby("form", sort=False)
    for n, (form, rows) in enumerate(forms):
        look: dict[str, Any] = line_style(n) | {"label": plain(form_name(form))}
        if len(forms) >= MAX_LEGEND:
            look = {"color": COLOURS[0], "alpha": 0.4, "label": None if n else f"{len(forms)} forms"}
        ax.plot(rows["raw_score"], rows["scale_score" if scaled else "theta"].astype(float), **look)
    for n, cut in enumerate(cuts["cut"].unique() if "cut" in cuts else ()):
        ax.axhline(cut, color=GREY, linestyle=":", linewidth=0.8, label=None if n else "Cut score")
    ax.set(xlabel="Raw score", ylabel="Scale score" if scaled else "θ")
    ax.locator_params(axis="x", integer=True)
    legend(ax)
