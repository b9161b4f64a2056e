"""The sections on assembled forms: their curves, targets and overlap, and their items."""

from functools import partial
from typing import Any

from shadowcat.forms.tables import form_name
from shadowcat.report.columns import FORM, ITEM, LISTING
from shadowcat.report.parts import Column, Plot, Section, TableView, show
from shadowcat.report.plots.forms import plot_forms
from shadowcat.result import Result

TARGETS = [FORM, Column("quantity", "Quantity"), Column("theta", "θ", ".2f"), Column("value", "Reached")]
TARGETS += [Column("target", "Target"), Column("tolerance", "Tolerance"), Column("met", "Met")]
OVERLAP = [FORM, Column("other", "Other form", "d"), Column("shared_items", "Shared items")]
FORMS_LISTED = 4  # side by side; any others follow in one folded table


def form_curves_section(results: Result) -> Section:
    tables = results.tables()
    blocks: list[Any] = [
        Plot("Information", partial(plot_forms, tables)),
        Plot("Expected score", partial(plot_forms, tables, quantity="expected_score")),
    ] * bool(len(tables["curves"]))
    if "targets" in tables:
        blocks.append(TableView("targets", tables["targets"], TARGETS, "Where the forms were aimed", 12))
    if "overlap" in tables:
        pairs = tables["overlap"].sort_values("shared_items", ascending=False, kind="stable")
        blocks.append([TableView("overlap", pairs, OVERLAP, "Overlap", 12)])
    text = (
        "θ is the trait that the test measures. More information means a smaller standard error there. "
        "Forms whose curves lie together can stand in for each other."
    )
    if not len(tables["curves"]):
        return Section("Targets", "The pool has no item parameters, so the forms have no curves.", blocks)
    return Section("Form curves", text, blocks)


def form_items_section(results: Result) -> Section:
    forms = results.forms
    labels = forms["form"].unique()[:FORMS_LISTED]
    blocks: list[Any] = [
        [TableView("forms", forms[forms["form"] == label], LISTING, show(form_name(label)), 60)]
        for label in labels
    ]
    blocks.append(
        TableView("forms", forms[~forms["form"].isin(labels)], [FORM, *LISTING], "The other forms", 0)
    )
    if "changes" in results.tables():
        columns = [FORM, ITEM, Column("change", "Change")]
        blocks.append([TableView("changes", results.changes, columns, "Changes from the earlier forms")])
    return Section("Items", "In the order of presentation.", blocks)
