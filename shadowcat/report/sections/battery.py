"""A battery's domains, each beside the same test given alone."""

from functools import partial
from typing import Any

from shadowcat.report.columns import USE, precision_columns
from shadowcat.report.parts import Column, Plot, Section, TableView, show
from shadowcat.report.plots.simulations import plot_precision
from shadowcat.result import Result

DOMAIN = Column("domain", "Domain")


def domains_section(results: Result) -> Section:
    domains = results.domains
    if "scale_mean_se" in domains and domains["scale_mean_se"].isna().any():
        domains = domains.drop(columns="scale_mean_se")  # a column has one unit, so all are shown in θ
    lengths = [DOMAIN, Column("mean_length", "Items", ".2f"), Column("mean_length_alone", "Alone", ".2f")]
    lengths += [Column("items_saved", "Saved", ".2f"), Column("items_saved_se", "Its SE", ".2f"), *USE]
    errors = [DOMAIN]
    for column in precision_columns(domains)[1:]:
        errors += [column, Column(f"{column.name}_alone", "Alone", column.spec)]
    errors.append(Column("marginal_reliability", "Reliability", ".2f"))
    blocks: list[Any] = [
        TableView("domains", domains, lengths, "Test length"),
        TableView("domains", domains, errors, "Precision"),
    ]
    for name, bands in results.precision.groupby("domain", sort=False):
        if "scale_score" in bands and bands["scale_score"].isna().all():
            bands = bands.drop(columns="scale_score")
        blocks.append(Plot(f"Error along the scale: {show(name)}", partial(plot_precision, bands)))
    text = (
        "Each domain's prior comes from the scores before it. Alone is the same test, for the same "
        "examinees and responses, from its usual prior."
    )
    units = "points of the reporting scale" if "scale_mean_se" in domains else "θ"
    return Section("Domains", f"{text} The table gives errors in {units}.", blocks)
