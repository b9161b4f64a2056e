"""A short form: what it loses against the pool, and its items."""

from functools import partial

from shadowcat.report.columns import ITEM, LISTING
from shadowcat.report.parts import (
    Column,
    Plot,
    Section,
    TableView,
)
from shadowcat.report.plots.forms import plot_loss, plot_short_form, plot_target_gap
from shadowcat.result import Result

LOSS = [Column("theta", "θ", "g"), Column("kept", "Information kept", ".0%", bar=True)]
LOSS += [Column("se", "SE"), Column("pool_se", "SE of the pool")]
PICKS = [Column("pick", "Pick"), ITEM, Column("information", "Information")]
PICKS += [Column("theta", "At θ", ".2f"), Column("distance", "Distance", ".4f")]


def short_precision_section(results: Result) -> Section:
    tables, population = results.tables(), results.summary()["settings"]["population"]
    round_points = tables["loss"].iloc[10:-10:10]  # θ = −3, −2, ..., 3 on the usual scale
    blocks = [
        Plot("The form against its aim", partial(plot_short_form, tables)),
        Plot("Standard error along the θ scale", partial(plot_loss, tables)),
        *([Plot("The gap to the target", partial(plot_target_gap, tables))] if "target" in tables else []),
        [TableView("loss", round_points, LOSS, "What is lost")],
    ]
    text = f"θ is the trait that the test measures. The averages above are over {population}."
    return Section("Precision", text, blocks)


def short_items_section(results: Result) -> Section:
    form = TableView("forms", results.forms, LISTING, "In the order of presentation", 60)
    picks = TableView("picks", results.picks, PICKS, "In the order picked", 60)
    return Section("Items", "picks.csv has their parameters too.", [[form], [picks]])
